"""The stage that wins where an exam cannot tell, and whose variance the expected error follows."""

import numpy as np

from tenfill.gaussian.local import Sites, fit_covariance
from tenfill.gaussian.space import Space
from tenfill.measure.exam import Exam
from tenfill.measure.study import Study
from tenfill.solver.block import Stage
from tenfill.stages.kriging import Kriging
from tenfill.stages.plain import MEAN, Linear

FEW = 30  # observed cells, too few to fit a covariance to, or to choose any but a plain fill by
MOST_CELLS, LONGEST = 700_000, 20_000  # past which the neighbourhoods come from one sheet, not from all
NEIGHBOURHOODS = {"quick": 80, "normal": 200, "best": 400}  # that the covariance is fitted to


def anchor_for(study: Study, exam: Exam, joined: tuple[int, int] | None) -> Stage:
    """Kriging, if an axis has an order: it is fitted to the data itself, and needs no exam to be trusted."""
    space, problem = study.survey.space(joined), study.problem
    if not space.dimensions:
        return MEAN
    if np.count_nonzero(~np.isnan(problem.values)) < FEW:
        return Linear(
            Space((), joined) if joined else Space((min(space.axes, key=study.survey.steps.__getitem__),))
        )
    whole = problem.values.size <= MOST_CELLS and max(space.lengths(problem.values.shape)) <= LONGEST
    sample = problem if whole else problem[exam.sheets[0].crop]
    sites = Sites(sample.values, sample.axes, space, study.survey.stretch(space))
    return Kriging(space, fit_covariance(sites, NEIGHBOURHOODS[study.effort], study.rng))
