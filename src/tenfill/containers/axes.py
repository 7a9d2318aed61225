"""What the user's `axes=` says about the axes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tenfill.containers.cube import Cube
from tenfill.containers.names import KINDS, is_time, named, words
from tenfill.errors import InputError
from tenfill.problem import Axis

Axes = str | Sequence[str | None] | Mapping[Any, str]


def with_wrap(axis: Axis, name: Hashable, positions: np.ndarray, units: object = None) -> Axis:
    """It wraps if it is in degrees, and its even steps go once round."""
    degrees = str(units).startswith("degree") or not {"lon", "longitude"}.isdisjoint(words(name))
    if not degrees or axis.positions is not None or len(positions) < 4 or positions.dtype.kind not in "iuf":
        return axis
    step = (positions[-1] - positions[0]) / (len(positions) - 1)
    return replace(axis, wraps=bool(-0.5 < len(positions) - 360 / step < 1.5))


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
        if word in KINDS or named(word).kind != "unknown":
            kind = named(word).kind
            axes[index] = replace(axis, kind=kind) if kind == "ordered" else Axis(kind)
            if index == time and kind != "ordered":
                time = None
        if word not in KINDS:
            names[index] = str(word)
        if is_time(word):
            time = index
    if time != cube.time:
        cube = replace(cube, time=time, times=None, folding=None)
    return replace(cube, axes=tuple(axes), names=tuple(names))
