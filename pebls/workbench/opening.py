"""Finding the store, and the names of things in it."""

import os
from pathlib import Path

from sqlalchemy import Table

from pebls.errors import SettingError, StoreError
from pebls.store import catalog
from pebls.store.database import Store


def open_store(path: str | os.PathLike[str] | None = None, *, wait: float = 600) -> Store:
    """The store at `path`, else at `PEBLS_DB`, else `pebls.db` in the current folder.

    The file is made by the first change. `wait` is how many seconds to wait for a lock.
    """
    file = Path(path or os.environ.get("PEBLS_DB") or "pebls.db").expanduser()
    if os.path.isdir(file):  # noqa: PTH112 - unlike Path's, this one never raises
        raise StoreError(f"{file}: is a folder; give --db a file, such as {file / 'pebls.db'}")
    return Store(file, wait)


def check_new_name(store: Store, table: Table, name: str, *, replace: bool) -> None:
    """Refuse a bad or taken name before the work starts. Saving checks again."""
    if not name.strip() or not name.isprintable():
        raise SettingError(f"--name {name!r} is blank or holds a control character; choose another")
    if not replace and store.exists:
        with store.read() as connection:
            catalog.ensure_free(connection, table, name)
