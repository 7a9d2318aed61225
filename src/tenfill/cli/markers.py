"""The values of --missing: numbers and words, for every variable or as NAME=VALUE for one."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Marker:
    text: str
    name: str | None
    value: int | float | str

    @property
    def is_word(self) -> bool:
        return isinstance(self.value, str) and self.value != "none"

    @property
    def words(self) -> tuple[str, ...]:
        """What it may mean in a table's text. A word such as <=0.5 has the sign of NAME=VALUE too."""
        return (self.text,) * (self.name is not None) + (str(self.value),) * self.is_word

    def among(self, names: Collection[str]) -> "Marker":
        """Taken whole as a word, if what it starts with cannot be a name."""
        if self.name is None or self.name in names or any(map(str.isalnum, self.name)):
            return self
        return Marker(self.text, None, self.text)


def marker(text: str) -> Marker:
    name, _, value = text.rpartition("=")
    return Marker(text, name or None, _value(value if name else text))


def _value(text: str) -> int | float | str:
    if text.lower() == "none":
        return "none"
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(text)  # a float cannot hold every int64
    except ValueError:
        if "." in text and Path(text).is_file():
            raise ValueError(f"{text} is a file. For a file of gaps, use --gaps.") from None
        return text  # a word in a table
