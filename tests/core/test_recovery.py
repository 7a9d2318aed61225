from itertools import permutations

import numpy as np
import pytest

import tenfill
from tenfill import InputError, Model
from tenfill.arrays import to_host
from tenfill.core.learn import Settings
from tenfill.core.recovery import learn, recover, refill
from tenfill.methods.resolving import resolve
from tenfill.numerics.fitted import Fitted
from tenfill.problem import MAX_AXES, Axis, Problem
from tenfill.stages.blend import LocalBlend
from tenfill.stages.solve import Solve
from tenfill.terms import Roughness


def problem(given, xp=np):
    return Problem(xp.asarray(given), xp.asarray(np.isnan(given)), (Axis(),) * given.ndim)


def quick(given, method="auto", xp=np, **options):
    return recover(problem(given, xp), resolve(method), Settings("quick"), **options)


@pytest.mark.parametrize("kind", ["smooth", "low_rank"])
def test_auto_comes_near_the_better_of_smoothness_and_low_rank(made, kind):
    truth = getattr(made, kind)((20, 18, 12)) + 0.05 * made.noise((20, 18, 12))
    given = made.gaps(truth, 0.6)
    errors = [made.error(quick(given, method).values, truth, given) for method in ("auto", "smooth", "snn")]
    assert errors[0] < 1.05 * min(errors[1:])


@pytest.mark.parametrize("shape", [(300,), (1, 300), (25, 1, 20), (2, 3, 90), (6, 5, 4, 3, 4)], ids=str)
def test_auto_fills_an_array_of_any_order(made, shape):
    truth = made.smooth(shape)
    given = made.gaps(truth, 0.3)
    recovery = quick(given)
    assert made.error(recovery.values, truth, given) < 0.25
    np.testing.assert_array_equal(recovery.std > 0, np.isnan(given))


def test_auto_fills_complex_data_and_its_std_is_real(made):
    truth = made.low_rank((16, 15, 14), dtype=np.complex64)
    given = made.gaps(truth)
    recovery = quick(given)
    assert (recovery.values.dtype, recovery.std.dtype) == (np.complex64, np.float32)
    assert made.error(recovery.values, truth, given) < 0.1


def test_the_order_of_the_axes_does_not_matter(made):
    given = made.gaps(made.smooth((20, 14, 9), (3, 1.5, 0)))
    expected = quick(given)
    for order in list(permutations(range(3)))[1::2]:
        recovery = quick(given.transpose(order))
        np.testing.assert_allclose(recovery.values, expected.values.transpose(order), atol=1e-3)
        np.testing.assert_allclose(recovery.std, expected.std.transpose(order), atol=1e-3)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_auto_gives_the_same_answer_in_any_units(made, factor):
    given = made.gaps(made.smooth((14, 12, 9)).astype(np.float32))
    expected, recovery = quick(given), quick(given * factor)
    np.testing.assert_allclose(recovery.values / factor, expected.values, atol=2e-3)
    np.testing.assert_allclose(recovery.std / factor, expected.std, atol=2e-3)


def test_small_changes_far_from_zero_are_not_lost_to_single_precision(made):
    truth = 1e9 + made.smooth((30, 30))
    given = made.gaps(truth)
    assert made.error(quick(given).values, truth, given) < 0.1


@pytest.mark.parametrize(
    ("shape", "effort"), [((14, 13, 12), "normal"), ((40, 30), "quick"), ((900,), "quick")]
)
def test_pure_noise_gets_the_mean_and_the_summary_says_so(made, shape, effort):
    truth = 5 + made.noise(shape)
    given = made.gaps(truth)
    result, by_the_mean = tenfill.fill(given, effort=effort), made.error(np.nanmean(given), truth, given)
    assert made.error(result.filled, truth, given) <= 1.03 * by_the_mean
    assert result.rmse == pytest.approx(by_the_mean, rel=0.2)
    assert "nothing to learn" in str(result).lower()


@pytest.mark.parametrize("method", ["auto", "smooth", "trbo-equal"])
def test_an_empty_slice_is_filled_from_its_neighbours(made, method):
    truth = 3 + made.smooth((12, 10, 30), (1, 1, 3))
    given = truth.copy()
    given[..., [7, 19]] = np.nan
    recovery = quick(given, method)
    assert made.error(recovery.values, truth, given) < 0.3
    assert not recovery.uninformed.any()


def test_a_slice_that_nothing_informs_is_named_and_its_std_shows_it(made):
    truth = 10 + made.low_rank((100, 8, 7), 3)
    given = made.gaps(truth, 0.2)
    given[4] = np.nan
    recovery = quick(given)
    assert np.unique(np.nonzero(recovery.uninformed)[0]).tolist() == [4]
    assert recovery.uninformed[4].all()
    assert recovery.values[4].mean() == pytest.approx(10, abs=0.5)
    assert recovery.std[4].min() > 0.9 * np.nanstd(given)


