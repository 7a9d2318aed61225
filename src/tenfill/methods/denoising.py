"""Cleaned values for observed cells: a squared fit, at the noise level that held-out cells prefer."""

from tenfill.measure.exam import exam_of
from tenfill.measure.holdout import SHARE, scattered
from tenfill.measure.study import Study
from tenfill.methods.auto import BUDGETS
from tenfill.methods.blending import blend
from tenfill.methods.families import Brief
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SPECTRUM, usual_terms
from tenfill.penalties import Fit, Garrote, Squared
from tenfill.schedule import Schedule
from tenfill.solver.block import Stage
from tenfill.stages.plain import MEAN
from tenfill.stages.solve import Solve
from tenfill.terms import Term

LEVELS = (2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25)  # times the fill's error on scattered cells


def cleaner_for(study: Study, fill: Stage) -> Stage:
    budget = BUDGETS[study.effort]
    exam, brief = exam_of(study, 2 * budget.final_cells, scattered(SHARE)), Brief(study)

    def at_level(terms: tuple[Term, ...], noise: float) -> Stage:
        fit = Fit(Squared(), sum(term.weight for term in terms) / noise)
        return Solve(terms, Schedule(noise, noise, 12), fit=fit, start=fill)

    best: list[Stage] = [MEAN]
    noise = max(exam.error(fill), 1e-6)  # no fill is better than the noise in the held-out cells
    for family in [SPECTRUM] + [LOW_RANK] * (len(brief.survey.axes) > 1) + [PATCHES] * bool(brief.spatial):
        tried = [at_level(usual_terms(family, brief, Garrote()), noise * share) for share in LEVELS]
        least = min(map(exam.error, tried))
        # A level too low to clean anything still fills well, so ties go to the higher.
        best.append(next(one for one in tried if exam.error(one) <= 1.01 * least))
        exam.keep_only([fill, *best])
    return blend(dict.fromkeys(best, budget.worth), exam, min(best, key=exam.error))
