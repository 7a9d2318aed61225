import re

import numpy as np
import pandas as pd
import pytest

import tenfill
from tenfill import io
from tenfill.errors import InputError

CLEAN = """\
site,date,pm,t,note
Zürich,2024-03-11,1200.50,-1.5,ok
Zürich,2024-03-12,,-0.5,dry
Zürich,2024-03-13,1204.25,0.5,ok
Zürich,2024-03-15,1206.00,2.5,ok
Bern,2024-03-11,900.75,3.0,ok
Bern,2024-03-12,901.00,,wet
Bern,2024-03-13,902.50,5.0,ok
Bern,2024-03-14,903.00,6.0,ok
"""
SEMICOLONS = re.sub(r"(\d)\.(\d)", r"\1,\2", CLEAN.replace(",", ";"))
SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace(";120", ";1.20"),
    "thousands commas": re.sub(r"1(20[\d.]+)", r'"1,\1"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",,", ",NaN,").replace(",", "   "),
    "spaces": CLEAN.replace(",", ", "),
    "quotes": re.sub(r"([^,\n]*)([,\n])", r'"\1"\2', CLEAN),
    "title": "Air quality, March\n\nExported:,2024-05-12\n" + CLEAN,
    "comments": "# a, b, c, d, e, f\nsep=,\n" + CLEAN,
    "units": CLEAN.replace("note\n", "note\n,,µg/m3,°C,\n"),
    "blank rows": CLEAN.replace("wet\n", "wet\n\n,,,,\n") + "\n,,,,\n",
    "totals": CLEAN + "Total,,7218,15,\n\nSource: the city\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "day first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", CLEAN),
    "brackets": re.sub(r",-([\d.]+)", r",(\1)", CLEAN),
    "gap words": CLEAN.replace(",,-", ",#DIV/0!,-").replace(",,", ",n/a,"),
    "awkward text": CLEAN.replace("dry", '"a,\n""b"""').replace("wet", '5" rain'),
    "lists in text": CLEAN.replace("ok", "a;b"),
}


