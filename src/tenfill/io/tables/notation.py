"""Numbers as people write them in tables: 1234.5, 1.234,5, (12), 12 %."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.errors import InputError

# In lower case. Besides these, a spreadsheet's errors (#DIV/0!) are gaps.
_GAP_WORDS = ("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "?", ".", "-", "--")
_DASHES = ("\N{EN DASH}", "\N{EM DASH}")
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
        if (self.mark, self.prefix, self.suffix) == (".", "", ""):
            return list(plain)
        return [self.prefix + text.replace(".", self.mark) + self.suffix for text in plain]


@dataclass(frozen=True)
class Written:
    """A column of text, read as numbers with either decimal mark."""

    text: pa.Array
    is_gap: np.ndarray
    numbers: dict[str, np.ndarray]  # by decimal mark; NaN where a cell is not a number with it

    @cached_property
    def is_number(self) -> np.ndarray:
        return ~(np.isnan(self.numbers["."]) & np.isnan(self.numbers[","]))

    @cached_property
    def votes(self) -> dict[str, int]:
        """For each decimal mark, the cells that can be read with it alone."""
        return {
            mark: int((self.is_number & np.isnan(self.numbers[other])).sum()) for mark, other in (".,", ",.")
        }

    def notation(self, mark: str, numbers: np.ndarray) -> Notation:
        example = self.text[int(self.is_number.argmax())].as_py()
        prefix, suffix = ("".join(re.findall(affix, example)) for affix in (_PREFIX, _SUFFIX))
        return Notation(mark, decimals_of(numbers), prefix, suffix)


def survey(text: pa.Array, markers: tuple[str, ...]) -> Written:
    words = pa.array([*_GAP_WORDS, *_DASHES, *_ERRORS, *(word.lower() for word in markers)], text.type)
    try:  # the usual column needs no patterns
        plain = pc.if_else(pc.is_in(pc.ascii_lower(text), words), pa.scalar(None, text.type), text)
        numbers = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return _survey_by_patterns(text, words)
    point = pc.find_substring(text, ".").to_numpy()
    # Of these, only 1.234 and its like are also numbers where a comma marks the decimals.
    grouped = (
        (pc.binary_length(text).to_numpy() - point == 4) & (np.abs(numbers) >= 1) & (np.abs(numbers) < 1000)
    )
    with_comma = np.where(point < 0, numbers, np.where(grouped, np.rint(numbers * 1000), np.nan))
    return Written(text, np.isnan(numbers), {".": numbers, ",": with_comma})


def _survey_by_patterns(text: pa.Array, words: pa.Array) -> Written:
    distinct = text.dictionary_encode()
    plain, rows = pc.utf8_lower(pc.utf8_normalize(distinct.dictionary, "NFKC")), distinct.indices.to_numpy()
    is_gap = flags(pc.is_in(plain, words))
    for pattern, replacement in (
        (r"\\xa0", " "),  # the no-break space of a file that is not UTF-8
        ("^[\N{MINUS SIGN}\N{EN DASH}]", "-"),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (rf"^(-?){_PREFIX[1:]}|{_SUFFIX}", r"\1"),
    ):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    numbers = {}
    for mark, pattern in _PATTERNS.items():
        fitting = pc.if_else(pc.match_substring_regex(plain, pattern), plain, None)
        digits = pc.replace_substring(
            pc.replace_substring_regex(fitting, rf"[^0-9a-z+\-{mark}]", ""), ",", "."
        )
        numbers[mark] = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)[rows]
    return Written(text, is_gap[rows], numbers)


def choose_mark(column: Written, name: str, of_file: str | None, usual: str | None) -> str:
    """The column's own decimal mark, else that of the rest of the file, else the `usual` one if it fits."""
    if mark := winner(column.votes) or of_file:
        return mark
    unsure = column.is_number & (column.numbers["."] != column.numbers[","])
    if usual is not None:
        unsure &= ~flags(pc.match_substring(column.text, usual))
    if unsure.any():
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
    for count in range(_MOST_DECIMALS + 1):
        if all(np.array_equal(part, part.round(count)) for part in (known[:100], known)):
            return count
    return None


def flags(array: pa.Array) -> np.ndarray:
    return array.fill_null(False).to_numpy(zero_copy_only=False)
