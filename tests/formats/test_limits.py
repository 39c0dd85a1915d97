import gzip
import io
import zipfile

import openpyxl
import pytest

from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.arrays import from_python

MIB = 2**20


def numbered(prefix, count):
    return ",".join(f"{prefix}{number}" for number in range(count))


def test_thousands_of_features_and_hundreds_of_classes(files):
    rows = "".join("a,b," * 1500 + f"c{number % 300}\n" for number in range(600))
    records = files.read(numbered("f", 3000) + ",class\n" + rows)
    assert (len(records.columns), len(set(records.labels))) == (3000, 300)


@pytest.mark.parametrize("start", ["", "x,class\n" + "a,b\n" * 400])
def test_too_many_columns(files, start):
    with pytest.raises(InputError, match="past the limit of 20,000 features"):
        files.read(start + "a," * 10 * limits.MAX_FEATURES + "b\n")


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_CLASSES", "6 classes"),
        ("MAX_DISTINCT_VALUES", "'x' has 6 different values"),
        ("MAX_RECORDS", "limit of 5 records"),
        ("MAX_LINE_LENGTH", ":1: the line is longer"),
    ],
)
def test_each_limit_is_named(files, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match=message):
        files.read("x,class\n" + "".join(f"v{n},c{n}\n" for n in range(6)))


def test_data_from_python_has_the_same_limits():
    with pytest.raises(InputError, match="5,001 classes"):
        from_python([[0]] * 5001, range(5001))


@pytest.mark.parametrize(
    ("unit", "mebibytes"), [(b"aaaa", 20), (b"a" * 63 + b"\n", 200), (b"a,b\n", 20)]
)
def test_a_gzip_that_inflates_hugely(files, unit, mebibytes):
    with pytest.raises(InputError, match=r"inflates .* 100 times its size"):
        files.read(gzip.compress(unit * (MIB // len(unit))) * mebibytes)


def test_a_million_repetitive_rows_in_gzip_are_fine(files):
    assert len(files.read(gzip.compress(b"x,class\n" + b"a,b\nc,d\n" * 500_000))) == 1_000_000


def saved(book):
    book.save(packed := io.BytesIO())
    return packed


def test_a_workbook_that_inflates_hugely(files):
    packed = saved(openpyxl.Workbook())
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b"<si><t>a</t></si>" * MIB)
    with pytest.raises(InputError, match="inflates"):
        files.read(packed.getvalue())


def test_a_sheet_with_far_flung_cells(files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_BLANKS", 100_000)
    book = openpyxl.Workbook()
    for row in range(1, 10):
        book.active.cell(row, 16_000, "x")
    with pytest.raises(InputError, match="empty cells"):
        files.read(saved(book).getvalue())


def test_sparse_rows_that_stand_for_countless_cells(files):
    attributes = "".join(f"@attribute a{number} real\n" for number in range(2000))
    with pytest.raises(InputError, match="sparse rows"):
        files.read(f"@relation r\n{attributes}@data\n" + "{}\n" * 100_000)
