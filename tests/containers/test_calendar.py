import numpy as np
import pandas as pd
import pytest

from tenfill.containers.calendar import complete, fold


def stamps(start, count, step):
    return pd.date_range(start, periods=count, freq=step).to_numpy()


def test_hours_fold_into_days_that_start_at_midnight():
    times = np.delete(stamps("2024-03-05 18:00", 120, "h"), [7, 50, 51])
    folding = fold(times)
    days, hours = np.unravel_index(folding.slots, folding.shape)
    index = pd.DatetimeIndex(times)
    assert folding.shape == (6, 24)
    assert hours.tolist() == index.hour.tolist()
    assert days.tolist() == (index.day - 5).tolist()


@pytest.mark.parametrize("step", ["10min", "h", "7h", "D", "B", "W", "MS", "ME", "QS", "YE", "100ms"])
def test_absent_times_are_found(step):
    times = stamps("2001-01-01", 700 if step == "10min" else 130, step)
    assert np.array_equal(complete(np.delete(times, [3, 60, 61])), times)


def test_nights_without_rows_are_not_absent():
    times = stamps("2024-01-01", 240, "h")
    times = times[pd.DatetimeIndex(times).hour >= 6]
    assert fold(times).shape == (10, 18)
    assert np.array_equal(complete(times), times)


def test_a_jittering_clock_still_folds_and_keeps_its_timestamps():
    late = np.random.default_rng(0).integers(-20, 20, 720).astype("timedelta64[s]")
    times = stamps("2024-01-01 00:05", 720, "10min") + late
    assert fold(times).shape == (5, 144)
    assert np.array_equal(complete(times), times)


def test_irregular_times_are_left_alone():
    times = np.datetime64("2024-01-01") + np.cumsum(np.random.default_rng(0).integers(60, 9000, 200)) * (
        np.timedelta64(1, "s")
    )
    assert fold(times) is None
    assert np.array_equal(complete(times), times)


def test_days_fold_into_weeks_only_where_the_data_has_a_weekly_rhythm():
    times = stamps("2024-01-01", 70, "D")
    days = np.arange(70.0)
    assert fold(times, 1.0 * (days % 7 < 5)).shape == (10, 7)
    assert fold(times, np.sin(days / 9)).shape == (70,)
    assert fold(times).shape == (70,)


def test_months_fold_into_years():
    assert fold(stamps("2001-03-01", 60, "MS")).shape == (6, 12)
