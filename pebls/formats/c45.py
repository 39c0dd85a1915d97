"""C4.5's files: rows that end in a dot, and the `.names` file that describes them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pebls.errors import InputError
from pebls.formats.cells import is_blank, stripped, values_of, with_values
from pebls.formats.source import BLOCK_SIZE, open_source
from pebls.formats.table import Batch, Table

_KINDS = {"continuous": "numeric", "real": "numeric", "integer": "numeric"}
_ROLES = {"ignore": "ignore", "label": "id"}


def drop_row_endings(table: Table, classes: Collection[str]) -> None:
    """If every row ends in `.` or `.|id`, take that off. `classes` are labels to leave whole."""
    first = table.peek()
    if first is None or table.width < 2:
        return
    at = max((at for at, cells in enumerate(first.columns) if not is_blank(cells)), default=0)
    last = stripped(first.columns[at])[:1000]
    if not all(re.fullmatch(r".*[^.]\.\s*(\|.*)?", cell) for cell in last):
        return
    # Dot-bracket structures, which run along a sequence, end in dots too.
    lengths = list(map(len, last))
    beside = (list(map(len, stripped(column)[:1000])) for column in first.columns[:at][:5])
    if any(cell in classes for cell in last) or (max(lengths) > 8 and lengths in beside):
        return
    table.batches = _without_endings(table.batches, at, all("|" in cell for cell in last))
    table.decisions.append(("row endings", "the final dot is no part of the last value"))


def _without_endings(batches: Iterator[Batch], at: int, with_ids: bool) -> Iterator[Batch]:
    for batch in batches:
        last = batch.columns[at]
        ids = [cell.partition("|")[2].strip() for cell in stripped(last)] if with_ids else None
        values = [re.sub(r"\.\s*(\|.*)?$", "", value) for value in values_of(last)]
        batch.columns[at] = with_values(last, values)
        yield batch._replace(ids=ids)


def apply_names(table: Table, path: Path | None) -> None:
    """Name and type the columns from the `.names` file beside `path`, if it describes them."""
    if path is None or path.suffix.lower() not in (".data", ".test"):
        return
    beside = path.with_suffix(".NAMES" if path.suffix.isupper() else ".names")
    if not beside.is_file() or beside.stat().st_size > 8 * BLOCK_SIZE:
        return
    try:
        with open_source(beside) as source:
            target, attributes = _parse_names("".join(source.blocks()))
    except InputError:
        target, attributes = "", []
    names = [name for name, _ in attributes]
    if target not in names:
        target = "class"
        attributes, names = [*attributes, (target, "")], [*names, target]
    if len(names) != table.width or len(names) < 2:
        table.decisions.append(("names", f"{beside.name} is no schema for these columns: not used"))
        return
    table.name_columns(names)
    for position, (_, kind) in enumerate(attributes):
        table.declared[position] = _KINDS.get(kind, "nominal")
        if kind in _ROLES:
            table.marks[position] = {_ROLES[kind]}
    table.marks[len(names) - 1 - names[::-1].index(target)] = {"label"}
    table.decisions = [decision for decision in table.decisions if decision[0] != "header"]
    table.decisions.append(("header", f"none; names and kinds of columns come from {beside.name}"))


def _parse_names(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The first entry (the classes, or the name of the target), then each name with its kind."""
    entries = [""]
    for line in text.split("\n"):
        line = re.split(r"(?<!\\)\|", line)[0].strip()
        for part in _declarations(line, continues=entries[-1][-1:] in ",:"):
            if re.search(r"(?<!\\):", part):
                entries.append(part)
            elif part:
                entries[-1] += f" {part}"
    attributes = []
    for entry in entries[1:]:
        name, kind = (part.strip(" \t.") for part in re.split(r"(?<!\\):", entry, maxsplit=1))
        if not ("," in kind or len(kind.split()) == 1 or kind.startswith("discrete")):
            return "", []
        attributes.append((name.replace("\\", ""), kind.lower()))
    return entries[0].strip(" ."), attributes if entries[0] else []


def _declarations(line: str, continues: bool) -> list[str]:
    """Cut a line at the last dot and space before each name.

    Unless the line `continues` an entry, it starts with a name, which may hold a dot itself.
    """
    pieces = re.split(r"(?<!\\):", line)
    for index in range(not continues, len(pieces) - 1):
        pieces[index] = re.sub(r"^(.*[^\\]\.)\s+(?=\S)", "\\1\n", pieces[index])
    return ":".join(pieces).split("\n")
