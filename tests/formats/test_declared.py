"""ARFF and C4.5, whose files declare their columns."""

import pytest

from pebls.errors import InputError

ARFF = r"""% A comment
@RELATION 'a test'
@attribute 'first name' {'o\'neil', "x, y", plain}
@ATTRIBUTE code {1, 2, 3}
@attribute legs INTEGER [0,9]
@attribute kind{yes,no}

@DATA
'o\'neil', 1, 2, yes % said twice
% another comment
"x, y" , 2 , ? , no
plain	3	2	?
{1 3, 3 no}
{0 'x, y', 2 4}
{}
"""
HEAD = "@relation r\n@attribute x numeric\n@attribute class {a,b}\n@data\n"
NAMES = """| A comment
good, not
 good.
age: continuous.
tag: ignore.
size: 1, 2,
  3.   | wrapped
"""


def test_arff_quotes_comments_types_and_sparse_rows(files):
    records = files.read(ARFF, "data.arff")
    assert files.columns(records) == {
        "first name": ["o'neil", "x, y", "plain", "o'neil", "x, y", "o'neil"],
        "code": ["1", "2", "3", "3", "1", "1"],
        "legs": [2, None, 2, 0, 4, 0],
    }
    assert records.labels == ["yes", "no", None, "no", "yes", "yes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,a\n2\n", ":6: 1 value, expected 2"),
        (HEAD + "1,a\nmany,b\n", ":6: 'many' in column 'x'"),
        (HEAD + "1,'a\n", ":5: cannot read"),
        (HEAD + "{7 a}\n", ":5: cannot read"),
        (HEAD + "1,a,{2}\n", ":5: the row has an instance weight"),
        (HEAD, "has no records"),
        ("@relation r\n@attribute x numeric\n", "no @data"),
        ("@relation r\n@attribute bag relational\n", ":2: 'bag' is relational"),
    ],
)
def test_bad_arff(files, text, message):
    with pytest.raises(InputError, match=message):
        files.read(text, "data.arff")


@pytest.mark.parametrize(("ending", "ids"), [("", "12"), (".", "12"), (".|7", "77")])
def test_c45_names_and_row_endings(files, ending, ids):
    files.write(NAMES, "t.names")
    records = files.read(f"1, p, 1, good{ending}\n1, q, 3, not good{ending}\n", "t.data")
    assert files.columns(records) == {"age": [1, 1], "size": ["1", "3"]}
    assert (records.labels, records.ids) == (["good", "not good"], list(ids))


def test_a_names_file_of_prose_is_no_schema(files):
    files.write("1. Title: Cars and their prices\n\n2. Sources: many of them\n", "t.names")
    reading = files.reading("low,2,good\nlow,4,bad\n", "t.data")
    assert list(files.columns(reading.records)) == ["col1", "col2"]
    assert "not used" in dict(reading.decisions)["names"]


def test_test_labels_lose_their_dot_with_or_without_a_header(files):
    schema = files.read("age,class\n1.5,<=50K\n2.5,>50K\n").schema
    rows = "3.5, >50K.\n4.5, <=50K.\n"
    for text in ("|1x3 Cross validator\n" + rows, "age,class\n" + rows, rows.replace("\n", ",\n")):
        assert files.query(text, schema).labels == [">50K", "<=50K"]


def test_a_class_that_ends_in_a_dot_keeps_it(files):
    schema = files.read("p,Inc.\np,person\nq,Inc.\n").schema
    assert files.query("p,Inc.\n", schema).labels == ["Inc."]


@pytest.mark.parametrize(
    "names",
    [
        "yes, no.\nNo. legs: continuous. town: St. Ives, Ely.\n",
        "yes, no. No legs: continuous.  town: St. Ives,\nEly.\n",
    ],
)
def test_declarations_may_share_a_line(files, names):
    files.write(names, "pets.names")
    columns = files.columns(files.read("2,Ely,yes\n4,Ely,no\n" * 2, "pets.data"))
    assert [name.replace(".", "") for name in columns] == ["No legs", "town"]
    assert list(columns.values()) == [[2, 4] * 2, ["Ely"] * 4]
