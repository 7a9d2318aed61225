"""A grid of overlapping tiles, with weights that sum to one and fade across each seam."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice, product

import numpy as np

from tenfill.arrays import Array, Shape, along, beside, namespace, real_dtype, zeros

TILE = 1 << 21  # the most cells that are solved as one
MARGIN = 64  # slices by which an axis that goes round is carried on past each end

Index = tuple[int, ...]
Box = tuple[slice, ...]
Spans = Sequence[Sequence[slice]]  # for each axis, where its blocks lie


@dataclass(frozen=True)
class Tile:
    block: tuple[slice, ...]
    ramps: tuple[np.ndarray, ...]  # one for each axis

    @property
    def weights(self) -> np.ndarray:
        """Broadcasts against the block."""
        return reduce(np.multiply, np.ix_(*(ramp if ramp.min() < 1 else ramp[:1] for ramp in self.ramps)))


def cuts(length: int, longest: int) -> list[tuple[slice, np.ndarray]]:
    """The fewest equal pieces of at most `longest` that overlap by an eighth of that, or by 32 if less."""
    overlap = min(longest // 8, 32)
    count = 1 if length <= longest else -(-(length - overlap) // (longest - overlap))
    edges = [(length - overlap) * piece // count for piece in range(count + 1)]
    rise = np.sin(np.pi / 2 * (np.arange(overlap, dtype=np.float32) + 0.5) / max(overlap, 1)) ** 2
    pieces = []
    for piece in range(count):
        ramp = np.ones(edges[piece + 1] + overlap - edges[piece], np.float32)
        if piece > 0:
            ramp[:overlap] = rise
        if piece < count - 1:
            ramp[len(ramp) - overlap :] = 1 - rise
        pieces.append((slice(edges[piece], edges[piece + 1] + overlap), ramp))
    return pieces


@dataclass(frozen=True)
class Grid:
    cuts: tuple[Sequence[tuple[slice, np.ndarray]], ...]

    @staticmethod
    def of(shape: Shape, longest: Shape) -> "Grid":
        return Grid(tuple(map(cuts, shape, longest)))

    @property
    def shape(self) -> Shape:
        return tuple(map(len, self.cuts))

    @property
    def spans(self) -> Spans:
        return [[span for span, _ in pieces] for pieces in self.cuts]

    @property
    def sides(self) -> Shape:
        """Of the largest tile."""
        return tuple(max(len(ramp) for _, ramp in pieces) for pieces in self.cuts)

    def __getitem__(self, index: Index) -> Tile:
        pieces = [own[at] for own, at in zip(self.cuts, index, strict=True)]
        return Tile(tuple(span for span, _ in pieces), tuple(ramp for _, ramp in pieces))

    def batches(self, size: int) -> Iterator[list[Index]]:
        """Tiles that lie together, so that they share the chunks that they read."""
        sides = [1] * len(self.shape)
        for axis in reversed(range(len(sides))):
            sides[axis] = max(1, min(self.shape[axis], size // math.prod(sides)))
        runs = (
            [range(n)[at : at + side] for at in range(0, n, side)]
            for n, side in zip(self.shape, sides, strict=True)
        )
        tiles = (index for box in product(*runs) for index in product(*box))
        while batch := list(islice(tiles, size)):
            yield batch

    def tiles(self) -> list[Tile]:
        return [self[index] for index in np.ndindex(self.shape)]

    def stitched(self, by_tile: Iterable[Sequence[Array]]) -> list[Array]:
        """Whole arrays, from each tile's parts of them."""
        wholes, shape = list[Array](), tuple(pieces[-1].stop for pieces in self.spans)
        for parts, tile in zip(by_tile, self.tiles(), strict=True):
            if math.prod(self.shape) == 1:
                return list(parts)
            wholes = wholes or [zeros(shape, part) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[tile.block] += part * beside(tile.weights, part, real_dtype(part))
        return wholes


def with_margins(x: Array, axis: int, margin: int) -> Array:
    """For an axis that goes round."""
    ends = along(axis, slice(x.shape[axis] - margin, None)), along(axis, slice(0, margin))
    return namespace(x).concat([x[ends[0]], x, x[ends[1]]], axis=axis)


def shrunk_to(shape: Shape, budget: int, whole: tuple[int, ...] = ()) -> Shape:
    """The shape with its longest axes cut down until it has at most `budget` cells; `whole` ones go uncut."""
    sides = list(shape)
    free = [axis for axis in range(len(shape)) if axis not in whole]
    while np.prod(sides, dtype=float) > budget and free and (top := max(sides[axis] for axis in free)) > 1:
        for axis in free:
            sides[axis] = min(sides[axis], top * 31 // 32)
    return tuple(sides)
