"""A mixture of Gaussians over the overlapping patches of a picture."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.errors import check_range
from tenfill.gaussian.mixture import Gaussians, members_of
from tenfill.solver.block import Block, Stage
from tenfill.terms.term import check_order
from tenfill.threads import each

PER_COMPONENT = 150  # patches
REHEARSED = 4  # rounds, in an exam
MOST_COMPONENTS = 64
TRAITS = 56  # principal components, by which patches are told apart
SLACK = 100  # floors, which allow for the fill's guesses when a patch's component is chosen
DOUBT = 0.7  # of a patch's own conditional covariance: the patches that overlap it know more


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
        offsets = np.ravel_multi_index(tuple(np.indices(shape)), x.shape)
        spatial = tuple(np.flatnonzero(np.less(shape, x.shape)).tolist())
        turned, offsets = np.flip(np.arange(offsets.size).reshape(shape), spatial).ravel(), offsets.ravel()
        window = reduce(np.multiply.outer, (np.hanning(n + 2)[1:-1] if n > 3 else np.ones(n) for n in shape))
        floor = self.floor * np.eye(len(offsets), dtype=np.float32)

        def scatters(rows: np.ndarray) -> np.ndarray:
            """Of each label, about zero: a pattern is as likely as its negative, or as itself upside down."""

            def of(own: np.ndarray) -> np.ndarray:
                scatter = (some := rows[own]).T @ some
                return (scatter + scatter[turned][:, turned]) / (2 * len(own) + 10)

            return np.array(each(of, members_of(labels, count), host=True))

        def likeliest(covariances: np.ndarray) -> np.ndarray:
            return _centred(traits.T @ (covariances + SLACK * floor) @ traits).likeliest(patches @ traits)

        def completed(mixture: Gaussians) -> tuple[np.ndarray, np.ndarray]:
            """The patches' conditional means, and the scatter of the errors on patches drawn like them."""
            both = np.stack([patches, mixture.drawn(labels, rng)])
            means, errors = mixture.conditioned(both, seen[cells], labels)
            errors -= both[1]
            errors -= errors.mean(axis=1, keepdims=True)
            return means + levels, DOUBT * scatters(errors)

        def summed(rows: np.ndarray) -> np.ndarray:
            return np.bincount(cells.ravel(), rows.ravel(), x.size)

        rounds = min(self.rounds, REHEARSED) if block.rehearsal else self.rounds
        for done in range(rounds):
            cells = self._corners(x.shape, shape, rng)[:, None] + offsets
            patches = x.take(cells)
            levels = patches.mean(axis=1, keepdims=True)
            patches -= levels
            if not done:
                count = int(np.clip(len(cells) // PER_COMPONENT, 1, MOST_COMPONENTS))
                traits = np.linalg.eigh(patches.T @ patches)[1][:, -TRAITS:]
                labels = _by_likeness(patches, count, rng)
                labels = likeliest(scatters(patches))
                covariances, doubts = scatters(patches), 0 * floor
            labels = likeliest(covariances)
            covariances = scatters(patches) + doubts + floor
            # A patch's level is taken from the fill, so each component may move it about as much as a cell.
            loose = _centred(covariances + np.einsum("kii->k", covariances)[:, None, None] / len(offsets))
            patches, doubts = completed(loose)
            variances = np.einsum("kii->k", doubts) / len(offsets) + self.floor
            weights = window.ravel().astype(np.float32) / variances[labels, None]
            patches *= weights
            sums, counts = each(summed, (patches, weights), host=True)
            np.copyto(x.reshape(-1), sums / np.maximum(counts, 1e-30), where=~seen & (counts > 0))
            del weights, sums, counts  # the next round needs the room
            fills += [x.copy()] * (2 * done + 1 >= rounds)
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


def _centred(covariances: np.ndarray) -> Gaussians:
    """With a share of their trace on the diagonal, so that single precision can solve them."""
    rounding = 1e-5 * np.einsum("kii->k", covariances)[:, None, None] * np.eye(covariances.shape[1])
    return Gaussians(np.ones(len(covariances)), np.zeros(covariances.shape[:2]), covariances + rounding)
