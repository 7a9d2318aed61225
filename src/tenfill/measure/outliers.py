"""Observed cells so wild, so alone in it and so irregular, that no fill should lean on them."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.fft import irfft, rfft

from tenfill.gaussian.space import Space

SUSPECT = 5.0  # robust standard deviations from the median
REACH = 8  # how far along each axis to look for a neighbour
SAMPLE = 1 << 18  # cells in which a steady interval is sought


def wild_cells(values: np.ndarray, lines: Sequence[Space] = ()) -> np.ndarray:
    """Of one variable. A peak that repeats along one of the `lines` is not wild."""
    if np.iscomplexobj(values):
        return wild_cells(values.real, lines) | wild_cells(values.imag, lines)
    wild = np.zeros(values.shape, bool)
    sample = (
        values.flat[np.random.default_rng(0).integers(values.size, size=1 << 15)]
        if values.size > 1 << 15
        else values
    )
    sample = sample[sample == sample].astype(float)
    if len(sample) < 50:
        return wild
    low, centre, high = np.sort(sample)[(np.array([0.025, 0.5, 0.975]) * len(sample)).astype(int)]
    reach = SUSPECT * (high - low) / 4
    if reach == 0:  # mostly one value, as rain is mostly zero: the rest is the data
        return wild
    far = (values > centre + reach) | (values < centre - reach)
    if not far.any():
        return wild
    suspects = np.array(np.unravel_index(np.flatnonzero(far), values.shape))
    excess = values[tuple(suspects)] - centre
    alone = ~(np.abs(neighbours(values, suspects) - centre) > np.minimum(0.3 * np.abs(excess), reach)).any(
        axis=0
    )
    if alone.sum() <= max(len(alone) / 2, 10):  # a true peak may be seen at one cell only
        wild[tuple(suspects)] = alone & (np.abs(excess) > 2 * reach)
        rounds = 0
    else:  # spikes are common, so one may well stand next to others. Those found are no support for the rest
        rounds = 3  # more would eat into true peaks
    for _ in range(rounds):
        near = neighbours(np.where(wild, np.nan, values), suspects)
        count, backers = (near == near).sum(axis=0), ((near - centre) / excess > 0.3).sum(axis=0)
        wild[tuple(suspects)] |= (backers < 2) & (count > 1) | (3 * backers <= count)
    for line in lines if wild.any() else ():
        stacks = (line.stacked(flags) for flags in (wild, far, ~np.isnan(values)))
        wild &= ~line.unstacked(repeating(*stacks), wild.shape)
    return wild


def neighbours(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The nearest observed value to each cell in each direction along each axis, or NaN."""
    nearest = np.full((2 * values.ndim, cells.shape[1]), np.nan)
    for row, (axis, direction) in zip(nearest, product(range(values.ndim), (-1, 1)), strict=True):
        length = values.shape[axis]
        for step in range(min(REACH, length - 1), 0, -1):
            places = cells.copy()
            places[axis] += direction * step
            inside = (places[axis] >= 0) & (places[axis] < length)
            places[axis] %= length
            there = values[tuple(places)]
            np.copyto(row, there, where=inside & (there == there))
    return nearest


def repeating(wild: np.ndarray, far: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The wild cells of each row that come back at a steady interval, give or take a step."""
    again, length = np.zeros_like(wild), wild.shape[1]
    if np.count_nonzero(far) < 3 or length < 16:
        return again
    rows, size = np.flatnonzero(wild.any(axis=1))[: 1 + SAMPLE // length], 2 << length.bit_length()
    own = rfft(far[rows], size).conj()
    hits, chances = (
        irfft((own * rfft(x[rows], size)).sum(axis=0), size)[: length // 2 + 1] for x in (far, observed)
    )
    hits = np.convolve(hits, np.ones(3), "same")
    by_luck = 3 * chances * np.count_nonzero(far) / np.count_nonzero(observed)
    steady = np.flatnonzero(hits > np.maximum(0.6 * chances, 4 * by_luck + 0.3 * hits[4:].max() + 1.5))
    row, place = np.nonzero(wild)
    for lag in steady[steady >= 4][:24]:
        for there in (place - lag, place + lag):
            again[row, place] |= (there >= 0) & (there < length) & far[row, there.clip(0, length - 1)]
    return again
