"""The gaps that are too large to be chance, and copies of them, whole, over observed cells."""

from itertools import chain, repeat
from math import ceil, log

import numpy as np
import scipy

from tenfill.numerics.tiles import Box

MOST = 0.35  # of a variable's observed cells, that one gap may hide
FEW = 32  # large gaps, of which each is then copied at least once
TRIES = 4  # places that are tried for each copy


def tally(flags: np.ndarray) -> int:
    return int(np.count_nonzero(flags))


def clumping(gaps: np.ndarray, known: np.ndarray, axis: int, lag: int) -> float:
    """How much likelier a gap is at that lag from another: from 0 for scattered gaps to 1."""
    gaps, known = np.moveaxis(gaps, axis, 0), np.moveaxis(known, axis, 0)
    rate = tally(gaps) / max(tally(known), 1)
    again = tally(gaps[lag:] & gaps[:-lag]) / max(tally(known[lag:] & gaps[:-lag]), 1)
    return (again - rate) / max(1 - rate, 1e-9)


def gap_length(gaps: np.ndarray, observed: np.ndarray, axis: int) -> int:
    """A length that holds the longer gaps along the axis: 1 for scattered gaps, the whole axis for fibres."""
    known, lag = gaps | observed, 1
    while lag < gaps.shape[axis] and clumping(gaps, known, axis, lag) >= 0.15:
        lag *= 2
    return 1 if lag == 1 else min(3 * lag, gaps.shape[axis])


def large_gaps(gaps: np.ndarray, observed: np.ndarray, fixed: tuple[int, ...]) -> np.ndarray:
    """Those that hold a box which scattered gaps would hardly make."""
    known, count = gaps | observed, tally(gaps)
    luck = 3 / np.sqrt(max(min(count, tally(known)), 1))
    axes = [
        a for a, n in enumerate(gaps.shape) if a not in fixed and n > 2 and clumping(gaps, known, a, 1) > luck
    ]
    if not axes or not observed.any():
        return np.zeros_like(gaps)
    cells = log(20 * count) / -log(count / tally(known))
    strongest = max(clumping(gaps, known, axis, 1) for axis in axes)
    axes = [axis for axis in axes if clumping(gaps, known, axis, 1) > 0.6 * strongest]
    side = max(ceil(cells ** (1 / len(axes))) | 1, 3)
    box = [min(side, length - 1 | 1) if axis in axes else 1 for axis, length in enumerate(gaps.shape)]
    cores = scipy.ndimage.minimum_filter(~observed, box, mode="constant") & gaps
    return scipy.ndimage.maximum_filter(cores, [length + 2 * (length > 1) for length in box]) & gaps


def placed(
    large: np.ndarray, observed: np.ndarray, share: float, rng: np.random.Generator, fixed: tuple[int, ...]
) -> np.ndarray:
    """The worth of about that share of the observed cells, under copies of the large gaps."""
    touching = np.zeros((3,) * large.ndim, bool)
    for axis in range(large.ndim):
        together = large.shape[axis] > 1 and clumping(large, large | observed, axis, 1) > 0.4
        touching[tuple(slice(None) if a == axis and together else 1 for a in range(large.ndim))] = True
    labels, count = scipy.ndimage.label(large, touching)
    boxes, worth = scipy.ndimage.find_objects(labels), np.zeros(large.shape, np.float32)
    free, target = observed.copy(), share * tally(observed)
    owned = observed.sum(tuple(a for a in range(large.ndim) if a not in fixed), keepdims=True)

    turns = chain.from_iterable(rng.permutation(count) for _ in repeat(None, 3 + FEW // count))
    hidden, most_of_all = 0, min(2.5 * target, 0.15 * tally(observed))
    for turn, number in enumerate(turns):
        if hidden >= (most_of_all if turn < count <= FEW else 0.9 * target):
            break
        box = boxes[number]
        most = MOST * owned[tuple(s if a in fixed else slice(None) for a, s in enumerate(box))].sum()
        most = most if count <= FEW else min(most, max(target / 3, 1))
        while True:
            gap = labels[box] == number + 1
            there, copy = max(
                (_elsewhere(gap, box, large.shape, rng, fixed) for _ in range(TRIES)),
                key=lambda place: tally(free[place[0]] & place[1]),
            )
            under = free[there] & copy
            if 0 < tally(under) <= most or (smaller := _part_of(box, rng, fixed)) == box:
                break
            box = smaller
        if 0 < tally(under) <= most:
            worth[there][under] = tally(under) ** -0.7
            free[there] &= ~under
            hidden += tally(under)
    return worth


def _elsewhere(
    gap: np.ndarray, box: Box, shape: tuple[int, ...], rng: np.random.Generator, fixed: tuple[int, ...]
) -> tuple[Box, np.ndarray]:
    """A gap inside the array stays inside it. One at an edge stays, turns to the other edge, or grows."""
    there = list(box)
    for axis, (span, length) in enumerate(zip(box, shape, strict=True)):
        start, side = span.start, span.stop - span.start
        room = length - side
        if axis in fixed or not room:
            continue
        if 0 < start < room:
            start = int(rng.integers(1, room))
        elif (choice := rng.random()) < 0.4:
            start, gap = room - start, np.flip(gap, axis)
        elif choice < 0.7:
            start = min(side, room) if start == 0 else max(room - side, 0)
        there[axis] = slice(start, start + side)
    return tuple(there), gap


def _part_of(box: Box, rng: np.random.Generator, fixed: tuple[int, ...]) -> Box:
    """With its longest side cut to two thirds, at one end or the other."""
    sides = [0 if axis in fixed else span.stop - span.start for axis, span in enumerate(box)]
    axis = int(np.argmax(sides))
    lost = -(-sides[axis] // 3) * (sides[axis] > 1)
    start = box[axis].start + lost * int(rng.integers(2))
    return (*box[:axis], slice(start, box[axis].stop - lost + start - box[axis].start), *box[axis + 1 :])
