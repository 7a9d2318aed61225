"""A Gaussian process on a finite set of points, with its hyperparameters fitted to the values seen."""

from dataclasses import dataclass

import numpy as np

# A few dozen values cannot pin hyperparameters more finely than this grid, which is fitted in one batch.
LENGTHS = np.geomspace(0.25, 16, 13)  # in units of the typical distance between points
NOISES = np.geomspace(1e-6, 1, 13)  # variance, as a share of the signal's


@dataclass(frozen=True)
class Belief:
    """A joint normal distribution of a function's values at the points."""

    mean: np.ndarray
    covariance: np.ndarray
    noise: float  # variance of one measurement


class GaussianProcess:
    """A Matérn 5/2 kernel about an unknown constant mean."""

    def __init__(self, points: np.ndarray) -> None:
        centred = points - points.mean(axis=0)
        gram = centred @ centred.T
        squares = np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)
        self.distances = np.sqrt(squares / (squares.mean() or 1))

    def fit(self, seen: np.ndarray, values: np.ndarray) -> tuple[float, float]:
        """The most probable length and share of noise, given `values` at the points numbered `seen`."""
        kernels = matern(self.distances[np.ix_(seen, seen)] / LENGTHS[:, None, None])
        # Noise only shifts a kernel's eigenvalues, so one decomposition serves every level of it.
        spectra, bases = np.linalg.eigh(kernels)
        precisions = 1 / (spectra[:, None] + NOISES[:, None])
        data, ones = (values @ bases)[:, None], bases.sum(axis=1)[:, None]
        certainty = np.sum(precisions * ones**2, axis=-1)
        level = np.sum(precisions * ones * data, axis=-1) / certainty
        misfit = np.sum(precisions * (data - level[..., None] * ones) ** 2, axis=-1)
        # Twice the negative log likelihood, with the mean integrated out and the signal at its optimum.
        cost = (len(seen) - 1) * np.log(misfit + 1e-300) - np.log(precisions).sum(axis=-1) + np.log(certainty)
        # Weak priors, lest the first few values be taken for pure noise.
        cost += np.log(LENGTHS / 2)[:, None] ** 2 + 4 * NOISES
        length, noise = np.unravel_index(np.argmin(cost), cost.shape)
        return float(LENGTHS[length]), float(NOISES[noise])

    def posterior(self, seen: np.ndarray, values: np.ndarray) -> Belief:
        """What `values` at the points numbered `seen` say of every point."""
        length, noise = self.fit(seen, values)
        kernel = matern(self.distances / length)
        whiten = np.linalg.inv(np.linalg.cholesky(kernel[np.ix_(seen, seen)] + noise * np.eye(len(seen))))
        cross, data, ones = whiten @ kernel[seen], whiten @ values, whiten.sum(axis=1)
        level = ones @ data / (ones @ ones)
        residual = data - level * ones
        signal = residual @ residual / max(len(seen) - 1, 1)
        drift = (1 - ones @ cross) / np.linalg.norm(ones)  # from not knowing the mean
        covariance = kernel - cross.T @ cross + np.outer(drift, drift)
        return Belief(level + residual @ cross, signal * covariance, float(signal * noise))


def matern(distances: np.ndarray) -> np.ndarray:
    scaled = 5**0.5 * distances
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)
