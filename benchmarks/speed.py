"""Time, peak memory and error of each method, effort, container and file format, beside the peers."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dask.array
import imageio.v3 as iio
import nibabel
import numpy as np
import pandas as pd
import peers
import scipy.io
import tifffile
import xarray as xr
from measuring import cost, field, sampled
from scaling import table

from tenfill import fill
from tenfill.methods.catalogue import METHODS
from tenfill.sklearn import Imputer

SIZES = {"small": (24, 20, 20), "large": (240, 48, 48)}


def labelled(given: np.ndarray) -> xr.DataArray:
    hours = pd.date_range("2020-01-01", periods=len(given), freq="h")
    return xr.DataArray(given, {"time": hours}, ("time", "y", "x"), "value")


def long_table(given: np.ndarray) -> pd.DataFrame:
    return labelled(given).to_dataframe()


def wide_table(given: np.ndarray) -> pd.DataFrame:
    return (
        labelled(given).to_series().unstack(["y", "x"]).set_axis(range(given[0].size), axis=1).add_prefix("s")
    )


def pixels(given: np.ndarray) -> np.ndarray:
    """8 bits, with 0 in the gaps."""
    return np.nan_to_num((128 + 25 * given).clip(1, 255)).astype(np.uint8)


WRITERS: dict[str, Callable[[np.ndarray, Path], object]] = {
    "npy": lambda x, path: np.save(path, x),
    "npz": lambda x, path: np.savez(path, value=x),
    "nc": lambda x, path: labelled(x).to_netcdf(path),
    "zarr": lambda x, path: labelled(x).to_zarr(path, consolidated=False),
    "tif": lambda x, path: tifffile.imwrite(path, x),
    "nii.gz": lambda x, path: nibabel.save(nibabel.Nifti1Image(x, np.eye(4)), path),
    "mat": lambda x, path: scipy.io.savemat(path, {"value": x}),
    "csv": lambda x, path: long_table(x).to_csv(path),
    "parquet": lambda x, path: long_table(x).to_parquet(path),
    "xlsx": lambda x, path: wide_table(x).to_excel(path),
    "png": lambda x, path: iio.imwrite(path, pixels(x).reshape(-1, x.shape[-1])),
    "mkv": lambda x, path: iio.imwrite(
        path, pixels(x), plugin="pyav", codec="ffv1", in_pixel_format="gray", out_pixel_format="gray"
    ),
}

# A child's peak starts at its parent's size, so the command is started by a bare Python that reports on it.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def show(label: str, seconds: float, megabytes: float, error: float | None = None) -> None:
    print(
        f"  {label:24}{seconds:8.3f} s{megabytes:7.0f} MB" + (f"   rmse {error:.3f}" if error else ""),
        flush=True,
    )


def filled(data: object, **options: object) -> np.ndarray:
    return np.asarray(fill(data, **options).filled)


def in_python(truth: np.ndarray, given: np.ndarray) -> None:
    def run(label: str, call: Callable[[], np.ndarray]) -> None:
        spent = cost(call)
        errors = (spent.answer.reshape(truth.shape) - truth)[np.isnan(given)]
        show(label, spent.seconds, spent.megabytes, float(np.sqrt(np.nanmean(errors**2))))

    for effort in ("quick", "normal", "best"):
        run(f"auto, {effort}", partial(filled, given, effort=effort))
    for method in METHODS[1:]:
        run(method, partial(filled, given, method=method))
    for container in (labelled, long_table, wide_table):
        run(f"{container.__name__}, quick", partial(filled, container(given), effort="quick"))
    run("dask, normal", partial(filled, dask.array.from_array(given, 64)))
    run("peer: linear", partial(peers.linear, given, 0))
    run("peer: biharmonic", partial(peers.biharmonic, given, (1, 2)))
    run("peer: CP, rank 20", partial(peers.cp, given, 20))
    run("peer: Tucker, 0.3", partial(peers.tucker, given, 0.3))
    run("peer: KNNImputer", partial(peers.neighbours, given, (1, 2), 5))


def after_a_fill(given: np.ndarray) -> None:
    """What needs no search: draws, and the imputer on new rows."""
    result, rows = fill(given), table(given.size // 40)
    imputer, new = Imputer().fit(rows[200:]), rows[:200][np.isnan(rows[:200]).any(axis=1)]
    calls = {
        "30 draws": lambda: deque(result.draws(30), 0),
        "transform, 1 row": partial(imputer.transform, new[:1]),
        "transform, 100 rows": partial(imputer.transform, new[:100]),
    }
    for label, call in calls.items():
        spent = cost(call)
        show(label, spent.seconds, spent.megabytes)


def by_command(given: np.ndarray) -> None:
    """With the cheapest method, so that starting, reading and writing show. Memory is the whole process's."""
    for suffix, write in WRITERS.items():
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
            write(given, source)
            command = [
                Path(sys.executable).with_name("tenfill"),
                "fill",
                source,
                "-o",
                target,
                "--method=smooth",
            ]
            command += ["--missing=0"] * (suffix in ("png", "mkv"))
            start = time.perf_counter()
            peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command])
            show(f"command, {suffix}, smooth", time.perf_counter() - start, int(peak) / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES), help=", ".join(SIZES))
    sizes = parser.parse_args().sizes
    square = np.ones((1500, 1500), np.float32)
    rate = 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=5)) / 1e9
    print(f"float32 matmul: {rate:.0f} GFLOP/s on {os.cpu_count()} cores")
    fill(long_table(sampled(field((8, 8, 8)))), effort="quick")  # so that no timing includes an import
    for size in sizes:
        truth = field(SIZES[size])
        print(f"{size}: {truth.shape}, {truth.nbytes / 1e6:.2g} MB, 30% observed", flush=True)
        in_python(truth, sampled(truth))
        after_a_fill(sampled(truth))
        by_command(sampled(truth))
