import re

import numpy as np
import pytest

import tenfill


def readings(low, high, marker=None, dtype="f8"):
    values = np.random.default_rng(0).uniform(low, high, (20, 10)).astype(dtype)
    if marker is not None:
        values[::5, ::3] = marker
    return values


@pytest.mark.parametrize(
    ("low", "high", "marker", "dtype"),
    [
        (10, 30, -9999, "f8"),
        (0, 8000, -9999, "i2"),
        (2, 1500, -200, "f8"),
        (-20, 40, 999.9, "f4"),
        (0, 4000, 65535, "u2"),
        (0, 1, 9.96921e36, "f4"),
        (0, 1, np.finfo("f4").min, "f4"),
        (0, 1, np.finfo("f8").min, "f8"),
        (0, 500, np.iinfo("i8").min, "i8"),
        (0, 500, np.iinfo("i8").max, "i8"),
        (280, 300, -1, "f4"),
        (5, 5, -9999, "f4"),
    ],
)
def test_an_undeclared_sentinel_is_refused_with_a_cure_that_works(low, high, marker, dtype):
    given = readings(low, high, marker, dtype)
    with pytest.raises(tenfill.InputError, match="--missing none") as refusal:
        tenfill.fill(given)
    named = float(re.search(r"--missing (\S+)\)", str(refusal.value))[1])
    result = tenfill.fill(given, missing=named, method="smooth")
    assert np.array_equal(result.gaps, given == given[0, 0])
    assert np.array_equal(tenfill.fill(given, missing="none").filled, given)


@pytest.mark.parametrize(
    "given",
    [
        readings(1000, 1010, 0),
        readings(0, 200, 255, "u1"),
        readings(-1000, 1000, -999),
        readings(0, 2, dtype="u1") * 255,
        np.append(readings(0, 1), 50),
        np.array([1, 1, 50, 51]),
    ],
    ids=["zero", "saturated", "within range", "two levels", "one spike", "few"],
)
def test_ordinary_data_is_not_suspected(given):
    assert np.array_equal(tenfill.fill(given).filled, given)


def test_a_second_sentinel_is_found_behind_a_declared_one():
    given = readings(10, 30, -9999)
    given[1, :2] = 9999
    with pytest.raises(tenfill.InputError, match="missing=9999"):
        tenfill.fill(given, missing=-9999)
    assert tenfill.fill(given, missing=[-9999, 9999], method="smooth").filled.max() < 40
    assert tenfill.fill(given, missing=[given == -9999, "none"], method="smooth").filled.max() >= 9999


def test_infinities_are_refused_unless_they_are_declared_gaps():
    given = readings(0, 1, -np.inf)
    with pytest.raises(tenfill.InputError, match="--missing -inf"):
        tenfill.fill(given)
    assert np.isfinite(tenfill.fill(given, missing=-np.inf, method="smooth").filled).all()
