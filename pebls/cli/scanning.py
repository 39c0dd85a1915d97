"""`scanning`."""
