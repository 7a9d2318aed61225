"""Held-out cells that are as hard to fill as the real gaps: holes as holes, ends as ends.

A choice of cells is an array of their worth: 0 where a cell is kept, 1 where it is held out alone, and less
in a large gap, whose cells err together and so say less than their number.
"""

from collections.abc import Callable
from itertools import combinations
from math import prod

import numpy as np

from tenfill.measure.holes import gap_length, large_gaps, placed, tally

Hide = Callable[[np.ndarray, np.ndarray, np.random.Generator, tuple[int, ...]], np.ndarray]

SHARE = 0.12  # of the observed cells: more would make the task harder than the real one


def hold_out(
    observed: np.ndarray,
    wanted: np.ndarray,
    rng: np.random.Generator,
    fixed: tuple[int, ...] = (),
    share: float = SHARE,
) -> np.ndarray:
    """Observed cells to hide: the real pattern of gaps, moved, and thinned a whole gap at a time.

    It is not moved along the `fixed` axes, so that each variable is marked on gaps like its own.
    """
    others = tuple(axis for axis in range(observed.ndim) if axis not in fixed)
    if (count := tally(observed)) < 2:
        return np.zeros(observed.shape, np.float32)
    worth = coarser_lattice(observed, wanted, rng, others).astype(np.float32)
    rest = wanted & ~worth.any(others, keepdims=True)
    usable, total = observed & rest.any(others, keepdims=True), max(tally(rest), 1)
    # Whole slices first, then whole fibres and so on, each in proportion to its part of the real gaps.
    axes = [axis for axis, length in enumerate(observed.shape) if length > 1]
    for size in sorted({len(axes) - 1, 2, 1} & set(range(1, len(axes))), reverse=True):
        for over in combinations(axes, size):
            empty = ~observed.any(axis=over, keepdims=True) & rest.any(axis=over, keepdims=True)
            part = tally(rest & empty) / total
            # Sparse sampling empties short fibres by chance, and scattered cells stand for those.
            chance = (1 - count / observed.size) ** (observed.size / empty.size)
            # By odds, or whole pixels would pass for chance once most of a picture is lost.
            if part > 0.02 and empty.mean() * (1 - chance) > 2.5 * chance * (1 - empty.mean()):
                spare = usable.any(axis=over, keepdims=True)
                large = empty if size == len(axes) - 1 else large_gaps(empty, spare, fixed)
                lines = imitated(empty, large, spare, share * part, rng, fixed)
                worth = np.maximum(worth, usable * lines * (empty.size / observed.size) ** 0.5)
                rest &= ~empty
    if (part := tally(rest) / total) > 0.02:
        worth = np.maximum(
            worth, imitated(rest, large_gaps(rest, usable, fixed), usable, share * part, rng, fixed)
        )
    for axis in fixed:
        worth = worth.take(first_alike(observed, axis), axis)
    # No variable may lose much more than half of its cells.
    worth *= (worth > 0).sum(others, keepdims=True) <= 0.6 * observed.sum(others, keepdims=True)
    if not worth.any():
        worth.flat[rng.choice(np.flatnonzero(observed), max(1, round(share * count)), replace=False)] = 1
    return worth


def first_alike(observed: np.ndarray, axis: int) -> np.ndarray:
    """For each slice, the first with the very same gaps. Such slices, as an angle's two are, go together."""
    slices = np.moveaxis(observed, axis, 0).reshape(observed.shape[axis], -1)
    firsts: dict[bytes, int] = {}
    return np.array(
        [
            at if own.all() else firsts.setdefault(np.packbits(own).tobytes(), at)
            for at, own in enumerate(slices)
        ]
    )


def scattered(share: float) -> Hide:
    """Hides that share of the observed cells at random, whatever the real gaps are like."""
    return lambda observed, wanted, rng, fixed: observed & (rng.random(observed.shape) < share)


