"""The plain fills that a method has to beat."""

import numpy as np

from tenfill.arrays import along


def mean_fill(values: np.ndarray, variables: tuple[int, ...] = ()) -> np.ndarray:
    """The mean in every gap: that of each slice, along axes that hold unlike variables."""
    known = ~np.isnan(values)
    others = tuple(axis for axis in range(values.ndim) if axis not in variables)
    sums = np.nansum(values, axis=others, keepdims=True, dtype=np.promote_types(values.dtype, float))
    counts = known.sum(axis=others, keepdims=True)
    means = np.where(counts, sums / np.maximum(counts, 1), sums.sum() / max(counts.sum(), 1))
    return np.where(known, values, means.astype(values.dtype))


def nearest_seen(
    seen: np.ndarray, axis: int, places: np.ndarray, first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places of the nearest seen cells before and after each cell, or `first` and `last` if none is."""
    axis %= seen.ndim
    at = places.reshape(-1, *[1] * (seen.ndim - axis - 1))
    # Multiplying is far faster than selecting.
    before, short = _running_maximum(seen * (at - first), axis), seen * (last - at)
    return before + first, last - np.flip(_running_maximum(np.flip(short, axis), axis), axis)


def _running_maximum(x: np.ndarray, axis: int) -> np.ndarray:
    """In place. Across the rows of memory, a few doubling passes are far faster than NumPy's own."""
    if axis == x.ndim - 1:
        return np.maximum.accumulate(x, axis, out=x)
    for step in 2 ** np.arange((x.shape[axis] - 1).bit_length()):
        later = x[along(axis, slice(step, None))]
        later[...] = np.maximum(later, x[along(axis, slice(-step))])
    return x


def linear_fill(values: np.ndarray, axis: int, positions: np.ndarray | None = None) -> np.ndarray:
    """Linear interpolation along an axis, level beyond the ends. Fibres with no value stay NaN."""
    fibres = np.moveaxis(values, axis, -1)
    known, length = ~np.isnan(fibres), fibres.shape[-1]
    steps = np.arange(length, dtype=np.int32)
    before, after = (ends[~known] for ends in nearest_seen(known, -1, steps, -1, length))
    before, after = np.where(before < 0, after, before), np.where(after == length, before, after)
    before, after = before.clip(0, length - 1), after.clip(0, length - 1)
    *fibre, step = np.nonzero(~known)
    at = steps if positions is None else positions
    span = at[after] - at[before]
    share = np.divide(at[step] - at[before], span, out=np.zeros(span.shape), where=span != 0)
    filled = fibres.copy()
    filled[~known] = fibres[(*fibre, before)] * (1 - share) + fibres[(*fibre, after)] * share
    return np.moveaxis(filled, -1, axis)
