"""Gather, chunk by chunk, the facts that need the whole of a variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask._task_spec import convert_legacy_graph  # the public dask.task_spec lacks it
from dask.task_spec import Task

from tenfill.containers.cube import Change, Cube, Variable
from tenfill.containers.hints import Hinted, unwrap
from tenfill.errors import InputError
from tenfill.plan.gaps import in_long_outages
from tenfill.plan.jobs import Entry, Reading, Rules
from tenfill.plan.limits import Limits, write
from tenfill.plan.options import Options
from tenfill.plan.sentinels import Tally
from tenfill.tiled.graph import Box

Compute = Callable[..., tuple[Any, ...]]


@dataclass(frozen=True)
class LazyEntry(Entry):
    """Its arrays are lazy, and its limits may be."""

    def change(self, estimate: da.Array | None, everywhere: bool = False) -> Change:
        values, cells = self.variable.values, self.cells
        if estimate is None:
            return Change(values, cells.wanted)
        where = cells.wanted | cells.observed if everywhere else cells.wanted
        arrays = (array.rechunk(values.chunks) for array in (values, estimate, where))
        written = partial(_write, _hollow(self.variable))
        return Change(da.map_blocks(written, *arrays, self.limits, meta=values._meta), where)


class LazyReading(Reading):
    """With `compute`, the facts are gathered at once. Without, they are part of the graph."""

    def __init__(self, data: Any, options: Options, compute: Compute | None) -> None:
        data, hints = unwrap(data)
        if hasattr(data, "data_vars"):
            from tenfill.containers import cf

            data = data.assign(
                {
                    name: x.chunk()
                    for name, x in data.data_vars.items()
                    if not x.chunks and cf.is_numeric(x.variable)
                }
            )
        elif np.isnan(data.size):
            raise InputError("The lengths of the chunks are not known. Call compute_chunk_sizes() first.")
        super().__init__(Hinted(data, hints), options)
        self._compute = compute
        self._marks = {v.name: self.marks(v, cube) for cube in self.cubes for v in cube.variables}
        entries = [self.entry(cube, *self._marks[v.name]) for cube in self.cubes for v in cube.variables]
        tallies = [by_chunk(Tally.of, entry.floats, entry.cells.skipped) for entry in entries]
        tallies = tallies if compute else list(map(apart, tallies))
        rules = self.rules([_hollow(entry.variable) for entry in entries])
        self._limits = dask.delayed(partial(_judge, rules))(tallies)
        if compute:
            self._limits = compute(self._limits)[0]
        else:  # no tile is solved before the whole is found fit
            entries = [
                replace(e, floats=e.floats.map_blocks(_after, self._limits, meta=e.floats._meta))
                for e in entries
            ]
        self.entries = {
            entry.variable.name: LazyEntry(**vars(entry) | {"limits": self._limits[at]})
            for at, entry in enumerate(entries)
        }

    def ever(self, observed: Any, axis: int | None) -> Any:
        seen = super().ever(observed, axis)
        if isinstance(seen, np.ndarray):
            return seen
        return da.from_array(self._compute(seen)[0], seen.chunks) if self._compute else apart(seen)

    def outages(self, known: Any, axis: int, far: np.ndarray) -> Any:
        if isinstance(known, np.ndarray):
            return super().outages(known, axis, far)
        # An outage that runs off the end of this margin is too long already.
        margin = min(int(far.max()), known.shape[axis])
        along = [-1 if a == axis else 1 for a in range(known.ndim)]
        steps = da.arange(known.shape[axis], chunks=(known.chunks[axis],)).reshape(along)

        def outages(known: np.ndarray, steps: np.ndarray) -> np.ndarray:
            return in_long_outages(known, axis, far[steps.flat[0] : steps.flat[-1] + 2])

        return da.map_overlap(outages, known, steps, depth={axis: margin}, boundary="none", meta=known._meta)

    def window(self, cube: Cube, block: Box) -> list[Entry]:
        """A block of the cube's variables, in memory, and sorted as if it were all there is."""
        marks = [self._marks[variable.name] for variable in cube.variables]
        lazy = [
            (v.values[block], v.gaps[block], out if out is None else da.broadcast_to(out, cube.shape)[block])
            for v, out in marks
        ]
        part, loaded = cube[block], (self._compute or dask.compute)(*lazy)
        return [
            self.entry(part, replace(variable[block], values=values, gaps=gaps), out)
            for (variable, _), (values, gaps, out) in zip(marks, loaded, strict=True)
        ]

    def vet(self, windows: Sequence[Sequence[Entry]]) -> None:
        """If a sample looks unfit to learn from, the whole decides now rather than when it is computed."""
        tallies = [sum((Tally.of(e.floats) for e in own), Tally()) for own in zip(*windows, strict=True)]
        try:
            self.rules([entry.variable for entry in windows[0]]).judge(tallies)
        except InputError:
            dask.compute(self._limits)


def apart(fact: da.Array) -> da.Array:
    """The same under new keys, so that it reads the chunks for itself.

    Dask would otherwise hold them all until the fact is known. Its own `clone` breaks rechunked arrays.
    """
    graph, mark = convert_legacy_graph(dict(fact.dask)), uuid4().hex
    names: dict[Any, Any] = {
        key: (f"{key[0]}-{mark}", *key[1:]) if isinstance(key, tuple) else f"{key}-{mark}"
        for key, node in graph.items()
        if isinstance(node, Task) or node.dependencies - {key}
    }
    renamed = {
        names.get(key, key): node.substitute(names, key=names[key]) if key in names else node
        for key, node in graph.items()
    }
    return da.Array(renamed, f"{fact.name}-{mark}", fact.chunks, meta=fact._meta)


def by_chunk(measure: Callable[..., Any], first: da.Array, *others: da.Array | None) -> da.Array:
    """An array of objects: the measure of each chunk of these arrays.

    One task takes all that is to be known of a chunk. Dask would keep it for each further reduction.
    """
    one, meta = (1,) * first.ndim, np.empty((0,) * first.ndim, object)

    def boxed(*chunks: np.ndarray) -> np.ndarray:
        box = np.empty(one, object)
        box.fill(measure(*chunks))
        return box

    alike = (other if other is None else other.rechunk(first.chunks) for other in others)
    return da.map_blocks(boxed, first, *alike, chunks=one, meta=meta)


def _judge(rules: Rules, tallies: Sequence[np.ndarray]) -> list[Limits]:
    return rules.judge([sum(by_chunks.flat, Tally()) for by_chunks in tallies])


def _after(chunk: np.ndarray, _: Any) -> np.ndarray:
    return chunk


def _hollow(variable: Variable) -> Variable:
    """With its type but no cells, to be sent to workers."""
    return replace(variable, values=np.empty(0, variable.values.dtype), gaps=None, unasked=None)


def _write(
    variable: Variable, values: np.ndarray, estimate: np.ndarray, where: np.ndarray, limits: Limits
) -> Any:
    return write(replace(variable, values=values), limits, estimate, where)
