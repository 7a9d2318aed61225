import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import tenfill
from tenfill import io
from tenfill.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

COMPANIONS = {"filled": lambda data: data[["sst"]].isnull(), "std": lambda data: data[["sst"]].isnull() * 0.5}
PACKED = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 10.0, "_FillValue": -32768}


@pytest.fixture
def dataset(rng):
    sst = np.where(rng.random((4, 5)) < 0.3, np.nan, rng.integers(500, 1500, (4, 5)) / 100)
    return xr.Dataset(
        {"sst": (("time", "x"), sst, {"units": "K"}), "land": ("x", np.arange(5, dtype="i4")), "crs": 0.0},
        {"time": xr.date_range("2020-01-01", periods=4), "lat": ("x", np.linspace(0, 1, 5))},
        {"title": "kept"},
    )


def fill_sst(value):
    return lambda data: data.assign(sst=data.sst.fillna(value))


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF4", 2, 3])
def test_only_the_gaps_change_and_a_fill_never_wraps(tmp_path, rewrite, dataset, version):
    path = tmp_path / ("in.zarr" if version in (2, 3) else "in.nc")
    if version in (2, 3):
        dataset.to_zarr(path, zarr_format=version, encoding={"sst": PACKED | {"chunks": (3, 2)}})
    else:
        dataset.to_netcdf(path, format=version, encoding={"sst": PACKED | {"zlib": version == "NETCDF4"}})
    xr.testing.assert_identical(io.read(path).parts[""], xr.load_dataset(path))

    out = rewrite(path, -1e6, companions=COMPANIONS)
    given, written = (xr.load_dataset(file, decode_cf=False) for file in (path, out))
    given.sst.values[given.sst == -32768] = -32767
    xr.testing.assert_identical(written.drop_vars(["sst_filled", "sst_std"]), given)
    assert written.sst.encoding | {"source": 0} == given.sst.encoding | {"source": 0}
    decoded = xr.load_dataset(out)
    assert np.array_equal(decoded.sst_filled, dataset.sst.isnull())
    assert np.array_equal(decoded.sst_std, dataset.sst.isnull() * 0.5)
    assert decoded.sst_std.units == "K"


@pytest.mark.parametrize(
    ("dtype", "attrs", "stored", "fill"),
    [
        ("f4", {}, [1, 2, netCDF4.default_fillvals["f4"]], 7),
        ("f4", {"least_significant_digit": 1}, [1.234, 2, netCDF4.default_fillvals["f4"]], 7),
        ("f4", {"missing_value": np.float32(-99.9)}, [1, 2, -99.9], -99.9),
        ("i2", {"scale_factor": 0.5}, [0, 100, -32767], -32767 / 2),
        ("u2", {"scale_factor": 0.5}, [0, 100, 65535], 65535 / 2),
        ("i2", {"add_offset": 0.5}, [0, 100, -32767], -32766.5),
        ("i1", {"_Unsigned": "true", "missing_value": np.int8(-1)}, [1, -56, -1], 300),
        ("i1", {"_Unsigned": "True", "missing_value": np.int8(-1)}, [1, -56, -1], 300),
    ],
)
def test_gaps_are_those_that_netcdf4_masks_and_none_remain(tmp_path, rewrite, dtype, attrs, stored, fill):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("sst", dtype, "x")[:] = stored
        file["sst"].setncatts(attrs)
    with netCDF4.Dataset(tmp_path / "in.nc") as file:
        given = file["sst"][:]
    assert given.mask.tolist() == [False, False, True]
    np.testing.assert_array_equal(
        io.read(tmp_path / "in.nc").parts[""].sst, given.astype(float).filled(np.nan)
    )
    with netCDF4.Dataset(rewrite(tmp_path / "in.nc", fill)) as file:
        assert file["sst"][:].count() == 3
        assert file["sst"].ncattrs() == list(attrs)
        assert file["sst"][:2].tolist() == given[:2].tolist()


