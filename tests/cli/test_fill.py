import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image, ImageOps

SMOOTH = "--method smooth"


def test_gaps_are_filled_and_summarised(tenfill, wave):
    printed = tenfill(f"fill in.npy -o out.npy {SMOOTH} --workers 1")
    wave.check(np.load("out.npy"))
    assert f"Filled {wave.gaps.sum()} of 720" in printed
    assert "Wrote out.npy" in printed


def test_flags_errors_report_and_model_are_written_on_request(tenfill, wave):
    extras = "--flags --std --report report.svg --save-model model.json --json"
    summary = json.loads(tenfill(f"fill in.npy -o out.npy --effort quick {extras}"))
    assert set(summary["written"]) == {path.name for path in Path().iterdir()} - {"in.npy"}
    np.testing.assert_array_equal(np.load("out_filled.npy"), wave.gaps)
    std = np.load("out_std.npy")
    np.testing.assert_array_equal(std > 0, wave.gaps)
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(std[wave.gaps] ** 2)))
    assert "<svg" in Path("report.svg").read_text()
    tenfill("fill in.npy -o again.npy --model model.json")
    wave.check(np.load("again.npy"))


def test_complete_data_comes_back_with_no_error(tenfill, wave):
    np.save("whole.npy", wave.truth)
    assert "no gaps" in tenfill("fill whole.npy -o out.npy --std --flags --report report.png")
    np.testing.assert_array_equal(np.load("out.npy"), wave.truth)
    np.testing.assert_array_equal(np.load("out_std.npy"), np.zeros(wave.truth.shape))


def test_an_error_that_cannot_be_measured_is_written_as_nan(tenfill):
    np.save("one.npy", [np.nan, 3.0, np.nan])
    tenfill("fill one.npy -o out.npy --std")
    np.testing.assert_array_equal(np.load("out_std.npy"), [np.nan, 0, np.nan])


def test_a_sentinel_stops_the_command_until_it_is_settled(tenfill, wave):
    marked = np.where(wave.gaps, -9999, wave.truth)
    np.save("marked.npy", marked)
    assert "--missing -9999" in tenfill(f"fill marked.npy -o out.npy {SMOOTH}", 2)
    tenfill(f"fill marked.npy -o out.npy {SMOOTH} --missing -9999")
    wave.check(np.load("out.npy"))
    tenfill(f"fill marked.npy -o same.npy {SMOOTH} --missing none")
    np.testing.assert_array_equal(np.load("same.npy"), marked)


@pytest.mark.parametrize("cells", ["gaps.npy", "marks.npz:holes", "marks.nc", "marks.nc:holes"])
def test_a_file_marks_the_gaps(tenfill, wave, cells):
    np.save("zeros.npy", np.nan_to_num(wave.given))
    np.save("gaps.npy", wave.gaps * 255)
    np.savez("marks.npz", holes=wave.gaps, others=~wave.gaps)
    xr.Dataset({"holes": (("y", "x", "time"), wave.gaps.astype("i1"))}).to_netcdf("marks.nc")
    tenfill(f"fill zeros.npy -o out.npy {SMOOTH} --gaps {cells}")
    wave.check(np.load("out.npy"))


def test_one_painted_picture_marks_the_gaps_of_a_folder(tenfill, wave):
    frames, gaps = wave.truth.astype(np.uint8), wave.gaps[..., 0]
    Path("frames").mkdir()
    for index in range(6):
        Image.fromarray(frames[..., index] * ~gaps).save(f"frames/{index}.png")
    Image.fromarray(gaps).convert("RGB").save("gaps.png")
    tenfill(f"fill frames -o filled {SMOOTH} --gaps gaps.png")
    filled = np.stack([Image.open(f"filled/{index}.png") for index in range(6)], axis=-1)
    np.testing.assert_array_equal(filled[~gaps], frames[~gaps])
    assert np.abs(filled.astype(int) - frames)[gaps].mean() < 2


@pytest.mark.parametrize("choice", ["--only sea", "--skip land"])
@pytest.mark.parametrize("suffix", [".nc", ".npz"])
def test_a_variable_says_where_to_fill(tenfill, wave, choice, suffix):
    sea = np.ones((12, 10), "i1")
    sea[:2] = 0
    dims = ("y", "x", "time")
    arrays = {"a": wave.given, "b": wave.given, "sea": sea, "land": 1 - sea}
    np.savez("in.npz", **arrays)
    xr.Dataset({name: (dims[: array.ndim], array) for name, array in arrays.items()}).to_netcdf("in.nc")
    tenfill(f"fill in{suffix} -o out{suffix} {SMOOTH} --var a {choice}")
    out = xr.load_dataset("out.nc") if suffix == ".nc" else dict(np.load("out.npz"))
    np.testing.assert_array_equal(np.isnan(out["a"]), wave.gaps & (sea == 0)[..., None])
    np.testing.assert_array_equal(out["b"], wave.given)


