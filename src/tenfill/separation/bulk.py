"""Measures of the bulk of some values, which outliers cannot sway."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, beside, namespace, real_dtype


def median(values: np.ndarray, over: int | tuple[int, ...]) -> np.ndarray:
    """Of the observed cells, with the axes kept; of each part, if they are complex."""
    if np.iscomplexobj(values):
        return median(values.real, over) + 1j * median(values.imag, over)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of slices with no cells
        return np.nanmedian(values, over, keepdims=True)


def typical(errors: np.ndarray) -> float:
    """Their standard deviation were they Gaussian, taken from their median."""
    return 1.48 * float(np.median(np.abs(errors)))


@dataclass(frozen=True)
class Bulk:
    """Where most cells lie, whatever the outliers: three in four of those off the centre are within reach."""

    centre: np.ndarray
    reach: np.ndarray
    grain: np.ndarray  # the step of coarse data, such as small counts, and else 0

    @staticmethod
    def of(values: np.ndarray, scaled: Sequence[int]) -> "Bulk":
        over = tuple(axis for axis in range(values.ndim) if axis not in scaled)
        centre = median(values, over)
        distances = np.abs(values - centre)
        distances[distances == 0] = np.nan
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of constant slices
            least, reach = np.nanquantile(distances, [0, 0.75], over, keepdims=True)
        # Most cells of such data can be predicted exactly, yet those a step away are common and no outliers.
        common = (distances == least).sum(over, keepdims=True) > 0.1 * (values == values).sum(
            over, keepdims=True
        )
        return Bulk(np.nan_to_num(centre), np.nan_to_num(reach, nan=1.0), np.where(common, least, 0))

    def within(self, x: Array, reaches: float) -> Array:
        """x with every cell that lies further out moved in."""
        xp, centre = namespace(x), beside(self.centre, x, x.dtype)
        reach = beside(self.reach, x, real_dtype(x))
        # Dividing the distance, not multiplying the reach, cannot overflow.
        return centre + (x - centre) * (reach / xp.maximum(xp.abs(x - centre) / reaches, reach))
