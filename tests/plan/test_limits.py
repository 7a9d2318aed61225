"""Whatever the core estimates, what is written can be stored and read back as a value."""

import numpy as np
import pytest
import xarray as xr

from tenfill import InputError
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options


def written(data, estimates, **options):
    """Put these estimates in the last cells of the data, which are gaps."""
    plan = make_plan(data, Options(**options))
    ((name, entry),) = plan.entries.items()
    estimate = np.zeros_like(entry.floats)
    estimate[-len(estimates) :] = estimates
    return plan.container.replace({name: entry.change(estimate)})[-len(estimates) :]


def given(observed, gaps, dtype):
    return np.ma.array([*observed, *[1] * gaps], dtype, mask=[False] * len(observed) + [True] * gaps)


def test_integers_are_rounded_and_never_wrap():
    assert written(given([3, 9], 4, "u1"), [-7, 4.4, 4.6, 300]).tolist() == [0, 4, 5, 255]
    assert written(given([-3, 9], 2, "i1"), [-200, 200]).tolist() == [-128, 127]
    low, high = written(given([-3, 9], 2, "i8"), [-1e30, 1e30]).tolist()
    assert low < -9e18 < 9e18 < high


def test_half_precision_does_not_overflow():
    assert written(given([-3, 9], 2, "f2"), [-1e6, 1e6]).tolist() == [-65504, 65504]


def test_only_data_that_is_never_negative_gets_no_negative_fills():
    assert written(given([0, 9], 1, "f4"), [-2]).tolist() == [0]
    assert written(given([-1, 9], 1, "f4"), [-2]).tolist() == [-2]
    assert written(given([0, 9], 1, "f4"), [-2], bounds=(-np.inf, None)).tolist() == [-2]


def test_a_zero_that_packing_left_just_negative_counts_as_zero():
    attrs = {"scale_factor": 0.01, "add_offset": 0.499, "_FillValue": np.int16(-99)}
    assert written(xr.DataArray(np.array([-50, 9, -99], "i2"), attrs=attrs), [-0.2]).values.tolist() == [-49]


def test_fills_keep_within_bounds_that_their_type_cannot_hold_exactly():
    low, high = written(given([0, 1], 2, "f4"), [0, 1], bounds=(0.7, 0.8)).tolist()
    assert 0.7 <= low < 0.7001
    assert 0.7999 < high <= 0.8
    assert written(given([0, 9], 2, "u1"), [0, 9], bounds=(2.2, 6.8)).tolist() == [3, 6]
    with pytest.raises(InputError, match="no value within"):
        written(given([0, 9], 1, "u1"), [0], bounds=(2.2, 2.8))


def test_no_fill_equals_a_marker_of_gaps():
    assert written(given([1, 9], 2, "u1"), [-3, 0.2], missing=0).tolist() == [1, 1]
    assert written(given([1, 9], 2, "u1"), [254.2, 900], missing=[254, 255]).tolist() == [253, 253]
    assert written(given([-5, 9], 2, "i2"), [-0.3, 0.3], missing=0).tolist() == [-1, 1]
    assert written(given([0.5, 9], 1, "f4"), [-3], missing=0).tolist() == [0.5]
    assert 0 < abs(written(given([-5, 9], 1, "f2"), [1e-9], missing=0)[0]) < 0.1
    assert written(np.ma.masked_equal(np.array([1, 9, 255], "u1"), 255), [300]).tolist() == [254]


@pytest.mark.parametrize("decoded", [False, True])
@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"_FillValue": np.int16(-32768), "add_offset": -5.0}, [-32767, 550, 32767]),
        ({"_FillValue": np.int16(32767), "add_offset": 1.0}, [-100, -50, 32766]),
        ({"missing_value": np.int16(50), "valid_range": np.array([-20, 400], "i2")}, [0, 49, 400]),
        ({"_FillValue": np.int16(-1), "valid_min": 0.6, "valid_max": 3.0}, [60, 60, 300]),
        ({"_FillValue": np.int16(-1), "_Unsigned": "true"}, [0, 50, -2]),
    ],
)
def test_a_packed_fill_never_wraps_leaves_the_valid_range_or_is_missing(attrs, expected, decoded):
    marker = attrs.get("_FillValue", attrs.get("missing_value"))
    stored = np.array([100, 200, marker, marker, marker], "i2")
    data = xr.DataArray(stored, dims="x", name="v", attrs={"scale_factor": 0.01, **attrs})
    filled = written(xr.decode_cf(data.to_dataset())["v"] if decoded else data, [-1e6, 0.499, 1e6])
    assert xr.conventions.encode_cf_variable(filled.variable).values.tolist() == expected
