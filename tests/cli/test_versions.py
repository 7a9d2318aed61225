import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill as library
from tenfill.cli import large

QUICK = "--effort quick"


def test_a_saved_model_gives_the_errors_intervals_and_draws_that_python_does(tenfill, wave):
    library.fill(wave.given, effort="quick").model.save("model.json")
    line = f"fill in.npy -o out.npy --model model.json --std --interval 0.8 --draws 2 --seed 3 {QUICK}"
    summary = json.loads(tenfill(f"{line} --json"))
    result = library.fill(wave.given, method=library.Model.load("model.json"), seed=3, effort="quick")
    meant = [result.filled, result.std, *result.interval(0.8), *result.draws(2, seed=3)]
    assert summary["written"] == [
        f"out{end}.npy" for end in ("", "_std", "_low", "_high", "_draw1", "_draw2")
    ]
    for file, array in zip(summary["written"], meant, strict=True):
        np.testing.assert_array_equal(np.load(file), array)
    Path("out.npy").unlink()
    Path("out_std.npy").unlink()
    assert "out_low.npy exists" in tenfill(line, 2)


def test_a_model_built_by_hand_has_nothing_to_draw(tenfill, wave):
    library.Model().save("model.json")
    assert "no --interval" in tenfill("fill in.npy -o out.npy --model model.json --interval 0.9", 2)


def test_draws_of_a_table_keep_its_observed_text(tenfill, wave):
    table = pd.DataFrame(wave.given.reshape(-1, 6)[:, :2].round(2), columns=["a", "b"])
    table.assign(note=[f"n{row}" for row in range(len(table))]).to_csv("in.csv", index=False)
    tenfill(f"fill in.csv -o out.csv --draws 2 {QUICK}")
    given, first, second = (
        pd.read_csv(f"{name}.csv", dtype=str) for name in ("in", "out_draw1", "out_draw2")
    )
    pd.testing.assert_frame_equal(first.where(given.notna()), given)
    assert first.notna().all(axis=None)
    assert (first != second).to_numpy().sum() > given.isna().to_numpy().sum() / 2


@pytest.mark.parametrize("tiled", [False, True])
def test_each_version_of_many_files_is_a_folder(tenfill, wave, monkeypatch, tiled):
    monkeypatch.setattr(large, "LARGE", 600 if tiled else large.LARGE)
    given = wave.given.transpose(2, 0, 1)
    for name, steps in {"1.nc": slice(3), "2.nc": slice(3, 6)}.items():
        xr.Dataset({"sst": (("time", "y", "x"), given[steps])}).to_netcdf(name)
    tenfill(f"fill 2.nc --history 1.nc -o out --interval 0.9 --draws 1 {QUICK}")
    assert sorted(entry.name for entry in Path("out").iterdir()) == ["2.nc", "draw1", "high", "low"]
    fill, draw, low, high = (
        xr.load_dataset(f"out/{x}/2.nc").sst.values for x in (".", "draw1", "low", "high")
    )
    gaps = np.isnan(given[3:])
    for version in (draw, low, high):
        np.testing.assert_array_equal(version[~gaps], given[3:][~gaps])
    assert (low < high)[gaps].all()
    assert 0.7 < ((low < draw) & (draw < high) & (draw != fill))[gaps].mean() <= 1
