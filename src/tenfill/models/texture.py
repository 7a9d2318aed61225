"""How the errors of a fill go together.

An error over its expected size is taken for a stationary field. Its covariance is a positive mix of kernels,
each a product of one for every axis: white, a bell of some width, or constant. Each variable has its own mix
at each knot of depth, since the middle of a long gap errs for longer than a lone cell does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfill.errors import InputError
from tenfill.kinds.scatter import SCORES
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import DEPTHS
from tenfill.problem import Axis
from tenfill.terms import Roughness

RATIO = 3  # of each bell's width to the last one's


@dataclass(frozen=True)
class Texture:
    """Of errors over their expected size.

    Attributes:
        roughness: What depth in a gap is measured by.
        mixes: Variables x knots of depth x the kernels of each other axis. Each mix sums to 1.
        loadings: Variables x factors, whose products are the correlations between variables.
        quantiles: Variables x `kinds.scatter.SCORES`.
    """

    roughness: Roughness
    mixes: Fitted
    loadings: Fitted
    quantiles: Fitted

    def __post_init__(self) -> None:
        mixes, loadings, quantiles = self.mixes.array, self.loadings.array, self.quantiles.array
        if not (
            mixes.shape[1:2] == (len(DEPTHS),)
            and min(mixes.shape[2:], default=2) >= 2
            and (mixes >= 0).all()
            and loadings.ndim == 2
            and quantiles.shape[1:] == SCORES.shape
            and (np.diff(quantiles) >= 0).all()
        ):
            raise InputError("The model's account of its errors makes no sense. Save it again from a fill.")

    def apart(self, axes: Sequence[Axis], axis: int) -> "Texture":
        """With errors that are independent along that axis of a table."""
        if axes[axis].kind == "variables":
            return replace(self, loadings=Fitted.of(self.loadings.array[:, :0]))
        white = self.mixes.array.sum(2 + axis, keepdims=True)
        return replace(self, mixes=Fitted.of(np.concatenate([white, 0 * white], 2 + axis)))


def kernels(count: int, lags: np.ndarray) -> np.ndarray:
    """Kernels x lags: white, ever wider bells, and last the constant."""
    widths = np.array([1e-3, *float(RATIO) ** np.arange(count - 2), np.inf])
    return np.exp(-0.5 * (lags / widths[:, None]) ** 2)
