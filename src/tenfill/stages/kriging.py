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

SAMPLES = 1200  # gaps whose variance is solved for, to stand for all that are placed like them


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
            likeness = conditional.groups[sites.series(gaps)] * 64
            likeness += (2 * self.space.stacked(to_host(block.depth)).take(gaps)).astype(int)
            for axis, places in enumerate(sites.places, 1):
                fine = 3 if len(sites.places) == 1 else 1
                likeness = likeness * 128 + (
                    fine * np.log2(reach(sites.seen, axis, places).take(gaps))
                ).astype(int)
            order = np.random.default_rng(0).permutation(len(gaps))[: 64 * SAMPLES]
            kinds = np.unique(likeness)
            own = kinds.searchsorted(likeness)
            # Some of each kind, and at least one of the rarest.
            rarest = np.zeros(len(kinds), int)
            rarest[own] = np.arange(len(gaps))
            counts = np.bincount(own[order], minlength=len(kinds))
            some = order[
                np.arange(len(order)) / len(order) < max(SAMPLES / len(kinds), 3) / counts[own[order]]
            ]
            some = np.union1d(some, rarest)
            sums = np.bincount(own[some], conditional.variance(gaps[some]))
            variance.flat[gaps] = (sums / np.bincount(own[some]))[own]
        return beside(
            self.space.unstacked(variance, block.shape), block.data.gaps, real_dtype(block.data.gaps)
        )

    def _conditional(self, block: Block) -> Conditional:
        def make() -> Conditional:
            sites = Sites(block.given(), block.data.axes, self.space, self.covariance.stretch)
            return Conditional(sites, self.covariance)

        return block.remembered(self, make)


def reach(seen: np.ndarray, axis: int, places: np.ndarray) -> np.ndarray:
    """The harmonic mean of the distances to the nearest observed cell on either side: 1 or more in a gap."""
    at, far = places.reshape(-1, *[1] * (seen.ndim - axis - 1)), 4 * int(places[-1]) + 4
    before, after = (np.abs(ends - at) for ends in nearest_seen(seen, axis, places, -far, far + places[-1]))
    return 2 * before.astype(np.float32) * after / np.maximum(before + after, 1).astype(np.float32)
