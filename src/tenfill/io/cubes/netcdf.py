"""NetCDF 3 and 4: read lazily by xarray, then copied and patched by netCDF4."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tenfill.errors import InputError
from tenfill.io.cubes import groups
from tenfill.io.cubes.chunking import blocks
from tenfill.io.source import ReadOptions, Source, Update

_ROUNDING = "least_significant_digit"


def read(path: Path, options: ReadOptions) -> Source:
    raw = xr.open_groups(path, engine="netcdf4", auto_complex=True, **groups.UNDECODED)
    with path.open("rb") as file:
        # NetCDF 3 reads the lost end of a broken download as zeros.
        if file.read(3) == b"CDF" and path.stat().st_size < raw["/"].nbytes:
            raise InputError(f"{path} is shorter than its header says. Download or write it again.")
    for dataset in raw.values():
        for name in dataset.data_vars:
            _declare_default_fill(dataset.variables[name])
    parts = groups.decode(raw, options.lazy_above)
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
    # netCDF4 rounds all that it writes to a variable that has this attribute when it is opened.
    with netCDF4.Dataset(path, "r+") as file:
        _rename_attribute(file, _ROUNDING, _ROUNDING.upper())
    with netCDF4.Dataset(path, "r+", auto_complex=True) as file:
        file.set_auto_maskandscale(False)
        yield file
        _rename_attribute(file, _ROUNDING.upper(), _ROUNDING)


def _rename_attribute(group: netCDF4.Dataset, old: str, new: str) -> None:
    for variable in group.variables.values():
        if old in variable.ncattrs():
            variable.renameAttribute(old, new)
    for child in group.groups.values():
        _rename_attribute(child, old, new)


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
        for block in blocks(old.variables[owner]):
            variable[block] = companion[block].values


def _declare_default_fill(variable: xr.Variable) -> None:
    """Cells that were never written hold NetCDF's default fill value, which xarray takes for data."""
    dtype = variable.dtype
    packed = dtype.kind == "i" and "scale_factor" in variable.attrs and "_Unsigned" not in variable.attrs
    if dtype.kind == "f" or (packed and dtype.itemsize > 1):  # bytes are too few to spare one
        variable.attrs.setdefault("_FillValue", dtype.type(netCDF4.default_fillvals[dtype.str[1:]]))
