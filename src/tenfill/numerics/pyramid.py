"""Pull-push interpolation: a smooth start, in a few passes whatever the size of the gaps."""

from collections.abc import Collection, Sequence

from tenfill.arrays import Array, along, at_least, namespace
from tenfill.numerics.differences import blur


def halve(x: Array, axis: int) -> Array:
    """Sums of neighbouring pairs."""
    sums = namespace(x).asarray(x[along(axis, slice(0, None, 2))], copy=True)
    sums[along(axis, slice(0, x.shape[axis] // 2))] += x[along(axis, slice(1, None, 2))]
    return sums


def double(x: Array, axis: int, length: int) -> Array:
    """Linear interpolation back onto the axis that was halved."""
    xp = namespace(x)
    twice = xp.reshape(xp.stack([x, x], axis=axis + 1), (*x.shape[:axis], -1, *x.shape[axis + 1 :]))
    return blur(twice[along(axis, slice(0, length))], axis)


def spread(
    sums: Array, counts: Array, couplings: Sequence[float], unordered: Collection[int] = ()
) -> tuple[Array, Array]:
    """Each cell's mean of the nearest data, and how many doublings of distance away that data lies.

    The most tightly coupled axes are pooled first, and an unordered axis all at once.
    """
    xp = namespace(sums)
    means, empty = sums / at_least(counts, 1e-6), counts == 0
    axes = [axis for axis, length in enumerate(sums.shape) if length > 1]
    if not axes or not xp.any(empty):
        return means, xp.zeros_like(counts)
    tightest = max(couplings[axis] for axis in axes)
    axes = [axis for axis in axes if couplings[axis] >= tightest / 3]
    shape = sums.shape
    for axis in axes:
        if axis in unordered:
            sums, counts = (xp.sum(x, axis=axis, keepdims=True) for x in (sums, counts))
        else:
            sums, counts = halve(sums, axis), halve(counts, axis)
    coarser = [coupling / 4 if axis in axes else coupling for axis, coupling in enumerate(couplings)]
    wider, depth = spread(sums, counts, coarser, unordered)
    for axis in reversed(axes):
        if axis not in unordered:
            wider, depth = double(wider, axis, shape[axis]), double(depth, axis, shape[axis])
    share = xp.astype(empty, counts.dtype)
    return means + share * wider, share * (depth + 1)
