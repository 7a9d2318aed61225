"""Overlapping triangular bands of frequencies that widen away from zero and sum to 1: bands x length."""

import numpy as np


def bands(length: int, width: float) -> np.ndarray:
    return _hats(np.arange(length), _knots(length - 1, width))


def signed_bands(length: int, width: float) -> np.ndarray:
    """Over the frequencies of a DFT, in their usual order."""
    knots = _knots(length // 2, width)
    return _hats(np.fft.fftfreq(length) * length, np.concatenate([-knots[:0:-1], knots]))


def _knots(top: int, width: float) -> np.ndarray:
    knots = [0.0]
    while knots[-1] < top:
        knots.append(knots[-1] + 1.2 + width * knots[-1])
    return np.array(knots) * top / max(knots[-1], 1)


def _hats(places: np.ndarray, knots: np.ndarray) -> np.ndarray:
    weights = np.stack([np.interp(places, knots, peak) for peak in np.eye(len(knots))])
    return weights[weights.any(axis=1)]
