import json
import threading
import time
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from distributed import LocalCluster

import tenfill
from tenfill.cli import run
from tenfill.tiled import worker
from tenfill.tiled.running import Run


@pytest.fixture
def given(sea, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sea[0].to_zarr("in.zarr", encoding={"sst": {"chunks": (10, 15, 15)}}, consolidated=False)
    return sea[0]


@pytest.fixture
def solves(monkeypatch):
    """Counts the tiles that are solved, and presses Ctrl-C at the one numbered `stop`."""

    class Solves:
        count, stop = 0, None

    def refill(*arguments, real=worker.refill, **options):
        if Solves.count == Solves.stop:
            raise KeyboardInterrupt
        Solves.count += 1
        return real(*arguments, **options)

    monkeypatch.setattr(worker, "refill", refill)
    return Solves


def fill(output, options=""):
    return run(f"fill in.zarr -o {output} --method smooth {options}".split())


def values(path):
    return zarr.open_array(f"{path}/sst", mode="r")[...]


def test_a_packed_netcdf_file_is_streamed_with_its_companions(sea, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    given, truth = sea
    packing = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 10.0, "_FillValue": -32768}
    given.to_dataset().assign(mask=given[0].notnull().astype("i1")).to_netcdf(
        "in.nc", encoding={"sst": packing}
    )
    assert (
        run(
            [
                "fill",
                "in.nc",
                "-o",
                "out.nc",
                "--effort",
                "quick",
                "--std",
                "--flags",
                "--report",
                "r.png",
                "--json",
            ]
        )
        == 0
    )
    summary = json.loads(capsys.readouterr().out)
    before, after = xr.load_dataset("in.nc"), xr.load_dataset("out.nc")
    gaps = after.sst_filled.values == 1
    xr.testing.assert_identical(after[["sst", "mask"]].assign(sst=after.sst.where(~gaps)), before)
    assert (summary["filled"], summary["left"]) == (gaps.sum(), after.sst.isnull().sum()) == (gaps.sum(), 600)
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(after.sst_std.values[gaps] ** 2)), rel=1e-4)
    assert np.sqrt(np.mean((after.sst.values - truth)[gaps] ** 2)) < 0.1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.nc", "out.nc", "r.png"]


def test_a_bare_zarr_array_is_tiled_too(sea, tmp_path, monkeypatch, solves):
    monkeypatch.chdir(tmp_path)
    given = sea[0].fillna(-1).values
    zarr.create_array("in.zarr", data=given, chunks=(10, 10, 10), fill_value=-1)
    assert fill("out.zarr", "--flags") == 0
    filled = zarr.open_array("out.zarr")[...]
    assert solves.count == 8
    np.testing.assert_array_equal(filled != given, given == -1)
    np.testing.assert_array_equal(zarr.open_array("out_filled.zarr")[...], given == -1)
    assert np.abs(filled - sea[1]).mean() < 0.05


def test_an_interrupted_run_resumes_to_the_same_answer(given, solves):
    assert fill("whole.zarr") == 0
    solves.count, solves.stop = 0, 5
    assert fill("out.zarr", "--memory 1MB") == 130
    assert not Path("out.zarr").exists()
    solves.count, solves.stop = 0, None
    assert fill("out.zarr") == 0
    assert solves.count == 3
    np.testing.assert_array_equal(values("out.zarr"), values("whole.zarr"))
    assert not Path("out.zarr.partial").exists()


def test_tiles_of_an_input_that_has_changed_are_not_used(given, solves):
    solves.stop = 7
    assert fill("out.zarr", "--workers 1") == 130
    zarr.open_array("in.zarr/sst")[1, 8:12, 8:12] += 1
    solves.stop = None
    assert fill("out.zarr") == fill("fresh.zarr") == 0
    np.testing.assert_array_equal(values("out.zarr"), values("fresh.zarr"))


def test_only_the_tiles_whose_cells_changed_are_solved_again_when_the_same_is_learned(sea, tmp_path, solves):
    given = sea[0].round(1)

    def solve(folder):
        return tenfill.fill(given.chunk(10), method=model, run=Run(tmp_path / folder)).filled.values

    model = tenfill.fill(given, method="smooth").model
    solve("tiles")
    given[-1, -1, -6:] = given.values[-1, -1, -6:][::-1].copy()
    solves.count = 0
    again = solve("tiles")
    assert solves.count == 1
    np.testing.assert_array_equal(again, solve("fresh"))


def test_memory_limits_how_many_tiles_run_at_once():
    threads = [Run("tiles", memory).threads(16, 2_000_000) for memory in (1e6, 2e9, 1e12)]
    assert 1 == threads[0] < threads[1] < threads[2] == 16


def test_a_cluster_gives_the_same_answer_though_a_worker_is_stopped_midway(given):
    assert fill("here.zarr") == 0
    with LocalCluster(
        2, 1, host="127.0.0.1", dashboard_address=None, scheduler_port=0, silence_logs=50
    ) as cluster:
        finished = []

        def stop_one():
            deadline = time.monotonic() + 60
            while not finished and time.monotonic() < deadline:
                finished.extend(Path("out.zarr.partial").rglob("*.npy"))
                time.sleep(0.002)
            cluster.workers[0].process.process._process.kill()

        stopper = threading.Thread(target=stop_one)
        stopper.start()
        assert fill("out.zarr", f"--scheduler {cluster.scheduler_address}") == 0
        stopper.join()
    assert 0 < len(finished) < 8
    np.testing.assert_array_equal(values("out.zarr"), values("here.zarr"))


def test_kept_tiles_hold_no_field_that_says_nothing(sea, tmp_path):
    result = tenfill.fill(sea[0].chunk(10), effort="quick", run=Run(tmp_path))
    kept = sum(path.stat().st_size for path in tmp_path.rglob("*.npy"))
    cells = sum(np.load(path)["values"].size for path in tmp_path.rglob("*.npy"))
    assert kept < 19 * cells  # 16 bytes for the fill and its error
    assert float(result.std.max()) > 0


def test_a_share_gives_back_every_field_after_it_is_trimmed():
    names = ("values", "std", "tame", "lost")
    choices = (np.zeros((1, 3)), np.array([[0, np.nan, 2]]), np.array([[0, 1, 3]]))
    for cells in product(choices, repeat=len(names)):
        records = np.array(cells, [(name, float, (1, 3)) for name in names])
        share = worker.Share(records).trimmed()
        for name, own in zip(names, cells, strict=True):
            np.testing.assert_array_equal(share[(name, 0), (slice(1, 3),)], own[0, 1:])
