"""The migrations, the tables that the code knows, and stores from earlier revisions."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from later_revision import with_later_revision

import pebls
from pebls.migrations import HEAD, views
from pebls.store import tables, upgrade

FROZEN = Path(__file__).parents[1] / "frozen"
REVISIONS = [
    s.revision for s in ScriptDirectory.from_config(upgrade.alembic_config()).walk_revisions()
]


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return {
            name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in views.VIEWS
        }


def test_head_is_the_newest_revision():
    assert REVISIONS[0] == HEAD


def test_tables_and_migrations_agree():
    with upgrade.empty_store() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, tables.metadata) == []
        # Rows are inserted as tuples, so the keys must lead, as they do in the code.
        for table in tables.metadata.tables.values():
            info = connection.exec_driver_sql(f"PRAGMA table_info({table.name})").all()
            assert [row.name for row in info if row.pk] == [key.name for key in table.primary_key]


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_frozen_store_opens_whole_predicts_the_same_and_takes_changes(tmp_path, revision):
    store = pebls.open_store(shutil.copy(FROZEN / f"{revision}.db", tmp_path))
    expected = json.loads((FROZEN / f"{revision}.json").read_text())
    assert pebls.check(store) == []
    for view, size in expected["sizes"].items():
        assert list(pebls.sql(store, f"SELECT count(*) FROM {view}")) == [(size,)]
    assert len(pebls.runs(store)) == expected["sizes"]["evaluations"] > 0
    for name, case in expected["models"].items():
        model = pebls.load_model(store, name)
        queries = pebls.parse_record(model, *case["queries"])
        found = pebls.classify(model, queries)
        assert found.predicted == case["predicted"]
        assert found.distance == pytest.approx(case["distance"])
        assert found.confidence == pytest.approx(case["confidence"])
        learned = pebls.learn(model, queries.take([0]), as_label=case["predicted"][0])
        assert learned.model.exemplar_count > model.exemplar_count
    assert pebls.check(store) == []


@pytest.fixture
def old_store(tmp_path):
    path = Path(shutil.copy(FROZEN / f"{HEAD}.db", tmp_path / "old.db"))
    pebls.sql(pebls.open_store(path), "CREATE VIEW mine AS SELECT name FROM models", write=True)
    return path


def test_an_upgrade_that_rebuilds_tables_loses_nothing_and_leaves_a_backup(old_store, tmp_path):
    before = contents(old_store)
    with with_later_revision(tmp_path):
        store = pebls.open_store(old_store)
        assert list(pebls.sql(store, "SELECT DISTINCT remark FROM model")) == [(None,)]
        assert contents(old_store) == contents(f"{old_store}.{HEAD}.bak") == before
        assert len(list(pebls.sql(store, "SELECT * FROM mine"))) == len(before["models"])
        pebls.sql(store, "UPDATE exemplar SET predictions = 99", write=True)
        assert pebls.exemplars(pebls.load_model(store, "tax"))[:1][0].predictions == 99


def test_a_failed_upgrade_changes_nothing(old_store, tmp_path):
    before = old_store.read_bytes()
    orphaning = with_later_revision(tmp_path, then="op.execute('DELETE FROM model')")
    with orphaning, pytest.raises(pebls.StoreError, match="not upgraded"):
        pebls.models(pebls.open_store(old_store))
    assert old_store.read_bytes() == before
