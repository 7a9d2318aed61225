import numpy as np

from tenfill.measure.exam import exam_of
from tenfill.methods.auto import BUDGETS, final_cells, heat_of
from tenfill.problem import Axis, Problem
from tenfill.solver.block import Block


def test_the_quick_final_of_a_large_cloudy_cube_holds_many_cells_of_its_deepest_gaps(made):
    shape = (190,) * 3
    clouds = made.smooth(shape, 7) + 0.6 * made.smooth(shape, 1.5) > 0.6
    given = np.where(clouds, np.nan, made.smooth(shape, 2)).astype(np.float32)
    study, budget = made.study(Problem(given, clouds, (Axis("ordered"),) * 3)), BUDGETS["quick"]
    final = exam_of(study, final_cells(study, budget, heat_of(study, budget), False))
    real = Block(given, study.problem.axes, 0, study.survey.roughness()).depth[clouds]
    assert np.count_nonzero(final.depths > np.quantile(real, 0.9)) > 5000
