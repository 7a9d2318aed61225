"""NetCDF 3 and 4: read lazily by xarray, then copied and patched by netCDF4."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tenfill.containers import cf
from tenfill.errors import InputError
from tenfill.io.cubes import groups
from tenfill.io.cubes.chunking import in_blocks
from tenfill.io.source import ReadOptions, Source, Update

# All that is written to a variable is rounded if it has one of these attributes when it is opened.
_ROUNDINGS = (
    "least_significant_digit",
    "_QuantizeBitGroomNumberOfSignificantDigits",
    "_QuantizeGranularBitRoundNumberOfSignificantDigits",
    "_QuantizeBitRoundNumberOfSignificantBits",
)


def read(path: Path, options: ReadOptions) -> Source:
    raw = xr.open_groups(path, engine="netcdf4", auto_complex=True, **groups.UNDECODED)
    with path.open("rb") as file:
        # NetCDF 3 reads the lost end of a broken download as zeros.
        if file.read(3) == b"CDF" and path.stat().st_size < raw["/"].nbytes:
            raise InputError(f"{path} is shorter than its header says. Download or write it again.")
    for dataset in raw.values():
        for name in dataset.data_vars:
            if cf.is_numeric(dataset.variables[name]):
                _declare_default_fill(dataset.variables[name])
    parts = groups.decode(raw, options)
    if not parts:
        raise InputError(f"{path} holds no array of numbers besides its coordinates. Check the file.")

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        shutil.copyfile(path, target)
        try:
            with _opened_raw(target) as file:
                for name, update in updates.items():
                    _write_group(file[name] if name else file, parts[name], update)
        except RuntimeError as error:  # how netCDF4 reports a full disk
            raise OSError(str(error)) from error

    return Source(parts, write)


@contextmanager
def _opened_raw(path: Path) -> Iterator[netCDF4.Dataset]:
    """Open a file so that numbers are stored exactly as they are given."""
    with netCDF4.Dataset(path, "r+") as file:
        _rename_attributes(file, {name: name.upper() for name in _ROUNDINGS})
    with netCDF4.Dataset(path, "r+", auto_complex=True) as file:
        file.set_auto_maskandscale(False)
        yield file
        _rename_attributes(file, {name.upper(): name for name in _ROUNDINGS})


def _rename_attributes(group: netCDF4.Dataset, names: Mapping[str, str]) -> None:
    for variable in group.variables.values():
        for old in names.keys() & variable.ncattrs():
            variable.renameAttribute(old, names[old])
    for child in group.groups.values():
        _rename_attributes(child, names)


def _write_group(stored: Any, old: xr.Dataset, update: Update) -> None:
    groups.patch(stored.variables, old, update.values)
    for name, owner, companion in groups.companions(old, update, {*stored.variables, *stored.groups}):
        chunks = stored[owner].chunking()
        variable = stored.createVariable(
            name,
            np.promote_types(companion.dtype, np.float32) if companion.dtype.kind == "f" else companion.dtype,
            companion.dims,
            compression="zlib",  # ignored in NetCDF 3
            chunksizes=chunks if isinstance(chunks, list) else None,
        )
        variable.setncatts(companion.attrs)
        for block, (cells,) in in_blocks(companion):
            variable[block] = cells


def _declare_default_fill(variable: xr.Variable) -> None:
    """Cells that were never written hold NetCDF's default fill value, which xarray takes for data."""
    dtype, attrs = variable.dtype, variable.attrs
    packed = dtype.kind in "iu" and ("scale_factor" in attrs or "add_offset" in attrs)
    # Bytes are too few to spare one.
    if dtype.kind == "f" or (packed and dtype.itemsize > 1 and cf.stored_as(dtype, attrs) == dtype):
        attrs.setdefault("_FillValue", dtype.type(netCDF4.default_fillvals[dtype.str[1:]]))
