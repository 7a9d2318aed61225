"""Zarr 2 and 3: read lazily by xarray where the axes have names, then copied and patched."""

import warnings
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.io.cubes import archive, groups
from tenfill.io.cubes.chunking import chunks_for, in_blocks, is_large
from tenfill.io.patching import copy_folder, patch
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return _read_unlabelled(path, {"": root}, options)
    nodes = dict(root.members(max_depth=None))
    # OME-Zarr keeps segmentations beside the image. Their numbers are names.
    labels = tuple(f"{name}/" for name, node in nodes.items() if _holds_labels(node))
    nodes = {name: node for name, node in nodes.items() if not f"{name}/".startswith(labels)}
    arrays = {name: node for name, node in nodes.items() if isinstance(node, zarr.Array)}
    if not _share_named_axes(arrays):
        return _read_unlabelled(path, arrays, options)

    raw = {f"/{name}": _open_group(path, name, arrays) for name in ("", *nodes) if name not in arrays}
    parts = groups.decode(raw, options)
    if not parts:
        return _read_unlabelled(path, arrays, options)

    @_every_chunk()
    def write(target: Path, updates: Mapping[str, Update]) -> None:
        copy_folder(path, target)
        for name, update in updates.items():
            stored = zarr.open_group(target, path=name, mode="r+", use_consolidated=False)
            groups.patch(stored, parts[name], update.values)
            for new_name, owner, companion in groups.companions(parts[name], update, set(stored)):
                attrs = {key: np.asarray(value).tolist() for key, value in companion.attrs.items()}
                array = _create_like(stored[owner], target / name / new_name, companion.dtype, attrs)
                _store(array, companion)
        _refresh_index(path, target)

    return Source(parts, write, rounding=_rounding(arrays))


def _open_group(path: Path, group: str, arrays: Mapping[str, zarr.Array]) -> xr.Dataset:
    # So xarray leaves the attribute _FillValue unread, of which it knows only its own spelling.
    store = xr.backends.ZarrStore.open_group(path, group=group or None, use_zarr_fill_value_as_mask=True)
    dataset = xr.open_dataset(store, **groups.UNDECODED)
    for name, variable in dataset.variables.items():
        array, attrs = arrays[f"{group}/{name}".lstrip("/")], variable.attrs
        attrs.pop("_FillValue", None)
        found = [*(_markers(array) if array.metadata.zarr_format == 2 else ()), *_declared(array)]
        for key, marker in zip(("_FillValue", "missing_value"), dict.fromkeys(found), strict=False):
            attrs.setdefault(key, marker)
    return dataset


def _declared(array: zarr.Array) -> tuple[Any, ...]:
    """The attribute _FillValue: a number, or the Base64 of a double, as xarray writes it."""
    said: Any = array.attrs.get("_FillValue")
    if said is None or array.dtype.kind not in "iuf":
        return ()
    if isinstance(said, str):
        return (np.frombuffer(b64decode(said), "<f8").item() if said.endswith("=") else float(said),)
    return (said,)


def _holds_labels(node: zarr.Array | zarr.Group) -> bool:
    said: Any = node.attrs.get("ome", node.attrs)
    return isinstance(node, zarr.Group) and "image-label" in said


@contextmanager
def _every_chunk() -> Iterator[None]:
    """Zarr drops a chunk of zeros, although one that is absent is undefined if there is no fill value."""
    with zarr.config.set({"array.write_empty_chunks": True}):
        yield


def _rounding(arrays: Mapping[str, zarr.Array]) -> tuple[()] | None:
    """Filters such as Quantize and BitRound round what they are given."""
    return () if any(array.filters for array in arrays.values()) else None


def _read_unlabelled(path: Path, arrays: Mapping[str, zarr.Array], options: ReadOptions) -> Source:
    opened = {name: _open(array, options) for name, array in arrays.items()}
    parts = opened if "" in opened else archive.choose(path, opened, options)

    @_every_chunk()
    def write(target: Path, updates: Mapping[str, Update]) -> None:
        copy_folder(path, target)
        for name, update in updates.items():
            array = zarr.open_array(target / name, mode="r+")
            for block, (old, new) in in_blocks(parts[name], update.values):
                if patch(stored := np.ma.getdata(old).copy(), old, new).any():
                    array[block] = stored
            if name:
                for new_name, companion in archive.companions({name: update}, arrays):
                    _store(_create_like(arrays[name], target / new_name, companion.dtype, {}), companion)
        if "" not in parts:
            _refresh_index(path, target)

    @_every_chunk()
    def write_companion(target: Path, companion: np.ndarray) -> None:
        _store(_create_like(arrays[""], target, companion.dtype, {}), companion)

    hints = {name: Hints.bare(Storage(markers=_markers(arrays[name]))) for name in parts}
    spared = archive.spare(opened, parts)
    return Source(parts, write, write_companion, hints=hints, rounding=_rounding(arrays), spared=spared)


def _open(array: zarr.Array, options: ReadOptions) -> Any:
    if not is_large(array.size, options.lazy_above):
        values = np.asarray(array[...])
        return np.ma.MaskedArray(values, values == array.fill_value) if _markers(array) else values
    import dask.array as da

    values = da.from_zarr(array, chunks=chunks_for(array.shape, array.shards or array.chunks))
    return da.ma.masked_array(values, values == array.fill_value) if _markers(array) else values


def _markers(array: zarr.Array) -> tuple[Any, ...]:
    """Every array has a fill value, 0 unless told. Zero is data."""
    marker = array.fill_value
    return (marker,) if array.dtype.kind in "iuf" and marker and not np.isnan(marker) else ()


def _store(array: zarr.Array, values: Any) -> None:
    for block, (cells,) in in_blocks(values):
        array[block] = np.asarray(cells)


def _axis_names(array: zarr.Array) -> Any:
    return array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)


def _share_named_axes(arrays: Mapping[str, zarr.Array]) -> bool:
    """Whether each axis has a name, and one length in its group. In the levels of a pyramid it has not."""
    lengths: dict[tuple[str, str], int] = {}
    for name, array in arrays.items():
        for axis, length in zip_longest(_axis_names(array) or (), array.shape):
            if not axis or lengths.setdefault((name.rpartition("/")[0], axis), length) != length:
                return False
    return True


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


def _refresh_index(path: Path, target: Path) -> None:
    """Consolidated metadata hides arrays that it does not list."""
    if zarr.open_group(path, mode="r").metadata.consolidated_metadata is not None:
        with warnings.catch_warnings(action="ignore"):  # that Zarr 3 does not specify it yet
            zarr.consolidate_metadata(target)