@pytest.mark.parametrize("name", ["in.nc", "in.zarr"])
def test_groups_are_parts_with_their_parents_coordinates(tmp_path, rewrite, dataset, name):
    spectrum = dataset[["sst"]].drop_vars("time") * 1j
    tree = xr.DataTree.from_dict({"/": xr.Dataset(coords={"time": dataset.time}), "/day/radar": spectrum})
    settings = {"auto_complex": True} if name == "in.nc" else {}
    (tree.to_netcdf if settings else tree.to_zarr)(tmp_path / name, **settings)
    parts = io.read(tmp_path / name).parts
    assert list(parts) == ["day/radar"]
    assert np.array_equal(parts["day/radar"].time, dataset.time)
    out = xr.load_dataset(
        rewrite(tmp_path / name, fill_sst(2j), companions=COMPANIONS), group="day/radar", **settings
    )
    assert np.array_equal(out.sst, spectrum.sst.fillna(2j))
    assert np.array_equal(out.sst_filled, dataset.sst.isnull())


def test_cells_outside_the_valid_range_are_filled_within_it(tmp_path, rewrite):
    stored = np.array([70, 80, 90, 100, 100, 120, 100, 100, 90, -1], "i2")
    attrs = {"scale_factor": np.float32(0.1), "valid_range": np.array([0, 100], "i2"), "_FillValue": -1}
    xr.Dataset({"sst": ("x", stored, attrs)}).to_netcdf(tmp_path / "in.nc")
    out = rewrite(tmp_path / "in.nc", lambda data: tenfill.fill(data, method="smooth").filled)
    with netCDF4.Dataset(out) as file:
        file.set_auto_scale(False)
        assert file["sst"][:].count() == 10
        assert np.flatnonzero(file["sst"][:] != stored).tolist() == [5, 9]


def test_bytes_that_are_declared_signed_take_a_negative_fill(tmp_path, rewrite):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("sst", "u1", "x", fill_value=128)[:] = [5, 250, 128]
        file["sst"].setncattr("_Unsigned", "false")
    assert xr.load_dataset(rewrite(tmp_path / "in.nc", -3)).sst.values.tolist() == [5, -6, -3]


@pytest.mark.parametrize("lazy_above", [None, 1])
def test_a_fill_is_never_the_fill_value_of_a_bare_zarr_array(tmp_path, lazy_above):
    values = np.tile(np.array([4, 5, 6], "i2"), (8, 4))
    zarr.create_array(tmp_path / "in.zarr", data=values, fill_value=5)
    source = io.read(tmp_path / "in.zarr", io.ReadOptions(lazy_above=lazy_above))
    filled = tenfill.fill(source.hinted(""), method="smooth").filled
    source.write(tmp_path / "out.zarr", {"": io.Update(filled)})
    assert set(zarr.open_array(tmp_path / "out.zarr")[...].flat) == {4, 6}


def test_times_that_no_calendar_decodes_stay_numbers(tmp_path, dataset):
    months = ("time", np.arange(4.0), {"units": "months since 2000-01-01"})
    dataset.assign_coords(time=months).to_netcdf(tmp_path / "in.nc")
    assert io.read(tmp_path / "in.nc").parts[""].time.values.tolist() == [0, 1, 2, 3]


def test_a_broken_download_is_not_read_as_zeros(tmp_path):
    xr.Dataset({"sst": ("x", np.ones(1000))}).to_netcdf(tmp_path / "in.nc", format="NETCDF3_CLASSIC")
    (tmp_path / "in.nc").write_bytes((tmp_path / "in.nc").read_bytes()[:4000])
    with pytest.raises(InputError, match="shorter than its header"):
        io.read(tmp_path / "in.nc")


def test_chunks_are_read_only_when_asked_for(tmp_path, dataset):
    dataset.to_zarr(tmp_path / "in.zarr", zarr_format=2, encoding={"sst": {"chunks": (2, 5)}})
    (tmp_path / "in.zarr/sst/1.0").write_text("unreadable")
    lazy = io.read(tmp_path / "in.zarr").parts[""].chunk(time=2)
    np.testing.assert_array_equal(lazy.sst[:2], dataset.sst[:2])
    with pytest.raises((RuntimeError, ValueError)):
        lazy.sst[2:].compute()


