"""The SQLite store: loads and saves engine objects."""
