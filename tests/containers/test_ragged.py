import numpy as np
import pytest
import xarray as xr

import tenfill

COUNTS = [9, 11, 12]


def stations(layout, shared_times=True):
    owners, steps = np.repeat(range(3), COUNTS), np.concatenate([np.arange(count) for count in COUNTS])
    truth = np.array([30.0, -10, 10])[owners] + steps / 10
    times = steps + (0 if shared_times else 100.3 * owners)
    data = xr.Dataset(
        {
            "v": ("obs", np.where((owners == 0) & (steps >= 7), np.nan, truth), {"coordinates": "time"}),
            "time": ("obs", times, {"units": "days since 2000-01-01"}),
            "height": ("station", [5.5, 7.5, 6.5]),
        }
    )
    if layout == "contiguous":
        return data.assign(size=("station", COUNTS, {"sample_dimension": "obs"})), truth
    order = np.random.default_rng(0).permutation(len(truth))
    return data.assign(index=("obs", owners, {"instance_dimension": "station"})).isel(obs=order), truth[order]


@pytest.mark.parametrize("layout", ["contiguous", "indexed"])
@pytest.mark.parametrize("shared_times", [True, False])
@pytest.mark.parametrize("decoded", [True, False])
def test_no_station_runs_into_the_next(layout, shared_times, decoded):
    data, truth = stations(layout, shared_times)
    data = xr.decode_cf(data) if decoded else data
    result = tenfill.fill(data, method="smooth")
    np.testing.assert_allclose(result.filled.v, truth, atol=1)
    xr.testing.assert_identical(result.filled.assign(v=data.v), data)
    assert np.array_equal(result.gaps.v, data.v.isnull())
    assert (result.summary()["observed"], result.summary()["left"]) == (30 + 3, 0)


def test_marks_on_the_samples_find_their_cells():
    data, truth = stations("indexed")
    bad = xr.DataArray(np.isclose(truth, 10.5), dims="obs")
    for marks in (bad, bad.values, xr.Dataset({"v": bad})):
        assert np.array_equal(
            tenfill.fill(data, method="smooth", missing=marks).gaps.v, bad | data.v.isnull()
        )


def test_counts_that_do_not_add_up_are_refused():
    with pytest.raises(tenfill.InputError, match="'size' does not give each sample"):
        tenfill.fill(stations("contiguous")[0].isel(obs=slice(20)))


@pytest.mark.parametrize("decoded", [True, False])
def test_padding_that_has_no_depth_gets_no_values(decoded):
    padding = np.arange(6) >= np.array([[6], [3], [5]])
    depth = np.where(padding, -999, np.arange(6.0))
    values = np.where(padding | (np.arange(18).reshape(3, 6) == 2), np.nan, depth + 5)
    dims = ("profile", "z")
    data = xr.Dataset(
        {"v": (dims, values, {"coordinates": "depth"}), "depth": (dims, depth, {"_FillValue": -999})}
    )
    result = tenfill.fill(xr.decode_cf(data) if decoded else data, method="smooth")
    assert np.array_equal(result.filled.v.isnull(), padding)
    assert result.summary()["left_because"]["unplaced"] == 4
