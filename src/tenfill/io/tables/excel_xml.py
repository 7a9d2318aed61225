"""A worksheet's XML, edited cell by cell.

A library that loads and saves the workbook would drop its charts and the results of its formulas,
and round every number to 16 digits.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import cache
from xml.sax.saxutils import escape

from tenfill.errors import InputError

CellValues = Mapping[int, Mapping[int, float | str]]  # by row and column, from 0

_ROW = re.compile(
    r"<(?P<prefix>(?:\w+:)?)row\b(?P<tag>[^>]*?)(?:/>|>(?P<body>.*?)</(?P=prefix)row>)", re.DOTALL
)
# A cell and the name of its column. It skips from tag to tag, since a sheet has millions.
_CELL = re.compile(
    r"""(<(?:\w+:)?c\b(?:[^>]*?\sr=["']([A-Z]+))?[^>]*+(?:(?<=/)>|>[^<]*+(?:<(?!/(?:\w+:)?c>)[^<]*+)*+<[^>]*+>))"""
)
_FORMULA = re.compile(r"<(?:\w+:)?f[ />]")
_ROW_NUMBER = re.compile(r"""\br=["'](\d+)""")
_RANGES = re.compile(
    r"(<(?:\w+:)?(?:table|autoFilter|sortState|sortCondition|conditionalFormatting|dataValidation)\b"
    r"""[^>]*?\s(?:sq)?ref=["'])([^"']*)"""
)
_STYLE = re.compile(r"""\ss=["']\d+["']""")


def formulas(xml: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula."""
    if _FORMULA.search(xml):
        for number, row in _rows(xml):
            if _FORMULA.search(row[0]):
                yield from ((number, column) for column, cell in _cells(row).items() if _FORMULA.search(cell))


def edited(xml: str, changes: CellValues, like_row: int) -> str:
    """The sheet with these cells set. A cell keeps its style, and a new one takes that of `like_row`."""
    rows = dict(_rows(xml))
    prefix = rows[like_row]["prefix"]
    styles = {column: _style(cell) for column, cell in _cells(rows[like_row]).items()}
    numbers, pieces, done = list(rows), [], 0
    for number in sorted(changes):
        if row := rows.get(number):
            start, stop = row.span()
        else:  # empty rows are left out of the file
            above = bisect(numbers, number)
            start = stop = rows[numbers[above - 1]].end() if above else rows[numbers[0]].start()
        pieces += [xml[done:start], _row(number, row, changes[number], styles, prefix)]
        done = stop
    return _with_dimension("".join([*pieces, xml[done:]]), changes)


def with_ranges_extended(xml: str, last: int, new_last: int) -> str:
    """Tables, filters, rules of format and checks of input that ran down to row `last` take in new rows."""

    def extended(match: re.Match[str]) -> str:
        return match[1] + re.sub(rf"(:[A-Z]+){last + 1}\b", rf"\g<1>{new_last + 1}", match[2])

    return _RANGES.sub(extended, xml)


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    number = -1
    for row in _ROW.finditer(xml):
        stated = _ROW_NUMBER.search(row["tag"])
        number = int(stated[1]) - 1 if stated else number + 1
        yield number, row


def _cells(row: re.Match[str]) -> dict[int, str]:
    cells, column = {}, -1
    for cell, name in _CELL.findall(row["body"] or ""):
        column = _column_number(name) if name else column + 1
        cells[column] = cell
    return cells


def _style(cell: str) -> str:
    return found[0] if (found := _STYLE.search(cell, 0, cell.index(">"))) else ""


def _row(
    number: int,
    row: re.Match[str] | None,
    values: Mapping[int, float | str],
    styles: Mapping[int, str],
    ns: str,
) -> str:
    """`ns` is the namespace prefix that the sheet gives its tags."""
    cells, line = _cells(row) if row else {}, str(number + 1)
    computes = row and _FORMULA.search(row[0])  # if not, no cell need be searched
    for column, value in values.items():
        place, old = _column_name(column) + line, cells.get(column)
        if computes and old and _FORMULA.search(old):
            raise InputError(f"Cell {place} has a formula that would be lost. Paste its value, or use --var.")
        style = styles.get(column, "") if old is None else _style(old) if "s=" in old else ""
        if isinstance(value, str):  # an inline string is never taken for a formula
            content = f' t="inlineStr"><{ns}is><{ns}t xml:space="preserve">{escape(value)}</{ns}t></{ns}is>'
        elif isinstance(value, bool):
            content = f' t="b"><{ns}v>{value:d}</{ns}v>'
        else:
            content = f"><{ns}v>{repr(value).removesuffix('.0')}</{ns}v>"
        cells[column] = f'<{ns}c r="{place}"{style}{content}</{ns}c>'
    # The span of a row's cells is only a hint, and may no longer be true.
    tag = re.sub(r"""\sspans=["'][^"']*["']""", "", row["tag"]) if row else f' r="{line}"'
    return f"<{ns}row{tag}>{''.join(cells[column] for column in sorted(cells))}</{ns}row>"


def _with_dimension(xml: str, changes: CellValues) -> str:
    """Readers stop at the last cell that the sheet declares."""

    def widened(match: re.Match[str]) -> str:
        column = max(_column_number(match["column"]), *map(max, changes.values()))
        row = max(int(match["row"]), max(changes) + 1)
        return f"{match['start']}{match['first'] or 'A1:'}{_column_name(column)}{row}"

    pattern = r"""(?P<start>[<:]dimension ref=["'])(?P<first>\w+:)?(?P<column>[A-Z]+)(?P<row>\d+)"""
    return re.sub(pattern, widened, xml, count=1)


@cache
def _column_name(column: int) -> str:
    return (_column_name(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


@cache
def _column_number(name: str) -> int:
    return (26 * (_column_number(name[:-1]) + 1) if name[1:] else 0) + ord(name[-1]) - ord("A")
