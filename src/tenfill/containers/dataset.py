"""An xarray Dataset or DataArray. Variables that share their dimensions make one cube."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tenfill.arrays import Array, to_host
from tenfill.containers import cf
from tenfill.containers.axes import with_wrap
from tenfill.containers.bare import fit_to, nonzero
from tenfill.containers.calendar import fold_days, ordered_axis
from tenfill.containers.categories import Labels, refusal
from tenfill.containers.cube import Change, Coordinate, Cube, Roles, Variable
from tenfill.containers.hints import NO_HINTS, Hints, Spared
from tenfill.containers.lazy import glimpse, is_lazy
from tenfill.containers.names import is_label, is_time, named
from tenfill.errors import InputError, check_names, listed
from tenfill.problem import Axis

Dims = tuple[Hashable, ...]

_check_names = partial(check_names, lacking="There is no variable")


class Labelled:
    labelled = True

    def __init__(
        self,
        data: xr.Dataset | xr.DataArray,
        variables: Sequence[Hashable] | None,
        masks: Collection[str],
        roles: Roles,
        hints: Hints = NO_HINTS,
    ) -> None:
        self._data, self._masks, self._roles, self._unasked = data, masks, roles, hints.unasked
        self._sources: Mapping[Hashable, xr.DataArray]
        if isinstance(data, xr.DataArray):
            self._sources = {data.name: data}
            names = self._named(variables or [data.name])
        else:
            self._sources = dict(data.data_vars)
            if places := [name for name in variables or () if name in data.coords]:
                raise InputError(
                    f"{places[0]!r} is a coordinate. To fill it, call reset_coords({places[0]!r}) first."
                )
            spared = {*masks, *roles.ignored, *roles.categories}
            names = self._named(variables) if variables else _continuous(data, spared)
        self._known = {**data.coords, **self._sources}
        _check_names(roles.ignored, self._known)
        others = [str(name) for name, source in self._sources.items() if name not in names and source.ndim]
        self.facts: dict[str, Any] = {**hints.facts, **({"not_filled": others} if others else {})}

        groups: dict[Hashable, list[Hashable]] = {}
        for name in names:
            source = self._sources[name]
            groups.setdefault((frozenset(source.dims), source.dtype.kind == "c"), []).append(name)
        self._dims = {name: self._sources[group[0]].dims for group in groups.values() for name in group}
        self._sorting: dict[Hashable, np.ndarray] = {}
        cubes = [self._cube(group) for group in groups.values()]
        timed = any(cube.time is not None for cube in cubes)
        self.cubes = [replace(cube, static=timed and cube.time is None) for cube in cubes]

    def spared(self) -> Iterator[Spared]:
        others, places = {name: each.variable for name, each in self._known.items()}, self._places()
        for name in [name for name in others if name not in self._dims and others[name].ndim]:
            source = others[name][...]  # what this reads from a file does not stay in the user's data
            if (steps := self._unasked.get(name)) is not None:
                source = source[{steps.dims[0]: ~steps.values}]
            reason = "ignored" if name in self._roles.ignored else "coordinate" if name in places else None
            if cf.is_numeric(source):
                reason = reason or ("not_named" if _measures(name, source) else "flags")
                yield Spared(name, reason, cf.describe(name, source))
            elif source.dtype.kind in "OmM":
                reason = reason or ("category" if self._is_category(name, source) else "text")
                yield Spared(name, reason, cf.is_missing(source))

    def covariates(self, cube: Cube) -> Iterator[Variable]:
        dims, places = self._dims[cube.variables[0].name], self._places()
        own = {variable.name for variable in cube.variables}
        # Along an ordered axis, the neighbours say all that a coordinate could.
        stations = [(dim,) for dim, axis in zip(dims, cube.axes, strict=True) if axis.kind != "ordered"]
        for name, each in self._known.items():
            if name in own or name in self._roles.ignored or not (each.ndim and set(each.dims) <= set(dims)):
                continue
            source = each.variable[...]
            if name in places:
                is_place = each.dims in stations and name not in dims and not cf.is_index(source)
                usable = is_place and not cf.is_time(source) and _measures(name, source)
            else:
                usable = name not in self._masks and (
                    _measures(name, source) or self._is_category(name, source)
                )
            if usable:
                variable = self._variable(name, source, dims)
                values, gaps = (np.broadcast_to(x, cube.shape) for x in (variable.values, variable.gaps))
                yield replace(variable, values=values, gaps=gaps)

    def align(self, cells: Any, cube: Cube, variable: Variable) -> Array | None:
        cells = marks_named(cells, self._known) if isinstance(cells, str) else cells
        if isinstance(cells, xr.Dataset):
            if cells.keys().isdisjoint(self._dims):
                raise InputError(f"The marks name none of the variables {listed(self._dims)}. Rename them.")
            if variable.name not in cells:
                return None
            cells = cells[variable.name]
        marks = self._by_label(cells) if isinstance(cells, xr.DataArray) else self._by_shape(cells, variable)
        marks = marks if is_lazy(variable.values) else marks.compute()
        fits = set(marks.dims) <= set(self._known[variable.name].dims)
        return self._on_grid(marks, self._dims[cube.variables[0].name]).data if fits else None

    def replace(self, changes: Mapping[Hashable, Change]) -> Any:
        def values(name: Hashable, source: xr.DataArray) -> Any:
            if name not in changes:
                return source.variable.copy()
            new = self._off_grid(name, changes[name].values).data
            if labels := _coded(source.variable):
                cells, where = source.data.copy(), self._off_grid(name, changes[name].where).values
                cells[where] = source.data.ravel()[labels.examples[new[where]]]
                return cells
            if isinstance(source.dtype, np.dtype):
                return new.astype(source.dtype, copy=False)
            nullable, where = source.data.copy(), self._off_grid(name, changes[name].where).values
            nullable[where] = np.rint(new[where]) if source.dtype.kind in "iu" else new[where]
            return nullable

        new = {name: values(name, source) for name, source in self._sources.items()}
        data: Any = self._data
        return data.copy(deep=True, data=new[data.name] if isinstance(data, xr.DataArray) else new)

    def label(self, arrays: Mapping[Hashable, Array]) -> Any:
        labelled = {
            name: xr.DataArray(self._off_grid(name, array), self._sources[name].coords, name=name)
            for name, array in arrays.items()
        }
        return labelled[self._data.name] if isinstance(self._data, xr.DataArray) else xr.Dataset(labelled)

    def _named(self, names: Sequence[Hashable]) -> list[Hashable]:
        _check_names(names, self._sources)
        for name in names:
            source = self._sources[name].variable
            if source.dtype.kind not in "iufc" and is_lazy(self._data):
                raise InputError(
                    f"{name or 'The data'} holds no numbers, which tiles need. Call compute() first."
                )
            if (source.dtype.kind not in "iufc" or cf.is_flag(source)) and not self._is_category(
                name, source
            ):
                raise refusal(name, _labels(source))
        return list(dict.fromkeys(names))

    def _places(self) -> set[Hashable]:
        return {*self._data.coords, *cf.coordinates({name: x.variable for name, x in self._known.items()})}

    def _is_category(self, name: Hashable, source: xr.Variable) -> bool:
        asked = name in self._roles.categories
        undeclared = source.dtype.kind in "iufc" and not (asked or cf.is_flag(source))
        # A lone array was not picked out as flags.
        if undeclared and (isinstance(self._data, xr.DataArray) or _measures(name, source)):
            return False
        labels = _labels(source)
        return labels is not None and (asked or labels.are_few)

    def _variable(self, name: Hashable, source: xr.Variable, dims: Dims) -> Variable:
        if labels := _coded(source):
            codes = self._on_grid(xr.Variable(source.dims, labels.codes.reshape(source.shape)), dims).values
            meanings = source.values.ravel()[labels.examples].tolist()
            return Variable(name, codes, codes < 0, kind="category", holds="codes", labels=meanings)
        variable = cf.describe(name, self._on_grid(source, dims))
        if name in self._unasked:
            variable = replace(variable, unasked=self._on_grid(self._unasked[name], dims).values)
        if not self._is_category(name, source):
            return variable
        return replace(variable, kind="category", holds="flags" if cf.is_flag(source) else "numbers")

    def _cube(self, names: Sequence[Hashable]) -> Cube:
        dims = self._dims[names[0]]
        coordinates = [self._data[dim].variable for dim in dims]
        clocks = [index for index, coordinate in enumerate(coordinates) if cf.is_time(coordinate)]
        clocks += [index for index, dim in enumerate(dims) if is_time(dim)]
        time = clocks[0] if clocks else None
        described = [_axis(dim, coordinate) for dim, coordinate in zip(dims, coordinates, strict=True)]
        places = {
            index: Coordinate(coordinate.values, str(coordinate.attrs.get("units", "")))
            for index, coordinate in enumerate(coordinates)
            if dims[index] in self._data.coords
        }
        times = folding = None
        if time is not None and coordinates[time].size:
            dates = cf.dates(coordinates[time])
            times = self._sort(dims[time], cf.times(dates))
            if times is not None:
                described[time], folding = ordered_axis(times), fold_days(times)
                places[time] = Coordinate(dates)
        variables = (self._variable(name, self._sources[name].variable, dims) for name in names)
        cube = Cube(tuple(variables), tuple(described), tuple(map(str, dims)), time, times, folding)
        places = {index: at[self._sorting.get(dims[index], slice(None))] for index, at in places.items()}
        return replace(cube, unplaced=self._unplaced(names[0]), coordinates=places)

    def _unplaced(self, name: Hashable) -> np.ndarray | None:
        """Profiles and series of unequal length are padded, and their coordinates are missing there."""
        dims, source = self._dims[name], self._sources[name]
        lost = np.zeros((1,) * len(dims), bool)
        for own in {
            *source.coords,
            *cf.auxiliaries(source.variable),
        } & self._known.keys() - self._dims.keys():
            if (coordinate := self._known[own].variable).ndim > 1 and set(coordinate.dims) <= set(dims):
                lost = lost | np.asarray(cf.is_missing(self._on_grid(coordinate, dims)))
        return lost if lost.any() else None

    def _sort(self, dim: Hashable, times: np.ndarray | None) -> np.ndarray | None:
        """The times in order, if they are distinct. Files are often joined out of order."""
        if times is None or np.isnat(times).any():
            return None
        order = np.argsort(times, kind="stable")
        if (np.diff(order) != 1).any():
            self._sorting[dim] = order
        return times[order] if np.diff(times[order]).astype(np.int64).all() else None

    def _on_grid(self, source: xr.Variable, dims: Dims) -> xr.Variable:
        return source.isel(self._sorting, missing_dims="ignore").set_dims(dims)

    def _off_grid(self, name: Hashable, array: np.ndarray) -> xr.Variable:
        unsorting = {dim: np.argsort(order) for dim, order in self._sorting.items()}
        variable = xr.Variable(self._dims[name], array).isel(unsorting, missing_dims="ignore")
        return variable.transpose(*self._sources[name].dims)

    def _by_label(self, cells: xr.DataArray) -> xr.Variable:
        if not any(set(cells.dims) <= set(dims) for dims in self._dims.values()):
            raise InputError(
                f"Marks on ({listed(cells.dims)}) do not fit data on ({listed(self._data.dims)}). "
                "Rename their dimensions."
            )
        for dim in cells.dims:
            own, theirs = self._data.indexes.get(dim), cells.indexes.get(dim)
            if own is not None and theirs is not None and not _same(own.values, theirs.values):
                if not (theirs.is_unique and own.isin(theirs).all()):
                    raise InputError(f"The marks lie at other {dim} than the data. Put them on its grid.")
                cells = cells.sel({dim: own})
            elif cells.sizes[dim] != self._data.sizes[dim]:
                raise InputError(f"The marks and the data differ in the length of {dim}. Give them one grid.")
        if cells.dtype.kind not in "biuf":
            raise InputError(f"Marks of type {cells.dtype} are not numbers. Pass booleans.")
        marks = cf.describe(cells.name, cells.variable)
        return xr.Variable(cells.dims, nonzero(marks.values) & np.logical_not(marks.gaps))

    def _by_shape(self, cells: Any, variable: Variable) -> xr.Variable:
        """Unlabelled marks take the dimensions of this variable, or else of the first that they fit."""
        flags, refusals = nonzero(cells), []
        flags = flags if is_lazy(flags) else to_host(flags)
        for source in (self._known[name] for name in (variable.name, *self._dims)):
            try:
                fitted = fit_to(flags, source.shape)
                return xr.Variable(source.dims[source.ndim - fitted.ndim :], fitted).squeeze()
            except InputError as refusal:
                refusals.append(refusal)
        raise refusals[0]


def marks_named(text: str, variables: Mapping[Hashable, xr.DataArray]) -> xr.DataArray:
    """A variable by its name, or where it has one of some meanings: "flags=cloud,shadow"."""
    if text in variables:
        return variables[text]
    name, _, meanings = text.partition("=")
    _check_names([name], variables)
    source = variables[name]
    return xr.DataArray(cf.flagged(name, source.variable, meanings.split(",")), source.coords, source.dims)


def _labels(source: xr.Variable) -> Labels | None:
    if cf.is_numeric(source):
        variable = cf.describe(None, source)
        return Labels.of(glimpse(variable.values).ravel(), glimpse(variable.gaps).ravel())
    if source.chunks or source.dtype.kind in "iufc" or cf.is_time(source):
        return None
    return Labels.of(source.values.ravel(), np.ravel(cf.is_missing(source)))


def _coded(source: xr.Variable) -> Labels | None:
    """The labels of a variable that the core cannot be given as it is."""
    return None if source.dtype.kind in "iufc" else _labels(source)


def _continuous(dataset: xr.Dataset, others: Collection[Hashable]) -> list[Hashable]:
    spared = cf.coordinates(dataset.variables) | set(others)
    names = [
        name
        for name, source in dataset.data_vars.items()
        if name not in spared and _measures(name, source.variable)
    ]
    if not names:
        raise InputError(
            f"No variable is continuous among: {listed(dataset.data_vars) or 'none'}. "
            "Name those to fill with variables= (--var)."
        )
    return names


def _measures(name: Hashable, source: xr.Variable) -> bool:
    if not cf.is_numeric(source) or cf.is_flag(source):
        return False
    variable = cf.describe(name, source)
    return variable.storage.scale != 1 or not is_label(
        name, glimpse(variable.values)[~glimpse(variable.gaps)]
    )


def _axis(dim: Hashable, coordinate: xr.Variable) -> Axis:
    axis, values = named(dim), coordinate.values
    if cf.is_time(coordinate):
        axis = Axis("ordered")
    # Whole numbers without units may be the codes of stations, whose spacing means nothing.
    measured = axis.kind == "ordered" or values.dtype.kind in "fm" or "units" in coordinate.attrs
    if axis.kind == "variables" or not measured or values.dtype.kind not in "iufm":
        return axis
    values = values.astype(float)
    for positions in (values, -values):
        if (np.diff(positions) > 0).all():
            return with_wrap(ordered_axis(positions), dim, positions, coordinate.attrs.get("units"))
    return axis


def _same(own: np.ndarray, theirs: np.ndarray) -> bool:
    """Coordinates agree if they differ only as single and double precision do."""
    if own.dtype.kind == theirs.dtype.kind == "f":
        return own.shape == theirs.shape and np.array_equal(own.astype("f4"), theirs.astype("f4"))
    return np.array_equal(own, theirs)
