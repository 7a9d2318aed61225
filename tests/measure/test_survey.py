import numpy as np
import pytest

from tenfill.measure.survey import chain, period, survey, units_differ, unrelated
from tenfill.problem import Axis

UNKNOWN = (Axis(),) * 3


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_smooth_axes_are_told_from_shuffled_ones(made, share):
    values = made.gaps(made.smooth((30, 120, 30))[:, made.rng.permutation(120)], share)
    found = survey(values, UNKNOWN)
    assert (found.smooth, found.unordered) == ((0, 2), (1,))


def test_the_smoother_axis_is_coupled_more_tightly(made):
    couplings = survey(made.gaps(made.smooth((40, 40, 40), (1, 6, 2))), UNKNOWN).roughness().couplings
    assert couplings[1] > couplings[2] > couplings[0]


def test_labels_overrule_the_measurement(made):
    assert survey(made.smooth((30, 30), (3, 0)), (Axis("unordered"), Axis("ordered"))).ordered == (
        False,
        True,
    )


def test_measurements_follow_their_axes_when_those_are_reordered(made):
    values = made.gaps(made.smooth((70, 50, 30), (1, 4, 0)))
    assert survey(values.T, UNKNOWN).steps[::-1] == pytest.approx(survey(values, UNKNOWN).steps, rel=0.02)


@pytest.mark.parametrize("length", [7, 24, 52])
def test_a_period_is_found_and_not_its_multiple(made, length):
    cycles = np.tile(made.noise((length, 4)), (20, 1))
    values = made.gaps(cycles + 0.3 * made.noise(cycles.shape) + 0.3 * made.smooth(cycles.shape, (40, 0)))
    assert period(values, 0) == length


def test_noise_a_random_walk_and_a_trend_have_no_period(made):
    noise = made.noise((1000, 5))
    for values in (noise, noise.cumsum(axis=0), noise + np.arange(1000)[:, None]):
        assert period(made.gaps(values), 0) is None


def test_unlike_units_are_told_from_a_signal_that_fades(made):
    values = made.gaps(made.noise((200, 4)))
    assert units_differ(values * [1, 1000, 0.01, 30], 1)
    assert units_differ(values + np.array([1013, 15, 60, 0]), 1)
    assert not units_differ(values, 1)
    assert not units_differ(made.noise((200, 40)) * np.geomspace(1, 1e-4, 40), 1)


def test_separate_pictures_are_told_from_frames_of_one_scene(made):
    pictures = made.smooth((5, 100, 100), (0, 1, 1))
    assert unrelated(made.gaps(pictures), 0, 2)
    assert not unrelated(made.gaps(pictures[0] + 0.3 * pictures), 0, 2)


def test_heavy_tailed_rows_in_no_order_have_no_period():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows = rng.lognormal(0, 2, (120, 1)) * rng.random(30)
        assert period(rows, 0) is None


def test_hours_run_on_across_days_but_one_seam_does_not_show_it(made):
    days = made.smooth((20, 9 * 40), 6).reshape(20, 9, 40)
    assert chain(days, survey(days, UNKNOWN)) == (1, 2)
    days[:, 1:, -1] = np.nan
    days[:, 0, -2] = days[:, 0, -1] + 0.1
    assert chain(days, survey(days, UNKNOWN)) is None
