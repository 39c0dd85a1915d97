"""Tell a file's format from its content, and open it as a table."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from pebls.errors import InputError, SettingError
from pebls.formats.cells import values_of, with_values
from pebls.formats.layout import Layout
from pebls.formats.source import Source, open_source
from pebls.formats.table import Batch, Table
from pebls.read_options import ReadOptions

INPUT_FORMATS = ("text", "xlsx", "arff", "fasta", "residues")
_ZIP = b"PK\x03\x04"
_UNREAD = {
    r"(?i)<(!doctype html|html|\?xml)": "is a web page or XML; download the data file itself",
    r"version https://git-lfs": "is a Git LFS pointer; fetch the data with git lfs pull",
    r"LOCUS {3}": "is in GenBank format; save it as FASTA",
    r"@\S.*\n[A-Za-z]+\n\+.*\n": "is FASTQ; convert it to FASTA",
    r'(\[\s*)?\{\s*"': "is JSON; save the records as CSV",
}


@contextmanager
def open_table(
    path: str | Path, options: ReadOptions, layout: Layout | None = None
) -> Iterator[Table]:
    """`layout` describes the dataset behind a model, when the file holds queries for it."""
    if options.input_format not in (None, *INPUT_FORMATS):
        choices = ", ".join(INPUT_FORMATS)
        raise SettingError(f"--input-format {options.input_format}: give one of {choices}")
    with open_source(path, options.encoding) as source, ExitStack() as stack:
        if options.input_format == "xlsx" or source.start.startswith(_ZIP):
            from pebls.formats.workbook import read_workbook

            table = read_workbook(source, stack, options, layout)
        else:
            table = _read_text(source, options, layout)
        if source.encoding and not source.encoding.lower().startswith("utf-8"):
            table.decisions.append(("encoding", source.encoding))
        table.stem = _stem(source)
        if guarded := table.marked("guarded"):
            table.batches = _unguarded(table.batches, guarded)
        yield table


def has_stem_labels(path: str | Path, options: ReadOptions) -> bool:
    with open_source(path, options.encoding) as source:
        if source.start.startswith(_ZIP):
            return False
        head = next(source.blocks(), "")
    if (options.input_format or _format_of(source.name, head)) != "fasta":
        return False
    from pebls.formats.fasta import read_fasta

    return read_fasta(source.name, iter([head]), _stem(source), None).stem_labels


def _stem(source: Source) -> str | None:
    path = source.plain_path
    return (
        None
        if path is None
        else unicodedata.normalize("NFC", os.fsencode(path.stem).decode(errors="replace"))
    )


def _read_text(source: Source, options: ReadOptions, layout: Layout | None) -> Table:
    blocks = source.blocks()
    head = next(blocks, "")
    blocks = chain([head], blocks) if head else blocks
    kind = options.input_format or _format_of(source.name, head)
    if kind in ("fasta", "residues"):
        from pebls.formats.fasta import read_fasta, read_residues

        if kind == "residues":
            return read_residues(source.name, blocks)
        remembered = layout.label_pattern if layout else None
        return read_fasta(source.name, blocks, _stem(source), options.label_pattern, remembered)
    if kind == "arff":
        from pebls.formats.arff import read_arff

        return read_arff(source.name, blocks)
    from pebls.formats.c45 import apply_names, drop_row_endings
    from pebls.formats.delimited import read_delimited

    table = read_delimited(source.name, blocks, options, layout)
    if table.names is None:
        drop_row_endings(table, layout.classes if layout else ())
        if layout is None:
            apply_names(table, source.plain_path)
    return table


def _format_of(name: str, head: str) -> str:
    head = head[:200_000]
    for pattern, problem in _UNREAD.items():
        if re.match(pattern, head.lstrip()):
            raise InputError(f"{name}: {problem}")
    stripped = (line.strip() for line in head.split("\n"))
    lines = [line for line in stripped if line and not line.startswith(("%", "#", ";", "```"))]
    if lines and lines[0].lower().startswith(("@relation", "@attribute")):
        return "arff"
    if lines[:1] == ["<>"]:
        return "residues"
    first = next((index for index, line in enumerate(lines[:20]) if line.startswith(">")), None)
    return "fasta" if first is not None and _is_fasta(lines[: first + 20], first) else "text"


def _is_fasta(lines: list[str], first: int) -> bool:
    """A table's first value may start with ">" too, as in ">50K", but its rows are alike."""
    header = lines[first]
    under = [line for line in lines[first + 1 :] if not line.startswith(">")]
    if not under:
        return first == 0 and not re.search("[,;\t]", header)
    alike = any(lines[0].count(mark) == header.count(mark) > 0 for mark in ",;")
    if first and (alike or any("\t" in line or line.count('"') % 2 for line in lines[:first])):
        return False
    spaced = 1 < len(header.split()) == len(under[0].split()) == len(under[-1].split())
    return not (spaced or re.search(r"[,;]|\S\t+\S", under[0]))


def _unguarded(batches: Iterator[Batch], positions: list[int]) -> Iterator[Batch]:
    """Take off the apostrophe that kept a spreadsheet from running a cell."""
    for batch in batches:
        for position in positions:
            cells = batch.columns[position]
            values = [value.removeprefix("'") for value in values_of(cells)]
            batch.columns[position] = with_values(cells, values)
        yield batch
