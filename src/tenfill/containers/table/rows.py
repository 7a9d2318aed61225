"""The dense grid that the keys of a table span, and the rows that the table lacks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tenfill.containers.table.keys import Key, placed
from tenfill.errors import InputError

MOST_CELLS = 100_000_000  # of a grid that the rows fill less than a tenth of


@dataclass(frozen=True)
class Rows:
    shape: tuple[int, ...]
    cells: np.ndarray  # each row's flat index; -1 for a blank row, which lies nowhere

    def scatter(self, column: np.ndarray) -> np.ndarray:
        """A column on the grid, with zeros where there is no row."""
        flat = np.zeros(math.prod(self.shape) + 1, column.dtype)
        flat[self.cells] = column
        return flat[:-1].reshape(self.shape)

    def gather(self, array: np.ndarray) -> np.ndarray:
        column = np.ravel(array)[self.cells]
        column[self.cells < 0] = 0
        return column

    @property
    def present(self) -> np.ndarray:
        return self.scatter(np.ones(len(self.cells), bool))


def in_order(used: np.ndarray) -> Rows:
    """These rows one after another, and the rest nowhere."""
    return Rows((int(used.sum()),), np.where(used, np.cumsum(used) - 1, -1))


def span(keys: Sequence[Key], rows: int, variables: int) -> Rows:
    if not keys:
        return in_order(np.ones(rows, bool))
    shape = tuple(len(key.labels) for key in keys)
    if math.prod(shape) > max(10 * rows, MOST_CELLS // variables):
        sizes = " x ".join(f"{len(key.labels):,} {key.name}" for key in keys)
        raise InputError(
            f"{rows:,} rows span {sizes}: {math.prod(shape) * variables:,} cells, and the limit for so "
            f"sparse a table is {MOST_CELLS:,}. Round the times, use fewer keys (--key), or split it."
        )
    cells = np.ravel_multi_index([key.codes for key in keys], shape, mode="clip")
    return Rows(shape, np.where(placed(keys), cells, -1))


def absent_cells(grid: Rows, keys: Sequence[Key]) -> np.ndarray:
    """Flat indices with no row. A series lacks none before its first row or after its last."""
    present = grid.present
    absent = ~present
    if keys and keys[0].is_time:
        absent &= np.logical_or.accumulate(present) & np.logical_or.accumulate(present[::-1])[::-1]
    return np.flatnonzero(absent)


def merged_order(grid: Rows, keys: Sequence[Key], added: np.ndarray) -> np.ndarray:
    """The order of the rows followed by the added ones: among them as far as they are sorted, else last."""
    rows = np.flatnonzero(grid.cells >= 0)
    rank, new_rank = np.zeros(len(rows), np.int64), np.zeros(len(added), np.int64)
    pairs = zip(keys, np.unravel_index(added, grid.shape), strict=True)
    for key, new in sorted(pairs, key=lambda pair: np.count_nonzero(np.diff(pair[0].codes))):
        codes, places = key.codes[rows], np.arange(len(key.labels))
        as_met = pd.Index(pd.unique(np.append(codes, places))).get_indexer(places)
        for order in (places, places[::-1], *([] if key.is_time else [as_met])):
            finer = rank * len(places) + order[codes]
            if (np.diff(finer) >= 0).all():
                rank, new_rank = finer, new_rank * len(places) + order[new]
                break
        else:
            break
    by_rank = np.argsort(new_rank, kind="stable")
    before = np.append(rows, rows[-1] + 1)[rank.searchsorted(new_rank[by_rank], side="right")]
    return np.insert(np.arange(len(grid.cells)), before, len(grid.cells) + by_rank)
