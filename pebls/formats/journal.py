"""The finished chunks of a scan, kept beside its output so that an interrupted scan can go on.

It is a SQLite file, for the sake of commits that survive a crash and a lock against a second scan.
"""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from pebls.engine.scanning import HIT, Findings
from pebls.errors import ConflictError, OutputError

log = logging.getLogger("pebls")

COMMIT_SECONDS = 1.0
"""The most work that a killed scan loses, beside the chunks in flight."""
_APPLICATION_ID = int.from_bytes(b"PBSC", "big")
_TABLES = (
    "CREATE TABLE IF NOT EXISTS scan (fingerprint TEXT)",
    "CREATE TABLE IF NOT EXISTS chunk (hits BLOB, scored INT, skipped INT, flagged INT)",
)


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._committed = connection, 0.0

    def tally(self) -> tuple[int, int]:
        """How many chunks are finished, and how many windows they cover."""
        query = "SELECT count(*), coalesce(sum(scored + skipped), 0) FROM chunk"
        return self._connection.execute(query).fetchone()

    def add(self, findings: Findings) -> None:
        row = findings.hits.tobytes(), *findings[1:]
        self._connection.execute("INSERT INTO chunk VALUES (?, ?, ?, ?)", row)
        if time.monotonic() - self._committed >= COMMIT_SECONDS:
            self._connection.commit()
            self._committed = time.monotonic()

    def __iter__(self) -> Iterator[Findings]:
        for hits, *counts in self._connection.execute("SELECT * FROM chunk ORDER BY rowid"):
            yield Findings(np.frombuffer(hits, HIT), *counts)


@contextmanager
def open_journal(output: Path, fingerprint: str, *, replace: bool) -> Iterator[Journal]:
    """The journal of the scan with this fingerprint. It stays only if it holds unfinished work."""
    path, spent = output.with_name(f"{output.name}.unfinished"), False
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=0)) as connection:
            _claim(connection, path, fingerprint, replace)
            try:
                yield Journal(connection)
                spent = True
            finally:
                connection.commit()
                spent = spent or _is_empty(connection)
                if not spent:
                    log.warning(f"The work so far is in {path}; the same command resumes it.")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ConflictError(f"{path}: another scan is writing it; wait for that one") from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise _foreign(path) from None
        raise OutputError(f"{path}: cannot be written: {error}") from None
    finally:
        if spent:
            path.unlink(missing_ok=True)


def _is_empty(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM chunk").fetchone() is None


def _foreign(path: Path) -> ConflictError:
    return ConflictError(f"{path}: is in the way and is no scan that can be resumed; move it")


def _claim(connection: sqlite3.Connection, path: Path, fingerprint: str, replace: bool) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("BEGIN EXCLUSIVE")
    [owner] = connection.execute("PRAGMA application_id").fetchone()
    if owner != _APPLICATION_ID and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise _foreign(path)
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    for table in _TABLES:
        connection.execute(table)
    if connection.execute("SELECT fingerprint FROM scan").fetchone() != (fingerprint,):
        if not (replace or _is_empty(connection)):
            raise ConflictError(
                f"{path}: holds part of a scan with another model, genome or options; "
                "repeat that command to finish it, or pass --replace to start afresh"
            )
        connection.execute("DELETE FROM chunk")
        connection.execute("DELETE FROM scan")
        connection.execute("INSERT INTO scan VALUES (?)", [fingerprint])
    connection.commit()
