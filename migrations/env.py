"""Runs the revisions on the connection that the store hands over, inside its transaction."""

from alembic import context

from pebls.migrations import APPLICATION_ID, views

connection = context.config.attributes["connection"]
context.configure(connection=connection, render_as_batch=True, transactional_ddl=True)
with context.begin_transaction():
    # Rebuilding a table fails while a view names it, and loses its triggers.
    theirs = views.drop_all(connection)
    context.run_migrations()
    views.create_all(connection, theirs)
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
