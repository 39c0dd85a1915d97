import subprocess
import sys

import pytest

import pebls
from pebls.engine.records import Feature, Records, Schema, Shape
from pebls.errors import InputError
from pebls.formats import queries
from pebls.formats.arrays import from_python
from pebls.formats.reading import parse_record

TRAINING = "id,size,colour,legs,class\n" + "a,1.5,red,2,yes\nb,2.5,blue,4,no\n" * 2
ONE = {"size": [3.5], "colour": ["red"], "legs": ["4"]}


@pytest.fixture
def table(files):
    return files.read(TRAINING).schema


@pytest.fixture
def dna(files):
    return files.read("id,sequence,label\na,ACGTAC,+\nb,TTGACA,-\n").schema


@pytest.fixture
def protein(files):
    return files.read("id,sequence,label\na,MKVLE,CHHHC\nb,GSW,CEC\n").schema


@pytest.mark.parametrize(
    ("text", "name", "label"),
    [
        ("id,size,colour,legs,class\nq,3.5,red,4,no\n", "q", "no"),
        ("Class;LEGS;Colour ;size\nno;4;red;3,5\n", "1", "no"),
        ("legs,size,colour\n4.0,3.5,red\n", "1", None),
        ("legs,size,colour,label\n4,3.5,red,new\n", "1", "new"),
        ("q,3.5,red,4,no\n", "q", "no"),
        ("q,3.5,red,4,?\n", "q", None),
        ("q,3.5,red,4\n", "q", None),
        ("3.5,red,4,no\n", "1", "no"),
        ("3.5 red 4\n", "1", None),
    ],
)
def test_columns_match_by_name_or_by_position(files, table, text, name, label):
    records = files.query(text, table)
    assert records.schema is table
    assert (files.columns(records), records.ids, records.labels) == (ONE, [name], [label])
    assert not files.notes


def test_an_unknown_column_is_noted(files, table):
    assert files.columns(files.query("size,shop,colour,legs\n3.5,x,red,4\n", table)) == ONE
    assert "does not use shop" in files.notes[0]


def test_unusual_queries_are_not_taken_for_a_header(files):
    schema = files.read("p,q,r,s,t,u,v,yes\np,q,r,s,t,u,w,no\n").schema
    assert len(files.query("a,b,c,d,e,f,g\n" + "p,q,r,s,t,u,v\n" * 3, schema)) == 4


def test_a_model_without_names_takes_a_file_with_them(files):
    schema = files.read("1.5,red,yes\n2.5,red,no\n").schema
    records = files.query("size,colour,kind\n3.5,red,no\n", schema)
    assert (files.columns(records), records.labels) == ({"col1": [3.5], "col2": ["red"]}, ["no"])


def test_a_schema_without_a_layout(files):
    schema = Schema(Shape.TABLE, (Feature("x", numeric=True), Feature("y")))
    for text in ("y,label,x\np,a,1\n", "1,p,a\n"):
        records = files.query(text, schema)
        assert (files.columns(records), records.labels) == ({"x": [1], "y": ["p"]}, ["a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,colour\n3.5,red\n", "has no column legs"),
        ("size,colour,legs\n3.5,red,4\nbig,red,4\n", r"query.csv:3: 'big' in column 'size'"),
        ("3.5,red,4\n3.5,red,4\n3.5,red\n", r"query.csv:3: 2 values, expected 3"),
        ("3.5,red\n", r"query.csv:1: 2 values, expected 3"),
        (">a\nACGT\n", "the model takes a table"),
        ("size,colour,legs\n", "has no records"),
    ],
)
def test_queries_that_do_not_fit(files, table, text, message):
    with pytest.raises(InputError, match=message):
        files.query(text, table)


@pytest.mark.parametrize(
    ("text", "ids", "labels"),
    [
        ("acgtaa\nUUGACC\n", "12", [None, None]),
        ("sequence\nACGTAA\nTTGACC\n", "12", [None, None]),
        ("A C G T A A\nT T G A C C\n", "12", [None, None]),
        ("A,C,G,T,A,A,+\nT,T,G,A,C,C,-\n", "12", ["+", "-"]),
        ("ACGTAA,+\nTTGACC,-\n", "12", ["+", "-"]),
        ("x\tACGTAA\ny\tTTGACC\n", "xy", [None, None]),
        ("+,x,ACGTAA\n-,y,TTGACC\n", "xy", ["+", "-"]),
        ("dna,class\nACGTAA,+\nTTGACC,-\n", "12", ["+", "-"]),
        (">x\nACG\nTAA\n>y\nTTGACC\n", "xy", ["query", "query"]),
    ],
)
def test_sequence_queries(files, dna, text, ids, labels):
    records = files.query(text, dna)
    assert records.sequences == ["ACGTAA", "TTGACC"]
    assert (records.ids, records.labels) == (list(ids), labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ACGTAA\nACGTA\n", ":2: a sequence of 5 letters, expected 6"),
        ("ACGTA7\nACGTAA\n", ":1: '7' at position 6"),
        (">x\nACGTAA\n>y\nMKVLEE\n", ":3: 'L' at position 4 is no letter of DNA"),
    ],
)
def test_sequences_that_do_not_fit(files, dna, text, message):
    with pytest.raises(InputError, match=message):
        files.query(text, dna)