def test_each_array_of_an_archive_has_its_own_bounds_summary_and_model(tenfill, wave):
    np.savez("in.npz", a=wave.given, b=wave.given[..., 0], whole=wave.truth)
    options = "--effort quick --bounds b=,55 --std --save-model model.json --json"
    parts = json.loads(tenfill(f"fill in.npz -o out.npz {options}"))["parts"]
    assert [part["filled"] for part in parts.values()] == [wave.gaps.sum(), wave.gaps[..., 0].sum(), 0]
    tenfill("fill in.npz -o again.npz --model model.json")
    with np.load("out.npz") as out, np.load("again.npz") as again:
        wave.check(out["a"])
        wave.check(again["a"])
        assert out["b"][wave.gaps[..., 0]].max() == 55
        assert not out["whole_std"].any()
        assert np.isfinite(again["b"]).all()


def test_a_long_table_gets_its_rows_and_keeps_its_long_outages(tenfill):
    days = pd.date_range("2024-01-01", periods=20).strftime("%Y-%m-%d")
    rows = [
        [day, site, f"{10 + step + 3 * len(site)}.5"] for site in ("a", "bb") for step, day in enumerate(days)
    ]
    for index in (3, 10, 11, 12, 13):
        rows[index][2] = "ERR"
    del rows[25]
    pd.DataFrame(rows, columns=["day", "site", "level"]).to_csv("in.csv", index=False)
    options = "--key day --key site --missing ERR --max-gap 2d --add-rows --flags --json"
    summary = json.loads(tenfill(f"fill in.csv -o out.csv {SMOOTH} {options}"))
    assert (summary["filled"], summary["left"]) == (2, 4)
    out = pd.read_csv("out.csv", na_values="ERR")
    assert (len(out), out.level.isna().sum(), out.level_filled.sum()) == (40, 4, 2)


def test_what_the_reader_knows_reaches_the_fill(tenfill):
    rows = [f"01/0{month}/2024,{value}" for month, value in enumerate([-0.2, -0.1, 0.0, 0.1, 0.2], 1)]
    Path("in.csv").write_text("\n".join(["date,a", *rows]))
    tenfill(f"fill in.csv -o out.csv {SMOOTH} --day-first --missing 0")
    assert abs(pd.read_csv("out.csv").a[2]) == 0.1


def test_denoising_brings_observed_cells_nearer_the_truth(tenfill, wave):
    noise = np.random.default_rng(1).normal(0, 3, wave.truth.shape)
    np.save("noisy.npy", wave.given + noise)
    tenfill("fill noisy.npy -o out.npy --denoise --effort quick")
    assert (np.load("out.npy") - wave.truth)[~wave.gaps].std() < 0.8 * noise.std()


