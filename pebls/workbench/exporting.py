"""Writing a dataset's or a model's records to a file that imports as the same records."""

import os
from pathlib import Path
from typing import TextIO

from pebls.engine.records import Records
from pebls.engine.training import without_spare_labels
from pebls.formats import export as writers
from pebls.store.database import Store
from pebls.workbench.handles import Model
from pebls.workbench.importing import load_dataset
from pebls.workbench.results import output_file


def model_records(model: Model) -> Records:
    """The records behind a model's exemplars, in the order it was given them."""
    return without_spare_labels(model.engine.only(model.engine.kept)).records


def export(
    store: Store,
    source: str | Model | Records,
    target: str | os.PathLike[str] | TextIO,
    *,
    format: str | None = None,
    replace: bool = False,
) -> None:
    """Write a dataset, given by name, a model's records or other records.

    The format is csv, tsv, arff or fasta. A path's ending gives it, and a stream gets CSV.
    """
    records = load_dataset(store, source) if isinstance(source, str) else source
    records = model_records(records) if isinstance(records, Model) else records
    if not isinstance(target, str | os.PathLike):
        writers.write_records(target, records, format or "csv")
        return
    format = format or writers.export_format(Path(target))
    with output_file(target, replace=replace, protect=[store.path]) as stream:
        writers.write_records(stream, records, format)