def test_per_position_queries_take_any_length_and_no_stem(files, protein):
    records = files.query(">x\nmk\n>y\nGSWGSWG*\n", protein)
    assert (records.sequences, records.labels) == (["MK", "GSWGSWG*"], [None, None])
    assert files.query("MKV*,CHHC\nGS,EE\n", protein).labels == ["CHHC", "EE"]


def test_batches_are_bounded_and_in_order(files, dna, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_RECORDS", 100)
    batches = list(files.batches("ACGTAA\n" * 1030, dna))
    assert max(map(len, batches)) <= 150
    assert [name for batch in batches for name in batch.ids] == [str(n + 1) for n in range(1030)]


def test_the_first_batch_comes_before_the_file_is_read(files, dna):
    batches = files.batches("ACGTAA\n" * 200_000 + "bad\n", dna)
    assert next(batches).sequences[0] == "ACGTAA"
    with pytest.raises(InputError, match=":200001:"):
        list(batches)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("3.5,red,4", None),
        (' 3.5, "red", 4, no ', "no"),
        ("3.5\tred\t4\n", None),
        ("3.5 red 4", None),
        ("legs=4, Colour=red, size=3.5", None),
        ("legs=4 class=no colour=red size=3.5", "no"),
    ],
)
def test_one_typed_record(files, table, text, label):
    record = parse_record(text, table)
    assert (files.columns(record), record.labels) == (ONE, [label])


def test_a_typed_equals_sign_may_be_a_value(files):
    schema = files.read("=,=,T\n=,k,E\n").schema
    assert files.columns(parse_record("=,=", schema)) == {"col1": ["="], "col2": ["="]}


@pytest.mark.parametrize(
    ("text", "name", "label"),
    [("acg taa", "1", None), ("ACG\nTAA , +", "1", "+"), (">x y, z\r\nACG\r\nTAA\r\n", "x", None)],
)
def test_one_typed_sequence(dna, text, name, label):
    record = parse_record(text, dna)
    assert (record.sequences, record.ids, record.labels) == (["ACGTAA"], [name], [label])


def test_typed_records_that_do_not_fit(table, dna, protein):
    for text, schema, message in (
        ("", table, "is empty"),
        ("3.5,red", table, "2 values, expected 3"),
        ("big,red,4", table, "'big' in column 'size'"),
        ("size=3.5,colour=red", table, "no column legs"),
        ("size=3.5,colour=red,legs=4,wings=2", table, "no feature 'wings'"),
        ("size=3.5,red,4", table, "only some values have a name"),
        ("ACGT", dna, "4 letters, expected 6"),
        (">a\nACGTAA\n>b\nACGTAA", dna, "several sequences"),
        ("MKV,CH", protein, "2 labels for 3 letters"),
    ):
        with pytest.raises(InputError, match=f"^record: .*{message}"):
            parse_record(text, schema)


