"""The names from lower layers that belong to the public API."""

from pebls.engine.explanation import Comparison, Exemplar, Explanation, Neighbour
from pebls.engine.records import MISSING, PADDING, Alphabet, Records, Schema, Shape
from pebls.engine.scores import ClassScores, Scores
from pebls.engine.text import record_texts
from pebls.engine.threads import Progress, threads
from pebls.errors import (
    Cancelled,
    ConflictError,
    InputError,
    NotFoundError,
    OutputError,
    PeblsError,
    SettingError,
    StoreError,
)
from pebls.formats.results import format_of
from pebls.read_options import ReadOptions
from pebls.settings import SETTINGS, Settings
from pebls.store.database import Store

__all__ = [
    "MISSING",
    "PADDING",
    "SETTINGS",
    "Alphabet",
    "Cancelled",
    "ClassScores",
    "Comparison",
    "ConflictError",
    "Exemplar",
    "Explanation",
    "InputError",
    "Neighbour",
    "NotFoundError",
    "OutputError",
    "PeblsError",
    "Progress",
    "ReadOptions",
    "Records",
    "Schema",
    "Scores",
    "SettingError",
    "Settings",
    "Shape",
    "Store",
    "StoreError",
    "format_of",
    "record_texts",
    "threads",
]
