"""A Gaussian field of a fitted covariance, in which each gap is conditioned on a few neighbours."""

from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, beside, real_dtype, to_host
from tenfill.errors import check_range
from tenfill.gaussian.covariance import Covariance
from tenfill.gaussian.local import Conditional, Sites
from tenfill.gaussian.space import Space
from tenfill.numerics.baselines import nearest_seen
from tenfill.solver.block import Block, Stage

SAMPLES = 600  # gaps whose variance is solved for, to stand for all that are placed like them


@dataclass(frozen=True)
class Kriging(Stage):
    """It runs on the host, and fills each series by itself."""

    space: Space
    covariance: Covariance

    local = True

    def __post_init__(self) -> None:
        axes = len(self.covariance.lengths)
        check_range("number of ordered axes", self.space.dimensions, low=axes, high=axes)

    def estimate(self, block: Block) -> Array:
        filled, gaps = np.array(to_host(block.data.values)), np.flatnonzero(to_host(block.data.gaps))
        filled.flat[gaps] = self.at(block, gaps)
        return beside(filled, block.data.values)

    def at(self, block: Block, cells: np.ndarray) -> np.ndarray:
        if self in block.estimates:
            return super().at(block, cells)
        conditional = self._conditional(block)
        if not len(cells) or not conditional.sites.seen.any():
            return np.full(len(cells), block.mean)
        return conditional.mean(self.space.cells(cells, block.shape), to_host(block.depth).take(cells))

    def variance(self, block: Block) -> Array:
        conditional = self._conditional(block)
        sites, variance = conditional.sites, np.zeros(conditional.sites.shape, np.float32)
        if len(gaps := np.flatnonzero(~sites.seen)):
            depths = self.space.stacked(to_host(block.depth))
            kinds = _alike(gaps, conditional, depths)
            # More of the commoner kinds, and at least one of each.
            counts, rarest = np.bincount(kinds), np.zeros(kinds.max() + 1, int)
            rarest[kinds] = np.arange(len(gaps))
            lots = np.random.default_rng(0).random(len(gaps), np.float32)
            some = np.union1d(
                np.flatnonzero(lots < (SAMPLES / np.sqrt(counts).sum() / np.sqrt(counts))[kinds]), rarest
            )
            sums = np.bincount(kinds[some], conditional.variance(gaps[some]))
            variance.reshape(-1)[gaps] = (sums / np.bincount(kinds[some])).astype(np.float32)[kinds]
        return beside(
            self.space.unstacked(variance, block.shape), block.data.gaps, real_dtype(block.data.gaps)
        )

    def _conditional(self, block: Block) -> Conditional:
        def make() -> Conditional:
            sites = Sites(block.given(), block.data.axes, self.space, self.covariance.stretch)
            return Conditional(sites, self.covariance)

        return block.remembered(self, make)


def _alike(gaps: np.ndarray, conditional: Conditional, depths: np.ndarray) -> np.ndarray:
    """A number from 0 up for each gap, the same for those of one group that lie as far from the data."""
    sites = conditional.sites
    kinds, fine = conditional.groups[sites.series(gaps)], 3 if len(sites.places) == 1 else 1
    reaches = (reach(sites.seen, axis, places, gaps) for axis, places in enumerate(sites.places, 1))
    for sign in (2 * depths.take(gaps), *(fine * np.log2(own) for own in reaches)):
        kinds = kinds * (int(sign.max()) + 1) + sign.astype(np.uint8)
    return (np.cumsum(np.bincount(kinds) > 0) - 1)[kinds]


def reach(seen: np.ndarray, axis: int, places: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The harmonic mean of each gap's distances to the nearest observed cell on either side: 1 or more."""
    far = 4 * int(places[-1]) + 4
    places = places.astype(np.min_scalar_type(-2 * far))
    at, ends = (
        places.reshape(-1, *[1] * (seen.ndim - axis - 1)),
        nearest_seen(seen, axis, places, -far, far + places[-1]),
    )
    before, after = (np.abs(own - at).take(gaps).astype(np.float32) for own in ends)
    return 2 * before * after / (before + after)
