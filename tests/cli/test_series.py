import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

import tenfill as library
from tenfill.cli import large
from tenfill.io import guard

DAYS = pd.to_datetime(["2024-01-29", "2024-01-30", "2024-01-31", "2024-02-01", "2024-02-04", "2024-02-05"])
PLAIN = "--method smooth"


@pytest.fixture
def cube(wave):
    """With two days missing, a pixel of land, and a map that never changes."""
    sst = wave.given.transpose(2, 0, 1).copy()
    sst[:, 0, 0] = np.nan
    variables = {"sst": (("time", "y", "x"), sst, {"units": "K"}), "depth": (("y", "x"), wave.truth[..., 0])}
    return xr.Dataset(variables, {"time": DAYS, "y": np.arange(12.0), "x": np.arange(10.0)})


def expected(cube):
    return library.fill(cube, method="smooth").filled.sst.values


def save(cube, cut=lambda day: day, name="{:%d-%m-%Y}.nc"):
    """Under names that sort wrongly."""
    files = [Path("in", name.format(day, at)) for at, day in enumerate(DAYS)]
    for at, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        cut(cube.isel(time=[at])).to_netcdf(file)
    return [file.relative_to("in") for file in files]


def stack(folder, names, variable="sst"):
    return np.concatenate(
        [xr.load_dataset(folder / name)[variable].values.reshape(-1, 12, 10) for name in names]
    )


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def undated(day):
    return day.squeeze("time", drop=True)


LAYOUTS = {
    "a dimension": (lambda day: day, "{0:%a}{0:%d}.nc"),
    "a scalar": (lambda day: day.squeeze("time"), "{0:%a}{0:%d}.nc"),
    "the name": (undated, "{:%d-%m-%Y}.nc"),
    "the name, beside a dummy": (lambda day: day.assign_coords(time=DAYS[:1]), "{:%d%b%Y}.nc"),
    "an attribute": (
        lambda day: undated(day).assign_attrs(time_coverage_start=str(day.time.values[0])),
        "{0:%a}{0:%d}.nc",
    ),
    "a number": (undated, "day{:%j}.nc"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_are_filled_as_their_cube_is_wherever_their_time_is(tenfill, cube, layout):
    names = save(cube, *LAYOUTS[layout])
    before = contents("in")
    assert "Joined 6 files along time" in tenfill(f"fill in -o out {PLAIN} --flags")
    np.testing.assert_array_equal(stack("out", names), expected(cube))
    assert contents("in") == before
    old, new = (xr.load_dataset(folder / names[2]) for folder in ("in", "out"))
    xr.testing.assert_identical(new[list(old)].where(old.notnull()), old)
    np.testing.assert_array_equal(new.sst_filled, old.sst.isnull() & new.sst.notnull())
    assert sorted(Path("out").iterdir()) == sorted("out" / name for name in names)


@pytest.mark.parametrize("tiled", [False, True])
def test_files_of_several_steps_are_joined_by_their_times(tenfill, cube, monkeypatch, tiled):
    monkeypatch.setattr(large, "LARGE", 600 if tiled else large.LARGE)
    for name, steps in {"b.nc": slice(4), "a.nc": slice(4, 6)}.items():
        cube.isel(time=steps).to_netcdf(name)
    tenfill(f"fill a.nc b.nc -o out {PLAIN}")
    np.testing.assert_allclose(stack(Path("out"), ["b.nc", "a.nc"]), expected(cube), rtol=1e-6)
    assert sorted(file.name for file in Path("out").iterdir()) == ["a.nc", "b.nc"]


def test_files_of_one_name_keep_the_folders_that_date_them(tenfill, cube):
    names = save(cube, undated, "{:%Y/%m/%d}/sst.nc")
    tenfill(f"fill in/**/*.nc -o out {PLAIN}")
    np.testing.assert_array_equal(stack("out", [name.relative_to("2024") for name in names]), expected(cube))


def test_history_informs_and_is_neither_written_nor_counted(tenfill, cube):
    names = save(cube)
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    summary = json.loads(tenfill(f"fill in/{names[5]} --history in -o out {PLAIN} --json"))
    np.testing.assert_array_equal(stack("out", names[5:]), expected(cube)[5:])
    assert sorted(contents("out")) == [Path("out", names[5]), Path("out/notes.txt")]
    sst, gaps = summary["variables"][0], int(cube.sst[5].isnull().sum())
    assert (sst["observed"], sst["filled"], sst["left"]) == (120 - gaps, gaps - 1, 1)
    assert summary["series"]["history"] == 5

    tenfill(f"fill in/{names[5]} -o one.nc --history {' '.join(f'in/{name}' for name in names[:5])} {PLAIN}")
    np.testing.assert_array_equal(xr.load_dataset("one.nc").sst, expected(cube)[5:])
    assert "Put IN before" in tenfill(f"fill --history in in/{names[5]} -o two.nc", 2)


@pytest.mark.parametrize("tiled", [False, True])
def test_each_file_keeps_its_own_packing(tenfill, cube, monkeypatch, tiled):
    """As where each is packed to its own range, which then cannot hold every fill."""
    monkeypatch.setattr(large, "LARGE", 600 if tiled else large.LARGE)
    cube["sst"] = cube.sst.where((cube.sst < 64) | (cube.time != DAYS[2]))

    def packed(day):
        low, high = float(day.sst.min()), float(day.sst.max())
        day.sst.encoding = {
            "dtype": "i2",
            "scale_factor": (high - low) / 65532,
            "add_offset": (low + high) / 2,
            "_FillValue": 32767,
        }
        return day

    names = save(cube, packed)
    tenfill(f"fill in -o out {PLAIN}")
    old, new, meant = stack("in", names), stack("out", names), expected(cube)
    np.testing.assert_array_equal(new[~np.isnan(old)], old[~np.isnan(old)])
    ends = (end(old, axis=(1, 2), keepdims=True) for end in (np.nanmin, np.nanmax))
    np.testing.assert_allclose(new, meant.clip(*ends), atol=0.01)
    assert np.nanmax(meant[2]) > np.nanmax(old[2]) + 1


def test_a_variable_that_a_file_lacks_is_not_added_to_it(tenfill, cube):
    cube["air"] = cube.sst + 1
    names = save(cube, lambda day: day.drop_vars("air") if day.time == DAYS[0] else day)
    summary = json.loads(tenfill(f"fill in -o out {PLAIN} --json"))
    assert "air" not in xr.load_dataset("out" / names[0])
    filled = np.isnan(stack("in", names[1:], "air")) & ~np.isnan(stack("out", names[1:], "air"))
    assert [each["filled"] for each in summary["variables"] if each["name"] == "air"] == [filled.sum()]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda day: day.assign_coords(x=day.x + 0.5), "other x"),
        (lambda day: day.isel(y=slice(None, None, -1)), "other y"),
        (lambda day: day.drop_vars("x").isel(x=slice(5)), "one grid"),
        (lambda day: day.assign(sst=day.sst.assign_attrs(units="degC")), "one unit"),
        (lambda day: day.assign_coords(time=DAYS[:1]), "same time"),
    ],
)
def test_files_that_are_not_one_cube_are_refused(tenfill, cube, change, cause):
    save(cube, lambda day: change(day) if day.time == DAYS[3] else day, "{0:%a}{0:%d}.nc")
    assert cause in tenfill("fill in -o out", 2)
    assert not Path("out").exists()


