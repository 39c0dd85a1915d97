"""Headers, roles and kinds of columns."""

import json

import pytest

from pebls.errors import InputError, SettingError


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


CLASSES = list("ab" * 6)
COLOURS = ["red", "red", "blue"] * 4


def test_text_stays_as_typed(files):
    values = ["NA", "None", "null", "true", "TRUE", "01", "1", "nan", "=", "@", "|", "'x"]
    records = files.read(table(x=values, label=values), nominal="x")
    assert files.columns(records)["x"] == records.labels == values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([0, 1, 2] * 4, ["0", "1", "2"] * 4),
        (["01", "1", "02"] * 4, ["01", "1", "02"] * 4),
        ([0, 1, "NA"] * 4, ["0", "1", "?"] * 4),
        ([2, 3, 4, "5more"] * 3, ["2", "3", "4", "5more"] * 3),
        (range(5, 65, 5), list(range(5, 65, 5))),
        ([0.5, 1.5] * 6, [0.5, 1.5] * 6),
        ([0] * 9 + [7688, 3103, 6418], [0] * 9 + [7688, 3103, 6418]),
        ([1.5, "NA", "NaN", "", "?", "1e3"] * 2, [1.5, None, None, None, None, 1000] * 2),
        (["1_000", "2_000"] * 6, ["1_000", "2_000"] * 6),
    ],
)
def test_the_kind_of_a_column(files, cells, expected):
    assert files.columns(files.read(table(x=cells, label=CLASSES))) == {"x": expected}


def test_options_settle_kinds(files):
    text = table(id=range(12), a=[0, 1] * 6, b=[0.5, 1.5] * 6, c=[1, 2] * 6, label=CLASSES)

    def numeric(**options):
        return {f.name: f.numeric for f in files.read(text, **options).schema.features}

    assert numeric() == {"a": False, "b": True, "c": False}
    assert numeric(numeric="all") == numeric(numeric="2-4") == {"a": True, "b": True, "c": True}
    assert numeric(nominal="all", numeric="C") == {"a": False, "b": False, "c": True}
    assert numeric(ignore="a,4") == {"b": True}
    assert numeric(ignore="b-c") == {"a": False}
    for options in ({"label": "z"}, {"ignore": "2-9"}, {"nominal": "a", "numeric": "a"}):
        with pytest.raises(SettingError, match=f"--{next(iter(options))}"):
            numeric(**options)


def test_further_missing_marks(files):
    text = table(x=[1.5, -999, "-999.0", "n.d."], y=["p", "n.d.", "q", "p"], label=[*"aab", "n.d."])
    records = files.read(text, missing="-999, n.d.")
    assert files.columns(records) == {"x": [1.5, None, None, None], "y": ["p", "?", "q", "p"]}
    assert records.labels == ["a", "a", "b", None]
    assert files.whole(files.query(text, records.schema)) == files.whole(records)


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"Target": CLASSES, "x": COLOURS}, "Target"),
        ({"x": COLOURS, "kind": CLASSES}, "kind"),
        ({"x": COLOURS, "kind": CLASSES, "size": [n + 0.5 for n in range(12)]}, "kind"),
        ({"x": COLOURS, "kind": CLASSES, "who": [f"p{n}" for n in range(12)]}, "kind"),
        ({"x": COLOURS, "kind": CLASSES, "lab": ["north"] * 12}, "kind"),
        ({"x": COLOURS * 6, "letter": list(range(24)) * 3}, "letter"),
    ],
)
def test_the_label_is_named_so_or_the_last_that_can_be_one(files, columns, label):
    reading = files.reading(table(**columns))
    assert reading.records.schema.label_name == label
    assert reading.records.labels == list(map(str, columns[label]))
    assert repr(label) in dict(reading.decisions)["label"]


def test_a_table_of_measurements_has_no_label(files):
    with pytest.raises(InputError, match="--label"):
        files.read(table(x=[0.5, 1.5, 2.5], y=[3.5, 1.25, 7.5]))


def test_rows_without_a_label_are_kept(files):
    assert files.read("x,class\np,a\nq,\nr,?\np,b\n").labels == ["a", None, None, "b"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", range(100, 112)),
        ("patient_id", range(100, 112)),
        ("sampleId", range(100, 112)),
        ("strain", [f"s{n}" for n in range(12)]),
        ("n", range(1, 13)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"nominal": "all"}])
def test_an_id_is_never_a_feature(files, name, cells, options):
    records = files.read(table(**{name: cells}, x=COLOURS, label=CLASSES), **options)
    assert records.ids == list(map(str, cells))
    assert list(files.columns(records)) == ["x"]


def test_a_repeating_id_is_left_out_unless_asked_for(files):
    text = table(patient_id=[1, 2, 3] * 4, x=COLOURS, label=CLASSES)
    reading = files.reading(text)
    assert list(files.columns(reading.records)) == ["x"]
    assert "patient_id" in dict(reading.decisions)["ignored"]
    assert list(files.columns(files.read(text, nominal="1"))) == ["patient_id", "x"]
    assert files.read(text, group="patient_id").groups == ["1", "2", "3"] * 4


