"""The plain fills that a method has to beat."""

import numpy as np


def mean_fill(values: np.ndarray, variables: tuple[int, ...] = ()) -> np.ndarray:
    """The mean in every gap: that of each slice, along axes that hold unlike variables."""
    known = ~np.isnan(values)
    others = tuple(axis for axis in range(values.ndim) if axis not in variables)
    sums = np.nansum(values, axis=others, keepdims=True, dtype=np.promote_types(values.dtype, float))
    counts = known.sum(axis=others, keepdims=True)
    means = np.where(counts, sums / np.maximum(counts, 1), sums.sum() / max(counts.sum(), 1))
    return np.where(known, values, means.astype(values.dtype))


def linear_fill(values: np.ndarray, axis: int, positions: np.ndarray | None = None) -> np.ndarray:
    """Linear interpolation along an axis, level beyond the ends. Fibres with no value stay NaN."""
    fibres = np.moveaxis(values, axis, -1)
    known, length = ~np.isnan(fibres), fibres.shape[-1]
    steps = np.arange(length, dtype=np.int32)
    before = np.maximum.accumulate(np.where(known, steps, -1), axis=-1)[~known]
    after = np.minimum.accumulate(np.where(known, steps, length)[..., ::-1], axis=-1)[..., ::-1][~known]
    before, after = np.where(before < 0, after, before), np.where(after == length, before, after)
    before, after = before.clip(0, length - 1), after.clip(0, length - 1)
    *fibre, step = np.nonzero(~known)
    at = steps if positions is None else positions
    span = at[after] - at[before]
    share = np.divide(at[step] - at[before], span, out=np.zeros(span.shape), where=span != 0)
    filled = fibres.copy()
    filled[~known] = fibres[(*fibre, before)] * (1 - share) + fibres[(*fibre, after)] * share
    return np.moveaxis(filled, -1, axis)
