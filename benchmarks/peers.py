"""The fills that pip can install. Each takes NaN for a gap, and leaves NaN where it cannot fill."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorly
from scipy.interpolate import CubicSpline
from skimage.restoration import inpaint_biharmonic
from sklearn import ensemble
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from tensorly import decomposition

warnings.filterwarnings("ignore", module="sklearn|tensorly")  # each says that it stopped at its cap


def mean(given: np.ndarray) -> np.ndarray:
    return np.nan_to_num(given, nan=np.nanmean(given))


def linear(given: np.ndarray, axis: int) -> np.ndarray:
    def interpolate(fibre: np.ndarray) -> np.ndarray:
        seen = np.flatnonzero(~np.isnan(fibre))
        return np.interp(np.arange(len(fibre)), seen, fibre[seen]) if len(seen) else fibre

    return np.apply_along_axis(interpolate, axis, given)


def finished(partly: np.ndarray) -> np.ndarray:
    """What a peer left, such as a slice with no data, interpolated along the other axes."""
    for axis in range(partly.ndim):
        partly = linear(partly, axis) if np.isnan(partly).any() else partly
    return partly


def biharmonic(given: np.ndarray, plane: tuple[int, int]) -> np.ndarray:
    filled = given.copy()
    images = np.moveaxis(filled, plane, (-2, -1))
    for index in np.ndindex(images.shape[:-2]):
        gaps = np.isnan(images[index])
        if gaps.any() and not gaps.all():
            images[index] = inpaint_biharmonic(np.nan_to_num(images[index]), gaps)
    return filled


def cp(given: np.ndarray, rank: int) -> np.ndarray:
    start, seen = mean(given).astype(float), ~np.isnan(given)
    factors = decomposition.parafac(start, rank, mask=seen, init="random", n_iter_max=100, random_state=0)
    return tensorly.cp_to_tensor(factors)


def tucker(given: np.ndarray, share: float) -> np.ndarray:
    """Each axis's rank is that share of its length, and at least 3."""
    start, seen = mean(given).astype(float), ~np.isnan(given)
    ranks = [min(length, max(3, round(share * length))) for length in given.shape]
    factors = decomposition.tucker(start, ranks, mask=seen, n_iter_max=30, random_state=0)
    return tensorly.tucker_to_tensor(factors)


def as_table(given: np.ndarray, columns: tuple[int, ...], impute: Callable) -> np.ndarray:
    last = tuple(range(-len(columns), 0))
    moved = np.moveaxis(given, columns, last)
    table = moved.reshape(-1, np.prod(moved.shape[last[0] :]))
    filled, some = table.copy(), ~np.isnan(table).all(axis=0)
    filled[:, some] = impute(table[:, some])
    return np.moveaxis(filled.reshape(moved.shape), last, columns)


def iterative(given: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
    return as_table(given, columns, IterativeImputer(max_iter=5, random_state=0).fit_transform)


def neighbours(given: np.ndarray, columns: tuple[int, ...], count: int) -> np.ndarray:
    return as_table(given, columns, KNNImputer(n_neighbors=count, weights="distance").fit_transform)


def spline(series: np.ndarray) -> np.ndarray:
    """The thin plate of one dimension, and level beyond the ends."""
    seen = np.flatnonzero(~np.isnan(series))
    return CubicSpline(seen, series[seen], bc_type="natural")(np.arange(len(series)).clip(seen[0], seen[-1]))


def predict(model: Any, features: np.ndarray, table: np.ndarray, column: int, out: np.ndarray) -> None:
    """A column's gaps, from the other columns of the features."""
    others, gaps = np.delete(features, column, axis=1), np.isnan(table[:, column])
    out[gaps, column] = model.fit(others[~gaps], table[~gaps, column]).predict(others[gaps])


def forest(table: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """MissForest, with a category's labels as numbers until a last pass classifies them."""
    trees = ensemble.ExtraTreesRegressor(50, random_state=0)
    filled = IterativeImputer(trees, max_iter=4, skip_complete=True, random_state=0).fit_transform(table)
    for column in np.flatnonzero(categorical & np.isnan(table).any(axis=0)):
        predict(ensemble.ExtraTreesClassifier(50, random_state=0), filled, table, column, filled)
    return filled


def boosting(table: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """Each column from the others, gaps and all."""
    filled, kinds = (
        table.copy(),
        (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
    )
    for column in np.flatnonzero(np.isnan(table).any(axis=0)):
        predict(kinds[int(categorical[column])](random_state=0), table, table, column, filled)
    return filled
