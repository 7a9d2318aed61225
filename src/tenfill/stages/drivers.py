"""Boosted trees for each column of a table, on the other columns and on the clock."""

from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, beside
from tenfill.errors import check_range
from tenfill.gaussian.space import Space
from tenfill.numerics.trees import Trees
from tenfill.solver.block import Block, Stage
from tenfill.stages.row_mixture import rows_of
from tenfill.threads import each

ABSENT = -1e3  # below any value at unit scale
MOST_ROWS = 30_000


@dataclass(frozen=True)
class Drivers(Stage):
    """It runs on the host, and is fitted to each block. `clock` are the axes whose indices are features."""

    columns: Space
    clock: tuple[int, ...]
    rounds: int = 30

    def __post_init__(self) -> None:
        check_range("number of rounds", self.rounds, low=1, high=10_000)
        check_range("axis", *self.clock, high=8)

    @property
    def weights(self) -> dict[str, float]:
        return {"trees": 1.0}

    def estimate(self, block: Block) -> Array:
        rows, wanted = rows_of(block.given(), self.columns), rows_of(block.wanted, self.columns)
        places = np.indices(block.shape, sparse=True)
        clock = [rows_of(np.broadcast_to(places[a], block.shape), self.columns)[:, 0] for a in self.clock]
        gaps, answer = np.isnan(rows), np.nan_to_num(rows, nan=block.mean.real)
        features = np.column_stack([np.nan_to_num(rows, nan=ABSENT), *clock]).astype(np.float32)

        def fill(column: int) -> None:
            rng, asked = np.random.default_rng(column), np.flatnonzero(gaps[:, column])
            known = rng.permutation(np.flatnonzero(~gaps[:, column]))[:MOST_ROWS]
            if wanted[:, column].any() and len(known) >= 30:
                # Columns often fail together, so the trees learn without those that the gaps lack.
                lacking = gaps[rng.choice(np.flatnonzero(wanted[:, column]), len(known))]
                lacking &= lacking.mean(axis=0) > 0.1 + 1.5 * gaps[known].mean(axis=0)
                lacking[:, column] = True
                lessons = features[known]
                lessons[:, : rows.shape[1]][lacking] = ABSENT
                leaves = int(np.clip(len(known) // 100, 6, 31))
                trees = Trees.grown(lessons, rows[known, column], self.rounds, leaves, 7)
                answer[asked, column] = trees(features[asked])

        each(fill, range(rows.shape[1]), host=True)
        return beside(self.columns.unstacked(answer, block.shape), block.data.values)
