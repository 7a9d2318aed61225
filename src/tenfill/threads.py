"""One pool of threads for all the work, each with a single-threaded BLAS."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController, threadpool_limits

from tenfill.errors import InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class _Pool(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count, "tenfill")
        self.count, self.closing = count, False


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)
_alone: ContextVar[bool] = ContextVar("alone", default=False)


class Shared:
    """A process-wide setting, which the first call in makes and the last one out undoes."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self.setting, self.made = setting, ExitStack()
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.made.enter_context(self.setting())
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.made.close()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with _any_thread():
        limit = _controller().limit(limits=1, user_api="blas")
    try:
        yield
    finally:
        with _any_thread():
            limit.restore_original_limits()


@contextmanager
def _any_thread() -> Iterator[None]:
    """From version 3.8, threadpoolctl ignores every thread but the first that set OpenBLAS's limit."""
    release = getattr(OpenBLASController, "clear_controlling_thread", lambda force: None)
    release(force=True)
    yield
    release(force=True)


_serial_blas = Shared(_one_blas_thread)
_controller = cache(ThreadpoolController)


def openmp() -> AbstractContextManager[object]:
    """Limits a library's OpenMP threads: to one in a worker, and else to as many as there are workers."""
    pool = _pool.get()
    return threadpool_limits(1 if pool is None or _in_worker.get() else pool.count, "openmp")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(count: int | None = None) -> Iterator[None]:
    """Run the enclosed work on this many threads. None keeps an enclosing choice, or takes every core."""
    if count is not None and count < 1:
        raise InputError(f"workers is {count}. Give 1 or more, or leave it out to use every core.")
    if count is None and _pool.get() is not None:
        yield
        return
    pool = _Pool(count or cores())
    token = _pool.set(pool)
    with _serial_blas:
        try:
            yield
        finally:
            _pool.reset(token)
            pool.closing = True  # after Ctrl-C, running tasks stop at their next call of `each`
            pool.shutdown(cancel_futures=True)


@contextmanager
def alone(needed: bool = True) -> Iterator[None]:
    """Keep the enclosed work on this thread, as a device's must be: its stream and modes are the thread's."""
    token = _alone.set(needed)
    try:
        yield
    finally:
        _alone.reset(token)


def each(function: Callable[[Item], Answer], items: Iterable[Item], host: bool = False) -> list[Answer]:
    """Map over the pool. Calls may nest: a worker does whatever of its own items no idle one has taken.

    `host` promises that the function touches no device, so that it is shared out even under `alone`.
    """
    return list(in_turn(function, items, host))


def in_turn(
    function: Callable[[Item], Answer], items: Iterable[Item], host: bool = False
) -> Iterator[Answer]:
    """As `each`, but it hands each answer over as soon as it is next, and keeps none."""
    pool, items = _pool.get(), list(items)
    if pool is not None and pool.closing:
        raise KeyboardInterrupt
    if pool is None or min(pool.count, len(items)) < 2 or (_alone.get() and not host):
        yield from (function(item) for item in items)
        return

    calls = [partial(function, item) for item in items]

    def task(index: int) -> Answer:
        _in_worker.set(True)
        _alone.set(False)
        return calls[index]()

    futures = {index: pool.submit(copy_context().run, task, index) for index in range(len(calls))}
    own = {}
    if _in_worker.get():
        own = {i: calls[i]() for i in reversed(range(len(calls))) if futures[i].cancel()}
    for index in range(len(calls)):
        yield own.pop(index) if index in own else futures.pop(index).result()
    calls.clear()  # cancelled tasks stay in the queue, and would keep their arrays alive
