"""Which cells of a variable are gaps, and the numbers that the core sees in the others."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tenfill.arrays import Array, moved_to, namespace, to_host
from tenfill.containers.cube import Variable
from tenfill.containers.hints import Spared
from tenfill.numerics.baselines import nearest_seen


def count(flags: Array | None) -> int:
    return 0 if flags is None else int(namespace(flags).count_nonzero(flags))


def with_markers(variable: Variable, missing: Iterable[Any]) -> tuple[Variable, list[Any]]:
    """The variable with the user's missing values among its markers, and those as its values hold them."""
    storage, xp, dtype = variable.storage, namespace(variable.values), variable.values.dtype
    held = []
    for number in missing:
        if storage.packed and (stored := storage.pack(number)) is not number:
            stored = round(stored) if xp.isdtype(dtype, "integral") and math.isfinite(stored) else stored
            number = stored if _can_hold(variable, stored) else number  # else it was given as it is stored
        if xp.isdtype(dtype, "integral") and number == float(xp.iinfo(dtype).max):
            number = xp.iinfo(dtype).max  # as a float, the greatest 64-bit integer rounds up
        if _can_hold(variable, number):
            held.append(int(number) if xp.isdtype(dtype, "integral") else number)
    markers = (number if storage.packed else storage.pack(number) for number in held)
    return replace(variable, storage=replace(storage, markers=(*storage.markers, *markers))), held


def _can_hold(variable: Variable, number: Any) -> bool:
    xp, dtype = namespace(variable.values), variable.values.dtype
    if isinstance(number, complex):
        return xp.isdtype(dtype, "complex floating")
    if xp.isdtype(dtype, "integral"):
        return xp.iinfo(dtype).min <= number <= xp.iinfo(dtype).max and number == int(number)
    # A marker printed from the largest float32 is a hair above it.
    return dtype == xp.bool or math.isinf(number) or abs(number) / (1 + 2e-8) <= float(xp.finfo(dtype).max)


def find_gaps(variable: Variable, markers: Iterable[Any], marked: Iterable[Array]) -> Array:
    values, xp = variable.values, namespace(variable.values)
    gaps = xp.zeros_like(values) if values.dtype == xp.bool else xp.isnan(values)
    for flags in (variable.gaps, *marked, *(values == marker for marker in markers)):
        gaps = gaps if flags is None else gaps | flags
    return gaps


def with_gaps(spared: Spared, missing: Iterable[Any]) -> Spared:
    """With booleans for its cells."""
    if not isinstance(spared.cells, Variable):
        return spared
    return replace(spared, cells=find_gaps(*with_markers(spared.cells, missing), ()))


def float_dtype(variable: Variable) -> Any:
    """The narrowest floating type that holds the values."""
    dtype, xp = variable.values.dtype, namespace(variable.values)
    if xp.isdtype(dtype, "complex floating"):
        return xp.complex64 if xp.finfo(dtype).bits <= 32 else xp.complex128
    if xp.isdtype(dtype, "real floating"):
        return xp.float32 if xp.finfo(dtype).bits <= 32 else xp.float64
    return xp.float32 if dtype == xp.bool or xp.iinfo(dtype).bits <= 16 else xp.float64


def as_floats(variable: Variable, observed: Array) -> Array:
    """The values in their own units, with NaN where not observed."""
    values, xp, dtype = variable.values, namespace(variable.values), float_dtype(variable)
    floats = np.ascontiguousarray(values, dtype) if xp is np else xp.astype(values, dtype, copy=False)
    if xp is not np or not np.all(observed | np.isnan(floats)):  # plain arrays with NaN need no copy
        floats = xp.where(observed, floats, xp.nan)
    return variable.storage.unpack(floats) if variable.storage.packed else floats


def too_far(length: int, longest: int | np.timedelta64, times: np.ndarray | None) -> np.ndarray:
    """How many steps after a known cell the next one ends too long an outage.

    It is given for the step before the first, and then for each step.
    """
    if isinstance(longest, int):
        return np.full(length + 1, min(longest, length) + 2)
    assert times is not None
    step = np.sort(np.diff(times))[(length - 2) // 2]
    clock = np.concatenate([times[:1] - step, times, times[-1:] + step])
    return clock.searchsorted(clock[:-1] + step + longest, side="right") - np.arange(length + 1)


def in_long_outages(known: Array, axis: int, far: np.ndarray) -> Array:
    """True in runs of unknown cells along `axis` whose known ends lie `too_far` apart."""
    seen = np.moveaxis(to_host(known), axis, -1)
    length = seen.shape[-1]
    steps = np.arange(1, length + 1, dtype=np.min_scalar_type(length + 2))
    before, after = nearest_seen(seen, -1, steps, 0, length + 1)
    too_long = after - before >= far.clip(max=length + 2).astype(steps.dtype)[before]
    return moved_to(np.moveaxis(too_long & ~seen, -1, axis), known)
