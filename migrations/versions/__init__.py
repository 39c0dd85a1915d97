"""One module a revision. None imports the live tables."""
