"""Held-out cells that are as hard to fill as the real gaps."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

Hide = Callable[[np.ndarray, np.ndarray, np.random.Generator, tuple[int, ...]], np.ndarray]

SHARE = 0.12  # of the observed cells: more would make the task harder than the real one


def tally(flags: np.ndarray) -> int:
    return int(np.count_nonzero(flags))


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
    held, rest = np.zeros_like(observed), wanted.copy()
    count = tally(observed)
    if count < 2:
        return held
    # Whole slices first, then whole fibres and so on, each in proportion to its part of the real gaps.
    axes = [axis for axis, length in enumerate(observed.shape) if length > 1]
    total = max(tally(wanted), 1)
    for size in sorted({len(axes) - 1, 2, 1} & set(range(1, len(axes))), reverse=True):
        for over in combinations(axes, size):
            empty = np.asarray(~observed.any(axis=over, keepdims=True))
            part = tally(rest & empty) / total
            # Sparse sampling empties short fibres by chance, and scattered cells stand for those.
            chance = (1 - count / observed.size) ** (observed.size / empty.size)
            if part > 0.02 and empty.mean() > 3 * chance:
                spare = ~empty
                if size == len(axes) - 1 and spare.size > 4:  # an end slice is far harder than an inner one
                    spare.flat[[0, -1]] &= empty.flat[[0, -1]].any()
                held |= observed & moved(empty, spare, share * part, rng, fixed)
                rest &= ~empty
    if (part := tally(rest) / total) > 0.02:
        held |= moved(rest, observed, share * part, rng, fixed)
    if not 0 < tally(held) <= count / 2:
        held[:] = False
        held.flat[rng.choice(np.flatnonzero(observed), max(1, round(share * count)), replace=False)] = True
    return held


def scattered(share: float) -> Hide:
    """Hides that share of the observed cells at random, whatever the real gaps are like."""
    return lambda observed, wanted, rng, fixed: observed & (rng.random(observed.shape) < share)


def moved(
    gaps: np.ndarray, observed: np.ndarray, share: float, rng: np.random.Generator, fixed: tuple[int, ...]
) -> np.ndarray:
    """About that share of the observed cells, lying under shifted copies of the gaps."""
    sides = [gap_length(gaps, observed, axis) for axis in range(gaps.ndim)]
    target, held = share * tally(observed), np.zeros_like(observed)
    while (
        np.prod(sides) * gaps.mean() > max(target / 3, 1) and max(sides) > 1
    ):  # or one box would be too much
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
        wanted, offered = round(target) - tally(held), draws[under]
        if max(wanted, 1) <= len(offered):
            return held | (under & (draws <= np.partition(offered, max(wanted, 1) - 1)[max(wanted, 1) - 1]))
        held |= under
        if tally(held) >= max(target / 2, 1):
            break
    return held


def gap_length(gaps: np.ndarray, observed: np.ndarray, axis: int) -> int:
    """A length that holds the longer gaps along the axis: 1 for scattered gaps, the whole axis for fibres."""
    gaps, known = np.moveaxis(gaps, axis, 0), np.moveaxis(gaps | observed, axis, 0)
    rate, lag = tally(gaps) / max(tally(known), 1), 1
    while lag < len(gaps):
        again = tally(gaps[lag:] & gaps[:-lag]) / max(tally(known[lag:] & gaps[:-lag]), 1)
        if again - rate < 0.15 * (1 - rate):
            break
        lag *= 2
    return 1 if lag == 1 else min(3 * lag, len(gaps))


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
