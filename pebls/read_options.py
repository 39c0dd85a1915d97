"""How to read a file, where the file leaves doubt. Front ends build their options from this."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


def _option(help: str, metavar: str | None = None, *, queries: bool, default: Any = None) -> Any:
    described = {"help": help, "queries": queries} | ({"metavar": metavar} if metavar else {})
    return field(default=default, metadata=described)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """COL is a column's name or its position from 1. COLS lists them, with ranges, or is `all`.

    A field whose metadata has `queries` also applies to files that are read for a trained model.
    """

    label: str | None = _option("Column that holds the class.", "COL", queries=True)
    id: str | None = _option("Column that names each record.", "COL", queries=True)
    sequence: str | None = _option("Column that holds the sequence.", "COL", queries=True)
    group: str | None = _option(
        "Column whose equal values keep records in one fold.", "COL", queries=True
    )
    ignore: str | None = _option("Columns to leave out, such as 2,5-7.", "COLS", queries=True)
    nominal: str | None = _option("Columns to read as symbols, or all.", "COLS", queries=False)
    numeric: str | None = _option("Columns to read as numbers, or all.", "COLS", queries=False)
    header: bool | None = _option("Whether the table starts with column names.", queries=True)
    missing: str | None = _option(
        "What else marks a missing value, besides ? and an empty cell, such as NA,-999.",
        "MARKS",
        queries=True,
    )
    labels: str | None = _option(
        "File of labels by id: a table, or FASTA with a label for each position.",
        "FILE",
        queries=True,
    )
    label_pattern: str | None = _option(
        "Regular expression whose first group takes the label from a FASTA header.",
        "REGEX",
        queries=True,
    )
    three_states: bool = _option(
        "Reduce the eight DSSP states to H, E and C.", queries=True, default=False
    )
    shape: str | None = _option("table, sequence or per-position.", "SHAPE", queries=False)
    alphabet: str | None = _option(
        "dna, protein, or text, in which case matters.", "KIND", queries=False
    )
    input_format: str | None = _option("text, xlsx, arff, fasta or residues.", "KIND", queries=True)
    delimiter: str | None = _option(
        "What separates columns: one character, tab or space.", "CHAR", queries=True
    )
    decimal: str | None = _option("The decimal mark: point or comma.", "MARK", queries=True)
    encoding: str | None = _option("Text encoding, such as cp1251.", "NAME", queries=True)
    sheet: str | None = _option("Sheet of a workbook, by name or from 1.", "SHEET", queries=True)

    @property
    def missing_marks(self) -> list[str]:
        return [mark.strip() for mark in (self.missing or "").split(",") if mark.strip()]
