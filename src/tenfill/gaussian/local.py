"""Kriging from a few neighbours: the fit of a covariance, and the mean and variance that it gives a gap."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tenfill.arrays import energy
from tenfill.gaussian.covariance import Covariance, kernels, mixed
from tenfill.gaussian.neighbours import Neighbours
from tenfill.gaussian.space import Space
from tenfill.numerics.cholesky import factored, substituted
from tenfill.numerics.fitted import Fitted
from tenfill.problem import Axis, variable_of
from tenfill.threads import each

MOST_GROUPS = 12  # of variables with a covariance of their own
ROUNDS, HASTE, MOMENTUM = 12, 1.3, 0.9  # as good as 24 rounds of the plain fixed point
JITTER = 1e-10  # of the variance, so that noiseless data can be solved
NOISE = 0.3  # the first guess of its share of the variance
BATCH = 1024  # neighbourhoods that are solved at once


class Sites:
    """The observed cells of a block, each less its series' mean, and where they lie."""

    def __init__(
        self, values: np.ndarray, axes: Sequence[Axis], space: Space, stretch: Sequence[float]
    ) -> None:
        stack, variables = space.stacked(values), variable_of(axes, values.shape)
        self.shape, self.seen = stack.shape, ~np.isnan(stack)
        self.variables, self.period = space.by_series(variables, values.shape), space.period(values.shape)
        known = np.where(self.seen, stack, 0).reshape(len(stack), -1)
        sums, counts = known.sum(1, np.result_type(known, float)), self.seen.reshape(known.shape).sum(1)
        self.means = np.where(counts, sums / np.maximum(counts, 1), sums.sum() / max(counts.sum(), 1))
        self.values = (known - self.means[:, None].astype(known.dtype)).ravel()
        self.places, units = space.places(axes, values.shape)
        self.lags = [unit * np.arange(p[-1] + 1) for p, unit in zip(self.places, units, strict=True)]
        self.stretch, self.neighbours = stretch, Neighbours(self.seen, stretch, self.period)

    def series(self, cells: np.ndarray) -> np.ndarray:
        return cells // prod(self.shape[1:])

    def where(self, cells: np.ndarray) -> list[np.ndarray]:
        """Their place along each axis, times that axis's stride in a table of lags."""
        rest, found, stride = np.ascontiguousarray(cells), [], 1
        for places, lags in zip(reversed(self.places), reversed(self.lags), strict=True):
            outer = rest // len(places)  # NumPy divides far faster than it takes remainders
            found.append(places.take(rest - outer * len(places)) * stride)
            rest, stride = outer, stride * len(lags)
        return found

    def lag(
        self, places: Sequence[np.ndarray], others: Sequence[np.ndarray], groups: np.ndarray
    ) -> np.ndarray:
        """The flat index of each pair's lag, in a table by group."""
        index = groups.astype(np.int32) * prod(map(len, self.lags))
        for own, theirs in zip(places, others, strict=True):
            apart = own - theirs
            index = np.add(np.abs(apart, out=apart), index, out=apart)
        return index

    def at(self, cells: np.ndarray) -> np.ndarray:
        return np.where(cells < 0, 0, self.values[cells]).astype(np.result_type(self.values, float))


