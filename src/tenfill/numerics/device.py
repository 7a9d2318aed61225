"""What an array library may have been told by its user, and the solver cannot work under."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

import array_api_compat as compat

from tenfill.arrays import Array
from tenfill.threads import Shared

_waking = threading.Lock()


@contextmanager
def on_device_of(x: Array) -> Iterator[None]:
    """Let this thread work on arrays like x, in their full precision. All settings are put back after.

    Singular values come from Gram matrices, so products with 8 or 11 bits spoil a fill. The error that is
    told would not show it, since it is measured on the host.
    """
    with ExitStack() as stack:
        if compat.is_torch_array(x):
            torch = sys.modules["torch"]
            if x.is_cuda:
                with _waking:
                    _wake(x.device)
            with suppress(RuntimeError):  # from a device that has no autocast
                stack.enter_context(torch.autocast(x.device.type, enabled=False))
            stack.enter_context(_whole_products)
        elif compat.is_cupy_array(x):
            stack.enter_context(x.device)
            # CuPy would otherwise return what a failed factorisation left behind.
            stack.enter_context(import_module("cupyx").errstate(linalg="raise"))
        yield


@cache
def _wake(device: Any) -> None:
    """PyTorch loads its CUDA linear algebra at the first call, which fails if two threads make it at once."""
    torch = sys.modules["torch"]
    torch.linalg.eigh(torch.eye(2, dtype=torch.float64, device=device))


@contextmanager
def _without_tf32() -> Iterator[None]:
    """PyTorch has one switch for all backends, and from 2.9 one for each, which must agree with it."""
    torch = sys.modules["torch"]
    backends: list[Any] = [getattr(x, "matmul", None) for x in (torch.backends.cuda, torch.backends.mkldnn)]
    own = [(each, each.fp32_precision) for each in backends if hasattr(each, "fp32_precision")]
    overall = "highest"
    with suppress(RuntimeError):  # it cannot be read once the newer switches have been used
        overall = torch.get_float32_matmul_precision()
    if overall != "highest":
        torch.set_float32_matmul_precision("highest")
    for backend, _ in own:
        backend.fp32_precision = "ieee"
    try:
        yield
    finally:
        if overall != "highest":
            torch.set_float32_matmul_precision(overall)
        for backend, precision in own:
            backend.fp32_precision = "none"  # which inherits, as it may have done before
            if backend.fp32_precision != precision:
                backend.fp32_precision = precision


_whole_products = Shared(_without_tf32)
