"""A few observed cells that say most of a cell: the nearest, and some on every scale and side."""

from collections.abc import Sequence
from math import log

import numpy as np
from scipy.spatial import KDTree

APART = 1e8  # the distance from one series to the next
GOLDEN = (5**0.5 - 1) / 2
COUNT = {1: 20, 2: 32, 3: 40}  # neighbours, by the number of axes
THINNING = {1: 4, 2: 6, 3: 9}  # from one scale to the next
SCALES, PER_SCALE = 3, 4
ALONG, ACROSS_CYCLES = 2, 3  # nearest cells on each side, along each axis and at the same phase


class Neighbours:
    def __init__(self, seen: np.ndarray, places: Sequence[np.ndarray], period: int) -> None:
        """`seen` is a stack of series, and `places` are coordinates in which distance means unlikeness."""
        self.shape, self.places, dimensions = seen.shape, places, len(places)
        self.count, self.thinning = COUNT[dimensions] + 2 * ACROSS_CYCLES * bool(period), THINNING[dimensions]
        self.observed = np.flatnonzero(seen)
        self.trees: dict[int, tuple[np.ndarray, KDTree]] = {}
        self.lines = [(_Lines(seen, axis), ALONG) for axis in range(1, seen.ndim)]
        if period:
            folded = seen.reshape(*seen.shape[:-1], -1, period)
            self.lines.append((_Lines(folded, seen.ndim - 1), ACROSS_CYCLES))

    def around(self, cells: np.ndarray) -> np.ndarray:
        """Flat indices of the neighbours of each cell, a row for each. Where there are too few, -1."""
        points = self._points(cells)
        distances, nearest = self._nearest(0, points, self.count)
        # Deep in a gap, the scales that matter are coarser.
        reach = len(self.places) * np.log(distances[:, 0].clip(1, APART / 1e3)) / log(self.thinning)
        first, wide = np.maximum(reach.astype(int), 1), np.empty((len(cells), SCALES, PER_SCALE), int)
        for scale in range(first.min(), first.max() + SCALES):
            some = np.flatnonzero((first <= scale) & (scale < first + SCALES))
            wide[some, scale - first[some]] = self._nearest(scale, points[some], PER_SCALE)[1]
        near = [lines.beside(cells, count) for lines, count in self.lines]
        found = np.hstack([*near, wide.reshape(len(cells), -1), nearest])

        size = np.prod(self.shape[1:])
        order = np.argsort(found, axis=1, kind="stable")
        repeated = np.zeros(found.shape, bool)
        np.put_along_axis(repeated, order[:, 1:], np.diff(np.take_along_axis(found, order, 1)) == 0, 1)
        found[repeated | (found // size != cells[:, None] // size)] = -1
        return np.take_along_axis(found, np.argsort(found < 0, axis=1, kind="stable")[:, : self.count], 1)

    def _points(self, cells: np.ndarray) -> np.ndarray:
        series, *index = np.unravel_index(cells, self.shape)
        return np.column_stack([APART * series, *(p[i] for p, i in zip(self.places, index, strict=True))])

    def _nearest(self, scale: int, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        if scale not in self.trees:
            # Steps of the golden ratio thin evenly, and never in time with a row's length.
            kept = self.observed[np.arange(len(self.observed)) * GOLDEN % 1 < float(self.thinning) ** -scale]
            tree = KDTree(self._points(kept), 32, compact_nodes=False, balanced_tree=False)
            self.trees[scale] = np.append(kept, -1), tree
        kept, tree = self.trees[scale]
        distances, found = tree.query(points, count, distance_upper_bound=APART / 2)
        return distances, kept[found]


class _Lines:
    """The observed cells, in an order that runs along one axis."""

    def __init__(self, seen: np.ndarray, axis: int) -> None:
        self.length, self.after = seen.shape[axis], int(np.prod(seen.shape[axis + 1 :]))
        self.turned = np.flatnonzero(seen.reshape(-1, self.length, self.after).transpose(0, 2, 1))

    def beside(self, cells: np.ndarray, count: int) -> np.ndarray:
        """The nearest on either side of each cell, or -1."""
        rest, after = np.divmod(cells, self.after)
        before, place = np.divmod(rest, self.length)
        line = before * self.after + after
        ranks = self.turned.searchsorted(line * self.length + place)[:, None] + np.arange(-count, count)
        lines, places = np.divmod(self.turned.take(ranks, mode="clip"), self.length)
        return np.where(lines == line[:, None], cells[:, None] + (places - place[:, None]) * self.after, -1)
