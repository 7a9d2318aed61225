"""Mixtures for rows with gaps, by sweeps that draw the gaps and each row's component, and fit again."""

from collections.abc import Iterator

import numpy as np

from tenfill.arrays import pieces
from tenfill.gaussian.mixture import Gaussians, batches_of, moments
from tenfill.threads import each

SETTLING = 4  # sweeps of one Gaussian, that do not count
# The rows for each column that a component's prior covariance counts as.
ALONE, AMONG_OTHERS, WITH_LABELS = 0.2, 0.03, 0.6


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
    if count == 1:
        return
    gaps, drawn = batches_of(np.isnan(rows), count), drawn.astype(np.float32)
    # Components would each fit one pattern of labels exactly, and then be too small to learn anything else.
    labelled = ((rows == np.fmin.reduce(rows)) | (rows == np.fmax.reduce(rows)) | np.isnan(rows)).all(axis=0)
    evidence, floor = AMONG_OTHERS + WITH_LABELS * labelled.mean(), np.where(labelled, 0.1, 1e-4)
    for _ in range(chains):
        # Each start weighs the columns differently, so that it parts the rows another way.
        places = drawn * np.exp(0.3 * rng.standard_normal(width, np.float32))
        labels = nearest_centre(places, places[rng.choice(height, count, replace=False)])
        for sweep in range(sweeps):
            mixture = refitted(drawn, labels, count, one.covariances[0], evidence, floor)
            means, drawn, labels = mixture.posterior(drawn, gaps, rng)
            if sweep >= sweeps // 3:
                yield mixture, means


def refitted(
    rows: np.ndarray,
    labels: np.ndarray,
    count: int,
    prior: np.ndarray,
    evidence: float,
    floor: np.ndarray | float,
) -> Gaussians:
    sizes, means, scatters = moments(rows, labels, count)
    evidence *= rows.shape[1]
    covariances = (scatters + evidence * prior) / (sizes[:, None, None] + 2 * evidence)
    return Gaussians(sizes + 0.1, means, covariances + floor * np.eye(rows.shape[1]))


def nearest_centre(places: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares, twice = (centres**2).sum(axis=1), 2 * centres.T

    def of(part: slice) -> np.ndarray:
        return (squares - places[part] @ twice).argmin(axis=1)

    return np.concatenate(each(of, pieces(len(places), len(places) * len(centres)), host=True))