@pytest.mark.parametrize(
    "text",
    [
        "a,x,yes\n" * 100 + "b,y,no\n" * 100,
        "0.5,1.5,target\n" + "0.7,2.5,decoy\n" * 5,
        "a,x,yes\nb,x,no\nid,x,no\na,y,yes\n",
        "a,,yes\nb,,no\nc,y,no\na,x,yes\nb,x,no\n",
        ">50K,a,p\n<=50K,b,q\n>50K,a,q\n",
        '= @ | " T\n= + | a E\n- @ , a T\n= @ | b E\n',
        "# a T\n# b E\nx a T\n",
        "0,1,2\n1,1,2\n0,1,2\n2,0,1\n",
    ],
)
def test_no_record_is_taken_for_a_header_or_a_title(files, text):
    assert len(files.read(text)) == text.count("\n")


def test_a_given_header_is_dropped_once(files):
    assert len(files.read("0,1,2\n0,1,2\n1,1,1\n", header=True)) == 2
    assert len(files.read("x,class\np,a\n", header=False)) == 2


def test_numbered_column_names_are_a_header(files):
    records = files.read("0,1,2\n5.5,3.5,a\n4.5,2.5,b\n6.5,1.5,a\n")
    assert files.columns(records) == {"0": [5.5, 4.5, 6.5], "1": [3.5, 2.5, 1.5]}


def test_repeated_names_are_told_apart(files):
    assert files.columns(files.read("x,x,class\np,q,a\n")) == {"x": ["p"], "x_2": ["q"]}


def test_labels_that_nearly_agree_are_noted(files):
    reading = files.reading("x,class\np,Heavy\nq,heavy\np,light\n")
    assert reading.records.labels == ["Heavy", "heavy", "light"]
    assert "'Heavy' and 'heavy'" in reading.notes[0]


def test_text_far_down_a_numeric_column_is_found(files):
    rows = "".join(f"{n}.25,a\n" for n in range(150_000))
    with pytest.raises(InputError, match=r"data.csv:150002: 'lost' in column 'x'.*--nominal"):
        files.read(f"x,class\n{rows}lost,b\n")


def test_the_layout_survives_json(files):
    layout = files.read(table(id=range(12), x=[0, 1] * 6, label=CLASSES)).schema.layout
    assert json.loads(json.dumps(layout)) == layout


def test_a_common_placeholder_among_numbers_is_reported(files):
    text = table(x=[*range(100, 140), *["-"] * 40], label=["a", "b"] * 40)
    with pytest.raises(InputError, match=r":42: '-' in column 'x'.*--missing"):
        files.read(text)
    assert files.columns(files.read(text, missing="-"))["x"][39:41] == [139, None]


def test_amounts_with_units_are_noted(files):
    reading = files.reading(table(mass=[f"{n} kg" for n in range(12)], x=COLOURS, label=CLASSES))
    assert reading.notes[0].startswith("mass: amounts with a unit")


def test_an_old_label_is_no_feature_when_labels_come_from_a_file(files):
    labels = str(files.write("p,new\nq,newer\n", "labels.csv"))
    records = files.read("id,x,class\np,u,a\nq,v,b\n", labels=labels)
    assert (files.columns(records), records.labels) == ({"x": ["u", "v"]}, ["new", "newer"])


def test_one_stray_comma_does_not_turn_decimals_into_thousands(files):
    with pytest.raises(InputError, match=r":4: the comma in '1,5'"):
        files.read("x\tclass\n1.234\ta\n2.345\tb\n1,5\ta\n")


def test_a_first_row_of_rare_words_with_a_class_is_a_record(files):
    rows = ["my bird flew N", *["the cat sat N", "a dog ran N", "the dog sat V", "a cat ran V"] * 3]
    assert len(files.read("\n".join(rows))) == 13
    assert len(files.read("\n".join(row[::-1] for row in rows), label="1")) == 13
    assert len(files.read(table(age=range(20, 32), y=list("yn" * 6)))) == 12


@pytest.mark.parametrize(
    "labels", [[1, 0], [0, 1, 2], [0, 1, 2, 3, 0], [1, 2, 3, 4, 5, 1], [1.1, 2.7, 3.4] * 20]
)
def test_a_last_column_of_small_or_repeated_numbers_is_the_label(files, labels):
    a, b = ((letters * 30)[: len(labels)] for letters in ("xz", "pq"))
    assert files.read(table(a=a, b=b, y=labels)).labels == list(map(str, labels))


def test_an_id_that_counts_the_rows_is_called_so(files):
    reading = files.reading(table(n=range(1, 13), x=COLOURS, label=CLASSES))
    assert "it counts the rows" in dict(reading.decisions)["id"]
