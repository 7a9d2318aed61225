"""Observed cells so wild, and so alone in it, that no fill should lean on them."""

from collections.abc import Sequence
from itertools import product

import numpy as np

SUSPECT = 5.0  # robust standard deviations from the median
REACH = 8  # how far along each axis to look for a neighbour


def wild_cells(values: np.ndarray, scaled: Sequence[int]) -> np.ndarray:
    """`scaled` axes hold different quantities, which are judged one by one."""
    wild = np.zeros(values.shape, bool)
    if scaled:
        axis, rest = scaled[0], [a - 1 for a in scaled[1:]]
        for slice_of_values, slice_of_wild in zip(
            np.moveaxis(values, axis, 0), np.moveaxis(wild, axis, 0), strict=True
        ):
            if slice_of_values.ndim:
                slice_of_wild[...] = wild_cells(slice_of_values, rest)
        return wild
    if np.iscomplexobj(values):
        return wild_cells(values.real, ()) | wild_cells(values.imag, ())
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
    suspects = np.array(np.unravel_index(np.flatnonzero(far), values.shape))
    excess = values[tuple(suspects)] - centre
    alone = ~(np.abs(neighbours(values, suspects) - centre) > np.minimum(0.3 * np.abs(excess), reach)).any(
        axis=0
    )
    if alone.sum() <= max(len(alone) / 2, 10):  # a true peak may be seen at one cell only
        wild[tuple(suspects)] = alone & (np.abs(excess) > 2 * reach)
        return wild
    # Spikes are common, so one may well stand next to others. Those found are no support for the rest.
    for _ in range(3):  # more rounds would eat into true peaks
        near = neighbours(np.where(wild, np.nan, values), suspects)
        count, backers = (near == near).sum(axis=0), ((near - centre) / excess > 0.3).sum(axis=0)
        wild[tuple(suspects)] |= (backers < 2) & (count > 1) | (3 * backers <= count)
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
