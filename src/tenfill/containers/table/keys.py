"""Which columns of a table say where a row belongs, and the axis that each of them makes."""

import math
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tenfill.containers.axes import with_wrap
from tenfill.containers.calendar import complete, ordered_axis
from tenfill.containers.names import POSITION, QUANTITY, SERIES, TIME, is_named
from tenfill.containers.table.timestamps import (
    Columns,
    Timestamps,
    find_timestamps,
    runs_on,
    through_clock_changes,
)
from tenfill.errors import InputError
from tenfill.problem import Axis


@dataclass(frozen=True)
class Key:
    columns: tuple[Hashable, ...]
    codes: np.ndarray  # each row's place along the axis; -1 where it has none
    labels: pd.Index  # of each place
    axis: Axis
    spell: Callable[[pd.Index], dict[Hashable, Any]]  # what the columns hold for these labels
    is_time: bool = False

    @property
    def name(self) -> str:
        return " ".join(map(str, self.columns))

    def among(self, used: np.ndarray) -> "Key":
        """For all rows, where this is for the `used` ones."""
        codes = np.full(len(used), -1)
        codes[used] = self.codes
        return replace(self, codes=codes)


def find_keys(
    columns: Columns, named: Sequence[Hashable] | None, coordinate: Hashable | None, day_first: bool | None
) -> list[Key]:
    """The keys, time first. None at all means that the rows themselves are the axis.

    `named` are the user's own choice. `coordinate` is a numeric index, which orders rows as time does.
    """
    offered = columns if named is None else {name: columns[name] for name in named}
    stamps = find_timestamps(offered, day_first)
    time = _time_key(stamps) if stamps else _counted_time(offered, coordinate)
    keys = [time] if time else []
    others = {name: column for name, column in offered.items() if not (time and name in time.columns)}
    if named is None:
        keys = _told_apart(keys, others)
        if not (stamps or _make_a_grid(keys, columns)):
            return []
    else:
        keys += [_label_key(name, column) for name, column in others.items()]
    if keys and _has_repeats(keys):
        if stamps:
            series = _combined(keys[1:]) if keys[1:] else np.zeros(len(stamps.times), int)
            keys[0] = _time_key(through_clock_changes(stamps, series))
        _refuse_repeats(keys, columns)
    return keys


def is_plain(column: pd.Series) -> bool:
    """Whether the cells can be compared as labels, which lists cannot."""
    return column.dtype.kind != "O" or all(map(pd.api.types.is_hashable, column.dropna().iloc[:100]))


def as_numpy(labels: pd.Index) -> np.ndarray:
    """Times that have a zone come in UTC."""
    return (labels.tz_convert(None) if getattr(labels, "tz", None) else labels).to_numpy()


def _time_key(stamps: Timestamps) -> Key:
    codes, distinct = pd.factorize(stamps.times, sort=True)
    zone = distinct.tz
    # A day is not always 24 hours long, so whole days are counted on the wall clock.
    by_wall = zone is None or distinct.equals(distinct.normalize())
    moments = as_numpy(distinct.tz_localize(None) if by_wall else distinct)
    grid = complete(moments)
    labels = pd.DatetimeIndex(grid)
    if by_wall:
        labels = labels.tz_localize(zone, ambiguous=np.ones(len(grid), bool), nonexistent="shift_forward")
    else:
        labels = labels.tz_localize("UTC").tz_convert(zone)
    codes = _recoded(codes, grid.searchsorted(moments))
    return Key(stamps.columns, codes, labels, ordered_axis(grid), stamps.spell, is_time=True)


def _counted_time(columns: Columns, coordinate: Hashable | None) -> Key | None:
    """Time as a number (years, seconds, steps), or an index of numbers."""
    for name, column in columns.items():
        if (
            column.dtype.kind in "iufm"
            and (name == coordinate or is_named(name, TIME))
            and not column.hasnans
        ):
            codes, labels = pd.factorize(column, sort=True)
            places = labels.to_numpy()
            if places.dtype.kind in "iu" and len(places) > 2:
                step = np.gcd.reduce(np.diff(places))
                if (int(places[-1]) - int(places[0])) // step < 2 * len(places):
                    labels = pd.Index(np.arange(places[0], int(places[-1]) + 1, step))
                    codes = labels.searchsorted(places)[codes]
            axis = ordered_axis(labels.to_numpy())
            return Key((name,), codes, labels, axis, lambda new, name=name: {name: new}, is_time=True)  # type: ignore[misc]
    return None


