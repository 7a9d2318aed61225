"""What CSV files and workbooks share: from columns of text to a DataFrame, and from an update to edits."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.containers.table.keys import is_plain
from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Update
from tenfill.io.tables.notation import Notation, Written, choose_mark, flags, survey, winner
from tenfill.io.tables.region import Region

# Leading zeros, or more digits than a float holds.
_CODE = r"^(?:0\d+|\d{16,})$"
# Fewer than among numbers, since "none" or "-" may be an answer.
_NO_TEXT = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null")
_CHANCE_DECIMALS = 3


@dataclass(frozen=True)
class Tabulation:
    frame: pd.DataFrame  # indexed by the file's own row numbers, which messages then show
    region: Region
    places: Mapping[str, int]  # of the frame's columns in the file
    notations: Mapping[str, Notation]  # of the columns of numbers
    hints: Hints


def read_sheet(
    columns: Sequence[pa.Array],
    region: Region,
    options: ReadOptions,
    usual_mark: str | None,
    typed: Sequence[np.ndarray] | None = None,
) -> Tabulation:
    """`typed` has, for each column, the numbers that the file stores as such, and NaN elsewhere."""
    places = _places(columns, region)
    texts = {name: columns[place].take(region.body) for name, place in places.items()}
    numeric = {}
    for name, text in texts.items():
        stored = None if typed is None else typed[places[name]][region.body]
        if written := _as_numbers(name, text, stored, options):
            numeric[name] = written
    of_file = winner({mark: sum(written.votes[mark] for written in numeric.values()) for mark in ".,"})

    data, notations = {}, {}
    for name, text in texts.items():
        if (written := numeric.get(name)) is None:
            data[name] = _as_labels(text)
            continue
        mark = options.decimal or choose_mark(written, name, of_file, usual_mark)
        numbers = written.numbers[mark]
        if (unread := np.isnan(numbers) & ~written.is_gap).any():
            row = int(unread.argmax())
            raise InputError(
                f"{text[row].as_py()!r} in row {region.body[row] + 1} of {name!r} is not a number like the "
                "others. Correct it, declare it a gap with --missing, or name the other columns with --var."
            )
        notations[name] = written.notation(mark, numbers)
        data[name] = _whole(numbers) if notations[name].decimals == 0 else numbers
    frame = pd.DataFrame(data, pd.Index(region.body + 1), copy=False)
    storage = in_decimals({name: notation.decimals for name, notation in notations.items()})
    empty = ~np.logical_or.reduce([flags(pc.not_equal(text, "")) for text in texts.values()])
    # In a single column, an empty line is the only way to leave a value out.
    hints = Hints(
        storage, spacers=empty if len(columns) > 1 else None, gap_words=(*_NO_TEXT, *options.markers)
    )
    return Tabulation(frame, region, places, notations, hints)


def read_again(text: pa.Array, notation: Notation, options: ReadOptions) -> np.ndarray:
    """A column of an output, by what is known of the input: a guess might differ now that it is filled."""
    return survey(text, options.markers).numbers[notation.mark]


def in_decimals(decimals: Mapping[str, int | None]) -> dict[Hashable, Storage]:
    """The storage of columns that are written with so many decimals."""
    known = {name: count for name, count in decimals.items() if count is not None}
    return {name: Storage(np.dtype(np.int64), 10.0**-count) for name, count in known.items()}


def _places(columns: Sequence[pa.Array], region: Region) -> dict[str, int]:
    """Each column under the name that pandas would give it."""
    places: dict[str, int] = {}
    seen: Counter[str] = Counter()
    for place, column in enumerate(columns):
        name = f"column {place + 1}" if region.header is None else column[region.header].as_py()
        if name or flags(pc.not_equal(column, ""))[region.body].any():
            name = unique = name or f"Unnamed: {place}"
            while unique in places:
                seen[name] += 1
                unique = f"{name}.{seen[name]}"
            places[unique] = place
    return places


def _as_numbers(name: str, text: pa.Array, stored: np.ndarray | None, options: ReadOptions) -> Written | None:
    """None for a column of text or codes. A few words among numbers are typos, which must be named."""
    if name in options.ignored:
        return None
    if len(text) > 2000 and _mostly_words(survey(text[:: len(text) // 200], options.markers)):
        return None
    written = survey(text, options.markers)
    if stored is not None:
        numbers = {mark: np.where(np.isnan(stored), read, stored) for mark, read in written.numbers.items()}
        written = Written(text, written.is_gap, numbers)
    is_word = ~written.is_number & ~written.is_gap
    if options.variables and name in options.variables:
        return None if _mostly_words(written) else written
    if is_word.any():
        numbers_count, words = written.is_number.sum(), text.filter(is_word)
        are_typos = numbers_count >= len(words) * (1 if len(words.unique()) <= 5 else 9)
        return written if are_typos and not options.variables else None
    is_code = not any(written.votes.values()) and flags(pc.match_substring_regex(text, _CODE)).any()
    return None if is_code else written


def _mostly_words(written: Written) -> bool:
    return bool((~written.is_gap).sum() > 4 * written.is_number.sum())


def _whole(numbers: np.ndarray) -> np.ndarray | pd.arrays.IntegerArray:
    if np.isinf(numbers).any():
        return numbers
    gaps = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(gaps, 0, numbers).astype(np.int64), gaps)


def changed_numbers(
    given: pd.DataFrame, values: pd.DataFrame, names: Sequence[str]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each of these columns, the positions of the given rows whose number is new, and those numbers."""
    rows = values.index.get_indexer(given.index)
    for name in names:
        if name in values:
            old, new = (frame[name].to_numpy(float, na_value=np.nan) for frame in (given, values))
            changed = np.flatnonzero((new[rows] != old) & ~np.isnan(new[rows]))
            if len(changed):
                yield name, changed, new[rows[changed]]