def test_only_force_replaces_a_file(tenfill, wave):
    Path("out.npy").write_text("mine")
    assert "--force" in tenfill(f"fill in.npy -o out.npy {SMOOTH}", 2)
    assert Path("out.npy").read_text() == "mine"
    tenfill(f"fill in.npy -o out.npy {SMOOTH} --force")
    wave.check(np.load("out.npy"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o nowhere/out.npy", "does not exist"),
        ("-o in.npy --force", "input"),
        ("-o out.csv", ".npy"),
        ("-o out.npy --report report.doc", ".png"),
        ("-o out.npy --report nowhere/report.png", "does not exist"),
        ("-o out.npy --save-model in.npy --force", "overlap"),
        ("-o out.npy --save-model out.npy", "overlap"),
        ("-o out.npy --std --method snn", "--method auto"),
        ("-o out.npy --draws 2 --method smooth", "--method auto"),
        ("-o out.npy --model model.json --method snn", "one of them"),
    ],
)
def test_outputs_are_checked_before_the_input_is_read(tenfill, options, cause):
    Path("in.npy").write_text("unreadable")
    assert cause in tenfill(f"fill in.npy {options}", 2)
    assert Path("in.npy").read_text() == "unreadable"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.npy", "does not exist"),
        ("broken.npy", "Cannot read"),
        ("empty.npy", "No cell is observed"),
        ("infinite.npy", "infinit"),
        ("in.npy --gaps empty.npy", "shape"),
        ("in.npy --gaps absent.npy", "neither a file nor a variable"),
        ("in.npy --missing empty.npy", "--gaps"),
        ("in.npy --missing low", "not a number"),
        ("in.npy --method magic", "trbo-equal"),
        ("in.npy --model broken.npy", "model"),
        ("in.npy --var sst", "no variable 'sst'"),
        ("in.npy --bounds 5", "0,100"),
        ("in.npy --bounds 5,1", "lower one first"),
        ("in.npy --bounds sst=0,1", "no variable 'sst'"),
        ("in.npy --max-gap soon", "6h"),
        ("in.npy --axes time,y", "has 3"),
        ("in.npy --workers 0", "--workers"),
        ("in.npy --device abacus", "abacus"),
        ("in.npy --mising 0", "--missing"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(tenfill, wave, arguments, cause):
    Path("broken.npy").write_text("not an array")
    np.save("empty.npy", np.full((3, 4), np.nan))
    np.save("infinite.npy", np.where(wave.truth > 68, np.inf, wave.given))
    before = set(Path().iterdir())
    assert cause in tenfill(f"fill {arguments} -o out.npy", 2)
    assert set(Path().iterdir()) == before


def test_a_marker_may_belong_to_one_column_or_array(tenfill, wave):
    Path("in.csv").write_text("t,a,b\n1,98,97\n2,99,99\n3,98,<=LOD\n4,98,97\n")
    tenfill(f"fill in.csv -o out.csv {SMOOTH} --missing a=99 --missing <=LOD")
    assert Path("out.csv").read_text().startswith("t,a,b\n1,98,97\n2,98,99\n3,98,9")
    assert "no variable 'c'" in tenfill("fill in.csv -o no.csv --missing c=99 --missing <=LOD", 2)
    zeros = np.nan_to_num(wave.given)
    np.savez("in.npz", a=zeros, b=zeros)
    tenfill(f"fill in.npz -o out.npz {SMOOTH} --missing a=0")
    wave.check(np.load("out.npz")["a"])
    np.testing.assert_array_equal(np.load("out.npz")["b"], zeros)


@pytest.mark.parametrize("cells", ["qc=cloud", "in.nc:qc=cloud"])
def test_quality_bits_mark_gaps_by_their_meaning(tenfill, wave, cells):
    flags = (wave.gaps * 4 + 1).astype("u1"), {"flag_masks": [1, 4], "flag_meanings": "valid cloud"}
    dims = ("z", "y", "x")
    xr.Dataset({"v": (dims, wave.truth + 9 * wave.gaps), "qc": (dims, *flags)}).to_netcdf("in.nc")
    tenfill(f"fill in.nc -o out.nc {SMOOTH} --gaps {cells}")
    wave.check(xr.load_dataset("out.nc").v.values)
    assert "valid, cloud" in tenfill(f"fill in.nc -o no.nc --gaps {cells}y", 2)


def test_gaps_in_the_rest_of_a_file_are_counted(tenfill, wave):
    np.savez("in.npz", a=wave.truth, b=wave.given)
    groups = {name: xr.Dataset({name: ("x", np.load("in.npz")[name].ravel())}) for name in "ab"}
    xr.DataTree.from_dict(groups).to_netcdf("in.nc")
    with pd.ExcelWriter("in.xlsx") as book:
        for name, group in groups.items():
            group.to_dataframe().to_excel(book, sheet_name=name)
    for suffix, cure in ((".npz", "--var"), (".nc", "--var"), (".xlsx", "--sheet")):
        printed = tenfill(f"fill in{suffix} -o out{suffix} {SMOOTH} --var a")
        assert f"Gaps left empty: {wave.gaps.sum()} in other" in printed
        assert cure in printed


@pytest.mark.parametrize("orientation", range(2, 9))
def test_marks_are_painted_over_a_photograph_as_it_is_shown(tenfill, orientation):
    pixels, exif = np.full((6, 9), 100, np.uint8), Image.Exif()
    pixels[1, 2], exif[274] = 255, orientation
    Image.fromarray(pixels).save("in.png", exif=exif)
    Image.fromarray(np.asarray(ImageOps.exif_transpose(Image.open("in.png"))) == 255).save("marks.png")
    tenfill(f"fill in.png -o out.png {SMOOTH} --gaps marks.png")
    assert (np.asarray(Image.open("out.png")) == 100).all()


def test_the_positions_of_a_track_are_counted_and_filled_when_named(tenfill):
    track = {"lat": ("time", [48.0, 48.1, np.nan, 48.3, 48.4])}
    xr.Dataset({"speed": ("time", [2.0, 3, 4, 5, 6])}, track).to_netcdf("in.nc")
    assert "1 in coordinates (lat)" in tenfill(f"fill in.nc -o out.nc {SMOOTH}")
    tenfill(f"fill in.nc -o named.nc {SMOOTH} --var lat")
    assert xr.load_dataset("named.nc").coords["lat"][2] == pytest.approx(48.2, abs=0.01)


def test_gaps_in_text_are_counted_however_they_are_spelled(tenfill):
    Path("in.csv").write_text("t,v,sky\n1,2.5,sun\n2,3.5,NA\n3,4.5,\n4,5.5,none\n")
    assert "Gaps left empty: 2 in categories" in tenfill("fill in.csv -o out.csv")
