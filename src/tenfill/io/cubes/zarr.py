"""Zarr 2 and 3: read lazily by xarray where the axes have names, then copied and patched."""

import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.io.cubes import archive, groups
from tenfill.io.cubes.chunking import blocks, chunks_for, is_large, loaded
from tenfill.io.patching import patch
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return _read_unlabelled(path, {"": root}, options)
    arrays = {name: node for name, node in root.members(max_depth=None) if isinstance(node, zarr.Array)}
    if not all(map(_has_named_axes, arrays.values())):
        return _read_unlabelled(path, arrays, options)

    raw = xr.open_groups(path, engine="zarr", consolidated=False, **groups.UNDECODED)
    if root.metadata.zarr_format == 2:
        for dataset in raw.values():
            for variable in dataset.variables.values():
                # Zarr 2 gives every array a fill value, 0 unless told. Zero is data.
                if variable.attrs.get("_FillValue") == 0:
                    del variable.attrs["_FillValue"]
    parts = groups.decode(raw, options.lazy_above)
    if not parts:
        return _read_unlabelled(path, arrays, options)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        _copy(path, target)
        for name, update in updates.items():
            stored = zarr.open_group(target, path=name, mode="r+", use_consolidated=False)
            groups.patch(stored, parts[name], update.values)
            for new_name, owner, companion in groups.companions(parts[name], update, set(stored)):
                attrs = {key: np.asarray(value).tolist() for key, value in companion.attrs.items()}
                array = _create_like(stored[owner], target / name / new_name, companion.dtype, attrs)
                _store(array, companion)
        _refresh_index(path, target)

    return Source(parts, write)


def _read_unlabelled(path: Path, arrays: Mapping[str, zarr.Array], options: ReadOptions) -> Source:
    opened = {name: _open(array, options) for name, array in arrays.items()}
    parts = opened if "" in opened else archive.choose(path, opened, options)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        _copy(path, target)
        for name, update in updates.items():
            array = zarr.open_array(target / name, mode="r+")
            for block in blocks(parts[name]):
                old, new = loaded(parts[name][block], update.values[block])
                if patch(stored := np.ma.getdata(old).copy(), old, new).any():
                    array[block] = stored
            if name:
                for new_name, companion in archive.companions({name: update}, arrays):
                    _store(_create_like(arrays[name], target / new_name, companion.dtype, {}), companion)
        if "" not in parts:
            _refresh_index(path, target)

    def write_companion(target: Path, companion: np.ndarray) -> None:
        _store(_create_like(arrays[""], target, companion.dtype, {}), companion)

    hints = {name: Hints.bare(Storage(markers=_markers(arrays[name]))) for name in parts}
    return Source(parts, write, write_companion, hints=hints)


def _open(array: zarr.Array, options: ReadOptions) -> Any:
    if not is_large(array.size, options.lazy_above):
        values = np.asarray(array[...])
        return np.ma.MaskedArray(values, values == array.fill_value) if _markers(array) else values
    import dask.array as da

    values = da.from_zarr(array, chunks=chunks_for(array.shape, array.shards or array.chunks))
    return da.ma.masked_array(values, values == array.fill_value) if _markers(array) else values


def _markers(array: zarr.Array) -> tuple[Any, ...]:
    marker = array.fill_value
    return (marker,) if array.dtype.kind in "iuf" and marker and not np.isnan(marker) else ()


def _store(array: zarr.Array, values: Any) -> None:
    for block in blocks(values):
        array[block] = np.asarray(values[block])


def _axis_names(array: zarr.Array) -> Any:
    return array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)


def _has_named_axes(array: zarr.Array) -> bool:
    return not array.ndim or bool(_axis_names(array))


def _create_like(owner: Any, path: Path, dtype: np.dtype, attrs: dict[str, Any]) -> zarr.Array:
    version, names = owner.metadata.zarr_format, _axis_names(owner)
    return zarr.create_array(
        path,
        shape=owner.shape,
        dtype=dtype,
        chunks=owner.chunks,
        shards=owner.shards,
        fill_value=None,  # in Zarr 2, xarray would read any other as a gap
        zarr_format=version,
        attributes=attrs | ({"_ARRAY_DIMENSIONS": names} if version == 2 and names else {}),
        dimension_names=names if version == 3 else None,
    )


def _copy(path: Path, target: Path) -> None:
    """copytree would make the copy of a read-only store read-only too."""
    target.mkdir()
    for entry in path.iterdir():
        (_copy if entry.is_dir() else shutil.copyfile)(entry, target / entry.name)


def _refresh_index(path: Path, target: Path) -> None:
    """Consolidated metadata hides arrays that it does not list."""
    if zarr.open_group(path, mode="r").metadata.consolidated_metadata is not None:
        with warnings.catch_warnings(action="ignore"):  # that Zarr 3 does not specify it yet
            zarr.consolidate_metadata(target)
