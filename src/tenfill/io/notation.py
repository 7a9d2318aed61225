"""Numbers as people write them in tables: 1234.5, 1.234,5, (12), 12 %."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.errors import InputError

# In lower case. Besides these, a spreadsheet's errors (#DIV/0!) are gaps.
GAP_WORDS = (
    "",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "-nan",
    "<na>",
    "null",
    "none",
    "missing",
    "?",
    ".",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
)
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv")
_MOST_DECIMALS = 6
_PREFIX, _SUFFIX = r"^[$€£¥] ?", r" ?[%€]$"


def _pattern(decimal: str, groups: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{groups} '\x{{2019}}]\d{{3}})+"
    return rf"^[+-]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers."""

    mark: str = "."
    decimals: int | None = None
    prefix: str = ""
    suffix: str = ""

    def write(self, numbers: np.ndarray) -> list[str]:
        if self.decimals is None:
            plain = map(repr, numbers.tolist())
        else:
            plain = map(f"{{:z.{self.decimals}f}}".format, numbers.tolist())
        return [self.prefix + text.replace(".", self.mark) + self.suffix for text in plain]


@dataclass(frozen=True)
class Written:
    """A column of text on its way to numbers."""

    text: pa.Array  # as the file has it
    plain: pa.Array  # with no signs but digits, marks and a leading minus; null at gaps
    fits: dict[str, np.ndarray]  # by decimal mark, the cells that are numbers under it

    @property
    def is_gap(self) -> np.ndarray:
        return flags(self.plain.is_null())

    @property
    def is_number(self) -> np.ndarray:
        return self.fits["."] | self.fits[","]

    def votes(self) -> dict[str, int]:
        """For each decimal mark, the cells that can be read with it alone."""
        return {mark: int((self.is_number & ~self.fits[other]).sum()) for mark, other in (".,", ",.")}

    def numbers(self, mark: str) -> np.ndarray:
        """NaN where a cell is not a number under this mark."""
        plain = pc.if_else(self.fits[mark], self.plain, None)
        if mark == "." and (numbers := _cast(plain)) is not None:
            return numbers
        plain = pc.replace_substring_regex(plain, rf"[^0-9a-z+\-{mark}]", "")
        return pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)

    def notation(self, mark: str, numbers: np.ndarray) -> Notation:
        example = self.text[int(self.is_number.argmax())].as_py()
        prefix, suffix = ("".join(re.findall(affix, example)) for affix in (_PREFIX, _SUFFIX))
        return Notation(mark, decimals_of(numbers), prefix, suffix)


def survey(text: pa.Array, markers: tuple[str, ...]) -> Written:
    """Find the gaps and the numbers. Give it distinct cells: patterns are slow."""
    plain = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    words = pa.array([*GAP_WORDS, *_ERRORS, *(word.lower() for word in markers)], plain.type)
    plain = pc.if_else(pc.is_in(plain, words), None, plain)
    if _cast(plain) is not None:  # the usual case, with no need for patterns
        whole = ~flags(pc.match_substring(plain, "."))
        known = flags(plain.is_valid())
        either = whole | flags(pc.match_substring_regex(plain, r"^[+-]?[1-9]\d{0,2}\.\d{3}$"))
        return Written(text, plain, {".": known, ",": known & either})
    for pattern, replacement in (
        (r"\\xa0", " "),  # the no-break space of a file that is not UTF-8
        ("^[\N{MINUS SIGN}\N{EN DASH}]", "-"),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (rf"^(-?){_PREFIX[1:]}|{_SUFFIX}", r"\1"),
    ):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    fits = {mark: flags(pc.match_substring_regex(plain, pattern)) for mark, pattern in _PATTERNS.items()}
    return Written(text, plain, fits)


def choose_mark(column: Written, name: str, of_file: str | None, usual: str | None) -> str:
    """The column's own decimal mark, else that of the rest of the file, else the `usual` one if it fits."""
    if mark := winner(column.votes()) or of_file:
        return mark
    for mark in ".,":
        unsure = flags(pc.match_substring(column.plain, mark)) & column.is_number
        if unsure.any() and mark != usual:
            raise InputError(
                f"{column.text[int(unsure.argmax())].as_py()!r} in {name!r} may have decimals or thousands. "
                "Say which mark the decimals have with --decimal point or --decimal comma."
            )
    return "."


def winner(votes: dict[str, int]) -> str | None:
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def decimals_of(numbers: np.ndarray) -> int | None:
    """The fewest decimals that write all these numbers, where a few do."""
    known = numbers[np.isfinite(numbers)]
    if not len(known) or np.abs(known).max() >= 1e15:
        return None
    exact = (count for count in range(_MOST_DECIMALS + 1) if np.array_equal(known, known.round(count)))
    return next(exact, None)


def flags(array: pa.Array) -> np.ndarray:
    return array.fill_null(False).to_numpy(zero_copy_only=False)


def _cast(plain: pa.Array) -> np.ndarray | None:
    try:
        return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
