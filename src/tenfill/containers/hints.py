"""What the reader of a file knows that the data it returns cannot say."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # NumPy would slow the command's --help
    from tenfill.containers.cube import Coordinate, Storage, Variable


@dataclass(frozen=True)
class Spared:
    """Data that is not filled, whose gaps are still counted."""

    name: Hashable
    reason: str  # one of those that `results.wording` explains
    cells: "Variable | Any"  # numbers, among which the user's markers are gaps too; or booleans, True at gaps


@dataclass(frozen=True)
class Hints:
    # What the file can hold, by the name of a column, or under None for a bare array.
    storage: Mapping[Hashable, "Storage"] = field(default_factory=dict)
    absent: Any = None  # True where a bare array has a cell that the file has not
    spacers: Any = None  # True at the rows of a table that are wholly empty, which may be only layout
    gap_words: tuple[str, ...] = ()  # what stands for a gap in a column of text
    computed: tuple[Hashable, ...] = ()  # columns that must stay as they are, such as formulas
    keys: tuple[Hashable, ...] | None = None  # the key columns, where the file names them
    spared: Sequence[Spared] = ()  # the rest of the file
    times: Any = None  # increasing dates or numbers along the last axis of a bare array, if that is time
    # By variable, the steps of time whose gaps are neither filled nor counted, such as those of the history.
    unasked: Mapping[Hashable, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # for the summary
    coordinates: Mapping[int, "Coordinate"] = field(default_factory=dict)  # of the axes of a bare array

    @staticmethod
    def bare(storage: "Storage") -> "Hints":
        return Hints({None: storage})


NO_HINTS = Hints()


@dataclass(frozen=True)
class Hinted:
    """Accepted wherever the data is. Results come in the type of `data`."""

    data: Any
    hints: Hints

    def compute(self) -> "Hinted":
        return Hinted(self.data.compute(), self.hints)


def unwrap(data: Any) -> tuple[Any, Hints]:
    return (data.data, data.hints) if isinstance(data, Hinted) else (data, NO_HINTS)
