"""The CF conventions, as NetCDF and Zarr share them: lazy Datasets in, patched blocks out."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from tenfill.io.archive import free_name
from tenfill.io.packing import Packing
from tenfill.io.source import Update

_BLOCK_CELLS = 2**23
_STORAGE = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")
_LIMITS = ("valid_min", "valid_max", "valid_range")


@dataclass(frozen=True)
class Coding:
    """The way between one variable's stored numbers and its values."""

    packing: Packing
    stored: np.dtype  # as the numbers are meant, which _Unsigned can make differ from the file's type
    dtype: np.dtype  # of the values

    def decode(self, raw: np.ndarray) -> np.ndarray:
        stored = raw.view(self.stored)
        return stored.copy() if self.dtype.kind in "iub" else self.packing.unpack(stored, self.dtype)


@dataclass(frozen=True)
class Group:
    dataset: xr.Dataset
    codings: Mapping[str, Coding]

    def patch(self, arrays: Any, values: xr.Dataset) -> None:
        """Put the changed cells into `arrays`, the group's raw arrays by name, a block at a time."""
        for name, coding in self.codings.items():
            if name not in values:
                continue
            new = values.variables[name].transpose(*self.dataset[name].dims)
            for block in blocks(new.shape):
                raw = np.array(arrays[name][block])
                changed = coding.packing.patch(raw.view(coding.stored), coding.decode(raw), new[block].values)
                if changed.any():
                    arrays[name][block] = raw

    def companions(self, update: Update, taken: set[str]) -> Iterator[tuple[str, str, xr.Variable]]:
        """For each companion: its name, the variable that it belongs to, and itself."""
        for kind, companions in update.companions.items():
            for name in companions.data_vars:
                owner = self.dataset[name]
                variable = companions.variables[name].transpose(*owner.dims).copy(deep=False)
                described = owner.attrs | owner.encoding
                attrs = {key: described[key] for key in ("coordinates", "grid_mapping") if described.get(key)}
                attrs["long_name"] = f"{owner.attrs.get('long_name', name)}: {kind}"
                if variable.dtype == bool:
                    variable = variable.astype(np.int8)
                    attrs |= {"flag_values": np.array([0, 1], np.int8), "flag_meanings": f"not_{kind} {kind}"}
                elif "units" in owner.attrs:
                    attrs["units"] = owner.attrs["units"]
                variable.attrs, variable.encoding = attrs, {}
                yield free_name(f"{name}_{kind}", taken), name, variable


def decode_groups(
    raw_groups: Mapping[str, xr.Dataset],
    missing: float | None,
    default_marker: Callable[[np.dtype], float | None] = lambda dtype: None,
) -> dict[str, Group]:
    """The groups that hold numbers, by their path from the root, which is named ""."""
    groups = {}
    for path, raw in raw_groups.items():
        for parent in PurePosixPath(path).parents:
            above = raw_groups[str(parent)]
            inherited = (name for name in above.indexes if name in raw.dims and name not in raw.variables)
            raw = raw.assign_coords(
                {name: above.variables[name] for name in inherited if above.sizes[name] == raw.sizes[name]}
            )
        group = _decode(raw, missing, default_marker)
        if group.codings:
            groups[path.strip("/")] = group
    return groups


def _decode(
    raw: xr.Dataset, missing: float | None, default_marker: Callable[[np.dtype], float | None]
) -> Group:
    # xarray's own masking ignores valid_range and NetCDF's default fill value.
    labels = xr.decode_cf(raw, mask_and_scale=False, decode_times=False, decode_timedelta=False)
    variables, codings = {}, {}
    for name, variable in labels.variables.items():
        is_time = " since " in str(variable.attrs.get("units"))
        if (
            name in labels.coords
            or is_time
            or variable.dtype.kind not in "iufc"
            or 0 in (variable.ndim, variable.size)
        ):
            variables[name] = _decode_label(str(name), variable)
            continue
        coding = codings[str(name)] = _coding(variable, missing, default_marker(variable.dtype))
        attrs = {key: value for key, value in variable.attrs.items() if key not in _STORAGE}
        encoding = variable.encoding | {key: variable.attrs[key] for key in _STORAGE if key in variable.attrs}
        lazy = indexing.LazilyIndexedArray(_Decoded(variable, coding))
        variables[name] = xr.Variable(variable.dims, lazy, attrs, encoding)
    return Group(xr.Dataset(variables, attrs=labels.attrs).set_coords(labels.coords), codings)


def _decode_label(name: str, variable: xr.Variable) -> xr.Variable:
    # Times that no calendar decodes, such as "months since", still order their axis as numbers.
    with suppress(ValueError, OverflowError):
        return xr.decode_cf(xr.Dataset({name: variable}), decode_timedelta=False).variables[name]
    return variable


def _coding(variable: xr.Variable, missing: float | None, default_marker: float | None) -> Coding:
    attrs, stored = variable.attrs, variable.dtype
    if stored.kind == "i" and str(attrs.get("_Unsigned")).lower() == "true":
        stored = np.dtype(stored.str.replace("i", "u"))

    def numbers(value: Any) -> list[Any]:
        array = np.atleast_1d(value)
        if array.dtype.kind == "i" and stored != variable.dtype:
            array = array.astype(variable.dtype).view(stored)
        return array.tolist() if array.dtype.kind in "iufc" else []

    scale, offset = (
        np.ravel(attrs.get(key, none))[0].item() for key, none in (("scale_factor", 1), ("add_offset", 0))
    )
    scaled = (scale, offset) != (1, 0)
    limits = [*numbers(attrs.get("valid_min")), -np.inf][:1] + [*numbers(attrs.get("valid_max")), np.inf][:1]
    if len(numbers(attrs.get("valid_range"))) == 2:
        limits = numbers(attrs["valid_range"])
    if scaled and stored.kind != "f" and any(np.asarray(attrs.get(key)).dtype.kind == "f" for key in _LIMITS):
        # Limits of another type than the stored numbers are in the values' units.
        low, high = sorted((limit - offset) / scale for limit in limits)
        limits = [low - 0.01, high + 0.01]  # a float32 scale leaves the ends a little off
    markers = numbers(attrs.get("_FillValue", default_marker)) + numbers(attrs.get("missing_value"))

    dtype = stored.newbyteorder("=")
    if stored.kind in "iu" and any(key in attrs for key in _STORAGE[:-1] + _LIMITS):
        dtype = np.result_type(
            stored, np.float32, *(np.asarray(attrs[key]).dtype for key in _STORAGE[2:4] if key in attrs)
        )
    return Coding(Packing(scale, offset, tuple(markers), limits[0], limits[1], missing), stored, dtype)


class _Decoded(BackendArray):
    """Reads and decodes only the cells that are asked for."""

    def __init__(self, raw: xr.Variable, coding: Coding) -> None:
        self.raw, self.coding = raw, coding
        self.shape, self.dtype = raw.shape, coding.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        return self.coding.decode(self.raw[key].values)


def blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // prod(shape[1:]))
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))
