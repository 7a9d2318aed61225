"""A Gaussian field whose cross-spectrum is learned from draws of itself."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import scipy

from tenfill.arrays import Array, along, at_least, beside, energy, fourier, namespace, real_dtype
from tenfill.errors import check_range
from tenfill.gaussian.banded import along_series
from tenfill.gaussian.space import Space
from tenfill.gaussian.spectral import CrossSpectrum, Torus
from tenfill.numerics.differences import blur
from tenfill.numerics.multilevel import conjugate_gradients
from tenfill.numerics.pyramid import double, halve
from tenfill.solver.block import Block, Stage

MARGIN = 0.08  # of each axis, added as gaps, so that its ends do not meet on the torus


@dataclass(frozen=True)
class Field(Stage):
    """Each round fits the spectrum to a draw, and then solves for the mean and a new draw.

    Attributes:
        steps: Of conjugate gradients, in each solve.
        width: Of the bands in which the spectrum is smoothed, as a share of their frequency.
        shrinkage: How far the coherence in a band leans on that in others.
        unevenness: The power of their local variance that the field's innovations are taken to have.
        rooted: Whether skewed series are taken as their square roots.
    """

    space: Space
    start: Stage = field(repr=False)
    rounds: int = 4
    steps: int = 12
    width: float = 0.2
    shrinkage: float = 1.0
    unevenness: float = 0.0
    rooted: bool = False

    def __post_init__(self) -> None:
        check_range("number of rounds or steps", self.rounds, self.steps, low=1, high=1000)
        check_range("width or shrinkage", self.width, self.shrinkage)
        check_range("unevenness", self.unevenness, high=1)

    def estimate(self, block: Block) -> Array:
        x, gaps = (self.space.stacked(part) for part in (block.fill(self.start), block.data.gaps))
        xp, shape, rng = namespace(x), block.shape, np.random.default_rng(0)
        roots = Roots(x, gaps) if self.rooted else None
        x = roots.warp(x) if roots else x
        usual, crop = drift(x, self.space.period(shape)), tuple(slice(length) for length in x.shape)
        x, gaps = padded(x - usual, gaps)
        torus, nothing = Torus(x, self.width), xp.zeros_like(x)

        def precision(x: Array) -> Array:
            if not self.unevenness:
                return spectrum.precision(x)
            return spectrum.whitened_adjoint(spectrum.whitened(x) / scale**2)

        def conditioned(x: Array) -> Array:
            def precondition(residual: Array) -> Array:
                return gaps * scale * inverse(scale * residual)

            return conjugate_gradients(precision, nothing, x, gaps, self.steps, precondition)

        draw, means = x, []
        for done in range(1, self.rounds + 1):
            spectrum = CrossSpectrum(torus, draw, self.shrinkage)
            scale = (
                local_scale(spectrum.whitened(draw), 1 - gaps, self.unevenness) if self.unevenness else 1.0
            )
            inverse = along_series(spectrum, gaps) if x.ndim == 2 else spectrum.root
            x = conditioned(x)
            if done < self.rounds:
                other = spectrum.coloured(
                    scale * beside(rng.standard_normal(x.shape, np.float32), x, x.dtype)
                )
                draw = other + conditioned(x - (1 - gaps) * other)
            means += [x[crop]] * (2 * done > self.rounds)  # their mean has less of the draws' noise
            block.tick()
        x = usual + sum(means) / len(means)
        return self.space.unstacked(roots.unwarp(x) if roots else x, shape)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def ticks(self) -> int:
        return self.rounds


class Roots:
    """The square root of each series that has a long upper tail, counted from its least value."""

    def __init__(self, x: Array, gaps: Array) -> None:
        xp, over = namespace(x), tuple(range(1, x.ndim))
        apart = x - xp.mean(x, axis=over, keepdims=True)
        variance, third = (xp.mean(apart**power, axis=over, keepdims=True) for power in (2, 3))
        self.skewed, self.unit = third > 0.8 * variance**1.5, xp.sqrt(variance) + 1e-20
        self.origin = xp.min(x + 1e6 * gaps, axis=over, keepdims=True) - 0.05 * self.unit

    def warp(self, x: Array) -> Array:
        xp = namespace(x)
        return xp.where(self.skewed, 2 * xp.sqrt(self.unit * at_least(x - self.origin, 0.0)), x)

    def unwarp(self, x: Array) -> Array:
        return namespace(x).where(self.skewed, self.origin + at_least(x, 0.0) ** 2 / (4 * self.unit), x)


def local_scale(innovations: Array, seen: Array, power: float) -> Array:
    """That power of their size round each cell: partly the series' own, and partly that of all."""
    xp, weights = namespace(seen), seen + 0.05

    def near(x: Array) -> Array:
        halved = [axis for _ in range(2 + (x.ndim == 2)) for axis in range(1, x.ndim)]
        lengths = []
        for axis in halved:
            lengths.append(x.shape[axis])
            x = halve(x, axis)
        x = reduce(blur, [*range(1, x.ndim)] * 4, x) / 2 ** len(halved)
        return reduce(lambda x, step: double(x, *step), reversed(list(zip(halved, lengths, strict=True))), x)

    squares = energy(innovations) * weights
    sums, counts = near(squares), near(weights)
    common = xp.sum(sums, axis=0, keepdims=True) / xp.sum(counts, axis=0, keepdims=True)
    variance = (((sums + 0.05 * common) / (counts + 0.05) + 1e-3) * (common + 1e-3)) ** (power / 2)
    over = tuple(range(1, seen.ndim))
    # A lone jump says a little of the cells beside it too, as under a long-tailed law.
    sums, counts = (reduce(blur, over * 2, x) + 0.15 for x in (squares / variance ** (1 / power), weights))
    variance *= (sums / counts) ** (power / 3)
    level = xp.sum(squares / variance, axis=over, keepdims=True)
    return xp.sqrt(variance * (level / xp.sum(weights, axis=over, keepdims=True) + 1e-6))


