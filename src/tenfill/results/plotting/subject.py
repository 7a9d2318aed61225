"""A variable as a report sees it, and the cells that are cut from it to be drawn."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfill.arrays import Array, to_host
from tenfill.containers.cube import Cube
from tenfill.containers.lazy import is_lazy
from tenfill.errors import InputError
from tenfill.kinds.circular import Angle, Category
from tenfill.kinds.number import Number
from tenfill.plan.jobs import Entry
from tenfill.plan.limits import Limits
from tenfill.results.audits import Audit
from tenfill.results.plotting.rulers import ruler

Index = tuple[int | slice, ...]


@dataclass(frozen=True)
class Cut:
    """Some cells in the user's units, with NaN where there is nothing to draw. They may still be lazy."""

    given: Array
    fills: Array  # only at the gaps that were filled
    wanted: Array
    error: Array | None

    @property
    def filled(self) -> Array:
        return np.where(self.wanted, self.fills, self.given)

    def __getitem__(self, index: Any) -> "Cut":
        return Cut(*(x if x is None else x[index] for x in vars(self).values()))

    def holding(self, part: slice, solved: "Cut") -> "Cut":
        """With the fills of that part, where it had none."""
        fills, error = self.fills.copy(), None if solved.error is None else np.full_like(self.fills, np.nan)
        fills[part] = solved.fills
        if error is not None:
            error[part] = solved.error
        return replace(self, fills=fills, error=error)


@dataclass(frozen=True)
class Subject:
    entry: Entry
    filled: Array | None  # None if the fills would cost too much to find
    std: Array | None
    audit: Audit | None  # None if it had nothing to fill

    @property
    def cube(self) -> Cube:
        return self.entry.cube

    @property
    def units(self) -> str:
        return self.entry.variable.units

    def kind(self, place: Mapping[int, int]) -> Number:
        """That of the quantity at this place."""
        kind = self.audit.kind(place) if self.audit else Number()
        named = {"angle": Angle(), "category": Category()}.get(self.entry.variable.kind, kind)
        return kind if type(kind) is type(named) else named

    def name_at(self, place: Mapping[int, int]) -> str:
        """That of the quantity at this place."""
        name, unlike = self.entry.variable.name, self.audit.unlike if self.audit else ()
        places = [ruler(self.cube, axis).name_of(place.get(axis, 0)) for axis in unlike]
        return ", ".join(places if name is None else [str(name), *places])

    def limited(self, limits: Limits) -> "Subject":
        return replace(self, entry=replace(self.entry, limits=limits))

    def without_fills(self) -> "Subject":
        return replace(self, filled=None, std=None)

    def cut(self, index: Index) -> Cut:
        storage = self.entry.variable.storage
        given, wanted = real(self.entry.floats[index]), on_host_or_lazy(self.entry.cells.wanted[index])
        fills = given if self.filled is None else real(self.filled[index])
        fills = storage.unpack(fills) if storage.packed else fills
        error = None if self.std is None else np.where(wanted, real(self.std[index]), given * 0)
        return Cut(given, np.where(wanted, fills, np.nan), wanted, error)


def by_axis(cube: Cube, at: Mapping[int | str, int]) -> dict[int, int]:
    shape, positions = cube.shape, {}
    for key, position in at.items():
        axis = cube.names.index(key) if key in cube.names else key
        if not (
            isinstance(axis, int) and -len(shape) <= axis < len(shape) and position in range(shape[axis])
        ):
            sizes = ", ".join(f"{name}: {length}" for name, length in zip(cube.names, shape, strict=True))
            raise InputError(
                f"There is no slice at {key!r} = {position!r}. The axes and lengths are {sizes}."
            )
        positions[axis % len(shape)] = int(position)
    if len(positions) == len(shape):
        raise InputError("That is one cell, which cannot be drawn. Leave an axis free.")
    return positions


def on_host_or_lazy(array: Array) -> Array:
    return array if is_lazy(array) else to_host(array)


def loaded(*things: Any) -> tuple[Any, ...]:
    """With all that is lazy in them computed together, so that what they share is read or solved once."""
    return sys.modules["dask"].compute(*things) if "dask" in sys.modules else things


def real(array: Array) -> Array:
    """Floating numbers to draw: of complex ones, their magnitudes."""
    array = on_host_or_lazy(array)
    return (
        np.abs(array) if array.dtype.kind == "c" else array.astype(np.promote_types(array.dtype, np.float32))
    )
