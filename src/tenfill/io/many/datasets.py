"""NetCDF files of one grid. Each group is joined along time, and cut again to be written."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from tenfill.containers import cf
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io import formats
from tenfill.io.cubes.chunking import chunked, is_large
from tenfill.io.many.clock import Clock
from tenfill.io.many.files import FileSeries
from tenfill.io.many.stamps import account
from tenfill.io.patching import changes
from tenfill.io.source import Member, ReadOptions, Source, Update
from tenfill.plan.limits import Limits, find_limits


def read(series: FileSeries, options: ReadOptions) -> Source:
    sources = {file: formats.read(file, options) for file in series.all}
    groups = {
        part: Group({f: s.parts[part] for f, s in sources.items() if part in s.parts}, series, options)
        for part in dict.fromkeys(part for file in series.files for part in sources[file].parts)
    }

    def share(file: Path, updates: Mapping[str, Update]) -> dict[str, Update]:
        return {p: groups[p].share(file, update) for p, update in updates.items() if p in sources[file].parts}

    return Source(
        {part: group.dataset for part, group in groups.items()},
        hints={part: group.hints for part, group in groups.items()},
        members={file: Member(sources[file], partial(share, file)) for file in series.files},
    )


class Group:
    """The variables of the files that are to be written. One that is the same in all has no time axis."""

    def __init__(self, datasets: Mapping[Path, xr.Dataset], series: FileSeries, options: ReadOptions) -> None:
        self._clock = clock = Clock.of(datasets, options.day_first)
        self._datasets = {file: datasets[file] for file in clock.spans}
        self._lengths = [span.stop - span.start for span in clock.spans.values()]
        self._unlike: set[Hashable] = set()  # variables that the files do not all store alike
        written = {file: datasets[file] for file in series.files if file in datasets}
        _check_grids(self._datasets, clock.dim)

        is_lazy = is_large(sum(x.size for d in datasets.values() for x in d.values()), options.lazy_above)
        read = {file: _in_chunks(d) if is_lazy else d for file, d in self._datasets.items()}
        variables = {clock.dim: xr.Variable(clock.dim, clock.stamps.values, clock.attrs)}
        for name in dict.fromkeys(
            name for d in written.values() for name in d.variables if name != clock.dim
        ):
            own = {file: d.variables[name] for file, d in read.items() if name in d.variables}
            if (joined := self._joined(name, own)) is not None:
                variables[name] = joined
            elif name in (options.variables or ()):
                raise InputError(f"{name!r} has no step for each time in its file. Fill it file by file.")
        places = {name for dataset in written.values() for name in dataset.coords}
        self.dataset = xr.Dataset(variables).set_coords([name for name in variables if name in places])

        def unasked(name: Hashable) -> xr.Variable:
            files = [name not in written.get(file, ()) for file in clock.spans]
            return xr.Variable(clock.dim, np.repeat(files, self._lengths))

        self.hints = Hints(
            unasked={name: unasked(name) for name in variables if clock.dim in variables[name].dims},
            facts=account(clock.stamps, len(written), len(datasets) - len(written)),
        )

    def share(self, file: Path, update: Update) -> Update:
        """What belongs to one file, in the dimensions that it has there."""
        old, dim, span = self._datasets[file], self._clock.dim, self._clock.spans[file]

        def cut(whole: xr.Dataset) -> dict[Hashable, xr.Variable]:
            own = {name: old.variables[name] for name in whole.data_vars if name in old.data_vars}
            return {
                name: whole.variables[name]
                .isel({dim: span if dim in source.dims else span.start}, missing_dims="ignore")
                .transpose(*source.dims)
                for name, source in own.items()
                if cf.is_numeric(source)
            }

        values = cut(update.values)
        for name in self._unlike & values.keys():
            values[name] = _storable(name, old.variables[name], values[name])
        companions = {kind: xr.Dataset(cut(whole)) for kind, whole in update.companions.items()}
        return replace(update, values=xr.Dataset(values), companions=companions)

    def _joined(self, name: Hashable, sources: Mapping[Path, xr.Variable]) -> xr.Variable | None:
        """None for what cannot be laid along time."""
        dim, (origin, first) = self._clock.dim, next(iter(sources.items()))
        is_place = name in self._datasets[origin].coords
        if dim not in first.dims and (is_place or not cf.is_numeric(first)):
            return None if cf.is_time(first) else first
        for file, source in sources.items():
            _check_alike(name, dim, (origin, first), (file, source))
        if dim not in first.dims and all(map(first.compute().equals, sources.values())):
            self._unlike.add(name)
            return first
        if max(self._lengths) > 1 and not all(dim in source.dims for source in sources.values()):
            return None
        dims = first.dims if dim in first.dims else (dim, *first.dims)
        steps = {file: source.set_dims(dims) for file, source in sources.items()}
        if len(steps) == len(self._datasets) and len(set(map(_storage, sources.values()))) == 1:
            joined = xr.Variable.concat(list(steps.values()), dim)
            return xr.Variable(dims, joined.data, first.attrs, first.encoding)
        if not all(map(cf.is_numeric, sources.values())):
            return None
        self._unlike.add(name)
        steps = {file: _plain(name, source).set_dims(dims) for file, source in sources.items()}
        blank = steps[origin].isel({dim: [0]}) * np.nan
        pieces = [
            steps[file] if file in steps else blank.isel({dim: [0] * length})
            for file, length in zip(self._datasets, self._lengths, strict=True)
        ]
        attrs = {key: value for key, value in first.attrs.items() if key not in cf.NUMBER_FACTS}
        return xr.Variable(dims, xr.Variable.concat(pieces, dim).data, attrs)


def _in_chunks(dataset: xr.Dataset) -> xr.Dataset:
    return chunked(dataset, [name for name, x in dataset.items() if cf.is_numeric(x.variable)], 0)


def _storage(source: xr.Variable) -> str:
    said = source.encoding | source.attrs
    return repr(
        [source.dtype, *(np.ravel(said.get(key, ())).tolist() for key in ("dtype", *cf.NUMBER_FACTS))]
    )


def _plain(name: Hashable, source: xr.Variable) -> xr.Variable:
    """With NaN for whatever its own file marks as a gap."""
    cells = cf.describe(name, source)
    return xr.Variable(source.dims, np.where(cells.gaps, np.float32("nan"), cells.values))


def _storable(name: Hashable, old: xr.Variable, new: xr.Variable) -> xr.Variable:
    """Within the range that this file's own packing holds, and clear of its own markers."""
    if old.dtype.kind == "c":
        return new
    cells = cf.describe(name, old[(slice(1),) * old.ndim])
    limits = find_limits(cells, (cells.storage.offset,) * 2, (-np.inf, None))
    return xr.apply_ufunc(partial(_limited, limits), old, new, dask="parallelized", output_dtypes=[new.dtype])


