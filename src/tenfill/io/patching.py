"""Put new numbers among those of a file, without touching the rest.

They are already valid and clear of the file's markers, because its reader declared a `Storage`.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tenfill.containers.cube import Storage, range_of

_AS_MEANT = Storage()


def patch(stored: np.ndarray, old: np.ndarray, new: np.ndarray, storage: Storage = _AS_MEANT) -> np.ndarray:
    """Write into `stored`, which was read as `old`, the cells that `new` changes. Returns those."""
    changed = changes(old, new)
    values = np.ma.getdata(new)[changed]
    if (storage.scale, storage.offset) != (1, 0):
        values = storage.pack(values.astype(np.result_type(values, np.float64)))
    if stored.dtype.kind in "iu" and not np.can_cast(values.dtype, stored.dtype):
        # A cast would truncate and wrap. Complex values have no limits, and float32 can overshoot its own.
        values = np.rint(values, dtype=float).clip(*range_of(stored.dtype))
    stored[changed] = values
    return changed


def changes(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """True at the cells that `new` has a value for, and `old` another or none."""
    return ~gaps_in(new) & (gaps_in(old) | (np.ma.getdata(old) != np.ma.getdata(new)))


def patch_parts(parts: Sequence[np.ndarray], new: np.ndarray) -> None:
    """`patch`, where the real part and any imaginary part are stored apart."""
    for part, component in zip(parts, (new.real, new.imag), strict=False):
        patch(part, part, component)


def copy_folder(path: Path, target: Path) -> None:
    """copytree would make the copy of a read-only folder read-only too."""
    target.mkdir()
    for entry in path.iterdir():
        (copy_folder if entry.is_dir() else shutil.copyfile)(entry, target / entry.name)


def as_numbers(companion: np.ndarray) -> np.ndarray:
    """Flags become bytes, for formats that have no booleans."""
    array = np.asarray(companion)
    return array.astype(np.uint8) if array.dtype == bool else array


def gaps_in(values: np.ndarray) -> np.ndarray:
    return np.ma.getmaskarray(values) | np.isnan(np.ma.getdata(values))
