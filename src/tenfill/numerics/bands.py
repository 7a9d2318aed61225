"""Overlapping triangular bands of frequencies, which widen away from zero and sum to 1."""

import numpy as np

from tenfill.arrays import Array, along, beside, mode_product, namespace, real_dtype, zeros

PIECE = 1 << 13  # frequencies that share a matrix. Few bands reach each piece, so that cost stays linear


class Bands:
    """Along one axis of arrays like the given one. If `signed`, over a DFT's frequencies in their order."""

    def __init__(self, length: int, width: float, axis: int, like: Array, signed: bool = False) -> None:
        places, knots = np.arange(length, dtype=float), _knots(length // 2 if signed else length - 1, width)
        if signed:
            places, knots = np.fft.fftfreq(length) * length, np.concatenate([-knots[:0:-1], knots])
        places = np.interp(places, knots, np.arange(len(knots)))
        # Only the bands that some frequency lies in are kept.
        used = np.unique(np.concatenate([np.floor(places), np.ceil(places)]))
        self.axis, self.count, self.pieces, sizes = axis, len(used), [], np.zeros(len(used))
        for start in range(0, length, PIECE):
            own = places[cells := slice(start, min(start + PIECE, length))]
            bands = slice(*used.searchsorted([np.floor(own.min()), np.ceil(own.max()) + 0.5]).tolist())
            hats = np.maximum(1 - np.abs(own - used[bands, None]), 0)
            sizes[bands] += hats.sum(axis=1)
            self.pieces.append(
                (cells, bands, *(beside(m, like, real_dtype(like)) for m in (hats, hats.T.copy())))
            )
        self.sizes = beside(sizes.reshape(-1, *[1] * (like.ndim - axis - 1)), like, real_dtype(like))

    def means(self, x: Array) -> Array:
        axis = self.axis
        sums = zeros((*x.shape[:axis], self.count, *x.shape[axis + 1 :]), x)
        for cells, bands, hats, _ in self.pieces:
            sums[along(axis, bands)] += mode_product(x[along(axis, cells)], hats, axis)
        return sums / self.sizes

    def interpolated(self, means: Array) -> Array:
        parts = [
            mode_product(means[along(self.axis, bands)], hats, self.axis) for _, bands, _, hats in self.pieces
        ]
        return parts[0] if len(parts) == 1 else namespace(means).concat(parts, axis=self.axis)


def _knots(top: int, width: float) -> np.ndarray:
    knots = [0.0]
    while knots[-1] < top:
        knots.append(knots[-1] + 1.2 + width * knots[-1])
    return np.array(knots) * top / max(knots[-1], 1)
