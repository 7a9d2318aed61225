"""A few observed cells that say most of a cell: the nearest, and some on every scale and side."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from tenfill.arrays import along

COUNT = {1: 20, 2: 32, 3: 40}  # neighbours, by the number of axes
WIDER = {1: (2, 4, 6), 2: (2, 3, 4), 3: (1, 2, 3)}  # the scales that are added, past that of the nearest
PER_SCALE = 4
LAST = 1 << 30  # a bit that sends a place to the end of its row
WINDOW = 3  # boxes that are looked in at one scale, for each neighbour that is sought
REACH = {1: 40, 2: 16, 3: 6}  # the furthest of those, along any one axis
ALONG, ACROSS_CYCLES = 2, 3  # nearest cells on each side, along each axis and at the same phase


class Neighbours:
    def __init__(self, seen: np.ndarray, stretch: Sequence[float], period: int) -> None:
        """`seen` is a stack of series, and `stretch` says how far a step along each axis takes two cells."""
        self.shape, self.count = seen.shape, COUNT[len(stretch)] + 2 * ACROSS_CYCLES * bool(period)
        self.lines = [(_Lines(seen, axis), ALONG) for axis in range(1, seen.ndim)]
        if period:
            folded = seen.reshape(*seen.shape[:-1], -1, period)
            self.lines.append((_Lines(folded, seen.ndim - 1), ACROSS_CYCLES))
        self.scales = list(_scales(seen, np.array(stretch), WINDOW * self.count))

    def around(self, cells: np.ndarray) -> np.ndarray:
        """Flat indices of the neighbours of each cell, a row for each. Where there are too few, -1."""
        index, wider = np.array(np.unravel_index(cells, self.shape)), WIDER[len(self.shape) - 1]
        nearest = np.full((len(cells), self.count), -1)
        wide = np.full((len(wider), len(cells), PER_SCALE), -1)
        reached = np.zeros(len(cells), int)  # the scale at which a cell had enough neighbours
        for at, scale in enumerate(self.scales):
            for own, past in zip(wide, wider, strict=True):
                if len(some := np.flatnonzero(reached == at - past)):
                    own[some] = _first(scale.around(index[:, some], 8 * PER_SCALE), PER_SCALE)
            if len(some := np.flatnonzero(reached == at)):
                found = scale.around(index[:, some], WINDOW * self.count)
                found = _once(np.hstack([nearest[some], found])) if at else found
                nearest[some] = _first(found, self.count)
                reached[some] += nearest[some, self.count * 2 // 3] < 0
        found = np.hstack([*(lines.beside(cells, count) for lines, count in self.lines), *wide, nearest])
        return _first(_once(found), self.count)


def _first(found: np.ndarray, count: int) -> np.ndarray:
    """Of each row's cells that there are."""
    places = np.arange(found.size, dtype=np.int32).reshape(found.shape)
    places |= (found < 0) * np.int32(LAST)  # plain integers sort several times faster than anything else
    places.sort(axis=1)
    return found.take(places[:, :count] & (LAST - 1))


def _once(found: np.ndarray) -> np.ndarray:
    """With -1 for each cell that its row has had already."""
    packed = np.sort(found << 8 | np.arange(found.shape[1]), axis=1)  # no row has 256 places
    cells, places = packed >> 8, packed & 255
    cells[:, 1:][cells[:, 1:] == cells[:, :-1]] = -1
    np.put_along_axis(found, places, cells, 1)
    return found


class _Scale:
    """Boxes of one size, each with the index of its last observed cell, or -1."""

    def __init__(self, boxes: np.ndarray, sides: np.ndarray, stretch: np.ndarray, count: int) -> None:
        """It looks in the `count` nearest boxes."""
        self.sides, self.last = sides[:, None], np.array(boxes.shape[1:])[:, None] - 1
        reach = np.minimum(self.last[:, 0], REACH[len(sides)])
        steps = np.indices(2 * reach + 1).reshape(len(sides), -1).T - reach
        distances = np.linalg.norm(steps * sides * stretch, axis=1)
        order = np.argsort(distances, kind="stable")[:count]
        margins = np.abs(steps[order]).max(axis=0)
        self.boxes = np.pad(boxes, [(0, 0), *zip(margins, margins, strict=True)], constant_values=-1)
        self.strides = np.array([prod(self.boxes.shape[axis + 1 :]) for axis in range(boxes.ndim)])
        # A window of few boxes is filled up with its last.
        self.offsets = np.pad((steps[order] + margins) @ self.strides[1:], (0, count - len(order)), "edge")

    def around(self, index: np.ndarray, count: int) -> np.ndarray:
        """The cells of so many boxes round each one, the nearest first."""
        # Its last cell stands for a box, so the nearest is the one that ends nearest.
        own = ((index[1:] + 1 - (self.sides + 1) // 2) // self.sides).clip(0, self.last)
        corners = index[0] * self.strides[0] + self.strides[1:] @ own
        return self.boxes.take(corners[:, None] + self.offsets[:count])


def _scales(seen: np.ndarray, stretch: np.ndarray, count: int) -> Iterator[_Scale]:
    """From single cells to whole series, by doubling the boxes' shortest sides."""
    numbers = np.arange(1, seen.size + 1, dtype=np.min_scalar_type(-seen.size - 1)).reshape(seen.shape)
    boxes, sides = numbers * seen - 1, np.ones(len(stretch), int)
    while True:
        yield _Scale(boxes, sides, stretch, count)
        lengths = np.where(np.array(boxes.shape[1:]) > 1, sides * stretch, np.inf)
        if np.isinf(lengths.min()):
            return
        for axis in (np.flatnonzero(halved := lengths < 1.5 * lengths.min()) + 1).tolist():
            boxes, odd = boxes[along(axis, slice(0, None, 2))].copy(), boxes[along(axis, slice(1, None, 2))]
            np.maximum(paired := boxes[along(axis, slice(odd.shape[axis]))], odd, out=paired)
        sides = sides << halved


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
