"""Each variable's own period, where that is not the one that the array was folded by."""

from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, beside
from tenfill.errors import check_range
from tenfill.gaussian.space import Space
from tenfill.numerics.baselines import linear_fill
from tenfill.problem import variable_of
from tenfill.solver.block import Block, Stage


@dataclass(frozen=True)
class Cycle(Stage):
    """The mean at each phase, and a straight line through what that leaves. It runs on the host."""

    line: Space
    periods: tuple[int, ...]  # of each variable, or 1

    def __post_init__(self) -> None:
        check_range("period", *self.periods, low=1, high=1e6)

    def estimate(self, block: Block) -> Array:
        rows, variables = self.line.stacked(block.given()), variable_of(block.data.axes, block.shape)
        periods = np.resize(self.periods, variables.size)[self.line.by_series(variables, block.shape)]
        for period in np.unique(periods):
            own = rows[periods == period]
            usual = np.zeros_like(own)
            for _ in range(2):  # the slow part first, or the cells that a phase lacks would bias it
                slow = np.nan_to_num(
                    linear_fill(by_cycle(own - usual, period).mean(axis=2).filled(np.nan), 1)
                )
                profile = by_cycle(own - slow.repeat(period, axis=1)[:, : own.shape[1]], period).mean(axis=1)
                usual = np.tile(np.nan_to_num(linear_fill(profile.filled(np.nan), 1)), slow.shape[1])
                usual = usual[:, : own.shape[1]]
            rows[periods == period] = usual + np.nan_to_num(linear_fill(own - usual, 1), nan=block.mean.real)
        return beside(self.line.unstacked(rows, block.shape), block.data.values)


def by_cycle(rows: np.ndarray, period: int) -> np.ma.MaskedArray:
    whole = np.pad(rows, ((0, 0), (0, -rows.shape[1] % period)), constant_values=np.nan)
    return np.ma.masked_invalid(whole.reshape(len(rows), -1, period))
