"""What every kind of data offers: variables on dense grids, and the way back to the user's type."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np

from tenfill.arrays import Array
from tenfill.containers.hints import Spared
from tenfill.problem import Axis


@dataclass(frozen=True)
class Storage:
    """What a variable can hold once it is saved. A stored number means `number * scale + offset`."""

    dtype: np.dtype | None = None  # of the stored numbers, where it is not that of the values
    scale: float = 1.0
    offset: float = 0.0
    markers: tuple[float, ...] = ()  # stored numbers that no fill may equal, as they mean "missing"
    valid: tuple[float, float] = (-np.inf, np.inf)  # least and greatest stored number
    packed: bool = False  # the values are still the stored numbers

    def unpack(self, stored: Array) -> Array:
        return stored if (self.scale, self.offset) == (1, 0) else stored * self.scale + self.offset

    def pack(self, meant: Array) -> Array:
        return meant if (self.scale, self.offset) == (1, 0) else (meant - self.offset) / self.scale


def range_of(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "b":
        return 0.0, 1.0
    if dtype.kind not in "iu":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    ends = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    # As a float, the greatest 64-bit integer rounds up and out of its type.
    return ends if dtype.itemsize < 8 else (math.nextafter(ends[0], 0), math.nextafter(ends[1], 0))


@dataclass(frozen=True)
class Variable:
    name: Hashable  # unique in its container; None for a bare array
    values: Array  # on the cube's grid, in its own dtype; NaN marks a gap; never written to
    gaps: Array = None  # True at any further gaps, whatever `values` holds there
    storage: Storage = field(default_factory=Storage)
    units: str = ""
    kind: str = ""  # of value, where the user or the attributes name one
    # Flags are numbers that are declared to mean labels. Codes stand for labels that are no numbers.
    holds: Literal["numbers", "flags", "codes"] = "numbers"
    unasked: np.ndarray | None = None  # True where cells only inform the others; it broadcasts
    labels: Sequence[Any] = ()  # what each code stands for

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def title(self) -> str:
        return "The data" if self.name is None else repr(str(self.name))

    def __getitem__(self, block: tuple[slice, ...]) -> "Variable":
        gaps = None if self.gaps is None else self.gaps[block]
        unasked = None if self.unasked is None else np.broadcast_to(self.unasked, self.values.shape)[block]
        return replace(self, values=self.values[block], gaps=gaps, unasked=unasked)


@dataclass(frozen=True)
class Coordinate:
    """Where each slice of an axis lies, for pictures."""

    values: np.ndarray
    units: str = ""
    title: str = ""  # if the axis's own name does not say what it is

    def __getitem__(self, part: slice | np.ndarray) -> "Coordinate":
        return replace(self, values=self.values[part])


@dataclass(frozen=True)
class Folding:
    """A time axis laid out on new axes, such as day x hour. Slots with no timestamp stay empty."""

    shape: tuple[int, ...]
    slots: np.ndarray  # for each timestamp, its own flat (C order) index into `shape`
    axes: tuple[Axis, ...]
    names: tuple[str, ...]

    def __getitem__(self, part: slice) -> "Folding":
        """The whole cycles that these timestamps lie in."""
        slots, cycle = self.slots[part], math.prod(self.shape[1:])
        first, last = int(slots[0]) // cycle, int(slots[-1]) // cycle
        shape, axes = (last - first + 1, *self.shape[1:]), (self.axes[0][first : last + 1], *self.axes[1:])
        return Folding(shape, slots - first * cycle, axes, self.names)


@dataclass(frozen=True)
class Cube:
    """Variables on one grid, which are filled together. Time is one axis here, not yet folded."""

    variables: tuple[Variable, ...]
    axes: tuple[Axis, ...]
    names: tuple[str, ...]  # of the axes
    time: int | None = None  # the axis that series run along: for max_gap and never-observed series
    times: np.ndarray | None = None  # monotonic datetime64 or timedelta64 along that axis, in UTC
    folding: Folding | None = None  # of that axis
    absent: Array | None = None  # True where the data has no cell: neither observed nor a gap
    context: tuple[Variable, ...] = ()  # further variables that every method learns from, and none fills
    static: bool = False  # lacks the time axis that other cubes have, so its gaps were never observed
    coordinates: Mapping[int, Coordinate] = field(default_factory=dict)  # of the axes that have any
    unplaced: np.ndarray | None = None  # True where a coordinate is missing, as in padding; it broadcasts

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.variables[0].values.shape)

    @property
    def is_snapshot(self) -> bool:
        """Whether its time axis has one step, which cannot show what was never observed."""
        return self.time is not None and self.shape[self.time] == 1

    def __getitem__(self, block: tuple[slice, ...]) -> "Cube":
        along_time = block[self.time or 0]
        return replace(
            self,
            variables=tuple(variable[block] for variable in self.variables),
            axes=tuple(axis[part] for axis, part in zip(self.axes, block, strict=True)),
            times=None if self.times is None else self.times[along_time],
            folding=self.folding and self.folding[along_time],
            absent=None if self.absent is None else self.absent[block],
            unplaced=None if self.unplaced is None else np.broadcast_to(self.unplaced, self.shape)[block],
            context=tuple(variable[block] for variable in self.context),
            coordinates={axis: at[block[axis]] for axis, at in self.coordinates.items()},
        )


@dataclass(frozen=True)
class Change:
    values: Array  # like the variable's values, and equal to them outside `where`
    where: Array


@dataclass(frozen=True)
class Roles:
    """What the user says of variables, whether or not they are filled."""

    ignored: Collection[Hashable] = ()
    categories: Collection[Hashable] = ()


class Container(Protocol):
    """The user's data, opened. Mappings are keyed by variable name, and arrays are on the cube's grid."""

    labelled: bool  # whether series that were never observed stay empty

    @property
    def cubes(self) -> Sequence[Cube]: ...

    @property
    def facts(self) -> Mapping[str, Any]:
        """For the summary, fit for JSON: {"absent_rows": 12, "not_filled": ["flag"]}."""

    def spared(self) -> Iterable[Spared]:
        """All that lies outside the cubes' variables."""

    def covariates(self, cube: Cube) -> Iterable[Variable]:
        """What may inform a cube besides its context, on its grid: categories, coordinates and so on."""

    def align(self, cells: Any, cube: Cube, variable: Variable) -> Array | None:
        """A `skip=`, `only=` or `missing=` array, or a variable's name, as booleans (non-zero, not NaN).

        The answer broadcasts to the cube's shape, or is None if it speaks only of other variables.
        What fits nothing raises InputError.
        """

    def replace(self, changes: Mapping[Hashable, Change]) -> Any:
        """A copy of the data with these cells changed, and no longer marked as gaps. All else is kept."""

    def label(self, arrays: Mapping[Hashable, Array]) -> Any:
        """New arrays (flags, errors), one for every variable, in their own dtype with the data's labels."""
