"""The store as a whole: opening, querying, checking, copying and deleting."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pebls.engine.threads import Progress, silent
from pebls.errors import ConflictError, NotFoundError
from pebls.store import audit, catalog, runs, tables
from pebls.store.backup import copy_store
from pebls.store.database import Store
from pebls.store.queries import run_sql
from pebls.workbench.results import Rows

Kind = Literal["dataset", "model", "run"]

VIEWS_QUERY = """
    SELECT name AS view, (SELECT group_concat(name, ', ') FROM pragma_table_info(m.name)) AS columns
    FROM sqlite_master m WHERE type = 'view' ORDER BY name"""


@contextmanager
def sql_stream(
    store: Store,
    query: str,
    parameters: Sequence[Any] = (),
    *,
    write: bool = False,
    progress: Progress = silent,
) -> Iterator[Rows]:
    """As `sql`, but rows are fetched as they are used, inside the block."""
    with run_sql(
        store, query, parameters, write=write, poll=lambda: progress("Querying", 0, 0)
    ) as cursor:
        columns = tuple(column[0] for column in cursor.description or ())
        yield Rows(columns, iter(lambda: cursor.fetchmany(10_000), []))


def sql(
    store: Store,
    query: str,
    parameters: Sequence[Any] = (),
    *,
    write: bool = False,
    progress: Progress = silent,
) -> Rows:
    """Run one SQL statement. It may change the store only with `write`."""
    with sql_stream(store, query, parameters, write=write, progress=progress) as rows:
        return Rows.of(rows.columns, list(rows))


def _require_file(store: Store) -> None:
    if not store.exists:
        raise NotFoundError(f"{store.path}: there is no store here; check --db")


def check(store: Store, *, repair: bool = False) -> list[audit.Problem]:
    """Recompute all counts and tables from the records, and list what differs."""
    _require_file(store)
    with store.write() if repair else store.read() as connection:
        return list(audit.problems(connection, repair=repair))


def backup(store: Store, target: str | os.PathLike[str], *, replace: bool = False) -> None:
    """Copy the store, safely even while others write to it."""
    _require_file(store)
    path = Path(target)
    if path.exists():
        if path.samefile(store.path):
            raise ConflictError(f"{path}: is the store itself; name another file")
        if not path.is_file():
            raise ConflictError(f"{path}: is not a plain file; name the copy's own file")
        if not replace:
            raise ConflictError(f"{path}: already exists; pass --replace to overwrite it")
    with store.transaction(writing=False) as connection:
        store.revision(connection)
    copy_store(store, path.resolve())


def kinds_called(store: Store, name: str) -> list[Kind]:
    """Whether a dataset, a model or both go by this name."""
    owners: dict[Kind, Any] = {"dataset": tables.dataset, "model": tables.model}
    with store.read() as connection:
        return [kind for kind, table in owners.items() if catalog.lookup(connection, table, name)]


def delete(store: Store, kind: Kind, name: str | int) -> None:
    """Delete a dataset, a run, or a model with its runs. Models outlive their dataset."""
    _require_file(store)
    with store.write() as connection:
        if kind == "run":
            runs.delete(connection, int(name))
        else:
            catalog.delete(
                connection, {"dataset": tables.dataset, "model": tables.model}[kind], str(name)
            )