def read(folder, content, **options):
    (folder / "in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return io.read(folder / "in.csv", io.ReadOptions(**options))


def through(folder, content, flags=False, **options):
    source = read(folder, content)
    result = tenfill.fill(source.hinted(""), method="smooth", **options)
    update = io.Update(result.filled, {"filled": result.gaps} if flags else {})
    io.check_output(folder / "in.csv", folder / "out.csv", force=True).write(source, {"": update})
    return (folder / "out.csv").read_bytes()


def numbers(folder, content):
    return read(folder, content).parts[""].dropna(how="all")[["pm", "t"]].to_numpy()


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, content):
    expected = numbers(tmp_path, through(tmp_path, CLEAN))
    assert np.isfinite(expected).all()
    assert np.array_equal(numbers(tmp_path, through(tmp_path, content)), expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_every_byte_outside_the_gaps_is_kept(tmp_path, encoding):
    content = ("Titel °C\r\n" + SEMICOLONS.replace("\n", "\r\n")).encode(encoding)
    start, middle, end = map(re.escape, content.split(b";;"))
    assert re.fullmatch(start + rb";120\d,\d\d;" + middle + rb";\d,\d;" + end, through(tmp_path, content))


def test_leading_zeros_survive_in_names_and_codes(tmp_path):
    content = "year,zip,001,002\n2001,01234,10,7\n2002,,,8\n2003,00501,12,9\n"
    assert through(tmp_path, content).decode() == content.replace(",,,", ",,11,")


def test_flags_and_added_rows_are_written_in_the_files_own_spelling(tmp_path):
    content = re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", SEMICOLONS).encode("cp1252")
    lines = through(tmp_path, content, flags=True, add_rows=True).decode("cp1252").splitlines()
    assert lines[:2] == ["site;date;pm;t;note;pm_filled;t_filled", "Zürich;11.03.2024;1200,50;-1,5;ok;0;0"]
    assert re.fullmatch(r"Zürich;14\.03\.2024;120\d,\d\d;\d,\d;;1;1", lines[4])


def test_rows_that_end_early_have_gaps_there(tmp_path):
    assert through(tmp_path, "t,a,b\n1,2,4\n2\n3,4,6") == b"t,a,b\n1,2,4\n2,3,5\n3,4,6"


def test_a_rounded_fill_is_never_the_missing_value(tmp_path):
    lines = through(tmp_path, "t,a\n0,-0.2\n1,-0.1\n2,0.0\n3,0.1\n4,0.2\n", missing=0).splitlines()
    assert lines[3] in (b"2,-0.1", b"2,0.1")


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,2\n,3\n2.5,4\n", ["column 1", "column 2"], 3),
        (",0,1\n0,5,2\n1,,3\n", ["Unnamed: 0", "0", "1"], 2),
        ("land,2001,2002\nA,5.5,2\nB,,3\nC,1,3\n", ["land", "2001", "2002"], 3),
        ("a,a\n1,2\n3,4\n", ["a", "a.1"], 2),
        ("#,a\n#1,2\n# moved\n#2,3\n", ["#", "a"], 2),
        ("# t a\n1 2.5\n2 nan\n", ["column 1", "column 2"], 2),
        ("logger,7,x\nt,a,b\ns,V,V\n1,2,3\n2,3,4\n3,4,5\n4,5,6\n", ["t", "a", "b"], 4),
        ("depth\n1\n\n3\n", ["depth"], 3),
        ("time;CO, ppm;T, C\n1;1,5;2,5\n2;1,5;2,5\n", ["time", "CO, ppm", "T, C"], 2),
    ],
)
def test_the_header_is_found(tmp_path, content, names, rows):
    frame = read(tmp_path, content).parts[""]
    assert (list(frame), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1200.50", "<5"), "'<5' in row 2 of 'pm'"),
        (CLEAN.replace("902.50", '"902,5"'), "'902,5' in row 8 of 'pm'"),
        (CLEAN.replace("902.50", "902,50"), "Row 8 has 6 fields"),
        (CLEAN.replace("2024-03-15", "2024-03-13"), "Rows 4 and 5 have the same key"),
        (re.sub(r"2024-03-1(\d)", r"0\1/03/2024", CLEAN), "--day-first or --month-first"),
        ("t;a\n1;1.234\n2;\n3;998\n", "--decimal"),
        ("a,b\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_what_cannot_be_read_for_sure_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        through(tmp_path, content)


def test_the_user_settles_decimals_and_words_for_gaps(tmp_path):
    frame = read(tmp_path, "t;a\n1;1.234\n2;ERR\n3;998\n", decimal=",", markers=("ERR",)).parts[""]
    assert frame.a.tolist() == [1234, pd.NA, 998]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_comes_back_as_utf16(tmp_path, encoding):
    content = "\ufeff" + CLEAN.replace(",", "\t")
    assert through(tmp_path, content.encode(encoding)).decode(encoding) == through(tmp_path, content).decode()


def test_a_loggers_dat_file_is_a_table(tmp_path, rewrite):
    top = '"TOA5","Mast","CR1000","1"\n"TIMESTAMP","RECORD","AirT"\n"TS","RN","Deg C"\n"","","Avg"\n'
    rows = "".join(f'"2021-06-01 0{hour}:00:00",{hour},{15.5 + hour}\n' for hour in range(6))
    (tmp_path / "in.dat").write_text(top + rows.replace("17.5", '"NAN"'))
    assert rewrite(tmp_path / "in.dat", 17).read_text() == top + rows.replace("17.5", '"17.0"')


def test_errors_have_the_digits_of_the_fills_and_never_round_to_none(tmp_path, rewrite):
    (tmp_path / "in.csv").write_text("t;a;b\n1;1,25;7\n2;;\n3;1,75;9\n")
    out = rewrite(tmp_path / "in.csv", 2, companions={"std": lambda data: data[["a", "b"]].isna() * 0.12345})
    assert out.read_text().splitlines()[1:3] == ["1;1,25;7;0,00;0", "2;2,00;2;0,12;1"]


def test_a_filled_first_row_is_not_read_back_as_a_header(tmp_path, rewrite):
    (tmp_path / "in.csv").write_text("1,,3\n5,4,9\n2,7,7\n")
    assert rewrite(tmp_path / "in.csv", 2).read_text() == "1,2,3\n5,4,9\n2,7,7\n"


def test_empty_rows_are_counted_and_filled_on_request(tmp_path):
    content = "a,b\n2.5,5\n3.5,6\n,\n\n5.5,8\n6.5,9\n"
    result = tenfill.fill(read(tmp_path, content).hinted(""), method="smooth")
    assert (result.summary()["left"], result.summary()["left_because"]["empty_row"]) == (2, 2)
    assert "--add-rows" in str(result)
    assert through(tmp_path, content).decode() == content
    assert through(tmp_path, content, add_rows=True).decode() == content.replace("\n,\n", "\n4.5,7\n")
