import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options

DIMS = ("time", "lat", "lon")


def fill(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def problems(data, **options):
    return [job.problem() for job in make_plan(data, Options(**options)).jobs]


@pytest.fixture
def ocean():
    rng = np.random.default_rng(0)
    t, y, x = np.ogrid[:6, :8, :9]
    sst = 15 + np.sin(t / 3) + y / 4 + np.cos(x / 3)
    land = (x[0] < 2) & (y[0] < 4)
    clouds = rng.random(sst.shape) < 0.15
    return xr.Dataset(
        {
            "sst": (DIMS, np.where(land | clouds, np.nan, sst).astype("f4"), {"units": "degC"}),
            "pressure": (
                DIMS[::-1],
                np.where(land | clouds[::-1], np.nan, 1e5 - 300 * sst).T,
                {"units": "Pa"},
            ),
            "wind": ("time", [3, 4, np.nan, 6, 7, 8]),
            "depth": (DIMS[1:], np.where(land, np.nan, 10.5 * x[0] + y[0])),
            "sea": (DIMS[1:], (~land).astype("f4")),
            "quality_level": (DIMS, np.where(clouds, np.nan, rng.integers(0, 6, sst.shape))),
            "ice": (DIMS, np.where(clouds, np.nan, 2.0), {"flag_values": [1, 2]}),
            "source": ("time", list("abcdef")),
        },
        {
            "time": np.datetime64("2020-01-01", "ns") + t.ravel() * np.timedelta64(1, "D"),
            "lat": y.ravel() / 2,
        },
        {"title": "A sea"},
    )


def test_a_dataset_differs_only_in_its_gaps(ocean):
    ocean.sst.encoding = {"zlib": True}
    result = fill(ocean)
    emptied = result.filled.copy()
    for name, gaps in result.gaps.items():
        emptied[name] = emptied[name].copy(data=np.where(gaps, np.nan, emptied[name]))
    xr.testing.assert_identical(emptied, ocean)
    assert list(result.filled.variables) == list(ocean.variables)
    assert result.filled.dtypes == ocean.dtypes
    assert result.filled.sst.encoding == {"zlib": True}
    assert not any(np.shares_memory(result.filled[name], ocean[name]) for name in ocean)
    assert result.filled.wind[2] == pytest.approx(5, abs=0.2)


def test_flags_masks_codes_and_text_are_not_filled_unasked(ocean):
    result = fill(ocean)
    assert result.summary()["not_filled"] == ["sea", "quality_level", "ice", "source"]
    with pytest.raises(tenfill.InputError, match="'source' has 6 labels"):
        fill(ocean, variables="source")


@pytest.mark.parametrize("chunks", [None, 3])
def test_every_gap_is_filled_or_counted_with_its_reason(ocean, chunks):
    ocean["source"] = ("time", np.array(["a", None, "c", "d", "e", "f"], object))
    ocean.coords["height"] = ("lon", [np.nan, *range(8)])
    summary = fill(ocean.chunk(chunks) if chunks else ocean, variables="sst").summary()
    gaps = {name: int(each.isnull().sum()) for name, each in ocean.variables.items()}
    assert summary["filled"] + summary["left"] == sum(gaps.values())
    assert summary["left_because"]["flags"] == gaps["quality_level"] + gaps["ice"]
    assert summary["left_in"] == {
        "coordinate": ["height"],
        "not_named": ["pressure", "wind", "depth"],
        "flags": ["quality_level", "ice"],
        "text": ["source"],
    }


def test_one_time_step_is_a_plain_grid_and_the_summary_says_so(ocean):
    result = fill(ocean.sst[:1])
    np.testing.assert_allclose(result.filled[0], fill(ocean.sst[0]).filled, rtol=1e-3)
    assert "--skip" in str(result)
    assert "--skip" not in str(fill(ocean.sst)) + str(fill(ocean.sst[:1], skip=ocean.sea == 0))


@pytest.mark.parametrize(
    ("attrs", "meanings", "expected"),
    [
        ({"flag_masks": [1, 2, -128]}, "b", [2, 3]),
        ({"flag_masks": [1, 2, 128]}, "a, c", [1, 3, 4]),
        ({"flag_values": [1, 2, -128]}, "b,c", [2, 4]),
        ({"flag_masks": [3, 3, 3], "flag_values": [0, 1, 3]}, "a,c", [0, 3, 4]),
    ],
)
def test_flags_are_named_by_their_meaning(attrs, meanings, expected):
    flags = (
        np.array([0, 1, 2, 3, -128, 7], "i1"),
        attrs | {"flag_meanings": "a b c", "_FillValue": np.int8(7)},
    )
    data = xr.Dataset({"v": ("x", np.arange(6.0)), "qc": ("x", *flags)})
    for form in (data, xr.decode_cf(data), data.chunk()):
        assert np.flatnonzero(fill(form, missing=f"qc={meanings}").gaps.v).tolist() == expected
    with pytest.raises(tenfill.InputError, match=r"no flag 'd'\. Name some of: a, b, c"):
        fill(data, skip="qc=d")


def test_variables_narrows_what_is_filled(ocean):
    result = fill(ocean, variables="sst")
    assert list(result.gaps) == ["sst"]
    xr.testing.assert_identical(result.filled.pressure, ocean.pressure)
    xr.testing.assert_identical(result.filled.sst, fill(ocean.sst).filled)
    with pytest.raises(tenfill.InputError, match="Name one of: sst, pressure"):
        fill(ocean, variables="SST")


def test_variables_on_one_grid_are_solved_together_whatever_the_order_of_their_axes(ocean):
    cube = problems(ocean)[0]
    assert cube.axes[-1].kind == "variables"
    assert np.array_equal(cube.values[..., 0], ocean.sst, equal_nan=True)
    assert np.array_equal(cube.values[..., 1], ocean.pressure.transpose(*DIMS), equal_nan=True)


def test_series_that_were_never_observed_stay_empty_unless_only_includes_them(ocean):
    result = fill(ocean)
    assert (result.filled.sst.isnull() == (ocean.sea == 0)).all()
    xr.testing.assert_identical(result.filled.depth, ocean.depth)
    assert "104 in series that were never observed" in str(result)

    ocean["sea"][0, 1] = 1
    for result in (fill(ocean, only="sea"), fill(ocean, skip=ocean.sea[::-1].T == 0)):
        assert (result.filled.sst.isnull() == (ocean.sea == 0)).all()
        assert result.filled.wind.notnull().all()
    with pytest.raises(tenfill.InputError, match="--only sea"):
        fill(ocean, skip="sea")


def test_marks_without_labels_go_by_shape_and_marks_on_another_grid_are_refused(ocean):
    result = fill(ocean, only=ocean.sea.values, variables=["sst", "pressure", "wind"])
    assert (result.filled.pressure.isnull() == (ocean.sea == 0)).all()
    with pytest.raises(tenfill.InputError, match="other lat"):
        fill(ocean, only=ocean.sea.assign_coords(lat=ocean.lat + 0.1))


def test_each_variable_has_its_own_error_and_bounds(ocean):
    result = tenfill.fill(ocean[["sst", "pressure"]], effort="quick", bounds={"sst": (None, 16)})
    assert result.filled.sst.where(result.gaps.sst).max() == 16
    for each in result.summary()["variables"]:
        std = result.std[each["name"]].where(result.gaps[each["name"]])
        assert each["rmse"] == pytest.approx(float((std**2).mean() ** 0.5), rel=1e-4)
    assert "degC" in str(result)


def test_one_saved_model_serves_every_grid_of_a_dataset(ocean, tmp_path):
    first = fill(ocean)
    first.model.save(tmp_path / "model.json")
    again = tenfill.fill(ocean, method=tenfill.Model.load(tmp_path / "model.json"))
    xr.testing.assert_allclose(again.filled.drop_vars("source"), first.filled.drop_vars("source"), rtol=1e-4)


def test_decoded_and_undecoded_data_get_the_same_fills(ocean):
    ocean.sst.encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 20.0, "_FillValue": -32767}
    stored = xr.Dataset(xr.conventions.cf_encoder(ocean[["sst"]].variables, {})[0])
    raw, decoded = fill(stored).filled, fill(xr.decode_cf(stored)).filled
    assert raw.sst.dtype == np.int16
    xr.testing.assert_allclose(xr.decode_cf(raw), decoded, atol=0.0051)


