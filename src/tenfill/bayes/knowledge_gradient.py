"""The exact knowledge gradient over a finite set of points (Frazier, Powell and Dayanik, 2009)."""

import math

import numpy as np

from tenfill.bayes.gp import Belief
from tenfill.numerics.normal import chance_below


def knowledge_gradient(belief: Belief) -> np.ndarray:
    """For each point, how far one more measurement there is expected to lower the least mean."""
    order = np.argsort(belief.mean)
    spread = np.sqrt(np.maximum(belief.covariance.diagonal() + belief.noise, np.finfo(float).tiny))
    # Measuring point i moves the mean at j along the line mean[j] + slopes[i, j] z, for a standard normal z.
    means, slopes = belief.mean[order], belief.covariance[:, order] / spread[:, None]
    return _gain_on_one_side(means, slopes) + _gain_on_one_side(means, -slopes)


def _gain_on_one_side(means: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Over z > 0, how far each row's lowest line is expected to be below the first of the sorted means."""
    # Only a line that falls faster than all those that start below it can ever be the lowest.
    falls_faster = np.ones(slopes.shape, bool)
    falls_faster[:, 1:] = slopes[:, 1:] < np.minimum.accumulate(slopes, axis=1)[:, :-1]
    rows, lines = np.nonzero(falls_faster)
    while True:
        before = np.flatnonzero(rows[1:] == rows[:-1])
        bends = slopes[rows[before], lines[before]] - slopes[rows[before], lines[before + 1]]
        # No probability that a float can hold lies beyond 40 standard deviations.
        crossings = np.minimum(means[lines[before + 1]] - means[lines[before]], 40 * bends) / bends
        # A line is never the lowest if the next one passes it before it passes the previous one.
        hidden = before[1:][(np.diff(before) == 1) & (np.diff(crossings) <= 0)]
        if not hidden.size:
            break
        rows, lines = np.delete(rows, hidden), np.delete(lines, hidden)
    excess = np.exp(-(crossings**2) / 2) / math.sqrt(2 * math.pi) - crossings * chance_below(-crossings)
    return np.bincount(rows[before], bends * excess, minlength=len(slopes))
