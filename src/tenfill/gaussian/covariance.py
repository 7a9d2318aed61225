"""A stationary covariance as a positive mix of separable kernels on every scale, from noise to a trend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import ceil, log

import numpy as np

from tenfill.arrays import mode_product
from tenfill.errors import InputError, check_range
from tenfill.numerics.fitted import Fitted

RATIO = {1: 1.8, 2: 2.1, 3: 2.6}  # from one kernel's width to the next, by the number of axes
NARROWEST = 0.7  # in usual steps
PIECE = 1 << 15  # lags, at which every kernel is held at once
MEMORIES = (3, 15, np.inf)  # in cycles, of the periodic kernels
SHARPNESS = (4, 40, 1e9)  # of those that are not a plain cosine


def kernels(lags: np.ndarray, length: int, dimensions: int, period: int) -> np.ndarray:
    """Kernels x lags, for an axis that was this long when the mix was fitted."""
    ratio = RATIO[dimensions]
    widths = [1e-6, *NARROWEST * ratio ** np.arange(ceil(log(3 * length / NARROWEST, ratio))), np.inf]

    def bell(width: float) -> np.ndarray:
        return np.exp(-0.5 * np.minimum(lags / width, 12) ** 2)

    found = list(map(bell, widths))
    if period:
        wave = np.cos(2 * np.pi * (lags % period) / period)
        shapes = [wave, *(np.exp(np.maximum(sharp * (wave - 1), -72)) for sharp in SHARPNESS)]
        found += [bell(cycles * period) * shape for cycles, shape in product(MEMORIES, shapes)]
    return np.array(found)


def mixed(weights: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Each axis of `weights` but the first, multiplied by its matrix."""
    return reduce(lambda x, a: mode_product(x, matrices[a], a + 1), range(len(matrices)), weights)


@dataclass(frozen=True)
class Covariance:
    weights: Fitted  # groups of variables, then the kernels of each axis
    groups: tuple[int, ...]  # of each variable
    lengths: tuple[int, ...]
    periodic: bool
    stretch: tuple[float, ...]  # how far apart a step along each axis takes two cells

    def __post_init__(self) -> None:
        check_range("number of ordered axes", len(self.lengths), low=1, high=3)
        check_range("length or stretch", *self.lengths, *self.stretch, low=1)
        check_range("variance", self.weights.array.min())
        check_range("group of a variable", *self.groups, high=self.weights.shape[0] - 1)
        sizes = tuple(len(matrix) for matrix in self.kernels([np.zeros(1)] * len(self.lengths), 1))
        if self.weights.shape[1:] != sizes or len(self.stretch) != len(sizes):
            raise InputError("The model's covariance does not fit its axes. Save it again from a fill.")

    def kernels(self, lags: Sequence[np.ndarray], period: int) -> list[np.ndarray]:
        periods = [0] * (len(lags) - 1) + [period * self.periodic]
        return [kernels(h, n, len(lags), p) for h, n, p in zip(lags, self.lengths, periods, strict=True)]

    def table(self, lags: Sequence[np.ndarray], period: int, variables: int) -> tuple[np.ndarray, np.ndarray]:
        """Each group's covariance at these lags, and each variable's group. Other variables get the mean."""
        weights, groups = self.weights.array, np.array(self.groups)
        if variables != len(groups):
            weights, groups = weights.mean(axis=0, keepdims=True), np.zeros(variables, int)
        pieces = np.array_split(lags[-1], 1 + len(lags[-1]) // PIECE)
        parts = [mixed(weights, [m.T for m in self.kernels([*lags[:-1], own], period)]) for own in pieces]
        return np.concatenate(parts, axis=-1), groups