def test_a_long_series_is_folded_by_its_period(made):
    truth = np.tile(made.noise((24, 3)), (31, 1))[:-5] + 0.05 * made.noise((739, 3))
    given = made.gaps(truth, 0.1)
    given[200:230] = np.nan
    recovery = quick(given)
    assert recovery.model.periods == {0: 24}
    assert made.error(recovery.values, truth, given) < 0.15


def test_columns_in_unlike_units_are_each_filled_well(made):
    units, origins = np.array([1, 1e4, 1e-3, 50, 1, 1e-2]), np.array([0, 0, 1, 1013, -40, 0])
    standard = made.smooth((300, 6), (3, 0))
    given = made.gaps(standard * units + origins, 0.2)
    filled = (quick(given).values - origins) / units
    assert all(made.error(filled[:, i], standard[:, i], given[:, i]) < 0.2 for i in range(6))


@pytest.mark.parametrize("method", ["auto", "trbo", "snn"])
@pytest.mark.parametrize("value", [0.0, 0.1, -7e20])
def test_constant_data_and_one_observed_cell_fill_with_that_value(made, value, method):
    lone = np.full((4, 5, 3), np.nan)
    lone[1, 2, 0] = value
    for given in (lone, made.gaps(np.full((4, 5, 3), value))):
        np.testing.assert_allclose(quick(given, method).values, value, rtol=1e-12)


def test_a_model_without_terms_fills_with_the_mean(made):
    given = made.gaps(4 + made.noise((6, 7)))
    np.testing.assert_allclose(quick(given, Model()).values[np.isnan(given)], np.nanmean(given), rtol=1e-6)


def test_what_is_learned_on_a_sample_fills_another_block(made):
    truth = made.smooth((60, 30))
    given = made.gaps(truth)
    recovery = refill(problem(given[30:]), learn(problem(given[:30]), resolve("auto"), Settings("quick")))
    assert made.error(recovery.values, truth[30:], given[30:]) < 0.1
    np.testing.assert_array_equal(recovery.std > 0, np.isnan(given[30:]))


@pytest.mark.parametrize(
    ("method", "dtype"), [("auto", np.float32), ("auto", np.complex128), ("trbo-equal", np.float64)]
)
def test_other_arrays_come_back_as_they_came_with_numpys_answer(made, other, method, dtype):
    given = made.gaps((made.smooth((12, 11, 9)) + 0.05 * made.noise((12, 11, 9), dtype)).astype(dtype))
    given[:, 5], given[2, 2, 2] = np.nan, 50 if method == "auto" else 1
    expected, recovery = quick(given, method), quick(given, method, other)
    for name in ("values", "uninformed", "outliers", *["std"] * (method == "auto")):
        array, theirs = getattr(recovery, name), getattr(expected, name)
        assert type(array) is type(other.asarray(given))
        np.testing.assert_allclose(to_host(array), theirs, atol=0.01, strict=True)


@pytest.mark.parametrize("method", ["auto", "trbo", "tctv"])
def test_progress_only_rises_and_ends_at_one(made, method):
    shares = []
    quick(made.gaps(made.smooth((10, 9, 8))), method, progress=shares.append)
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] == 1


@pytest.mark.parametrize(
    ("given", "method", "cause"),
    [
        (np.full((3, 3), np.nan), "auto", "No cell is observed"),
        (np.ones((2,) * (MAX_AXES + 1)), "auto", "axes"),
        (np.ones((3, 3)), "magic", "magic"),
    ],
)
def test_an_impossible_request_names_its_cause(given, method, cause):
    with pytest.raises(InputError, match=cause):
        quick(given, method)


@pytest.mark.parametrize("length", [4, 8, 20])
def test_a_short_ramp_is_interpolated(length):
    truth = 10.0 * np.arange(1, length + 1)
    values = truth.copy()
    values[1] = np.nan
    recovery = recover(Problem(values, np.isnan(values), (Axis(),)), resolve("auto"), Settings())
    assert recovery.values[1] == pytest.approx(20, abs=1e-3)


def test_tiles_may_need_different_stages(made):
    """One that counts only deep in a gap is not solved for a tile without one."""
    truth = made.smooth((80, 40), 6)
    given = made.gaps(truth, 0.05)
    given[5:25, 10:30] = np.nan
    near, deep = (Solve((Roughness((1.0, 1.0), bending=bending),)) for bending in (1.0, 0.5))
    table = Fitted.of(np.array([[[1, 0], [1, 0], [0, 1]]], np.float32))
    model = Model(start=[(1.0, LocalBlend(((0.5, near), (0.5, deep)), table))], tile=(45, 40))
    recovery = quick(given, model)
    assert len(recovery.reports) == 2
    assert made.error(recovery.values, truth, given) < 0.5
