"""A revision after the real ones, to try out upgrading."""

from contextlib import contextmanager
from importlib.resources import files
from unittest import mock

from pebls.migrations import HEAD
from pebls.store import database, upgrade

SCRIPT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{head}"

def upgrade():
    for name in ("model", "exemplar"):
        with op.batch_alter_table(name, recreate="always") as table:
            table.add_column(sa.Column("remark", sa.Text))
    {then}
"""


@contextmanager
def with_later_revision(folder, then=""):
    (folder / "later").mkdir(exist_ok=True)
    (folder / "later" / "later.py").write_text(SCRIPT.format(head=HEAD, then=then))
    plain_config = upgrade.alembic_config

    def config(connection=None):
        made = plain_config(connection)
        made.set_main_option("path_separator", "newline")
        made.set_main_option(
            "version_locations", f"{files('pebls.migrations') / 'versions'}\n{folder / 'later'}"
        )
        return made

    with (
        mock.patch.object(upgrade, "alembic_config", config),
        mock.patch.object(database, "HEAD", "later"),
    ):
        yield
