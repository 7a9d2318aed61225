"""A fill, plus what boosted trees learned of its errors at held-out cells."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.gaussian.space import Space
from tenfill.numerics.baselines import nearest_seen
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import for_variables
from tenfill.numerics.trees import Trees
from tenfill.problem import variable_of
from tenfill.solver.block import Block, Stage
from tenfill.threads import each

PARTNERS = 6  # the series that are most like each one
FEW_SERIES = 32  # of which every one is a feature
BATCH = 1 << 16  # cells whose features are held at once
SIDES = tuple(product((-1, 1), repeat=2))

Index = tuple[np.ndarray, ...]


class Surroundings:
    """What there is to know of a cell besides its fill: how the stages differ, and what lies round it."""

    def __init__(self, block: Block, start: Stage, space: Space, ordered: bool) -> None:
        self.space, self.shape, self.ordered, self.period = (
            space,
            block.shape,
            ordered,
            space.period(block.shape),
        )
        self.fill, self.seen = (
            space.stacked(to_host(block.fill(start))),
            space.stacked(to_host(block.data.gaps) == 0),
        )
        members = (stage for stage in start.chain()[:-1] if stage.counts_in(start))
        self.others = [to_host(block.estimate(stage)) for stage in members]
        self.depth = to_host(block.depth)
        self.variables = space.by_series(variable_of(block.data.axes, block.shape), block.shape)
        self.ends: dict[tuple[int, int], np.ndarray] = {}
        for axis, length in list(enumerate(self.seen.shape))[1:] if ordered else ():
            steps = np.arange(length, dtype=np.int32)
            self.ends[axis, -1], self.ends[axis, 1] = nearest_seen(
                self.seen, axis, steps, -length, 2 * length
            )
        self.partners = self._partners()
        self.crowd = (self.fill * self.seen).sum(0) / np.maximum(self.seen.sum(0), 1), self.seen.mean(0)

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cells x features, and each cell's size: how far other guesses lie from its fill.

        Those are given in units of it, so that what calm stretches teach serves in stormy ones.
        """
        index = np.unravel_index(self.space.cells(cells, self.shape), self.fill.shape)
        own = self.fill[index]
        guesses = [*(x.take(cells) for x in self.others), *self._other_series(index), *self._nearby(index)]
        apart = np.array(guesses or [own], np.float32) - own
        sizes = np.abs(apart).mean(axis=0) + 1e-6
        facts = [own, sizes, self.depth.take(cells), self.variables[index[0]], *self._facts(index)]
        return np.stack([*facts, *apart / sizes], axis=1, dtype=np.float32, casting="unsafe"), sizes

    def _moved(self, index: Index, steps: dict[int, np.ndarray | int]) -> Index:
        return tuple(
            (i + steps[a]).clip(0, self.fill.shape[a] - 1) if a in steps else i for a, i in enumerate(index)
        )

    def _corners(self, index: Index) -> Iterator[Index]:
        for axes, signs in product(combinations(range(1, self.fill.ndim * self.ordered), 2), SIDES):
            yield self._moved(index, dict(zip(axes, signs, strict=True)))

    def _nearby(self, index: Index) -> Iterator[np.ndarray]:
        """The values at and round the nearest observed cells, the next cells, and those a cycle away."""
        fill, last = self.fill, self.fill.ndim - 1
        own = fill[index]
        for (axis, side), ends in self.ends.items():
            step = ends[index] - index[axis]
            there, beyond, inside = (fill[self._moved(index, {axis: step + n * side})] for n in (0, 1, -1))
            yield from (there, own + beyond - there, own + inside - there)
            for reach in (1, 2, 3)[: 5 - max(last, 2)]:
                yield fill[self._moved(index, {axis: reach * side})]
        yield from (fill[corner] for corner in self._corners(index))
        for side in (-1, 1) * bool(self.period):
            yield fill[self._moved(index, {last: side * self.period})]

    def _other_series(self, index: Index) -> Iterator[np.ndarray]:
        fill, place, last = self.fill, index[1:], self.fill.ndim - 1
        if len(fill) > 1:
            yield self.crowd[0][place]
        for partners in self.partners.T:
            partner = (partners[index[0]], *place)
            yield fill[partner]
            for side in (-1, 1) * self.ordered:  # its change since this series was last observed
                step = {last: self.ends[last, side][index] - index[last]}
                yield fill[partner] - fill[self._moved(partner, step)] + fill[self._moved(index, step)]

    def _facts(self, index: Index) -> Iterator[np.ndarray]:
        """Where the cell lies, what was observed round it, and a few series' own values there."""
        place = index[1:]
        yield from (np.abs(ends[index] - index[axis]) for (axis, _), ends in self.ends.items())
        yield from (self.seen[corner] for corner in self._corners(index))
        yield from (self.seen[partners[index[0]], *place] for partners in self.partners.T)
        if self.period:
            yield index[-1] % self.period
        if len(self.fill) > 1:
            yield from (index[0], self.crowd[1][place])
        if 1 < len(self.fill) <= FEW_SERIES:
            yield from (series[place] for series in self.fill)

    def _partners(self) -> np.ndarray:
        """For each series, those whose values and steps go most with its own."""
        likeness = -9 * np.eye(len(self.fill))
        for x in (self.fill, np.diff(self.fill))[: 1 + self.ordered]:
            x = x.reshape(len(x), -1)[:, :: 1 + x[0].size // 20_000]
            x = x - x.mean(axis=1, keepdims=True)
            x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-30
            likeness += x @ x.T
        return np.argsort(-likeness, axis=1, kind="stable")[:, : min(PARTNERS, len(self.fill) - 1)]


@dataclass(frozen=True)
class Corrected(Stage):
    """It runs on the host. Data with other series than the trees know is left as the start fills it.

    Attributes:
        ordered: Whether the space's axes have an order. If not, they are the rows of a table.
        scales: For each variable, what the trees' answer is multiplied by, besides the cell's size.
    """

    start: Stage = field(repr=False)
    space: Space
    ordered: bool
    trees: Trees = field(repr=False)
    scales: Fitted = field(repr=False)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def weights(self) -> dict[str, float]:
        return self.start.weights

    def to_tolerance(self, tolerance: float) -> Stage:
        return self.start.to_tolerance(tolerance)  # its errors are then not those that the trees learned

    def estimate(self, block: Block) -> Array:
        surroundings, answer = (
            Surroundings(block, self.start, self.space, self.ordered),
            to_host(block.fill(self.start)),
        )
        variables, cells = variable_of(block.data.axes, block.shape), np.flatnonzero(block.wanted)
        scales = np.broadcast_to(for_variables(self.scales.array, variables)[variables], block.shape)

        def correct(some: np.ndarray) -> None:
            features, sizes = surroundings.at(some)
            if features.shape[1] == self.trees.width:
                answer.flat[some] += scales.flat[some] * sizes * self.trees(features)

        each(correct, np.array_split(cells, 1 + len(cells) // BATCH), host=True)
        return beside(answer, block.data.values)
