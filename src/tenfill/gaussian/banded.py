"""A preconditioner for series in time: each one's gaps are solved exactly, as if it were autoregressive."""

from functools import partial

import numpy as np
import scipy

from tenfill.arrays import Array, beside, to_host
from tenfill.gaussian.spectral import CrossSpectrum
from tenfill.numerics.multilevel import Operator

LAGS = 2
MIXING = 0.25  # of the power that would suit gaps which all the series share; lone gaps want none


def stencils(stiffness: np.ndarray, length: int) -> np.ndarray:
    """Each series' precision at lags 0 to LAGS, by the Yule-Walker equations of its conditional spectrum."""
    lags = np.arange(LAGS + 1)
    covariances = np.fft.irfft(1 / stiffness, length)[:, np.abs(lags[:, None] - lags) % length]
    filters = np.linalg.inv(covariances * (1 + 1e-12 * np.eye(LAGS + 1)))[:, 0]
    filters /= np.sqrt(filters[:, :1])
    return np.stack([np.vecdot(filters[:, lag:], filters[:, : LAGS + 1 - lag]) for lag in lags], axis=1)


def along_series(spectrum: CrossSpectrum, gaps: Array) -> Operator:
    """It runs on the host."""
    (stiffness, correlation), length = spectrum.stiffness(), gaps.shape[1]
    cells = np.flatnonzero(to_host(gaps))
    series, by_lag, bands = cells // length, stencils(stiffness, length), np.zeros((LAGS + 1, len(cells)))
    for band, entries in enumerate(bands):
        own = series[: len(cells) - band]
        lags = cells[band:] - cells[: len(own)]
        entries[: len(own)] = by_lag[own, lags.clip(0, LAGS)] * ((lags <= LAGS) & (series[band:] == own))
    bands[0] *= 1 + 1e-9
    lower = scipy.linalg.cholesky_banded(bands, lower=True, check_finite=False)
    values, vectors = np.linalg.eigh(correlation)
    mix = ((vectors * np.maximum(values, 1e-4) ** -MIXING) @ vectors.T).astype(np.float32)

    solved = partial(scipy.linalg.lapack.dtbtrs, lower)

    def precondition(residual: Array) -> Array:
        given = to_host(residual)
        x = np.zeros(given.shape, given.dtype)
        x.reshape(-1)[cells] = solved(given.take(cells)[:, None], "L")[0][:, 0]
        x.reshape(-1)[cells] = solved((mix @ x).take(cells)[:, None], "L", "T")[0][:, 0]
        return beside(x, residual)

    return precondition
