"""Example datasets; README.md credits their authors."""
