"""What the reader of a file knows that the data it returns cannot say."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # NumPy would slow the command's --help
    from tenfill.containers.cube import Storage


@dataclass(frozen=True)
class Hints:
    # What the file can hold, by the name of a column, or under None for a bare array.
    storage: Mapping[Hashable, "Storage"] = field(default_factory=dict)
    day_first: bool | None = None  # whether 01/02/2020 is in February
    computed: tuple[Hashable, ...] = ()  # columns that must stay as they are, such as formulas
    keys: tuple[Hashable, ...] | None = None  # the key columns, where the file names them

    @staticmethod
    def bare(storage: "Storage") -> "Hints":
        return Hints({None: storage})


@dataclass(frozen=True)
class Hinted:
    """Accepted wherever the data is. Results come in the type of `data`."""

    data: Any
    hints: Hints

    def compute(self) -> "Hinted":
        return Hinted(self.data.compute(), self.hints)


def unwrap(data: Any) -> tuple[Any, Hints]:
    return (data.data, data.hints) if isinstance(data, Hinted) else (data, Hints())
