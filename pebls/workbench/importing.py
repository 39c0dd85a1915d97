"""Datasets: bringing them into the store, and listing them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from pebls.engine.instances import all_places, labels_at
from pebls.engine.records import MISSING, Records, Shape
from pebls.engine.threads import Progress, silent
from pebls.errors import NotFoundError
from pebls.formats.reading import read_dataset
from pebls.read_options import ReadOptions
from pebls.store import catalog, tables
from pebls.store.database import Store
from pebls.workbench.opening import check_new_name
from pebls.workbench.sources import Files, paths_of

EXAMPLES = {
    "promoters": "106 E. coli sequences of 57 bases: promoter or not",
    "splice": "3,190 primate sequences of 60 bases: two kinds of splice junction, or neither",
    "proteins": "267 protein chains: helix, strand or coil for each residue",
    "tax": "10 tax returns, small enough to work through by hand",
}


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    shape: str
    record_count: int
    feature_count: int | None
    source: str
    checksum: str
    created_at: str


@dataclass(frozen=True)
class Imported:
    """What was read. `decisions` pairs a topic, such as "label", with what was taken for it."""

    records: Records
    classes: dict[str, int]
    decisions: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]


def class_balance(records: Records) -> dict[str, int]:
    """Records or positions of each label, commonest first. `?` counts those with none."""
    labels = labels_at(records, all_places(records))
    counts = zip(labels.values, np.bincount(labels.codes).tolist(), strict=False)
    return dict(sorted((pair for pair in counts if pair[1]), key=lambda pair: (-pair[1], pair[0])))


def _described(
    records: Records, decisions: Sequence[tuple[str, str]] = (), notes: Sequence[str] = ()
) -> Imported:
    classes = class_balance(records)
    if unlabelled := classes.pop(MISSING, 0):
        per_position = records.schema.shape is Shape.PER_POSITION
        fate = (
            "positions have no label and serve only as context"
            if per_position
            else "records have no label; they are kept, but training leaves them out"
        )
        notes = [*notes, f"{unlabelled:,} {fate}."]
    return Imported(records, classes, tuple(decisions), tuple(notes))


def preview_import(source: Files, options: ReadOptions | None = None) -> Imported:
    """Read files as `import_files` would, and store nothing."""
    reading = read_dataset(paths_of(source), options or ReadOptions())
    return _described(reading.records, reading.decisions, reading.notes)


def _save(
    store: Store, name: str, read: Imported, source: str, replace: bool, progress: Progress
) -> Imported:
    progress("Storing", 0, 0)
    with store.write() as connection:
        catalog.save_dataset(connection, name, read.records, source, replace=replace)
        progress("Storing", 1, 1)
    return read


def import_files(
    store: Store,
    source: Files,
    *,
    name: str,
    options: ReadOptions | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Store one or more files as a dataset. `-` is standard input."""
    check_new_name(store, tables.dataset, name, replace=replace)
    progress("Reading", 0, 0)
    names = ", ".join(
        os.fsencode(Path(path).name).decode(errors="replace") for path in paths_of(source)
    )
    return _save(store, name, preview_import(source, options), names, replace, progress)


def import_records(
    store: Store,
    data: Any,
    labels: Any,
    *,
    name: str,
    ids: Any = None,
    groups: Any = None,
    nominal: Iterable[str | int] | str | None = None,
    replace: bool = False,
) -> Imported:
    """Store sequences, rows, an array or a data frame as a dataset."""
    from pebls.formats.arrays import from_python

    check_new_name(store, tables.dataset, name, replace=replace)
    records = from_python(data, labels, ids=ids, groups=groups, nominal=nominal)
    return _save(store, name, _described(records), "Python", replace, silent)


def example_path(example: str) -> Path:
    if example not in EXAMPLES:
        raise NotFoundError(f"there is no example {example!r}; choose from {', '.join(EXAMPLES)}")
    return Path(str(files("pebls.data") / f"{example}.csv"))


def import_example(
    store: Store, example: str, *, name: str | None = None, replace: bool = False
) -> Imported:
    """Store one of `EXAMPLES`, under its own name unless another is given."""
    return import_files(store, example_path(example), name=name or example, replace=replace)


def datasets(store: Store) -> list[DatasetInfo]:
    with store.read() as connection:
        return [DatasetInfo(**row._mapping) for row in catalog.list_datasets(connection)]


def load_dataset(store: Store, name: str) -> Records:
    with store.read() as connection:
        return catalog.load_dataset(connection, name)
