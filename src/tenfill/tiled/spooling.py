"""Lazy data computed once and kept on disk, for a writer that asks for it a chunk at a time.

A chunk needs every tile that it touches, so each tile's work would otherwise be done many times over.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import dask.array as da
import numpy as np

from tenfill.numerics.tiles import TILE
from tenfill.tiled.running import Run, scheduling


@contextmanager
def spooled(data: Any, given: Any, run: Run, workers: int | None) -> Iterator[Any]:
    """A Dask array, or a Dataset. Its variables that are those of `given` stay as they are."""
    is_dataset = hasattr(data, "data_vars")
    arrays = {None: data}
    if is_dataset:
        lazy = {name: x.data for name, x in data.items() if x.chunks}
        arrays = {name: x for name, x in lazy.items() if x.name != getattr(given[name].data, "name", None)}
    Path(run.folder).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=Path(run.folder).absolute()) as folder:
        stems = {name: f"{folder}/{at}" for at, name in enumerate(arrays)}
        with scheduling(run, workers, TILE) as (get, _):
            saves = [
                x.map_blocks(_save, stems[name], chunks=(1,) * x.ndim, meta=np.empty((0,) * x.ndim))
                for name, x in arrays.items()
            ]
            dask.compute(saves, scheduler=get)
        kept = {
            name: da.map_blocks(partial(_load, stems[name]), chunks=x.chunks, meta=x._meta)
            for name, x in arrays.items()
        }
        yield data.assign({n: data[n].copy(data=x) for n, x in kept.items()}) if is_dataset else kept[None]


def _save(chunk: np.ndarray, stem: str, block_id: tuple[int, ...] = ()) -> np.ndarray:
    masks = [np.ma.getmaskarray(chunk)] * np.ma.isMaskedArray(chunk)
    np.savez(f"{stem}{block_id}.npz", np.ma.getdata(chunk), *masks)
    return np.empty((1,) * chunk.ndim)


def _load(stem: str, block_id: tuple[int, ...] = ()) -> np.ndarray:
    with np.load(f"{stem}{block_id}.npz") as arrays:
        values, *masks = arrays.values()
    return np.ma.MaskedArray(values, *masks) if masks else values