def test_plain_queries_load_no_heavy_library(files):
    path = str(files.write(">a\nACGT"))
    program = f"""
import sys
from pebls.engine.records import *
from pebls.formats.reading import *
schema = Schema(Shape.SEQUENCE, length=4, alphabet=Alphabet.DNA)
parse_record("ACGT", schema)
list(read_queries([{path!r}], schema, ReadOptions(), note=print))
print([name for name in ("chardet", "python_calamine", "pandas", "gzip") if name in sys.modules])
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert run.stdout == "[]\n"


def test_row_numbers_are_told_from_ids(files, table, dna, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_RECORDS", 2)
    numbered = [
        files.query("3.5,red,4\n" * 9, table),
        files.query("id,size,colour,legs\n,3.5,red,4\n", table),
        parse_record("3.5,red,4", table),
        parse_record("ACGTAA", dna),
        from_python(ONE, schema=table),
    ]
    named = [
        files.query("id,size,colour,legs\n1,3.5,red,4\n", table),
        files.query(">1\nACGTAA\n", dna),
        parse_record(">1\nACGTAA", dna),
        from_python(ONE, schema=table, ids=[1]),
        from_python(ONE | {"id": [1]}, schema=table),
    ]
    assert [records.take([0]).numbered for records in numbered + named] == [True] * 5 + [False] * 5
    assert Records.concatenate(numbered[:2]).numbered
    assert not Records.concatenate([numbered[0], named[0]]).numbered


NUMBERS = "id,x,class\n1,1.5,0\n2,2.5,0\n3,8.5,1\n4,9.5,1\n"
STARS = "id,heat,mass,class\n1,4700,1.5e30,light\n2,46000,7.5e31,heavy\n"
WORDS = "id,colour,size,class\n1,green,big,A\n2,red,small,B\n"
TAX = "refund,status,cheat\nYes,Single,No\nNo,Married,No\nNo,Single,Yes\n"


@pytest.mark.parametrize(
    ("training", "text", "ids", "labels"),
    [
        (NUMBERS, "1.6,2\n9.4,2\n", ["1", "2"], ["2", "2"]),
        (NUMBERS, "5,1\n", ["1"], ["1"]),
        (NUMBERS, "5,1.6\n6,9.4\n", ["5", "6"], [None, None]),
        (STARS, "9000,3e30,7\n", ["1"], ["7"]),
        (STARS, "9,9000,3e30\n", ["9"], [None]),
        (WORDS, "green,big,C\n", ["1"], ["C"]),
        (WORDS, "7,green,big\n", ["7"], [None]),
    ],
)
def test_values_tell_an_id_from_a_new_label(files, training, text, ids, labels):
    records = files.query(text, files.read(training).schema)
    assert (records.ids, records.labels) == (ids, labels)


def test_where_values_do_not_tell_an_option_must(files):
    schema = files.read(NUMBERS).schema
    with pytest.raises(InputError, match="--id or --label"):
        files.query("5,2\n", schema)
    assert files.columns(files.query("5,2\n", schema, id="1")) == {"x": [2]}
    assert files.columns(files.query("5,2\n", schema, label="2")) == {"x": [5]}


@pytest.mark.parametrize(
    ("training", "text", "name", "label"),
    [
        (NUMBERS, "5,2", "1", "2"),
        (NUMBERS, "7,5,2", "7", "2"),
        (STARS, "9000,3e30,7", "1", "7"),
        (WORDS, "teal,huge,C", "1", "C"),
    ],
)
def test_a_typed_record_has_an_id_only_with_every_column(files, training, text, name, label):
    record = parse_record(text, files.read(training).schema)
    assert (record.ids, record.labels) == ([name], [label])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("marital,refund\nMarried,No\nSingle,No\nSingle,Yes\n", {}, "has no column status"),
        ("refund,marital,cheats\nNo,Married,No\nNo,Single,Yes\n", {}, "has no column status"),
        (TAX + "Total,3,\n", {}, ":5: this looks like a row of totals"),
        (TAX, {"ignore": "1"}, "--ignore takes the column refund"),
        (TAX, {"id": "status"}, "--id takes the column status"),
    ],
)
def test_what_is_no_query(files, text, options, message):
    with pytest.raises(InputError, match=message):
        files.query(text, files.read(TAX).schema, **options)


def test_a_value_is_neither_a_name_nor_a_total(files):
    read = files.read("loss,part,class\ntotal,loss,a\npart,roof,b\n").schema
    built = from_python({"loss": ["total", "part"], "part": ["loss", "roof"]}, ["a", "b"]).schema
    for schema in (read, built):
        records = files.query("part,roof\ntotal,roof\n", schema)
        assert files.columns(records)["loss"] == ["part", "total"]


def test_long_repeating_cells_and_stray_blank_lines_read_as_typed(tmp_path):
    words = ["Married-civ-spouse", "Married-civ-spousé", "Married-", "x", "Married-civ-spouse-" * 2]
    cells = [words[row * 7 % 5] for row in range(3000)]
    lines = [f"{cell},{row % 3}" + "\n" * (row % 900 == 5) for row, cell in enumerate(cells)]
    path = tmp_path / "long.csv"
    path.write_text("status,class\n" + "\n".join(lines) + "\n")
    assert pebls.preview_import(path).records.columns[0].tolist() == cells
    path.write_text(path.read_text() + "a,b,c\nx,1\n")
    with pytest.raises(pebls.InputError, match=r"long\.csv:3006"):
        pebls.preview_import(path)
