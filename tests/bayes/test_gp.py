import numpy as np
import pytest

from tenfill.bayes.gp import GaussianProcess, matern

POINTS = np.linspace(0, 1, 120)[:, None]
SEEN = np.arange(0, 120, 3)


def test_posterior_is_the_textbook_one_under_a_vague_prior_on_the_mean():
    rng = np.random.default_rng(0)
    process, seen = GaussianProcess(rng.random((30, 3))), np.arange(12)
    values = rng.normal(size=12)
    length, noise = process.fit(seen, values)
    prior = matern(process.distances / length) + 1e6
    gain = np.linalg.solve(prior[:12, :12] + noise * np.eye(12), prior[:12]).T
    belief = process.posterior(seen, values)
    np.testing.assert_allclose(belief.mean, gain @ values, atol=1e-4)
    signal = belief.noise / noise
    np.testing.assert_allclose(belief.covariance / signal, prior - gain @ prior[:12], atol=1e-4)


def test_a_smooth_function_is_predicted_within_its_stated_error():
    truth = 100 + np.sin(5 * POINTS[:, 0])
    belief = GaussianProcess(POINTS).posterior(SEEN, truth[SEEN])
    error = np.abs(belief.mean - truth)
    assert error.max() < 0.01
    assert np.all(error < 3 * np.sqrt(belief.covariance.diagonal()))


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_noise_is_measured(noise):
    values = np.sin(5 * POINTS[SEEN, 0]) + np.random.default_rng(0).normal(0, noise, len(SEEN))
    assert GaussianProcess(POINTS).posterior(SEEN, values).noise ** 0.5 == pytest.approx(noise, rel=0.4)


def test_a_faster_wave_gets_a_shorter_length():
    slow, fast = (GaussianProcess(POINTS).fit(SEEN, np.sin(rate * POINTS[SEEN, 0]))[0] for rate in (3, 30))
    assert fast < slow / 3
