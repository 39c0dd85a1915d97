"""Copying a store that others may be using."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from pebls.errors import OutputError
from pebls.store.database import Store


def copy_store(store: Store, target: Path) -> None:
    """Write one committed state of the store to `target`, whole or not at all."""
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with store.transaction(writing=False) as connection:
            try:
                with closing(sqlite3.connect(partial)) as copy:
                    partial.chmod(store.path.stat().st_mode & 0o777 | 0o600)
                    connection.connection.backup(copy)
                partial.replace(target)
            except (sqlite3.Error, OSError) as error:
                raise OutputError(
                    f"{target}: cannot write the copy ({error}); "
                    "check the folder and its free space"
                ) from error
    finally:
        partial.unlink(missing_ok=True)
