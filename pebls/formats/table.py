"""What every reader makes of a file: columns of raw text, before any of them has a role."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, NoReturn

import numpy as np

from pebls.engine.records import Ints, Nominal
from pebls.errors import InputError, SettingError
from pebls.formats import limits
from pebls.wording import counted

Cells = Nominal | Sequence[str]
"""One column of a batch, coded if that came cheaply."""
Row = tuple[int, list[str]]
"""A line number and the cells that start on that line."""
Place = Callable[[int], str]
"""Says where a record stands, as an error message starts."""

LABEL_NAMES = ("class", "label", "target")
ID_NAMES = ("id", "identifier", "accession", "instance_name", "record_id", "unnamed:_0")
SEQUENCE_NAMES = ("sequence", "seq", "sequences")
MARKS = frozenset(
    {"label", "id", "group", "sequence", "nominal", "numeric", "ignore", "guarded"}
    | {"dna", "protein", "text", "per-position"}
)
"""What a column's name may say about it, as in `zip:nominal`."""
_BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    source: str
    lines: Ints
    columns: list[Cells]
    ids: list[str] | None = None

    def place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}" if len(self.lines) else self.source


@dataclass
class Table:
    """`marks` settle a column's role or kind; `declared` kinds yield to what a column is for.

    `typed` says that this is one record as a user typed it, and no file.
    """

    source: str
    width: int
    batches: Iterator[Batch]
    names: list[str] | None = None
    marks: dict[int, set[str]] = field(default_factory=dict)
    declared: dict[int, str] = field(default_factory=dict)
    decisions: list[tuple[str, str]] = field(default_factory=list)
    delimiter: str | None = None
    titles: int = 0
    sequences_only: bool = False
    stem: str | None = None
    stem_labels: bool = False
    typed: bool = False

    def peek(self) -> Batch | None:
        first = next(self.batches, None)
        if first is not None:
            self.batches = chain([first], self.batches)
        return first

    def name_columns(self, cells: Sequence[str]) -> None:
        """Take names and marks from a header. Blank and repeated names are made distinct."""
        taken: dict[str, None] = {}
        for position, cell in enumerate(cells):
            name, marks = split_marks(cell.strip())
            if marks:
                self.marks[position] = marks
            if "guarded" in marks:
                name = name.removeprefix("'")
            name = name or default_name(position)
            while name in taken:
                name = f"{name}_{position + 1}"
            taken[name] = None
        self.names = list(taken)

    def marked(self, mark: str) -> list[int]:
        return [position for position, marks in self.marks.items() if mark in marks]

    def all_names(self) -> list[str]:
        return self.names or [default_name(position) for position in range(self.width)]

    def find(self, column: str, flag: str) -> int:
        """The position from 0 of a column that an option gives by name or by position from 1."""
        names, column = self.all_names(), column.strip()
        position = position_of(column, names)
        if position is None and column.isdecimal() and 1 <= int(column[:9]) <= self.width:
            position = int(column[:9]) - 1
        if position is None:
            raise SettingError(
                f"{flag} {column}: {self.source} has no such column; "
                f"give one of {listed(names)}, or a position from 1 to {self.width}"
            )
        return position

    def find_all(self, columns: str | None, flag: str) -> set[int]:
        """The positions that a list of names, positions and ranges gives. `all` gives none."""
        names = self.all_names()
        if not columns or columns == "all":
            return set()
        found: set[int] = set()
        for part in [columns] if columns in names else filter(str.strip, columns.split(",")):
            first, dash, last = part.partition("-")
            ends = [end.isdecimal() or end in names for end in (first.strip(), last.strip() or "1")]
            if dash and all(ends) and position_of(part.strip(), names) is None:
                low, high = sorted(self.find(end or str(self.width), flag) for end in (first, last))
                found.update(range(low, high + 1))
            else:
                found.add(self.find(part, flag))
        return found


def default_name(position: int) -> str:
    return f"col{position + 1}"


def split_marks(name: str) -> tuple[str, set[str]]:
    """`zip:nominal` is the column zip, marked nominal. A final colon ends a name as it stands."""
    marks = set()
    while (parts := name.rpartition(":"))[1] and parts[2] in MARKS:
        name = parts[0]
        marks.add(parts[2])
    return (name.removesuffix(":") if marks else name), marks


def folded(name: str) -> str:
    return "_".join(name.casefold().split())


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Where a name stands, if need be in another case or spacing."""
    if name in names:
        return names.index(name)
    wanted = folded(name)
    return next((index for index, other in enumerate(names) if folded(other) == wanted), None)


def first_named(wanted: Iterable[str], names: Sequence[str], among: Iterable[int]) -> int | None:
    """The column that has the earliest of the wanted names."""
    positions = {folded(names[index]): index for index in sorted(among, reverse=True)}
    return next((positions[name] for name in map(folded, wanted) if name in positions), None)


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def check_width(place: str, width: int) -> None:
    if width > limits.MAX_COLUMNS:
        raise InputError(
            f"{place}: its columns go past the limit of {limits.MAX_FEATURES:,} features; "
            "select fewer, or check the delimiter"
        )


def refuse_ragged(source: str, row: Row, width: int) -> NoReturn:
    raise InputError(
        f"{source}:{row[0]}: {counted(len(row[1]), 'value')}, expected {width}; "
        "mend the row, or check the delimiter (--delimiter)"
    )


def batches_of(source: str, rows: Iterable[Row], width: int) -> Iterator[Batch]:
    """Gather rows into columns. A row may run on past `width` only with empty cells."""
    lines: list[int] = []
    flat: list[str] = []
    for line, cells in rows:
        if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
            refuse_ragged(source, (line, cells), width)
        lines.append(line)
        flat += cells if len(cells) == width else cells[:width]
        if len(flat) >= _BATCH_CELLS or len(lines) >= 50_000:
            yield Batch(source, np.array(lines), [flat[index::width] for index in range(width)])
            lines, flat = [], []
    if lines:
        yield Batch(source, np.array(lines), [flat[index::width] for index in range(width)])
