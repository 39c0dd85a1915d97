"""Creating a store and bringing an old one up to date, both through Alembic."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import PendingRollbackError

from pebls.errors import StoreError
from pebls.store.backup import copy_store
from pebls.store.database import Store


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("pebls.migrations")).replace("%", "%%"))
    return config


@contextmanager
def empty_store() -> Iterator[Connection]:
    """What a store that does not exist yet looks like, so that reading it leaves no file."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as connection:
        command.upgrade(alembic_config(connection), "head")
        yield connection


def bring_up_to_date(store: Store) -> None:
    # With foreign keys on, rebuilding a table would cascade into its children.
    with store.transaction(writing=True, foreign_keys=False) as connection:
        config = alembic_config(connection)
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        revision = store.revision(connection)
        if revision == known[0]:  # another process got here first
            return
        if revision is not None:
            if revision not in known:
                raise StoreError(
                    f"{store.path}: this store is from a newer pebls (revision {revision}); "
                    "upgrade pebls"
                )
            copy = store.path.with_name(f"{store.path.name}.{revision}.bak")
            copy_store(store, copy)
            logging.getLogger("pebls").info(
                f"Upgrading {store.path}; the old store is kept as {copy}."
            )
        try:
            command.upgrade(config, "head")
        except PendingRollbackError as error:
            # After Ctrl-C, Alembic tidies up on the closed connection, which hides the cause.
            raise error.__context__ or error from None
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StoreError(
                f"{store.path}: some rows have lost their owner, so it was not upgraded; "
                "see PRAGMA foreign_key_check"
            )
