"""Hand arrays that are too large to read at once to Dask."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

CHUNK = 1 << 20  # cells
_MOST_CHUNKS = 20_000  # more would make the graph itself large


def chunks_for(shape: Sequence[int], stored: Sequence[int] | None) -> tuple[int, ...]:
    """Whole stored chunks, joined into blocks that are as near to cubes as they can be, as tiles are."""
    stored = stored or (1,) * len(shape)
    sides, cells = list(map(min, stored, shape)), max(CHUNK, math.prod(shape) // _MOST_CHUNKS)
    while math.prod(sides) < cells * 2 // 3 and (short := [a for a, n in enumerate(shape) if sides[a] < n]):
        axis = min(short, key=sides.__getitem__)
        sides[axis] = min(shape[axis], sides[axis] + stored[axis] * max(1, sides[axis] // stored[axis] // 4))
    return tuple(sides)


def is_large(cells: int, most: int | None) -> bool:
    return most is not None and cells > most


def chunked(dataset: Any, names: Sequence[Hashable], most: int | None) -> Any:
    """A Dataset of more than `most` cells, with these arrays in Dask."""
    variables = {name: dataset[name] for name in names}
    if not is_large(sum(x.size for x in variables.values()), most):
        return dataset
    import dask.array  # noqa: F401  # so that a missing extra is named

    def lazy(x: Any) -> Any:
        stored = next(filter(None, map(x.encoding.get, ("shards", "chunks", "chunksizes"))), None)
        return x.variable.chunk(dict(zip(x.dims, chunks_for(x.shape, stored), strict=True)))

    return dataset.assign({name: lazy(x) for name, x in variables.items()})


def in_blocks(*arrays: Any) -> Iterator[tuple[tuple[slice, ...], list[Any]]]:
    """Each block of these arrays or xarray variables, and their cells there. Without Dask there is one.

    Lazy arrays are computed together, so that what they share is read once.
    """
    lazy = {at: _bare(x) for at, x in enumerate(arrays) if getattr(x, "chunks", None)}
    if not lazy:
        yield (slice(None),) * arrays[0].ndim, list(map(_bare, arrays))
        return
    import dask
    from dask.array.core import slices_from_chunks
    from dask.optimization import cull

    first = lazy[min(lazy)]
    lazy = {at: x.rechunk(first.chunks) for at, x in lazy.items()}
    # To compute a slice, Dask would go through the whole graph again for each block.
    graph = {key: task for x in lazy.values() for key, task in x.dask.items()}
    for index, block in zip(np.ndindex(first.numblocks), slices_from_chunks(first.chunks), strict=True):
        keys = [(x.name, *index) for x in lazy.values()]
        computed = iter(dask.get(cull(graph, keys)[0], keys))
        yield block, [next(computed) if at in lazy else _bare(x[block]) for at, x in enumerate(arrays)]


def _bare(x: Any) -> Any:
    return x.data if hasattr(x, "dims") else x


def is_untouched(before: Any, after: Any) -> bool:
    """Whether a lazy xarray variable went through a fill as it was."""
    return bool(before.chunks) and after.data.name == before.data.name