def _limited(limits: Limits, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.where(changes(old, new), limits.apply(new), new).astype(new.dtype)


def _check_alike(name: Hashable, dim: Hashable, *pair: tuple[Path, xr.Variable]) -> None:
    (first, one), (second, other) = pair
    sizes = [{key: length for key, length in x.sizes.items() if key != dim} for x in (one, other)]
    if sizes[0] != sizes[1]:
        shapes = [" x ".join(f"{length} {key}" for key, length in own.items()) for own in sizes]
        raise InputError(
            f"{name!r} is {shapes[1]} in {second}, but {shapes[0]} in {first}. Put the files on one grid."
        )
    units = [str(x.attrs.get("units", "")).strip() for x in (one, other)]
    if all(units) and units[0].lower() != units[1].lower() and not cf.is_time(one):
        raise InputError(
            f"{name!r} is in {units[1]} in {second}, but in {units[0]} in {first}. Give the files one unit."
        )


def _check_grids(datasets: Mapping[Path, xr.Dataset], dim: Hashable) -> None:
    places: dict[Hashable, tuple[Path, xr.Variable]] = {}
    for file, dataset in datasets.items():
        if any(map(cf.is_index, dataset.variables.values())):
            raise InputError(f"{file} holds ragged arrays, which are not joined. Fill it by itself.")
        for name, source in dataset.variables.items():
            is_place = name in dataset.coords or source.attrs.get("standard_name") in (
                "latitude",
                "longitude",
            )
            if not is_place or name == dim or dim in source.dims or cf.is_time(source):
                continue
            if name not in places:
                places[name] = file, source.compute()
            elif not _same_places([places[name][1].values, source.values]):
                raise InputError(
                    f"{file} has other {name} than {places[name][0]}. Put the files on one grid."
                )


def _same_places(pair: Sequence[np.ndarray]) -> bool:
    """To the precision of single floats, which one release of a product may have and the next not."""
    one, other = pair
    if one.shape != other.shape or not {one.dtype.kind, other.dtype.kind} <= set("iuf"):
        return np.array_equal(one, other)
    slack = 3e-7 * np.nanmax(np.abs(one), initial=0) * ("f" in (one.dtype.kind, other.dtype.kind))
    return np.allclose(one, other, rtol=0, atol=slack, equal_nan=True)
