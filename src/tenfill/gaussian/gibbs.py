"""Mixtures for rows with gaps, by sweeps that draw the gaps and each row's component, and fit again."""

from collections.abc import Iterator

import numpy as np

from tenfill.gaussian.mixture import Gaussians, batches_of, moments
from tenfill.threads import each

SETTLING = 4  # sweeps of one Gaussian, that do not count
ALONE, AMONG_OTHERS = 0.2, 0.03  # the rows for each column that a component's prior covariance counts as


def sweeps_over(
    rows: np.ndarray, count: int, chains: int, sweeps: int
) -> Iterator[tuple[Gaussians, np.ndarray]]:
    """The mixture and the rows' conditional means, of each sweep that has had time to settle."""
    rng, count, (height, width) = np.random.default_rng(0), min(count, len(rows)), rows.shape
    gaps, drawn, labels = batches_of(np.isnan(rows)), np.nan_to_num(rows), np.zeros(height, int)
    for sweep in range(SETTLING + (sweeps if count == 1 else 1)):
        one = refitted(drawn, labels, 1, np.eye(width), ALONE, 1e-6)
        means, drawn, _ = one.posterior(drawn, gaps, rng)
        if count == 1 and sweep >= SETTLING:
            yield one, means
    gaps, drawn = batches_of(np.isnan(rows), count), drawn.astype(np.float32)
    for _ in range(chains * (count > 1)):
        # Each start weighs the columns differently, so that it parts the rows another way.
        places = drawn * np.exp(0.3 * rng.standard_normal(width, np.float32))
        labels = nearest_centre(places, places[rng.choice(height, count, replace=False)])
        for sweep in range(sweeps):
            mixture = refitted(drawn, labels, count, one.covariances[0], AMONG_OTHERS, 1e-4)
            means, drawn, labels = mixture.posterior(drawn, gaps, rng)
            if sweep >= sweeps // 3:
                yield mixture, means


def refitted(
    rows: np.ndarray, labels: np.ndarray, count: int, prior: np.ndarray, evidence: float, floor: float
) -> Gaussians:
    sizes, means, scatters = moments(rows, labels, count)
    evidence *= rows.shape[1]
    covariances = (scatters + evidence * prior) / (sizes[:, None, None] + 2 * evidence)
    return Gaussians(sizes + 0.1, means, covariances + floor * np.eye(rows.shape[1]))


def nearest_centre(places: np.ndarray, centres: np.ndarray) -> np.ndarray:
    def of(some: np.ndarray) -> np.ndarray:
        return ((centres**2).sum(axis=1) - some @ (2 * centres.T)).argmin(axis=1)

    parts = np.array_split(places, 1 + len(places) * len(centres) // (1 << 20))
    return np.concatenate(each(of, parts, host=True))
