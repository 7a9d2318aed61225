"""Put new numbers among those of a file, without touching the rest.

They are already valid and clear of the file's markers, because its reader declared a `Storage`.
"""

from collections.abc import Sequence

import numpy as np

from tenfill.containers.cube import Storage, range_of

_AS_MEANT = Storage()


def patch(stored: np.ndarray, old: np.ndarray, new: np.ndarray, storage: Storage = _AS_MEANT) -> np.ndarray:
    """Write into `stored`, which was read as `old`, the cells that `new` changes. Returns those."""
    changed = ~_gaps(new) & (_gaps(old) | (np.ma.getdata(old) != np.ma.getdata(new)))
    values = np.ma.getdata(new)[changed]
    if (storage.scale, storage.offset) != (1, 0):
        values = storage.pack(values.astype(np.result_type(values, np.float64)))
    if stored.dtype.kind in "iu" and not np.can_cast(values.dtype, stored.dtype):
        # A cast would truncate and wrap. Complex values have no limits, and float32 can overshoot its own.
        values = np.rint(values, dtype=float).clip(*range_of(stored.dtype))
    stored[changed] = values
    return changed


def patch_parts(parts: Sequence[np.ndarray], new: np.ndarray) -> None:
    """`patch`, where the real part and any imaginary part are stored apart."""
    for part, component in zip(parts, (new.real, new.imag), strict=False):
        patch(part, part, component)


def as_numbers(companion: np.ndarray) -> np.ndarray:
    """Flags become bytes, for formats that have no booleans."""
    array = np.asarray(companion)
    return array.astype(np.uint8) if array.dtype == bool else array


def _gaps(values: np.ndarray) -> np.ndarray:
    return np.ma.getmaskarray(values) | np.isnan(np.ma.getdata(values))
