"""SEG-Y, through segyio: inline x crossline [x offset] x sample, or else shot x receiver, or else trace."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import segyio
from segyio import TraceField

from tenfill.containers.hints import Hints
from tenfill.io.patching import patch
from tenfill.io.source import ReadOptions, Source, Update

_KIND = TraceField.TraceIdentificationCode
_LIVE, _DEAD = 1, (2, 3)  # 3 is a dummy
_FORMAT_CODE = 3224  # its offset. It is small, so it shows the order of the bytes
_LAYOUTS = (
    (TraceField.INLINE_3D, TraceField.CROSSLINE_3D),
    (TraceField.INLINE_3D, TraceField.CROSSLINE_3D, TraceField.offset),
    (TraceField.FieldRecord, TraceField.TraceNumber),
)
_SPARSEST = 3  # places on a grid for each trace


def read(path: Path, options: ReadOptions) -> Source:
    with _open(path) as file:
        traces, flagged = file.trace.raw[:], np.isin(file.attributes(_KIND)[:], _DEAD)
        shape, places = _grid(file)

    def on_grid(traces: np.ndarray, dead: np.ndarray) -> np.ma.MaskedArray:
        values = np.ma.MaskedArray(np.zeros((*shape, traces.shape[1]), traces.dtype), True)
        values[places] = np.ma.MaskedArray(
            traces, np.broadcast_to(dead.reshape(len(traces), -1), traces.shape)
        )
        return values

    values = on_grid(traces, flagged | ~traces.any(axis=1))

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        stored = traces.copy()
        changed = patch(stored, values[places], updates[""].values[places])
        shutil.copyfile(path, target)
        with _open(target, "r+") as file:
            for index in np.flatnonzero(changed.any(axis=1)).tolist():
                file.trace[index] = stored[index]
                if flagged[index]:  # or other programs would pass over the fill
                    file.header[index][_KIND] = _LIVE

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        """A trace may be filled in part, or with zeros, which a fresh look could not tell."""
        with _open(target) as file:
            dead = np.isin(file.attributes(_KIND)[:], _DEAD)[:, None]
            left = np.ma.getmaskarray(updates[""].values[places])
            return replace(source, parts={"": on_grid(file.trace.raw[:], dead | left)})

    absent = np.ones((*shape, 1), bool)
    absent[places] = False
    hints = Hints(absent=np.broadcast_to(absent, values.shape) if absent.any() else None)
    source = Source({"": values}, write, hints={"": hints}, reopen=reopen)
    return source


def _open(path: Path, mode: str = "r") -> segyio.SegyFile:
    with path.open("rb") as file:
        is_little = any(file.read(_FORMAT_CODE + 1)[_FORMAT_CODE:])
    return segyio.open(path, mode, ignore_geometry=True, endian="little" if is_little else "big")


def _grid(file: segyio.SegyFile) -> tuple[tuple[int, ...], tuple[np.ndarray, ...]]:
    """The shape that the headers give the traces, and the place of each. A survey need not be a rectangle."""
    for fields in _LAYOUTS:
        numbered = (np.unique(file.attributes(field)[:], return_inverse=True) for field in fields)
        axes = [(len(numbers), places) for numbers, places in numbered if len(numbers) > 1]
        shape, places = tuple(length for length, _ in axes), tuple(places for _, places in axes)
        is_dense = bool(axes) and math.prod(shape) <= _SPARSEST * file.tracecount
        if is_dense and np.bincount(np.ravel_multi_index(places, shape)).max() == 1:
            return shape, places
    return (file.tracecount,), (np.arange(file.tracecount),)
