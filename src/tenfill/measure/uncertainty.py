"""Fit a `Calibration` to the errors of held-out cells."""

import numpy as np

from tenfill.arrays import energy
from tenfill.measure.exam import Exam, Sheet
from tenfill.measure.residuals import texture_of
from tenfill.models.calibration import Calibration, fading
from tenfill.models.signs import LOCAL, signs_of_error
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import hats
from tenfill.solver.block import Stage
from tenfill.threads import each

FITTED_CELLS = 20_000
SPAN, TILTS = 2.5, (-0.8, 0.5)
FITTED_NUMBERS = 12  # that are learned of each variable, in effect
# Cells' worth of evidence for: a sign says nothing; a variable is like the rest; a depth is like the rest.
FOR_SIGNS, FOR_VARIABLES, FOR_DEPTHS = 60.0, 0.3, 6.0
# The same in deep gaps, for: the anchor errs as its covariance says; the fill is no better than the anchor.
FOR_COVARIANCE, FOR_ANCHOR = 50.0, 4.0


def calibrate(stage: Stage, exam: Exam) -> tuple[Calibration, np.ndarray]:
    """By maximum likelihood, and then rescaled so that the mean square errors come out right.

    It also gives the expected error of each held-out cell.
    """

    def signs_at_held(sheet: Sheet) -> np.ndarray:
        signs = signs_of_error(sheet.block, sheet.block.fill(stage), exam.anchor)
        return np.stack([np.broadcast_to(sign, sheet.block.shape).flat[sheet.held] for sign in signs], axis=1)

    signs, own = np.concatenate(each(signs_at_held, exam.sheets)).astype(float), exam.variables
    squares, knots = energy(exam.residuals(stage)).astype(float) + 1e-16, hats(exam.depths)
    weights = exam.worth * exam.weights * len(own)

    def mean_by_variable(
        x: np.ndarray, weights: np.ndarray, usual: float | np.ndarray, evidence: float
    ) -> np.ndarray:
        return (exam.by_variable(weights * x) + evidence * usual) / (exam.by_variable(weights) + evidence)

    def levels(score: np.ndarray) -> np.ndarray:
        ratios = squares * np.exp(-score)
        seen = exam.by_variable(weights) > 0
        usual = np.median(mean_by_variable(ratios, weights, 0, 1e-30)[seen])
        logarithms = np.log(mean_by_variable(ratios, weights, usual, 1e-30) / usual)
        return np.log(usual) + logarithms * (1 - 1 / (1 + exam.by_variable(weights) / FOR_VARIABLES))

    centres = np.array(
        [mean_by_variable(x, weights, np.average(x, weights=weights), 1e-9) for x in signs.T]
    ).T
    least, most = np.full(len(centres), np.inf), np.full(len(centres), -np.inf)
    np.minimum.at(least, own, signs[:, 0])
    np.maximum.at(most, own, signs[:, 0])
    signs -= centres[own]
    prior = signs[:, 0].copy()
    # All variables share the slopes, which one whose variance spans many orders would otherwise set.
    signs[:, 0] = prior.clip(-SPAN, SPAN)
    ranges = tuple(zip(signs.min(axis=0).tolist(), signs.max(axis=0).tolist(), strict=True))
    if exam.harder:  # its cells' surroundings are not those of the real gaps
        signs[:], ranges = 0, ((-100.0, 100.0),) * len(ranges)
    signs[:, LOCAL] *= fading(exam.depths)[:, None]

    stride, score, slopes = 1 + len(own) // FITTED_CELLS, prior, np.zeros(signs.shape[1])
    for _ in range(2):
        ratios = squares * np.exp(-prior - levels(score + centres[own, 0])[own] - centres[own, 0])
        slopes = log_variance(signs[::stride], ratios[::stride], stride * weights[::stride])
        score = prior + signs @ slopes
    tilts = tilts_of(exam, score, squares * np.exp(-score), weights)
    score = score * (1 + tilts[own])
    level = levels(score + centres[own, 0]) + centres[:, 0]
    offsets = np.repeat(level[:, None], len(knots), axis=1)
    ratios = squares * np.exp(-score - level[own])
    for knot, shares in enumerate(knots * weights):
        usual = np.full(len(level), (shares @ ratios + FOR_DEPTHS) / (shares.sum() + FOR_DEPTHS))
        if len(level) == 1:
            usual[:] = 1
        offsets[:, knot] += np.log(mean_by_variable(ratios, shares, usual, FOR_DEPTHS * min(len(level), 2)))
    offset = (offsets[own].T * knots).sum(axis=0)
    told, local = np.exp(score + offset), signs @ slopes
    bend = curve(local, squares, told, weights, mean_by_variable(told, weights, 1, 1e-30)[own])
    told *= np.exp(np.interp(local, [x for x, _ in bend], [y for _, y in bend]))
    evidence = 2 * mean_by_variable(told, weights, 1, 1e-30)
    true, said = (exam.by_variable(weights * x) + evidence for x in (squares, told))
    # The covariance and the blend were fitted to these cells too, which flatters them if they are few.
    flattery = 1 + FITTED_NUMBERS / (exam.observed + FITTED_NUMBERS)
    true *= flattery
    offsets += np.log(true / said)[:, None]
    trusts, gains = deep = in_deep_gaps(exam, squares, knots[-1] * weights)
    told *= (true / said)[own]
    told = np.sqrt(told + trusts[own] * knots[-1] * (gains[own] * np.exp(prior + centres[own, 0]) - told))
    calibration = Calibration(
        exam.anchor,
        Fitted.of(centres),
        tuple(slopes.tolist()),
        ranges,
        bend,
        Fitted.of(tilts),
        Fitted.of(offsets),
        Fitted.of(np.nan_to_num(np.column_stack([least, most]), posinf=-70, neginf=-70)),
        Fitted.of(deep.T),
        sum(share for label, share in stage.weights.items() if label not in exam.anchor.weights),
        texture_of(exam, -exam.residuals(stage) * np.sqrt(flattery)[own], told),
    )
    return calibration, told


