"""Where tiles are solved, and how many at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import dask.threaded
import psutil

from tenfill.errors import InputError
from tenfill.threads import cores

QUEUED = 8  # tiles in a batch for each that runs, so that few threads idle at its end
# Measured peaks, rounded up: the libraries and the sample, and each cell of a running tile with its queue.
_BASE_BYTES, _CELL_BYTES = 400e6, 200


@dataclass(frozen=True)
class Run:
    """Solve the tiles at once rather than lazily. None of this changes the answer.

    Attributes:
        folder: Finished tiles are kept here, and the result reads them. Delete it when you have saved that.
        memory: Bytes that limit how many tiles run at once on this machine. By default, what is free.
        scheduler: The address of a dask.distributed cluster whose workers see the data and the folder.
    """

    folder: str | PathLike[str]
    memory: float | None = None
    scheduler: str | None = None

    def threads(self, workers: int | None, cells: int) -> int:
        """How many tiles of this many cells run at once."""
        memory = psutil.virtual_memory().available if self.memory is None else self.memory
        return max(1, min(workers or cores(), int((memory - _BASE_BYTES) // (cells * _CELL_BYTES))))


@contextmanager
def scheduling(run: Run, workers: int | None, cells: int) -> Iterator[tuple[Callable[..., Any], int]]:
    """A Dask scheduler, and the number of its threads."""
    if run.scheduler is None:
        threads = run.threads(workers, cells)
        yield partial(dask.threaded.get, num_workers=threads), threads
        return
    from distributed import Client
    from distributed.comm import resolve_address

    try:
        client = Client(resolve_address(run.scheduler), set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {run.scheduler}. Check the address.") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The cluster at {run.scheduler} has no workers. Start some first.")
        yield client.get, threads
