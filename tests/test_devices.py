"""Each call gives NumPy's answer on the arrays of other libraries, and on a GPU where there is one."""

from functools import cache

import numpy as np
import pytest

import tenfill
from tenfill import Model, tsvd
from tenfill.arrays import to_host
from tenfill.methods.catalogue import PRESETS
from tenfill.terms import Term, Unfolding


def sparse_rain(made):
    return np.maximum(made.smooth((40, 30)) - 0.3, 0)


def daily_series(made):
    hours = np.arange(24 * 20)[:, None]
    return np.sin(2 * np.pi * hours / 24 + np.arange(5)) + made.smooth((len(hours), 5), (6, 1))


def stripes(made):
    y, x = np.indices((64, 64)) + 6 * made.smooth((64, 64), 12)
    return np.sin(x + y / 3) + 0.05 * made.noise(x.shape)


def table(made):
    return made.noise((300, 2)) ** 2 @ made.noise((2, 5)) * np.logspace(0, 4, 5)


@cache
def case(make, maker):
    """Gaps, and their fill on the host."""
    made = maker()
    given = made.gaps(make(made).astype(np.float32), 0.3)
    return given, tenfill.fill(given, effort="quick", denoise=True)


def assert_near(array, expected, like):
    assert type(array) is type(like)
    assert array.device == like.device
    np.testing.assert_allclose(to_host(array), expected, atol=0.02 * expected.std(), strict=True)


@pytest.mark.parametrize("make", [sparse_rain, daily_series, stripes, table])
def test_a_fill_its_error_and_its_draws_stay_on_the_device(made, other, make):
    given, expected = case(make, type(made))
    result = tenfill.fill(moved := other.asarray(given), effort="quick", denoise=True)
    for name in ("filled", "std", "denoised"):
        assert_near(getattr(result, name), getattr(expected, name), moved)
    assert_near(next(result.draws(1)), next(expected.draws(1)), moved)
    assert_near(result.interval()[1], expected.interval()[1], moved)
    assert to_host(result.filled)[given == given].tobytes() == given[given == given].tobytes()
    assert result.rmse == pytest.approx(expected.rmse, rel=0.01)


@pytest.mark.parametrize("method", PRESETS)
def test_each_published_method_gives_the_same_fill(made, other, method):
    given = made.gaps(made.smooth((12, 11, 3, 4)).astype(np.float32))
    filled = tenfill.fill(moved := other.asarray(given), method=method).filled
    assert_near(filled, tenfill.fill(given, method=method).filled, moved)


def test_tiles_are_stitched_on_the_device(made, other):
    given = made.gaps(made.smooth((40, 30, 3)))
    model = Model([Term(Unfolding(0))], tile=(24, 30, 1))
    filled = tenfill.fill(moved := other.asarray(given), method=model).filled
    assert_near(filled, tenfill.fill(given, method=model).filled, moved)


def test_whole_numbers_take_marks_and_bounds_from_the_host(made, other):
    truth = np.rint(100 + 30 * made.smooth((20, 24))).astype(np.uint8)
    given = np.where(made.rng.random(truth.shape) < 0.3, 0, truth)
    options = {"missing": 0, "skip": np.arange(24) < 2, "bounds": (90, 120), "max_gap": 3, "method": "smooth"}
    filled = tenfill.fill(moved := other.asarray(given), **options).filled
    assert_near(filled, tenfill.fill(given, **options).filled, moved)


def test_methods_are_compared_alike(made, other):
    given = made.gaps(made.smooth((16, 14, 5)))
    ours, theirs = (tenfill.compare(x, ["snn"]).scores for x in (given, other.asarray(given)))
    assert [s.rmse for s in theirs] == pytest.approx([s.rmse for s in ours], rel=0.01)


@pytest.mark.parametrize("transform", ["dct", "dft"])
def test_the_algebra_gives_the_same_product_and_prox(made, other, transform):
    a = made.noise((4, 4, 5))
    moved = other.asarray(a)
    assert_near(
        tsvd.product(moved, moved, transform=transform), tsvd.product(a, a, transform=transform), moved
    )
    assert_near(tsvd.prox(moved, 1, transform=transform), tsvd.prox(a, 1, transform=transform), moved)
