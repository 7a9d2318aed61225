"""NumPy's .npy: one array."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    with path.open("rb") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)

    return Source({"": array}, write, reopen=reopen)


def write(target: Path, updates: Mapping[str, Update]) -> None:
    save(target, updates[""].values)


def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
    return Source({"": np.load(target, mmap_mode="r")}, write)


def save(path: Path, array: np.ndarray) -> None:
    if np.ma.isMaskedArray(array) and np.ma.is_masked(array):
        # The format has no mask, so the gaps that are left need a type that has NaN.
        array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
    with path.open("wb") as file:
        np.save(file, np.ma.getdata(array), allow_pickle=False)
