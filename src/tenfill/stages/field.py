"""A Gaussian field whose cross-spectrum is learned from draws of itself."""

from dataclasses import dataclass, field

import numpy as np
from scipy.fft import next_fast_len

from tenfill.arrays import Array, along, at_least, beside, energy, fourier, namespace, real_dtype
from tenfill.errors import check_range
from tenfill.gaussian.space import Space
from tenfill.gaussian.spectral import CrossSpectrum, Torus
from tenfill.numerics.multilevel import conjugate_gradients
from tenfill.solver.block import Block, Stage

MARGIN = 0.08  # of each axis, added as gaps, so that its ends do not meet on the torus


@dataclass(frozen=True)
class Field(Stage):
    """Each round fits the spectrum to a draw, and then solves for the mean and a new draw.

    Attributes:
        steps: Of conjugate gradients, in each solve.
        width: Of the bands in which the spectrum is smoothed, as a share of their frequency.
        shrinkage: How far the coherence in a band leans on that in others.
    """

    space: Space
    start: Stage = field(repr=False)
    rounds: int = 4
    steps: int = 12
    width: float = 0.2
    shrinkage: float = 1.0

    def __post_init__(self) -> None:
        check_range("number of rounds or steps", self.rounds, self.steps, low=1, high=1000)
        check_range("width or shrinkage", self.width, self.shrinkage)

    def estimate(self, block: Block) -> Array:
        x, gaps = (self.space.stacked(part) for part in (block.fill(self.start), block.data.gaps))
        xp, shape, rng = namespace(x), block.data.values.shape, np.random.default_rng(0)
        usual, crop = drift(x, self.space.period(shape)), tuple(slice(length) for length in x.shape)
        x, gaps = padded(x - usual, gaps)
        torus, nothing = Torus(x, self.width), xp.zeros_like(x)

        def conditioned(x: Array) -> Array:
            def precondition(residual: Array) -> Array:
                return gaps * spectrum.root(residual)

            return conjugate_gradients(spectrum.precision, nothing, x, gaps, self.steps, precondition)

        draw, means = x, []
        for done in range(1, self.rounds + 1):
            spectrum = CrossSpectrum(torus, draw, self.shrinkage)
            x = conditioned(x)
            if done < self.rounds:
                other = spectrum.coloured(beside(rng.standard_normal(x.shape, np.float32), x, x.dtype))
                draw = other + conditioned(x - (1 - gaps) * other)
            means += [x[crop]] * (2 * done > self.rounds)  # their mean has less of the draws' noise
            block.tick()
        return self.space.unstacked(usual + sum(means) / len(means), shape)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def ticks(self) -> int:
        return self.rounds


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
        more = next_fast_len(int(length * (1 + MARGIN)) + 2, real=True) - length
        share = (np.arange(1, more + 1) / (more + 1)).reshape(-1, *[1] * (x.ndim - axis - 1))
        first, last = x[along(axis, slice(0, 1))], x[along(axis, slice(length - 1, length))]
        line = last + beside(share, x, real_dtype(x)) * (first - last)
        x, gaps = xp.concat([x, line], axis=axis), xp.concat([gaps, xp.ones_like(line)], axis=axis)
    return x, gaps
