"""Data = low rank + sparse, against parts that are known."""

import numpy as np
import pytest
from scipy import fft

import tenfill
from tenfill.arrays import to_host
from tenfill.core.learn import Settings
from tenfill.errors import InputError
from tenfill.models.model import Model
from tenfill.problem import Axis, Problem
from tenfill.separation.robust_pca import separate


def split(values, axes=None, effort="quick", seed=0, **options):
    problem = Problem(values, values != values, axes or (Axis(),) * values.ndim)
    return separate(problem, Settings(effort, seed), **options)


def spiked(made, truth, share=0.05, size=5.0):
    wrong = made.rng.random(truth.shape) < share
    return (truth + wrong * size * made.rng.choice([-1, 1], truth.shape)).astype(truth.dtype), wrong


def error(guess, truth):
    return np.linalg.norm(np.asarray(guess) - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize(("transform", "axis"), [("dft", 0), ("dft", 2), ("dct", 1)])
def test_low_tubal_rank_is_recovered_exactly_along_any_axis(made, transform, axis):
    forward, backward = (fft.rfft, fft.irfft) if transform == "dft" else (fft.dct, fft.idct)
    left, right = forward(made.noise((2, 16, 36, 2)), axis=1)
    truth = np.moveaxis(backward(left @ right.mT, axis=0), 0, axis)
    given, wrong = spiked(made, truth / truth.std(), 0.1)
    parts = split(given)
    assert error(parts.low_rank, truth / truth.std()) < 1e-5
    assert np.array_equal(parts.flagged, wrong)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_spikes_are_found_and_gaps_are_filled(made, dtype):
    truth = made.low_rank((60, 50), dtype=dtype)
    given, wrong = spiked(made, truth)
    given = made.gaps(given, 0.2)
    before, gaps = given.copy(), np.isnan(given)
    parts = split(given)
    assert parts.low_rank.dtype == dtype
    assert error(parts.low_rank, truth) < 1e-5
    assert np.array_equal(parts.flagged, wrong & ~gaps)
    np.testing.assert_array_equal(given, before)


@pytest.mark.parametrize("size", [5, 1e4, 1e30])
def test_the_size_of_the_outliers_does_not_matter(made, size):
    truth = made.low_rank((60, 50), dtype=np.float32)
    given, wrong = spiked(made, truth, 0.1, size)
    parts = split(given)
    assert error(parts.low_rank, truth) < 1e-5
    assert np.array_equal(parts.flagged, wrong)


@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e4)])
def test_units_do_not_matter(made, scale, origin):
    truth = made.low_rank((60, 50))
    parts = split(origin + scale * spiked(made, truth)[0])
    assert error((parts.low_rank - origin) / scale, truth) < 1e-5


def test_noise_is_left_out_of_the_low_rank_part_and_is_not_flagged(made):
    truth = made.low_rank((14, 12, 10, 8))
    given, wrong = spiked(made, truth + 0.2 * made.noise(truth.shape))
    parts = split(given)
    assert error(parts.low_rank, truth) < 0.1
    assert np.mean(parts.flagged != wrong) < 1e-3


@pytest.mark.parametrize("shape", [(600,), (1, 600, 1), (48, 40), (30, 1, 24, 10)])
def test_spikes_are_taken_out_of_smooth_data(made, shape):
    truth = made.smooth(shape, 4)
    given, wrong = spiked(made, truth + 0.02 * made.noise(shape))
    parts = split(given)
    assert error(parts.low_rank, truth) < 0.1
    assert parts.flagged[wrong].all()
    assert parts.flagged[~wrong].mean() < 0.01


@pytest.mark.parametrize("kind", ["noise", "smooth", "low_rank"])
def test_clean_data_has_next_to_nothing_flagged(made, kind):
    assert split(getattr(made, kind)((24, 20, 16))).flagged.mean() < 1e-3


def test_small_counts_and_errors_that_grow_with_the_values_are_not_outliers(made):
    counts = made.rng.poisson(0.4, (30, 20, 10)).astype(float)
    counts[3, 4, 5] = 12
    flagged = split(counts).flagged
    assert flagged[3, 4, 5]
    assert flagged.mean() < 0.005
    sales = np.exp(1.5 * made.noise((300, 1)) + made.noise((1, 40)) + 0.1 * made.noise((300, 40)))
    assert split(sales).flagged.mean() < 0.005


