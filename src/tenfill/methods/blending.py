"""The best weighted mean of a few unlike stages, for each variable and each depth inside a gap."""

from collections.abc import Mapping

import numpy as np

from tenfill.arrays import energy
from tenfill.measure.exam import Exam
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import DEPTHS, hats
from tenfill.solver.block import Stage
from tenfill.stages.blend import Blend, LocalBlend

TAMED = 12.0  # mean losses, past which a cell that every stage gets wrong counts for less
UNLIKE = 4.0  # the cells that an exam on a lattice counts as
DOUBT = 5.0  # the gain that fitted weights show by chance, in mean losses of one independent cell


def simplex_minimum(grams: np.ndarray) -> np.ndarray:
    """For each gram, the non-negative w of sum 1 that minimises w' gram w, by moves between pairs."""
    shape, count = grams.shape[:-1], grams.shape[-1]
    grams, moving = grams.reshape(-1, count, count), np.arange(grams.size // count**2)
    weights = np.eye(count)[np.einsum("nii->ni", grams).argmin(axis=1)]
    for _ in range(40 * count):
        own, each = weights[moving], np.arange(len(moving))
        slope = np.einsum("nij,nj->ni", grams, own)
        to, out = slope.argmin(axis=1), np.where(own > 0, slope, -np.inf).argmax(axis=1)
        fall = slope[each, out] - slope[each, to]
        if not (unsettled := fall > 1e-4 * np.vecdot(own, slope) + 1e-300).any():
            break
        curvature = grams[each, to, to] + grams[each, out, out] - 2 * grams[each, to, out]
        move = np.minimum(own[each, out], fall / np.maximum(curvature, 1e-300))
        weights[moving, to] += move
        weights[moving, out] -= move
        if unsettled.mean() < 0.8:  # among thousands of variables, a few take most of the moves
            grams, moving = grams[unsettled], moving[unsettled]
    return weights.reshape(shape)


def loss_of(weights: np.ndarray, grams: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("...i,...ij,...j->...", weights, grams, weights), 0)


def leaning(grams: np.ndarray, prior: np.ndarray | None, counts: np.ndarray) -> np.ndarray:
    """The best weights, moved towards the prior by as much of their gain as chance explains."""
    best = simplex_minimum(grams)
    if prior is None:
        return best
    least = loss_of(best, grams)
    gain = np.maximum(loss_of(prior, grams) - least, 0)
    lean = np.minimum((DOUBT * least + 1e-30) / (counts * gain + 1e-30), 1) ** 2
    lean[(lean < 0.03) & (counts > 1)] = 0  # or a trace of a poor stage would spoil an exact one
    return best + np.where(counts > 1, lean, 1)[..., None] * (prior - best)


class Marks:
    """The stages' errors on an exam, as a Gram matrix for each variable and knot. The anchor is the first."""

    def __init__(self, stages: list[Stage], exam: Exam) -> None:
        residuals = np.array([exam.residuals(stage) for stage in stages])
        unavoidable = np.sort(energy(residuals), axis=0)[min(1, len(stages) - 1)]
        usual = exam.by_variable(exam.weights * unavoidable) / np.maximum(exam.shares, 1e-30) + 1e-30
        shares = (
            hats(exam.depths) * exam.weights / np.maximum(unavoidable / (TAMED * usual[exam.variables]), 1)
        )
        order = np.argsort(exam.variables, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(exam.variables, minlength=len(exam.shares)))[:-1])
        self.grams = np.array(
            [
                ((residuals[:, own] * shares[:, None, own]) @ residuals[:, own].conj().T).real
                for own in members
            ]
        )
        # Each variable counts in proportion to the anchor's error, so that no one gain speaks for all.
        self.scales = exam.shares / (self.grams[:, :, 0, 0].sum(axis=1) + exam.shares * exam.FLOOR + 1e-30)
        self.pooled = np.einsum("v,vkij->kij", self.scales, self.grams)
        self.exam, self.masses = exam, np.array([exam.by_variable(row) for row in shares]).T

        # The cells that an error rests on: fewer where they err together, or a few of them hold most of it.
        best = simplex_minimum(self.grams.sum(axis=1))
        losses = (
            shares * energy((best[exam.variables].T * residuals).sum(axis=0)) * self.scales[exam.variables]
        )
        sums, squares, plain = (
            np.array([exam.by_variable(row) for row in rows]).T
            for rows in (losses, losses**2 / exam.worth, hats(exam.depths) * exam.worth)
        )
        self.counts = np.minimum((3 * sums**2 + 1e-60) / (squares + 1e-90), plain)
        self.pooled_counts = np.minimum(
            (3 * sums.sum(0) ** 2 + 1e-60) / (squares.sum(0) + 1e-90), plain.sum(0)
        )

        if exam.harder:  # its gaps are not like the real ones, so only a large gain is likely to carry over
            self.counts, self.pooled_counts = (
                np.minimum(n, UNLIKE) for n in (self.counts, self.pooled_counts)
            )

    def weights(self, members: list[int], anchor: int, anchored: bool) -> np.ndarray:
        """Variables x knots x stages. The anchor is always there at the deepest knot."""
        weights = np.zeros(self.grams.shape[:-1])
        for knot in range(len(DEPTHS)):
            leans = anchored or knot == len(DEPTHS) - 1 or not members
            own = sorted({*members, *[anchor] * leans})
            grams, pooled = (x[..., knot, :, :][..., own, :][..., own] for x in (self.grams, self.pooled))
            if not leans and knot and self.pooled_counts[knot] <= 1:
                weights[:, knot] = weights[:, knot - 1]
                continue
            prior = np.equal(own, anchor)[None].astype(float) if leans else None
            common = leaning(pooled[None], prior, self.pooled_counts[knot : knot + 1])
            if (
                prior is not None and len(grams) > 1
            ):  # a variable is like the rest only if their weights serve it
                common = np.where((loss_of(common, grams) <= loss_of(prior, grams))[:, None], common, prior)
            weights[:, knot, own] = leaning(grams, common, self.counts[:, knot]) if len(grams) > 1 else common
        return weights

    def error(self, weights: np.ndarray) -> float:
        return self.exam.pooled(loss_of(weights, self.grams).sum(axis=1))


