"""A mixture of Gaussians over the rows of a table."""

from dataclasses import dataclass, field, fields, replace

import numpy as np
from scipy.special import ndtri

from tenfill.arrays import Array, beside
from tenfill.errors import check_range
from tenfill.gaussian.mixture import Gaussians, batches_of, moments
from tenfill.gaussian.space import Space
from tenfill.numerics.fitted import Fitted
from tenfill.solver.block import Block, Stage
from tenfill.threads import each

KNOTS = 65  # of each column's warp
MOST_ROWS = 30_000  # that a mixture is fitted to
KEPT = 6  # sweeps, that fill the other rows
SETTLING = 5  # sweeps of one Gaussian, before it is split
REHEARSED = 3  # an exam is given one chain in so many
ALONE, AMONG_OTHERS = 0.2, 0.03  # the rows for each column that a component's prior covariance counts as


def rows_of(x: np.ndarray, columns: Space) -> np.ndarray:
    stack = columns.stacked(x)
    return stack.reshape(len(stack), -1)


def halfway_to_normal(rows: np.ndarray) -> np.ndarray:
    """For each column, knots from its values to the mean of those and their normal scores."""
    knots = np.zeros((rows.shape[1], 2, KNOTS))
    for column, (values, warped) in zip(rows.T, knots, strict=True):
        seen = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
        values[:] = np.quantile(seen, np.sin(np.linspace(0, np.pi / 2, KNOTS)) ** 2)
        scores = ndtri(
            (seen.searchsorted(values) + seen.searchsorted(values, "right") + 1) / (2 * len(seen) + 2)
        )
        # Two values, as in a category's channel, have no shape to mend.
        warped[:] = (values + scores) / 2 if len(np.unique(values)) > 3 else values
    return knots


def warp(rows: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Beyond the knots, with a slope of 1."""
    columns = (np.interp(x, a, b) + x - x.clip(a[0], a[-1]) for x, (a, b) in zip(rows.T, knots, strict=True))
    return np.stack(list(columns), axis=1)


@dataclass(frozen=True)
class RowMixture(Stage):
    """The mean over Gibbs sweeps, which draw the gaps and the rows' components and fit the mixture again.

    It runs on the host. Until it is frozen, it is fitted to each block that it fills.

    Attributes:
        chains: Fresh starts, each of so many `sweeps`. Unlike optima average to a better fill than any has.
        learned: The columns' warps, and the sizes, means and covariances of a few sweeps' components.
    """

    columns: Space
    components: int = 1
    chains: int = 1
    sweeps: int = 8
    learned: tuple[Fitted, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_range(
            "number of components or sweeps", self.components, self.chains, self.sweeps, low=1, high=10_000
        )

    @property
    def weights(self) -> dict[str, float]:
        return {"mixture": 1.0}

    def estimate(self, block: Block) -> Array:
        rows, learned = rows_of(block.given(), self.columns), [part.array for part in self.learned]
        learned = learned if learned and len(learned[0]) == rows.shape[1] else []
        if learned or len(rows) > MOST_ROWS:
            knots, *mixtures = learned or self._fitted(rows)
            known = np.nan_to_num(warp(rows, knots)).astype(
                float if learned or self.components == 1 else "f4"
            )
            gaps, rng = batches_of(np.isnan(rows), mixtures[0].shape[1]), np.random.default_rng(0)
            filled = np.zeros(rows.shape)
            for mixture in zip(*mixtures, strict=True):
                filled += Gaussians(*mixture).posterior(known, gaps, rng).mean / len(mixtures[0])
        else:
            knots = halfway_to_normal(rows)
            filled = self._sampled(warp(rows, knots), block.rehearsal)[1]
        filled = self.columns.unstacked(warp(filled, knots[:, ::-1]), block.shape)
        return beside(filled, block.data.values, block.data.values.dtype)

    def frozen(self, block: Block) -> Stage:
        return replace(
            self, learned=tuple(map(Fitted.of, self._fitted(rows_of(block.given(), self.columns))))
        )

    def _fitted(self, rows: np.ndarray) -> list[np.ndarray]:
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
        knots = halfway_to_normal(rows)
        mixtures = self._sampled(warp(rows, knots), False)[0]
        kept = mixtures[:: -(1 + (len(mixtures) - 1) // KEPT)]
        return [knots, *(np.array([getattr(one, part.name) for one in kept]) for part in fields(Gaussians))]

    def _sampled(self, rows: np.ndarray, rehearsal: bool) -> tuple[list[Gaussians], np.ndarray]:
        """The mixtures of the sweeps that count, and the mean of their fills."""
        rng, count = np.random.default_rng(0), min(self.components, len(rows))
        gaps, drawn, labels = np.isnan(rows), np.nan_to_num(rows), np.zeros(len(rows), int)
        whole, batches, counted, total = np.eye(rows.shape[1]), batches_of(gaps), [], np.zeros(rows.shape)
        for sweep in range(self.sweeps if count == 1 else SETTLING):
            gaussians = refitted(drawn, labels, 1, whole, ALONE, 1e-6)
            mean, drawn, _ = gaussians.posterior(drawn, batches, rng)
            if count == 1 and sweep >= self.sweeps // 2:
                counted.append(gaussians)
                total += mean
        whole, batches, drawn = gaussians.covariances[0], batches_of(gaps, count), drawn.astype(np.float32)
        for _ in range(0 if count == 1 else -(-self.chains // REHEARSED) if rehearsal else self.chains):
            # Each start weighs the columns differently, so that it parts the rows another way.
            places = drawn * np.exp(0.3 * rng.standard_normal(rows.shape[1], np.float32))
            labels = nearest_centre(places, places[rng.choice(len(rows), count, replace=False)])
            for sweep in range(self.sweeps):
                gaussians = refitted(drawn, labels, count, whole, AMONG_OTHERS, 1e-4)
                mean, drawn, labels = gaussians.posterior(drawn, batches, rng)
                if sweep >= self.sweeps // 3:
                    counted.append(gaussians)
                    total += mean
        return counted, total / len(counted)


def nearest_centre(places: np.ndarray, centres: np.ndarray) -> np.ndarray:
    def of(some: np.ndarray) -> np.ndarray:
        return ((centres**2).sum(axis=1) - some @ (2 * centres.T)).argmin(axis=1)

    return np.concatenate(
        each(of, np.array_split(places, 1 + len(places) * len(centres) // (1 << 20)), host=True)
    )


def refitted(
    rows: np.ndarray, labels: np.ndarray, count: int, prior: np.ndarray, evidence: float, floor: float
) -> Gaussians:
    sizes, means, scatters = moments(rows, labels, count)
    evidence *= rows.shape[1]
    covariances = (scatters + evidence * prior) / (sizes[:, None, None] + 2 * evidence)
    return Gaussians(sizes + 0.1, means, covariances + floor * np.eye(rows.shape[1]))
