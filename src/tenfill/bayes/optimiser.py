"""Bayesian minimisation of a costly function over a finite set of candidates."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from tenfill.bayes.gp import GaussianProcess
from tenfill.bayes.knowledge_gradient import knowledge_gradient

Policy = Literal["knowledge-gradient", "random"]

FEWEST_TO_FIT = 3  # two values say nothing of a length scale


def minimise(
    loss: Callable[[np.ndarray], float],
    candidates: np.ndarray,
    first: Sequence[np.ndarray],
    trials: int,
    rng: np.random.Generator,
    policy: Policy = "knowledge-gradient",
) -> tuple[np.ndarray, list[tuple[np.ndarray, float]]]:
    """The best point tried, and every trial in order.

    The points in `first` are tried first and count towards `trials`. No point is tried twice.
    """
    points = np.vstack([*first, candidates], dtype=float)
    distinct = np.sort(np.unique(points, axis=0, return_index=True)[1])
    points, given = points[distinct], np.count_nonzero(distinct < len(first))
    process = GaussianProcess(points)
    trials = min(trials, len(points))
    seen: list[int] = []
    losses: list[float] = []
    for trial in range(trials):
        untried = np.delete(np.arange(len(points)), seen)
        values = _tamed(np.array(losses))
        if trial < given:
            choice = trial
        elif policy == "random" or trial < FEWEST_TO_FIT or not values.any():
            choice = int(rng.choice(untried))
        else:
            belief = process.posterior(np.array(seen), values)
            # Knowledge is only worth a later choice, so the last trial makes that choice and checks it.
            merit = -belief.mean if trial == trials - 1 else knowledge_gradient(belief)
            choice = int(untried[np.argmax(merit[untried])])
        seen.append(choice)
        losses.append(float(loss(points[choice].copy())))
    best = seen[np.argmin(_tamed(np.array(losses)))]
    return points[best], list(zip(points[seen], losses, strict=True))


def simplex(dimensions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows of weights that sum to one: equal weights first, then from near those to sparse ones."""
    weights = rng.gamma(np.geomspace(16, 0.5, count)[:, None], size=(count, dimensions))
    # Ever more weights are exactly zero in the second half, but never a row's largest.
    dropped = rng.random(weights.shape) < np.linspace(-0.8, 0.8, count)[:, None]
    weights[dropped & (weights < weights.max(axis=1, keepdims=True))] = 0
    weights[0] = 1
    return weights / weights.sum(axis=1, keepdims=True)


def _tamed(losses: np.ndarray) -> np.ndarray:
    """Losses from zero up, in the same order, with failures and the far worse ones drawn in to the rest."""
    losses = np.maximum(losses, np.finfo(np.float32).min)  # the log of an exact fit is -inf
    finite = losses[np.isfinite(losses)]
    if not finite.size:
        return np.zeros(len(losses))
    excess = losses - finite.min()
    typical = np.median(finite) - finite.min() or np.ptp(finite) or 1
    return np.tanh(np.nan_to_num(excess / typical / 3, nan=np.inf))
