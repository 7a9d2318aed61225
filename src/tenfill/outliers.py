"""Observed cells so wild, and so alone in it, that no fill should lean on them."""

from collections.abc import Sequence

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
    suspects = np.array(
        np.unravel_index(np.flatnonzero((values > centre + reach) | (values < centre - reach)), values.shape)
    )
    excess = values[tuple(suspects)] - centre
    neighbours, backers = np.zeros((2, len(excess)), int)
    for axis, length in enumerate(values.shape):
        for direction in (-1, 1):
            nearest = np.full(len(excess), np.nan)
            for step in range(min(REACH, length - 1), 0, -1):
                places = suspects.copy()
                places[axis] += direction * step
                inside = (places[axis] >= 0) & (places[axis] < length)
                places[axis] %= length
                there = values[tuple(places)]
                nearest = np.where(inside & (there == there), there, nearest)
            neighbours += nearest == nearest
            backers += np.abs(nearest - centre) > np.minimum(0.3 * np.abs(excess), reach)
    alone = backers == 0
    if alone.sum() > max(len(alone) / 2, 10):  # spikes are common, so one may well stand next to another
        alone |= (backers < 2) & (neighbours > 1) | (3 * backers <= neighbours)
    else:  # a true peak may be seen at one cell only
        alone &= np.abs(excess) > 2 * reach
    wild[tuple(suspects[:, alone])] = True
    return wild
