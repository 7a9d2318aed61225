"""How time and memory change with the number of workers and of cells."""

import argparse
import timeit
from pathlib import Path

import numpy as np
from measuring import Cost, cost, field, images, sampled

from tenfill import fill

GROWTH = {
    "long axis": ((2000, 10, 10), (20_000, 10, 10)),
    "slices": ((100, 100, 20), (100, 100, 200)),
}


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
    for label, shapes in GROWTH.items():
        small, large = (measured(label, sampled(field(shape)), **options) for shape in shapes)
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        print(f"  ten times the cells: {time:.1f} x the time, {memory:.1f} x the memory", flush=True)
    if arguments.folder:
        given = sampled(images(arguments.folder, arguments.images))
        two, one = (measured(f"workers={count}", given, workers=count, **options) for count in (2, 1))
        print(f"  two workers are {one.seconds / two.seconds:.2f} x as fast as one")
