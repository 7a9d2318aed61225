"""Trees that learn a fill's errors on some held-out cells, and are admitted by others."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tenfill.gaussian.space import Space
from tenfill.measure.exam import Exam, Sheet
from tenfill.methods.families import Brief
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.trees import Trees
from tenfill.solver.block import Stage
from tenfill.stages.corrected import Corrected, Surroundings
from tenfill.threads import each

FEWEST = 3000  # held-out cells to learn from
SMALL_PICTURE = 300_000  # cells
MOST_SERIES = 2000
TAMED = 4  # usual errors, at which one to be learned is cut off
ROUNDS, LEAVES, DEPTH = 100, 48, 8


def view_for(brief: Brief) -> tuple[Space, bool] | None:
    """The axes that the trees look along, and whether those have an order. None if they cannot serve."""
    survey, problem = brief.survey, brief.study.problem
    space = survey.space(brief.chained, shortest=8)
    rows = Space(tuple(axis for axis in survey.axes if axis not in problem.variables))
    view = space if space.dimensions else rows
    # On cubes they gain little, and on a large picture the refills to learn from cost too much.
    worthwhile = space.dimensions < 2 or (space.dimensions == 2 and problem.values.size <= SMALL_PICTURE)
    if (
        not (worthwhile or brief.study.effort == "best")
        or not view.dimensions
        or problem.values.dtype.kind == "c"
    ):
        return None
    return (
        (view, view is space)
        if prod(survey.shape) <= MOST_SERIES * prod(view.lengths(survey.shape))
        else None
    )


def corrected(stage: Stage, view: tuple[Space, bool], lessons: Sequence[Exam]) -> Stage:
    def features(sheet: Sheet) -> np.ndarray:
        return Surroundings(sheet.block, stage, *view).at(sheet.held)

    parts = each(features, [sheet for exam in lessons for sheet in exam.sheets])
    if sum(map(len, parts)) < FEWEST or len({part.shape[1] for part in parts}) > 1:
        return stage
    errors, variables, weights = (
        np.concatenate(own)
        for own in zip(
            *((-e.residuals(stage), e.variables, e.weights * len(e.truth)) for e in lessons), strict=True
        )
    )
    count = len(lessons[0].shares)
    scales = np.sqrt(
        np.bincount(variables, errors**2, count) / np.maximum(np.bincount(variables, None, count), 1)
    )
    targets = np.clip(errors / (scales[variables] + 1e-30), -TAMED, TAMED)
    leaves = int(np.clip(len(targets) // 1500, 8, LEAVES))
    trees = Trees.grown(np.concatenate(parts), targets, weights, ROUNDS, leaves, DEPTH)
    return Corrected(stage, *view, trees, Fitted.of(scales))
