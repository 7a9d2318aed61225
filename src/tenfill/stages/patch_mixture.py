"""A mixture of Gaussians over the overlapping patches of a picture."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.errors import check_range
from tenfill.gaussian.mixture import Gaussians, labelled, moments
from tenfill.solver.block import Block, Stage
from tenfill.terms.term import check_order

PER_COMPONENT = 500  # patches
MOST_COMPONENTS = 48


@dataclass(frozen=True)
class PatchMixture(Stage):
    """It runs on the host. Each round cuts the fill into patches at new offsets, and refits the mixture.

    Attributes:
        strides: From one patch to the next, along each axis.
        floor: A variance that every component has in every direction.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    start: Stage = field(repr=False)
    floor: float = 2e-4
    rounds: int = 6

    def __post_init__(self) -> None:
        check_range("patch or stride", *self.shape, *self.strides, self.rounds, low=1, high=1000)
        check_range("number of cells in a patch", int(np.prod(self.shape)), high=1000)
        check_range("floor", self.floor, low=1e-9)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def weights(self) -> dict[str, float]:
        return {"mixture of patches": 1.0}

    @property
    def ticks(self) -> int:
        return self.rounds

    def estimate(self, block: Block) -> Array:
        check_order(len(self.shape), block.data.values)
        x, seen = np.array(to_host(block.fill(self.start)), np.float32), to_host(block.data.gaps).ravel() == 0
        shape, rng, fills = tuple(map(min, self.shape, x.shape)), np.random.default_rng(0), []
        offsets = np.ravel_multi_index(tuple(np.indices(shape)), x.shape).ravel()
        window = reduce(
            np.multiply.outer, (np.hanning(n + 2)[1:-1] if n > 3 else np.ones(n) for n in shape)
        ).ravel()
        floor, gaussians = self.floor * np.eye(len(offsets)), None
        for done in range(self.rounds):
            cells = self._corners(x.shape, shape, rng)[:, None] + offsets
            patches = x.take(cells)
            levels = patches.mean(axis=1, keepdims=True)
            patches -= levels
            if gaussians is None:
                count = int(np.clip(len(cells) // PER_COMPONENT, 1, MOST_COMPONENTS))
                labels, doubt = _by_likeness(patches, count, rng), np.zeros((count, 1, 1))
                for _ in range(2):
                    labels = _refitted(patches, labels, doubt, floor).likeliest(patches, 1, 8 * self.floor)[
                        :, 0
                    ]
            else:
                labels = gaussians.likeliest(patches, 1, 4 * self.floor)[:, 0]
            gaussians = _refitted(patches, labels, doubt, floor)
            # A patch's level is taken from the fill, so each component may move it about as much as a cell.
            loose = gaussians.covariances + gaussians.variances.mean(axis=1)[:, None, None]
            loosened = Gaussians(gaussians.sizes, gaussians.means, loose)
            completed = loosened.complete(patches, seen[cells], labels[:, None]).rows[:, 0] + levels
            doubt = loosened.doubt(seen[cells], labels[:, None])
            weights = (np.einsum("kii->k", doubt) / len(offsets) + self.floor)[labels, None] ** -0.5 * window
            doubt = doubt - doubt.mean(axis=1, keepdims=True)
            doubt = (doubt - doubt.mean(axis=2, keepdims=True)) / 2
            sums, counts = (
                np.bincount(cells.ravel(), y.ravel(), x.size) for y in (completed * weights, weights)
            )
            np.copyto(x.reshape(-1), sums / np.maximum(counts, 1e-30), where=~seen & (counts > 0))
            fills += [x.copy()] * (2 * done + 1 >= self.rounds)
            block.tick()
        return beside(sum(fills) / len(fills), block.data.values, block.data.values.dtype)

    def _corners(
        self, whole: tuple[int, ...], shape: tuple[int, ...], rng: np.random.Generator
    ) -> np.ndarray:
        starts = (
            np.unique([0, *range(rng.integers(stride), length - side, stride), length - side])
            for length, side, stride in zip(whole, shape, self.strides, strict=True)
        )
        return np.ravel_multi_index([index.ravel() for index in np.meshgrid(*starts, indexing="ij")], whole)


def _by_likeness(patches: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels by the direction of each patch, from seeds that are drawn by their contrast."""
    sizes = np.linalg.norm(patches, axis=1).astype(float) + 1e-9
    seeds = rng.choice(len(patches), count, p=sizes / sizes.sum())
    return np.abs(patches @ (patches[seeds].T / sizes[seeds].astype(patches.dtype))).argmax(axis=1)


def _refitted(patches: np.ndarray, labels: np.ndarray, doubt: np.ndarray, floor: np.ndarray) -> Gaussians:
    """About zero, since a pattern is as likely as its negative."""
    sizes, means, scatters = moments(labelled(patches, labels), len(doubt))
    totals = sizes[:, None, None]
    covariances = (scatters + totals * means[:, :, None] * means[:, None]) / (totals + 5) + doubt + floor
    return Gaussians(np.ones_like(sizes), 0 * means, covariances)
