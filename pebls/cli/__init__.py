"""The command line: parse, call the workbench, render."""

from pebls.cli.app import main

__all__ = ["main"]
