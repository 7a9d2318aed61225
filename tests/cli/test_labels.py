import json
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
import xarray as xr

from tenfill.io.tables import csv

QUICK = "--effort quick --workers 1"
GAPS = np.arange(90) % 10 == 4


def birds():
    rng = np.random.default_rng(0)
    big = rng.random(90) < 0.5
    columns = {
        "wing": (10 * big + rng.normal(size=90)).round(1),
        "bird": np.where(big, '=kite, "red"', "wren"),
    }
    truth = pd.DataFrame(columns).assign(hunts=pd.array(big, "boolean"), qc=pd.array(1 + 4 * big, "Int8"))
    return truth, truth.mask(GAPS[:, None] & (truth.columns != "wing"))


def test_labels_in_a_csv_file_are_spelled_as_the_file_spells_them(tenfill):
    truth, given = birds()
    given.to_csv("in.csv", index=False, na_rep="NA")
    tenfill(f"fill in.csv -o out.csv --var bird --var hunts --var qc --std {QUICK}")
    lines = [line.rsplit(",", 3)[0] for line in Path("out.csv").read_text().splitlines()]
    assert lines == truth.to_csv(index=False).splitlines()
    chances = pd.read_csv("out.csv")[["bird_std", "qc_std"]][GAPS]
    assert ((chances > 0) & (chances < 0.5)).all(axis=None)


def test_a_wrong_label_is_caught_when_it_is_read_back(tenfill, monkeypatch):
    birds()[1].to_csv("in.csv", index=False)
    copy = csv._Editor._copy
    monkeypatch.setattr(csv._Editor, "_copy", lambda self, name, rows, like: copy(self, name, rows, 0 * like))
    assert "fills in bird would be lost or wrong" in tenfill(f"fill in.csv -o out.csv --var bird {QUICK}", 2)


def test_labels_in_a_workbook_keep_their_type_and_text_stays_text(tenfill):
    truth, given = birds()
    book = openpyxl.Workbook()
    for row in [list(given), *given.astype(object).where(given.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    for cell in book.active["B"]:
        cell.data_type = "s" if cell.value else "n"
    book.save("in.xlsx")
    tenfill(f"fill in.xlsx -o out.xlsx --var bird --var hunts --std {QUICK}")
    sheet = openpyxl.load_workbook("out.xlsx").active
    for column, name, kind in (("B", "bird", "s"), ("C", "hunts", "b")):
        assert [(c.value, c.data_type) for c in sheet[column][1:]] == [(x, kind) for x in truth[name]]


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_labels_in_parquet_keep_their_type(tenfill, dtype):
    truth, given = (frame.astype({"bird": dtype}) for frame in birds())
    given.to_parquet("in.parquet")
    tenfill(f"fill in.parquet -o out.parquet --var bird --var hunts --var qc {QUICK}")
    assert pq.read_schema("out.parquet") == pq.read_schema("in.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), truth)


@pytest.mark.parametrize(
    ("suffix", "write", "read"),
    [
        ("csv", "to_csv", pd.read_csv),
        ("xlsx", "to_excel", partial(pd.read_excel, engine="openpyxl")),
        ("parquet", "to_parquet", pd.read_parquet),
    ],
)
def test_added_rows_get_labels_too(tenfill, suffix, write, read):
    truth = pd.DataFrame({"step": range(40), "level": np.arange(40) / 8}).assign(
        tide=["ebb"] * 20 + ["flood"] * 20, wet=[False] * 20 + [True] * 20
    )
    getattr(truth.drop([8, 30]), write)(f"in.{suffix}", index=False)
    tenfill(f"fill in.{suffix} -o out.{suffix} --var tide --var wet --add-rows --method smooth")
    filled = read(f"out.{suffix}").sort_values("step")
    assert filled[["tide", "wet"]].to_numpy().tolist() == truth[["tide", "wet"]].to_numpy().tolist()


def test_flags_in_netcdf_are_filled_and_text_is_refused(tenfill):
    truth, given = birds()
    flags = ("nest", given.qc.to_numpy(float, na_value=np.nan), {"flag_values": [1, 5]})
    data = xr.Dataset({"wing": ("nest", truth.wing), "bird": ("nest", truth.bird.to_numpy(str)), "qc": flags})
    data.to_netcdf("in.nc", encoding={"qc": {"dtype": "int8", "_FillValue": -1}})
    tenfill(f"fill in.nc -o out.nc --var qc --std {QUICK}")
    np.testing.assert_array_equal(xr.load_dataset("out.nc").qc, truth.qc.to_numpy(int))
    assert "only those are written" in tenfill("fill in.nc -o text.nc --var bird", 2)


def test_an_ignored_column_or_array_may_hold_anything(tenfill):
    birds()[1].assign(depth=["<0.5", *range(89)]).to_csv("in.csv", index=False)
    assert "not a number" in tenfill("fill in.csv -o out.csv", 2)
    summary = json.loads(tenfill("fill in.csv -o out.csv --ignore depth --ignore bird --json"))
    assert summary["left_in"]["ignored"] == ["bird"]
    np.savez("in.npz", good=np.where(GAPS, np.nan, np.arange(90)), bad=np.where(GAPS, np.nan, np.inf))
    summary = json.loads(tenfill("fill in.npz -o out.npz --ignore bad --method smooth --json"))
    assert (summary["filled"], summary["left_because"]["ignored"]) == (9, 9)
