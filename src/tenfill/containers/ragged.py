"""CF's ragged arrays, which keep the samples of many stations or profiles along one dimension."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from tenfill.arrays import Array
from tenfill.containers import cf
from tenfill.containers.bare import nonzero
from tenfill.containers.cube import Change, Cube, Roles, Variable
from tenfill.containers.dataset import Labelled, marks_named
from tenfill.containers.hints import Spared
from tenfill.errors import InputError
from tenfill.problem import Axis

_MOST_CELLS = 100_000_000  # of a grid that the samples fill less than a tenth of
_SPARSEST = 3  # places for each sample, on a grid of the times or depths that the series share


@dataclass(frozen=True)
class _Series:
    """The samples of one dimension, laid out as owner x step."""

    dim: Hashable
    samples: xr.Variable  # on the grid: the number of each one, and -1 where there is none
    places: Mapping[Hashable, xr.Variable]  # along `dim`: the owner and step of each sample
    steps: xr.Variable

    def spread(self, source: xr.Variable) -> xr.Variable:
        return source.isel({self.dim: self.samples})


class Ragged(Labelled):
    """Each series gets a row of a grid, so that none runs into the next."""

    def __init__(
        self, data: xr.Dataset, variables: Sequence[Hashable] | None, masks: Collection[str], roles: Roles
    ) -> None:
        self._given = data
        self._all = [_series(data, name) for name, each in data.variables.items() if cf.is_index(each)]
        spread = {name: self._spread(each) for name, each in data.variables.items()}
        super().__init__(
            xr.Dataset(
                {name: spread[name] for name in data.data_vars},
                {name: each for name, each in data.coords.items() if not self._of(each.dims)}
                | {series.steps.dims[0]: series.steps for series in self._all},
            ),
            variables,
            {*masks, *map(str, cf.coordinates(data.variables))},
            roles,
        )
        self.cubes = list(map(self._without_padding, self.cubes))

    def spared(self) -> Iterator[Spared]:
        return Labelled(self._given, list(self._dims), (), self._roles).spared()

    def align(self, cells: Any, cube: Cube, variable: Variable) -> Array | None:
        if isinstance(cells, str):
            cells = marks_named(cells, {**self._given.coords, **self._given.data_vars})
        if isinstance(cells, xr.Dataset):
            cells = xr.Dataset({name: self._spread(cells.variables[name]) for name in cells.data_vars})
        elif isinstance(cells, xr.DataArray):
            cells = xr.DataArray(self._spread(cells.variable)) if self._of(cells.dims) else cells
        elif dims := {self._given[name].shape: self._given[name].dims for name in self._dims}.get(
            np.shape(cells)
        ):
            cells = xr.DataArray(self._spread(xr.Variable(dims, nonzero(cells))))
        return super().align(cells, cube, variable)

    def replace(self, changes: Mapping[Hashable, Change]) -> Any:
        filled = super().replace(changes)
        new = {name: self._gathered(name, filled).data for name in changes}
        given = self._given
        return given.copy(
            deep=True, data={name: new.get(name, given.variables[name].copy()) for name in given}
        )

    def label(self, arrays: Mapping[Hashable, Array]) -> Any:
        labelled = super().label(arrays)
        return xr.Dataset(
            {name: xr.DataArray(self._gathered(name, labelled), self._given[name].coords) for name in arrays}
        )

    def _of(self, dims: Collection[Hashable]) -> _Series | None:
        return next((series for series in self._all if series.dim in dims), None)

    def _spread(self, source: xr.Variable) -> xr.Variable:
        return series.spread(source) if (series := self._of(source.dims)) else source

    def _gathered(self, name: Hashable, spread: xr.Dataset) -> xr.Variable:
        dims, variable = self._given[name].dims, spread.variables[name]
        return variable.isel(series.places).transpose(*dims) if (series := self._of(dims)) else variable

    def _without_padding(self, cube: Cube) -> Cube:
        name = cube.variables[0].name
        if not (series := self._of(self._given[name].dims)):
            return cube
        dims = self._dims[name]
        absent = np.broadcast_to(self._on_grid(series.samples < 0, dims).values, cube.shape)
        axes = list(cube.axes)
        axes[dims.index(series.samples.dims[0])] = Axis("unordered")
        return replace(cube, axes=tuple(axes), absent=absent)


def _series(data: xr.Dataset, name: Hashable) -> _Series:
    index = data.variables[name]
    numbers = np.where(cf.is_missing(index), -1, index.values).astype(np.int64)
    if "sample_dimension" in index.attrs:
        (owner_dim,), dim = index.dims, index.attrs["sample_dimension"]
        owners = np.repeat(np.arange(len(numbers)), numbers.clip(0))
    else:
        (dim,), owner_dim, owners = index.dims, index.attrs["instance_dimension"], numbers
    count, length = data.sizes.get(owner_dim, owners.max(initial=0) + 1), data.sizes.get(dim)
    if len(owners) != length or not ((owners >= 0) & (owners < count)).all():
        raise InputError(
            f"{name!r} does not give each sample along {dim} its {owner_dim}. Correct it, or drop the others."
        )
    steps, places = _steps(data, dim, owners, count)
    if count * steps.size > max(10 * length, _MOST_CELLS):
        raise InputError(f"The series along {dim} differ too much in length. Fill the longest apart.")
    samples = np.full((count, steps.size), -1)
    samples[owners, places] = np.arange(length)
    dims = (owner_dim, *steps.dims)
    back = {axis: xr.Variable([dim], at) for axis, at in zip(dims, (owners, places), strict=True)}
    return _Series(dim, xr.Variable(dims, samples), back, steps)


def _steps(data: xr.Dataset, dim: Hashable, owners: np.ndarray, count: int) -> tuple[xr.Variable, np.ndarray]:
    """The times or depths, if the series share them, or else just a count; and the step of each sample."""
    along = [each for each in data.variables.values() if each.dims == (dim,)]
    clock = next(filter(cf.is_time, along), None)
    depth = next((each for each in along if each.attrs.get("axis") == "Z" or "positive" in each.attrs), None)
    coordinate = depth if clock is None else clock
    name = f"{'step' if clock is None else 'time'} of {dim}"
    ranks = np.arange(len(owners))
    if coordinate is not None and not np.any(cf.is_missing(coordinate)):
        distinct, ranks = np.unique(coordinate.values, return_inverse=True)
        is_dense = count * len(distinct) <= _SPARSEST * len(owners)
        if is_dense and np.bincount(owners * len(distinct) + ranks).max() == 1:
            return xr.Variable([name], distinct, coordinate.attrs), ranks
    order, places = np.lexsort((ranks, owners)), np.empty_like(owners)
    places[order] = np.arange(len(owners)) - owners[order].searchsorted(owners[order])
    return xr.Variable([name], np.arange(places.max() + 1.0)), places
