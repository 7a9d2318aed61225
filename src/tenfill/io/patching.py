"""How a file stores numbers, and how new ones are put among them without touching the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Packing:
    """value = stored * scale + offset. `markers` and `high` are stored numbers."""

    scale: float = 1
    offset: float = 0
    markers: tuple[float, ...] = ()  # mean "no data"
    high: float = np.inf  # for integers that use only some of their bits
    missing: float | None = None  # the user's mark for a gap: a value, not a stored number

    def pack(self, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The nearest stored numbers that are valid and do not read as gaps."""
        if dtype.kind in "cb":
            return ((values - self.offset) / self.scale).astype(dtype)
        exact = self._exact(values)
        low, high = self._limits(dtype)
        stored = np.clip(_nearest(exact, dtype), low, high).astype(dtype)
        if dtype.kind != "f" and values.dtype == dtype and (self.scale, self.offset) == (1, 0):
            # float64 cannot hold every 64-bit integer.
            stored = np.where(exact == stored, values, stored)

        markers = self.markers
        if self.missing is not None:
            markers += (float(_nearest(self._exact(np.array(self.missing)), dtype)),)
        clashes = _among(stored, markers)
        if clashes.any():
            clashing = stored[clashes].astype(float)[:, None]
            step: np.ndarray | int = 1
            if dtype.kind == "f":  # clear of the tolerance within which GDAL takes a float for its marker
                step = np.maximum(8 * float(np.finfo(dtype).eps) * np.abs(clashing), np.finfo(dtype).tiny)
            near = clashing + step * np.arange(-len(markers), len(markers) + 1.0)
            unusable = (near < low) | (near > high) | _among(near.clip(low, high).astype(dtype), markers)
            distance = np.where(unusable, np.inf, np.abs(near - exact[clashes].clip(low, high)[:, None]))
            stored[clashes] = near[np.arange(len(near)), distance.argmin(axis=1)]
        return stored

    def patch(self, stored: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Write into `stored`, which was read as `old`, the cells that `new` changes. Returns those."""
        changed = ~_gaps(new) & (_gaps(old) | (np.ma.getdata(old) != np.ma.getdata(new)))
        stored[changed] = self.pack(np.ma.getdata(new)[changed], stored.dtype)
        return changed

    def patch_parts(self, parts: Sequence[np.ndarray], new: np.ndarray) -> None:
        """`patch`, where the real part and any imaginary part are stored apart."""
        for part, component in zip(parts, (new.real, new.imag), strict=False):
            self.patch(part, part, component)

    def _exact(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.result_type(values, np.float64)) - self.offset) / self.scale

    def _limits(self, dtype: np.dtype) -> tuple[float, float]:
        if dtype.kind == "f":
            largest = float(np.finfo(dtype).max)
            return -largest, largest
        # The largest 64-bit integers round up in float64, and would wrap.
        largest = np.floor(np.nextafter(np.iinfo(dtype).max + 1.0, 0))
        return np.iinfo(dtype).min, min(self.high, largest)


def as_numbers(companion: np.ndarray) -> np.ndarray:
    """Flags become bytes, for formats that have no booleans."""
    array = np.asarray(companion)
    return array.astype(np.uint8) if array.dtype == bool else array


def _nearest(exact: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return exact if dtype.kind == "f" else np.rint(exact)


def _among(stored: np.ndarray, markers: tuple[float, ...]) -> np.ndarray:
    found = np.zeros(stored.shape, bool)
    with np.errstate(over="ignore"):
        for marker in markers:
            # A Python number is compared in the array's own precision, as the marker was stored.
            found |= stored == np.asarray(marker).item()
    return found


def _gaps(values: np.ndarray) -> np.ndarray:
    return np.ma.getmaskarray(values) | np.isnan(np.ma.getdata(values))