def tilts_of(exam: Exam, scores: np.ndarray, ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How much faster than its score each variable's error grows, by a gamma regression of its own.

    Showers err most where the signs say, and a pressure that other stations give away hardly heeds them.
    """
    own, tilts, total = exam.variables, np.zeros(len(exam.shares)), exam.by_variable(weights)
    usual = exam.by_variable(weights * scores)
    for _ in range(6 if len(tilts) > 1 else 0):
        shares = weights * ratios * np.exp(-tilts[own] * scores)
        shares /= exam.by_variable(shares)[own] + 1e-300
        mean, square = (exam.by_variable(shares * x) for x in (scores, scores**2))
        slope = usual - total * mean + FOR_SIGNS * tilts
        tilts -= (slope / (total * (square - mean**2) + FOR_SIGNS)).clip(-0.25, 0.25)
    return tilts.clip(*TILTS)


def in_deep_gaps(exam: Exam, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each variable: how far the covariance is trusted there, and the fill's loss over the anchor's.

    An exam has room for few deep gaps, and a regression on those may be off tenfold. The ratio of two fills'
    errors in the same gap is far steadier.
    """
    if not exam.anchor.local:
        return np.zeros((2, len(exam.shares)))
    counts, theirs = exam.by_variable(weights), energy(anchor_misses(exam, weights > 0))
    gains = (exam.by_variable(weights * squares) + 1e-30) / (exam.by_variable(weights * theirs) + 1e-30)
    # The blend was fitted to those gaps, so some of its gain there is luck.
    gains = np.minimum(gains * (1 + FOR_ANCHOR / (counts + 1e-9)), gains.clip(1, 2))
    return np.array([FOR_COVARIANCE / (FOR_COVARIANCE + counts), gains])


def anchor_misses(exam: Exam, chosen: np.ndarray) -> np.ndarray:
    """Its errors at the chosen held-out cells, and 0 at the others."""
    misses = np.zeros_like(exam.truth)
    parts = exam.by_sheet(chosen)
    fills = each(
        lambda pair: exam.anchor.at(pair[0].block, pair[0].held[pair[1]]),
        zip(exam.sheets, parts, strict=True),
    )
    misses[chosen] = np.concatenate(fills) - exam.truth[chosen]
    return misses


def curve(
    scores: np.ndarray, squares: np.ndarray, told: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> tuple[tuple[float, float], ...]:
    """Knots of the correction that makes the mean square error, in `units`, right in each band of scores.

    The bands narrow towards the top, where a few cells hold most of the error.
    """
    if not np.ptp(scores):
        return ((0.0, 0.0),)
    order = np.argsort(scores)
    counted = np.cumsum(weights[order])
    edges = [
        counted.searchsorted(q * counted[-1]) for q in (0.3, 0.7, 0.9, 0.98) if counted[-1] * (1 - q) > 150
    ]
    knots = []
    for band in np.split(order, np.unique(edges).astype(int)):
        if len(band):
            true, said = (weights[band] @ (x[band] / units[band]) for x in (squares, told))
            knots.append((float(np.average(scores[band], weights=weights[band])), float(np.log(true / said))))
    return tuple(knots)


def log_variance(signs: np.ndarray, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slopes of a gamma regression, by Newton's method."""
    design = np.column_stack([signs, np.ones(len(signs))])
    ridge = np.append(np.full(signs.shape[1], FOR_SIGNS + 0.01 * weights.sum()), 1e-9)
    coefficients = np.zeros(design.shape[1])
    for _ in range(10):
        ratio = squares * np.exp(-np.clip(design @ coefficients, -30, 30))
        slope = design.T @ (weights * (1 - ratio)) + ridge * coefficients
        curvature = (design.T * (weights * (0.3 + ratio))) @ design + np.diag(ridge)
        coefficients -= np.linalg.solve(curvature, slope)
    return np.where(np.ptp(signs, axis=0) > 1e-9, coefficients[:-1], 0)
