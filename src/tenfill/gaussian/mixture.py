"""A mixture of Gaussians over rows with gaps, and its exact conditionals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfill.arrays import pieces
from tenfill.numerics.cholesky import factored, substituted
from tenfill.threads import each

BATCH = 1 << 21  # entries of the matrices that are factored at once; with fewer, threads queue for the GIL
FEWEST = 32  # systems in a batch
SPARE = 4


class Batch(NamedTuple):
    """Rows that have as many marked channels."""

    rows: np.ndarray
    channels: np.ndarray  # marks x rows


class Posterior(NamedTuple):
    mean: np.ndarray
    draw: np.ndarray
    labels: np.ndarray  # the component that each row was drawn from


def members_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, labels[order].searchsorted(np.arange(1, count)))


def batches_of(marks: np.ndarray, components: int = 1) -> list[Batch]:
    width, found = marks.shape[1], []
    for size, own in enumerate(members_of(marks.sum(axis=1), width + 1)):
        step = max(BATCH // (components * max(size * (size + 1), 2 * width)), -(-FEWEST // components))
        for rows in np.array_split(own, -(-len(own) // step)) if len(own) else ():
            found.append(Batch(rows, np.nonzero(marks[rows])[1].reshape(len(rows), size).T.copy()))
    return found


def moments(rows: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each label: the number of its rows, their mean, and their scatter about that."""
    sizes = np.bincount(labels, minlength=count)
    groups = [rows[own].astype(float) for own in members_of(labels, count)]
    means = np.array([own.sum(axis=0) for own in groups]) / np.maximum(sizes, 1)[:, None]
    scatters = [(apart := own - mean).T @ apart for own, mean in zip(groups, means, strict=True)]
    return sizes, means, np.array(scatters)


@dataclass(frozen=True)
class Gaussians:
    sizes: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.linalg.inv(self.covariances)

    @cached_property
    def costs(self) -> np.ndarray:
        """Minus twice the logarithm of the density at each component's own mean, but for a constant."""
        return np.linalg.slogdet(self.covariances)[1] - 2 * np.log(self.sizes)

    def likeliest(self, rows: np.ndarray) -> np.ndarray:
        """The component of each complete row."""
        # A column of ones takes the means off, and a few rows at a time stay in the cache.
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariances)).mT
        whiten = np.hstack([whiten, -self.means[:, None] @ whiten]).astype(rows.dtype)
        rows, costs = np.pad(rows, ((0, 0), (0, 1)), constant_values=1), self.costs.astype(rows.dtype)

        def of(part: slice) -> np.ndarray:
            white = rows[part] @ whiten
            return (np.einsum("knd,knd->nk", white, white) + costs).argmin(axis=1)

        return np.concatenate(each(of, pieces(len(rows), rows.size * len(whiten) // 8), host=True))

    def drawn(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A row from each of these components, in single precision."""
        rows = rng.standard_normal((len(labels), self.means.shape[1]), np.float32)
        roots = np.linalg.cholesky(self.covariances).astype(np.float32)
        for own, root, mean in zip(members_of(labels, len(roots)), roots, self.means, strict=True):
            rows[own] = rows[own] @ root.T + mean.astype(np.float32)
        return rows

    def posterior(self, rows: np.ndarray, gaps: list[Batch], rng: np.random.Generator) -> Posterior:
        """Of each row, under all the components. What `rows` hold in their gaps makes no difference."""
        pulls, dtype, width = np.einsum("kij,kj->ik", self.precisions, self.means), rows.dtype, rows.shape[1]
        costs = (self.costs + np.einsum("ik,ki->k", pulls, self.means)).astype(dtype)
        precisions, pulls = (
            np.ascontiguousarray(self.precisions.transpose(1, 2, 0), dtype),
            pulls.astype(dtype),
        )
        found = Posterior(rows.copy(), rows.copy(), np.zeros(len(rows), int))
        lots, noise = rng.random((len(rows), 1), dtype), rng.standard_normal(rows.shape, dtype)

        def solve(batch: Batch) -> None:
            own, channels = batch
            x, every = rows[own], np.arange(len(own))
            slopes = (x @ precisions.reshape(width, -1)).reshape(len(own), width, -1)
            slopes -= pulls
            lower, white = factored(
                lambda j: precisions[channels[j:], channels[j]], slopes[every, channels][None]
            )
            # Integrating the gaps out takes off what they explain, and adds their log determinant.
            cost = (x[:, None] @ slopes)[:, 0] - x @ pulls + costs - np.einsum("rink,rink->nk", white, white)
            cost += 2 * np.log(np.einsum("iink->ink", lower)).sum(axis=0)
            shares = np.exp(np.maximum((cost.min(axis=1, keepdims=True) - cost) / 2, -30))
            shares /= shares.sum(axis=1, keepdims=True)
            found.labels[own] = labels = (shares.cumsum(axis=1)[:, :-1] < lots[own]).sum(axis=1)
            drawn = white[:, :, every, labels] + noise[own, channels]
            found.draw[own, channels] -= substituted(lower[:, :, every, labels], drawn)[0]
            found.mean[own, channels] -= np.einsum("rink,nk->in", substituted(lower, white), shares)

        each(solve, gaps, host=True)
        return found

    def conditioned(self, rows: np.ndarray, seen: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The conditional means of several sets of rows, each row under the component that it is labelled by.

        They solve for the observed cells or for the gaps, whichever are fewer.
        """
        dual, width, members = seen.mean() > 0.5, seen.shape[1], members_of(labels, len(self.sizes))
        # Spare channels, which stand alone, bring the systems to a few sizes, so that their batches are long.
        marks, side = seen ^ dual, width + SPARE
        marks = np.hstack([marks, np.arange(SPARE) < -marks.sum(axis=1, keepdims=True) % SPARE])
        matrices = np.tile(np.eye(side, dtype=rows.dtype), (len(members), 1, 1))
        matrices[:, :width, :width] = self.precisions if dual else self.covariances
        means, x = self.means.astype(rows.dtype)[labels], np.zeros((*rows.shape[:2], side), rows.dtype)
        np.subtract(rows, means, out=x[..., :width])

        def multiply(k: int) -> None:
            x[:, members[k]] = x[:, members[k]] @ matrices[k]

        def solve(batch: Batch) -> None:
            own, channels = batch
            starts = (labels[own] * side + channels) * side
            factors = factored(lambda j: matrices.take(starts[j] + channels[j:]), x[:, own, channels])
            x[:, own] = 0
            x[:, own, channels] = substituted(*factors)

        if dual:
            each(multiply, range(len(members)), host=True)
        each(solve, batches_of(marks), host=True)
        if dual:
            return rows - x[..., :width]
        each(multiply, range(len(members)), host=True)
        return means + x[..., :width]
