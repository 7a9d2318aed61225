"""The tiles of a cube, and Dask graphs that cut arrays into them and add them up again."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, product, zip_longest
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from tenfill.arrays import Array, Shape
from tenfill.containers.cube import Cube
from tenfill.numerics.tiles import TILE, Box, Grid, Index, Spans, shrunk_to

UNCUT = 4  # data of no more tiles' worth than this is one tile, and fills as it does in memory


def grid_of(cube: Cube, margins: Sequence[int] = ()) -> Grid:
    """It depends on neither the chunks nor the machine. `margins` lengthen the axes at both ends."""
    # A little under what the core solves as one, so that it does not cut a tile again and overlap twice.
    shape, budget = list(cube.shape), max(TILE * 61 // 64 // len(cube.variables), 1)
    if math.prod(shape) > UNCUT * budget:
        # A day of folded time counts as one step, so that a tile holds many days.
        cycle, time = math.prod(cube.folding.shape[1:]) if cube.folding else 1, cube.time or 0
        shape[time] = -(-shape[time] // cycle)
        whole = tuple(a for a, axis in enumerate(cube.axes) if axis.kind == "variables")
        shape = list(shrunk_to(tuple(shape), budget // cycle, whole))
        shape[time] *= cycle
    return Grid.of(tuple(n + 2 * m for n, m in zip_longest(cube.shape, margins, fillvalue=0)), tuple(shape))


def over_tiles(
    grid: Grid, functions: Mapping[Index, Callable[..., Any]], arrays: Sequence[Array], *facts: Any
) -> tuple[str, HighLevelGraph]:
    """A graph that calls each function on the facts and its tile of the arrays, keyed (name, *index)."""
    name, graph = f"tile-{uuid4().hex}", dict[Any, Task]()
    spans = [_spans(array.chunks) for array in arrays]
    for index, function in functions.items():
        blocks = [
            _gather(graph, (f"cut-{name}", n, *index), array.name, spans[n], grid[index].block, array.dtype)
            for n, array in enumerate(arrays)
        ]
        graph[(name, *index)] = Task(
            (name, *index), function, *(TaskRef(fact.key) for fact in facts), *blocks
        )
    return name, HighLevelGraph.from_collections(name, graph, [*arrays, *facts])


def added_up(grid: Grid, tiles: tuple[str, HighLevelGraph], key: Any, like: da.Array, dtype: Any) -> da.Array:
    """The sum of `tile[key, part]` over the tiles, in the chunks of `like`."""
    name, graph = f"blend-{uuid4().hex}", dict[Any, Task]()
    spans, chunks = grid.spans, _spans(like.chunks)
    for index, block in zip(np.ndindex(like.numblocks), product(*chunks), strict=True):
        _gather(graph, (name, *index), tiles[0], spans, block, dtype, key)
    source: Any = Delayed(*tiles)
    layers = HighLevelGraph.from_collections(name, graph, [source])
    return da.Array(layers, name, like.chunks, meta=np.empty((0,) * like.ndim, dtype))


def _spans(chunks: Sequence[Sequence[int]]) -> Spans:
    return [[slice(*ends) for ends in pairwise(accumulate(along, initial=0))] for along in chunks]


def _gather(
    graph: dict[Any, Task], key: Any, source: str, spans: Spans, block: Box, dtype: Any, field: Any = None
) -> TaskRef:
    """Add the tasks that make a block from those of `source` that meet it."""
    places, pieces = [], []
    for meeting in product(*map(_meeting, spans, block)):
        index, theirs, own = zip(*meeting, strict=True)
        piece = (f"piece-{key[0]}", *key[1:], *index)
        part = theirs if field is None else (field, theirs)
        graph[piece] = Task(piece, _piece, TaskRef((source, *index)), part)
        places.append(own)
        pieces.append(TaskRef(piece))
    shape = tuple(span.stop - span.start for span in block)
    graph[key] = Task(key, _sum, shape, dtype, places, *pieces)
    return TaskRef(key)


def _meeting(spans: Sequence[slice], span: slice) -> Iterator[tuple[int, slice, slice]]:
    """Each of the spans that meets this one: its number, and what they share, counted in it and in this."""
    first = bisect_right(spans, span.start, key=lambda other: other.stop)
    for at in range(first, bisect_left(spans, span.stop, key=lambda other: other.start)):
        start, stop = max(spans[at].start, span.start), min(spans[at].stop, span.stop)
        yield at, *(slice(start - origin, stop - origin) for origin in (spans[at].start, span.start))  # type: ignore[misc]


def _piece(block: Any, part: Any) -> np.ndarray:
    return np.array(block[part])  # a view would keep the whole block in memory


def _sum(shape: Shape, dtype: Any, places: Sequence[Box], *pieces: np.ndarray) -> np.ndarray:
    total = np.zeros(shape, dtype)
    for place, piece in zip(places, pieces, strict=True):
        total[place] += piece
    return total
