"""What NetCDF and Zarr share: lazy Datasets in, patched blocks out."""

import warnings
from collections.abc import Container, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from tenfill.containers import cf
from tenfill.io import patching
from tenfill.io.cubes.archive import free_name
from tenfill.io.cubes.chunking import chunked, in_blocks, is_untouched
from tenfill.io.source import ReadOptions, Update

# open_groups does not heed decode_cf=False.
UNDECODED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "concat_characters", "cache"),
    False,
)


def decode(groups: Mapping[str, xr.Dataset], options: ReadOptions) -> dict[str, xr.Dataset]:
    """The groups that hold numbers, by their path from the root, which is named ""."""
    parts = {}
    for path, raw in groups.items():
        for parent in PurePosixPath(path).parents:
            for name, index in groups[str(parent)].indexes.items():
                if name not in raw.variables and raw.sizes.get(name) == len(index):
                    raw = raw.assign_coords({name: groups[str(parent)].variables[name]})
        dataset = _decode(raw)
        # Positions along a track are coordinates, and are filled if they are named.
        dataset = dataset.reset_coords(
            sorted(set(options.variables or ()) & dataset.coords.keys() - dataset.indexes.keys())
        )
        if names := [name for name in dataset.data_vars if cf.is_numeric(dataset.variables[name])]:
            is_ragged = any(map(cf.is_index, dataset.variables.values()))  # which tiles could not follow
            parts[path.strip("/")] = dataset if is_ragged else chunked(dataset, names, options.lazy_above)
    return parts


def patch(arrays: Any, old: xr.Dataset, new: xr.Dataset) -> None:
    """Put the cells that `new` changes into `arrays`, the raw arrays of a group, a block at a time."""
    for name in old.data_vars:
        before = old.variables[name]
        if name not in new or not cf.is_numeric(before):
            continue
        after, said = new.variables[name].transpose(*before.dims), before.encoding
        storage = cf.storage_of(arrays[name].dtype, said)
        if is_untouched(before, after):
            continue
        for block, (was, now) in in_blocks(before, after):
            raw = np.array(arrays[name][block])
            if patching.patch(raw.view(cf.stored_as(raw.dtype, said)), was, now, storage).any():
                arrays[name][block] = raw


def companions(
    old: xr.Dataset, update: Update, taken: Container[str]
) -> Iterator[tuple[str, str, xr.Variable]]:
    """For each companion: its name, the name of the variable that it belongs to, and itself."""
    for kind, dataset in update.companions.items():
        for name in dataset.data_vars:
            said = old.variables[name].encoding | old.variables[name].attrs
            variable = dataset.variables[name].transpose(*old.variables[name].dims).copy(deep=False)
            attrs = {key: said[key] for key in ("coordinates", "grid_mapping") if said.get(key)}
            attrs["long_name"] = f"{said.get('long_name', name)}: {kind}"
            if variable.dtype == bool:
                variable = variable.astype(np.int8)
                attrs |= {"flag_values": np.array([0, 1], np.int8), "flag_meanings": f"not_{kind} {kind}"}
            elif "units" in said and name not in update.categories:
                attrs["units"] = said["units"]
            variable.attrs = attrs
            yield free_name(f"{name}_{kind}", taken), name, variable


def _decode(raw: xr.Dataset) -> xr.Dataset:
    for variable in filter(cf.is_numeric, raw.variables.values()):
        attrs, dtype = variable.attrs, cf.stored_as(variable.dtype, variable.attrs)
        if "_Unsigned" in attrs:  # xarray heeds only lower case
            attrs["_Unsigned"] = str(attrs["_Unsigned"]).lower()
        # xarray misses a missing_value that is not of the stored type, as a double beside floats.
        if found := cf.numbers(attrs, ["missing_value"], variable.dtype, dtype):
            markers = np.array(found, dtype if dtype.kind == "f" else None)
            attrs["missing_value"] = markers[0] if len(markers) == 1 else markers
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        try:
            return xr.decode_cf(raw, decode_timedelta=False)
        except (ValueError, OverflowError):  # times such as "months since", which no calendar decodes
            return xr.decode_cf(raw, decode_timedelta=False, decode_times=False)
