"""Samples of an array with some cells held out, on which models are marked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tenfill.arrays import Shape, energy
from tenfill.measure.holdout import Hide, as_deep, hold_out, likeness
from tenfill.measure.holes import gap_length
from tenfill.measure.study import Study
from tenfill.numerics.joining import join, last, part
from tenfill.numerics.tiles import Box, shrunk_to
from tenfill.problem import Problem, variable_of
from tenfill.solver.block import Block, Stage
from tenfill.stages.plain import MEAN
from tenfill.threads import each

FEW_CELLS = 60_000  # in all the sheets of small data
SHORT = 128  # a smoothest axis that is no longer, such as a spectrum's, is learned only if it is left whole
FEWEST_CYCLES = 8  # in a sheet of a folded series


def crops(problem: Problem, sides: Shape, count: int, rng: np.random.Generator) -> list[Box]:
    """Blocks of that size, spread over the places that have both data and gaps."""
    shape = problem.values.shape
    if tuple(sides) == shape:
        return [tuple(slice(None) for _ in shape)] * count
    offered = 3 * count
    # Each axis is covered evenly, as in a Latin hypercube.
    corners = [
        (rng.permutation(offered) + rng.random(offered)) / offered * (length - side + 1)
        for length, side in zip(shape, sides, strict=True)
    ]
    starts = np.unique(np.array(corners, int).T, axis=0)
    first_seen = np.unravel_index(np.argmax(problem.values == problem.values), shape)
    starts = np.vstack([starts, np.minimum(first_seen, np.subtract(shape, sides))])
    blocks = [
        tuple(slice(a, a + side) for a, side in zip(start, sides, strict=True)) for start in starts.tolist()
    ]
    parts = [problem[block] for block in blocks]
    worth = np.array(
        [np.count_nonzero(p.values == p.values) * (1.0 + np.count_nonzero(p.wanted)) for p in parts]
    )
    worth[-1] *= 1e-9  # only there in case no other has data
    drawn = np.argsort(rng.exponential(size=len(worth)) / np.maximum(worth, 1e-300))
    drawn = drawn[worth[drawn] >= 1e-6 * worth.max()]
    return [blocks[i] for i in np.resize(drawn, count)]


@dataclass(frozen=True)
class Sheet:
    """One block with its held-out cells."""

    crop: Box
    block: Block
    held: np.ndarray  # flat indices
    truth: np.ndarray
    weights: np.ndarray
    worth: np.ndarray


class Exam:
    FLOOR = 1e-8  # a mean square error below this, at unit scale, is as good as exact

    def __init__(
        self,
        study: Study,
        blocks: Sequence[Box],
        hide: Hide = hold_out,
        after: Sequence["Exam"] = (),
    ) -> None:
        """Cells that were marked in the exams `after` are not marked again, unless no others are left."""
        problem, rng = study.problem, study.rng
        used = np.zeros(problem.values.shape, np.uint8)
        for sheet in (sheet for exam in after for sheet in exam.sheets):
            used[sheet.crop].flat[sheet.held] = 1

        def sheet_for(crop: Box, rng: np.random.Generator) -> Sheet:
            piece = problem[crop]
            worth, weights = hidden_in(piece, hide, rng)
            held = worth > 0
            fresh = used[crop][held] == 0
            fresh |= not fresh.any()
            given = np.where(held, np.nan, piece.values)
            block = Block(
                given,
                piece.axes,
                study.units.mean,
                study.survey.roughness(),
                wanted=held | piece.wanted,
                rehearsal=True,
            )
            if piece.wanted.any() and held.any():
                real = Block(piece.values, piece.axes, 0, block.roughness).depth[piece.wanted]
                weights[held] = as_deep(weights[held], block.depth[held], real)
            marked = np.flatnonzero(held)[fresh]
            return Sheet(
                crop, block, marked, piece.values[held][fresh], weights[held][fresh], worth[held][fresh]
            )

        def of_all(of_one: Callable[[Sheet], np.ndarray]) -> np.ndarray:
            return np.concatenate(each(of_one, self.sheets))

        self.sheets: list[Sheet] = each(
            lambda pair: sheet_for(*pair), zip(blocks, rng.spawn(len(blocks)), strict=True)
        )
        self.anchor: Stage = MEAN  # the stage that assumes least, and whose variance the error follows
        self.cells = sum(sheet.block.data.values.size for sheet in self.sheets)
        self.marked: dict[Stage, np.ndarray] = {}
        self.errors: dict[Stage, float] = {}
        self.truth, self.depths = of_all(lambda s: s.truth), of_all(lambda s: s.block.depth.take(s.held))
        self.shape, numbers = used.shape, variable_of(problem.axes, used.shape)
        self.variables = self.at_held(numbers)
        within = tuple(axis for axis in range(used.ndim) if axis not in problem.variables)
        self.observed = (~np.isnan(problem.values)).sum(within).ravel()  # cells of each variable
        self.weights = of_all(lambda sheet: sheet.weights).astype(float)
        self.weights /= max(self.weights.sum(), 1e-30)
        self.shares = np.bincount(self.variables, self.weights, numbers.size)
        used[...] = 0
        for sheet in self.sheets:
            used[sheet.crop].flat[sheet.held] += 1
        # A cell that several sheets hold out says little more than once.
        self.worth = of_all(lambda sheet: sheet.worth) / self.at_held(used) ** 0.8

    @property
    def harder(self) -> bool:
        """Whether it hides so much that it is unlike the task, as it must on a lattice."""
        return len(self.truth) > 0.4 * sum(
            np.count_nonzero(sheet.block.data.gaps == 0) for sheet in self.sheets
        )

    def at_held(self, x: np.ndarray) -> np.ndarray:
        """Of an array that broadcasts to the whole."""
        return np.concatenate([np.broadcast_to(x, self.shape)[s.crop].flat[s.held] for s in self.sheets])

    def residuals(self, stage: Stage) -> np.ndarray:
        if stage not in self.marked:
            answers = each(lambda sheet: stage.at(sheet.block, sheet.held), self.sheets)
            self.marked[stage] = np.concatenate(answers) - self.truth
        return self.marked[stage]

    def hand_in(self, stage: Stage, start: Stage, changes: np.ndarray) -> None:
        """For a stage that learned from these cells: how it would change each one, had it not seen it."""
        for sheet, own in zip(self.sheets, self.by_sheet(changes), strict=True):
            sheet.block.estimates[stage] = answers = np.array(sheet.block.estimate(start))
            answers.flat[sheet.held] += own

    def by_sheet(self, cells: np.ndarray) -> list[np.ndarray]:
        return np.split(cells, np.cumsum([len(sheet.held) for sheet in self.sheets])[:-1])

    def by_variable(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.variables, cells, len(self.shares))

    def losses(self, stage: Stage) -> np.ndarray:
        """What each held-out cell adds to the mean loss."""
        return self.weights * energy(self.residuals(stage))

    def pooled(self, losses: np.ndarray) -> float:
        """The geometric mean of the variables' errors, so that rough ones do not drown out smooth ones."""
        some = self.shares > 0
        squares = losses[some] / self.shares[some] + self.FLOOR * (len(self.shares) > 1) + 1e-300
        return float(np.exp(self.shares[some] @ np.log(squares) / 2))

    def error(self, stage: Stage) -> float:
        """The root mean square error on the held-out cells."""
        if stage not in self.errors:
            self.errors[stage] = self.pooled(self.by_variable(self.losses(stage)))
        return self.errors[stage]

    def better(self, stage: Stage, rival: Stage, standard_errors: float = 1.0) -> bool:
        """Whether it beats the rival by more than chance would."""
        own, theirs = self.losses(stage), self.losses(rival)
        scales = self.shares / (self.by_variable(own + theirs) + self.shares * self.FLOOR + 1e-300)
        # Neighbouring cells err together, so the spread is taken over runs of them.
        runs = np.array([run.sum() for run in np.array_split((theirs - own) * scales[self.variables], 32)])
        return bool(runs.sum() > standard_errors * np.sqrt(len(runs)) * runs.std())

    def keep_only(self, stages: Sequence[Stage]) -> None:
        """Free the fills of all other stages."""
        kept = {earlier for stage in stages for earlier in stage.chain()}
        for sheet in self.sheets:
            sheet.block.estimates = {s: x for s, x in sheet.block.estimates.items() if s in kept}


