"""Where the table lies among a sheet's titles, units, blank rows, totals and notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.io.tables.notation import flags, survey

_EDGE = 300  # rows at each end that are looked at closely
_GAP, _NUMBER, _TIME, _WORD = range(4)
_TIME_LIKE = (
    r"(?i)^(?:\d{1,4}[-/.]\d\d?(?:[-/.]\d|$)|\d\d?:\d\d"
    r"|(?:\d\d?[- ]?)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]?\d)"
)
_TOTAL = r"^(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|avg|median|min|max|count):?$"


@dataclass(frozen=True)
class Region:
    header: int | None
    body: np.ndarray


def find_region(columns: Sequence[pa.Array], markers: tuple[str, ...], lines: np.ndarray) -> Region | None:
    """The header and the rows of data among these columns of text. None if they hold no numbers.

    `lines` are the rows that may belong to a table, even if they are empty.
    """
    if not columns:
        return None
    used = np.logical_or.reduce([flags(pc.not_equal(column, "")) for column in columns])
    rows = np.flatnonzero(used)
    if not len(rows):
        return None
    looked_at = np.unique(np.concatenate([rows[:_EDGE], rows[:: len(rows) // _EDGE + 1], rows[-_EDGE:]]))
    text = pa.concat_arrays([column.take(looked_at) for column in columns])
    kinds = _kinds(text, markers).reshape(len(columns), -1).T
    cells = text.to_numpy(zero_copy_only=False).reshape(len(columns), -1).T

    counts = np.stack([(kinds[len(kinds) > 1 :] == kind).sum(axis=0) for kind in (_NUMBER, _TIME, _WORD)])
    # One word is the header of a column that is otherwise empty.
    usual = np.where(counts.sum(axis=0) > (counts[2] > 0), counts.argmax(axis=0) + 1, _GAP)
    if _NUMBER not in usual:
        return None
    regular = np.isin(usual, (_NUMBER, _TIME))
    fitting = ((kinds == usual) & regular).sum(axis=1)
    odd = ((kinds != usual) & (kinds != _GAP) & regular).sum(axis=1)

    header = _header(cells, kinds, usual, fitting, odd)
    start, stop = 0 if header is None else header + 1, len(looked_at)
    dated, labelled = _TIME in usual, _WORD in usual
    while start < stop and not fitting[start]:  # units
        has_label = (kinds[start] == _WORD).any() if labelled else True
        if not (odd[start] or dated or not has_label):
            break
        start += 1
    while stop > start:
        last = stop - 1
        apart = last > 0 and not used[looked_at[last] - 1]
        is_note = not fitting[last] and (dated or apart or odd[last])
        if not (is_note or _is_total(cells[:stop])):
            break
        stop = last
    if start == stop:
        return None
    low, high = looked_at[start], looked_at[stop - 1]
    body = lines[(lines >= low) & (lines <= high)]
    return Region(None if header is None else int(looked_at[header]), body)


def _kinds(text: pa.Array, markers: tuple[str, ...]) -> np.ndarray:
    cells = text.dictionary_encode()
    written = survey(cells.dictionary, markers)
    is_time = flags(pc.match_substring_regex(cells.dictionary, _TIME_LIKE))
    kinds = np.select([written.is_gap, written.is_number, is_time], [_GAP, _NUMBER, _TIME], _WORD)
    return kinds[cells.indices.to_numpy()]


def _header(
    cells: np.ndarray, kinds: np.ndarray, usual: np.ndarray, fitting: np.ndarray, odd: np.ndarray
) -> int | None:
    """Of the rows above the first run of data, the fullest that does not look like data."""
    clean = np.append((fitting > 0) & (odd == 0), [True, True])
    first_data = int(np.append(clean[:-2] & clean[1:-1] & clean[2:], True).argmax())
    filled = (cells[:, usual != _GAP] != "").sum(axis=1)
    above = [row for row in range(min(first_data, _EDGE)) if odd[row] and 2 * filled[row] >= filled.max()]
    if above:
        fullest = max(above, key=lambda row: (filled[row], odd[row], -row))
        if filled[fullest] >= filled.max() - 1:
            return fullest
    # Names may all be numbers, as years and the codes of sensors are.
    row = min(first_data, len(cells) - 1)
    names = cells[row, usual == _NUMBER]
    names = names[1:] if names[0] == "" else names
    if all(name.isdecimal() for name in names) and len(set(names)) == len(names) > 1:
        evenly = len(names) > 2 and np.ptp(np.diff(list(map(int, names)))) == 0
        is_index = cells[row, 0] == "" and names[0] == "0"
        if evenly or is_index or (kinds[row] == _WORD).any() or all(name[0] == "0" for name in names):
            return row
    return max(above, key=lambda row: filled[row], default=None)


def _is_total(cells: np.ndarray) -> bool:
    """Whether the last row starts with a word such as "Total" that its column has nowhere else."""
    column = int((cells[-1] != "").argmax())
    word = cells[-1, column]
    return bool(re.match(_TOTAL, word.lower())) and word not in cells[:-1, column]
