import numpy as np
import pandas as pd
import pytest

import tenfill
from tenfill.gaussian.space import Space
from tenfill.measure.outliers import wild_cells


def spiked(made, given):
    spikes = (made.rng.random(given.shape) < 0.01) & ~np.isnan(given)
    return given + spikes * made.rng.choice([-20, 20], given.shape), spikes


@pytest.mark.parametrize(("shape", "phase"), [((3000,), 1), ((30, 30, 10), 1), ((60, 60), 0.6 + 0.8j)])
def test_spikes_are_found_and_nothing_else(made, shape, phase):
    values, spikes = spiked(made, made.gaps(made.smooth(shape)))
    np.testing.assert_array_equal(wild_cells(values * phase, ()), spikes)


def test_a_real_peak_and_rain_on_dry_days_are_trusted(made):
    row, column = np.ogrid[-40:40, -40:40]
    peak = made.noise((80, 80)) + 100 * np.exp(-(row**2 + column**2) / 8)
    rain = made.rng.exponential(10, (400, 8)) * (made.rng.random((400, 8)) < 0.02)
    assert not wild_cells(peak, ()).any()
    assert not wild_cells(rain, ()).any()


def test_each_variable_is_judged_in_its_own_units(made):
    values = made.noise((300, 3)) * [1, 1000, 0.001]
    values[7, 2] = 0.05
    values[0, 0] = np.nan
    assert np.argwhere(tenfill.fill(values, effort="quick").outliers).tolist() == [[7, 2]]


def test_spikes_cost_a_fill_little_and_come_back_unchanged(made):
    truth = made.smooth((24, 22, 10)) + 0.1 * made.noise((24, 22, 10))
    given = made.gaps(truth)
    wild, spikes = spiked(made, given)
    clean, result = (tenfill.fill(x, effort="quick") for x in (given, wild))
    assert made.error(result.filled, truth, given) < 1.1 * made.error(clean.filled, truth, given)
    np.testing.assert_array_equal(result.outliers, spikes)
    np.testing.assert_array_equal(result.filled[spikes], wild[spikes])


def test_a_slice_in_larger_units_is_not_taken_for_spikes():
    values = np.random.default_rng(0).standard_normal((300, 100))
    values[:, 7] *= 1e6
    assert not wild_cells(values, ()).any()


def test_common_spikes_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    values, spikes = rng.random((300, 300)), rng.random((300, 300)) < 0.015
    assert np.array_equal(wild_cells(values + spikes * rng.choice([-9, 9], spikes.shape), ()), spikes)


@pytest.mark.parametrize("interval", [47, 83.4])
@pytest.mark.parametrize("seed", range(3))
def test_a_peak_that_repeats_is_trusted_and_a_stray_one_is_not(interval, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=3000)
    values[np.arange(20, 3000, interval).astype(int)] += 40
    values[rng.random(3000) < 0.2] = np.nan
    values[1000] = -60
    assert np.flatnonzero(wild_cells(values, [Space((0,))])).tolist() == [1000]


def test_beats_are_filled_and_survive_denoising(made):
    truth = 10.0 * (np.arange(2000) % 50 == 7) + 0.1 * made.noise((2000,))
    given = made.gaps(truth, 0.2)
    result = tenfill.fill(given, effort="quick", denoise=True)
    assert result.filled[7::50].min() > 9
    assert result.denoised[7::50].min() > 9


def test_cells_that_were_set_aside_count_in_the_error_and_can_be_trusted(made):
    truth = pd.DataFrame({"calm": made.smooth((3000,), 8), "spiky": spiked(made, made.smooth((3000,), 8))[0]})
    given = pd.DataFrame(made.gaps(truth.to_numpy(), 0.3), columns=truth.columns)
    result = tenfill.fill(given, effort="quick")
    true = made.error(result.filled.spiky, truth.spiky.to_numpy(), given.spiky.to_numpy())
    assert result.summary()["variables"][1]["rmse"] == pytest.approx(true, rel=0.5)
    assert "outliers in spiky" in str(result)
    assert not tenfill.fill(given, effort="quick", trust=True).outliers.any(axis=None)


@pytest.mark.parametrize("seed", range(3))
def test_spikes_in_positive_data_are_not_taken_for_its_tail(made, seed):
    made.rng = np.random.default_rng(seed)
    truth = np.exp(0.7 * made.smooth((30, 1, 1), 0)) * (3 + np.tanh(made.smooth((30, 40, 12), (0, 2, 2))))
    given = made.gaps(truth / truth.std())
    wild, spikes = spiked(made, given)
    np.testing.assert_array_equal(tenfill.fill(wild, effort="quick").outliers, spikes)
