"""CSV and its kin. The output is the input's bytes, with the fills spliced in."""

import codecs
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Source, Update
from tenfill.io.tables.columns import (
    Tabulation,
    as_text,
    changed_labels,
    changed_numbers,
    companion_columns,
    companion_notation,
    companion_text,
    labels_again,
    read_again,
    read_sheet,
)
from tenfill.io.tables.delimited import Delimited, Edits, find_delimiter, split
from tenfill.io.tables.notation import Notation, flags
from tenfill.io.tables.region import Region, find_region

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}  # Excel's "Unicode Text"
_TOP = 1000  # records that show how wide the table is


def read(path: Path, options: ReadOptions) -> Source:
    encoding, opening, content = _load(path)
    readable = _readable(content)
    text = split(readable, find_delimiter(readable))
    columns = [text.text(column) for column in range(text.counts[:_TOP].max())]
    region = find_region(columns, options.markers, _lines(text, len(columns)))
    if region is None:
        raise InputError(f"{path} has no rows of numbers, so there is nothing to fill. Check the file.")
    width = _width(text, region, columns)
    # Where semicolons part the fields, it is because commas may part the decimals.
    sheet = read_sheet(columns[:width], region, options, None if text.delimiter == b";" else ".")
    original = text if readable == content else split(content, text.delimiter)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        editor = _Editor(original, sheet, width, original is not text)
        whole = opening + (editor.apply(updates[""]) if updates else content)
        target.write_bytes(whole.decode().encode(encoding) if encoding else whole)

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        copy = split(_readable(_load(target)[2]), text.delimiter)
        lines = _lines(copy, len(columns))
        body = lines[lines >= region.body[0]][: len(updates[""].values)]
        numbers = {
            name: read_again(copy.text(sheet.places[name]).take(body), notation, options)
            for name, notation in sheet.notations.items()
        }
        labels = labels_again(sheet, updates[""], lambda place: copy.text(place).take(body))
        return Source({"": pd.DataFrame(numbers | labels, copy=False)}, write)

    return Source({"": sheet.frame}, write, hints={"": sheet.hints}, reopen=reopen)


def _load(path: Path) -> tuple[str | None, bytes, bytes]:
    """The file's encoding if that does not extend ASCII, and then in UTF-8 its opening mark and the rest."""
    whole = path.read_bytes()
    if encoding := _WIDE.get(whole[:2]):
        whole = whole.decode(encoding).encode()
    content = whole.removeprefix(codecs.BOM_UTF8)
    return encoding, whole[: len(whole) - len(content)], content


def _readable(content: bytes) -> bytes:
    """Bytes that are not UTF-8 are read as escapes such as \\xb0, and written back as they were."""
    return content.decode(errors="backslashreplace").encode()


def _lines(text: Delimited, width: int) -> np.ndarray:
    """The records that are rows: no comments, and blank lines only in a table of one column."""
    return np.flatnonzero((text.counts > (width > 1)) | flags(pc.not_equal(text.text(0), "")))


def _width(text: Delimited, region: Region, columns: list[pa.Array]) -> int:
    """The header's number of fields. A row with more has slipped, and would be read askew."""
    counts = text.counts[region.body]
    width = int(counts[:_TOP].max() if region.header is None else text.counts[region.header])
    slipped = counts != width if text.delimiter == b" " else counts > max(width, len(columns))
    for column in columns[width:]:
        slipped |= flags(pc.not_equal(column, ""))[region.body]
    if slipped.any():
        row = slipped.argmax()
        raise InputError(
            f"Row {region.body[row] + 1} has {counts[row]} fields where the table has {width}. Name every "
            f"column, write NaN for a gap, and quote any field that holds {text.delimiter.decode()!r}."
        )
    return width


