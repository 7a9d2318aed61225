"""Plain HDF5, through h5py. The file is copied and its gaps patched, so every attribute and link stays."""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np
import xarray as xr

from tenfill.containers import cf
from tenfill.containers.cube import Variable
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.cubes import archive
from tenfill.io.cubes.matlab73 import edited_copy
from tenfill.io.patching import as_numbers, patch
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)  # which follows no link to another file
        found = {name: node for name in names if _holds_numbers(node := file[name])}
        variables = {name: _describe(name, node) for name, node in found.items()}
        elsewhere = [name for name, node in found.items() if node.is_virtual or node.external]
        rounding = () if any(node.scaleoffset for node in found.values()) else None
    arrays = {name: np.ma.MaskedArray(each.values, each.gaps) for name, each in variables.items()}
    parts = archive.choose(path, arrays, options)

    def check(target: Path) -> None:
        if borrowed := [name for name in elsewhere if name in parts]:
            raise InputError(
                f"{borrowed[0]} in {path} keeps its numbers in other files, which would be changed. "
                "Fill those files, or name other arrays with --var."
            )

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        with edited_copy(path, target) as file:
            for name, update in updates.items():
                stored = file[name][...]
                if patch(stored.view(parts[name].dtype), parts[name], update.values).any():
                    file[name][...] = stored
            for name, array in archive.companions(updates, file):
                file.create_dataset(name, data=as_numbers(array), compression="gzip")

    hints = {name: Hints.bare(variables[name].storage) for name in parts}
    return Source(
        parts, write, check=check, hints=hints, rounding=rounding, spared=archive.spare(arrays, parts)
    )


def _holds_numbers(node: h5py.HLObject) -> bool:
    if not isinstance(node, h5py.Dataset) or not node.shape or node.is_scale:
        return False
    return node.dtype.kind in "biufc" and not h5py.check_enum_dtype(node.dtype)


def _describe(name: str, dataset: h5py.Dataset) -> Variable:
    """HDF5 has no conventions of its own, and its users borrow those of NetCDF."""
    attrs = {key: dataset.attrs[key] for key in cf.NUMBER_FACTS if key in dataset.attrs}
    if dataset.fillvalue:  # what cells that were never written hold; 0 unless told, which is data
        attrs.setdefault("missing_value" if "_FillValue" in attrs else "_FillValue", dataset.fillvalue)
    axes = [f"axis {index}" for index in range(dataset.ndim)]
    return cf.describe(name, xr.Variable(axes, dataset[...], attrs, {"dtype": dataset.dtype}))
