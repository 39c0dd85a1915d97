import datetime
import io
import struct
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from pebls.errors import InputError
from pebls.formats import limits

CELLS = [
    (1, "1"),
    (-2.5, "-2.5"),
    (1e-7, "1e-07"),
    (10**15, "1000000000000000"),
    (True, "TRUE"),
    ("007", "007"),
    ("e\u0301 <&", "é <&"),
    ("a_x000D_\nb", "a_x000D_\nb"),
    ("#DIV/0!", "#DIV/0!"),
    ("=1+1", "?"),
    (datetime.date(2020, 1, 2), "2020-01-02"),
    (datetime.datetime(2020, 1, 2, 3, 4, 5), "2020-01-02 03:04:05"),
    (datetime.date(1859, 11, 24), "1859-11-24"),
    (datetime.datetime(1859, 11, 24, 18, 30), "1859-11-24 18:30:00"),
    (datetime.time(0, 0), "00:00:00"),
    (datetime.timedelta(days=2, seconds=5), "2 days, 0:00:05"),
]


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in [("x", "class"), *rows]:
        book.active.append(row)
    return book


def saved(book, old=b"", new=b"", extra=()):
    """The workbook's bytes, with a change to its first sheet's XML and with `extra` members."""
    book.save(packed := io.BytesIO())
    source, changed = zipfile.ZipFile(packed), io.BytesIO()
    members = {name: source.read(name) for name in source.namelist()} | dict(extra)
    assert old in members["xl/worksheets/sheet1.xml"]
    members["xl/worksheets/sheet1.xml"] = members["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return changed.getvalue()


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_each_kind_of_cell(files, epoch):
    book = book_of(*((value, "ab"[row % 2]) for row, (value, _) in enumerate(CELLS)))
    book.epoch = epoch
    book.active.insert_cols(1)
    book.active.insert_rows(1)
    records = files.read(saved(book), nominal="x")
    assert files.columns(records) == {"x": [text for _, text in CELLS]}


def test_a_formula_gives_its_saved_value(files):
    content = saved(book_of(("=1+1.5", "a"), (3, "b")), b"</f><v />", b"</f><v>2.5</v>")
    assert files.columns(files.read(content)) == {"x": [2.5, 3]}


def test_hidden_and_empty_sheets_are_passed_over(files):
    book = book_of(("shown", "a"), ("too", "b"))
    hidden = book.copy_worksheet(book.active)
    hidden.sheet_state, hidden["A2"] = "hidden", "hidden"
    book.create_sheet("Empty", 0)
    assert files.columns(files.read(saved(book)))["x"] == ["shown", "too"]
    assert files.columns(files.read(saved(book), sheet="3"))["x"] == ["hidden", "too"]
    with pytest.raises(InputError, match="'Empty' is empty"):
        files.read(saved(book), sheet="empty")
    hidden.sheet_state = "visible"
    with pytest.raises(InputError, match="Sheet, Sheet Copy hold tables"):
        files.read(saved(book))


def test_a_far_cell_counts_only_if_it_holds_something(files):
    book = book_of(("u", "a"), ("v", "b"))
    book.active["AX1000000"].number_format = "0.00"
    assert len(files.read(saved(book))) == 2
    book.active["AX1000000"] = 1
    with pytest.raises(InputError, match=r":1000000: .* empty cells"):
        files.read(saved(book))


def test_a_shared_text_counts_each_time_it_is_used(files, monkeypatch):
    shared = {"xl/sharedStrings.xml": f"<sst><si><t/></si><si><t>{'a' * 30_000}</t></si></sst>"}
    book = book_of(*[(1, "a"), (1, "b")] * 50)
    content = saved(book, b't="n"', b't="s"', shared)
    assert files.columns(files.read(content, nominal="x"))["x"] == ["a" * 30_000] * 100
    monkeypatch.setattr(limits, "GZIP_ALLOWANCE", 2**20)
    with pytest.raises(InputError, match="inflates"):
        files.read(content)


def test_damaged_workbooks(files):
    book = book_of(("u", "a"), ("v", "b"))
    understated = bytearray(saved(book))
    entry = understated.rindex(b"PK\x01\x02", 0, understated.rindex(b"xl/styles.xml"))
    struct.pack_into("<I", understated, entry + 24, 10)
    for content in (saved(book)[:-100], saved(book, b"</sheetData>", b"<"), bytes(understated)):
        with pytest.raises(InputError, match="damaged workbook"):
            files.read(content)
