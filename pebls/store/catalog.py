"""Datasets and models by name."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Table, select, text

from pebls.engine.records import Records
from pebls.engine.text import checksum
from pebls.errors import ConflictError, NotFoundError
from pebls.store import records as record_sets
from pebls.store import tables as t
from pebls.store.database import now

_MAKERS = {"dataset": "pebls import", "model": "pebls train"}


def lookup(connection: Connection, table: Table, name: str) -> Row[Any] | None:
    return connection.execute(select(table).where(table.c.name == name)).first()


def find(connection: Connection, table: Table, name: str) -> Row[Any]:
    if (row := lookup(connection, table, name)) is not None:
        return row
    names = list(connection.scalars(select(table.c.name).order_by(table.c.name)))
    shown = ", ".join(map(repr, names[:8])) + (" and more" if len(names) > 8 else "")
    remedy = (
        f"the store has {shown}"
        if names
        else f"make one with `{_MAKERS[table.name]}`, or check --db"
    )
    raise NotFoundError(f"no {table.name} is called {name!r}; {remedy}")


def ensure_free(connection: Connection, table: Table, name: str) -> None:
    if lookup(connection, table, name) is not None:
        raise ConflictError(
            f"a {table.name} called {name!r} exists; choose another --name, or pass --replace"
        )


def claim(connection: Connection, table: Table, name: str, *, replace: bool) -> None:
    """Make room for a new dataset or model."""
    if replace and lookup(connection, table, name) is not None:
        delete(connection, table, name)
    ensure_free(connection, table, name)


def delete(connection: Connection, table: Table, name: str) -> None:
    row = find(connection, table, name)
    connection.execute(table.delete().where(table.c.id == row.id))
    record_sets.delete_set(connection, row.record_set_id)


def save_dataset(
    connection: Connection, name: str, records: Records, source: str, *, replace: bool
) -> None:
    claim(connection, t.dataset, name, replace=replace)
    set_id = record_sets.create_set(connection, np.arange(1, len(records) + 1), records)
    values = {"source": source, "checksum": checksum(records), "created_at": now()}
    connection.execute(t.dataset.insert().values(name=name, record_set_id=set_id, **values))


def load_dataset(connection: Connection, name: str) -> Records:
    row = find(connection, t.dataset, name)
    return record_sets.load_set(connection, row.record_set_id, f"dataset {name!r}")[1]


def list_datasets(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(text("SELECT * FROM datasets ORDER BY name")))


def list_models(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(text("SELECT * FROM models ORDER BY name")))
