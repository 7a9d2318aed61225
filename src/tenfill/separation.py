"""Tensor robust PCA under the learned norm: data = low rank + sparse."""

from dataclasses import dataclass

from tenfill.arrays import Array
from tenfill.model import Model
from tenfill.problem import Effort, Problem, Progress


@dataclass(frozen=True)
class Separation:
    low_rank: Array
    sparse: Array  # 0 in the gaps
    flagged: Array
    model: Model


def separate(
    problem: Problem, *, effort: Effort = "normal", seed: int = 0, progress: Progress | None = None
) -> Separation:
    raise NotImplementedError
