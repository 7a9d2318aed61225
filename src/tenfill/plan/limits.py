"""Turn estimates into values that a variable can hold: bounded, rounded, and never a marker of gaps."""

import math
from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, is_complex, namespace
from tenfill.containers.cube import Storage, Variable, range_of
from tenfill.errors import InputError
from tenfill.plan.options import Range

_SLACK = 1e-6  # of one stored step, for the rounding in packing a bound


@dataclass(frozen=True)
class Limits:
    """Where fills may lie, in the variable's own units."""

    low: float = -math.inf
    high: float = math.inf
    holes: tuple[tuple[float, float], ...] = ()  # open ranges, each of which would be stored as a marker

    def apply(self, estimate: Array) -> Array:
        xp = namespace(estimate)
        if is_complex(estimate):
            return estimate
        estimate = xp.clip(estimate, self.low, self.high)
        for below, above in self.holes:
            inside = (estimate > below) & (estimate < above)
            if xp.any(inside):
                lower = estimate < below / 2 + above / 2
                estimate = xp.where(inside & lower, below, xp.where(inside, above, estimate))
        return estimate


def find_limits(variable: Variable, observed: tuple[float, float], bounds: Range) -> Limits:
    """The limits of a variable whose observed values have this least and greatest."""
    xp, dtype, storage = namespace(variable.values), variable.values.dtype, variable.storage
    if xp.isdtype(dtype, "complex floating"):
        if bounds != (None, None):
            raise InputError("Complex values have no order, so they cannot be bounded. Leave out the bounds.")
        return Limits()
    own = _numpy_dtype(variable)
    stored = own if storage.dtype is None else storage.dtype
    whole = stored.kind in "biu" or own.kind in "biu"
    low, high = bounds
    if low is None:
        zero = -abs(storage.scale) / 2 if whole else 0.0  # packing may leave a zero just below it
        low = 0.0 if observed[0] >= zero and (high is None or high >= 0) else -math.inf
        if low == 0 and storage.pack(0.0) in storage.markers and (high is None or high >= observed[0]):
            low = observed[0]  # a fill just above zero would be written as zero
    high = math.inf if high is None else high

    ends = sorted((storage.pack(low), storage.pack(high)))
    least, greatest = range_of(stored)
    seen = sorted(storage.pack(end) for end in observed)  # beyond the stored type only if that is out of date
    first = max(ends[0], storage.valid[0], least if seen[0] > least - 1 else -math.inf)
    last = min(ends[1], storage.valid[1], greatest if seen[1] < greatest + 1 else math.inf)
    if whole:
        first, last = float(np.ceil(first - _SLACK)), float(np.floor(last + _SLACK))
    holes = _holes(storage, None if whole else _epsilon(own, stored), max(map(abs, seen)))
    for below, above in holes:
        first, last = above if below < first < above else first, below if below < last < above else last
    if first > last:
        raise InputError(f"{variable.title} can hold no value within the bounds {bounds}. Widen them.")

    meant = sorted((storage.unpack(first), storage.unpack(last)))
    low, high = max(meant[0], low), min(meant[1], high)
    if own.kind == "f" and (not storage.packed or (storage.scale, storage.offset) == (1, 0)):
        low, high = _inward(low, own, 1), _inward(high, own, -1)
    unpacked = (sorted(map(storage.unpack, hole)) for hole in holes if first <= hole[0] and hole[1] <= last)
    return Limits(low, high, tuple((below, above) for below, above in unpacked))


def write(variable: Variable, limits: Limits, estimate: Array, where: Array) -> Array:
    """The variable's values with the estimate in these cells. The others are kept bit for bit."""
    values, storage, xp = variable.values, variable.storage, namespace(variable.values)
    whole = xp.isdtype(values.dtype, ("bool", "integral"))
    if storage.packed and (storage.scale, storage.offset) != (1, 0):
        estimate = storage.pack(limits.apply(xp.astype(estimate, xp.float64)))
    else:
        estimate = limits.apply(estimate)
    if whole:
        estimate = xp.round(xp.where(where, estimate, 0.0))
    with np.errstate(over="ignore"):  # only in cells that are not used
        return xp.where(where, xp.astype(estimate, values.dtype, copy=False), values)


def _numpy_dtype(variable: Variable) -> np.dtype:
    xp, dtype = namespace(variable.values), variable.values.dtype
    if dtype == xp.bool:
        return np.dtype(bool)
    if xp.isdtype(dtype, "integral"):
        return np.dtype(f"{'i' if xp.iinfo(dtype).min else 'u'}{xp.iinfo(dtype).bits // 8}")
    return np.dtype(
        "f2" if float(xp.finfo(dtype).max) < 1e5 else "f4" if xp.finfo(dtype).bits <= 32 else "f8"
    )


def _epsilon(*dtypes: np.dtype) -> float:
    return max(float(np.finfo(dtype).eps) for dtype in dtypes)


def _holes(storage: Storage, epsilon: float | None, size: float) -> list[tuple[float, float]]:
    """The open range of stored numbers around each marker. Those that overlap are joined."""
    holes: list[tuple[float, float]] = []
    for marker in sorted(float(marker) for marker in set(storage.markers) if math.isfinite(marker)):
        if epsilon is None:
            marker, step = round(marker), 1.0
        else:
            # GDAL takes a float within a few roundings of its marker for the marker.
            step = 8 * epsilon * abs(marker) or 2 * epsilon * (size or 1.0)
        below = holes.pop()[0] if holes and marker - step < holes[-1][1] else marker - step
        holes.append((below, marker + step))
    return holes


def _inward(bound: float, dtype: np.dtype, direction: int) -> float:
    """The nearest number of this type that is not outside the bound."""
    least, greatest = range_of(dtype)
    bound = min(max(bound, least), greatest)
    near = dtype.type(bound)
    outside = (float(near) - bound) * direction < 0
    return float(np.nextafter(near, dtype.type(direction * math.inf)) if outside else near)