def hidden_in(problem: Problem, hide: Hide, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The worth and the weight of each cell that is held out. A gap that runs across a fold is one gap."""
    observed, fixed = ~np.isnan(problem.values), problem.variables
    wanted = problem.wanted if problem.wanted.any() else ~observed
    if pair := problem.fold:
        fixed = tuple(map(last(pair, observed.ndim).index, fixed))
        observed, wanted = join(observed, pair), join(wanted, pair)
    worth = hide(observed, wanted, rng, fixed).astype(np.float32)
    weights = np.zeros_like(worth)
    if worth.any():
        weights[worth > 0] = likeness(observed, worth > 0, wanted)
    return tuple(part(x, pair, problem.values.shape) for x in (worth, weights)) if pair else (worth, weights)  # type: ignore[return-value]


def exam_of(study: Study, cells: int, hide: Hide = hold_out, after: Sequence[Exam] = ()) -> Exam:
    """An exam of about that many cells."""
    return Exam(study, crops(study.problem, *sheets_of(study, cells), study.rng), hide, after)


def sheets_of(study: Study, cells: int) -> tuple[Shape, int]:
    """Their sides and number: at least two, so that two cores are busy, and more if tiles may differ."""
    shape, tile, fold = study.problem.values.shape, study.tile, study.problem.fold or ()
    whole = {*study.layout.scaled, *fold[1:]}
    finest = int(np.argmin(study.survey.steps))
    if not whole and tile[finest] <= SHORT:
        whole.add(finest)
    sheet = cells * 3 // (16 if prod(shape) >= 8 * prod(tile) else 4)
    cycles = FEWEST_CYCLES * prod(tile[axis] for axis in whole) if fold else 0
    sides = shrunk_to(tile, max(sheet, cycles, 30_000), tuple(whole))
    # Small data costs little, and needs several sheets to hold out more than one of its large gaps.
    if prod(shape) < 20_000:
        count = min(max(cells // 6, FEW_CELLS) // prod(shape), 4 if study.effort == "quick" else 8)
    else:
        count = min(round(cells / prod(sides)), 4 * prod(shape) // prod(sides), 24)
    return sides, max(2, count // 2 * 2)


def gaps_are_large(exam: Exam) -> bool:
    """Whether a sheet is too small to hold out whole gaps, and so makes them look easy."""
    gaps = exam.sheets[0].block.data.gaps > 0
    return 50 * prod(gap_length(gaps, ~gaps, axis) for axis in range(gaps.ndim)) > gaps.size
