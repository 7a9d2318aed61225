"""Fit a `Texture` to the errors of held-out cells."""

import numpy as np

from tenfill.kinds.scatter import SCORES, chances_of
from tenfill.measure.box_sums import Boxes, BoxSums
from tenfill.measure.exam import Exam
from tenfill.models.texture import Texture
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import hats
from tenfill.numerics.normal import chance_below

MOST_AXES = 4  # that have bells
MOST_VARIABLES, FACTORS = 512, 12  # that are told apart, and the factors that are kept between them
WILDEST = 6.0  # in expected errors, so that a few cells do not decide how all go together
# Evidence for: a variable is like the rest, in boxes; a pair is like the rest, in cells; a tail is normal.
FOR_MIXES, FOR_PAIRS, FOR_TAILS = 4.0, 10.0, 2.0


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
    chances = chances_of(SCORES)
    shapes = shapes - (shapes @ chances)[:, None]
    return ((shapes @ (chances * SCORES)) ** 2 / (shapes**2 @ chances + 1e-30)).clip(0.4, 1)


def of_scores(correlations: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Those that the normal scores need, for the errors to have these. A full one loses nothing."""
    return correlations / (kept + (1 - kept) * np.minimum(np.abs(correlations), 1) ** 1.5)


def spread_out(exam: Exam, cells: np.ndarray) -> np.ndarray:
    """Variables x sheets x the other axes, with 0 where no cell is held out."""
    block = exam.sheets[0].block
    whole = np.zeros((len(exam.sheets), *block.shape), np.float32)
    whole.ravel()[np.concatenate([s.held + at * whole[0].size for at, s in enumerate(exam.sheets)])] = cells
    variables = [1 + a for a, axis in enumerate(block.data.axes) if axis.kind == "variables"]
    whole = np.moveaxis(whole, variables, range(len(variables)))
    return whole.reshape(-1, *whole.shape[len(variables) :])


def mixes(exam: Exam, ratios: np.ndarray, sizes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Variables x knots of depth x kernels along each axis. Very many variables share one mix."""
    block, shares = exam.sheets[0].block, hats(exam.depths)
    axes, roughness = block.data.axes, block.roughness
    within = [a for a, axis in enumerate(axes) if axis.kind != "variables"]
    smooth = [a for a in within if a not in roughness.unordered or axes[a].fold]
    smooth = sorted(smooth, key=lambda a: (not axes[a].fold, -roughness.couplings[a]))[:MOST_AXES]
    boxes = Boxes([block.shape[a] for a in within], [a in smooth for a in within])

    def measured(weights: np.ndarray) -> BoxSums:
        moments = np.stack([spread_out(exam, weights * ratios**power) for power in range(3)])
        sums, own = boxes.sums(moments), kept[:, None]
        if len(sums) > MOST_VARIABLES:
            sums, own = sums.sum(axis=0, keepdims=True), kept.mean()
        products, most = (sums[..., at] @ boxes.rings.T for at in (0, 1))
        products = (most * of_scores(products / (most + 1e-30), own)) @ boxes.inside.T
        by_kernel = (boxes.inside * most.clip(0)[:, None]) @ boxes.alike(moments[0])
        return BoxSums(products, sums[..., 1], sums[..., 2], by_kernel)

    knots = np.flatnonzero(shares.any(axis=1))
    by_depth = zip(*(measured(sizes * shares[knot]) for knot in knots), strict=True)
    sums = BoxSums(*(np.stack(field, axis=1) for field in by_depth))
    # Each depth leans on all, and each variable on all at its depth.
    mix = sums.pooled((0,)).fitted(sums.pooled((0, 1)).fitted(boxes.start, 1e-9), FOR_MIXES)
    if len(sums.boxes) > 1:
        mix = sums.fitted(mix, FOR_MIXES)
    nearest = np.abs(np.arange(len(shares))[:, None] - knots).argmin(axis=1)
    return mix[:, nearest].reshape(len(mix), len(shares), *boxes.counts)


def loadings(exam: Exam, ratios: np.ndarray, sizes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Variables x factors, from the places at which two variables are held out together."""
    count = len(exam.shares)
    if count == 1:
        return np.zeros((1, 0))
    errors, weights = (spread_out(exam, x).reshape(count, -1) for x in (ratios * sizes, sizes))
    squares = spread_out(exam, sizes * ratios**2).reshape(count, -1)
    paired = np.vdot(weights.sum(0), squares.sum(0)) - np.vdot(weights, squares)
    usual = (np.square(errors.sum(0)).sum() - np.vdot(errors, errors)) / (paired + FOR_PAIRS * count)
    if count > MOST_VARIABLES:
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
    chances, order = chance_below(SCORES), np.argsort(ratios)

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