def coarser_lattice(
    observed: np.ndarray, wanted: np.ndarray, rng: np.random.Generator, others: tuple[int, ...]
) -> np.ndarray:
    """Every other observed cell of each variable that is seen only at intervals.

    Scattered cells would leave the rest of the lattice to learn from, which the real gaps never have.
    """
    held, known = np.zeros_like(observed), observed | wanted
    density = observed.sum(others, keepdims=True) / np.maximum(known.sum(others, keepdims=True), 1)
    places = np.indices(observed.shape, sparse=True)

    def pairs(cells: np.ndarray, axis: int, lag: int) -> np.ndarray:
        inside = places[axis] >= lag
        return (observed & inside & np.roll(cells, lag, axis)).sum(others, keepdims=True)

    for axis in sorted(others, key=lambda axis: -observed.shape[axis]):
        chance = pairs(known, axis, 1) * density
        apart = (pairs(observed, axis, 1) < 0.1 * chance) & ~held.any(others, keepdims=True)
        for step in range(2, min(observed.shape[axis] // 4, 200)):
            if not (apart := apart & (np.abs(step * density - 1) < 0.9) | apart & (step * density < 1)).any():
                break
            again = pairs(observed, axis, step)
            if (regular := apart & (again > 0.6 * pairs(known, axis, step)) & (again > 4)).any():
                across = tuple(a for a in others if a != axis)
                slanted = observed.any(across, keepdims=True).mean(axis, keepdims=True) > 0.8
                level = places[axis] + slanted * sum(places[a] for a in across)
                held |= observed & regular & (level // step % 2 == rng.integers(2))
                apart &= ~regular
    return held


def imitated(
    gaps: np.ndarray,
    large: np.ndarray,
    observed: np.ndarray,
    share: float,
    rng: np.random.Generator,
    fixed: tuple[int, ...],
) -> np.ndarray:
    """Large gaps get at least half of the share, since most of the error is in them."""
    part, worth = tally(large) / max(tally(gaps), 1), np.zeros(gaps.shape, np.float32)
    if part:
        worth = placed(large, observed, share * max(part, 0.5), rng, fixed)
    if part < 0.98:
        small = moved(gaps & ~large, observed, share * (1 - part), rng, fixed)
        worth[small & (worth == 0)] = 1
    return worth


def moved(
    gaps: np.ndarray, observed: np.ndarray, share: float, rng: np.random.Generator, fixed: tuple[int, ...]
) -> np.ndarray:
    """About that share of each variable's observed cells, lying under shifted copies of the gaps."""
    others = tuple(axis for axis in range(gaps.ndim) if axis not in fixed)
    sides = [gap_length(gaps, observed, axis) for axis in range(gaps.ndim)]
    targets, held = share * observed.sum(others, keepdims=True), np.zeros_like(observed)
    while (
        prod(sides) * gaps.mean() > max(targets.sum() / 6, 1) and max(sides) > 1
    ):  # one box would be too much
        sides[np.argmax(sides)] = -(-max(sides) * 2 // 3) - (max(sides) == 2)
    for _ in range(24):
        shifts = [0 if axis in fixed else rng.integers(length) for axis, length in enumerate(gaps.shape)]
        under = np.roll(gaps, shifts, tuple(range(gaps.ndim))) & observed & ~held
        # Boxes a few gaps wide are taken or left whole, so that thinning does not break the gaps up.
        boxes = [
            (np.arange(n) + rng.integers(side) * (side < n)) // side
            for n, side in zip(gaps.shape, sides, strict=True)
        ]
        draws = rng.random([box[-1] + 1 for box in boxes], dtype=np.float32)
        for axis, box in enumerate(boxes):
            draws = draws.take(box, axis) if sides[axis] > 1 else draws
        lacking = targets - held.sum(others, keepdims=True)
        held |= under & (draws < lacking / np.maximum(under.sum(others, keepdims=True), 1))
        if tally(held) >= max(targets.sum() / 2, 1):
            break
    return held


def likeness(observed: np.ndarray, held: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Weights under which the held cells lie as far from data as the real gaps do, axis by axis."""
    weights = np.ones(tally(held))
    margins = []
    for axis, length in enumerate(observed.shape):
        if length > 1 and wanted.any():
            real = np.bincount(remoteness(observed, axis)[wanted], minlength=5)
            margins.append((remoteness(observed & ~held, axis)[held], real / real.sum()))
    for classes, real in margins * 3:
        ours = np.bincount(classes, weights, minlength=5) / weights.sum()
        weights = np.clip(weights * (real / np.maximum(ours, 1e-9))[classes], 0.2, 8)
    return weights / weights.mean()


def remoteness(observed: np.ndarray, axis: int) -> np.ndarray:
    """0 to 3 where the nearest observed cell on the axis is within 1, 3, 9 or more steps; 4 if none."""
    near = np.moveaxis(observed, axis, 0).copy()
    classes = np.broadcast_to(~near.any(axis=0), near.shape).astype(np.uint8)
    for reach in (1, 2, 6):
        before = near.copy()
        for step in {reach // 2, reach} - {0}:
            near[step:] |= before[:-step]
            near[:-step] |= before[step:]
        classes += ~near
    return np.moveaxis(classes, 0, axis)


def as_deep(weights: np.ndarray, depths: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Less for the held cells at depths that few real gaps have, as where a copy ran into a real gap."""
    own, theirs = ((1.5 * x).astype(int).clip(0, 31) for x in (depths, real))
    shares = np.bincount(theirs, minlength=32) / len(theirs)
    weights = weights * np.clip(shares * weights.sum() / (np.bincount(own, weights, 32) + 1e-9), 0.05, 2)[own]
    return weights / weights.mean()
