"""Records as CSV, TSV, ARFF or FASTA that import again as the same records.

A column's name carries marks, as in `zip:nominal`, only if the plain file would read differently.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO
from urllib.parse import quote

import numpy as np

from pebls.engine.records import MISSING, Column, Nominal, Records, Shape
from pebls.engine.text import number_text, numerals
from pebls.errors import OutputError, PeblsError, SettingError
from pebls.formats.reading import read_dataset
from pebls.formats.results import format_by_ending, is_formula, quote_cell
from pebls.formats.sequences import alphabet_of
from pebls.formats.table import quoted, split_marks
from pebls.read_options import ReadOptions

EXPORT_FORMATS = ("csv", "tsv", "arff", "fasta")
_ENDINGS = {f".{name}": name for name in EXPORT_FORMATS}
_ENDINGS |= dict.fromkeys((".fa", ".fna", ".faa", ".fas"), "fasta")
_ROWS_AT_ONCE = 10_000
_WRAP = 80


class _Field(NamedTuple):
    name: str
    marks: tuple[str, ...]
    cells: Column

    def heading(self, marks: Sequence[str]) -> str:
        """A name that would itself read as marked is closed with a colon."""
        closed = marks and (split_marks(self.name)[1] or self.name.endswith(":"))
        return ":".join([self.name + ":" * bool(closed), *marks])


def export_format(path: str | Path) -> str:
    return format_by_ending(path, _ENDINGS, ".csv, .tsv, .arff or .fasta")


def write_records(stream: TextIO, records: Records, format: str) -> None:
    """Write nothing unless a trial file reads back, with no options, as the same records."""
    if format not in EXPORT_FORMATS:
        raise SettingError(f"--format {format}: give one of {', '.join(EXPORT_FORMATS)}")
    if format == "fasta" and records.sequences is None:
        raise OutputError("FASTA holds sequences, and this is a table; export it as CSV or ARFF")
    if not len(records):
        raise OutputError("there are no records to export")
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, f"export.{format}")
        for marked in (False, True):
            with trial.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(_text(records, format, marked))
            if (difference := _difference(records, trial)) is None:
                with trial.open(encoding="utf-8", newline="") as file:
                    stream.writelines(iter(lambda: file.read(2**20), ""))
                return
    raise OutputError(f"{format.upper()} cannot hold these records: {difference}")


def _text(records: Records, format: str, marked: bool) -> Iterator[str]:
    if format == "fasta":
        return _fasta(records)
    fields = _fields(records, marked)
    return _arff(fields, marked) if format == "arff" else _delimited(fields, format, marked)


def _optional(cells: Sequence[str | None]) -> Nominal:
    return Nominal.of([MISSING if cell is None else cell for cell in cells])


def _fields(records: Records, marked: bool) -> list[_Field]:
    schema = records.schema
    taken = {feature.name for feature in schema.features}

    def field(name: str, cells: Sequence[str | None], *marks: str) -> _Field:
        while name in taken:
            name += "_"
        taken.add(name)
        return _Field(name, marks, _optional(cells))

    along = ["per-position"] * (schema.shape is Shape.PER_POSITION)
    label = field(schema.label_name, records.labels, "label", *along)
    numbered = records.ids == list(map(str, range(1, len(records) + 1)))
    fields = [] if numbered else [field("id", records.ids, "id")]
    if records.groups is not None:
        fields.append(field("group", records.groups, "group"))
    if records.sequences is not None:
        fields.append(field("sequence", records.sequences, "sequence", schema.alphabet or "text"))
    for feature, column in zip(schema.features, records.columns, strict=True):
        fields.append(_Field(feature.name, ("numeric" if feature.numeric else "nominal",), column))
    return [*fields, label]


def _rows(columns: Sequence[Column], delimiter: str) -> Iterator[str]:
    spelled = [np.array(c.values, dtype=object) if isinstance(c, Nominal) else c for c in columns]
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        cells = [
            values[column.codes[rows]].tolist()
            if isinstance(column, Nominal)
            else [text.removesuffix(".0") for text in numerals(column[rows], number_text)]
            for column, values in zip(columns, spelled, strict=True)
        ]
        yield "\n".join(map(delimiter.join, zip(*cells, strict=True))) + "\n"


def _delimited(fields: list[_Field], format: str, marked: bool) -> Iterator[str]:
    delimiter = "," if format == "csv" else "\t"
    headings, columns = [], []
    for field in fields:
        cells = field.cells
        texts = [field.name, *(cells.values if isinstance(cells, Nominal) else ())]
        marks = list(field.marks) if marked or field.marks == ("group",) else []
        guarded = format == "csv" and any(map(is_formula, texts))
        texts[0] = field.heading([*marks, *["guarded"] * guarded])
        if guarded:
            texts = [f"'{text}" if is_formula(text) or text[:1] == "'" else text for text in texts]
        texts = [
            quote_cell(text, next((m for m in ";\t" if m in text), delimiter)) for text in texts
        ]
        headings.append(texts[0])
        columns.append(Nominal(texts[1:], cells.codes) if isinstance(cells, Nominal) else cells)
    yield delimiter.join(headings) + "\n"
    yield from _rows(columns, delimiter)


def _arff_text(text: str) -> str:
    if text == MISSING or re.fullmatch(r"[\w.+-]+", text):
        return text
    escaped = re.sub(r"['\\]", r"\\\g<0>", text)
    return "'" + escaped.replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t") + "'"


def _arff(fields: list[_Field], marked: bool) -> Iterator[str]:
    yield "@relation pebls\n\n"
    columns: list[Column] = []
    for field in fields:
        cells, kind = field.cells, "numeric"
        if isinstance(cells, Nominal):
            cells = Nominal(list(map(_arff_text, cells.values)), cells.codes)
            used = sorted({cells.values[code] for code in np.unique(cells.codes)} - {MISSING})
            free = not used or {"id", "sequence", "per-position"}.intersection(field.marks)
            kind = "string" if free else "{" + ",".join(used) + "}"
        heading = field.heading(field.marks if marked or field.marks == ("group",) else ())
        yield f"@attribute {_arff_text(heading)} {kind}\n"
        columns.append(cells)
    yield "\n@data\n"
    yield from _rows(columns, ",")


def _fasta_word(text: str | None) -> str:
    return MISSING if text is None else re.sub(r"[%\s]", lambda match: quote(match[0]), text)


def _fasta(records: Records) -> Iterator[str]:
    schema, sequences = records.schema, records.sequences or []
    key = "labels" if schema.shape is Shape.PER_POSITION else "label"
    plain = alphabet_of(sequences) == schema.alphabet
    alphabet = "" if plain else f" alphabet={schema.alphabet}"
    for row, sequence in enumerate(sequences):
        group = "" if records.groups is None else f" group={_fasta_word(records.groups[row])}"
        label = _fasta_word(records.labels[row])
        yield f">{_fasta_word(records.ids[row])} {key}={label}{group}{alphabet}\n"
        yield "".join(sequence[at : at + _WRAP] + "\n" for at in range(0, len(sequence), _WRAP))


def _difference(records: Records, trial: Path) -> str | None:
    try:
        again = read_dataset([trial], ReadOptions()).records
    except PeblsError as error:
        problem = str(error).replace(f"{trial}:", "line ").replace("line  ", "").partition(";")[0]
        return f"the file would not import again ({problem}); try another format"
    ours, theirs = records.schema, again.schema
    if (ours.shape, ours.features, ours.alphabet) != (
        theirs.shape,
        theirs.features,
        theirs.alphabet,
    ):
        return "its columns would come back under other names or kinds; rename them"
    if len(again) != len(records):
        return f"{len(again):,} of {len(records):,} would come back; try another format"
    pairs = zip(_fields(records, True), _fields(again, True), strict=False)
    for before, after in pairs:
        if (row := _first_change(before.cells, after.cells)) is not None:
            cells = before.cells
            value = (
                cells.values[cells.codes[row]] if isinstance(cells, Nominal) else str(cells[row])
            )
            return (
                f"{quoted(value)} in column {quoted(before.name)} of record {row + 1} would "
                "come back changed; try another format"
            )
    return None if len(_fields(records, True)) == len(_fields(again, True)) else "ids would change"


def _first_change(before: Column, after: Column) -> int | None:
    if isinstance(before, Nominal) and isinstance(after, Nominal):
        codes = Nominal.concatenate([before, after]).codes
        changed = codes[: len(before)] != codes[len(before) :]
    elif isinstance(before, Nominal) or isinstance(after, Nominal):
        return 0
    else:
        changed = (before != after) & ~(np.isnan(before) & np.isnan(after))
    return int(changed.argmax()) if changed.any() else None