def test_a_peak_far_above_the_rest_is_not_an_outlier(made):
    row, column, time = np.ogrid[-20:20, -20:20, :12]
    truth = np.exp(-((row - time / 3) ** 2 + column**2) / 18)
    given, wrong = spiked(made, truth, 0.01, 0.5)
    parts = split(given)
    assert error(parts.low_rank, truth) < 0.05
    assert parts.flagged[wrong].mean() > 0.95


@pytest.mark.parametrize("noise", [0.0, 0.03])
def test_a_thing_that_moves_is_taken_off_its_background(made, noise):
    background = made.smooth((40, 48, 1), 1.5) * np.linspace(1, 1.1, 30)
    video, thing = background + noise * made.noise(background.shape), np.zeros(background.shape, bool)
    for frame in range(30):
        thing[12:24, frame + 3 : frame + 11, frame] = True
    parts = split(np.where(thing, 4.0, video))
    assert error(parts.low_rank, background) < 0.05
    assert np.mean(parts.flagged != thing) < 0.005


def test_each_variable_is_judged_in_its_own_units(made):
    truth = made.smooth((300, 1), 6) + 0.3 * made.smooth((300, 3), (6, 0))
    given, wrong = spiked(made, truth + 0.02 * made.noise(truth.shape), 0.03)
    units = np.array([1e-4, 1, 1e5])
    parts = split((given + 100) * units, (Axis("ordered"), Axis("variables")))
    assert error(parts.low_rank / units - 100, truth) < 0.1
    assert parts.flagged[wrong].all()
    assert parts.flagged[~wrong].mean() < 0.01


def test_a_noisy_variable_is_not_held_to_the_standard_of_quiet_ones(made):
    given = made.smooth((600, 1), 6) + np.array([0.01] * 5 + [1.0]) * made.noise((600, 6))
    given[300, 0] += 1
    flagged = split(given, (Axis("ordered"), Axis("variables"))).flagged
    assert flagged[300, 0]
    assert flagged.sum() <= 4


def test_noisy_doubles_keep_their_precision_far_from_zero(made):
    truth = made.low_rank((60, 50))
    parts = split(1e9 + spiked(made, truth + 0.05 * made.noise(truth.shape))[0])
    assert error(parts.low_rank - 1e9, truth) < 0.05


def test_a_large_gap_is_filled_without_the_spikes_around_it(made):
    truth = made.smooth((40, 40), 5)
    given = spiked(made, truth + 0.02 * made.noise(truth.shape))[0]
    given[15:21, 12:20] = np.nan
    assert made.error(split(given).low_rank, truth, given) < 0.15


@pytest.mark.parametrize("values", [np.full((6, 5), 3.0), np.zeros(40), np.ones((1, 1)), np.arange(5.0)])
def test_constant_or_tiny_data_is_all_low_rank(values):
    parts = split(values)
    assert np.array_equal(parts.low_rank, values)
    assert not parts.flagged.any()


def test_a_spike_on_constant_data_is_flagged():
    given = np.full((20, 15), 3.0)
    given[4, 5] = 50
    parts = split(given)
    np.testing.assert_allclose(parts.low_rank, 3, atol=1e-3)
    assert np.array_equal(parts.flagged, given > 3)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="No cell is observed"):
        split(np.full((4, 4), np.nan))
    with pytest.raises(InputError, match="no effort"):
        tenfill.separate(np.eye(4), effort="most")


def test_other_array_libraries_give_the_same_parts(made, other):
    given = spiked(made, made.smooth((24, 20, 8)))[0]
    ours, theirs = split(given), split(other.asarray(given))
    assert isinstance(theirs.flagged, type(other.asarray(given)))
    assert error(to_host(theirs.low_rank), ours.low_rank) < 1e-3


@pytest.mark.parametrize("effort", ["quick", "normal", "best"])
def test_progress_rises_to_one_and_a_seed_gives_one_answer(made, effort):
    given, shares = spiked(made, made.smooth((16, 14, 9)))[0], []
    parts = split(given, effort=effort, progress=shares.append)
    assert shares == sorted(shares)
    assert len(set(shares)) > 10
    assert shares[-1] == 1
    assert np.array_equal(parts.low_rank, split(given, effort=effort).low_rank)
    assert Model.from_json(parts.model.to_json()) == parts.model
