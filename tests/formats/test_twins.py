"""A table as people save it gives the same dataset as its clean twin."""

import gzip
import io
import unicodedata

import openpyxl
import pytest

from pebls.errors import InputError, SettingError
from pebls.formats import source
from pebls.formats.reading import read_dataset
from pebls.read_options import ReadOptions

CLEAN = """\
id,mass,count,colour,class
a,4700.5,1500,red,léger
b,11000.25,3500,blue,léger
c,46000.1,75000,red,heavy
d,12000,50000,?,heavy
e,20000.7,700,blue,léger
f,0.5,2000,red,léger
"""
LINES = CLEAN.splitlines()
ROWS = [line.split(",") for line in LINES]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def joined(lines):
    return "".join(f"{line}\n" for line in lines)


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([float(cell) if cell and cell[0].isdigit() else cell for cell in row])
    book.save(packed := io.BytesIO())
    return packed.getvalue()


TWINS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": joined("".join(cell.rjust(10) for cell in row) for row in ROWS),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas with tabs": EUROPEAN.replace(";", "\t"),
    "thousands points": EUROPEAN.replace("4700", "4.700").replace("75000", "75.000"),
    "thousands points with tabs": EUROPEAN.replace("4700", "4.700").replace(";", "\t"),
    "thousands spaces": EUROPEAN.replace("4700", "4\xa0700").replace("75000", "75 000"),
    "thousands commas": CLEAN.replace("4700.5", '"4,700.5"').replace("75000", '"75,000"'),
    "quoted": joined(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "padded": CLEAN.replace(",", " ,  "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": joined(["", *LINES[:3], "", " ", ",,,,", *LINES[3:], ",,,,", ""]),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters under the header": joined([LINES[0], *(f"{x}," for x in LINES[1:])]),
    "title": "Stars, by mass\n\n" + CLEAN,
    "padded title": "Stars,,,,\nExported,today,,,\n,,,,\n" + CLEAN,
    "comments": joined(["# made today", *LINES[:3], "# checked", *LINES[3:]]),
    "commented header": "# " + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "separator hint": "sep=;\n" + EUROPEAN,
    "joined files": joined([*LINES[:4], "\ufeff" + LINES[0], *LINES[4:]]),
    "empty for missing": CLEAN.replace("?", ""),
    "R row names": joined([LINES[0].removeprefix("id,"), *LINES[1:]]),
    "pandas index": CLEAN.removeprefix("id"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook({"Stars": ROWS}),
    "xlsx with notes": workbook({"About": [["Made today"]], "Stars": ROWS}),
    "xlsx with margins": workbook({"S": [["All stars"], [], *([None, *row] for row in ROWS)]}),
}


def test_the_clean_table(files):
    records = files.read(CLEAN)
    assert records.ids == list("abcdef")
    assert records.labels == ["léger", "léger", "heavy", "heavy", "léger", "léger"]
    assert files.columns(records) == {
        "mass": [4700.5, 11000.25, 46000.1, 12000, 20000.7, 0.5],
        "count": [1500, 3500, 75000, 50000, 700, 2000],
        "colour": ["red", "blue", "red", "?", "blue", "red"],
    }


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_reads_the_same_as_a_dataset_and_as_queries(files, name):
    clean = files.read(CLEAN)
    assert files.whole(files.read(TWINS[name])) == files.whole(clean)
    assert files.whole(files.query(TWINS[name], clean.schema)) == files.whole(clean)


@pytest.mark.parametrize("name", ["windows", "gzip", "xlsx", "utf-16"])
def test_standard_input(files, monkeypatch, name):
    piped = files.write(TWINS[name]).read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert files.whole(read_dataset(["-"], ReadOptions()).records) == files.whole(files.read(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(files, monkeypatch, encoding):
    monkeypatch.setattr(source, "BLOCK_SIZE", 64)
    records = files.read(("x,class\n" + "a,b\r\n" * 200 + "café,c\n").encode(encoding))
    assert files.columns(records)["x"] == ["a"] * 200 + ["café"]


def test_a_named_encoding(files):
    text = "x,class\nда,a\nнет,b\n"  # noqa: RUF001
    assert files.columns(files.read(text.encode("cp1251"), encoding="cp1251"))["x"][0] == "да"
    with pytest.raises(SettingError, match="--encoding"):
        files.read(text, encoding="klingon")


def test_a_comma_before_three_digits_is_ambiguous(files):
    text = "x\tclass\n1,234\ta\n5,678\tb\n9,012\ta\n"
    with pytest.raises(InputError, match=r"data.csv:2: .*'1,234'.*--decimal"):
        files.read(text)
    assert files.columns(files.read(text, decimal="comma"))["x"] == [1.234, 5.678, 9.012]
    assert files.columns(files.read(text, decimal="point"))["x"] == [1234, 5678, 9012]


def test_two_sheets_of_data_need_a_choice(files):
    book = workbook({"Train": ROWS, "Test": ROWS[:4]})
    with pytest.raises(InputError, match=r"Train, Test.*--sheet"):
        files.read(book)
    assert [len(files.read(book, sheet=sheet)) for sheet in ("train", "2")] == [6, 3]


def test_files_join_by_column_name_and_are_numbered_on(files):
    paths = [files.write("x,class\np,a\nq,b\n", "1.csv"), files.write("Class;X\na;r\n", "2.csv")]
    records = read_dataset(paths, ReadOptions()).records
    assert (records.ids, records.labels) == (["1", "2", "3"], ["a", "b", "a"])
    assert files.columns(records) == {"x": ["p", "q", "r"]}
    with pytest.raises(InputError, match=r"3\.csv: has the columns y, class"):
        read_dataset([*paths, files.write("y,class\np,a\n", "3.csv")], ReadOptions())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (LINES[0], "has no records"),
        (CLEAN + "g,1,2,red\n", r"data.csv:8: 4 values, expected 5"),
        (CLEAN + "g,1,2,red,heavy,more\n", r"data.csv:8: 6 values, expected 5"),
        (joined(["a,1.5,2", *LINES[1:]]), r"data.csv:1: 3 values, expected 5"),
        (joined([LINES[0] + ",extra", *LINES[1:]]), r"data.csv:2: 5 values, expected 6"),
        (CLEAN.replace("red,heavy", 'red,"heavy'), r"data.csv:4: a quote"),
        (CLEAN.replace("12000", "about 12"), r"data.csv:5: 'about 12' in column 'mass'.*--missing"),
        (CLEAN.replace("12000", "inf"), r"data.csv:5: 'inf'"),
        (CLEAN + "Total,93701,132700,,\n", r"data.csv:8: .* totals"),
        (CLEAN.replace("blue", "bl\0ue"), r"NUL"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PK\x03\x04 not a workbook", "zip archive or a damaged workbook"),
        (b"\xfd7zXZ\0", "xz"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "web page"),
        ("colour,size\nred,big\nblue,small\n", "--header or --no-header"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_place(files, content, message):
    with pytest.raises(InputError, match=message) as caught:
        files.read(content)
    assert "\n" not in str(caught.value)


def test_paths_that_are_no_file(tmp_path):
    for path, message in ((tmp_path / "gone.csv", "no such file"), (tmp_path, "is a folder")):
        with pytest.raises(InputError, match=message):
            read_dataset([path], ReadOptions())
