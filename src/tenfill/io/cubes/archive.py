"""Files of several named arrays without labels: which arrays are data, and names for companions."""

from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import numpy as np

from tenfill.containers.bare import Bare
from tenfill.containers.hints import Spared
from tenfill.containers.lazy import glimpse, is_lazy
from tenfill.containers.names import is_label
from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Update


def choose(path: Path, arrays: Mapping[str, np.ndarray], options: ReadOptions) -> dict[str, np.ndarray]:
    """The arrays that the user named, or else all but scalars, masks, coordinates and labels."""
    arrays = {name: array for name, array in arrays.items() if array.dtype.kind in "biufc" and array.size}
    if not arrays:
        raise InputError(f"{path} holds no array of numbers. Save the data as a plain numeric array.")
    if options.variables is not None:
        for name in options.variables:
            if name not in arrays:
                raise InputError(
                    f"{path} has no numeric array named {name}. Choose from: {', '.join(arrays)}"
                )
        return {name: arrays[name] for name in options.variables}
    data = {name: array for name, array in arrays.items() if _is_data(name, array)}
    return data or {name: array for name, array in arrays.items() if array.size > 1} or arrays


def spare(arrays: Mapping[str, np.ndarray], parts: Container[str]) -> list[Spared]:
    """The other arrays that could have gaps."""
    return [
        Spared(name, "not_named", Bare(array).cubes[0].variables[0])
        for name, array in arrays.items()
        if name not in parts and array.dtype.kind in "iufc" and array.size > 1
    ]


def companions(updates: Mapping[str, Update], taken: Container[str]) -> Iterator[tuple[str, np.ndarray]]:
    for part, update in updates.items():
        for name, array in update.companions.items():
            yield free_name(f"{part}_{name}", taken), array if is_lazy(array) else np.asarray(array)


def field_companions(
    updates: Mapping[str, Update], taken: Container[str]
) -> Iterator[tuple[str, np.ndarray]]:
    """The companions of a struct's field lie outside the struct, where a name cannot have a dot."""
    return companions({name.replace(".", "_"): update for name, update in updates.items()}, taken)


def free_name(name: str, taken: Container[str]) -> str:
    """A companion never replaces what the file already holds."""
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _is_data(name: str, array: np.ndarray) -> bool:
    if array.size == 1 or is_label(name, np.asarray(glimpse(array))):
        return False
    if array.size > max(array.shape) or array.dtype.kind == "c":
        return True
    # A vector of integers holds labels, and one that only rises or only falls is a coordinate.
    steps = np.diff(glimpse(array).ravel())
    return array.dtype.kind == "f" and not ((steps > 0).all() or (steps < 0).all())
