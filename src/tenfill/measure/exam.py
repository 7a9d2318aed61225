"""Samples of an array with some cells held out, on which models are marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tenfill.arrays import Shape, energy
from tenfill.measure.holdout import Hide, gap_length, hold_out, likeness
from tenfill.measure.study import Study
from tenfill.numerics.tiles import shrunk_to
from tenfill.problem import Problem
from tenfill.solver.block import Block, Stage
from tenfill.threads import each

Crop = tuple[slice, ...]


def crops(problem: Problem, sides: Shape, count: int, rng: np.random.Generator) -> list[Crop]:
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

    crop: Crop
    block: Block
    held: np.ndarray  # flat indices
    truth: np.ndarray
    weights: np.ndarray


class Exam:
    def __init__(
        self,
        study: Study,
        blocks: Sequence[Crop],
        hide: Hide = hold_out,
        after: "Exam | None" = None,
    ) -> None:
        """Cells that were marked in the exam `after` are not marked again, unless no others are left."""
        problem, mean, rng = study.problem, study.units.mean, study.rng
        used = np.zeros(problem.values.shape, bool)
        for sheet in after.sheets if after else ():
            used[sheet.crop].flat[sheet.held] = True

        def sheet_for(crop: Crop, rng: np.random.Generator) -> Sheet:
            part = problem[crop]
            observed = part.values == part.values
            wanted = part.wanted if part.wanted.any() else ~observed
            held = hide(observed, wanted, rng, part.variables)
            weights = likeness(observed, held, wanted) if held.any() else np.zeros(0)
            fresh = ~used[crop][held]
            fresh |= not fresh.any()
            block = Block(np.where(held, np.nan, part.values), part.axes, mean)
            return Sheet(crop, block, np.flatnonzero(held)[fresh], part.values[held][fresh], weights[fresh])

        self.sheets: list[Sheet] = each(
            lambda pair: sheet_for(*pair), zip(blocks, rng.spawn(len(blocks)), strict=True)
        )
        self.cells = sum(sheet.block.data.values.size for sheet in self.sheets)
        self.marked: dict[Stage, np.ndarray] = {}
        self.truth = np.concatenate([sheet.truth for sheet in self.sheets])
        weights = np.concatenate([sheet.weights for sheet in self.sheets])
        self.weights = weights / max(weights.sum(), 1e-30)

    def residuals(self, stage: Stage) -> np.ndarray:
        if stage not in self.marked:
            answers = each(lambda sheet: sheet.block.estimate(stage).take(sheet.held), self.sheets)
            self.marked[stage] = np.concatenate(answers) - self.truth
        return self.marked[stage]

    def losses(self, stage: Stage) -> np.ndarray:
        """What each held-out cell adds to the mean loss."""
        return self.weights * energy(self.residuals(stage))

    def error(self, stage: Stage) -> float:
        """The root mean square error on the held-out cells."""
        return float(np.sqrt(self.weights @ energy(self.residuals(stage))))

    def better(self, stage: Stage, rival: Stage, standard_errors: float = 1.0) -> bool:
        """Whether it beats the rival by more than chance would."""
        gains = self.losses(rival) - self.losses(stage)
        # Neighbouring cells err together, so the spread is taken over runs of them.
        runs = np.array([run.sum() for run in np.array_split(gains, 32)])
        return bool(runs.sum() > standard_errors * np.sqrt(len(runs)) * runs.std())

    def keep_only(self, stages: Sequence[Stage]) -> None:
        """Free the fills of all other stages."""
        kept = {earlier for stage in stages for earlier in stage.chain()}
        for sheet in self.sheets:
            sheet.block.estimates = {s: x for s, x in sheet.block.estimates.items() if s in kept}


def exam_of(study: Study, cells: int, hide: Hide = hold_out, after: Exam | None = None) -> Exam:
    """An exam of about that many cells.

    It has at least two sheets, so that two cores are busy, and more and smaller ones if tiles may differ.
    """
    shape, tile = study.problem.values.shape, study.tile
    sheet = cells * 3 // (16 if prod(shape) >= 8 * prod(tile) else 4)
    sides = shrunk_to(tile, max(sheet, 30_000), study.layout.scaled)
    most = 2 if 2_000 < prod(shape) < 20_000 else 4 * prod(shape) // prod(sides)
    count = max(2, min(round(cells / prod(sides)), most, 24) // 2 * 2)
    return Exam(study, crops(study.problem, sides, count, study.rng), hide, after)


def gaps_are_large(exam: Exam) -> bool:
    """Whether a sheet is too small to hold out whole gaps, and so makes them look easy."""
    gaps = exam.sheets[0].block.data.gaps > 0
    return 50 * prod(gap_length(gaps, ~gaps, axis) for axis in range(gaps.ndim)) > gaps.size
