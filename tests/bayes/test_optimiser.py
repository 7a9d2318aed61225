import numpy as np
import pytest

from tenfill.bayes.optimiser import minimise, simplex

pytestmark = pytest.mark.filterwarnings("error")


def regret(seed, trials, policy, cliff):
    """How far the answer is above the best candidate, where the median candidate is at 1."""
    rng = np.random.default_rng(seed)
    candidates, target, scales = simplex(6, 150, rng), rng.dirichlet(np.ones(6)), rng.lognormal(0, 0.7, 6)

    def loss(weights):
        return np.log(0.05 + (weights - target) ** 2 @ scales) + cliff * (weights[..., 0] > 0.5)

    best, _ = minimise(
        lambda w: loss(w) + rng.normal(0, 0.01), candidates, candidates[:1], trials, rng, policy
    )
    losses = loss(candidates)
    return (loss(best) - losses.min()) / (np.median(losses) - losses.min())


@pytest.mark.parametrize(("trials", "cliff"), [(12, 0), (20, 0), (16, 100)])
def test_knowledge_gradient_beats_random_search_at_equal_trials(trials, cliff):
    guided, blind = (
        np.mean([regret(seed, trials, policy, cliff) for seed in range(10)])
        for policy in ("knowledge-gradient", "random")
    )
    assert guided < blind / 2


@pytest.mark.parametrize("policy", ["knowledge-gradient", "random"])
def test_first_points_lead_and_none_is_tried_twice(policy):
    candidates = np.repeat(np.linspace(0, 1, 6), 2)[:, None]
    first = [np.array([0.5]), np.array([1.0]), np.array([0.5])]
    best, trials = minimise(
        lambda x: abs(x[0] - 0.25), candidates, first, 40, np.random.default_rng(0), policy
    )
    tried = [point[0] for point, _ in trials]
    assert tried[:2] == [0.5, 1.0]
    assert sorted(tried) == pytest.approx([0, 0.2, 0.4, 0.5, 0.6, 0.8, 1])
    assert best[0] == 0.2


def test_one_seed_gives_one_search():
    candidates = simplex(4, 50, np.random.default_rng(0))
    one, two = (minimise(np.std, candidates, [], 8, np.random.default_rng(1))[1] for _ in range(2))
    assert [loss for _, loss in one] == [loss for _, loss in two]


@pytest.mark.parametrize("failure", [np.nan, np.inf, 1e30])
def test_failed_trials_are_never_recommended(failure):
    candidates = np.linspace(0, 1, 30)[:, None]
    best, _ = minimise(
        lambda x: failure if x[0] < 0.3 else (x[0] - 0.6) ** 2,
        candidates,
        candidates[:3],
        14,
        np.random.default_rng(0),
    )
    assert best[0] == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize("level", [0.0, -np.inf, np.nan])
def test_a_flat_loss_keeps_the_first_point(level):
    candidates = simplex(3, 20, np.random.default_rng(0))
    best, trials = minimise(lambda _: level, candidates, candidates[5:6], 6, np.random.default_rng(0))
    assert len(trials) == 6
    np.testing.assert_array_equal(best, candidates[5])


@pytest.mark.parametrize("dimensions", [1, 3, 28])
def test_simplex_spans_equal_to_sparse_weights(dimensions):
    weights = simplex(dimensions, 200, np.random.default_rng(0))
    assert weights.shape == (200, dimensions)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_allclose(weights[0], 1 / dimensions)
    assert np.count_nonzero(weights, axis=1).min() <= max(1, dimensions // 4)
