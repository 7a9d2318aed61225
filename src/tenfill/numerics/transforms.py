"""Orthogonal transforms along axes: fixed, learned by Procrustes steps, or the principal components."""

from collections.abc import Mapping
from functools import lru_cache
from math import factorial
from typing import TypeAlias

import numpy as np
import scipy

from tenfill.arrays import (
    CHUNK,
    Array,
    Shape,
    adjoint,
    beside,
    is_complex,
    mode_gram,
    mode_product,
    namespace,
    on_host,
    to_host,
)
from tenfill.errors import InputError
from tenfill.numerics.linalg import nearest_orthogonal, spectrum

Matrix: TypeAlias = tuple[tuple[float, ...], ...]
Transform: TypeAlias = str | Matrix  # one of NAMES, or an orthogonal matrix
NAMES = ("identity", "dct", "dft", "learned", "principal")

LONGEST_MATRIX = 512  # a longer axis takes the fast DCT, learned or not, so that cost stays near linear


@lru_cache(maxsize=32)
def dct_matrix(length: int) -> np.ndarray:
    frequency, position = np.ogrid[:length, :length]
    matrix = np.sqrt(2 / length) * np.cos(np.pi * frequency * (position + 0.5) / length)
    matrix[0] /= np.sqrt(2)
    return matrix


def fast_dct(x: Array, axis: int, inverse: bool = False) -> Array:
    if on_host(x):
        return (scipy.fft.idct if inverse else scipy.fft.dct)(x, axis=axis, norm="ortho")
    xp, length = namespace(x), x.shape[axis]
    if is_complex(x):
        real, imaginary = (xp.astype(fast_dct(p, axis, inverse), x.dtype) for p in (xp.real(x), xp.imag(x)))
        return real + 1j * imaginary
    # The DCT is the DFT of the zero-padded signal, turned by half a sample.
    x = xp.moveaxis(x, axis, -1)
    turn = np.sqrt(2 / length) * np.exp(-0.5j * np.pi * np.arange(length) / length)
    turn[0] /= np.sqrt(2)
    turn = beside(turn, x, xp.result_type(x.dtype, xp.complex64))
    if inverse:
        y = xp.fft.fft(turn * x, n=2 * length)[..., :length]
    else:
        y = turn * xp.fft.rfft(x, n=2 * length)[..., :length]
    return xp.moveaxis(xp.real(y), -1, axis)


def _is_sooner_by_fft(length: int, like: Array) -> bool:
    """It must repay SciPy's import, and is slow on a length with a large prime factor."""
    smooth = factorial(79) % length == 0
    return on_host(like) and length > 200 and like.size > 2 * CHUNK and smooth


def checked(transform: object) -> Transform:
    """A transform's name, or an orthogonal matrix as nested tuples."""
    if isinstance(transform, str):
        if transform not in NAMES:
            raise InputError(f"Unknown transform {transform!r}. Give a matrix or one of {', '.join(NAMES)}.")
        return transform
    matrix = np.asarray(transform)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] and matrix.dtype.kind in "fiu"
    if not square or not np.allclose(matrix @ matrix.T, np.eye(len(matrix)), atol=1e-4):
        raise InputError("A transform's matrix must be real, square and orthogonal. Take the Q of its QR.")
    return tuple(map(tuple, matrix.astype(float).tolist()))


class Basis:
    """Transforms on some axes of arrays like the given one, with the present state of the learned ones."""

    def __init__(self, transforms: Mapping[int, Transform], like: Array, shape: Shape | None = None) -> None:
        self.names = tuple(range(like.ndim))  # what to call each axis in reports
        self.real = not is_complex(like)
        self.matrices: dict[int, Array] = {}
        self.learned: list[int] = []
        self.principal: list[int] = []
        self.long: list[int] = []
        self.fourier: dict[int, int] = {}
        for axis, transform in transforms.items():
            length = (shape or like.shape)[axis]
            if not isinstance(transform, str):
                if len(transform) != length:
                    raise InputError(
                        f"A transform is of size {len(transform)} but its axis has length {length}."
                        " Give a matrix of that size."
                    )
                self.matrices[axis] = beside(transform, like, like.dtype)
            elif transform == "identity" or length == 1:
                continue
            elif transform == "dft":
                self.fourier[axis] = length
            elif length > LONGEST_MATRIX or (transform == "dct" and _is_sooner_by_fft(length, like)):
                self.long.append(axis)
            else:  # from the identity, a short schedule would not have time to learn
                self.matrices[axis] = beside(dct_matrix(length), like, like.dtype)
                self.learned += [axis] * (transform == "learned")
                self.principal += [axis] * (transform == "principal")

    def refit(self, x: Array) -> None:
        """Set each principal transform to x's principal components, the strongest first."""
        for axis in self.principal:
            self.matrices[axis] = adjoint(namespace(x).flip(spectrum(mode_gram(x, x, axis))[1], axis=1))

    def forward(self, x: Array) -> Array:
        """For real input, only the half of the Fourier coefficients that the other half mirrors."""
        for axis, matrix in self.matrices.items():
            x = mode_product(x, matrix, axis)
        for axis in self.long:
            x = fast_dct(x, axis)
        if self.fourier:
            fft = namespace(x).fft
            x = (fft.rfftn if self.real else fft.fftn)(x, **self._fourier_options)
        return x

    def backward(self, x: Array) -> Array:
        if self.fourier:
            fft = namespace(x).fft
            x = (fft.irfftn if self.real else fft.ifftn)(x, **self._fourier_options)
        for axis in self.long:
            x = fast_dct(x, axis, inverse=True)
        for axis, matrix in self.matrices.items():
            x = mode_product(x, adjoint(matrix), axis)
        return x

    def learn(self, coefficients: Array, shrunk: Array, inertia: float) -> Array:
        """Turn each learned matrix so that the coefficients come nearest to their shrunk values.

        Returns the largest change of an entry. `inertia` weighs the proximal term.
        """
        xp = namespace(coefficients)
        if not self.learned:
            return 0.0
        if self.real and self.fourier:  # the mirrored half counts too
            coefficients, shrunk = (xp.fft.irfftn(c, **self._fourier_options) for c in (coefficients, shrunk))
        changes = []
        for axis in self.learned:
            matrix, agreement = self.matrices[axis], mode_gram(shrunk, coefficients, axis)
            # A little inertia always, so that directions which hold no data stay where they are.
            anchor = inertia + 1e-7 * (1 + xp.mean(xp.abs(xp.linalg.diagonal(agreement))))
            self.matrices[axis] = nearest_orthogonal(agreement @ matrix + anchor * matrix)
            changes.append(xp.max(xp.abs(self.matrices[axis] - matrix)))
        return xp.max(xp.stack(changes))

    def learned_matrices(self) -> dict[int, np.ndarray]:
        return {self.names[axis]: to_host(self.matrices[axis]) for axis in self.learned + self.principal}

    @property
    def _fourier_options(self) -> dict[str, object]:
        return {"s": tuple(self.fourier.values()), "axes": tuple(self.fourier), "norm": "ortho"}
