"""The best weighted mean of a few unlike models."""

from collections.abc import Sequence

import numpy as np

from tenfill.measure.exam import Exam
from tenfill.solver.block import Stage
from tenfill.stages.blend import Blend


def simplex_minimum(gram: np.ndarray) -> np.ndarray:
    """The non-negative w of sum 1 that minimises w' gram w, by moving weight between pairs."""
    weights = np.eye(len(gram))[np.argmin(np.diag(gram))]
    for _ in range(40 * len(gram)):
        slope = gram @ weights
        to, out = np.argmin(slope), np.argmax(np.where(weights > 0, slope, -np.inf))
        if slope[out] - slope[to] <= 1e-5 * (weights @ slope):
            break
        move = min(
            weights[out],
            (slope[out] - slope[to]) / max(gram[to, to] + gram[out, out] - 2 * gram[to, out], 1e-300),
        )
        weights[to] += move
        weights[out] -= move
    return weights


def blend(stages: Sequence[Stage], exam: Exam, worth: float) -> Blend:
    """Each member costs a solve, so one stays only if it lowers the error by more than the share `worth`."""
    stages = list(dict.fromkeys(stages))
    residuals = np.array([exam.residuals(stage) for stage in stages]) * np.sqrt(exam.weights)
    gram = (residuals @ residuals.conj().T).real

    def best(members: list[int]) -> tuple[float, np.ndarray]:
        part = gram[np.ix_(members, members)]
        weights = simplex_minimum(part)
        return float(weights @ part @ weights), weights

    members = np.flatnonzero(best(list(range(len(stages))))[1]).tolist()
    while len(members) > 1:
        fewer = min(([m for m in members if m != out] for out in members), key=lambda some: best(some)[0])
        if best(fewer)[0] > best(members)[0] * (1 + worth) ** 2:
            break
        members = fewer
    return Blend(tuple((float(w), stages[m]) for w, m in zip(best(members)[1], members, strict=True) if w))
