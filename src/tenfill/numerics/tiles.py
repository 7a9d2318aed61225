"""A grid of overlapping tiles, with weights that sum to one and fade across each seam."""

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from tenfill.arrays import Shape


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


def tiles(shape: Shape, longest: Shape) -> list[Tile]:
    grid = product(*(cuts(length, most) for length, most in zip(shape, longest, strict=True)))
    return [Tile(tuple(part for part, _ in pieces), tuple(ramp for _, ramp in pieces)) for pieces in grid]


def shrunk_to(shape: Shape, budget: int, whole: tuple[int, ...] = ()) -> Shape:
    """The shape with its longest axes cut down until it has at most `budget` cells; `whole` ones go uncut."""
    sides = list(shape)
    free = [axis for axis in range(len(shape)) if axis not in whole]
    while np.prod(sides, dtype=float) > budget and free and (top := max(sides[axis] for axis in free)) > 1:
        for axis in free:
            sides[axis] = min(sides[axis], top * 31 // 32)
    return tuple(sides)
