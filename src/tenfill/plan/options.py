"""What the user says of the data: which cells are gaps, which are to be filled, and within what bounds."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from tenfill.containers.axes import Axes
from tenfill.errors import InputError
from tenfill.methods.catalogue import KINDS

Range = tuple[float | None, float | None]
Bounds = Range | Mapping[Hashable, Range]
Kinds = str | Mapping[Hashable, str]
MaxGap = int | str | timedelta | np.timedelta64

_SECONDS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86400, "day": 86400, "w": 604800, "week": 604800}


@dataclass(frozen=True)
class Options:
    missing: Any = None
    skip: Any = None
    only: Any = None
    bounds: Bounds | None = None
    max_gap: MaxGap | None = None
    variables: Any = None
    axes: Axes | None = None
    keys: Any = None
    add_rows: bool = False
    day_first: bool | None = None
    kinds: Kinds | None = None
    ignore: Any = None


@dataclass(frozen=True)
class Missing:
    values: tuple[Any, ...]  # numbers that mark a gap
    cells: tuple[Any, ...]  # arrays that are True at gaps, or meanings of flags
    trusted: bool  # every other value is data, however much it looks like a marker


def read_missing(missing: Any, name: Hashable) -> Missing:
    """What marks the gaps of one variable. A dictionary in `missing=` speaks of some alone."""
    own = (_items(item.get(name)) if isinstance(item, dict) else [item] for item in _items(missing))
    return _sorted(chain.from_iterable(own))


def check_missing(missing: Any, names: Collection[Hashable]) -> None:
    for name in chain.from_iterable(item for item in _items(missing) if isinstance(item, dict)):
        if name not in names:
            known = ", ".join(str(name) for name in names if name is not None)
            cure = f"Name one of: {known}." if known else "The data has no names: give the value alone."
            raise InputError(f"missing= names {name!r}, which is no variable. {cure}")


def check_not_ignored(used: Iterable[Hashable], ignored: Collection[Hashable]) -> None:
    if both := [name for name in used if name in ignored]:
        raise InputError(f"{both[0]!r} is both used and ignored. Take it out of ignore= (--ignore).")


def _items(missing: Any) -> list[Any]:
    return list(missing) if isinstance(missing, list | tuple | set) and not _is_cells(missing) else [missing]


def _sorted(items: Iterable[Any]) -> Missing:
    values, cells, trusted = [], [], False
    for item in items:
        item = item.item() if isinstance(item, np.generic | np.ndarray) and not item.ndim else item
        if isinstance(item, str) and item.lower() == "none":
            trusted = True
        elif isinstance(item, bool) or (isinstance(item, str) and "=" not in item):
            raise InputError(
                f'missing={item!r} marks nothing. Give a number, an array of booleans or "none".'
            )
        elif isinstance(item, Number):
            values += [item] if item == item else []  # NaN is a gap already
        elif isinstance(item, np.ndarray) and item.ndim == 1 and _are_markers(item):
            values += [number for number in item.tolist() if number == number]
        elif item is not None:
            cells.append(item)
    return Missing(tuple(values), tuple(cells), trusted)


def _are_markers(array: np.ndarray) -> bool:
    """Several zeros and ones are flags for cells."""
    return array.dtype != bool and (array.size == 1 or not np.isin(array, (0, 1)).all())


def _is_cells(items: Any) -> bool:
    return bool(items) and all(isinstance(item, bool | np.bool_ | list) for item in items)


def read_bounds(bounds: Bounds | None, names: Collection[Hashable]) -> dict[Hashable, Range]:
    """The least and greatest fill of each variable. None leaves that end to its default."""
    given, known = bounds if isinstance(bounds, Mapping) else dict.fromkeys(names, bounds), set(names)
    if strangers := [name for name in given if name not in known]:
        raise InputError(f"The bounds name {strangers[0]!r}, which is not being filled. Leave it out.")
    return {name: _range(given.get(name)) for name in names}


def _range(pair: Range | None) -> Range:
    try:
        low, high = (None, None) if pair is None else (None if end is None else float(end) for end in pair)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The bounds {pair!r} are not two numbers. Give (low, high); one may be None."
        ) from error
    if not (-math.inf if low is None else low) <= (math.inf if high is None else high):
        raise InputError(f"No value lies within the bounds {pair!r}. Give the lower one first.")
    return low, high


def read_kinds(
    kinds: Kinds | None, names: Collection[Hashable], others: Collection[Hashable]
) -> dict[Hashable, str]:
    """One kind alone is that of the `names`. The `others` may be covariates."""
    given = dict(kinds) if isinstance(kinds, Mapping) else dict.fromkeys(names if kinds else (), kinds or "")
    for name, kind in given.items():
        if name not in names and name not in others:
            raise InputError(f"The kinds name {name!r}, which is not being used. Leave it out.")
        if kind not in KINDS:
            raise InputError(f"There is no kind {kind!r}. Choose one of: {', '.join(KINDS)}.")
    return given


def read_max_gap(max_gap: MaxGap | None) -> int | np.timedelta64 | None:
    """A number of steps, or a duration."""
    if max_gap is None:
        return None
    if isinstance(max_gap, timedelta | np.timedelta64):
        if (duration := np.timedelta64(max_gap)) >= np.timedelta64(0):
            return duration
    elif match := re.fullmatch(r"(\d+(?:\.\d*)?) *([a-z]*)", str(max_gap).strip().lower()):
        number, unit = float(match[1]), match[2]
        if not unit and number.is_integer():
            return int(number)
        if seconds := _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s")):
            return np.timedelta64(round(number * seconds * 1000), "ms")
    raise InputError(
        f'The longest gap cannot be {max_gap!r}. Give a number of steps, or a time such as "6h".'
    )
