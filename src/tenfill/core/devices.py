"""Moves between the host and a device."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from tenfill.arrays import Array, moved_to, to_host
from tenfill.errors import InputError
from tenfill.numerics.device import on_device_of
from tenfill.problem import Problem

Answer = TypeVar("Answer")


def solve_on(device: Any, solve: Callable[[Problem], Answer], problem: Problem) -> Answer:
    """Solve on that device, and bring the arrays of the answer, a dataclass, back to the problem's."""
    move = mover(device)
    moved = replace(problem, values=move(problem.values), wanted=move(problem.wanted))
    with on_device_of(moved.values):
        answer: Any = solve(moved)
    arrays = {name: value for name, value in vars(answer).items() if getattr(value, "shape", ())}
    return replace(answer, **{name: moved_to(array, problem.values) for name, array in arrays.items()})


def mover(device: Any) -> Callable[[Array], Array]:
    """A function that takes arrays to "cuda", "cuda:1", "cupy:0", "torch:cpu" or a torch.device."""
    if device is None:
        return lambda array: array
    name = str(device)
    if name == "cpu":
        return to_host
    with_cupy = name.startswith("cupy") or (name.startswith("cuda") and not find_spec("torch"))
    library = "cupy" if with_cupy else "torch"
    if not find_spec(library):
        raise InputError(f"The device {name!r} needs PyTorch or CuPy. Install one, or leave the device out.")
    module = import_module(library)
    try:
        if with_cupy:
            with module.cuda.Device(int(name.partition(":")[2] or 0)):
                anchor = module.empty(1)
        else:
            anchor = module.empty(0, device=name.removeprefix("torch:"))
    except (AssertionError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Name another, or none.") from error
    return lambda array: moved_to(array, anchor)
