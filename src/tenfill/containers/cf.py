"""The CF conventions of NetCDF and Zarr: packing, missing values, valid ranges and roles."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from tenfill.arrays import Array
from tenfill.containers.cube import Storage, Variable
from tenfill.containers.lazy import glimpse
from tenfill.errors import InputError

_PACKING = (("scale_factor", 1.0), ("add_offset", 0.0))
_MARKS = ("_FillValue", "missing_value")
_FLAGS = ("flag_values", "flag_masks", "flag_meanings")
NUMBER_FACTS = (*dict(_PACKING), *_MARKS, "valid_range", "valid_min", "valid_max", "_Unsigned")
_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping")


def describe(name: Hashable, source: xr.Variable) -> Variable:
    """Read a variable that xarray has decoded (the facts are in `encoding`) or not (in `attrs`)."""
    values, attrs = numbers_of(source), source.attrs
    said = {**source.encoding, **attrs}
    packed = not any(key in source.encoding for key, _ in _PACKING)
    on_disk = np.dtype(source.encoding.get("dtype", getattr(source.dtype, "numpy_dtype", values.dtype)))
    if values.dtype.kind in "iu" and packed:
        on_disk = values.dtype
    storage = replace(storage_of(on_disk, said), packed=packed)
    dtype = stored_as(on_disk, said)
    values = values.view(dtype) if values.dtype == on_disk != dtype else values
    gaps = np.isnan(values)
    for marker in numbers(attrs, _MARKS, on_disk, dtype):
        gaps |= values == (marker if packed else storage.unpack(marker))

    least = numbers(said, ("valid_range", "valid_min"), on_disk, dtype)[:1] or [-np.inf]
    greatest = numbers(said, ("valid_max", "valid_range"), on_disk, dtype)[-1:] or [np.inf]
    valid = (least[0], greatest[0])
    if np.isfinite(valid).any() and values.dtype.kind != "c":
        # By convention, a range in floating numbers on integer data is in the unpacked units.
        if dtype.kind in "iu" and all(isinstance(end, float) for end in valid):
            valid = tuple(sorted(storage.pack(end) for end in valid))
        stored = values if packed else storage.pack(values.astype(float))
        stored = np.rint(stored) if dtype.kind in "iu" and values.dtype.kind == "f" else stored
        invalid = ((stored < valid[0]) | (stored > valid[1])) & ~gaps
        # Attributes outlive arithmetic, and files give ranges in the wrong units: such a range is ignored.
        tolerated = np.count_nonzero(~glimpse(gaps)) / 2 if "dtype" in source.encoding else 0
        if np.count_nonzero(glimpse(invalid)) <= tolerated:
            storage, gaps = replace(storage, valid=valid), gaps | invalid
    return Variable(name, values, gaps, storage, str(attrs.get("units", "")), kind_named(attrs))


def kind_named(attrs: Mapping[Hashable, Any]) -> str:
    """Only a direction is sure from its attributes: a zenith angle in degrees does not go round."""
    bearing = re.search(r"direction|azimuth", str(attrs.get("standard_name")))
    return "angle" if bearing and re.fullmatch(r"deg\w*|°", str(attrs.get("units"))) else ""


def storage_of(on_disk: np.dtype, said: Mapping[Any, Any]) -> Storage:
    """The type, packing and markers that these attributes give a variable."""
    dtype = stored_as(on_disk, said)
    scale, offset = (float(np.ravel(said.get(key, unit))[0]) for key, unit in _PACKING)
    return Storage(dtype, scale, offset, tuple(numbers(said, _MARKS, on_disk, dtype)))


def stored_as(on_disk: np.dtype, said: Mapping[Any, Any]) -> np.dtype:
    """NetCDF 3 has no unsigned types, and OPeNDAP no signed byte: only an attribute that says so."""
    kind = {"true": "u", "false": "i"}.get(str(said.get("_Unsigned")).lower())
    return np.dtype(on_disk.str.replace(on_disk.kind, kind)) if kind and on_disk.kind in "iu" else on_disk


def numbers(said: Mapping[Any, Any], keys: Iterable[str], on_disk: np.dtype, dtype: np.dtype) -> list[Any]:
    """The numbers in these attributes. Those of the type on disk change sign as the cells do."""
    found = [number for key in keys for number in np.ravel(said.get(key, ())).tolist()]
    found = [number for number in found if isinstance(number, int | float) and not np.isnan(number)]
    if dtype == on_disk:
        return found
    disk, least = np.iinfo(on_disk), np.iinfo(dtype).min
    return [(n - least) % 2**disk.bits + least if disk.min <= n <= disk.max else n for n in found]


def numbers_of(source: xr.Variable) -> Array:
    return source.data if source.chunks else source.values


def is_numeric(source: xr.Variable) -> bool:
    """Whether this is an array of numbers. NetCDF's lists of varying length only claim to be."""
    if source.dtype.kind not in "iufc" or not source.ndim or not source.size:
        return False
    # Such lists have no marker of gaps, and a look at one cell may unpack a whole chunk.
    is_marked = any(key in source.encoding or key in source.attrs for key in _MARKS)
    is_doubted = "dtype" in source.encoding and not (source.chunks or is_marked)
    return not is_doubted or source[(slice(1),) * source.ndim].values.dtype != object