def test_no_output_replaces_an_input_or_an_earlier_output(tenfill, cube):
    names = save(cube)
    Path("link").symlink_to("in")
    for output in ("-o in", "-o link", f"--history in -o in/{names[1]}"):
        assert "change an input" in tenfill(
            f"fill in/{names[0]} {f'in/{names[1]}' * ('history' not in output)} {output} --force", 2
        )
    assert "Name a folder" in tenfill("fill in -o out.nc", 2)
    assert "neither" in tenfill(f"fill in/{names[0]} in.npy -o out", 2)
    tenfill(f"fill in -o in/filled {PLAIN}")
    assert "--force" in tenfill(f"fill in -o in/filled {PLAIN}", 2)


def test_no_file_is_written_unless_all_are(tenfill, cube, monkeypatch):
    names = save(cube)

    def verify(path, *_):
        if path.name == names[3].name:
            raise guard.mismatch(path, "a fault")

    monkeypatch.setattr(guard, "verify", verify)
    assert "a fault" in tenfill(f"fill in -o out {PLAIN}", 2)
    assert sorted(Path().iterdir()) == [Path("in"), Path("in.npy")]


def maps(cube, name="{:%d%b%Y}.tif", west=lambda at: 0):
    Path("in").mkdir()
    for at, day in enumerate(DAYS):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, west(at), 0, -30, 0)}
        with rasterio.open(
            f"in/{name.format(day)}", "w", "GTiff", 10, 12, 1, dtype="float64", nodata=-1, **place
        ) as file:
            file.write(cube.sst[at].fillna(-1).values, 1)
            file.update_tags(ACQUISITION_DATE=str(day))
    return [name.format(day) for day in DAYS]


def read_maps(folder, names):
    def read(name):
        with rasterio.open(f"{folder}/{name}") as file:
            assert file.crs == "EPSG:32633"
            return file.read(1, masked=True).astype(float).filled(np.nan)

    return np.array(list(map(read, names)))


@pytest.mark.parametrize("name", ["{:%d%b%Y}.tif", "{0:%a}{0:%d}.tif"])
def test_dated_maps_are_one_cube_that_leaves_land_alone(tenfill, cube, name):
    names = maps(cube, name)
    Path("in/notes.txt").write_text("mine")
    tenfill(f"fill in -o out {PLAIN} --flags --axes y,x,time")
    filled = read_maps("out", names)
    np.testing.assert_allclose(filled, expected(cube), rtol=2e-3)
    flags = np.isnan(cube.sst.values) & ~np.isnan(filled)
    np.testing.assert_array_equal(read_maps("out/filled", names), flags)
    np.testing.assert_array_equal(np.load("out_filled.npy"), flags.transpose(1, 2, 0))
    assert Path("out/notes.txt").exists()


def test_a_map_joins_the_days_that_are_there(tenfill, cube):
    names = maps(cube)
    for name in names[4:]:
        tenfill(f"fill in/{name} --history in/*.tif -o out {PLAIN} --flags --axes y,x,time")
    np.testing.assert_allclose(read_maps("out", names[4:]), expected(cube)[4:], rtol=2e-3)
    assert len(contents("out")) == 4


def test_maps_of_other_places_are_refused(tenfill, cube):
    maps(cube, west=lambda at: 15 * (at == 3))
    assert "another grid" in tenfill("fill in -o out", 2)
