"""Seeded properties: exports import again, and the parsers agree with obvious ones."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff

from pebls.engine.records import Alphabet, Feature, Nominal, Records, Schema, Shape
from pebls.errors import OutputError, PeblsError
from pebls.formats import source, splitting
from pebls.formats.arrays import from_python
from pebls.formats.export import export_format, write_records
from pebls.formats.reading import parse_record
from pebls.formats.results import is_formula

WORD = st.text("ab01 ,;\t\n\"'=+-@%{}\\#:.|é>", min_size=1, max_size=4).map(str.strip).filter(bool)
WORD |= st.sampled_from(["NA", "1", "01", "1.0", "1,5", "class", "id", "ACGTACGT", "x:label"])
NUMBER = st.floats(allow_infinity=False) | st.sampled_from([0.0, 1.0])


@st.composite
def records_of(draw, shape):
    n = draw(st.integers(1, 6))

    def column(cells):
        return draw(st.lists(cells, min_size=n, max_size=n))

    ids, labels = column(WORD), column(st.none() | WORD)
    groups = column(st.none() | WORD) if draw(st.booleans()) else None
    if shape is Shape.TABLE:
        names = draw(st.lists(WORD, min_size=1, max_size=3, unique=True))
        features = tuple(Feature(name, draw(st.booleans())) for name in names)
        columns = tuple(
            np.array(column(NUMBER)) if f.numeric else Nominal.of(column(WORD | st.just("?")))
            for f in features
        )
        return Records(Schema(shape, features), ids, labels, groups, columns)
    alphabet = draw(st.sampled_from(Alphabet))
    letters = {"dna": "ACGTN-", "protein": "ACGMKX", "text": "aAcj=1"}[alphabet]
    length = draw(st.integers(1, 90)) if shape is Shape.SEQUENCE else None
    sequences = column(st.text(letters, min_size=length or 1, max_size=length or 90))
    if length is None:
        labels = [draw(st.text("Hh-@%1", min_size=len(s), max_size=len(s))) for s in sequences]
    schema = Schema(shape, length=length, alphabet=alphabet)
    return Records(schema, ids, labels, groups, sequences=sequences)


def exported(records, format):
    stream = io.StringIO(newline="")
    write_records(stream, records, format)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("shape", "format"),
    [
        (shape, format)
        for shape in Shape
        for format in ("csv", "tsv", "arff", "fasta")
        if (shape, format) != (Shape.TABLE, "fasta")
    ],
)
@given(data=st.data())
def test_an_export_imports_as_the_same_records(files, shape, format, data):
    records = data.draw(records_of(shape))
    text = exported(records, format)
    assert files.whole(files.read(text, f"again.{format}")) == files.whole(records)
    if format == "csv":
        assert not any(is_formula(cell) for row in csv.reader(io.StringIO(text)) for cell in row)


def test_names_are_marked_only_where_needed():
    rows = [{"zip": "10115", "size": 1.5}, {"zip": "80331", "size": 2.0}]
    assert exported(from_python(rows, ["a", "b"]), "csv").startswith("zip:nominal,size:numeric,")
    rows = [{"city": "Berlin", "size": 1.5}, {"city": "=A1", "size": 2.0}]
    expected = "city:guarded,size,label\nBerlin,1.5,a\n'=A1,2,b\n"
    assert exported(from_python(rows, ["a", "b"]), "csv") == expected


def test_scipy_reads_exported_arff():
    records = from_python({"size": [1.5, None], "shade": ["dark red", "blue"]}, ["a", "b"])
    rows, meta = arff.loadarff(io.StringIO(exported(records, "arff")))
    assert meta.types() == ["numeric", "nominal", "nominal"]
    assert rows[0].tolist() == (1.5, b"dark red", b"a")


def test_what_a_format_cannot_hold_is_refused_and_nothing_written():
    stream, records = io.StringIO(), from_python([["a\rb"], ["c"]], ["x", "y"])
    with pytest.raises(OutputError, match=r"'a\\rb' in column 'col1' of record 1"):
        write_records(stream, records, "csv")
    with pytest.raises(OutputError, match="this is a table"):
        write_records(stream, records, export_format("out.FA"))
    assert not stream.getvalue()


@given(st.lists(st.tuples(WORD, WORD), min_size=25, max_size=40), st.sampled_from(",;\t"))
def test_what_csv_writes_reads_back_across_any_blocks(files, monkeypatch, rows, delimiter):
    for module in (source, splitting):
        monkeypatch.setattr(module, "BLOCK_SIZE", 8)
    csv.writer(stream := io.StringIO(), delimiter=delimiter).writerows(
        [("x", "class:label"), *rows]
    )
    records = files.read(stream.getvalue(), nominal="x", delimiter=delimiter, header=True)
    assert list(zip(files.columns(records)["x"], records.labels, strict=True)) == rows


@given(st.lists(st.text("ACGT", min_size=12, max_size=12), min_size=1), st.integers(1, 13))
def test_fasta_reads_back_across_any_blocks(files, monkeypatch, sequences, wrap):
    monkeypatch.setattr(source, "BLOCK_SIZE", 8)
    lines = [
        [f">s{n}", *(s[at : at + wrap] for at in range(0, 12, wrap))]
        for n, s in enumerate(sequences)
    ]
    text = "".join(f"{line}\n" for entry in lines for line in entry)
    assert files.read(text, input_format="fasta").sequences == sequences
    with pytest.raises(PeblsError, match=f":{text.count(chr(10)) + 1}: the sequence is empty"):
        files.read(text + ">last\n", input_format="fasta")


PIECES = [
    *"\n\n\n,,,;\t \"'>?.|#{}=",
    "a",
    "1",
    "1.5",
    "ACGT",
    "class",
    "id",
    "sequence",
    "<>",
    "é",
]
STARTS = ["", "", "", ">a\n", "<>\n", "@relation r\n@attribute a real\n@attribute b {a}\n@data\n"]
SCRAPS = st.builds(
    str.__add__, st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES)).map("".join)
)
SCHEMAS = [
    Schema(Shape.TABLE, (Feature("a"), Feature("b", numeric=True))),
    Schema(Shape.SEQUENCE, length=4, alphabet=Alphabet.DNA),
    Schema(Shape.PER_POSITION, alphabet=Alphabet.TEXT),
]


@given(SCRAPS, st.sampled_from(SCHEMAS))
def test_any_text_gives_whole_records_or_an_expected_error(files, text, schema):
    for read in (files.read, lambda t: files.query(t, schema), lambda t: parse_record(t, schema)):
        with suppress(PeblsError):
            records = read(text)
            parts = [records.labels, *records.columns, *filter(None, [records.sequences])]
            assert len(parts) > 1
            assert {len(part) for part in parts} == {len(records)}
