"""Standard normal noise with a `Texture`, filtered by the FFT."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import scipy

from tenfill.arrays import Shape, along, mode_product
from tenfill.errors import InputError
from tenfill.models.texture import Texture, kernels
from tenfill.numerics.knots import for_variables, hats
from tenfill.problem import Axis, fold_of, variable_of

PADDING = 0.2  # of an axis, so that its ends are no neighbours


def spectra(count: int, length: int) -> np.ndarray:
    """Of the kernels on a ring."""
    steps = np.arange(length)
    return scipy.fft.fft(kernels(count, np.minimum(steps, length - steps))).real.clip(0)


def spectra_of_time(counts: Sequence[int], cycles: int, period: int) -> np.ndarray:
    """Of each pair of a cycle's kernel and a phase's, where each cycle runs on into the next."""
    length = cycles * period
    phases = spectra(counts[1], length)
    phases[-1] = np.abs(scipy.fft.fft(np.ones(period), length)) ** 2  # the same for one cycle, not for ever
    return (np.tile(spectra(counts[0], cycles), period)[:, None] * phases).reshape(-1, length)


@dataclass(frozen=True)
class Line:
    """An axis of the noise."""

    spectra: np.ndarray  # kernels x frequencies
    places: np.ndarray  # of the cells that are asked for
    cut: bool

    @property
    def ordered(self) -> bool:
        return len(self.spectra) > 2


class Noise:
    """Standard normal values with a texture, at some cells of an arranged array."""

    def __init__(
        self, texture: Texture, axes: Sequence[Axis], shape: Shape, cells: np.ndarray, depths: np.ndarray
    ) -> None:
        numbers, index = variable_of(axes, shape), np.unravel_index(cells, shape)
        self.variables = np.broadcast_to(numbers, shape)[index]
        used, own = np.unique(self.variables, return_inverse=True)
        shares = hats(depths).astype(np.float32)
        mixes, lines = _lines(for_variables(texture.mixes.array, numbers), axes, shape, index)
        mixes = np.moveaxis(mixes[used], 1, 0)[shares.any(axis=1)]
        shares = shares[shares.any(axis=1)]

        loadings = texture.loadings.array
        self._loadings = (
            loadings[used] if len(loadings) == numbers.size else loadings[:1, :0].repeat(len(used), 0)
        )
        self._alone = np.sqrt(1 - (self._loadings**2).sum(axis=1, keepdims=True).clip(max=1))
        # What is constant along an axis needs no cells along it, and is the same for every tile along it.
        self._parts = [Part(mixes, lines, constant) for constant in product((False, True), repeat=len(lines))]
        self._cells = np.ravel_multi_index((own, *(x.places for x in lines)), self._parts[0].shape)
        # The fields of all depths are filtered from the same noise, so a cell between two is no calmer.
        overlaps = np.sum([part.overlaps() for part in self._parts], axis=0)
        variances = sum(
            a * b * overlaps[own, i, j] for (i, a), (j, b) in product(enumerate(shares), repeat=2)
        )
        self._shares = shares / np.sqrt(variances + 1e-30)

    def draw(self, rng: np.random.Generator, common: np.random.Generator) -> np.ndarray:
        """Tiles of one array share the generator that is `common`."""
        fields = [part.filtered(self._white(part, common if part.common else rng)) for part in self._parts]
        whole = fields[0] + sum(reversed(fields[1:]))
        return (self._shares * whole.reshape(len(whole), -1).take(self._cells, axis=1)).sum(axis=0)

    def _white(self, part: "Part", rng: np.random.Generator) -> np.ndarray:
        """Correlated between the variables only."""
        (count, factors), size = self._loadings.shape, part.amplitudes[0, 0].size * (1 + bool(part.ordered))
        noise = rng.standard_normal((count + factors, size), np.float32)
        return self._alone * noise[:count] + self._loadings @ noise[count:] if factors else noise


class Part:
    """The kernels that are constant along the same axes, as one filter for each depth and variable."""

    def __init__(self, mixes: np.ndarray, lines: Sequence[Line], constant: Sequence[bool]) -> None:
        sides = [1 if flat else line.spectra.shape[1] for line, flat in zip(lines, constant, strict=True)]
        self.shape = (mixes.shape[1], *sides)
        self.ordered = [at - len(lines) for at, line in enumerate(lines) if line.ordered and not constant[at]]
        self.common = all(flat or not line.cut for line, flat in zip(lines, constant, strict=True))
        for axis, flat in enumerate(constant, 2):
            mixes = mixes[along(axis, slice(-1, None) if flat else slice(0, -1))]
        for axis in self.ordered:
            own = lines[axis].spectra[:-1]
            own = own / own.sum(axis=1, keepdims=True)
            if axis == self.ordered[-1]:  # a real field has half of the frequencies, each twice over
                own = own[:, : own.shape[1] // 2 + 1] * _twice(own.shape[1])
            mixes = mode_product(mixes, own.T.astype(np.float32), mixes.ndim + axis)
        self._roots = np.sqrt(mixes)
        full = [mixes.shape[axis] if axis in self.ordered else sides[axis] for axis in range(-len(sides), 0)]
        halved = 1.0
        if self.ordered:
            halved = 1 / _twice(sides[self.ordered[-1]]).reshape(-1, *[1] * (-1 - self.ordered[-1]))
        self.amplitudes = np.broadcast_to(self._roots * np.float32(halved), (*mixes.shape[:2], *full))

    def overlaps(self) -> np.ndarray:
        """Variables x depths x depths: the covariances at one cell."""
        roots = self._roots.reshape(*self._roots.shape[:2], -1).swapaxes(0, 1)
        return roots @ roots.mT

    def filtered(self, white: np.ndarray) -> np.ndarray:
        waves = self.amplitudes * (white.view(np.complex64) if self.ordered else white).reshape(
            self.amplitudes.shape[1:]
        )
        if not self.ordered:
            return waves
        return scipy.fft.irfftn(
            waves, [self.shape[a] for a in self.ordered], self.ordered, "forward", overwrite_x=True
        )


def _twice(length: int) -> np.ndarray:
    """How often each frequency of half a spectrum is in the whole."""
    return np.where(2 * np.arange(length // 2 + 1) % length, 2, 1).astype(np.float32)


def _lines(
    mixes: np.ndarray, axes: Sequence[Axis], shape: Shape, index: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[Line]]:
    """The axes of the noise, with a time that was folded last and in one piece; and the mixes to match."""
    within = [a for a, axis in enumerate(axes) if axis.kind != "variables"]
    if len(within) != mixes.ndim - 2:
        raise InputError("The model was made for data with other axes. Learn one on data like this.")
    counts, pair = dict(zip(within, mixes.shape[2:], strict=True)), fold_of(axes) or ()

    def padded(axis: int) -> int:
        exact = counts[axis] == 2 or axes[axis].wraps
        return (
            shape[axis] if exact else scipy.fft.next_fast_len(round(shape[axis] * (1 + PADDING)), real=True)
        )

    lines = [Line(spectra(counts[a], padded(a)), index[a], axes[a].cut) for a in within if a not in pair]
    if pair:
        (cycle, phase), mixes = pair, np.moveaxis(mixes, [2 + within.index(a) for a in pair], (-2, -1))
        time = spectra_of_time(mixes.shape[-2:], padded(cycle), shape[phase])
        lines.append(Line(time, index[cycle] * shape[phase] + index[phase], cut=True))
        mixes = mixes.reshape(*mixes.shape[:-2], prod(mixes.shape[-2:]))
    return mixes, lines
