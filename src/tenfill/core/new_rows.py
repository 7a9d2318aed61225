"""Learn once from training rows, and then fill other rows with no search."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from hashlib import blake2b
from math import prod

import numpy as np

from tenfill.core.learn import Settings
from tenfill.core.recovery import learn, refill
from tenfill.core.sampler import Sampler
from tenfill.measure.study import standardised
from tenfill.methods.auto import Auto
from tenfill.methods.method import Method
from tenfill.methods.row_wise import WIDEST, RowWise
from tenfill.problem import Axis, Problem
from tenfill.solver.block import Block

HISTORY = 2000  # the last rows of a series, that new ones are solved with


class Trained(ABC):
    """Rows lie along the first axis, in double precision."""

    reference: np.ndarray  # the training rows that it keeps

    def __init__(self, training: Problem, method: Method, settings: Settings) -> None:
        self.shape, self.axes, self.kinds = training.values.shape[1:], training.axes, training.kinds
        self.learned = learn(training, method, settings)

    @abstractmethod
    def fill(self, rows: np.ndarray) -> np.ndarray:
        """An estimate that holds at the gaps."""

    @abstractmethod
    def _among(self, rows: np.ndarray) -> tuple[np.ndarray, slice]:
        """The rows with the training rows that inform them, and where they lie among those."""

    def draw(self, rows: np.ndarray, floors: Sequence[float], seed: int) -> np.ndarray:
        """Plausible values at the gaps. `floors` are the least of each slice of the last axis, or of all."""
        together, own = self._among(rows)
        problem = self._problem(together)
        limits = [(floor, np.inf) for floor in floors]
        return Sampler(problem, refill(problem, self.learned), limits).draw([seed])[own]

    def _problem(self, rows: np.ndarray) -> Problem:
        return Problem(rows, np.isnan(rows), self.axes, self.kinds)

    def _solved(self, *parts: np.ndarray) -> np.ndarray:
        return refill(self._problem(np.concatenate(parts)), self.learned).values


class Continued(Trained):
    """New rows follow the training series, unless they start as it does."""

    def __init__(self, training: Problem, method: Method, settings: Settings) -> None:
        super().__init__(training, method, settings)
        self.reference = training.values

    def fill(self, rows: np.ndarray) -> np.ndarray:
        together, own = self._among(rows)
        return self._solved(together)[own]

    def _among(self, rows: np.ndarray) -> tuple[np.ndarray, slice]:
        series, count = self.reference, len(rows)
        if np.array_equal(rows[: len(series)], series[:count], equal_nan=True):
            return np.concatenate([rows, series[count:]]), slice(count)
        # Whole cycles are left out, so that each phase stays where the model learned it.
        period = self.learned.model.periods.get(0, 1)
        history = series[max(len(series) - HISTORY, 0) // period * period :]
        return np.concatenate([history, rows]), slice(len(history), None)


class OneByOne(Trained):
    """Rows in no order. Each new one is solved by itself, beside some training rows."""

    reference_cells = 16_000

    def __init__(self, training: Problem, method: Method, settings: Settings) -> None:
        super().__init__(training, method, settings)
        rows, gaps = training.values, training.wanted
        count = max(self.reference_cells // rows[0].size, 32)
        some = np.random.default_rng(settings.seed).permutation(len(rows))[:count]
        # The first observed cell of each feature is kept too, so that no rare feature is lost.
        self.reference = rows[np.union1d(some, gaps.argmin(axis=0))]
        # Solved as a new row, a training row would be its own nearest neighbour.
        self.fills = {
            _digest(row): filled[own]
            for row, filled, own in zip(rows, self._training_fill(rows), gaps, strict=True)
            if own.any()
        }

    def fill(self, rows: np.ndarray) -> np.ndarray:
        filled, gaps, new = rows.copy(), np.isnan(rows), []
        for at in np.flatnonzero(gaps.reshape(len(rows), -1).any(axis=1)):
            if (fills := self.fills.get(_digest(rows[at]))) is None:
                new.append(at)
            else:
                filled[at, gaps[at]] = fills
        if new:
            filled[new] = self._new_fill(rows[new])
        return filled

    def _among(self, rows: np.ndarray) -> tuple[np.ndarray, slice]:
        """No row is there twice, as the doubt in what was learned depends on their number."""
        given = set(map(_digest, rows))
        others = self.reference[[_digest(row) not in given for row in self.reference]]
        return np.concatenate([others, rows]), slice(len(others), None)

    def _training_fill(self, rows: np.ndarray) -> np.ndarray:
        return self._solved(rows)

    def _new_fill(self, rows: np.ndarray) -> np.ndarray:
        return np.array([self._solved(self.reference, row[None])[-1] for row in rows])


class Frozen(OneByOne):
    """For `RowWise`, whose rows do not inform each other, so that a whole batch is solved at once."""

    reference_cells = 100_000

    def _training_fill(self, rows: np.ndarray) -> np.ndarray:
        # It knows single rows and cells, so it stays out of the model, which may be shared.
        problem = self._problem(rows)
        self._stage = self.learned.model.stage.frozen(block := self._block(problem))
        donors = self._block(self._problem(self.reference))
        # These stages fill each row by itself, so the donors are solved once and not with every batch.
        self._donors = {stage: donors.estimate(stage) for stage in self._stage.chain() if not stage.inputs}
        return self._answer(problem, block)

    def _new_fill(self, rows: np.ndarray) -> np.ndarray:
        together, count = self._problem(np.concatenate([self.reference, rows])), len(self.reference)
        block, alone = self._block(together, count), self._block(self._problem(rows))
        for stage, theirs in self._donors.items():
            block.estimates[stage] = np.concatenate([theirs, alone.estimate(stage)])
        return self._answer(together, block)[count:]

    def _block(self, problem: Problem, donors: int | None = None) -> Block:
        """It is never cut into tiles, which would part rows from their donors."""
        coding, units, survey = self.learned.model.coding, self.learned.units, self.learned.survey
        standard = standardised(coding.encode(problem) if coding else problem, units, survey, exact=True)
        return Block(standard.values, standard.axes, units.mean, survey.roughness(), donors=donors)

    def _answer(self, problem: Problem, block: Block) -> np.ndarray:
        coding, filled = self.learned.model.coding, self.learned.units.natural(block.fill(self._stage))
        return coding.decode(filled, None, problem)[0] if coding else filled


def train(training: Problem, method: Method, settings: Settings) -> Trained:
    count, width = len(training.values), prod(training.values.shape[1:])
    if training.axes[0].kind == "ordered":
        return Continued(training, method, settings)
    # Pictures need their axes if they are fewer than their pixels, or if some pixel is never seen.
    seen = not training.wanted.all(axis=0).any()
    if method == Auto() and width <= (WIDEST if training.variables else min(WIDEST, count)) and seen:
        values, wanted = (x.reshape(count, width) for x in (training.values, training.wanted))
        table = Problem(values, wanted, (training.axes[0], Axis("variables")), training.kinds)
        return Frozen(table, RowWise(), settings)
    return OneByOne(training, method, settings)


def _digest(row: np.ndarray) -> bytes:
    """NaN has many spellings, and zero has two."""
    return blake2b(np.where(np.isnan(row), np.inf, row + 0.0).tobytes(), digest_size=16).digest()