def changed_labels(given: pd.DataFrame, values: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each column of labels, the positions of the given rows whose label is new, and of rows that had it.

    A writer copies those cells, so that a fill is stored just as its label is.
    """
    rows = values.index.get_indexer(given.index)
    for name, old in given.items():
        if old.dtype.kind in "iufcmM" or name not in values or not is_plain(old):
            continue
        if (new := values[name].iloc[rows]).equals(old):
            continue
        was, now = np.split(pd.factorize(pd.concat([old, new]))[0], 2)
        if len(changed := np.flatnonzero((now != was) & (now >= 0))):
            labels, examples = np.unique(was, return_index=True)
            yield name, changed, examples[labels.searchsorted(now[changed])]


def labels_again(sheet: Tabulation, update: Update, text: Callable[[int], pa.Array]) -> dict[str, Any]:
    """The columns of an output whose labels were filled. `text` reads the column at a place."""
    changed = changed_labels(sheet.frame, update.values)
    return {name: _as_labels(text(sheet.places[name])) for name, _, _ in changed}


def _as_labels(text: pa.Array) -> pd.arrays.ArrowStringArray:
    return pd.arrays.ArrowStringArray(pc.if_else(pc.equal(text, ""), None, text))


def companion_notation(sheet: Tabulation, update: Update, name: str) -> Notation:
    """That of the variable's own numbers, unless its error is a chance."""
    if name in sheet.notations and name not in update.categories:
        return sheet.notations[name]
    marks = Counter(notation.mark for notation in sheet.notations.values() if notation.decimals != 0)
    return Notation(max(marks, key=marks.__getitem__, default="."), _CHANCE_DECIMALS)


def companion_columns(
    taken: Sequence[str], companions: Mapping[str, pd.DataFrame]
) -> list[tuple[str, str, pd.Series]]:
    """Each new column as the name of its variable, its suffix and its cells."""
    columns = [
        (name, f"_{kind}", column) for kind, frame in companions.items() for name, column in frame.items()
    ]
    for name, suffix, _ in columns:
        if name + suffix in taken:
            raise InputError(
                f"The table already has a column {name + suffix!r}. Rename it, or leave that flag out."
            )
    return columns


def companion_text(column: pd.Series, suffix: str, notation: Notation) -> pa.Array:
    """A companion with the digits of its variable. An error too small for those does not become none."""
    if suffix == "_std" and notation.decimals is not None:
        column = column.astype(float).clip(10.0**-notation.decimals).mask(column == 0, 0)
    return as_text(column, Notation(notation.mark, notation.decimals))


def as_text(column: pd.Series, notation: Notation) -> pa.Array:
    """Cells that the file did not have, with "" at gaps."""
    if column.dtype.kind == "b":
        return pa.array(["0", "1"], pa.large_string()).take(column.to_numpy(np.int8))
    codes, distinct = pd.factorize(column)
    if column.dtype.kind in "iuf":
        # Through their shortest spelling, so that single precision does not grow a tail of digits.
        words = notation.write(np.asarray(distinct).astype(str).astype(float))
    else:
        words = distinct.tolist()
    return pa.array(["", *words], pa.large_string()).take(codes + 1)
