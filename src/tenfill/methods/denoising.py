"""Cleaned values for observed cells: a squared fit, at the noise level that held-out cells prefer."""

from dataclasses import replace

import numpy as np

from tenfill.measure.exam import exam_of
from tenfill.measure.holdout import SHARE, scattered
from tenfill.measure.survey import Survey
from tenfill.methods.auto import BUDGETS, MEAN
from tenfill.methods.blend import blend
from tenfill.methods.families import Families, Start
from tenfill.penalties import Fit, Garrote, Squared
from tenfill.problem import Effort, Problem
from tenfill.schedule import Schedule
from tenfill.solver.model import Model
from tenfill.terms import Term


def cleaner_for(
    problem: Problem, model: Model, found: Survey, mean: complex, effort: Effort, rng: np.random.Generator
) -> Model:
    budget = BUDGETS[effort]
    exam = exam_of(problem, model, mean, budget.search_cells, rng, hide=scattered(SHARE))
    families = Families(found, model.tile, budget.pace)

    def at_level(shape: Model, noise: float) -> Model:
        terms = tuple(replace(term, penalty=Garrote()) for term in shape.terms if isinstance(term, Term))
        fit = Fit(Squared(), sum(term.weight for term in terms) / noise)
        return Model(terms, Schedule(noise, noise, 12), fit=fit, start=((1.0, model),))

    best, noise = (
        [MEAN],
        max(exam.error(model), 1e-6),
    )  # no fill is better than the noise in the held-out cells
    for family in (
        [families.spectrum]
        + [families.low_rank] * (len(families.axes) > 1)
        + [families.patches] * bool(families.spatial)
    ):
        usual = family(np.full(16, 0.5), Start(model, 1.0))
        tried = [at_level(usual, noise * share) for share in (2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25)]
        least = min(map(exam.error, tried))
        # A level too low to clean anything still fills well, so ties go to the higher.
        best.append(next(one for one in tried if exam.error(one) <= 1.01 * least))
        exam.keep_only([model, *best])
    return blend(best, exam, budget.worth)
