"""A mixture of Gaussians over rows with gaps: its exact conditionals, and one step of EM."""

from dataclasses import dataclass

import numpy as np

from tenfill.threads import each

BATCH = 1 << 19  # entries of the matrices that are solved at once
INVERTED = 48  # rows of each component whose conditional covariance stands for all of its rows'


@dataclass(frozen=True)
class Completion:
    """Each row under each of its likeliest components: rows x choices."""

    components: np.ndarray
    shares: np.ndarray
    rows: np.ndarray  # with a last axis of channels

    @property
    def mean(self) -> np.ndarray:
        return np.einsum("nt,ntd->nd", self.shares, self.rows)


def members_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, labels[order].searchsorted(np.arange(1, count)))


class Gaussians:
    def __init__(self, sizes: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.sizes, self.means, self.covariances = sizes, means, covariances
        variances, self.axes = np.linalg.eigh(covariances)
        self.variances = np.maximum(
            variances, 1e-9 * variances[:, -1:] + 1e-30
        )  # rounding may make one negative

    def likeliest(self, rows: np.ndarray, count: int, slack: float) -> np.ndarray:
        """Components for each complete row, best first. `slack` is a variance that allows for its guesses."""
        variances = self.variances + slack
        whiten = (self.axes / np.sqrt(variances)[:, None]).astype(rows.dtype)
        usual = np.log(variances).sum(axis=1) - 2 * np.log(self.sizes)

        def cost(k: int) -> np.ndarray:
            white = rows @ whiten[k] - (self.means[k] @ whiten[k]).astype(rows.dtype)
            return np.einsum("nd,nd->n", white, white) + rows.dtype.type(usual[k])

        costs = np.stack(each(cost, range(len(usual)), host=True), axis=1)
        return costs.argmin(axis=1)[:, None] if count == 1 else np.argsort(costs, axis=1)[:, :count]

    def complete(self, rows: np.ndarray, seen: np.ndarray, components: np.ndarray) -> Completion:
        """The conditional means. They solve for the observed cells or for the gaps, whichever are fewer."""
        (count, choices), dual = components.shape, seen.mean() > 0.5
        labels, row = components.ravel(), np.arange(count).repeat(choices)
        members, matrices = members_of(labels, len(self.sizes)), self._matrices(dual, rows.dtype)
        means = self.means.astype(rows.dtype)[labels]
        known = (rows[row] - means) * seen[row]

        def times(x: np.ndarray) -> np.ndarray:
            product = np.empty_like(x)
            for matrix, own in zip(matrices, members, strict=True):
                product[own] = x[own] @ matrix
            return product

        right = times(known) if dual else known
        pulls, logdets = solved(matrices, labels, seen[row] ^ dual, right, choices > 1)
        costs = -np.einsum("nd,nd->n", pulls, right) if dual else np.einsum("nd,nd->n", pulls, known)
        if dual:
            costs += np.einsum("nd,nd->n", known, right) + np.log(self.variances).sum(axis=1)[labels]
        costs = (costs + logdets - 2 * np.log(self.sizes)[labels]).reshape(count, choices)
        shares = np.exp((costs.min(axis=1, keepdims=True) - costs) / 2)
        whole = (means + (known - pulls if dual else times(pulls))).reshape(count, choices, -1)
        return Completion(components, (shares / shares.sum(axis=1, keepdims=True)).astype(rows.dtype), whole)

    def doubt(self, seen: np.ndarray, components: np.ndarray) -> np.ndarray:
        """For each component, the mean conditional covariance of the rows that it is the likeliest for."""
        dual, width = seen.mean() > 0.5, seen.shape[1]
        matrices, members = (
            self._matrices(dual, np.dtype(float)),
            members_of(components[:, 0], len(self.sizes)),
        )

        def mean_inverse(k: int) -> np.ndarray:
            total, some = np.zeros(width * width), members[k][:: 1 + len(members[k]) // INVERTED]
            if len(some) and (most := (marks := seen[some] ^ dual).sum(axis=1).max()):
                index = np.argsort(~marks, axis=1, kind="stable")[:, :most]
                real = np.take_along_axis(marks, index, 1)
                pairs, both = (
                    index[:, :, None] * width + index[:, None, :],
                    real[:, :, None] & real[:, None, :],
                )
                inverses = np.linalg.inv(np.where(both, matrices[k].take(pairs), np.eye(most))) * both
                total = np.bincount(pairs.ravel(), inverses.ravel(), width * width) / len(some)
            return total.reshape(width, width)

        inverses = np.array(each(mean_inverse, range(len(members)), host=True))
        return inverses if dual else matrices - matrices @ inverses @ matrices

    def _matrices(self, inverse: bool, dtype: np.dtype) -> np.ndarray:
        matrices = (self.axes / self.variances[:, None]) @ self.axes.mT if inverse else self.covariances
        return matrices.astype(dtype)


def solved(
    matrices: np.ndarray, labels: np.ndarray, marks: np.ndarray, right: np.ndarray, with_logdets: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the solution on its marked channels of its label's matrix, and 0 on the others."""
    answers, logdets, width = np.zeros_like(right), np.zeros(len(right)), right.shape[1]
    groups = enumerate(members_of(marks.sum(axis=1), width + 1))
    batches = [
        part
        for size, own in groups
        if size and len(own)
        for part in np.array_split(own, 1 + len(own) * size**2 // BATCH)
    ]

    def solve(some: np.ndarray) -> None:
        index = np.nonzero(marks[some])[1].reshape(len(some), -1)
        parts = matrices.take(((labels[some, None] * width + index) * width)[:, :, None] + index[:, None, :])
        answers[some[:, None], index] = np.linalg.solve(parts, right[some[:, None], index][..., None])[..., 0]
        if with_logdets:
            logdets[some] = np.linalg.slogdet(parts)[1]

    each(solve, batches, host=True)
    return answers, logdets


def moments(completion: Completion, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each component: its share of the rows, their mean, and their scatter about that."""
    rows, shares = completion.rows.reshape(-1, completion.rows.shape[-1]), completion.shares.ravel()

    def of(own: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        size = shares[own].sum(dtype=float) + 1e-3
        mean = shares[own] @ rows[own] / size
        apart = rows[own] - mean.astype(rows.dtype)
        return size, mean, (apart.T * shares[own]) @ apart

    sizes, means, scatters = zip(*map(of, members_of(completion.components.ravel(), count)), strict=True)
    return np.array(sizes), np.array(means, float), np.array(scatters, float)


def labelled(rows: np.ndarray, labels: np.ndarray) -> Completion:
    """Complete rows, each wholly of one component."""
    return Completion(labels[:, None], np.ones((len(rows), 1), rows.dtype), rows[:, None])
