import numpy as np
import pandas as pd
import pytest

import tenfill


def test_the_told_error_is_the_true_one_and_is_larger_where_the_data_is_rough(made):
    shape = (40, 40, 10)
    truth = made.smooth(shape) + made.noise(shape) * np.where(np.arange(40) < 20, 0.05, 0.3)[:, None, None]
    given = made.gaps(truth)
    result, gaps = tenfill.fill(given, effort="quick"), np.isnan(given)
    assert 0.8 < result.rmse / made.error(result.filled, truth, given) < 1.25
    assert 0.9 < np.mean((np.abs(result.filled - truth) <= 2 * result.std)[gaps]) < 0.99
    assert result.std[20:].mean() > 2 * result.std[:20].mean()


def test_clouds_are_not_judged_by_easy_cells(made):
    truth = made.smooth((6, 70, 70), (0, 2, 2))
    given = np.where(made.smooth(truth.shape, (0, 3, 3)) > 0.7, np.nan, truth)
    result = tenfill.fill(given, effort="quick")
    assert result.rmse == pytest.approx(made.error(result.filled, truth, given), rel=0.35)


def test_std_grows_inside_a_large_gap(made):
    given = made.gaps(made.smooth((70, 70)), 0.1)
    given[20:50, 20:50] = np.nan
    std = tenfill.fill(given, effort="quick").std
    rim, inside, centre = (std[row, 30:40].mean() for row in (20, 23, 35))
    assert inside > 1.5 * rim
    assert centre > max(2 * rim, 0.5)


def test_each_column_has_an_error_of_its_own(made):
    noise = np.array([0.003, 0.05, 1.0])
    truth = made.smooth((2000, 3), (12, 0)) + noise * made.noise((2000, 3))
    given = made.gaps(truth, 0.25)
    result = tenfill.fill(pd.DataFrame(given), effort="quick")
    for column, each in enumerate(result.summary()["variables"]):
        error = made.error(result.filled[column], truth[:, column], given[:, column])
        assert error < 1.4 * noise[column]
        assert each["rmse"] == pytest.approx(error, rel=0.25)


def test_an_error_that_cannot_be_known_is_nan(made):
    table = pd.DataFrame(
        {"a": made.gaps(made.smooth((100,))), "b": np.where(np.arange(100) == 3, 5.0, np.nan)}
    )
    result = tenfill.fill(table, effort="quick")
    assert result.std.b[result.gaps.b].isna().all()
    assert result.std.a.notna().all()
    assert [each["rmse"] is None for each in result.summary()["variables"]] == [False, True]


@pytest.mark.parametrize("seed", range(4))
def test_the_error_of_one_large_gap_does_not_hang_on_the_few_that_an_exam_has_room_for(made, seed):
    made.rng = np.random.default_rng(seed)
    truth = made.smooth((60, 70), 3) + 100.0 * (np.arange(70) % 31 == 12)
    given = made.gaps(truth, 0.15)
    given[15:38, 30:55] = np.nan
    result = tenfill.fill(given, effort="quick", missing="none")
    assert 0.5 < result.rmse / made.error(result.filled, truth, given) < 2
