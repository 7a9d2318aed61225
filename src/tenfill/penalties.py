"""Penalties on magnitudes, which may be singular values or elements.

Each is known by its prox, written as a gain: prox(v) = v * gain(|v|, threshold). Its `mu` is the
coupling at which a weight of 1 gives the threshold `level * size`.
"""

from dataclasses import dataclass

from tenfill.arrays import Array, at_least, namespace
from tenfill.errors import check_range


@dataclass(frozen=True)
class Nuclear:
    """The sum of magnitudes. Truncation leaves the `spared` share of a matrix's largest ones out of it."""

    spared: float = 0.0

    def __post_init__(self) -> None:
        check_range("spared share", self.spared, high=1)

    def gain(self, magnitudes: Array, threshold: float) -> Array:
        gain = 1 - threshold / at_least(magnitudes, threshold)
        if self.spared:
            gain[..., -max(1, round(self.spared * gain.shape[-1])) :] = 1
        return gain

    def mu(self, level: float, size: float) -> float:
        return 1 / (level * size)


@dataclass(frozen=True)
class Squared:
    """Half the sum of squares."""

    def gain(self, magnitudes: Array, threshold: float) -> Array:
        return namespace(magnitudes).full_like(magnitudes, 1 / (1 + threshold))

    def mu(self, level: float, size: float) -> float:
        return 1 / (level * size)


@dataclass(frozen=True)
class LogSum:
    """The sum of logarithms, by its larger stationary point as in Xie et al. (2017)."""

    def gain(self, magnitudes: Array, threshold: float) -> Array:
        xp = namespace(magnitudes)
        root = xp.sqrt(at_least(1 - (threshold / at_least(magnitudes, threshold)) ** 2, 0.0))
        return xp.where(magnitudes > threshold, (1 + root) / 2, xp.zeros_like(root))

    def mu(self, level: float, size: float) -> float:
        return 4 / (level * size) ** 2


@dataclass(frozen=True)
class Garrote:
    """The empirical Wiener gain, which hardly touches large magnitudes.

    `leak` rounds its corner: at 1 it is the Wiener gain of the magnitude as it stands, never quite zero.
    """

    leak: float = 0.0

    def __post_init__(self) -> None:
        check_range("leak", self.leak)

    def gain(self, magnitudes: Array, threshold: float) -> Array:
        return 1 - 1 / at_least((magnitudes / threshold) ** 2 + self.leak, 1.0)

    def mu(self, level: float, size: float) -> float:
        return 1 / level


Penalty = Nuclear | Squared | LogSum | Garrote


@dataclass(frozen=True)
class Fit:
    """A penalty on the misfit of observed cells, in place of matching them exactly."""

    penalty: Penalty
    weight: float

    def __post_init__(self) -> None:
        check_range("weight of the fit", self.weight, low=1e-30)
