"""Opening a store, and its transactions."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, NullPool, Table, create_engine, event
from sqlalchemy.exc import DBAPIError

from pebls.errors import StoreError
from pebls.migrations import APPLICATION_ID, HEAD

ROWS_AT_ONCE = 512
_ADVICE = {
    "SQLITE_BUSY": "another program has kept it locked; try again when that has finished",
    "SQLITE_CANTOPEN": (
        "it cannot be opened; check that its folder exists and that you may write there"
    ),
    "SQLITE_CORRUPT": "the file is damaged; restore it from a backup",
    "SQLITE_FULL": "the disk is full, so nothing was changed; free some space",
    "SQLITE_IOERR": "the disk failed or is full, so nothing was changed; check the free space",
    "SQLITE_NOTADB": "this is not a database; give --db the path of a pebls store, or a new one",
    "SQLITE_READONLY": "it is read-only; work on a copy made with `pebls backup`",
}


def _error_name(error: BaseException | None) -> str:
    """SQLite's primary result code, without the extended part."""
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


def insert_rows(
    connection: Connection, table: Table, rows: Iterable[Sequence[Any]], *, replace: bool = False
) -> None:
    """Insert tuples in column order."""
    remaining = iter(rows)
    batches = iter(lambda: tuple(chain.from_iterable(islice(remaining, ROWS_AT_ONCE))), ())
    insert_cells(connection, table, batches, replace=replace)


def insert_cells(
    connection: Connection,
    table: Table,
    batches: Iterable[tuple[Any, ...]],
    *,
    replace: bool = False,
) -> None:
    """Insert batches of rows laid end to end. A statement each, sent to the driver, is fastest."""
    statement = table.insert().prefix_with("OR REPLACE") if replace else table.insert()
    head, _, one_row = str(statement.compile(connection)).rpartition(" VALUES ")
    for cells in batches:
        values = ",".join([one_row] * (len(cells) // len(table.c)))
        connection.exec_driver_sql(f"{head} VALUES {values}", cells)


@contextmanager
def owned_rows(connection: Connection, table: Table, owner: int) -> Iterator[sqlite3.Cursor]:
    """The rows whose first column is `owner`, in order of key, as the driver's plain tuples."""
    query = table.select().where(table.c[0] == owner).order_by(*table.primary_key)
    with connection.execute(query) as result:
        yield cast(sqlite3.Cursor, result.cursor)


class Store:
    """One SQLite file. It is made by the first write; until then it reads as empty.

    Each transaction has its own connection, so threads may share a store. `wait` is how many
    seconds to wait for another program's lock.
    """

    def __init__(self, path: Path, wait: float) -> None:
        self.path, self.wait = path, wait
        self._file = path.absolute()
        self._engine = create_engine("sqlite://", creator=self.connect, poolclass=NullPool)
        event.listen(self._engine, "begin", self._begin)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._file, isolation_level=None, timeout=0.2)

    def _begin(self, connection: Connection) -> None:
        options, run = connection.get_execution_options(), connection.exec_driver_sql
        run(f"PRAGMA foreign_keys = {options['foreign_keys']}")
        # Waiting in short steps, rather than inside SQLite, lets Ctrl-C through.
        deadline = time.monotonic() + self.wait
        if not options["writing"]:
            run("BEGIN")
        while True:
            try:
                run("BEGIN IMMEDIATE" if options["writing"] else "PRAGMA schema_version")
                break
            except DBAPIError as error:
                if _error_name(error.orig) != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
        run(f"PRAGMA busy_timeout = {int(self.wait * 1000)}")

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turn SQLite's errors into ours."""
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            advice = _ADVICE.get(_error_name(cause), f"{cause}; `pebls check` may say more")
            raise StoreError(f"{self.path}: {advice}") from error

    @contextmanager
    def transaction(self, *, writing: bool, foreign_keys: bool = True) -> Iterator[Connection]:
        """A transaction on the file as it is, whatever its revision."""
        with self.translating(), self._engine.connect() as connection:
            connection.execution_options(writing=writing, foreign_keys=int(foreign_keys))
            with connection.begin():
                yield connection

    def revision(self, connection: Connection) -> str | None:
        """The store's revision, or None if the file is empty. Anyone else's file is refused."""
        run = connection.exec_driver_sql
        if run("PRAGMA application_id").scalar() == APPLICATION_ID:
            return str(run("SELECT version_num FROM alembic_version").scalar())
        if run("SELECT count(*) FROM sqlite_master").scalar():
            raise StoreError(
                f"{self.path}: this database belongs to another program; give --db another path"
            )
        return None

    @property
    def exists(self) -> bool:
        return self._file.exists()

    @contextmanager
    def _current(self, *, writing: bool) -> Iterator[Connection]:
        revision = None
        if self.exists:
            with self.transaction(writing=writing) as connection:
                if (revision := self.revision(connection)) == HEAD:
                    yield connection
                    return
        # Alembic takes longer to import than a small job takes to run.
        from pebls.store import upgrade

        if revision is None and not writing:
            with upgrade.empty_store() as connection:
                yield connection
        else:
            upgrade.bring_up_to_date(self)
            with self.transaction(writing=writing) as connection:
                yield connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._current(writing=False) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: everything in the block is stored, or nothing is."""
        with self._current(writing=True) as connection:
            yield connection
