"""The pair of axes, and the fixed transform on the others, under which an array is nearest to low rank."""

from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.measure.exam import crops
from tenfill.numerics.tiles import TILE, shrunk_to
from tenfill.numerics.transforms import LONGEST_MATRIX
from tenfill.problem import Problem
from tenfill.terms import Slices

NARROWEST = 8  # a thinner slice has no room for both a rank and outliers
SIDE = 40  # slices are cut no smaller than this


@dataclass(frozen=True)
class Tubal:
    view: Slices
    longest: Shape

    def block(self, cells: int) -> Shape:
        """Only the pair's axes are cut: part of a tube has another spectrum than the whole."""
        tubes = tuple(axis for axis in range(len(self.longest)) if axis not in self.view.pair)
        sides = shrunk_to(self.longest, cells, tubes)
        return tuple(max(side, min(most, SIDE)) for side, most in zip(sides, self.longest, strict=True))

    @property
    def tile(self) -> Shape:
        return self.block(TILE)


def flatness(view: Slices, x: np.ndarray) -> float:
    """The nuclear norm, as a share of the most that it could be."""
    found = []

    def gain(magnitudes: np.ndarray) -> np.ndarray:
        found.append(magnitudes.ravel())
        return np.ones_like(magnitudes)

    view.shrinker(x).shrink(x, gain, 0.0)
    values = np.sort(np.concatenate(found))  # threads add them in any order
    return float(values.mean() / np.sqrt(np.mean(values**2)))


def tightest(problem: Problem, tile: Shape, mean: complex, rng: np.random.Generator) -> Tubal | None:
    """The view whose singular values are the least flat, beside those of the same values shuffled."""
    shape = problem.values.shape
    longest = tuple(min(n, LONGEST_MATRIX) if side > 1 else 1 for n, side in zip(shape, tile, strict=True))
    wide = [axis for axis in np.argsort(longest)[-4:].tolist() if longest[axis] >= NARROWEST]
    scores: dict[Tubal, float] = {}
    for pair in combinations(sorted(wide), 2):
        options = [Tubal(Slices(pair, transform), longest) for transform in ("dct", "dft")]
        sides = options[0].block(0)
        if sides[pair[0]] * sides[pair[1]] < prod(sides) <= TILE:
            x = np.nan_to_num(problem.values[crops(problem, sides, 1, rng)[0]] - mean)
            reach = np.quantile(np.abs(x[x != 0]), 0.7) if x.any() else 1.0
            x /= np.maximum(np.abs(x), reach)  # outliers are flat under every view, and would drown the rest
            chance = flatness(Slices(pair, "identity"), rng.permutation(x.ravel()).reshape(sides))
            scores |= {option: flatness(option.view, x) / chance for option in options}
    return min(scores, key=scores.__getitem__, default=None)
