"""Excel workbooks. Only the cells that change are rewritten; every other part is copied."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, SheetTypeEnum

from tenfill.containers.hints import Spared
from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Source, Update
from tenfill.io.tables import excel_xml
from tenfill.io.tables.columns import (
    Tabulation,
    changed_labels,
    changed_numbers,
    companion_columns,
    companion_notation,
    companion_text,
    labels_again,
    read_again,
    read_sheet,
)
from tenfill.io.tables.notation import Notation
from tenfill.io.tables.region import Region, find_region

_WORKBOOK = "xl/workbook.xml"
_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384


@dataclass(frozen=True)
class _Tab:
    cells: np.ndarray  # of Python's own types
    text: list[pa.Array]
    numbers: list[np.ndarray]
    region: Region

    @property
    def names(self) -> list[str]:
        return (
            [] if self.region.header is None else [cells[self.region.header].as_py() for cells in self.text]
        )


def read(path: Path, options: ReadOptions) -> Source:
    content = path.read_bytes()
    archive = ZipFile(BytesIO(content))
    members = _members(archive)
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None and options.sheet not in titles:
        raise InputError(f"{path} has no sheet {options.sheet!r}. Name one of: {', '.join(titles)}.")
    tabs = {
        title: tab
        for title in ([options.sheet] if options.sheet else titles)
        if (tab := _tab(book, title, options))
    }
    if not tabs:
        raise InputError(
            f"{path} has no rows of numbers, so there is nothing to fill. Check the file and --sheet."
        )
    sheets = {
        title: _sheet(tabs[title], archive.read(members[title]), options) for title in _chosen(tabs, options)
    }
    parts = {title if len(titles) > 1 else "": title for title in sheets}

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        settings = archive.read(_WORKBOOK).decode()
        epoch = datetime(1904, 1, 1) if re.search("date1904=.(1|true)", settings) else datetime(1899, 12, 30)
        edited = {}
        for part, update in updates.items():
            title = parts[part]
            if changes := _changes(tabs[title], sheets[title], update, epoch):
                xml = archive.read(members[title]).decode()
                body = tabs[title].region.body
                edited[members[title]] = excel_xml.edited(xml, changes, int(body[0]))
                if max(changes) > body[-1]:
                    for member in (members[title], *_tables_of(archive, members[title])):
                        xml = edited.get(member) or archive.read(member).decode()
                        edited[member] = excel_xml.with_ranges_extended(xml, int(body[-1]), max(changes))
        if edited:  # formulas hold the results that they had before the fill
            edited[_WORKBOOK] = re.sub(
                r"(<(?:\w+:)?calcPr\b)(?![^>]*fullCalcOnLoad)", r'\1 fullCalcOnLoad="1"', settings
            )
        with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=3) as copy:
            for name in archive.namelist():
                copy.writestr(name, edited[name] if name in edited else archive.read(name))

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        copy, frames = CalamineWorkbook.from_filelike(BytesIO(target.read_bytes())), {}
        for part, update in updates.items():
            sheet, (_, text, typed) = sheets[parts[part]], _contents(copy, parts[part])
            rows, numbers = _rows(tabs[parts[part]], sheet, update)[0], {}
            for name, notation in sheet.notations.items():
                place = sheet.places[name]
                numbers[name] = typed[place][rows]
                if (is_text := np.isnan(numbers[name])).any():
                    numbers[name][is_text] = read_again(text[place].take(rows[is_text]), notation, options)
            labels = labels_again(sheet, update, lambda place: text[place].take(rows))  # noqa: B023
            frames[part] = pd.DataFrame(numbers | labels, copy=False)
        return Source(frames, write)

    frames = {part: sheets[title].frame for part, title in parts.items()}
    hints = {part: sheets[title].hints for part, title in parts.items()}
    spared = [Spared(title, "other_sheet", _empty(tab)) for title, tab in tabs.items() if title not in sheets]
    return Source(frames, write, hints=hints, reopen=reopen, spared=spared)


def _empty(tab: _Tab) -> np.ndarray:
    empty = tab.cells[tab.region.body] == ""
    return empty[:, ~empty.all(axis=0)]


def _related(archive: ZipFile, member: str) -> dict[str, str]:
    """The members that this one refers to, by their id."""
    folder, name = posixpath.split(member)
    if (index := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        each.attrib["Id"]: posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))[1:]
        for each in ElementTree.fromstring(archive.read(index))
    }


def _tables_of(archive: ZipFile, sheet: str) -> list[str]:
    return [member for member in _related(archive, sheet).values() if member.startswith("xl/tables/")]


def _members(archive: ZipFile) -> dict[str, str]:
    """The member of the archive that holds each sheet."""
    targets = _related(archive, _WORKBOOK)
    return {
        sheet.attrib["name"]: targets[value]
        for sheet in ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _tab(book: CalamineWorkbook, title: str, options: ReadOptions) -> _Tab | None:
    cells, text, numbers = _contents(book, title)
    region = find_region(text, options.markers, np.arange(len(cells)))
    return _Tab(cells, text, numbers, region) if region else None


def _contents(book: CalamineWorkbook, title: str) -> tuple[np.ndarray, list[pa.Array], list[np.ndarray]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    cells = np.array(sheet.to_python(skip_empty_area=False), object)
    if not cells.size:
        return cells, [], []
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # one label for several rows
        cells[top : bottom + 1, left : left + 1] = cells[top : top + 1, left : left + 1]
    height, columns = len(cells), cells.T.ravel()  # all at once, since a sheet may have thousands
    types = np.frompyfunc(type, 1, 1)(columns)
    is_number, numbers = (types == float) | (types == int), np.full(cells.size, np.nan)  # noqa: E721
    numbers[is_number] = columns[is_number]
    others = pa.array(list(map(str.strip, map(str, columns[~is_number]))), pa.large_string())
    spelled = pa.array(numbers, mask=~is_number).cast(pa.large_string())
    text = pc.replace_with_mask(spelled, pa.array(~is_number), others)
    starts = range(0, cells.size, height)
    return cells, [text.slice(start, height) for start in starts], list(numbers.reshape(-1, height))


def _chosen(tabs: Mapping[str, _Tab], options: ReadOptions) -> list[str]:
    """The largest table and any with its columns, as a sheet for each site has. Not summaries or lists."""
    named = [title for title, tab in tabs.items() if set(options.variables or ()) & set(tab.names)]
    largest = max(tabs.values(), key=lambda tab: len(tab.region.body) * len(tab.text))
    return named or [title for title, tab in tabs.items() if tab.names == largest.names]


def _sheet(tab: _Tab, xml: bytes, options: ReadOptions) -> Tabulation:
    sheet = read_sheet(tab.text, tab.region, options, None, tab.numbers)
    has_formula = np.zeros(tab.cells.shape, bool)
    for row, column in excel_xml.formulas(xml.decode()):
        has_formula[row : row + 1, column : column + 1] = True  # one with no result may lie outside
    computed, rows = [], sheet.frame.notna().any(axis=1).to_numpy() | has_formula[tab.region.body].any(axis=1)
    for name, column in sheet.frame.items():
        formulas = has_formula[tab.region.body, sheet.places[name]]
        if formulas[rows].mean() > 0.5 or (formulas & column.isna().to_numpy()).any():
            computed.append(name)
    return replace(sheet, hints=replace(sheet.hints, computed=tuple(computed)))


def _rows(tab: _Tab, sheet: Tabulation, update: Update) -> tuple[np.ndarray, np.ndarray]:
    """Where each row of the update lies in the sheet, and whether it is new."""
    rows = update.values.index.to_numpy() - 1
    added = ~update.values.index.isin(sheet.frame.index)
    # New rows go below everything, since moving a row would break every reference to it.
    rows[added] = len(tab.cells) + np.arange(added.sum())
    return rows, added


def _changes(tab: _Tab, sheet: Tabulation, update: Update, epoch: datetime) -> excel_xml.CellValues:
    body, header = tab.region.body, tab.region.header
    height, width = tab.cells.shape
    changes: dict[int, dict[int, float | str]] = defaultdict(dict)

    def put(rows: np.ndarray, column: int, values: list[Any]) -> None:
        for row, value in zip(rows.tolist(), values, strict=True):
            changes[row][column] = value

    def numbers_of(name: str, numbers: np.ndarray) -> list[Any]:
        notation = sheet.notations[name]
        if np.isnan(tab.numbers[sheet.places[name]][body]).all():  # its numbers are stored as text
            return notation.write(numbers)
        if notation.decimals is None:
            return numbers.tolist()
        return list(map(float, Notation(decimals=notation.decimals).write(numbers)))

    for name, changed, numbers in changed_numbers(sheet.frame, update.values, list(sheet.notations)):
        put(body[changed], sheet.places[name], numbers_of(name, numbers))
    for name, changed, examples in changed_labels(sheet.frame, update.values):
        cells = tab.cells[body[examples], sheet.places[name]]
        if not all(isinstance(cell, str | int | float) for cell in cells):
            raise InputError(f"{name!r} holds dates or times, which cannot be filled. Leave it out of --var.")
        put(body[changed], sheet.places[name], cells.tolist())

    rows, added = _rows(tab, sheet, update)
    if added.any() and height > body[-1] + 1:
        raise InputError(
            f"New rows would fall below the totals or notes in row {height}. Move those elsewhere."
        )
    for name, column in update.values[added].items():
        known, place = column.dropna(), sheet.places[name]
        if name in sheet.notations:
            values = numbers_of(name, known.to_numpy(float))
        else:
            values = _like(known, tab.cells[body[0], place], epoch)
        put(rows[added][column.notna().to_numpy()], place, values)

    companions = companion_columns(list(sheet.places), update.companions)
    if rows.max() >= _MOST_ROWS or width + len(companions) > _MOST_COLUMNS:
        raise InputError("The result has more rows or columns than a sheet holds. Save the table as CSV.")
    for place, (name, suffix, column) in enumerate(companions, width):
        text = companion_text(
            column, suffix, Notation(decimals=companion_notation(sheet, update, name).decimals)
        )
        known = column.notna().to_numpy()
        put(rows[known], place, list(map(float, text.filter(known).to_pylist())))
        if header is not None:
            changes[header][place] = name + suffix
    return changes


def _like(text: pd.Series, example: Any, epoch: datetime) -> list[Any]:
    """New cells of the type that their column has. A spreadsheet counts dates and times in days."""
    if isinstance(example, date):
        return ((pd.to_datetime(text, format="ISO8601") - epoch) / timedelta(days=1)).tolist()
    if isinstance(example, time):
        return (pd.to_timedelta(text) / timedelta(days=1)).tolist()
    if isinstance(example, bool):
        return [{"True": True, "False": False}.get(cell, cell) for cell in text]
    return text.tolist()
