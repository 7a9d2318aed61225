"""A coarse fill of a whole cube, for the cells of a tile that lie far from any data of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np
from scipy.ndimage import distance_transform_edt

from tenfill.arrays import Shape
from tenfill.core.apply import Recovery
from tenfill.core.learn import Settings
from tenfill.core.recovery import recover
from tenfill.methods.auto import Auto
from tenfill.numerics.tiles import shrunk_to
from tenfill.problem import Axis, Problem
from tenfill.tiled.facts import apart

COARSE = 100_000  # cells, of all the variables
FAR = 0.25  # of a tile's side: further from its data than this, other tiles may know more
BOXES = 16  # along each side of a tile, in which that distance is measured


def stretched(x: np.ndarray, places: Sequence[np.ndarray], fades: bool = True) -> np.ndarray:
    """Its values at fractional indices along each axis: interpolated, or else the nearest."""
    for axis, at in enumerate(places):
        at = at.clip(0, x.shape[axis] - 1) if fades else np.rint(at).clip(0, x.shape[axis] - 1)
        below, above = x.take(np.floor(at).astype(int), axis), x.take(np.ceil(at).astype(int), axis)
        x = below + (at % 1).reshape(-1, *[1] * (x.ndim - axis - 1)) * (above - below) if fades else below
    return x


def lost(seen: Sequence[np.ndarray], ordered: tuple[int, ...], side: int) -> list[np.ndarray]:
    """For each variable of a tile, the share of each cell that the backdrop is to give."""
    shape, any_seen = seen[0].shape, reduce(np.logical_or, seen)
    steps = [-(-length // BOXES) if axis in ordered else length for axis, length in enumerate(shape)]
    for axis, step in enumerate(steps):
        any_seen = np.logical_or.reduceat(any_seen, np.arange(0, shape[axis], step), axis)
    distance = distance_transform_edt(~any_seen, steps) if any_seen.any() else np.zeros(any_seen.shape)
    share = np.clip(distance / (FAR * side) - 1, 0, 1)
    places = [(np.arange(length) + 0.5) / step - 0.5 for length, step in zip(shape, steps, strict=True)]
    share = np.rint(16 * stretched(share, places)) / 16 if share.any() else np.zeros(())
    return [np.maximum(share, ~own.any(ordered, keepdims=True)) for own in seen]


@dataclass
class Backdrop:
    """One observed cell of each box of the cube. It is filled only if a tile asks."""

    problem: Problem
    strides: Shape
    settings: Settings

    @cached_property
    def recovery(self) -> Recovery:
        return recover(self.problem, Auto(), replace(self.settings, effort="quick", denoise=False))

    def part(self, field: str, variable: int, box: Sequence[tuple[int, int]], fades: bool) -> np.ndarray:
        # It has kinds of its own, so its fill stands for what a tile would have expected.
        coarse = getattr(self.recovery, "values" if field.startswith("expected") else field)
        coarse = np.full(self.problem.values.shape, np.nan) if coarse is None else coarse
        if field in ("std", "tame"):  # a cell is as far from the fill as the one that stands for its box
            coarse = np.maximum(coarse, np.min(coarse, where=coarse > 0, initial=coarse.max()))
        places = [(np.arange(*ends) + 1) / stride - 1 for ends, stride in zip(box, self.strides, strict=True)]
        return stretched(coarse[..., variable], places, fades and coarse.dtype != bool)


def backdrop_of(
    floats: Sequence[da.Array],
    axes: Sequence[Axis],
    ordered: tuple[int, ...],
    kinds: tuple[str, ...],
    settings: Settings,
) -> Any:
    """A delayed `Backdrop`, or None if the axes that have no order would make it too large."""
    shape = floats[0].shape
    sides = shrunk_to(shape, COARSE // len(floats), tuple(set(range(len(shape))) - set(ordered)))
    if math.prod(sides) * len(floats) > 20 * COARSE:
        return None
    strides = tuple(-(-length // side) for length, side in zip(shape, sides, strict=True))
    coarse = tuple(-(-length // stride) for length, stride in zip(shape, strides, strict=True))
    one, sampled = (1,) * len(shape), partial(_sampled, strides, coarse)
    pieces = [apart(x.map_blocks(sampled, chunks=one, meta=np.empty((0,) * x.ndim, object))) for x in floats]
    own = (
        replace(axis[::stride], kind="ordered") if a in ordered else axis
        for a, (axis, stride) in enumerate(zip(axes, strides, strict=True))
    )
    blank = np.full((*coarse, len(floats)), np.nan, np.result_type(*(x.dtype for x in floats)))
    empty = Backdrop(Problem(blank, None, (*own, Axis("variables")), kinds), strides, settings)
    return dask.delayed(partial(_gathered, empty))(pieces)


def _sampled(strides: Shape, coarse: Shape, chunk: np.ndarray, block_info: Any = None) -> np.ndarray:
    boxes = [np.arange(*ends) // s for ends, s in zip(block_info[0]["array-location"], strides, strict=True)]
    seen = ~np.isnan(chunk)
    index, values = np.ravel_multi_index(np.ix_(*boxes), coarse)[seen], chunk[seen]
    last = np.full(math.prod(coarse), -1)
    last[index] = np.arange(len(index))
    piece = np.empty((1,) * chunk.ndim, object)
    piece.fill((np.flatnonzero(last >= 0), values[last[last >= 0]]))
    return piece


def _gathered(empty: Backdrop, pieces: Sequence[np.ndarray]) -> Backdrop:
    values = empty.problem.values.copy()
    for variable, own in enumerate(pieces):
        for index, cells in own.flat:
            values.reshape(-1, len(pieces))[index, variable] = cells
    return replace(empty, problem=replace(empty.problem, values=values, wanted=np.isnan(values)))


def backed(
    field: str,
    variable: int,
    fades: bool,
    own: np.ndarray,
    share: np.ndarray,
    backdrop: Backdrop,
    block_info: Any = None,
) -> np.ndarray:
    """A chunk of what the tiles gave, with the backdrop's share added."""
    if not share.any():
        return own
    coarse = backdrop.part(field, variable, block_info[0]["array-location"], fades)
    if own.dtype == bool:
        return np.where(share.real > 0, coarse, own)
    return np.where(share == 0, own, own + share.real * coarse).astype(own.dtype)
