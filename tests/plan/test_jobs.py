from datetime import timedelta
from itertools import groupby

import numpy as np
import pytest
import xarray as xr

import tenfill


def fill(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def sea():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((6, 8, 9)) < 0.2, np.nan, rng.normal(15, 1, (6, 8, 9)))
    return values, np.broadcast_to(np.arange(9) < 2, (8, 9))


def test_skipped_cells_are_neither_filled_nor_learned_from():
    values, land = sea()
    result = fill(values, skip=land)
    assert np.array_equal(result.left, np.isnan(values) & land)
    assert np.array_equal(result.filled[:, land], values[:, land], equal_nan=True)
    other = fill(np.where(land, -9999, values), only=~land)
    assert np.array_equal(other.filled[:, ~land], result.filled[:, ~land])


@pytest.mark.parametrize(("flag", "other"), [("skip", "--only"), ("only", "--skip")])
def test_a_choice_that_leaves_out_most_observed_cells_names_the_other_flag(flag, other):
    values, land = sea()
    with pytest.raises(tenfill.InputError, match=rf"7\d% of the observed cells.*{other}"):
        fill(values, **{flag: ~land if flag == "skip" else land})


@pytest.mark.parametrize("longest", [0, 1, 3])
@pytest.mark.parametrize("length", [30, 254, 255])
def test_outages_longer_than_max_gap_are_left_whole(longest, length):
    gaps = np.random.default_rng(1).random((3, length)) < 0.5
    runs = [[list(run) for _, run in groupby(row)] for row in gaps]
    expected = [[gap and len(run) > longest for run in row for gap in run] for row in runs]
    result = fill(np.where(gaps, np.nan, 1.0), max_gap=longest, axes=("sensor", "time"))
    assert np.array_equal(np.isnan(result.filled), expected)
    assert result.summary()["left_because"]["too_long"] == np.sum(expected)


@pytest.mark.parametrize("longest", ["2h", "120 min", timedelta(hours=2), np.timedelta64(2, "h")])
def test_max_gap_as_a_duration_follows_the_clock(longest):
    hours = np.array([0, 1, 2, 3, 4, 5, 9, 10, 11, 12])
    values = [1, np.nan, np.nan, 4, 5, np.nan, 7, 8, np.nan, np.nan]
    data = xr.DataArray(values, {"time": np.datetime64("2020-01-01T00") + hours})
    assert np.flatnonzero(fill(data, max_gap=longest).left).tolist() == [5]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.full((3, 3), np.nan), {}, "No cell is observed"),
        (np.zeros((0, 3)), {}, "nothing to fill"),
        (np.array(3.0), {}, "nothing to fill"),
        (np.broadcast_to(0.0, (20,) * 9), {}, "limit is 8"),
        (np.array(["a", "b"]), {}, "not numbers"),
        ([[1, 2], [3]], {}, "regular array"),
        ("data.npy", {}, "A str cannot be filled"),
        (np.ones((3, 4)), {"missing": np.ones((4, 3), bool)}, r"shape \(4, 3\)"),
        (np.ones(3), {"missing": "NA"}, "marks nothing"),
        (np.ones(3), {"skip": "land"}, "no variable 'land'"),
        (np.ones(3), {"variables": "a"}, "no named variables"),
        (np.ones(3), {"keys": ["a"]}, "Only a table"),
        (np.ones(3), {"axes": ("y", "x")}, "2 axes are named"),
        (np.ones(3), {"axes": {"depth": "ordered"}}, "no axis 'depth'"),
        (np.ones(3), {"bounds": (2, 1)}, "lower one first"),
        (np.ones(3), {"bounds": 5}, "not two numbers"),
        (np.ones(3), {"bounds": {"a": (0, 1)}}, "not being filled"),
        (np.ones(3, complex), {"bounds": (0, 1)}, "no order"),
        (np.ones(3), {"max_gap": -1}, "number of steps"),
        (np.ones(3), {"max_gap": "5ms"}, "number of steps"),
        (np.ones(3), {"max_gap": "6h"}, "no timestamps"),
        (np.ones(3), {"method": "magic"}, "Choose one of: auto"),
        (np.ones(3), {"effort": "huge"}, "quick, normal, best"),
        (np.ones(3), {"seed": -1}, "whole number"),
        (np.ones(3), {"device": "abacus"}, "device 'abacus'"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(data, options, cause):
    with pytest.raises(tenfill.InputError, match=cause) as refusal:
        tenfill.fill(data, **options)
    assert "\n" not in str(refusal.value)
