"""A stationary field on a torus: each series has its own spectrum, and their coherence varies by scale."""

from functools import reduce
from itertools import pairwise
from math import prod

import numpy as np

from tenfill.arrays import (
    Array,
    Shape,
    adjoint,
    at_least,
    beside,
    energy,
    fourier,
    namespace,
    real_dtype,
    to_host,
)
from tenfill.numerics.bands import Bands
from tenfill.numerics.linalg import eigh

GROWTH = 0.45  # of the bands in which the coherence is one matrix
OWN = 0.3  # by which the variance that no other series explains is raised, lest chance pass for coherence
DYNAMIC = 1e-9  # the least power, as a share of the most, that single precision can invert


class Torus:
    """Stacks of series of one shape, and their frequencies."""

    def __init__(self, like: Array, width: float) -> None:
        self.count, *lengths = like.shape
        self.lengths, self.axes = tuple(lengths), tuple(range(1, like.ndim))
        self.half: Shape = (*lengths[:-1], lengths[-1] // 2 + 1)
        self.bands = [
            Bands(length, width, axis, like, signed=axis < len(lengths))
            for axis, length in enumerate(self.half, 1)
        ]
        squares = [*(np.fft.fftfreq(n) ** 2 for n in lengths[:-1]), np.fft.rfftfreq(lengths[-1]) ** 2]
        order = np.argsort(reduce(np.add.outer, squares).ravel(), kind="stable")
        self.order, self.home = beside(order, like), beside(np.argsort(order), like)
        edges = [0]
        while edges[-1] < len(order):
            edges.append(edges[-1] + max(int(2.5 * self.count), int(GROWTH * edges[-1]), 8))
        self.rings = [slice(*ends) for ends in pairwise([*edges[: max(len(edges) - 2, 1)], len(order)])]

    def forward(self, x: Array) -> Array:
        return fourier(x).rfftn(x, axes=self.axes, norm="ortho")

    def backward(self, z: Array) -> Array:
        return fourier(z).irfftn(z, s=self.lengths, axes=self.axes, norm="ortho")

    def smoothed(self, power: Array) -> Array:
        """Means in bands, interpolated as logarithms, since a spectrum falls by powers."""
        xp = namespace(power)
        for bands in self.bands:
            power = bands.means(power)
        power = xp.log(power + 1e-12)
        for bands in self.bands:
            power = bands.interpolated(power)
        return xp.exp(power)

    def by_ring(self, z: Array) -> list[Array]:
        xp = namespace(z)
        z = xp.reshape(z, (self.count, prod(self.half)))
        z = xp.take(z, self.order, axis=1) if len(self.half) > 1 else z
        return [z[:, ring] for ring in self.rings]

    def whole(self, rings: list[Array]) -> Array:
        xp = namespace(rings[0])
        z = xp.concat(rings, axis=1)
        return xp.reshape(
            xp.take(z, self.home, axis=1) if len(self.half) > 1 else z, (self.count, *self.half)
        )


class CrossSpectrum:
    """That of a complete stack. As a matrix it is sqrt(power) coherence sqrt(power)."""

    def __init__(self, torus: Torus, x: Array, shrinkage: float) -> None:
        xp, z = namespace(x), torus.forward(x)
        power = torus.smoothed(energy(z))
        power = power * torus.smoothed(energy(z) / power)  # a second pass mends the bias of the first
        power += DYNAMIC * xp.max(power, axis=torus.axes, keepdims=True) + 1e-10
        self.torus, self.amplitude = torus, xp.sqrt(power)
        # So scaled, the root times the precision is about 1 for smooth series and rough ones alike.
        root = xp.sqrt(self.amplitude / xp.mean(1 / self.amplitude, axis=torus.axes, keepdims=True))
        self.gains = {1.0: self.amplitude, 0.5: root, -1.0: 1 / self.amplitude}
        self.mixes: dict[float, list[Array]] = {}
        self.eigen: list[tuple[Array, Array]] = []
        if torus.count > 1:
            rings = torus.by_ring(z / self.amplitude)
            seen = [ring @ adjoint(ring) / ring.shape[1] for ring in rings]
            identity = beside(np.eye(torus.count), x, real_dtype(x))
            for at, ring in enumerate(rings):
                # A ring with few frequencies leans on the rings beside it, and those on independence.
                others = seen[max(0, at - 2) : at + 3]
                usual = xp.real(sum(others)) / len(others) + 1e-5 * identity
                usual = usual + OWN * identity / xp.linalg.diagonal(xp.linalg.inv(usual))
                lean = min(0.9, shrinkage * torus.count / ring.shape[1])
                self.eigen.append(eigh((1 - lean) * seen[at] + lean * usual))

    def precision(self, x: Array) -> Array:
        return self._through(x, -1.0, -1.0, -1.0)

    def whitened(self, x: Array) -> Array:
        return self._through(x, -1.0, -0.5, 0.0)

    def whitened_adjoint(self, x: Array) -> Array:
        return self._through(x, 0.0, -0.5, -1.0)

    def root(self, x: Array) -> Array:
        """A symmetric stand-in for the square root, which preconditions the precision on the gaps."""
        return self._through(x, 0.5, 0.5, 0.5)

    def stiffness(self) -> tuple[np.ndarray, np.ndarray]:
        """On the host: the precision's diagonal at each frequency, and its usual correlation among series."""
        own = to_host(self.gains[-1.0]).astype(float) ** 2
        if not self.eigen:
            return own, np.eye(1)
        sizes = [ring.stop - ring.start for ring in self.torus.rings]
        inverses = np.array([to_host(inverse).real for inverse in self._mixes(-1.0)])
        diagonals = np.einsum("rii->ri", inverses)
        correlations = inverses / np.sqrt(diagonals[:, :, None] * diagonals[:, None])
        return own * diagonals.T.repeat(sizes, axis=1), np.average(correlations, 0, np.sqrt(sizes))

    def coloured(self, noise: Array) -> Array:
        """A draw of the field."""
        return self._through(noise, 0.0, 0.5, 1.0)

    def _through(self, x: Array, before: float, power: float, after: float) -> Array:
        torus = self.torus
        z = torus.forward(x) * self.gains[before] if before else torus.forward(x)
        if self.eigen:
            rings = zip(self._mixes(power), torus.by_ring(z), strict=True)
            z = torus.whole([mix @ ring for mix, ring in rings])
        return torus.backward(z * self.gains[after] if after else z)

    def _mixes(self, power: float) -> list[Array]:
        if power not in self.mixes:
            self.mixes[power] = [(u * at_least(v, 1e-5) ** power) @ adjoint(u) for v, u in self.eigen]
        return self.mixes[power]
