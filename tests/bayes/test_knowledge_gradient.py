import numpy as np
import pytest
from scipy.stats import norm

from tenfill.bayes.gp import Belief
from tenfill.bayes.knowledge_gradient import knowledge_gradient


def random_belief(seed, noise):
    """With twin points, tied means and a point that is known exactly."""
    rng = np.random.default_rng(seed)
    factor, mean = rng.normal(size=(25, 4)), rng.normal(size=25)
    factor[1], factor[2], mean[1], mean[3:6] = factor[0], 0, mean[0], mean.min()
    return Belief(mean, factor @ factor.T, noise)


def gains(belief, point, draws):
    """The fall of the least mean after each of the standard normal `draws` of a measurement."""
    variance = belief.covariance[point, point] + belief.noise
    means = belief.mean + np.outer(draws * variance**0.5, belief.covariance[point] / variance)
    return belief.mean.min() - means.min(axis=1)


@pytest.mark.parametrize(("seed", "noise"), [(0, 1e-9), (1, 0.5), (2, 20)])
def test_gradient_agrees_with_monte_carlo(seed, noise):
    belief = random_belief(seed, noise)
    draws = np.random.default_rng(seed).normal(size=20_000)
    samples = np.array([gains(belief, point, draws) for point in range(25)])
    standard_errors = samples.std(axis=1) / len(draws) ** 0.5
    assert np.all(np.abs(knowledge_gradient(belief) - samples.mean(axis=1)) <= 4 * standard_errors)


def test_gradient_agrees_with_quadrature_to_many_digits():
    belief, grid = random_belief(3, 0.1), np.linspace(-8, 8, 20_001)
    expected = [np.trapezoid(gains(belief, point, grid) * norm.pdf(grid), grid) for point in range(25)]
    np.testing.assert_allclose(knowledge_gradient(belief), expected, atol=1e-6)


def test_nothing_is_gained_where_all_is_known():
    assert not knowledge_gradient(Belief(np.arange(4.0), np.zeros((4, 4)), 0)).any()
