"""The stage that minimises a sum of terms."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from tenfill.arrays import Array, beside, energy, namespace, real_dtype
from tenfill.errors import InputError, check_range
from tenfill.numerics.joining import join, part
from tenfill.penalties import Fit
from tenfill.problem import Axis
from tenfill.schedule import Schedule
from tenfill.solver.block import Block, Stage
from tenfill.solver.engine import Observations, solve, steps_of
from tenfill.stages.plain import MEAN
from tenfill.terms import Roughness, Term


@dataclass(frozen=True)
class Solve(Stage):
    """Its fields mean what those of a `Model` do."""

    terms: tuple[Term | Roughness, ...]
    schedule: Schedule = field(default_factory=Schedule)
    tolerance: float | None = None
    fit: Fit | None = None
    start: Stage | None = field(default=None, repr=False)
    joined: tuple[int, int] | None = None
    temper: float = 0.0

    def __post_init__(self) -> None:
        if not all(isinstance(term, Term | Roughness) for term in self.terms):
            raise InputError("A model's terms are Term or Roughness objects. Wrap a view in Term(...).")
        if not any(term.weight for term in self.terms):
            raise InputError("Every term of the model has weight 0. Give at least one a positive weight.")
        if self.fit and any(
            isinstance(term, Roughness) or term.difference is not None for term in self.terms
        ):
            raise InputError("A fit cannot be combined with differences or roughness. Leave one of them out.")
        check_range("temper", self.temper, low=-4, high=4)

    def estimate(self, block: Block) -> Array:
        data, start = block.data, self._first_guess(block)
        sizes = envelope(start, self.temper) if self.temper else None
        if sizes is not None:
            data, start = replace(data, values=data.values / sizes), start / sizes
        if pair := self.joined:
            axes = (*(axis for a, axis in enumerate(data.axes) if a not in pair), Axis("ordered"))
            data = Observations(join(data.values, pair), join(data.gaps, pair), axes)
            start = join(start, pair)
        solution = solve(self.terms, data, start, self.schedule, self.tolerance, self.fit, block.tick)
        block.reports[self] = solution.report
        x = part(solution.values, pair, block.data.values.shape) if pair else solution.values
        x = x if sizes is None else x * sizes
        for axis, seen in block.incomplete.items():
            if axis not in (pair or ()) and not any(term.bridges(axis) for term in self.terms):
                x = mend(x, axis, seen, block.data.axes[axis])
        return x

    def _first_guess(self, block: Block) -> Array:
        roughness = next((term for term in self.terms if isinstance(term, Roughness)), None)
        if roughness and not self.start and not self.joined:
            return block.interpolation(roughness)[0]
        return block.estimate(self.start or MEAN)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,) if self.start else ()

    @property
    def weights(self) -> dict[str, float]:
        weights, whole = Counter[str](), sum(term.weight for term in self.terms)
        for term in self.terms:
            weights.update({term.label: term.weight / whole})
        return dict(weights)

    @property
    def ticks(self) -> int:
        return steps_of(self.terms, self.schedule) if self.tolerance is None else 80  # a usual number

    @property
    def exact(self) -> bool:
        return self.tolerance is not None and self.tolerance < 1e-3

    def to_tolerance(self, tolerance: float) -> Stage:
        return replace(self, tolerance=tolerance)


def mend(x: Array, axis: int, seen: np.ndarray, known: Axis) -> Array:
    """Replace the unseen slices: by interpolation along an ordered axis, else by the mean of the rest."""
    xp, have = namespace(x), np.flatnonzero(seen)

    def by_slice(values: np.ndarray) -> Array:
        return beside(values.reshape(-1, *[1] * (x.ndim - axis - 1)).astype(float), x, real_dtype(x))

    if known.kind != "ordered":
        return x * by_slice(seen) + xp.sum(
            x * by_slice(seen / len(have)), axis=axis, keepdims=True
        ) * by_slice(~seen)
    places = np.arange(len(seen)) if known.positions is None else np.abs(known.positions - known.positions[0])
    between = np.interp(places, places[have], np.arange(len(have)))
    below, above = (
        xp.take(x, beside(have[side(between).astype(int)], x), axis=axis) for side in (np.floor, np.ceil)
    )
    return below + by_slice(between % 1) * (above - below)


def envelope(x: Array, power: float) -> Array:
    """For each cell, that power of the product of its slices' sizes, each relative to the whole."""
    xp, squares = namespace(x), energy(x)
    whole, sizes = xp.mean(squares) + 1e-30, 1.0
    for axis in range(x.ndim):
        size = xp.mean(squares, axis=tuple(a for a in range(x.ndim) if a != axis), keepdims=True)
        sizes = sizes * (0.97 * size / whole + 0.03) ** (power / 2)
    return sizes
