"""Each row of a table, filled from the rows that are nearest to it in the columns that it has."""

from dataclasses import dataclass, field, replace

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.errors import check_range
from tenfill.gaussian.mixture import members_of
from tenfill.gaussian.space import Space
from tenfill.solver.block import Block, Stage
from tenfill.stages.row_mixture import halfway_to_normal, rows_of, warp
from tenfill.threads import each

CELL, POOL = 200, 6000  # rows that are looked for together, and rows that they are looked for among
NEIGHBOURS = 40
GUESSED = 0.1  # what a neighbour's filled cell counts for, and the square distance that it adds


@dataclass(frozen=True)
class Nearest(Stage):
    """It runs on the host. A neighbour weighs as its square distance to the power of minus `sharpness`."""

    columns: Space
    start: Stage = field(repr=False)
    sharpness: float = 2.5

    def __post_init__(self) -> None:
        check_range("sharpness", self.sharpness, high=30)

    def frozen(self, block: Block) -> Stage:
        return replace(self, start=self.start.frozen(block))

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def weights(self) -> dict[str, float]:
        return {"nearest rows": 1.0}

    def estimate(self, block: Block) -> Array:
        given, filled = (rows_of(x, self.columns) for x in (block.given(), to_host(block.fill(self.start))))
        donors = len(given) if block.donors is None else block.donors
        places = warp(filled, halfway_to_normal(given[:donors])).astype(np.float32)
        seen = (~np.isnan(given)).astype(np.float32)
        own, theirs = (
            np.hstack([-2 * places * seen, seen]),
            np.hstack([places, places**2 + GUESSED * (1 - seen)]),
        )
        # Rows are put in cells, and look only in the cells nearest to theirs, so that the cost is linear.
        centres = places[:donors][np.random.default_rng(0).permutation(donors)[: 1 + donors // CELL]]
        for _ in range(3):
            cells = members_of(
                ((centres**2).sum(axis=1) - 2 * places @ centres.T).argmin(axis=1), len(centres)
            )
            givers = [cell[cell < donors] for cell in cells]
            centres, earlier = (
                np.array(
                    [
                        places[cell].mean(axis=0) if len(cell) else centre
                        for cell, centre in zip(givers, centres, strict=True)
                    ]
                ),
                centres,
            )
        sizes, answer = np.array([len(cell) for cell in givers]), filled.copy()

        def fill(at: int) -> None:
            order = np.argsort(((earlier - earlier[at]) ** 2).sum(axis=1), kind="stable")
            pool = np.concatenate([givers[c] for c in order[: 1 + sizes[order].cumsum().searchsorted(POOL)]])
            for rows in np.array_split(cells[at], 1 + len(cells[at]) // (2 * CELL)):
                distances = own[rows] @ theirs[pool].T
                distances[rows[:, None] == pool] = 1e9
                near = np.argpartition(distances, min(NEIGHBOURS, len(pool)) - 1, axis=1)[:, :NEIGHBOURS]
                squares = (
                    np.take_along_axis(distances, near, 1) + (places[rows] ** 2 * seen[rows]).sum(1)[:, None]
                )
                squares = np.maximum(squares, 0) + 0.02
                weights = (squares.min(axis=1, keepdims=True) / squares) ** self.sharpness
                weights = weights[..., None] * (seen[pool[near]] + GUESSED)
                answer[rows] = (weights * filled[pool[near]]).sum(axis=1) / weights.sum(axis=1)

        each(fill, range(len(cells)), host=True)
        return beside(self.columns.unstacked(answer, block.shape), block.data.values)
