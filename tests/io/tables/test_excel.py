import re
from datetime import datetime, time
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.formatting.rule import ColorScaleRule
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.worksheet.table import Table

import tenfill
from tenfill import io
from tenfill.errors import InputError


def workbook(skip=()):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Air")
    sheet.append(["Hourly air quality"])
    sheet.append(["Date", "Time", "CO", "=T", "Twice"])
    sheet["D2"].data_type = "s"
    for hour in sorted(set(range(8)) - set(skip)):
        sheet.append([datetime(2024, 3, 5), time(hour), 2.5 + hour, 10 + hour, f"=2*D{sheet.max_row + 1}"])
        sheet.cell(sheet.max_row, 3).font = Font(bold=True)
    sheet["C5"], sheet["D6"] = None, None
    chart = LineChart()
    chart.add_data(Reference(sheet, 3, 3, 3, 10))
    sheet.add_chart(chart, "K2")
    return book


def through(folder, book, flags=False, sheet=None, **options):
    if book:
        book.save(folder / "in.xlsx")
    source = io.read(folder / "in.xlsx", io.ReadOptions(sheet=sheet))
    updates = {}
    for name in source.parts:
        result = tenfill.fill(source.hinted(name), method="smooth", **options)
        updates[name] = io.Update(result.filled, {"filled": result.gaps} if flags else {})
    io.check_output(folder / "in.xlsx", folder / "out.xlsx", force=True).write(source, updates)
    return openpyxl.load_workbook(folder / "out.xlsx")


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_only_the_gaps_change(tmp_path):
    sheet = through(tmp_path, workbook())["Air"]
    assert (sheet["C5"].value, sheet["D6"].value) == (pytest.approx(4.5, abs=0.3), 13)
    assert sheet["C5"].font.bold
    sheet["C5"], sheet["D6"] = None, None
    assert list(sheet.values) == list(workbook()["Air"].values)
    before, after = members(tmp_path / "in.xlsx"), members(tmp_path / "out.xlsx")
    assert {name for name in before if before[name] != after[name]} <= {
        "xl/worksheets/sheet2.xml",
        "xl/workbook.xml",
    }


def test_all_digits_and_the_results_of_formulas_survive(tmp_path):
    workbook().save(tmp_path / "made.xlsx")
    with ZipFile(tmp_path / "in.xlsx", "w") as archive:
        for name, content in members(tmp_path / "made.xlsx").items():
            content = re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>7</v>", content)
            archive.writestr(name, content.replace(b">2.5<", b">2.5000000000000004<"))
    through(tmp_path, None)
    frame = pd.read_excel(tmp_path / "out.xlsx", "Air", header=1, engine="openpyxl")
    assert frame.CO[0] == np.nextafter(2.5, 3)
    assert (frame.Twice == 7).all()


def test_flags_go_in_new_columns_whose_names_stay_text(tmp_path):
    through(tmp_path, workbook(), flags=True)
    frame = pd.read_excel(tmp_path / "out.xlsx", "Air", header=1, engine="openpyxl")
    assert frame["=T_filled"].tolist() == [0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("epoch", [None, MAC_EPOCH])
def test_added_rows_go_below_with_real_dates(tmp_path, epoch):
    book = workbook(skip=[5])
    book.epoch = epoch or book.epoch
    last = list(through(tmp_path, book, add_rows=True)["Air"].values)[-1]
    assert last == (datetime(2024, 3, 5), time(5), pytest.approx(7.5, abs=0.3), 15, None)


def test_numbers_stored_as_text_are_read(tmp_path):
    book = workbook()
    for (cell,) in book["Air"]["C3:C10"]:
        cell.value = cell.value and str(cell.value).replace(".", ",")
    assert re.fullmatch(r"4,\d", through(tmp_path, book)["Air"]["C5"].value)


def test_sheets_like_the_largest_are_filled_and_others_only_on_request(tmp_path):
    book = workbook()
    book.copy_worksheet(book["Air"])
    for row in (["site", "height"], ["a", 5], ["b", None], ["c", 7]):
        book["Notes"].append(row)
    filled = through(tmp_path, book)
    assert (filled["Air Copy"]["D6"].value, filled["Notes"]["B4"].value) == (13, None)
    filled = through(tmp_path, None, sheet="Notes")
    assert (filled["Air"]["D6"].value, filled["Notes"]["B4"].value) == (None, 6)
    with pytest.raises(InputError, match="Name one of: Notes, Air"):
        through(tmp_path, None, sheet="air")


def test_a_label_merged_over_rows_belongs_to_each(tmp_path):
    index = pd.MultiIndex.from_product([["a", "b"], range(2000, 2004)], names=["site", "year"])
    frame = pd.DataFrame({"v": [10, 11, 12, 13, 10, None, 12, 13]}, index)
    frame.to_excel(tmp_path / "in.xlsx", engine="openpyxl")
    assert io.read(tmp_path / "in.xlsx").parts[""].site.tolist() == list("aaaabbbb")
    assert through(tmp_path, None).active["C7"].value == 11


def test_a_row_that_the_file_leaves_out_is_filled_in_its_place(tmp_path):
    book = openpyxl.Workbook()
    for row, value in {1: "v", 2: 1, 3: 2, 6: 5, 7: 6, 9: 8, 10: 9}.items():
        book.active.cell(row, 1, value)
    assert [cell.value for cell in through(tmp_path, book).active["A"]] == ["v", *range(1, 10)]
    sheet = members(tmp_path / "out.xlsx")["xl/worksheets/sheet1.xml"]
    assert list(map(int, re.findall(rb'<row r="(\d+)"', sheet))) == list(range(1, 11))


def test_tables_filters_and_rules_take_in_added_rows(tmp_path):
    book = workbook(skip=[5])
    book["Air"].add_table(Table(displayName="Readings", ref="A2:E9"))
    book["Air"].conditional_formatting.add(
        "C3:C9 D3:D5", ColorScaleRule("min", None, "FF0000", end_type="max", end_color="00FF00")
    )
    sheet = through(tmp_path, book, add_rows=True)["Air"]
    assert (sheet.tables["Readings"].ref, sheet.tables["Readings"].autoFilter.ref) == ("A2:E10", "A2:E10")
    assert [str(rule.sqref) for rule in sheet.conditional_formatting] == ["C3:C10 D3:D5"]
