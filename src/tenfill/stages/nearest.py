"""Each row of a table, filled from the rows that are nearest to it in the columns that it has."""

from dataclasses import dataclass, field, replace

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.errors import check_range
from tenfill.gaussian.gibbs import nearest_centre
from tenfill.gaussian.mixture import members_of
from tenfill.gaussian.space import Space
from tenfill.solver.block import Block, Stage
from tenfill.stages.row_mixture import halfway_to_normal, rows_of, warp
from tenfill.threads import each

CELL = 200  # rows that are looked for together
PLACES = 1 << 13  # the most rows in a pool
NEIGHBOURS = 40
NEAR = 0.02  # a square distance that every row has
GUESSED = 0.1  # what a neighbour's filled cell counts for, and the square distance that it adds


@dataclass(frozen=True)
class Nearest(Stage):
    """It runs on the host. A neighbour weighs as its square distance to the power of minus `sharpness`."""

    columns: Space
    start: Stage = field(repr=False)
    sharpness: float = 2.5
    pool: int = 6000  # rows that the nearest are looked for among

    def __post_init__(self) -> None:
        check_range("sharpness", self.sharpness, high=30)
        check_range("pool", self.pool, low=1)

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
        own = np.hstack([-2 * places * seen, seen, (places**2 * seen).sum(axis=1, keepdims=True) + NEAR])
        theirs = np.hstack([places, places**2 + GUESSED * (1 - seen), np.ones((len(places), 1), np.float32)])
        # Rows are put in cells, and look only in the cells nearest to theirs, so that the cost is linear.
        centres = places[:donors][np.random.default_rng(0).permutation(donors)[: 1 + donors // CELL]]
        for _ in range(3):
            cells, earlier = members_of(nearest_centre(places, centres), len(centres)), centres.copy()
            givers = [cell[cell < donors] for cell in cells]
            for centre, cell in zip(centres, givers, strict=True):
                centre[:] = places[cell].mean(axis=0) if len(cell) else centre
        sizes, answer = np.array([len(cell) for cell in givers]), filled.copy()

        asked = [cell[cell >= (block.donors or 0)] for cell in cells]

        def fill(at: int) -> None:
            order = np.argsort(((earlier - earlier[at]) ** 2).sum(axis=1), kind="stable")
            pool = np.concatenate(
                [givers[c] for c in order[: 1 + sizes[order].cumsum().searchsorted(self.pool)]]
            )
            pool, others = pool[:PLACES], theirs[pool[:PLACES]].T
            for rows in np.array_split(asked[at], 1 + len(asked[at]) // 64):
                near, squares = least_of(own[rows] @ others, NEIGHBOURS)
                squares = np.where(pool[near] == rows[:, None], 1e3, np.maximum(squares, NEAR))
                weights = (squares.min(axis=1, keepdims=True) / squares) ** self.sharpness
                weights = weights[..., None] * (seen[pool[near]] + GUESSED)
                answer[rows] = (weights * filled[pool[near]]).sum(axis=1) / weights.sum(axis=1)

        each(fill, [at for at, rows in enumerate(asked) if len(rows)], host=True)
        return beside(self.columns.unstacked(answer, block.shape), block.data.values)


def least_of(squares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's least positive numbers are, and those to three digits. `squares` is overwritten."""
    # With its place in its lowest bits, each is sorted as a plain integer, which is several times faster.
    packed, count = squares.view(np.int32), min(count, squares.shape[1])
    packed &= -PLACES
    packed |= np.arange(squares.shape[1], dtype=np.int32)
    packed.partition(count - 1, axis=1)
    return packed[:, :count] & (PLACES - 1), (packed[:, :count] & -PLACES).view(np.float32)
