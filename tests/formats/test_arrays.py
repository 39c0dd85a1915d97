import numpy as np
import pandas as pd
import pytest

from pebls.engine.records import Shape
from pebls.errors import InputError, SettingError
from pebls.formats.arrays import from_python

COLUMNS = {"size": [1.5, None, 3], "colour": ["red", None, "blue"]}
EXPECTED = {"size": [1.5, None, 3], "colour": ["red", "?", "blue"]}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS, index=[7, 5, 3]).astype({"colour": "category"}),
        [{"size": 1.5, "colour": "red"}, {}, {"colour": "blue", "size": 3}],
    ],
)
def test_named_columns(files, data):
    records = from_python(data, pd.Series([1.0, None, 2.0]))
    assert files.columns(records) == EXPECTED
    assert (records.labels, records.ids) == (["1", None, "2"], ["1", "2", "3"])


@pytest.mark.parametrize("data", [ROWS, np.array(ROWS, dtype=object), iter(ROWS)])
def test_rows(files, data):
    assert list(files.columns(from_python(data)).values()) == list(EXPECTED.values())


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, object, "U1", "U3", "S1"])
def test_codes_are_the_same_text_in_any_dtype(files, dtype):
    data = np.array([[0, 7], [1, 7], [0, 2]]).astype(dtype)
    expected = {"col1": ["0", "1", "0"], "col2": ["7", "7", "2"]}
    assert files.columns(from_python(data, nominal="all")) == expected


def test_which_columns_are_nominal():
    frame = pd.DataFrame({"a": [1, 2], "b": [1, 2], "c": [True, False], "d": ["1", "2"]})
    for nominal in (["a"], [0], "a"):
        features = from_python(frame, nominal=nominal).schema.features
        assert [feature.numeric for feature in features] == [False, True, False, False]
    with pytest.raises(SettingError, match="no column 'z'"):
        from_python(frame, nominal=["z"])


def test_columns_as_labels_ids_and_groups(files):
    frame = pd.DataFrame({"ID": [7, 8], "x": [1, 2], "lab": ["p", "q"], "kind": ["a", "b"]})
    records = from_python(frame, "kind", groups="lab")
    assert (records.ids, records.labels, records.groups) == (["7", "8"], ["a", "b"], ["p", "q"])
    assert files.columns(records) == {"x": [1, 2]}


def test_conforming_to_a_schema(files):
    schema = files.read("size,legs,class\n" + "1.5,2,a\n2.5,4,b\n" * 2).schema
    for data in ([[3, 4]], np.array([[3.0, 4.0]]), [["3", "4"]], [{"legs": 4, "x": 0, "size": 3}]):
        records = from_python(data, schema=schema)
        assert records.schema is schema
        assert files.columns(records) == {"size": [3], "legs": ["4"]}
    for data, message in (([[3]], "1 column, expected 2"), ([{"size": 3}], "no column legs")):
        with pytest.raises(InputError, match=message):
            from_python(data, schema=schema)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, lambda x: pd.DataFrame({"seq": x})])
def test_sequences(kind):
    records = from_python(kind(["acgt", "TTGA"]), ["+", "-"])
    assert (records.schema.shape, records.sequences) == (Shape.SEQUENCE, ["ACGT", "TTGA"])
    assert from_python([["uuga"]], schema=records.schema).sequences == ["TTGA"]
    with pytest.raises(InputError, match="record 2: a sequence of 2 letters"):
        from_python(["ACGT", "AC"], schema=records.schema)


def test_labels_along_sequences_mean_per_position():
    assert from_python(["MKVL", "GS"], ["CHHC", "EE"]).schema.shape is Shape.PER_POSITION
    assert from_python(["ACG", "TTT", "GGA"], ["cat", "dog", "pig"]).schema.shape is Shape.SEQUENCE


def test_the_callers_array_is_left_alone():
    data = np.array([[1.0], [2.0]])
    from_python(data).columns[0][0] = 9
    assert data[0, 0] == 1


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        ("ACGT", None, "is one str"),
        ([], None, "no records"),
        ([1, 2], None, "record 1: is no row"),
        ([[1, 2], [3]], None, "record 2: 1 value, expected 2"),
        ([[1], [np.inf]], None, "record 2: infinity"),
        ([[1], [2]], ["a"], "labels: 1 for 2 records"),
        (["ACGT", None], None, "record 2: None is no sequence"),
        (np.zeros((2, 2, 2)), None, "3 dimensions"),
    ],
)
def test_bad_data(data, labels, message):
    with pytest.raises(InputError, match=message):
        from_python(data, labels)


def test_the_column_that_labels_ids_or_groups_came_from_is_no_feature(files):
    frame = pd.DataFrame({"who": [*"pqr"], "lab": [*"nns"], "x": [1, 2, 3], "y": [*"aba"]})
    for labels in (frame.y, frame[["y"]], frame.y == "a"):
        records = from_python(frame, labels, ids=frame.who, groups=frame.lab)
        assert files.columns(records) == {"x": [1, 2, 3]}
    assert "y" in files.columns(from_python(frame, pd.Series([*"aab"], name="y")))
    unnamed = pd.DataFrame([[1, "a"], [2, "b"]])
    assert files.columns(from_python(unnamed, unnamed[1])) == {"col1": [1, 2]}
    schema = from_python(frame, "y").schema
    assert "lab" in files.columns(from_python(frame, schema=schema, groups=frame.lab))
