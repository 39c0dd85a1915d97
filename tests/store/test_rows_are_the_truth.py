"""Hand edits take effect, and `check` finds what they leave inconsistent."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import random_rows, table

import pebls
from pebls.engine.text import checksum, record_texts
from pebls.migrations import views
from pebls.store import catalog, records, tables


@pytest.fixture
def tax(store):
    pebls.import_example(store, "tax")
    pebls.train(store, "tax", shuffle=False)
    return store


def edit(store, statement):
    pebls.sql(store, statement, write=True)


def test_an_edit_is_never_hidden_by_a_packed_copy(tax):
    edit(tax, "UPDATE exemplar_weights SET predictions = 9, correct = 2 WHERE position = 7")
    edit(
        tax,
        """UPDATE record SET features = '["Yes","Widowed"]', label = 'Maybe' WHERE number = 7""",
    )
    edit(tax, "DELETE FROM exemplar WHERE position = 10")
    model = pebls.load_model(tax, "tax")
    [seventh] = pebls.exemplars(model, motif="status=Widowed")
    assert (seventh.position, seventh.label, seventh.weight, model.exemplar_count) == (
        7,
        "Maybe",
        4.5,
        9,
    )
    assert pebls.classify(model, pebls.parse_record(model, "Yes,Widowed")).predicted == ["Maybe"]


def test_edits_across_many_blocks(store):
    rows, labels = random_rows(0, 9000, [300, "fine"])
    pebls.import_records(store, rows, labels, name="d")
    pebls.train(store, "d", exemplar_weights="off")
    edit(store, "UPDATE exemplar SET predictions = 3 WHERE position IN (1, 511, 512, 4000, 9000)")
    edit(store, "UPDATE record SET label = 'moved' WHERE number IN (4096, 9000)")
    edit(store, "INSERT INTO record VALUES (1, 1000000, 'far', 'c0', NULL, '[\"v1\", 2.5]')")
    assert pebls.exemplars(pebls.load_model(store, "d"), min_weight=2).positions == [
        1,
        511,
        512,
        4000,
        9000,
    ]
    loaded = pebls.load_dataset(store, "d")
    assert np.flatnonzero(np.array(loaded.labels) == "moved").tolist() == [4095, 8999]
    assert loaded.ids[-2:] == ["9000", "far"]


EDITS = {
    "UPDATE value_count SET count = 9 WHERE value = 'Married'": "9 stored, 4 recomputed",
    "DELETE FROM value_count WHERE value = 'Married'": "nothing stored",
    "UPDATE value_difference SET distance = 'far' WHERE distance = 1": "value_differences",
    "UPDATE exemplar SET predictions = predictions + 1 WHERE position = 3": "position 3",
    "DELETE FROM exemplar WHERE position = 3": "have no exemplar",
    "DELETE FROM record WHERE number = 3 AND record_set_id = 2": "lost their record",
    "UPDATE record SET label = NULL WHERE number = 3 AND record_set_id = 2": "lost their record",
    "UPDATE record SET label = 'Yes' WHERE number = 1 AND record_set_id = 1": "edited since",
    "UPDATE packed_exemplar SET data = substr(data, 1, 56)": "packed copy",
    "UPDATE packed_exemplar SET data = x'00'": "packed copy",
    "UPDATE packed_record SET data = x'00'": "packed copy",
    "UPDATE packed_record SET data = CAST(replace(data, 'Single', 'Lone') AS BLOB)": "packed copy",
    "UPDATE packed_record SET data = CAST(replace(data, '\"Single\",', '') AS BLOB)": "packed copy",
    "UPDATE model SET smoothing = 3": "value_differences",
}


@pytest.mark.parametrize("statement", EDITS)
def test_check_finds_an_edit_and_repairs_it(tax, statement):
    assert pebls.check(tax) == []
    edit(tax, statement)
    assert EDITS[statement] in " ".join(problem.found for problem in pebls.check(tax))
    pebls.check(tax, repair=True)
    assert pebls.check(tax) == []
    assert pebls.load_model(tax, "tax").exemplar_count >= 9


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE record SET features = '[\"No\"]' WHERE number = 4", "record 4"),
        ("UPDATE record SET features = 'oops' WHERE number = 5", "record 5"),
        ("UPDATE model SET metric = 'cosine'", "bad setting"),
        ("DELETE FROM record WHERE number = 2", "check --repair"),
        ("DELETE FROM exemplar", "no exemplars"),
        ("UPDATE packed_record SET data = x'00'", "check --repair"),
    ],
)
def test_an_edit_that_breaks_a_model_is_named(tax, statement, message):
    edit(tax, statement)
    with pytest.raises(pebls.StoreError, match=message):
        pebls.load_model(tax, "tax")
    assert pebls.check(tax) != []


def test_a_bad_setting_hides_no_other_model(tax, caplog):
    pebls.train(tax, "tax", name="spoilt")
    edit(tax, "UPDATE model SET k = 'many' WHERE name = 'spoilt'")
    assert [model.name for model in pebls.models(tax)] == ["tax"]
    assert "model 'spoilt' has a bad setting: -k is 'many'" in caplog.text


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE exemplar_weights SET weight = 2",
        "UPDATE Exemplar_Weights SET predictions = 50, WEIGHT = 2",
        "DELETE FROM exemplar_weights",
        "UPDATE models SET k = 3",
    ],
)
def test_an_edit_to_a_view_is_told_what_can_be_edited(tax, statement, write):
    with pytest.raises(pebls.InputError, match="only `predictions` and `correct`"):
        pebls.sql(tax, statement, write=write)
    assert pebls.check(tax) == []


def test_the_view_of_long_sequences_shows_each_window_and_takes_edits(store):
    rng, lengths = np.random.default_rng(0), [views._LONG + 300, 1, 255, 256, 257, 513]
    texts, states = (
        ["".join(rng.choice(list(letters), n)) for n in lengths] for letters in ("xyñ語", "aé")
    )
    for name, first in (("long", 0), ("short", 1)):
        pebls.import_records(store, texts[first:], states[first:], name=name)
        pebls.train(store, name, window=5, exemplar_weights="off", shuffle=False)
        expected = [
            (str(number), at + 1, labels[at], f"··{text}··"[at : at + 5])
            for number, (text, labels) in enumerate(
                zip(texts[first:], states[first:], strict=True), 1
            )
            for at in range(len(text))
        ]
        query = "SELECT record_id, residue, label, features FROM exemplar_weights WHERE model = ?"
        assert list(pebls.sql(store, query, [name])) == expected
    edit(store, "UPDATE exemplar_weights SET predictions = 3 WHERE residue = 8200")
    assert pebls.exemplars(pebls.load_model(store, "long"), min_weight=2).positions == [8200]


def test_the_triggers_outlast_a_save_whether_it_fails_or_not(tax, monkeypatch):
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
    expected = {name: f"CREATE TRIGGER {name} {sql}" for name, sql in views.TRIGGERS.items()}
    assert dict(pebls.sql(tax, query)) == expected
    monkeypatch.setattr(records, "write_rows", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        pebls.train(tax, "tax", name="other")
    assert dict(pebls.sql(tax, query)) == expected


def test_learning_writes_only_the_rows_that_change(store):
    rows, labels = random_rows(0, 3003, [4] * 12)
    pebls.import_records(store, rows[:3000], labels[:3000], name="d")
    model = pebls.train(store, "d")
    edit(store, "CREATE TABLE written (name)")
    for name in ("exemplar", "record", "value_count"):
        for event in ("INSERT", "UPDATE", "DELETE"):
            edit(
                store,
                f"CREATE TRIGGER log_{name}_{event} AFTER {event} ON "
                f"{name} BEGIN INSERT INTO written VALUES ('{name}'); END",
            )
    pebls.learn(model, pebls.records(model, rows[3000:], labels[3000:]))
    written = dict(pebls.sql(store, "SELECT name, count(*) FROM written GROUP BY 1"))
    assert (written["record"], written["exemplar"]) == (3, 6)
    assert 12 <= written["value_count"] <= 36


texts = st.text(st.characters(codec="utf-8"), min_size=1, max_size=6)
numbers = st.floats(allow_infinity=False)


@given(
    st.lists(
        st.tuples(texts, numbers, st.none() | texts, st.none() | texts), min_size=1, max_size=8
    )
)
def test_records_come_back_as_they_went_in_packed_or_not(store, cells):
    given_ = table([row[:2] for row in cells], [row[2] for row in cells], [row[3] for row in cells])
    with store.write() as connection:
        catalog.save_dataset(connection, "d", given_, "test", replace=True)
        set_id = catalog.find(connection, tables.dataset, "d").record_set_id
        for packed in (True, False):
            _, loaded = records.load_set(connection, set_id, "d", packed=packed)
            assert (record_texts(loaded), loaded.labels) == (record_texts(given_), given_.labels)
            assert (loaded.groups or [None] * len(cells)) == given_.groups
            assert checksum(loaded) == checksum(given_)
        keys = np.arange(1, len(cells) + 1)
        assert records.rows_hold(connection, set_id, keys, given_)
        assert not records.rows_hold(connection, set_id, keys, given_.take(keys[1:] - 2))
