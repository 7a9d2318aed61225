"""The cells that lie much further from the low-rank part than held-out cells like them do."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from tenfill.arrays import Array, Shape, at_least, beside, namespace
from tenfill.measure.survey import Survey
from tenfill.numerics.differences import blur
from tenfill.separation.balance import Choice
from tenfill.separation.bulk import median, typical

STANDS_OUT = 5.0  # held-out standard deviations


def detail(x: Array, axes: Sequence[int]) -> Array:
    """How far x is from smooth along those axes, around each cell. With no such axes, how large it is."""
    xp = namespace(x)
    busy = sum(xp.abs(x - blur(x, axis)) for axis in axes) if axes else xp.abs(x)
    for axis in axes:
        busy = blur(busy, axis)
    return busy


def expected_error(low_rank: Array, choice: Choice, axes: Sequence[int]) -> Array:
    """A line through the held-out errors of the calmest and the busiest cells: edges and peaks are hard."""
    exam, model = choice.exam, choice.marked
    errors = exam.residuals(model)
    busy = np.concatenate(
        [detail(sheet.block.estimate(model), axes).take(sheet.held) for sheet in exam.sheets]
    )
    (calm, calm_error), (most, most_error) = (
        (float(np.median(busy[cells])), typical(errors[cells]))
        for cells in (busy <= np.median(busy), busy >= np.quantile(busy, 0.9))
    )
    slope = max(most_error - calm_error, 0.0) / (most - calm) if most > calm and len(errors) >= 200 else 0.0
    floor = max(calm_error if slope else typical(errors), 1e-4)
    return floor + slope * at_least(detail(low_rank, axes) - calm, 0.0)


def error_by_variable(choice: Choice, shape: Shape) -> np.ndarray:
    """The typical held-out error of each slice with a scale of its own, or 0 if none was held out."""
    errors = np.full(shape, np.nan, np.float32)
    for sheet in choice.exam.sheets:
        misses = np.abs(sheet.block.estimate(choice.marked).take(sheet.held) - sheet.truth)
        errors[sheet.crop].flat[sheet.held] = misses
    over = tuple(axis for axis in range(len(shape)) if axis not in choice.model.scaled)
    return 1.48 * np.nan_to_num(median(errors, over))


def standing_out(values: Array, low_rank: Array, choice: Choice, found: Survey, grain: np.ndarray) -> Array:
    """All at unit scale. Data that moves in steps of `grain` must be a few of them away."""
    xp, least = namespace(values), 0.7 * grain
    usual = reduce(xp.maximum, (expected_error(low_rank, choice, axes) for axes in {found.smooth, ()}))
    if choice.model.scaled:
        least = np.maximum(least, error_by_variable(choice, values.shape))
    return xp.abs(values - low_rank) > STANDS_OUT * xp.maximum(usual, beside(least, usual, usual.dtype))