def drift(x: Array, period: int) -> Array:
    """Each series' plane, and the harmonics of its period that stand out: what a torus would smear."""
    xp, over = namespace(x), tuple(range(1, x.ndim))
    usual = xp.mean(x, axis=over, keepdims=True)
    for axis in over:
        ramp = np.arange(x.shape[axis]) - (x.shape[axis] - 1) / 2
        ramp = beside((ramp / (ramp.std() or 1)).reshape(-1, *[1] * (x.ndim - axis - 1)), x, x.dtype)
        usual = usual + ramp * xp.mean(x * ramp, axis=over, keepdims=True)
    if not period:
        return usual
    cycles = fourier(x).rfft(xp.reshape(x - usual, (*x.shape[:-1], -1, period)))
    mean = xp.mean(cycles, axis=-2, keepdims=True)
    chance = xp.mean(energy(cycles - mean), axis=-2, keepdims=True) / cycles.shape[-2]
    profile = fourier(x).irfft(mean * at_least(1 - 3 * chance / (energy(mean) + 1e-30), 0.0), n=period)
    return usual + xp.reshape(xp.broadcast_to(profile, (*cycles.shape[:-1], period)), x.shape)


def padded(x: Array, gaps: Array) -> tuple[Array, Array]:
    """With gaps after the end of each axis, which hold a line back to its start."""
    xp = namespace(x)
    for axis, length in list(enumerate(x.shape))[1:]:
        more = scipy.fft.next_fast_len(int(length * (1 + MARGIN)) + 2, real=True) - length
        share = (np.arange(1, more + 1) / (more + 1)).reshape(-1, *[1] * (x.ndim - axis - 1))
        first, last = x[along(axis, slice(0, 1))], x[along(axis, slice(length - 1, length))]
        line = last + beside(share, x, real_dtype(x)) * (first - last)
        x, gaps = xp.concat([x, line], axis=axis), xp.concat([gaps, xp.ones_like(line)], axis=axis)
    return x, gaps
