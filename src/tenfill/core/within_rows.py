"""How the gaps of one row of a table err together: as a Gaussian's would, given the rest of that row.

That depends on which cells the row has, and held-out pairs are too few to tell it. A regression on
draws that lacked it would be biased towards zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tenfill.problem import Problem
from tenfill.terms import Roughness

MOST_COLUMNS = 64
MOST_FITTED, ROUNDS = 3000, 6  # rows, and steps of EM
RIDGE = 1e-3  # since the channels of a category sum to one


@dataclass(frozen=True)
class Sample:
    """A filled table, and the row and column of some of its cells."""

    rows: np.ndarray  # each column has mean 0 and spread 1
    known: np.ndarray
    row: np.ndarray
    column: np.ndarray

    @staticmethod
    def of(filled: Problem, known: np.ndarray, axis: int, cells: np.ndarray) -> "Sample":
        """The columns are the slices of that axis."""
        rows, index = (
            np.moveaxis(filled.values.real, axis, 1).astype(float),
            np.unravel_index(cells, known.shape),
        )
        rows /= np.abs(rows).max(axis=0) + 1e-300
        rows -= rows.mean(axis=0)
        rows /= rows.std(axis=0) + 1e-12
        return Sample(rows, np.moveaxis(known, axis, 1), index[1 - axis], index[axis])


def columns_of(filled: Problem, roughness: Roughness) -> int | None:
    """The axis of its columns, if the array is a table with rows in no order."""
    shape = filled.values.shape
    if len(shape) != 2 or filled.fold:
        return None
    axis = filled.variables[0] if filled.variables else int(np.argmin(shape))
    # By chance, a few columns may seem to be in order.
    few = shape[axis] <= MOST_COLUMNS or axis in (*filled.variables, *roughness.unordered)
    return axis if few and 1 - axis in roughness.unordered and 1 < shape[axis] < shape[1 - axis] else None


class WithinRows:
    def __init__(self, table: Sample) -> None:
        step = 1 + len(table.rows) // MOST_FITTED
        rows, known = table.rows[::step], table.known[::step]
        covariance = of_fills = rows.T @ rows / len(rows) + RIDGE * np.eye(rows.shape[1])
        for _ in range(ROUNDS):  # fills lack the variance of their errors
            lacking = np.zeros_like(covariance)
            for _, gaps, own in conditionals(covariance, known):
                np.add.at(lacking, (gaps[:, :, None], gaps[:, None]), own)
            covariance = of_fills + lacking / len(rows)

        places = np.full(table.known.shape, -1)
        places[table.row, table.column] = np.arange(len(table.row))
        self._groups = []
        for at, gaps, own in conditionals(covariance, table.known):
            roots = np.linalg.cholesky(own)
            roots /= np.linalg.norm(roots, axis=-1, keepdims=True)
            self._groups.append((places[at[:, None], gaps], roots.astype(np.float32)))

    def __call__(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """From scores that are independent within each row."""
        mixed = np.empty_like(scores)
        for places, roots in self._groups:
            own, asked = scores[places], places >= 0
            own[~asked] = rng.standard_normal(np.count_nonzero(~asked))  # gaps that are not to be filled
            mixed[places[asked]] = np.vecdot(roots, own[:, None])[asked]
        return mixed


def conditionals(covariance: np.ndarray, known: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """The rows with each number of gaps: which they are, their gaps' columns, and the covariance of those."""
    precision, counts = np.linalg.inv(covariance), np.count_nonzero(~known, axis=1)
    for count in np.unique(counts[counts > 0]):
        at = np.flatnonzero(counts == count)
        gaps = np.nonzero(~known[at])[1].reshape(-1, count)
        yield at, gaps, np.linalg.inv(precision[gaps[:, :, None], gaps[:, None]])
