"""What CSV files and workbooks share: from columns of text to a DataFrame, and from an update to edits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.errors import InputError
from tenfill.io.notation import Notation, Written, choose_mark, flags, survey, winner
from tenfill.io.region import Region
from tenfill.io.source import Options

# Leading zeros, or more digits than a float holds.
_CODE = r"^(?:0\d+|\d{16,})$"


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame  # indexed by the file's own row numbers, which messages then show
    region: Region
    places: Mapping[str, int]  # of the frame's columns in the file
    notations: Mapping[str, Notation]  # of the columns of numbers
    mark: str  # of decimals in the file as a whole


def read_sheet(
    columns: Sequence[pa.Array],
    region: Region,
    options: Options,
    usual_mark: str | None,
    typed: Sequence[np.ndarray] | None = None,
) -> Sheet:
    """`typed` has, for each column, the numbers that the file stores as such, and NaN elsewhere."""
    places = _places(columns, region)
    surveys, codes = {}, {}
    for name, place in places.items():
        text = columns[place].take(region.body)
        if typed is not None:
            text = pc.if_else(np.isnan(typed[place][region.body]), text, "")
        cells = text.dictionary_encode()
        surveys[name], codes[name] = _survey(cells.dictionary, options), cells.indices.to_numpy()
    stored = {
        name: np.full(len(region.body), np.nan) if typed is None else typed[place][region.body]
        for name, place in places.items()
    }
    numeric = {
        name: written
        for name, written in surveys.items()
        if written and _holds_numbers(name, written, codes[name], stored[name], options)
    }
    votes = [written.votes() for written in numeric.values()]
    of_file = winner({mark: sum(each[mark] for each in votes) for mark in ".,"})

    data, notations = {}, {}
    for name, place in places.items():
        if (written := numeric.get(name)) is None:
            text = columns[place].take(region.body)
            data[name] = pd.arrays.ArrowStringArray(pc.if_else(pc.equal(text, ""), None, text))
            continue
        mark = options.decimal or choose_mark(written, name, of_file, usual_mark)
        if (unread := (~written.fits[mark] & ~written.is_gap)[codes[name]]).any():
            row = int(unread.argmax())
            raise InputError(
                f"{written.text[codes[name][row]].as_py()!r} in row {region.body[row] + 1} of {name!r} "
                "is not a number like the others. Correct it, declare it a gap with --missing, "
                "or name the other columns with --var."
            )
        numbers = np.where(np.isnan(stored[name]), written.numbers(mark)[codes[name]], stored[name])
        notations[name] = written.notation(mark, pd.unique(numbers))
        data[name] = _whole(numbers) if notations[name].decimals == 0 else numbers
    frame = pd.DataFrame(data, pd.Index(region.body + 1), copy=False)
    decimals = {name: notation.decimals for name, notation in notations.items()}
    frame.attrs["tenfill"] = {"day_first": options.day_first, "decimals": decimals}
    return Sheet(frame, region, places, notations, options.decimal or of_file or ".")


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


def _survey(distinct: pa.Array, options: Options) -> Written | None:
    """None for a column whose many distinct cells are plainly not numbers, to spare the patterns."""
    if (
        len(distinct) > 1000
        and not survey(distinct[:: len(distinct) // 200], options.markers).is_number.any()
    ):
        return None
    return survey(distinct, options.markers)


def _holds_numbers(
    name: str, written: Written, codes: np.ndarray, stored: np.ndarray, options: Options
) -> bool:
    """Also true of numbers with a few words among them, which must be named and not passed over."""
    counts = np.bincount(codes)
    is_word = ~written.is_number & ~written.is_gap
    numbers, words = counts[written.is_number].sum() + np.isfinite(stored).sum(), counts[is_word].sum()
    if options.variables and name in options.variables:
        return bool(numbers or not words)
    if words:
        return not options.variables and numbers >= words and (is_word.sum() <= 5 or numbers >= 9 * words)
    return not flags(pc.match_substring_regex(written.text, _CODE)).any()


def _whole(numbers: np.ndarray) -> np.ndarray | pd.arrays.IntegerArray:
    if np.isinf(numbers).any():
        return numbers
    gaps = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(gaps, 0, numbers).astype(np.int64), gaps)


def changed_numbers(
    given: pd.DataFrame, values: pd.DataFrame, names: Sequence[str]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each of these columns, the positions of the given rows whose number is new, and those numbers."""
    given, values = without_attrs(given), without_attrs(values)
    rows = values.index.get_indexer(given.index)
    for name in names:
        if name in values:
            old, new = (frame[name].to_numpy(float, na_value=np.nan) for frame in (given, values))
            changed = np.flatnonzero((new[rows] != old) & ~np.isnan(new[rows]))
            if len(changed):
                yield name, changed, new[rows[changed]]


def without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas copies `attrs` deeply for each column that is taken."""
    bare = frame.copy(deep=False)
    bare.attrs = {}
    return bare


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