class _Editor:
    def __init__(self, file: Delimited, sheet: Tabulation, width: int, escaped: bool) -> None:
        self._sheet, self._width, self._delimiter = sheet, width, file.delimiter
        self._file = file
        self._escaped = escaped

    def apply(self, update: Update) -> bytes:
        body = self._sheet.region.body
        changes = list(changed_numbers(self._sheet.frame, update.values, list(self._sheet.notations)))
        labels = list(changed_labels(self._sheet.frame, update.values))
        companions = companion_columns(list(self._sheet.places), update.companions)
        needed = np.full(len(body), self._width if companions else 0)
        for name, rows, _ in (*changes, *labels):
            needed[rows] = np.maximum(needed[rows], self._sheet.places[name] + 1)
        self._lengthen(needed)

        edits = [self._fill(*change) for change in changes] + [self._copy(*change) for change in labels]
        extra = [
            self._fields(companion_text(cells, suffix, companion_notation(self._sheet, update, name)))
            for name, suffix, cells in companions
        ]
        given = update.values.index.isin(self._sheet.frame.index)
        if companions:
            edits.append(self._after_last_field(body, [cells.filter(given) for cells in extra]))
            if self._sheet.region.header is not None:
                names = [
                    self._fields(pa.array([name + suffix], pa.large_string()))
                    for name, suffix, _ in companions
                ]
                edits.append(self._after_last_field(np.array([self._sheet.region.header]), names))
        if not given.all():
            fields = [
                *self._row_fields(update.values[~given]),
                *(cells.filter(~given) for cells in extra),
            ]
            edits += self._insert(fields, np.cumsum(given)[~given])
        return self._file.edited(edits)

    def _lengthen(self, needed: np.ndarray) -> None:
        """Some programs leave out the empty fields at the end of a row."""
        body = self._sheet.region.body
        lacking = needed - self._file.counts[body]
        if (short := lacking > 0).any():
            ends = self._file.line_ends(body[short])
            padding = pc.binary_repeat(_scalar(self._delimiter), lacking[short])
            self._file = split(self._file.edited([(ends, ends, padding)]), self._delimiter)

    def _fill(self, name: str, rows: np.ndarray, numbers: np.ndarray) -> Edits:
        records, place = self._sheet.region.body[rows], self._sheet.places[name]
        old = self._file.fields(records, place)
        text = pa.array(self._sheet.notations[name].write(numbers), pa.large_string())
        new = self._fields(text, quoted=pc.ends_with(old, '"'))
        indent = pc.replace_substring_regex(old, "(?s)^( *).*", r"\1")
        return self._over(records, place, _joined([indent, new], b""))

    def _copy(self, name: str, rows: np.ndarray, examples: np.ndarray) -> Edits:
        body, place = self._sheet.region.body, self._sheet.places[name]
        return self._over(body[rows], place, self._file.fields(body[examples], place))

    def _over(self, records: np.ndarray, place: int, new: pa.Array) -> Edits:
        fields = self._file.first[records] + place
        return self._file.starts[fields], self._file.ends[fields], new

    def _after_last_field(self, records: np.ndarray, fields: list[pa.Array]) -> Edits:
        ends = self._file.ends[self._file.first[records] + self._width - 1]
        return ends, ends, _joined([_scalar(b""), *fields], self._delimiter)

    def _row_fields(self, rows: pd.DataFrame) -> Iterator[pa.Array]:
        names = {place: name for name, place in self._sheet.places.items()}
        for place in range(self._width):
            text = pa.repeat(pa.scalar("", pa.large_string()), len(rows))
            if place in names:
                text = as_text(rows[names[place]], self._sheet.notations.get(names[place], Notation()))
            yield self._fields(text)

    def _insert(self, fields: list[pa.Array], following: np.ndarray) -> list[Edits]:
        """Put each new row before the given row at this position, or after the last one."""
        body, lines = self._sheet.region.body, _joined(fields, self._delimiter)
        newline = _scalar(match[0] if (match := re.search(rb"\r\n?|\n", self._file.content)) else b"\n")
        inside = following < len(body)
        starts, ends = (
            self._file.line_starts(body[following[inside]]),
            self._file.line_ends(body[following[~inside] - 1]),
        )
        return [
            (starts, starts, _joined([lines.filter(inside), newline], b"")),
            (ends, ends, _joined([newline, lines.filter(~inside)], b"")),
        ]

    def _fields(self, text: pa.Array, quoted: pa.Array | bool = False) -> pa.Array:
        if self._delimiter == b" ":
            text = pc.if_else(pc.equal(text, ""), "NaN", text)
        quoted = pc.or_(pc.match_substring_regex(text, rf'["\r\n{self._delimiter.decode()}]'), quoted)
        fields = text.cast(pa.large_binary())
        if self._escaped:
            fields = pa.array([_unescaped(field) for field in fields.to_pylist()], pa.large_binary())
        quote = _scalar(b'"')
        return pc.if_else(
            quoted, _joined([quote, pc.replace_substring(fields, '"', '""'), quote], b""), fields
        )


def _unescaped(field: bytes) -> bytes:
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda match: bytes([int(match[1], 16)]), field)


def _scalar(text: bytes) -> pa.Scalar:
    return pa.scalar(text, pa.large_binary())


def _joined(parts: list[pa.Array | pa.Scalar], between: bytes) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _scalar(between))
