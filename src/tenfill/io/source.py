"""What every family of formats provides: a module with `read(path, options) -> Source`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tenfill.containers.hints import Hinted, Hints, Spared

Data = Any  # an array, a masked array, an xarray Dataset or a pandas DataFrame


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file. A family ignores what does not apply to it."""

    variables: tuple[str, ...] | None = None  # names that will be filled; None means all
    ignored: tuple[str, ...] = ()  # names whose cells need not make sense
    missing: float | None = None  # a value that marks gaps, which no colour that GIF gives a fill may hold
    lazy_above: int | None = None  # NetCDF and Zarr of more cells than this come as Dask arrays
    sheet: str | None = None
    decimal: str | None = None  # "." or ",", where a table's numbers could be read with either
    markers: tuple[str, ...] = ()  # words that mean "missing" in a table, besides the usual ones
    day_first: bool | None = None  # of dates in the names of files


@dataclass(frozen=True)
class Update:
    """New values for one part, in the container that was read."""

    values: Data
    # Containers like `values`, to be stored beside them under a name such as "filled" or "std".
    # A Dataset or DataFrame here holds the variables that get a companion.
    companions: Mapping[str, Data] = field(default_factory=dict)
    categories: Collection[str] = ()  # the variables whose "std" is a chance, and so not in their units


@dataclass(frozen=True)
class Member:
    """One file of a series."""

    source: "Source"
    share: Callable[[Mapping[str, Update]], Mapping[str, Update]]  # its own, of the updates of the whole


@dataclass(frozen=True)
class Source:
    """An open file."""

    # Unrelated pieces, each filled by itself: arrays of an archive, groups of a NetCDF file.
    # Most files have one, named "".
    parts: Mapping[str, Data]
    # Writes a copy of the file to a new path. Parts without an update stay as they were.
    # A series has none: its members are written.
    write: Callable[[Path, Mapping[str, Update]], None] | None = None
    # Writes one companion as a file of its own, for formats that cannot hold it inside.
    write_companion: Callable[[Path, Any], None] | None = None
    # Raises InputError if a file of this name could not keep what this one holds.
    check: Callable[[Path], None] | None = None
    # For the parts of which the file says more than their data can.
    hints: Mapping[str, Hints] = field(default_factory=dict)
    # Opens what `write` wrote for these updates. By default, it is read as any file is.
    reopen: Callable[[Path, Mapping[str, Update]], "Source"] | None = None
    # Set where a palette or codec rounds fills by a rule of its own: the axes of cells that share an entry.
    rounding: tuple[int, ...] | None = None
    spared: Sequence[Spared] = ()  # arrays and sheets that are not among the parts
    orientation: int = 1  # how the first two axes are turned for display, as EXIF numbers it
    members: Mapping[Path, Member] = field(default_factory=dict)

    def hinted(self, part: str) -> Hinted:
        """A part as the library should be given it."""
        return Hinted(self.parts[part], self.hints.get(part, Hints()))
