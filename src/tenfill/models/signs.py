"""What a cell's surroundings say of how far off its fill may be, each as the logarithm of a variance."""

from functools import reduce
from math import prod

from tenfill.arrays import Array, at_least, energy, namespace
from tenfill.numerics.differences import blur
from tenfill.numerics.pyramid import double, halve, spread
from tenfill.solver.block import Block, Stage

REGION = 256  # cells, over which the roughness is measured well
LOCAL = slice(1, 7)  # the signs that say little of a cell that is deep in a gap


def signs_of_error(block: Block, filled: Array, anchor: Stage) -> list[Array]:
    """The anchor's variance, how rough the region is, and others. Each broadcasts to the block."""
    xp, seen, roughness = namespace(filled), 1 - block.data.gaps, block.roughness
    ties = roughness.couplings, roughness.unordered
    close = [a for a, tie in enumerate(roughness.couplings) if tie > 0.01 and a not in roughness.unordered]
    within = tuple(a for a, axis in enumerate(block.data.axes) if axis.kind != "variables")

    def nearby(x: Array) -> Array:
        return reduce(blur, close, x)

    def log(x: Array) -> Array:
        return xp.log(x + (0.01 * xp.mean(x, axis=within, keepdims=True) + 1e-12))

    plain, depth = block.interpolation(roughness)
    detail = energy(roughness.gradient(filled, block.data.axes)(filled))
    seen_detail, density = detail * seen, nearby(seen)
    # Inside a large gap the fill is smooth, so how rough the truth is must be read from its rim.
    rim = spread(nearby(seen_detail), density, *ties)[0]
    surprise = energy(filled - plain)
    around = nearby(detail) + rim * (depth / (depth + 4)) ** 2

    sums, counts, halved = seen_detail, seen, []
    while prod(block.shape) < REGION * prod(sums.shape) and any(sums.shape[axis] > 1 for axis in close):
        for axis in close:
            halved.append((axis, sums.shape[axis]))
            sums, counts = halve(sums, axis), halve(counts, axis)
    loose = tuple(axis for axis in within if axis not in close and not close)
    sums, counts = (xp.sum(nearby(x), axis=loose, keepdims=True) for x in (sums, counts))
    region = reduce(lambda x, step: double(x, *step), reversed(halved), log(spread(sums, counts, *ties)[0]))

    by_slice, empty_slice, fibres = 0.0, 0.0, []
    usual = xp.sum(seen_detail, axis=within, keepdims=True) / at_least(
        xp.sum(seen, axis=within, keepdims=True), 1.0
    )
    for axis in range(filled.ndim * (filled.ndim > 1)):
        others = tuple(a for a in range(filled.ndim) if a != axis)
        counts, details = (
            xp.sum(x, axis=others, keepdims=True) for x in (seen, seen_detail / (usual + 1e-12))
        )
        by_slice = by_slice + xp.log((details + 1) / (counts + 1)) / filled.ndim
        empty_slice = empty_slice + 4 * xp.astype(counts == 0, seen.dtype)
        fibres.append(2 - 2 * xp.max(seen, axis=axis, keepdims=True))
        if axis in roughness.unordered:
            fibres.append(4 * xp.mean(block.data.gaps, axis=axis, keepdims=True))
    local = [log(x) - region for x in (rim, around, nearby(nearby(around)), nearby(surprise), surprise)]
    lasting = [log(energy(filled)), log(density), *([by_slice, empty_slice, *fibres] if fibres else [])]
    prior = block.variance(anchor)
    return [xp.zeros_like(region) if prior is None else xp.log(prior + 1e-30), region, *local, *lasting]