def is_flag(source: xr.Variable) -> bool:
    return any(key in source.attrs for key in _FLAGS)


def flagged(name: Hashable, source: xr.Variable, meanings: Iterable[str]) -> Array:
    """True where a variable of flags has any of these meanings."""
    known = " ".join(np.ravel(source.attrs.get("flag_meanings", ())).tolist()).split()
    masks, values = (np.ravel(source.attrs.get(key, ())).tolist() for key in ("flag_masks", "flag_values"))
    if {len(masks), len(values)} - {0} != {len(known)} or not is_numeric(source):
        raise InputError(
            f"{name!r} has no flag_meanings with a number for each. Name it alone, for where it is not 0."
        )
    cells = describe(name, source)
    # Signed types hold their highest bit as a sign, and masks may or may not do the same.
    width = 2 ** (8 * (cells.storage.dtype or source.dtype).itemsize)
    bits = np.where(cells.gaps, 0, cells.values)
    bits = (bits.astype(np.int64) if bits.dtype.kind == "f" else bits).astype(np.uint64)
    found = np.zeros_like(cells.gaps)
    for meaning in map(str.strip, meanings):
        if meaning not in known:
            raise InputError(f"{name!r} has no flag {meaning!r}. Name some of: {', '.join(known)}.")
        for at in np.flatnonzero(np.array(known) == meaning):
            own = bits & np.uint64(int(masks[at]) % width if masks else width - 1)
            found = found | (own == np.uint64(int(values[at]) % width) if values else own != 0)
    return found & ~cells.gaps


def is_missing(source: xr.Variable) -> Array:
    if is_numeric(source):
        return describe(None, source).gaps
    return (source.compute() if source.dtype == object else source).isnull().data  # lazily, None is missed


def auxiliaries(source: xr.Variable) -> list[str]:
    """The coordinates that a variable names."""
    return str({**source.encoding, **source.attrs}.get("coordinates") or "").split()


def coordinates(variables: Mapping[Hashable, xr.Variable]) -> set[Hashable]:
    """Variables that say where or when, although xarray lists them as data."""
    names: set[Hashable] = set()
    for name, source in variables.items():
        said = {**source.encoding, **source.attrs}
        names.update(word for key in _REFERENCES for word in str(said.get(key, "")).split())
        if said.get("standard_name") in ("latitude", "longitude") or is_time(source) or is_index(source):
            names.add(name)
    return names


def is_index(source: xr.Variable) -> bool:
    """Whether this says which station or profile the samples of a ragged array belong to."""
    return "sample_dimension" in source.attrs or "instance_dimension" in source.attrs


def is_time(source: xr.Variable) -> bool:
    said = {**source.encoding, **source.attrs}
    return (
        source.dtype.kind == "M"
        or " since " in str(said.get("units"))
        or said.get("axis") == "T"
        or said.get("standard_name") == "time"
        or (source.dtype == object and source.size > 0 and hasattr(source.values.flat[0], "calendar"))
    )


def dates(source: xr.Variable) -> np.ndarray:
    """A time coordinate as dates of its own calendar, or as it is if it is not dated."""
    if source.dtype.kind == "M":
        return source.values
    try:
        return xr.decode_cf(xr.Dataset({"time": ("step", source.values, source.attrs)}))["time"].values
    except (ValueError, OverflowError):  # units such as "months since 2000" have no length
        return source.values


def times(values: np.ndarray) -> np.ndarray | None:
    """Dates as datetime64 or timedelta64, whatever their calendar. None if these are none."""
    if values.dtype == object and hasattr(values[0], "calendar"):
        return (values - values[0]).astype("timedelta64[us]")
    return values if values.dtype.kind in "mM" else None