def blend(prices: Mapping[Stage, float], exam: Exam, anchor: Stage, free: bool = True) -> Stage:
    """A stage stays only if it lowers the error by more than its price, a share.

    Where the exam cannot tell the stages apart, the anchor wins. Unless it is `free`, it has to earn its
    place too, except deep in a gap.
    """
    stages = list(dict.fromkeys([anchor, *prices]))
    marks, members = Marks(stages, exam), list(range(len(stages)))

    def fitted(members: list[int]) -> np.ndarray:
        return marks.weights([m for m in members if m], 0, anchored=0 in members)

    def shares(weights: np.ndarray) -> np.ndarray:
        return np.einsum("vk,vkm->m", marks.masses, weights)

    weights = fitted(members)
    for out in reversed(range(len(stages))):  # the later ones build on the earlier
        solved_anyway = any(stages[out] in stages[member].chain()[:-1] for member in members)
        if (out or not free) and not solved_anyway:
            fewer = [member for member in members if member != out]
            without = fitted(fewer) if weights[..., out].any() else weights
            if marks.error(without) <= marks.error(weights) * (1 + prices.get(stages[out], 0)):
                members, weights = fewer, without
    used = np.flatnonzero(weights.any(axis=(0, 1)))
    overall = tuple((float(shares(weights)[member]), stages[member]) for member in used)
    if np.ptp(weights, axis=(0, 1)).any():
        return LocalBlend(overall, Fitted.of(weights[..., used].astype(np.float32)))
    return Blend(overall)
