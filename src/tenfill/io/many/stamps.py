"""When each of many files was taken, as their names or tags say."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_PIECES = {
    "Y": r"(?P<year>(?:1[6-9]|2[0-2])\d\d)",
    "M": r"(?P<month>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "b": rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})[a-z]*",
    "D": r"(?P<day>\d\d)",
    "d": r"(?P<day>\d\d?)",
    "J": r"(?P<yday>\d\d\d)",
    "j": r"(?P<yday>\d\d?\d?)",
    "T": r"(?:[-_. /t]?(?P<hour>\d\d)(?:[-_.:h]?(?P<minute>\d\d)(?:[-_.:m]?(?P<second>\d\d))?)?)",
    "-": r"[-_.:/ ]",
}
# The most exact come first. Those of one row are rivals, which put the day or the month first.
_LAYOUTS = (
    *(("Y-?M-?DT?",), ("Y-m-dT?",), ("Y-?JT?",)),
    *(("d-?b-?Y",), ("b-?d-Y",), ("Y-?b-?d",)),
    *(("D-?M-?YT?", "M-?D-?YT?"), ("d-m-Y", "m-d-Y")),
    *(("Y-?M",), ("Y-m",), ("Y-j",), ("Y-?b",), ("b-?Y",), ("m-Y",), ("Y",)),
)
_TAGS = re.compile(r"time|date|start|begin|acqui", re.IGNORECASE)
_OF_THE_FILE = re.compile(r"creat|modif|process|produc|issue|updat|generat", re.IGNORECASE)
_ONE_BATCH = np.timedelta64(10, "m")  # TIFF's own stamps that lie closer only say when files were saved


class Stamps(NamedTuple):
    """Distinct dates or numbers, one for each file."""

    values: np.ndarray
    by: str  # where they were found, for the summary

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"


def stamps_of(
    files: Sequence[Path], tags_of: Callable[[Path], Mapping[str, Any]], day_first: bool | None = None
) -> Stamps:
    """Names go before tags, in which a daily map may have the time of its first pass."""
    names = [file.stem for file in files]
    if len(set(names)) < len(names):  # as in 2024/06/01/sst.nc
        names = [file.absolute().as_posix() for file in files]
    if (dates := _dates(names, day_first)) is not None:
        return Stamps(dates, "the dates in their names")
    tags = list(map(tags_of, files))
    for key in sorted(filter(_TAGS.search, tags[0]), key=lambda key: key.startswith("TIFFTAG")):
        dates = None if _OF_THE_FILE.search(key) else _dates([str(own.get(key)) for own in tags], day_first)
        if dates is not None and not (
            key.startswith("TIFFTAG") and any(np.diff(np.sort(dates)) < _ONE_BATCH)
        ):
            return Stamps(dates, f"their tag {key}")
    if (numbers := _numbers(names)) is not None:
        return Stamps(numbers, "the numbers in their names")
    return Stamps(np.arange(len(files)), "the order of their names")


def _dates(texts: Sequence[str], day_first: bool | None) -> np.ndarray | None:
    """Of several dates in a name, such as when it was taken and processed, the first that differs."""
    for layouts in _LAYOUTS:
        rivals = layouts if day_first is None or len(layouts) == 1 else [layouts[not day_first]]
        found = [dates for layout in rivals if (dates := next(_distinct(texts, layout), None)) is not None]
        if found:
            return min(found, key=_unevenness)
    return None


def _distinct(texts: Sequence[str], layout: str) -> Iterator[np.ndarray]:
    pattern = re.compile(rf"(?<!\d){''.join(_PIECES.get(sign, sign) for sign in layout)}(?!\d)")
    for matches in zip(*(pattern.finditer(text.lower()) for text in texts), strict=False):
        # Where the days differ, what follows them is not needed, and may be a version and no hour.
        for skipped in (("hour", "minute", "second"), ()):
            with suppress(ValueError):  # digits that are no date
                dates = [_date(match.groupdict() | dict.fromkeys(skipped)) for match in matches]
                if len(set(dates)) == len(dates):
                    yield np.array(dates, "datetime64[s]")


def _date(pieces: Mapping[str, str | None]) -> datetime:
    said: dict[str, Any] = {"month": 1, "day": 1}
    said |= {key: _MONTHS.index(x) + 1 if x in _MONTHS else int(x) for key, x in pieces.items() if x}
    days = timedelta(said.pop("yday", 1) - 1)
    if (date := datetime(**said) + days).year != said["year"]:
        raise ValueError("no such day of the year")
    return date


def _unevenness(dates: np.ndarray) -> float:
    steps = np.diff(np.sort(dates)).astype(float)
    return float(steps.std() / steps.mean()) if len(steps) else 0.0


def _numbers(names: Sequence[str]) -> np.ndarray | None:
    """The one number in which the names differ, so that day9 and day12 lie three steps apart."""
    pieces = [re.split(r"(\d+)", name) for name in names]
    if len(set(map(len, pieces))) > 1:
        return None
    unlike = [own for own in zip(*pieces, strict=True) if len(set(own)) > 1]
    if len(unlike) != 1 or not all(piece.isdecimal() and len(piece) < 16 for piece in unlike[0]):
        return None
    numbers = np.array(list(map(int, unlike[0])))
    # Numbers that leap are codes, or dates in a layout that is not known, and say only the order.
    steps = np.diff(np.sort(numbers))
    return numbers if steps.all() and steps.max() <= 30 * steps.min() else None


def account(stamps: Stamps, files: int, history: int) -> dict[str, Any]:
    """For the summary."""
    ends = np.sort(stamps.values)[[0, -1]]
    span = np.datetime_as_string(ends, "auto").tolist() if stamps.are_dates else []
    return {"series": {"files": files, "history": history, "ordered_by": stamps.by, "span": span}}