def among(table: np.ndarray, lags: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The covariance matrix of each row of neighbours, in which an absent one stands alone."""
    matrices, diagonal = table.take(lags), np.arange(near.shape[1])
    variances = matrices[:, diagonal, diagonal] * (1 + JITTER) + 1e-14
    if (near < 0).any():
        matrices *= (near[:, :, None] >= 0) & (near[:, None, :] >= 0)
    matrices[:, diagonal, diagonal] = variances
    return matrices


def fit_covariance(sites: Sites, samples: int, rng: np.random.Generator) -> Covariance:
    """By the likelihood of some neighbourhoods, with MacKay's fixed point for the weights."""
    observed = np.flatnonzero(sites.seen)
    owners = sites.variables[sites.series(observed)]
    groups = _alike(sites.values[observed], owners, sites.variables.max() + 1)
    of_cell, count = groups[owners], groups.max() + 1
    members = [observed[of_cell == group] for group in range(count)]
    centres = np.concatenate(
        [rng.choice(own, min(max(samples // count, 40), -(-len(own) // 6)), replace=False) for own in members]
    )
    near = sites.neighbours.around(centres)
    own = groups[sites.variables[sites.series(centres)]][:, None, None]
    lags = sites.lag(sites.where(near[:, :, None]), sites.where(near[:, None]), own)
    present, values = (near[:, :, None] >= 0) & (near[:, None, :] >= 0), sites.at(near)[..., None]

    lengths, dimensions = sites.shape[1:], len(sites.lags)
    periods = [0] * (dimensions - 1) + [sites.period]
    bases = [kernels(h, n, dimensions, p) for h, n, p in zip(sites.lags, lengths, periods, strict=True)]
    weights = np.full((count, *map(len, bases)), 1 / prod(map(len, bases)))
    weights.reshape(count, -1)[:, 0] = NOISE  # what the data cannot tell from noise is taken for noise

    def by_kernel(matrices: np.ndarray) -> np.ndarray:
        sums = np.bincount(lags.ravel(), (matrices * present).ravel(), table.size)
        return np.maximum(mixed(sums.reshape(table.shape), bases), 0)

    factors = np.ones_like(weights)
    for _ in range(ROUNDS):
        table = mixed(weights, [basis.T for basis in bases])
        matrices = np.array_split(among(table, lags, near), 2)
        precisions = np.concatenate(each(np.linalg.inv, matrices, host=True))
        pulls = precisions @ values
        explained, expected = by_kernel((pulls @ pulls.conj().mT).real), by_kernel(precisions)
        ratios = np.clip((explained + 1e-9) / (expected + 1e-9), 0.02, 20)
        # Momentum, for as long as a weight keeps its direction.
        factors = np.clip(
            ratios**HASTE * np.where((ratios > 1) == (factors > 1), factors, 1) ** MOMENTUM, 0.02, 20
        )
        weights = np.clip(weights * factors, 1e-14, 1e4)
    stretch = tuple(map(float, sites.stretch))
    return Covariance(
        Fitted.of(weights.astype("f4")), tuple(groups.tolist()), lengths, bool(periods[-1]), stretch
    )


def _alike(values: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """A group for each variable. Where they are many, those that are about as rough share one."""
    if count <= MOST_GROUPS:
        return np.arange(count)
    owner, jumps = owners[1:], energy(np.diff(values))
    roughness = np.log(
        np.bincount(owner, jumps, count) / np.maximum(np.bincount(owner, None, count), 1) + 1e-9
    )
    steps = (roughness - roughness.min()) / max(np.ptp(roughness) / (MOST_GROUPS - 1), 0.7)
    return np.unique(steps.astype(int), return_inverse=True)[1]


class Conditional:
    """What a covariance says of any cells of a stack, given the observed ones."""

    def __init__(self, sites: Sites, covariance: Covariance) -> None:
        self.sites = sites
        self.table, groups = covariance.table(sites.lags, sites.period, sites.variables.max() + 1)
        self.groups = groups[sites.variables]  # of each series

    def mean(self, cells: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Cells that lie close together, for their depth in a gap, share their neighbours and one solve."""
        sites = self.sites
        centres, own = np.unique(self._centres(cells, depths), return_inverse=True)
        order = np.argsort(own, kind="stable")
        edges = own[order].searchsorted(np.arange(0, len(centres) + BATCH, BATCH))
        means = np.empty(len(cells), sites.values.dtype)

        def solve(batch: int) -> None:
            some = centres[batch * BATCH : (batch + 1) * BATCH]
            known = sites.at(near := sites.neighbours.around(some))
            parts = np.array([known.real.T, known.imag.T] if known.dtype.kind == "c" else [known.T])
            parts = substituted(*self._factored(some, near, parts))
            # An absent neighbour pulls by 0.
            pulls = np.ascontiguousarray(parts[0].T + 1j * parts[1].T if len(parts) > 1 else parts[0].T)
            members, places = order[edges[batch] : edges[batch + 1]], sites.where(near)
            for some in np.array_split(members, 1 + len(members) // (2 * BATCH)):
                rows = own[some] - batch * BATCH
                towards = self._towards(cells[some], [along.take(rows, 0) for along in places])
                means[some] = np.vecdot(towards, pulls.take(rows, 0))

        each(solve, range(len(edges) - 1), host=True)
        return means + sites.means[sites.series(cells)].astype(means.dtype)

    def variance(self, cells: np.ndarray) -> np.ndarray:
        def solve(some: np.ndarray) -> np.ndarray:
            near = self.sites.neighbours.around(some)
            prior = self.table.reshape(len(self.table), -1)[self.groups[self.sites.series(some)], 0]
            towards = self._towards(some, self.sites.where(near)) * (near >= 0)
            known = (self._factored(some, near, towards.T[None])[1][0] ** 2).sum(axis=0)
            return np.maximum(prior - known, JITTER * prior)

        return np.concatenate(each(solve, np.array_split(cells, -(-len(cells) // BATCH)), host=True))

    def _factored(
        self, cells: np.ndarray, near: np.ndarray, rights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of the covariance of each cell's neighbours, among which an absent one stands alone."""
        places, present = self.sites.where(near.T), np.ascontiguousarray(near.T >= 0)
        groups, partial = self.groups[self.sites.series(cells)], not present.all()

        def column(j: int) -> np.ndarray:
            entries = self.table.take(self.sites.lag([p[j:] for p in places], [p[j] for p in places], groups))
            entries[0] = entries[0] * (1 + JITTER) + 1e-14
            if partial:
                entries[1:] *= present[j + 1 :] & present[j]
            return entries

        return factored(column, rights)

    def _towards(self, cells: np.ndarray, places: Sequence[np.ndarray]) -> np.ndarray:
        """The covariance of each cell with its row of places."""
        sites, cells = self.sites, cells[:, None]
        return self.table.take(sites.lag(sites.where(cells), places, self.groups[sites.series(cells)]))

    def _centres(self, cells: np.ndarray, depths: np.ndarray) -> np.ndarray:
        sites = self.sites
        series, *index = np.unravel_index(cells, sites.shape)
        size = 2.0 ** np.maximum(np.floor(depths) - 3, 0) * (1 if len(index) == 1 else 3.5)
        for axis in range(len(index) - bool(sites.period)):  # each phase has neighbours of its own
            side = np.maximum(size * prod(sites.stretch) ** (1 / len(index)) / sites.stretch[axis], 1).astype(
                int
            )
            index[axis] = np.minimum(index[axis] // side * side + side // 2, sites.shape[axis + 1] - 1)
        return np.ravel_multi_index([series, *index], sites.shape)
