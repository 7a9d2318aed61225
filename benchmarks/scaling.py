"""How time and memory change with the number of workers and of cells."""

import argparse
import timeit
from pathlib import Path

import numpy as np
from measuring import Cost, cost, field, images, sampled

from tenfill import fill


def series(length: int) -> np.ndarray:
    return sampled(field((length,)) + np.sin(np.arange(length, dtype=np.float32) * np.pi / 12), 0.8)


def table(rows: int) -> np.ndarray:
    """Eight columns that are curves in three hidden ones."""
    rng = np.random.default_rng(0)
    hidden, noise = rng.standard_normal((rows, 3), np.float32), rng.standard_normal((rows, 8), np.float32)
    return sampled(np.sin(hidden @ np.random.default_rng(1).random((3, 8), np.float32)) + 0.1 * noise, 0.8)


def cube(side: int) -> np.ndarray:
    return sampled(field((100, 100, side)))


GROWTH = ((series, 100_000), (table, 100_000), (cube, 40))


def measured(label: str, given: np.ndarray, **options: object) -> Cost:
    def call() -> None:
        fill(given, **options)

    spent = cost(call)
    print(
        f"{label:12}{given.shape!s:22}{spent.seconds:8.2f} s{spent.megabytes:8.0f} MB"
        f"{spent.megabytes * 1e6 / given.nbytes:7.1f} x the input, beside it",
        flush=True,
    )
    return spent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="images of one size, for the test of workers")
    parser.add_argument("--images", type=int, help="use only this many")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--effort", default="normal")
    arguments = parser.parse_args()
    options = {"method": arguments.method, "effort": arguments.effort}

    tiny = sampled(field((20, 20, 20)))
    first, *later = timeit.repeat(lambda: fill(tiny, **options), number=1, repeat=4)
    print(f"{tiny.shape}: {first:.2f} s at the first call, then {min(later):.2f} s", flush=True)
    for make, size in GROWTH:
        small, large = (measured(make.__name__, make(size * times), **options) for times in (1, 10))
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        print(f"  ten times the cells: {time:.1f} x the time, {memory:.1f} x the memory", flush=True)
    if arguments.folder:
        given = sampled(images(arguments.folder, arguments.images))
        two, one = (measured(f"workers={count}", given, workers=count, **options) for count in (2, 1))
        print(f"  two workers are {one.seconds / two.seconds:.2f} x as fast as one")
