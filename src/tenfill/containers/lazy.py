"""Tell data that Dask holds, and look at a little of it, without importing Dask."""

from typing import Any

import array_api_compat as compat
import numpy as np

from tenfill.arrays import Array
from tenfill.containers.hints import unwrap

_GLIMPSED_CHUNKS = 6


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask array, or an xarray object that holds one."""
    data, _ = unwrap(data)
    if hasattr(data, "data_vars"):
        return any(variable.chunks for variable in data.data_vars.values())
    return compat.is_dask_array(data) or (hasattr(data, "dims") and bool(getattr(data, "chunks", None)))


def glimpse(array: Array) -> np.ndarray:
    """All of an array in memory. Of a Dask array, the cells of a few chunks along its diagonal."""
    if not compat.is_dask_array(array):
        return array
    places = np.outer(np.arange(0.5, _GLIMPSED_CHUNKS) / _GLIMPSED_CHUNKS, array.numblocks).astype(int)
    cells: Any = np.concatenate([array.blocks[tuple(at)].ravel() for at in np.unique(places, axis=0)])
    return cells.compute()
