"""What the names of axes, and the user's `axes=`, say about them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tenfill.containers.cube import Cube
from tenfill.containers.names import words
from tenfill.errors import InputError
from tenfill.problem import Axis

Axes = str | Sequence[str | None] | Mapping[Any, str]

_KINDS = ("unknown", "ordered", "unordered", "variables")
_TIMES = {"t", "time", "times", "date", "datetime", "timestamp"}
_PLACES = {"x", "y", "z", "lat", "latitude", "lon", "longitude", "depth", "height", "level", "altitude"}
_STEPS = {"row", "column", "frame", "wavelength", "frequency", "year", "month", "week", "day", "hour"}


def is_time(name: Hashable) -> bool:
    parts = words(name)
    return "time" in parts or "".join(parts) in _TIMES


def named(name: Hashable) -> Axis:
    """The axis that a kind, or a customary name, stands for."""
    word = str(name).lower()
    if word in _KINDS:
        return Axis(word)  # type: ignore[arg-type]
    if word == "variable":
        return Axis("variables")
    return Axis("ordered" if is_time(name) or word in _PLACES | _STEPS else "unknown")


def declare(cubes: Sequence[Cube], axes: Axes | None) -> Sequence[Cube]:
    """Apply `axes=`: a name or kind for each axis in turn, or a mapping for some of them."""
    if axes is None:
        return cubes
    if isinstance(axes, Mapping):
        known = {key for cube in cubes for index in range(len(cube.axes)) for key in _keys(cube, index)}
        if strangers := [key for key in axes if key not in known]:
            names = ", ".join(dict.fromkeys(name for cube in cubes for name in cube.names))
            raise InputError(f"There is no axis {strangers[0]!r}. Name one of: {names}.")
        return [_declare(cube, axes) for cube in cubes]
    listed = axes.replace(",", " ").split() if isinstance(axes, str) else list(axes)
    for cube in cubes:
        if len(cube.axes) != len(listed):
            raise InputError(
                f"{len(listed)} axes are named, but the data has {len(cube.axes)}: {', '.join(cube.names)}. "
                "Name each, or give a mapping from some of them."
            )
    return [_declare(cube, dict(enumerate(listed))) for cube in cubes]


def _keys(cube: Cube, index: int) -> tuple[Any, ...]:
    return index, index - len(cube.axes), cube.names[index]


def _declare(cube: Cube, said: Mapping[Any, str | None]) -> Cube:
    axes, names, time = list(cube.axes), list(cube.names), cube.time
    for index, axis in enumerate(cube.axes):
        word = next((said[key] for key in _keys(cube, index) if key in said), None)
        if word is None:
            continue
        if word in _KINDS or named(word).kind != "unknown":
            kind = named(word).kind
            axes[index] = Axis(kind, axis.positions if kind == "ordered" else None)
            if index == time and kind != "ordered":
                time = None
        if word not in _KINDS:
            names[index] = str(word)
        if is_time(word):
            time = index
    if time != cube.time:
        cube = replace(cube, time=time, times=None, folding=None)
    return replace(cube, axes=tuple(axes), names=tuple(names))
