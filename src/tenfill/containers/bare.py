"""A bare array: NumPy's, a masked one, or that of any library on the array API."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import array_api_compat as compat
import numpy as np

from tenfill.arrays import Array, moved_to, namespace
from tenfill.containers.calendar import fold_days, ordered_axis
from tenfill.containers.cube import Change, Coordinate, Cube, Storage, Variable
from tenfill.containers.hints import NO_HINTS, Hints
from tenfill.containers.lazy import is_lazy
from tenfill.errors import InputError
from tenfill.problem import Axis


class Bare:
    def __init__(self, data: Any, hints: Hints = NO_HINTS) -> None:
        self._data = data = _as_array(data)
        self.facts, self.labelled = hints.facts, hints.times is not None
        values, gaps, marker = data, None, None
        if isinstance(data, np.ma.MaskedArray):
            values, gaps, marker = np.asarray(data), np.ma.getmaskarray(data), _own_fill_value(data)
        elif _is_lazy_and_masked(data):
            values, gaps = _dask().ma.getdata(data), _dask().ma.getmaskarray(data)
        storage = hints.storage.get(None) or Storage(markers=() if marker is None else (marker,))
        variable = Variable(None, values, gaps, storage, unasked=hints.unasked.get(None))
        names = tuple(f"axis {index}" for index in range(data.ndim))
        cube = Cube(
            (variable,), (Axis(),) * data.ndim, names, absent=hints.absent, coordinates=hints.coordinates
        )
        self.cubes = [cube if hints.times is None else _along_time(cube, hints.times)]

    def spared(self) -> tuple[()]:
        return ()

    def covariates(self, cube: Cube) -> tuple[()]:
        return ()

    def align(self, cells: Any, cube: Cube, variable: Variable) -> Array:
        if isinstance(cells, str):
            raise InputError(f"A bare array has no variable {cells!r}. Pass an array of booleans instead.")
        flags = fit_to(nonzero(cells), cube.shape)
        return flags if is_lazy(variable.values) else moved_to(flags, variable.values)

    def replace(self, changes: Mapping[Hashable, Change]) -> Any:
        data, change = self._data, changes[None]
        if _is_lazy_and_masked(data):
            return _dask().ma.masked_array(change.values, _dask().ma.getmaskarray(data) & ~change.where)
        if not isinstance(data, np.ndarray):
            return change.values
        values = change.values.astype(data.dtype, order="F" if np.isfortran(data) else "C", copy=False)
        if not isinstance(data, np.ma.MaskedArray):
            return values
        still_masked = np.ma.getmaskarray(data) & ~change.where
        return np.ma.MaskedArray(
            values, still_masked, fill_value=_own_fill_value(data), hard_mask=data.hardmask
        )

    def label(self, arrays: Mapping[Hashable, Array]) -> Any:
        return arrays[None]


def _along_time(cube: Cube, times: np.ndarray) -> Cube:
    axes, names = (*cube.axes[:-1], ordered_axis(times)), (*cube.names[:-1], "time")
    coordinates = {**cube.coordinates, len(axes) - 1: Coordinate(times)}
    cube = replace(cube, axes=axes, names=names, time=len(axes) - 1, coordinates=coordinates)
    return replace(cube, times=times, folding=fold_days(times)) if times.dtype.kind == "M" else cube


def nonzero(cells: Any) -> Array:
    """True where `cells` is neither zero, NaN nor masked."""
    if isinstance(cells, np.ma.MaskedArray):
        cells = cells.filled(0)
    elif _is_lazy_and_masked(cells):
        cells = _dask().ma.filled(cells, 0)
    cells = _as_array(cells if compat.is_array_api_obj(cells) else np.asarray(cells))
    xp = namespace(cells)
    return cells if cells.dtype == xp.bool else (cells != 0) & ~xp.isnan(cells)


def fit_to(flags: Array, shape: tuple[int, ...]) -> Array:
    """Flags that broadcast to `shape`; failing that, flags for its leading axes, as an image's pixels."""
    own = tuple(flags.shape)
    spare = len(shape) - len(own)
    if spare >= 0 and all(length in (1, full) for length, full in zip(own, shape[spare:], strict=True)):
        return flags
    if own == shape[: len(own)]:
        return namespace(flags).reshape(flags, own + (1,) * spare)
    raise InputError(f"Marks of shape {own} do not fit data of shape {shape}. Give them the data's shape.")


def _is_lazy_and_masked(data: Any) -> bool:
    return compat.is_dask_array(data) and np.ma.isMaskedArray(data._meta)


def _dask() -> Any:
    return sys.modules["dask.array"]


def _own_fill_value(data: np.ma.MaskedArray) -> Any:
    """The value that the mask stands for in a file, unless it is only NumPy's default."""
    with np.errstate(over="ignore"):  # the default does not fit half precision
        return None if data.fill_value == np.ma.empty(0, data.dtype).fill_value else data.fill_value.item()


def _as_array(data: Any) -> Array:
    if compat.is_torch_array(data):
        return data.detach()
    if compat.is_array_api_obj(data) and not isinstance(data, np.ndarray | np.generic):
        return data
    if not isinstance(data, np.ndarray | np.generic | list | tuple):
        raise InputError(
            f"A {type(data).__name__} cannot be filled. Pass an array, or an xarray or pandas object."
        )
    try:
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        array = array.astype(float) if array.dtype == object else array  # None becomes NaN
    except (TypeError, ValueError) as error:
        raise InputError("The data is not a regular array of numbers. Mark its gaps with NaN.") from error
    if array.dtype.kind not in "biufc":
        raise InputError(f"Values of type {array.dtype} are not numbers. Convert them to numbers first.")
    return array
