"""Local times on one steady clock. Which zone they are from does not matter: only its changes do."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd


def by_labels(
    wall: pd.DatetimeIndex, labels: np.ndarray
) -> tuple[pd.DatetimeIndex, dict[timedelta | None, str]] | None:
    """Times that each have a label, such as "CEST" or "+02:00", in a zone that changes just as those do.

    Also gives the label of each offset. None if the labels are names that no one zone fits.
    """
    codes, names = pd.factorize(labels)
    stated = {name: offset for name in names if (offset := _offset(name)) is not None}
    if len(names) == 1 and not stated:
        return wall, {None: names[0]}
    examples = [_spaced(wall[codes == code]) for code in range(len(names))]

    def placed(offsets: list[timedelta]) -> tuple[pd.DatetimeIndex, dict[timedelta | None, str]]:
        steady = (wall - pd.to_timedelta(offsets)[codes]).tz_localize("UTC")
        return steady, dict(zip(offsets, names, strict=True))

    def is_namesake(zone: ZoneInfo) -> bool:
        return all(
            zone.tzname(own[len(own) // 2]) == name.strip() for name, own in zip(names, examples, strict=True)
        )

    for zone in sorted(_zones(), key=is_namesake, reverse=True) if len(names) > 1 else ():
        seen = [{zone.utcoffset(at) for at in own if not _is_ambiguous(at, zone)} for own in examples]
        offsets = [stated.get(name, next(iter(own), None)) for name, own in zip(names, seen, strict=True)]
        agrees = all(own <= {offset} for own, offset in zip(seen, offsets, strict=True))
        if agrees and len(known := [each for each in set(offsets) if each is not None]) == len(names):
            steady, label_of = placed(sorted(known, key=offsets.index))
            if (steady.tz_convert(zone).tz_localize(None) == wall).all():
                return steady.tz_convert(zone), label_of
    if any(name not in stated for name in names):
        return None
    steady, label_of = placed([stated[name] for name in names])
    return steady.tz_convert(timezone(stated[names[0]])), label_of


def by_repeats(wall: pd.DatetimeIndex, repeats: np.ndarray) -> pd.DatetimeIndex | None:
    """Times in a zone that repeats just the hours that these do."""
    repeated = wall[repeats].unique()
    for zone in _zones():
        if all(_is_ambiguous(moment.to_pydatetime(warn=False), zone) for moment in repeated):
            newest_first = (wall[1:] < wall[:-1]).sum() > (wall[1:] > wall[:-1]).sum()
            with suppress(ValueError):  # the table has a time that this zone skips
                return wall.tz_localize(zone, ambiguous=repeats == newest_first)
    return None


def _offset(label: str) -> timedelta | None:
    if number := re.fullmatch(r" ?([+-])(\d\d):?(\d\d)?", label):
        return int(f"{number[1]}1") * timedelta(hours=int(number[2]), minutes=int(number[3] or 0))
    return timedelta() if label.strip() in ("Z", "UTC", "GMT") else None


def _zones() -> Iterator[ZoneInfo]:
    return map(ZoneInfo, sorted(available_timezones()))


def _spaced(times: pd.DatetimeIndex) -> list[datetime]:
    """A few, from the first to the last."""
    chosen = times.sort_values()[np.linspace(0, len(times) - 1, 9).astype(int)]
    return list(chosen.floor("s").to_pydatetime())


def _is_ambiguous(moment: datetime, zone: ZoneInfo) -> bool:
    first, second = (zone.utcoffset(moment.replace(fold=fold)) or timedelta() for fold in (0, 1))
    return first > second