def test_values_outside_the_valid_range_are_gaps_only_as_a_file_gave_them():
    data = xr.DataArray([1.0, 2, 300, 4, np.nan, 6], dims="x", attrs={"valid_range": [0.0, 100.0]})
    assert fill(data).filled[2] == 300
    data.encoding = {"dtype": np.dtype("f8")}
    assert fill(data).filled[2] == pytest.approx(3, abs=0.2)


def test_differences_respect_uneven_coordinates():
    depth = np.array([200.0, 100, 50, 12, 10, 5, 0])
    data = xr.DataArray(np.where(depth == 12, np.nan, depth), {"depth": depth})
    assert fill(data).filled[3] == pytest.approx(12, abs=2)


def test_even_coordinates_in_single_precision_and_codes_give_no_positions():
    coords = {"station": [3, 40, 41, 900], "lat": np.arange(34.01, 36, 0.02).astype("f4")}
    station, lat = problems(xr.DataArray(np.ones((4, 100)), coords))[0].axes
    assert (station.kind, station.positions, lat.kind, lat.positions) == ("unknown", None, "ordered", None)


def test_times_out_of_order_give_the_same_fills(ocean):
    order = {"time": [3, 0, 5, 1, 4, 2]}
    xr.testing.assert_identical(fill(ocean.isel(order)).filled, fill(ocean).filled.isel(order))


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_hours_are_folded_by_the_day(calendar):
    hours = np.delete(np.arange(24 * 6), 40)
    truth = np.sin(hours * np.pi / 12)[:, None] + np.arange(3)
    time = ("time", hours, {"units": "hours since 2020-01-01", "calendar": calendar})
    data = xr.Dataset({"v": (("time", "site"), truth.copy())}, {"time": time})
    data.v[70, 1] = np.nan
    for form in (data, xr.decode_cf(data)):
        assert problems(form)[0].values.shape == (6, 24, 3)
        np.testing.assert_allclose(fill(form).filled.v, truth, atol=0.1)


def test_an_axis_can_be_declared_to_be_time(ocean):
    data = ocean.sst.drop_vars("time").rename(time="pass")
    assert not fill(data).left.any()
    assert fill(data, axes={"pass": "time"}).left.sum() == 48


def test_a_nullable_column_from_pandas_keeps_its_type():
    counts = pd.DataFrame({"n": pd.array([10, None, 30, 40], "Int64")}).to_xarray()
    filled = fill(counts).filled.n
    assert (filled.dtype, filled.values.tolist()) == (counts.n.dtype, [10, 20, 30, 40])
