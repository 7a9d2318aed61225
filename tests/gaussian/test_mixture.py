import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tenfill.gaussian.mixture import Gaussians, batches_of


@pytest.fixture
def gaussians(made):
    roots = made.noise((3, 5, 8))
    return Gaussians(np.array([1.0, 2.0, 4.0]), made.noise((3, 5)), roots @ roots.mT / 8)


def textbook(gaussians, row, seen):
    """Each component's share, and its conditional mean and covariance of the whole row."""
    shares, means, covariances = [], [], []
    for size, mean, covariance in zip(gaussians.sizes, gaussians.means, gaussians.covariances, strict=True):
        among = covariance[np.ix_(seen, seen)]
        gain = covariance[:, seen] @ np.linalg.inv(among)
        shares.append(size * multivariate_normal(mean[seen], among).pdf(row[seen]) if seen.any() else size)
        means.append(mean + gain @ (row - mean)[seen])
        covariances.append(covariance - gain @ covariance[seen])
    return np.array(shares) / sum(shares), np.array(means), np.array(covariances)


def test_the_posterior_mean_is_the_textbook_one_for_every_pattern_of_gaps(made, gaussians):
    seen, rows = np.indices([2] * 5).reshape(5, -1).T > 0, made.noise((32, 5))
    means = gaussians.posterior(rows, batches_of(~seen, 3), made.rng).mean
    for mean, row, own in zip(means, rows, seen, strict=True):
        shares, by_component, _ = textbook(gaussians, row, own)
        np.testing.assert_allclose(mean, shares @ by_component, atol=1e-8)


def test_posterior_draws_have_the_textbook_shares_and_covariance(made, gaussians):
    row, seen = made.noise((5,)), np.array([True, False, True, False, False])
    found = gaussians.posterior(
        np.tile(row, (40_000, 1)), batches_of(np.tile(~seen, (40_000, 1)), 3), made.rng
    )
    shares, means, covariances = textbook(gaussians, row, seen)
    np.testing.assert_allclose(np.bincount(found.labels, minlength=3) / 40_000, shares, atol=0.01)
    own = found.draw[found.labels == shares.argmax()]
    np.testing.assert_allclose(own.mean(axis=0), means[shares.argmax()], atol=0.04)
    np.testing.assert_allclose(np.cov(own.T), covariances[shares.argmax()], atol=0.06)


@pytest.mark.parametrize("share", [0.25, 0.75])
def test_a_labelled_row_gets_its_components_conditional_mean(made, gaussians, share):
    rows, seen, labels = made.noise((40, 5)), made.rng.random((40, 5)) < share, made.rng.integers(3, size=40)
    expected = [textbook(gaussians, row, own)[1][k] for row, own, k in zip(rows, seen, labels, strict=True)]
    np.testing.assert_allclose(gaussians.conditioned(rows[None], seen, labels)[0], expected, atol=1e-8)


def test_the_likeliest_component_is_that_of_the_greatest_share(made, gaussians):
    rows = 2 * made.noise((40, 5))
    expected = [textbook(gaussians, row, np.ones(5, bool))[0].argmax() for row in rows]
    np.testing.assert_array_equal(gaussians.likeliest(rows), expected)
