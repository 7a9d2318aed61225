"""Fill a Zarr cube that is larger than the memory it may use, through the command.

    python benchmarks/large.py FOLDER --gigabytes 4

The cube, the tiles and the output take about five times that on disk, and are removed afterwards.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import zarr

CHUNK = 100
WAVES = 40


def blocks(shape: tuple[int, ...]) -> list[tuple[slice, ...]]:
    return list(product(*([slice(at, min(at + CHUNK, n)) for at in range(0, n, CHUNK)] for n in shape)))


def waves(block: tuple[slice, ...], seed: int, shortest: float) -> np.ndarray:
    """Travelling waves whose sum has a spread of 1. Any block of them can be made alone."""
    rng = np.random.default_rng(seed)
    lengths = np.geomspace(shortest, 20 * shortest, WAVES)
    numbers = rng.standard_normal((3, WAVES)) * 2 * np.pi / lengths / np.sqrt(3)
    sizes = np.sqrt(2 * lengths / lengths.sum()) * np.exp(2j * np.pi * rng.random(WAVES))
    t, y, x = (np.exp(1j * np.outer(np.r_[part], k)) for part, k in zip(block, numbers, strict=True))
    rows = (t[:, None] * y * sizes).reshape(-1, WAVES)
    return (rows.view(float) @ x.conj().view(float).T).reshape(len(t), len(y), len(x))  # the real part


def truth(block: tuple[slice, ...]) -> np.ndarray:
    field = 285 + 5 * waves(block, 0, 10)
    return field + 0.1 * np.random.default_rng([part.start for part in block]).standard_normal(field.shape)


def make(path: Path, shape: tuple[int, ...]) -> None:
    """Clouds hide about 30% of it."""
    cube = zarr.create_group(path).create_array(
        "sst",
        shape=shape,
        chunks=(CHUNK,) * 3,
        dtype=float,
        fill_value=np.nan,
        dimension_names=("time", "y", "x"),
    )
    for block in blocks(shape):
        cube[block] = np.where(waves(block, 1, 4) > 0.52, np.nan, truth(block))


def error(given: Path, filled: Path) -> float:
    before, after = (zarr.open_array(path / "sst", mode="r") for path in (given, filled))
    squares, count = 0.0, 0
    for block in blocks(before.shape):
        old, new = np.asarray(before[block]), np.asarray(after[block])
        gaps = np.isnan(old)
        assert np.array_equal(old[~gaps], new[~gaps]), "an observed cell changed"
        squares, count = squares + np.square(new - truth(block))[gaps].sum(), count + gaps.sum()
    return float(np.sqrt(squares / count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigabytes", type=float, default=4.0)
    arguments, options = parser.parse_known_args()  # the others go to the command
    shape = (round((arguments.gigabytes * 1e9 / 8) ** (1 / 3)),) * 3
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        given, filled = Path(folder, "given.zarr"), Path(folder, "filled.zarr")
        make(given, shape)
        command = [sys.executable, "-c", "from tenfill.cli import main; main()", "fill", given, "-o", filled]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--effort", "quick", "--memory", "2GB", "--json", *options], stdout=subprocess.PIPE
        )
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit("The command failed.")
        summary, peak = json.loads(printed), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"cube         {' x '.join(map(str, shape))} float64, {8 * summary['cells'] / 1e9:.2f} GB")
        print(f"filled       {summary['filled']:,} cells")
        print(f"time         {seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
        print(f"peak memory  {peak / 1e9:.2f} GB")
        print(
            f"error        {error(given, filled):.4f}; expected {summary['rmse']:.4f}; spread of the data 5"
        )


if __name__ == "__main__":
    main()
