"""Six real cases that had no part in tuning tenfill, beside peers whose settings are chosen on the truth."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import peers
import xarray as xr
from judging import rms
from scipy.ndimage import gaussian_filter
from skimage import data
from tensorly import datasets

import tenfill


@dataclass(frozen=True)
class Case:
    truth: np.ndarray  # NaN where nobody knows the value
    hidden: np.ndarray  # broadcasts
    plane: tuple[int, int] | None  # the axes of a picture, for inpainting
    columns: tuple[int, ...]  # the axes that best serve as a table's columns
    skip: np.ndarray | None = None

    @property
    def given(self) -> np.ndarray:
        return np.where(self.hidden, np.nan, self.truth).astype(np.float32)

    def scored(self, values: np.ndarray) -> np.ndarray:
        return values[self.hidden & ~np.isnan(self.truth)].astype(float)


def cat(rng: np.random.Generator, files: Path) -> Case:
    """Colour, column, row. Three quarters of the cells are lost, at random."""
    truth = data.chelsea()[40:240, 80:360].T
    return Case(truth, rng.random(truth.shape) < 0.75, (1, 2), (0,))


def faces(rng: np.random.Generator, files: Path) -> Case:
    """Row, person, column. Each face has lost two blocks of 7 x 7."""
    truth = data.lfw_subset()[:100].transpose(1, 0, 2)
    hidden = np.zeros(truth.shape, bool)
    for person in range(100):
        for row, column in rng.integers(19, size=(2, 2)):
            hidden[row : row + 7, person, column : column + 7] = True
    return Case(truth, hidden, (0, 2), (0, 2))


def fields(rng: np.random.Generator, files: Path) -> Case:
    """Band, row, column of Indian Pines. A tenth of the bands and of the rows are lost whole."""
    truth = datasets.load_indian_pines().tensor[:80, :80, :100:2].transpose(2, 0, 1)
    return Case(truth, (rng.random((50, 1, 1)) < 0.1) | (rng.random((80, 1)) < 0.1), (1, 2), (0,))


def kinetics(rng: np.random.Generator, files: Path) -> Case:
    """Time, experiment, emission, excitation. Half of the time series are lost."""
    kinetic = datasets.load_kinetic()
    truth = np.where(kinetic.missing_values_position, np.nan, kinetic.tensor)[:32].transpose(3, 0, 1, 2)
    return Case(truth, rng.random(truth.shape[1:]) < 0.5, (2, 3), (2, 3))


def ocean(rng: np.random.Generator, files: Path) -> Case:
    """X, day, Y, depth of sea temperature. Clouds hide 40% of each day, at every depth."""
    with xr.open_dataset(files / "Arctic20_1to5Feb_2016.nc") as sea:
        truth = sea.temperature[:, :10].transpose("X", "time", "Y", "depth").to_numpy()
    cover = gaussian_filter(rng.standard_normal((*truth.shape[:3], 1)), (4, 0, 4, 0))
    return Case(truth, cover > np.quantile(cover, 0.6), (0, 2), (1, 3), skip=np.isnan(truth))


def serology(rng: np.random.Generator, files: Path) -> Case:
    """Receptor, patient, antigen: all unordered. A fifth of the assays, and of the other cells, are lost."""
    truth = datasets.load_covid19_serology().tensor.transpose(2, 0, 1)
    return Case(truth, (rng.random((11, 438, 1)) < 0.2) | (rng.random(truth.shape) < 0.2), None, (0, 2))


CASES = {make.__name__: make for make in (cat, faces, fields, kinetics, ocean, serology)}


def rivals(case: Case) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]:
    for axis in range(case.truth.ndim):
        yield f"linear {axis}", partial(peers.linear, axis=axis)
    if case.plane:
        yield "biharmonic", partial(peers.biharmonic, plane=case.plane)
    for rank in (3, 8, 20, 50):
        yield f"CP {rank}", partial(peers.cp, rank=rank)
    for share in (0.1, 0.2, 0.4):
        yield f"Tucker {share}", partial(peers.tucker, share=share)
    width = np.prod([case.truth.shape[axis] for axis in case.columns])
    if width <= 150:  # one regression for each column
        yield "IterativeImputer", partial(peers.iterative, columns=case.columns)
    if case.truth.size // width <= 7000:  # one distance for each pair of rows
        for count in (3, 10):
            yield f"KNN {count}", partial(peers.neighbours, columns=case.columns, count=count)


def score(name: str, case: Case, **options: object) -> float:
    given, truth = case.given, case.scored(case.truth)
    errors = {peer: rms(case.scored(peers.finished(fill(given))) - truth) for peer, fill in rivals(case)}
    best = min(errors, key=errors.__getitem__)
    start = time.perf_counter()
    result = tenfill.fill(given, skip=case.skip, **options)
    seconds = time.perf_counter() - start
    ours = case.scored(result.filled) - truth
    std = np.nan * ours if result.std is None else case.scored(result.std)
    within = np.nan if result.std is None else np.mean(np.abs(ours) <= 2 * std)
    print(
        f"{name:10}{rms(ours):10.4g}{best:>18}{errors[best]:10.4g}{rms(ours) / errors[best]:7.3f}"
        f"{rms(std) / rms(ours):11.2f}{within:10.1%}{seconds:9.1f}",
        flush=True,
    )
    return rms(ours) / errors[best]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, help="the folder with OpenDrift's Arctic20_1to5Feb_2016.nc")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--method", default="auto")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    files, names = options.pop("files"), options.pop("cases")
    print("case            rmse         best peer  its rmse  ratio  told/true  in 2 std  seconds")
    ratios = [score(name, CASES[name](np.random.default_rng(0), files), **options) for name in names]
    print(f"ratio to the best peer: geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")
