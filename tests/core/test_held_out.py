import numpy as np
import pytest

from tenfill.core.learn import Settings
from tenfill.core.recovery import recover
from tenfill.methods.resolving import resolve
from tenfill.problem import Axis, Problem


def recovered(values, axes, kinds=()):
    return recover(Problem(values, np.isnan(values), axes, kinds), resolve("auto"), Settings("quick"))


def test_held_out_cells_come_back_in_the_users_units_whatever_their_kind(made):
    level = made.smooth((600,), 6.0)
    columns = 1e4 + 50 * level, np.exp(2 * level), 100 * level % 360, np.where(level > 0, 7.0, 3.0)
    given, kinds = made.gaps(np.column_stack(columns), 0.2), ("number", "positive", "angle", "category")
    recovery = recovered(given, (Axis("ordered"), Axis("variables")), kinds)
    for number, column in enumerate(given.T):
        marks, seen = recovery.held_out.marks(number), column[~np.isnan(column)]
        assert np.isclose(marks.truth[:, None], seen, rtol=1e-4, atol=1e-3).any(axis=1).all()
        for fills in (marks.fills, *marks.lines):
            assert np.median(np.abs(fills - marks.truth)) < 0.1 * seen.std()
        assert len(marks.lines) == 1
        if number == 0:  # no two of its cells are alike
            assert marks.cells == len(np.unique(marks.truth)) < len(marks.truth)
        if number < 2:
            assert marks.mean == pytest.approx(seen.mean(), abs=0.1 * seen.std())
    assert "held" not in recovery.model.to_json()


def test_each_variable_keeps_its_own_cells_when_the_axes_are_reordered(made):
    origins = 1000 * np.arange(6.0).reshape(3, 2)
    given = made.gaps(origins[:, None] + made.smooth((3, 200, 2), (0, 4, 0)), 0.2)
    recovery = recovered(given, (Axis("variables"), Axis("ordered"), Axis("variables")))
    assert recovery.model.order[:2] == (2, 0)
    for number, origin in enumerate(origins.flat):
        assert recovery.held_out.marks(number).truth == pytest.approx(origin, abs=6)


def test_a_line_runs_on_across_a_fold_and_never_sees_the_cell_that_it_fills(made):
    ramp = np.arange(480.0).reshape(20, 24)
    axes = Axis("ordered", fold="cycle"), Axis("ordered", fold="phase")
    marks = recovered(made.gaps(ramp + 0.2 * (-1) ** ramp, 0.2), axes).held_out.marks(0)
    (misses,) = np.abs(marks.lines - marks.truth)
    assert np.quantile(misses, 0.95) < 0.41
    assert np.median(misses) > 0.1
