"""Running a user's own SQL."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from pebls.errors import InputError
from pebls.store.database import Store

_OURS_TO_MANAGE = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION}
_EDITABLE = (
    "of the views, only `predictions` and `correct` in `exemplar_weights` can be updated "
    "(weight is predictions / correct); make other edits in the tables beneath them"
)


@contextmanager
def run_sql(
    store: Store, sql: str, parameters: Sequence[Any], *, write: bool, poll: Callable[[], None]
) -> Iterator[sqlite3.Cursor]:
    """One statement in one transaction. `poll` is called as it runs, and may raise to stop it."""
    stopped: list[BaseException] = []

    def should_stop() -> int:
        try:
            poll()
        except BaseException as reason:  # Ctrl-C arrives here too, and SQLite would swallow it
            stopped.append(reason)
        return len(stopped)

    def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if reason := _refusal(action, first, second):
            stopped.append(InputError(f"SQL: {reason}"))
        return sqlite3.SQLITE_DENY if reason else sqlite3.SQLITE_OK

    with store.write() if write else store.read() as connection:
        raw = cast(sqlite3.Connection, connection.connection.driver_connection)
        raw.execute(f"PRAGMA query_only = {int(not write)}")
        raw.set_authorizer(authorize)
        raw.set_progress_handler(should_stop, 20_000)
        try:
            yield raw.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            if stopped:
                raise stopped[0] from None
            raise InputError(f"SQL: {_explained(error, write)}") from error
        finally:
            raw.set_progress_handler(None, 0)
            raw.set_authorizer(None)


def _refusal(action: int, first: str | None, second: str | None) -> str | None:
    unlocks = action == sqlite3.SQLITE_PRAGMA and (first or "").lower() == "query_only"
    if unlocks or action in _OURS_TO_MANAGE:
        return "that needs a connection of its own; use the sqlite3 shell"
    # Set beside a count, another column would be ignored without a word.
    in_weights = action == sqlite3.SQLITE_UPDATE and first == "exemplar_weights"
    return _EDITABLE if in_weights and second not in ("predictions", "correct") else None


def _explained(error: sqlite3.Error, write: bool) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_READONLY" and not write:
        return "that would change the store; pass --write to allow it"
    if re.fullmatch("cannot modify .* because it is a view", str(error)):
        return _EDITABLE
    if "no such" in str(error):
        return f"{error}; `pebls sql` with no query lists the views and their columns"
    return str(error)
