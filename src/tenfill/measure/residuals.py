"""Fit a `Texture` to the errors of held-out cells, by what their sums vary in boxes of every size."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from math import ceil, log, prod

import numpy as np
from scipy.special import ndtr

from tenfill.arrays import along
from tenfill.kinds.scatter import SCORES
from tenfill.measure.exam import Exam
from tenfill.models.texture import RATIO, Texture, kernels
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import hats

MOST_AXES = 4  # that have bells
MOST_PAIRED, FACTORS = 512, 12  # variables whose every pair is measured, and the factors that are kept
WILDEST = 6.0  # in expected errors, so that a few cells do not decide how all go together
SUREST = 50.0  # boxes' worth, beyond which the kernels' own misfit outweighs chance
# Evidence for: a variable is like the rest, in boxes; a pair is like the rest, in cells; a tail is normal.
FOR_MIXES, FOR_PAIRS, FOR_TAILS = 4.0, 10.0, 2.0
ROUNDS = 60


def texture_of(exam: Exam, errors: np.ndarray, told: np.ndarray) -> Texture:
    """From each held-out cell's truth less its fill, and the expected size of that."""
    ratios = errors.real * (2**0.5 if np.iscomplexobj(errors) else 1) / np.maximum(told, 1e-30)
    usual = exam.by_variable(told) / np.maximum(exam.by_variable(np.ones_like(told)), 1)
    # A cell counts as it does in a sum: by the size of its error.
    sizes = np.minimum(told / np.maximum(usual[exam.variables], 1e-30), 4)
    tamed, block = ratios.clip(-WILDEST, WILDEST), exam.sheets[0].block
    shapes = quantiles(exam, ratios)
    kept = linearity(shapes.clip(-WILDEST, WILDEST))
    found = mixes(exam, tamed, sizes, kept), loadings(exam, tamed, sizes, kept), shapes
    return Texture(block.roughness, *(Fitted.of(x.astype(np.float32)) for x in found))


def linearity(shapes: np.ndarray) -> np.ndarray:
    """The share of a weak correlation between normal scores that is left once they take each shape."""
    chances = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
    shapes = shapes - (shapes @ chances)[:, None]
    return ((shapes @ (chances * SCORES)) ** 2 / (shapes**2 @ chances + 1e-30)).clip(0.4, 1)


