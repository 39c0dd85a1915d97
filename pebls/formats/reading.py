"""The ways in: files to a dataset, files to a model's queries, and one typed record.

Each function loads its own readers, so that a short job pays for no other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pebls.engine.records import Records, Schema
from pebls.read_options import ReadOptions


@dataclass(frozen=True)
class Reading:
    """A dataset, with each decision taken in reading it as a topic and a plain account."""

    records: Records
    decisions: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]


def read_dataset(paths: Sequence[str | Path], options: ReadOptions) -> Reading:
    """Read files, or `-` for standard input, as one dataset. Unlabelled rows have label None."""
    from pebls.formats.dataset import build_dataset

    built = build_dataset(paths, options)
    return Reading(built.records, tuple(built.decisions), tuple(built.notes))


def read_queries(
    paths: Sequence[str | Path],
    schema: Schema,
    options: ReadOptions,
    *,
    note: Callable[[str], None],
) -> Iterator[Records]:
    """Stream batches that conform to `schema`, in input order. No batch spans two files.

    FASTA records with no other label take the file's stem, which `labels_are_stems` tells; under
    a per-position schema, which takes sequences of any length, they take none.
    """
    from pebls.formats.queries import stream_queries

    return stream_queries(paths, schema, options, note)


def labels_are_stems(path: str | Path, options: ReadOptions, schema: Schema | None = None) -> bool:
    """Whether the records of this file are labelled only by its name.

    Standard input and pipes never are, and are left unread. Nor are queries for a `schema` whose
    dataset took its labels from a pattern.
    """
    if str(path) == "-" or not Path(path).is_file() or options.labels or options.label_pattern:
        return False
    if schema is not None and schema.layout.get("label_pattern"):
        return False
    from pebls.formats.opening import has_stem_labels

    return has_stem_labels(path, options)


def parse_record(text: str, schema: Schema) -> Records:
    """Read values with or without the label, name=value pairs, or `SEQUENCE[,LABEL]`."""
    from pebls.formats.inline import parse_inline

    return parse_inline(text, schema)