def _label_key(name: Hashable, column: pd.Series) -> Key:
    codes, labels = pd.factorize(column, sort=True)
    if pd.api.types.infer_dtype(labels) == "string":
        # Labels that look the same are the same.
        merged, _ = pd.factorize(pd.Index(list(map(_as_seen, labels))), sort=True)
        codes, labels = _recoded(codes, merged), labels[np.unique(merged, return_index=True)[1]]
    if is_named(name, QUANTITY):
        axis = Axis("variables")
    elif labels.dtype.kind in "iufmM" and not is_named(name, SERIES):
        axis = with_wrap(ordered_axis(as_numpy(labels)), name, as_numpy(labels))
    elif isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        axis = Axis("ordered")
    elif is_named(name, TIME):  # spelled in a way that is not known, so the file's order is the best clue
        order = pd.unique(codes[codes >= 0])
        codes, labels, axis = _recoded(codes, np.argsort(order)), labels[order], Axis()
    else:
        axis = Axis("unordered")
    return Key((name,), codes, labels, axis, lambda new: {name: new})


def _as_seen(label: str) -> str:
    """With one kind of space, and no invisible characters."""
    visible = "".join(letter for letter in label if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _recoded(codes: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.append(places, -1)[codes]


def _told_apart(keys: list[Key], columns: Columns) -> list[Key]:
    """Add keys until they tell the rows apart, each time the one that leaves the grid fullest."""
    rows = len(keys[0].codes) if keys else len(next(iter(columns.values())))
    start, distinct = len(keys), _distinct(keys)
    candidates = []
    for name, column in columns.items():
        # A sensor's name is a key even where each sensor has timestamps of its own.
        certain = is_named(name, SERIES | QUANTITY) and column.dtype.kind != "f"
        possible = column.dtype.kind != "f" or is_named(name, POSITION | SERIES)
        if (
            (certain or (possible and distinct < 0.9 * rows))
            and column.isna().mean() < 0.1
            and is_plain(column)
        ):
            key = _label_key(name, column)
            if 1 < len(key.labels) <= rows / 2:
                candidates.append((key, certain))

    keys = list(keys)
    while candidates:
        scores = []
        for key, certain in candidates:
            more = _distinct([*keys, key])
            fullness = math.log(more / distinct) / math.log(len(key.labels))
            is_number = key.labels.dtype.kind in "iuf" and not is_named(key.columns[0], POSITION)
            if more == distinct:
                useful = certain and len(keys) == start > 0
            else:
                useful = certain or (distinct < 0.9 * rows and fullness > (0.8 if is_number else 0.3))
            scores.append((useful, certain, round(fullness, 2), not is_number, more))
        best = scores.index(max(scores))
        if not scores[best][0]:
            break
        keys.append(candidates.pop(best)[0])
        distinct = scores[best][-1]
    for key in keys[start:]:  # a country adds nothing to its cities
        rest = [other for other in keys if other is not key]
        if rest[start:] and _distinct(rest[start:]) == _distinct(keys[start:]):
            keys = rest
    return keys


def _make_a_grid(keys: list[Key], columns: Columns) -> bool:
    """Without timestamps, a table may just be samples whose labels nearly tell them apart by chance."""
    if not keys:
        return False
    rows, distinct = len(keys[0].codes), _distinct(keys)
    if len(keys) == 1:
        # T is as often a temperature, so its rows must be in order or evenly spaced.
        is_sure = (
            not is_named(keys[0].name, {"t"}) or keys[0].axis.positions is None or runs_on(keys[0].codes)
        )
        return keys[0].is_time and distinct == rows and is_sure
    lone_value = len(columns) == len(keys) + 1
    fullness = distinct / math.prod(len(key.labels) for key in keys)
    return distinct >= 0.9 * rows and (lone_value or fullness > 0.5 or (keys[0].is_time and fullness > 0.2))


def _combined(keys: Sequence[Key]) -> np.ndarray:
    """One number for each distinct combination of keys, small enough to count by."""
    combined = keys[0].codes + 1
    for key in keys[1:]:
        combined = combined * (len(key.labels) + 1) + key.codes + 1
        if combined.max() > 4 * len(combined):
            combined = pd.factorize(combined)[0]
    return combined


def _distinct(keys: Sequence[Key]) -> int:
    return int(np.count_nonzero(np.bincount(_combined(keys)))) if keys else 1


def _has_repeats(keys: Sequence[Key]) -> bool:
    return bool((np.bincount(_combined(keys)[placed(keys)]) > 1).any())


def placed(keys: Sequence[Key]) -> np.ndarray:
    """True at the rows that have every key."""
    return np.logical_and.reduce([key.codes >= 0 for key in keys])


def _refuse_repeats(keys: Sequence[Key], columns: Columns) -> None:
    combined = _combined(keys)
    repeats = pd.Index(combined).duplicated() & placed(keys)
    if repeats.any():
        second = repeats.argmax()
        first = (combined == combined[second]).argmax()
        names = [name for key in keys for name in key.columns]
        rows = columns[names[0]].index
        shared = ", ".join(f"{name}={columns[name].iloc[second]}" for name in names)
        raise InputError(
            f"Rows {rows[first]} and {rows[second]} have the same key ({shared}); {repeats.sum():,} in all "
            "repeat an earlier one. Drop or average the duplicates, name every key with keys= (--key), "
            'or take the rows as they come with keys="none" (--key none).'
        )
