import numpy as np
import pytest

import tenfill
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
    assert np.argwhere(wild_cells(values, (1,))).tolist() == [[7, 2]]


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
