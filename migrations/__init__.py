"""Alembic revisions of the store, and the constants of its format."""

HEAD = "0001"
"""The newest revision, known without loading Alembic. A test keeps it true."""
APPLICATION_ID = int.from_bytes(b"PEBL")
"""SQLite's mark of which program a file belongs to."""
RECORD_BLOCK = 4096
EXEMPLAR_BLOCK = 512
"""Rows in a packed block. A revision that changes either size must empty the packed tables."""
