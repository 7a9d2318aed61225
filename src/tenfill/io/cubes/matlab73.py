"""MATLAB 7.3, through h5py. HDF5 holds each array with its axes reversed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import h5py
import numpy as np

from tenfill.io.cubes import archive
from tenfill.io.patching import patch_parts
from tenfill.io.source import ReadOptions, Source, Update

_CLASSES = {"float64": "double", "float32": "single", "bool": "logical"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def read(path: Path, options: ReadOptions) -> Source:
    with h5py.File(path) as file:
        arrays = dict(_arrays(file))

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        with edited_copy(path, target) as file:
            for name, update in updates.items():
                dataset = file[name.replace(".", "/")]
                stored = dataset[...]
                planes = [stored["real"], stored["imag"]] if stored.dtype.names else [stored]
                patch_parts([plane.T for plane in planes], update.values)
                dataset[...] = stored
            for name, array in archive.field_companions(updates, file):
                _create(file, name, array)

    parts = archive.choose(path, arrays, options)
    return Source(parts, write, spared=archive.spare(arrays, parts))


@contextmanager
def edited_copy(path: Path, target: Path) -> Iterator[h5py.File]:
    """Edit an HDF5 file in memory, because HDF5 does not fail cleanly on a full disk."""
    buffer = BytesIO(path.read_bytes())
    with h5py.File(buffer, "r+") as file:
        yield file
    target.write_bytes(buffer.getbuffer())


def _arrays(group: h5py.Group, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, node in group.items():
        matlab_class = np.bytes_(node.attrs.get("MATLAB_class", "")).decode()
        if isinstance(node, h5py.Group):
            if matlab_class == "struct":
                yield from _arrays(node, f"{prefix}{name}.")
        elif matlab_class in _CLASSES.values() and "MATLAB_empty" not in node.attrs:
            stored = node[...].T
            yield prefix + name, stored["real"] + 1j * stored["imag"] if stored.dtype.names else stored


def _create(file: h5py.File, name: str, array: np.ndarray) -> None:
    real = array.real.dtype
    stored = np.ascontiguousarray(array.T)
    if array.dtype.kind in "bc":
        stored = stored.view(np.uint8 if array.dtype == bool else [("real", real), ("imag", real)])
    dataset = file.create_dataset(name, data=stored, compression="gzip")
    dataset.attrs["MATLAB_class"] = np.bytes_(_CLASSES[real.name])
    if array.dtype == bool:
        dataset.attrs["MATLAB_int_decode"] = np.int32(1)
