"""Trees that learn a fill's errors on some held-out cells, and are admitted by others."""

from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.gaussian.space import Space
from tenfill.measure.exam import Exam, Sheet
from tenfill.methods.families import Brief
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.trees import Trees
from tenfill.solver.block import Stage
from tenfill.stages.corrected import Corrected, Surroundings
from tenfill.threads import each

FEWEST = 2000  # held-out cells to learn from, were they independent
STRIPES = 16
MOST_SERIES = 2000
TAMED = 1.4  # mean errors, at which one to be learned is cut off
ROUNDS, LEAVES, DEPTH = 50, 32, 7


def view_for(brief: Brief) -> tuple[Space, bool] | None:
    """The axes that the trees look along, and whether those have an order. None if they cannot serve."""
    survey, problem = brief.survey, brief.study.problem
    space = survey.space(brief.chained, shortest=8)
    rows = Space(tuple(axis for axis in survey.axes if axis not in problem.variables))
    view = space if space.dimensions else rows
    # All but series gain too little from them for the time.
    worthwhile = bool(brief.time.dimensions) or brief.study.effort == "best"
    usable = view.dimensions and prod(survey.shape) <= MOST_SERIES * prod(view.lengths(survey.shape))
    return (view, view is space) if worthwhile and usable and problem.values.dtype.kind != "c" else None


def corrected(stage: Stage, view: tuple[Space, bool], exam: Exam) -> Stage | None:
    """The mean of two sets of trees. Each learns from half of the exam, and is marked on the other half."""

    def features(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
        return Surroundings(sheet.block, stage, *view).at(sheet.held)

    second = exam.at_held(halves(view[0], exam.shape))
    parts = each(features, exam.sheets) if exam.worth.sum() >= FEWEST and 0.2 < second.mean() < 0.8 else []
    if len({part.shape[1] for part, _ in parts}) != 1:
        return None
    rows, sizes = map(np.concatenate, zip(*parts, strict=True))
    errors = -exam.residuals(stage) / sizes
    scales = exam.by_variable(np.abs(errors)) / np.maximum(exam.by_variable(np.ones(len(rows))), 1)
    errors /= scales[exam.variables] + 1e-30
    targets, leaves = errors.clip(-TAMED, TAMED), int(np.clip(len(rows) // 1500, 8, LEAVES))
    pair = each(lambda own: Trees.grown(rows[own], targets[own], ROUNDS, leaves, DEPTH), (~second, second))
    answers = np.empty(len(rows), np.float32)
    answers[second], answers[~second] = pair[0](rows[second]), pair[1](rows[~second])
    # Cutting the errors off makes the trees timid, and the halves that they did not see say by how much.
    scales *= np.clip(answers @ errors.clip(-4 * TAMED, 4 * TAMED) / (answers @ answers + 1e-30), 0.5, 1.5)
    offered = Corrected(stage, *view, Trees.mean(pair), Fitted.of(scales))
    exam.hand_in(offered, stage, scales[exam.variables] * sizes * answers)
    return offered


def halves(space: Space, shape: Shape) -> np.ndarray:
    """Stripes across the longest axis. Cells that lie close together err together, so they share a half."""
    axis = space.joined[0] if space.joined else max(space.axes, key=shape.__getitem__)
    return np.indices(shape, sparse=True)[axis] * min(STRIPES, shape[axis]) // shape[axis] % 2 == 1
