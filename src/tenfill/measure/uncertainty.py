"""Each cell's expected error, as a function of its surroundings that is fitted on held-out cells."""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from tenfill.arrays import Array, at_least, energy, namespace, on_host
from tenfill.measure.exam import Exam, Sheet
from tenfill.numerics.differences import blur
from tenfill.numerics.pyramid import spread
from tenfill.solver.block import Block, Stage
from tenfill.terms import Roughness
from tenfill.threads import each

FITTED_CELLS = 20_000


def signs_of_error(block: Block, filled: Array, roughness: Roughness) -> list[Array]:
    """Arrays whose weighted sum is the logarithm of the variance. The first is the depth inside a gap."""
    xp, seen = namespace(filled), 1 - block.data.gaps
    close = [a for a, tie in enumerate(roughness.couplings) if tie > 0.01 and a not in roughness.unordered]

    def nearby(x: Array) -> Array:
        return reduce(blur, close, x)

    def log(x: Array) -> Array:
        return xp.log(x + (0.01 * xp.mean(x) + 1e-12))

    plain, depth = block.interpolation(roughness)
    detail = energy(roughness.gradient(filled, block.data.axes)(filled))
    seen_detail, density = detail * seen, nearby(seen)
    # Inside a large gap the fill is smooth, so how rough the truth is must be read from its rim.
    rim = spread(nearby(seen_detail), density, roughness.couplings, roughness.unordered)[0]
    surprise = energy(filled - plain)
    by_slice, empty_slice, empty_fibres = xp.zeros_like(seen), xp.zeros_like(seen), []
    for axis in range(filled.ndim * (filled.ndim > 1)):
        others = tuple(a for a in range(filled.ndim) if a != axis)
        counts, details = (xp.sum(x, axis=others, keepdims=True) for x in (seen, seen_detail))
        by_slice += log((details + xp.sum(details) / at_least(xp.sum(counts), 1.0)) / (counts + 1))
        empty_slice += xp.astype(counts == 0, seen.dtype)
        empty_fibres.append(2 - 2 * xp.max(seen, axis=axis, keepdims=True))
    around = nearby(detail) + rim * (depth / (depth + 4)) ** 2
    squares = (rim, around, nearby(nearby(around)), nearby(surprise), surprise, energy(filled), density)
    return [depth, 4 * empty_slice, by_slice / filled.ndim, *empty_fibres, *map(log, squares)]


def clamp(x: Array, low: float, high: float) -> Array:
    return x.clip(low, high) if on_host(x) else namespace(x).clip(x, low, high)


@dataclass(frozen=True)
class Calibration:
    roughness: Roughness
    slopes: tuple[float, ...]
    ranges: tuple[tuple[float, float], ...]  # of each sign over the held-out cells; it is not trusted beyond
    curve: tuple[tuple[float, float], ...]  # knots that take the weighted sum to the log of the variance

    def std(self, block: Block, filled: Array) -> Array:
        xp = namespace(filled)
        if not self.slopes:  # constant data
            return xp.zeros_like(block.data.gaps)
        signs = signs_of_error(block, filled, self.roughness)
        logarithm = xp.zeros_like(signs[0])
        for sign, slope, (low, high) in zip(signs, self.slopes, self.ranges, strict=True):
            if slope:  # most data has no empty slices or fibres
                logarithm += slope * clamp(sign, low, high)
        bent = xp.full_like(logarithm, self.curve[0][1])
        for (left, low), (right, high) in pairwise(self.curve):
            bent += (high - low) / max(right - left, 1e-6) * (clamp(logarithm, left, right) - left)
        std = xp.exp(bent / 2)
        # Deeper than any held-out cell lay, variance doubles with distance, as in a random walk.
        grown = std * 2 ** (at_least(signs[0] - self.ranges[0][1], 0.0) / 2)
        return xp.minimum(grown, at_least(std, 1.0))


def calibrate(stage: Stage, exam: Exam, roughness: Roughness) -> Calibration:
    """Fit the variance by maximum likelihood, then bend it so that the mean square errors come out right."""

    def signs_at_held(sheet: Sheet) -> np.ndarray:
        signs = signs_of_error(sheet.block, sheet.block.fill(stage), roughness)
        return np.stack([np.broadcast_to(sign, signs[0].shape).flat[sheet.held] for sign in signs], axis=1)

    signs = np.concatenate(each(signs_at_held, exam.sheets)).astype(float)
    squares, weights = energy(exam.residuals(stage)), exam.weights
    mean_square = float(weights @ squares) + 1e-30
    centre, some = weights @ signs, slice(None, None, 1 + len(signs) // FITTED_CELLS)
    design = np.column_stack([signs[some] - centre, np.ones(len(signs[some]))])
    slopes = log_variance(design, squares[some] / mean_square, weights[some] / weights[some].sum())[:-1]
    slopes[np.ptp(signs, axis=0) == 0] = 0
    ranges = tuple(zip(signs.min(axis=0).tolist(), signs.max(axis=0).tolist(), strict=True))
    return Calibration(roughness, tuple(slopes.tolist()), ranges, curve(signs @ slopes, squares, weights))


def curve(scores: np.ndarray, squares: np.ndarray, weights: np.ndarray) -> tuple[tuple[float, float], ...]:
    """Knots along which exp(score) is rescaled so that the mean square error is right in each band of scores.

    The bands narrow towards the top, where a few cells hold most of the error.
    """
    order = np.argsort(scores)
    edges = [round(len(order) * q) for q in (0.3, 0.7, 0.9, 0.98) if len(order) * (1 - q) > 150]
    knots = []
    for band in np.split(order, edges):
        middle = np.average(scores[band], weights=weights[band])
        told = weights[band] @ np.exp(scores[band] - middle)
        knots.append((middle, np.log(weights[band] @ squares[band] / told + 1e-30)))
    # Beyond the bands the score counts as it is.
    above = max(scores.max() - knots[-1][0], 0) + 0.5
    ends = [np.subtract(knots[0], 10), *np.array(knots), np.add(knots[-1], above)]
    return tuple((float(score), float(logarithm)) for score, logarithm in ends)


def log_variance(design: np.ndarray, squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients of a gamma regression, by Newton's method. The first two may not be negative."""
    ridge = np.append(np.full(design.shape[1] - 1, 0.01 + 30 / len(design)), 1e-9)
    coefficients = np.zeros(design.shape[1])
    for _ in range(12):
        ratio = squares * np.exp(-design @ coefficients)
        slope = design.T @ (weights * (1 - ratio)) + ridge * coefficients
        curvature = (design.T * (weights * (0.1 + ratio))) @ design + np.diag(ridge)
        coefficients -= np.linalg.solve(curvature, slope)
        wrong_way = np.flatnonzero(coefficients[:2] < 0)
        ridge[wrong_way], coefficients[wrong_way] = 1e9, 0
    return coefficients