def test_zarrs_default_fill_value_of_zero_is_data(tmp_path):
    group = zarr.create_group(tmp_path / "in.zarr", zarr_format=2)
    group.create_array("rain", data=np.array([0.0, 2]), fill_value=0, attributes={"_ARRAY_DIMENSIONS": ["x"]})
    assert io.read(tmp_path / "in.zarr").parts[""].rain.values.tolist() == [0, 2]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["", "images/raw"])
def test_zarr_without_named_axes_is_filled_as_arrays(tmp_path, rewrite, version, name):
    values = np.array([[5, -1], [0, 7]], "i2")
    zarr.create_array(
        tmp_path / "in.zarr", name=name or None, data=values, fill_value=-1, zarr_format=version
    )
    out = rewrite(
        tmp_path / "in.zarr", lambda data: data.filled(9), companions={"filled": np.ma.getmaskarray}
    )
    assert zarr.open_array(out / name)[...].tolist() == [[5, 9], [0, 7]]
    flags = out / f"{name}_filled" if name else tmp_path / "out_filled.zarr"
    assert np.array_equal(zarr.open_array(flags), values == -1)


@pytest.mark.parametrize("lazy_above", [None, 1])
def test_lists_of_varying_length_are_copied(tmp_path, rewrite, lazy_above):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("v", "f4", "x")[:] = [1, np.nan, 3]
        lists = file.createVariable("lists", file.createVLType("i4", "list"), "x")
        for index in range(3):
            lists[index] = np.arange(index + 1, dtype="i4")
    out = rewrite(
        tmp_path / "in.nc", lambda data: tenfill.fill(data, method="smooth").filled, lazy_above=lazy_above
    )
    with netCDF4.Dataset(out) as file:
        assert file["v"][1] == pytest.approx(2, abs=0.1)
        assert file["lists"][2].tolist() == [0, 1, 2]


@pytest.mark.parametrize("version", [2, 3])
def test_the_levels_of_a_pyramid_are_filled_and_its_labels_are_not(tmp_path, rewrite, version):
    image, group = (
        np.arange(16, dtype="u2").reshape(4, 4),
        zarr.create_group(tmp_path / "in.zarr", zarr_format=version),
    )
    said, names = {"image-label": {}}, {"dimension_names": ("y", "x")} if version == 3 else {}
    cells = group.create_group("labels/cells", attributes={"ome": said} if version == 3 else said)
    for owner, name, values in ((group, "0", image), (group, "1", image[::2, ::2]), (cells, "0", image)):
        owner.create_array(name, data=values, **names)
    out = zarr.open_group(rewrite(tmp_path / "in.zarr", 7, missing=0))
    assert [out[name][0, 0] for name in ("0", "1", "labels/cells/0")] == [7, 7, 0]


def test_no_chunk_is_left_undefined(tmp_path, rewrite):
    settings = {
        "chunks": (2,),
        "fill_value": None,
        "zarr_format": 2,
        "attributes": {"_ARRAY_DIMENSIONS": ["x"]},
    }
    zarr.create_array(tmp_path / "in.zarr", name="sst", data=np.array([0, np.nan, 2, 3]), **settings)
    out = rewrite(tmp_path / "in.zarr", 0, companions=COMPANIONS)
    assert all((out / name / chunk).exists() for name in ("sst", "sst_filled") for chunk in "01")


@pytest.mark.parametrize(("version", "said"), [(3, -9999.0), (3, "AAAAAICHw8A="), (2, -9999.0)])
def test_a_zarr_attribute_marks_gaps_in_either_spelling(tmp_path, version, said):
    names = {"dimension_names": ["x"]} if version == 3 else {}
    attributes = {"_FillValue": said} | ({} if names else {"_ARRAY_DIMENSIONS": ["x"]})
    values = np.array([0, -9999.0])
    zarr.create_array(
        tmp_path / "in.zarr", name="v", data=values, attributes=attributes, zarr_format=version, **names
    )
    np.testing.assert_array_equal(io.read(tmp_path / "in.zarr").parts[""].v, [0, np.nan])
