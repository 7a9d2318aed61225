import numpy as np

from tenfill.measure.exam import Exam, crops
from tenfill.problem import Axis, Problem
from tenfill.stages.plain import MEAN


def problem_of(given):
    return Problem(given, np.isnan(given), (Axis(),) * given.ndim)


def test_models_cannot_see_the_cells_they_are_marked_on(made):
    problem = problem_of(made.gaps(made.noise((30, 30))))
    exam = Exam(made.study(problem), crops(problem, (20, 20), 2, made.rng))
    assert len(exam.truth) > 20
    for sheet in exam.sheets:
        np.testing.assert_array_equal(sheet.block.fill(MEAN).take(sheet.held), 0)
        np.testing.assert_array_equal(sheet.truth, problem.values[sheet.crop].take(sheet.held))


def test_the_audit_marks_no_cell_that_the_search_marked(made):
    problem = problem_of(made.gaps(made.noise((40, 40))))  # every value is unique, so it names its cell
    search = Exam(made.study(problem), crops(problem, (30, 30), 2, made.rng))
    audit = Exam(made.study(problem), crops(problem, (40, 40), 2, made.rng), after=[search])
    assert len(audit.truth) > 20
    assert not np.isin(audit.truth, search.truth).any()


def test_crops_find_the_only_corner_that_has_data(made):
    given = np.full((300, 300), np.nan)
    given[-5:, -5:] = made.noise((5, 5))
    assert all(np.isfinite(given[crop]).any() for crop in crops(problem_of(given), (20, 20), 4, made.rng))