def of_scores(correlations: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Those that the normal scores need, for the errors to have these. A full one loses nothing."""
    return correlations / (kept + (1 - kept) * np.minimum(np.abs(correlations), 1) ** 1.5)


def spread_out(exam: Exam, cells: np.ndarray) -> np.ndarray:
    """Variables x sheets x the other axes, with 0 where no cell is held out."""
    block, starts = exam.sheets[0].block, np.arange(len(exam.sheets))
    whole = np.zeros((len(starts), *block.shape), np.float32)
    whole.ravel()[np.concatenate([s.held + at * whole[0].size for at, s in enumerate(exam.sheets)])] = cells
    variables = [1 + a for a, axis in enumerate(block.data.axes) if axis.kind == "variables"]
    whole = np.moveaxis(whole, variables, range(len(variables)))
    return whole.reshape(-1, *whole.shape[len(variables) :])


def mixes(exam: Exam, ratios: np.ndarray, sizes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Variables x knots of depth x kernels along each axis."""
    block = exam.sheets[0].block
    ties, within = (
        block.roughness.couplings,
        [a for a, x in enumerate(block.data.axes) if x.kind != "variables"],
    )
    smooth = [a for a in within if a not in block.roughness.unordered or block.data.axes[a].fold]
    smooth = sorted(smooth, key=lambda a: (not block.data.axes[a].fold, -ties[a]))[:MOST_AXES]
    sides = [box_sides(block.shape[a], a in smooth) for a in within]
    counts = [len(own) + (a in smooth and len(own) > 2) for a, own in zip(within, sides, strict=True)]

    def measure(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moments = np.stack([spread_out(exam, weights * ratios**power) for power in range(3)])
        sums = np.stack([pair_sums(boxes) for boxes in pyramid(moments, sides)], axis=1)
        return sums, design.alike(moments[0])

    design, shares = Design(sides, counts), hats(exam.depths)
    some = np.flatnonzero(shares.any(axis=1))
    sums, alike = zip(*(measure(sizes * shares[knot]) for knot in some), strict=True)
    measured = np.stack(sums, axis=1)
    together, most = (measured[..., at] @ design.rings.T for at in (0, 1))
    measured[..., 0] = (most * of_scores(together / (most + 1e-30), kept[:, None, None])) @ design.inside.T
    # What each kernel would make of the first sum.
    parts = (design.inside * most.clip(0)[..., None, :]) @ np.array(alike)
    measured = np.concatenate([measured, parts], axis=-1)
    # Each depth starts from all, and each variable from all at its depth.
    mix = design.start
    for pooled in ((0, 1), (0,), ())[: 2 + (len(measured) > 1)]:
        mix = design.fitted(measured.sum(pooled, keepdims=True), mix)
    nearest = np.abs(np.arange(len(shares))[:, None] - some).argmin(axis=1)
    return mix[:, nearest].reshape(len(mix), len(shares), *counts)


def box_sides(length: int, ordered: bool) -> list[int]:
    return [*(RATIO**k for k in range(max(ceil(log(length, RATIO) - 0.1) * ordered, 1))), length]


def pyramid(x: np.ndarray, sides: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
    """Its sums over boxes of each shape, along its last axes."""
    if not sides:
        yield x
        return
    axis = x.ndim - len(sides)
    for level in range(len(sides[0])):
        if level == len(sides[0]) - 1:
            x = x.sum(axis, keepdims=True)
        elif level:
            x, *others = (x[along(axis, slice(first, None, RATIO))] for first in range(RATIO))
            x = x.copy()
            for other in others:
                x[along(axis, slice(0, other.shape[axis]))] += other
        yield from pyramid(x, sides[1:])


def pair_sums(boxes: np.ndarray) -> np.ndarray:
    """For each variable: the sum of products over the pairs that share a box, what that would be if they
    were fully correlated, and how many boxes it rests on."""
    weights, firsts, seconds = boxes.reshape(*boxes.shape[:2], -1)
    count = weights.sum(axis=1) ** 2 / (np.vecdot(weights, weights) + 1e-30)
    return np.stack([np.vecdot(firsts, firsts), np.vecdot(weights, seconds), count], axis=1).astype(float)


def product(matrices: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(np.kron, matrices, np.ones((1, 1)))


def crowding(weights: np.ndarray, axis: int) -> np.ndarray:
    """How often two held-out cells lie each lag apart along the axis, judged from a sample of them."""
    length, step = weights.shape[axis], prod(weights.shape[axis + 1 :])
    cells = np.flatnonzero(weights > 0)
    cells = cells[:: 1 + len(cells) // 2000, None]
    lags = np.unique(np.geomspace(1, length, 20).astype(int) - 1)
    inside = cells // step % length + lags < length
    pairs = (weights.take(cells) * weights.take(cells + lags * step * inside) * inside).sum(axis=0)
    return np.interp(np.arange(length), lags, pairs / (length - lags)) + 1e-9 * pairs[0]


class Design:
    """Boxes of each shape. A ring is the pairs of cells that share one such box, and no smaller one."""

    def __init__(self, sides: Sequence[Sequence[int]], counts: Sequence[int]) -> None:
        self.axes = list(zip(sides, counts, strict=True))
        self.inside = product(np.tri(len(own)) for own in sides)  # boxes x rings
        self.rings = product(np.eye(len(own)) - np.eye(len(own), k=-1) for own in sides)  # its inverse
        # Until the sums say otherwise, wide kernels are weak.
        widths = product(
            kernels(count, np.arange(max(own[-1], 100))).sum(1)[None] for own, count in self.axes
        )
        self.start = 1 / widths / (1 / widths).sum()

    def alike(self, weights: np.ndarray) -> np.ndarray:
        """Rings x kernels: each kernel's mean over the pairs of these cells. In gaps, near pairs abound."""

        def along_axis(axis: int, sides: Sequence[int], count: int) -> np.ndarray:
            if count == 2:
                return np.array([[1.0, 1.0], [0.0, 1.0]])
            lags = np.arange(sides[-1])
            pairs = np.diff(np.maximum(1 - lags / np.array(sides)[:, None], 0), axis=0, prepend=0)
            pairs *= crowding(weights, axis)
            return pairs @ kernels(count, lags).T / pairs.sum(axis=1, keepdims=True)

        return product(along_axis(axis, *each) for axis, each in enumerate(self.axes, 2))

    def fitted(self, measured: np.ndarray, mix: np.ndarray) -> np.ndarray:
        """Sums of squares are gamma variables, so this is their maximum likelihood, from a mix to lean on.

        What the sums fall short by is fitted too, since it tells how smooth the errors are.
        """
        together, most, boxes = np.moveaxis(measured[..., :3], -1, 0)
        parts = measured[..., 3:]
        means = parts / (parts[..., -1:] + 1e-30)  # the last kernel is 1 for every pair
        design = np.concatenate([means, 1 - means], axis=-2).clip(0) + 1e-6
        share = (together / (most + 1e-30)).clip(0, 1)
        seen, boxes = np.concatenate([share, 1 - share], axis=-1) + 1e-6, np.concatenate([boxes] * 2, axis=-1)
        leaning = FOR_MIXES if mix is not self.start else 1e-9
        seen = (boxes * seen + leaning * (design @ mix[..., None])[..., 0]) / (boxes + leaning)
        trust = 1 / (1 / (boxes + leaning) + 1 / SUREST)
        for _ in range(ROUNDS):
            expected = (design @ mix[..., None])[..., 0]
            up, down = (
                (x[..., None, :] @ design)[..., 0, :] for x in (trust * seen / expected**2, trust / expected)
            )
            mix = mix * up / down
        return mix / mix.sum(axis=-1, keepdims=True)


def loadings(exam: Exam, ratios: np.ndarray, sizes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Variables x factors, from the places at which two variables are held out together."""
    count = len(exam.shares)
    if count == 1:
        return np.zeros((1, 0))
    errors, weights = (spread_out(exam, x).reshape(count, -1) for x in (ratios * sizes, sizes))
    squares = spread_out(exam, sizes * ratios**2).reshape(count, -1)
    paired = np.vdot(weights.sum(0), squares.sum(0)) - np.vdot(weights, squares)
    usual = (np.square(errors.sum(0)).sum() - np.vdot(errors, errors)) / (paired + FOR_PAIRS * count)
    if count > MOST_PAIRED:
        return np.full((count, 1), np.sqrt(of_scores(np.maximum(usual, 0), kept.mean()).clip(max=1)))
    most = squares @ weights.T
    correlations = (errors @ errors.T + FOR_PAIRS * usual) / (np.sqrt(most * most.T) + FOR_PAIRS)
    correlations = of_scores(correlations, np.sqrt(np.outer(kept, kept)))
    np.fill_diagonal(correlations, 1)
    # Among many variables, chance would crowd out the weak factor that they share, which sums depend on.
    shared = np.clip((correlations.sum() - count) / (count * (count - 1)), 0, 1) * (count > FACTORS + 1)
    strengths, factors = np.linalg.eigh(correlations - shared)
    rest = count - min(count - 1, FACTORS)
    found = factors[:, rest:] * np.sqrt((strengths[rest:] - max(strengths[:rest].mean(), 0)).clip(0))
    found = np.column_stack([found, np.full(count, np.sqrt(shared))])
    return found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1)


def quantiles(exam: Exam, ratios: np.ndarray) -> np.ndarray:
    """Variables x scores. Where a variable has few cells it leans on all, and all lean on the normal."""
    chances, order = ndtr(SCORES), np.argsort(ratios)

    def of(cells: np.ndarray, usual: np.ndarray) -> np.ndarray:
        if not len(cells):
            return usual
        weights = exam.weights[cells]
        found = np.interp(chances, (weights.cumsum() - weights / 2) / weights.sum(), ratios[cells])
        beyond = np.sqrt(exam.worth[cells]).sum() * np.minimum(chances, 1 - chances)
        return np.sort(usual + (found - usual) * beyond / (beyond + FOR_TAILS))

    pooled, count = of(order, SCORES), len(exam.shares)
    if count == 1:
        return pooled[None]
    order = order[np.argsort(exam.variables[order], kind="stable")]
    return np.array(
        [of(own, pooled) for own in np.split(order, np.bincount(exam.variables, None, count).cumsum()[:-1])]
    )
