import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter

import tenfill
from tenfill import Model
from tenfill.problem import Axis, Problem
from tenfill.stages.recalled import Memory


def learned(given):
    return Model.from_json(tenfill.fill(given, effort="quick").model.to_json())


def refilled(given, model):
    result = tenfill.fill(given, method=model, effort="quick")
    return result, result.summary()["saved_model"]


def noisy(made, width=3, noise=0.03):
    return made.smooth((50, 44), width) + noise * made.noise((50, 44))


def test_a_model_that_suits_keeps_its_calibration_and_tells_its_error(made):
    model, truth = learned(made.gaps(noisy(made))), 500 * noisy(made)
    result, check = refilled(given := made.gaps(truth), model)
    assert check["verdict"] == "kept"
    assert result.model == model
    assert result.rmse == pytest.approx(made.error(result.filled, truth, given), rel=0.25)
    assert made.error(next(result.draws(1)), result.filled, given) == pytest.approx(result.rmse, rel=0.25)


def test_a_calibration_that_is_off_is_measured_again(made):
    model, truth = learned(made.gaps(noisy(made))), noisy(made)
    offsets = model.calibration.offsets
    model = replace(model, calibration=replace(model.calibration, offsets=offsets.of(offsets.array + 3)))
    result, check = refilled(given := made.gaps(truth), model)
    assert (check["verdict"], result.model.start) == ("recalibrated", model.start)
    assert result.rmse == pytest.approx(made.error(result.filled, truth, given), rel=0.25)


def cycles(made, period):
    return made.noise((period, 2))[np.arange(600) % period] + 0.1 * made.noise((600, 2))


def skewed(made):
    return np.exp(1.5 * noisy(made))


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (lambda made: made.noise((50, 44)), noisy, "mean|smoother|interpolation"),
        (lambda made: np.ones((50, 44)), noisy, "too little"),
        (lambda made: made.low_rank((50, 44)), noisy, "interpolation"),
        (lambda made: cycles(made, 12), lambda made: cycles(made, 17), "period of 17"),
        (lambda made: cycles(made, 12), lambda made: cycles(made, 48), "period of 48"),
        (skewed, lambda made: 1e-9 * skewed(made), "range of values"),
        (noisy, lambda made: made.smooth((10, 11, 12)), "other axes"),
    ],
)
def test_a_model_that_no_longer_suits_gives_way_and_says_why(made, old, new, why):
    model, given = learned(made.gaps(old(made))), made.gaps(new(made))
    result, check = refilled(given, model)
    assert check["verdict"] == "replaced"
    assert any(word in check["because"] for word in why.split("|"))
    assert check["because"] in str(result)
    np.testing.assert_array_equal(result.filled, tenfill.fill(given, effort="quick").filled)


def test_a_model_without_its_record_is_solved_as_given(made):
    model = replace(learned(made.gaps(made.noise((50, 44)))), record=None)
    result = tenfill.fill(given := made.gaps(noisy(made)), method=model)
    assert result.std is None
    assert result.model.start == model.start
    assert "saved_model" not in result.summary()
    assert result.filled[np.isnan(given)].std() < 0.7


def test_a_lazy_fill_checks_its_model_too(made):
    model, truth = learned(made.gaps(made.noise((50, 44)))), noisy(made)
    result, check = refilled(xr.DataArray(given := made.gaps(truth)).chunk(), model)
    assert check["verdict"] == "replaced"
    assert made.error(result.filled, truth, given) < 0.1


def record(made, steps=150):
    """Places round the world that go together in rough patterns, which a few steps cannot show."""
    maps = made.noise((6, 7, 12))
    values = np.tensordot(made.noise((steps, 5)), maps[1:], 1) + 3 * maps[0]
    values += gaussian_filter(made.noise(values.shape), 1)
    return xr.DataArray(values, {"lon": np.arange(0.0, 360, 30)}, ("time", "lat", "lon"))


def test_a_long_record_informs_a_short_one_of_the_same_places_only(made):
    truth = record(made)
    given = truth.copy(data=made.gaps(truth, 0.3))
    model = learned(given[:-5])

    def error(model):
        result = tenfill.fill(given[-5:], method=model, effort="quick")
        return made.error(result.filled, truth.values[-5:], given.values[-5:]), result.model

    with_memory, again = error(model)
    assert with_memory < 0.6 * error(replace(model, memory=None))[0]
    assert error(Model.from_json(again.to_json()))[0] == pytest.approx(with_memory, rel=0.2)
    elsewhere = record(made, 5)
    weights = tenfill.fill(
        elsewhere.copy(data=made.gaps(elsewhere)), method=model, effort="quick"
    ).model.weights
    assert weights.get("remembered patterns", 0) < 0.3


def test_what_is_remembered_holds_no_step_and_no_cell(made):
    values, gaps = made.noise((64, 200)), np.zeros((64, 200), bool)
    values[9] *= 50  # a storm
    values[:, 0], gaps[3:, 1] = 7.0, True  # a place that never changes, and one that was seen three times
    memory = Memory.of(Problem(values, gaps, (Axis(),) * 2), (0,))
    assert not memory.mean.array[0, :2].any()
    assert not memory.patterns.array[..., :2].any()
    for kept in (memory.mean.array, *memory.patterns.array):
        assert abs(np.corrcoef(kept[0, 2:], values[9, 2:])[0, 1]) < 0.7
    assert np.corrcoef(memory.noise.array[0, 2:], np.abs(values[9, 2:]))[0, 1] < 0.5


@pytest.mark.parametrize("power", [0.5, 1.5])
def test_a_saved_kind_gives_away_neither_extreme(made, power):
    given = made.gaps(np.exp(power * noisy(made)))
    model = tenfill.fill(given, effort="quick", kinds="positive").model
    kind = json.loads(model.to_json())["model"]["coding"]["kinds"][0]
    seen = np.unique(given[~np.isnan(given)])
    assert not np.isclose(model.coding.kinds[0].warp(seen), kind["top"], rtol=1e-5).any()
    assert not np.isclose([0.6 * seen[0], 0.6 * np.diff(seen).min()], kind["low"], rtol=1e-5, atol=0).any()
