"""Where a table starts, and whether its first row names the columns."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pebls.errors import InputError
from pebls.formats.cells import NO_NUMBER
from pebls.formats.table import (
    ID_NAMES,
    LABEL_NAMES,
    SEQUENCE_NAMES,
    Row,
    counted,
    folded,
    refuse_ragged,
    split_marks,
)

SAMPLE_ROWS = 300
_TITLE_ROWS = 40
_COLUMNS_WEIGHED = 60
_ROLE_NAMES = frozenset(LABEL_NAMES + ID_NAMES + SEQUENCE_NAMES)
_CERTAIN = 100.0


class Frame(NamedTuple):
    """`start` is the index of the first row of data."""

    start: int
    width: int
    header: list[str] | None
    titles: int

    def decision(self) -> tuple[str, str]:
        found = "none; columns go by position" if self.header is None else "a row of column names"
        skipped = f", after {counted(self.titles, 'line')} of title" if self.titles else ""
        return "header", found + skipped


def find_frame(
    source: str, sample: Sequence[Row], header: bool | None, known: Collection[str] | None
) -> Frame:
    """Frame the first non-empty rows. `known` holds a model's column names, for queries."""
    rows = [[cell.strip() for cell in cells] for _, cells in sample]
    width = usual_width([cells for cells in rows if not is_remark(cells)] or rows)
    used = max(_extent(cells[:width]) for cells in rows if len(cells) >= width) or width
    body = [(index, cells) for index, cells in enumerate(rows) if len(cells) >= used]

    def odds(index: int, cells: list[str]) -> float:
        return _header_odds(cells, [row for at, row in body if at > index][:SAMPLE_ROWS], known)

    first = next((i for i, cells in enumerate(rows) if not _is_title(cells, used)), 0)
    threshold = 0.5 if known is None else 3.0
    if header is not False:
        full = [
            (i, c[:used]) for i, c in body[:_TITLE_ROWS] if _extent(c) == used and all(c[1:used])
        ]
        named = [pair for pair in full[:5] if any(map(_names_a_role, pair[1]))]
        for index, cells in named + full[:1]:
            if odds(index, cells) >= (_CERTAIN if index > full[0][0] else threshold):
                return Frame(index + 1, used, _unremarked(cells), index)
        if len(rows[first]) == used - 1 > 1 and odds(first, ["", *rows[first]]) >= 3:
            # R writes no name above its row names.
            return Frame(first + 1, used, ["", *rows[first]], first)
    if len(rows[first]) < used or _extent(rows[first]) > used:
        _refuse_first_row(source, sample[first:], used, header is not False)
    if header is None:
        header = _judge(f"{source}:{sample[first][0]}", odds(first, rows[first][:used]), known)
    if header:
        return Frame(first + 1, used, _unremarked(rows[first][:used]), first)
    return Frame(first, width, None, first)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells in a row. Single cells count less, since titles are such."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: counts[width] * (0.3 if width == 1 else 1))


def is_remark(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("#", "```"))


def _extent(cells: Sequence[str]) -> int:
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)


def _is_title(cells: list[str], width: int) -> bool:
    if is_remark(cells) and (len(cells) != width or width == 1):
        return True
    wordy = " " in cells[0] or len(cells) < width
    return width > 1 and _extent(cells) == 1 and wordy and not _is_number(cells[0])


def _unremarked(cells: list[str]) -> list[str]:
    return [cells[0].lstrip("# ") if cells[0] != "#" else "", *cells[1:]]


def _refuse_first_row(source: str, sample: Sequence[Row], width: int, header: bool) -> None:
    """If a header disagrees with the rows under it, the rows are at fault."""
    if header and len(sample) > 1 and any(map(_names_a_role, sample[0][1])):
        refuse_ragged(source, sample[1], len(sample[0][1]))
    refuse_ragged(source, sample[0], width)


def _judge(place: str, odds: float, known: Collection[str] | None) -> bool:
    if known is not None:
        return odds >= 3
    if 0 <= odds < 0.5:
        raise InputError(
            f"{place}: this row may be column names or a record; pass --header or --no-header"
        )
    return odds > 0


def _names_a_role(cell: str) -> bool:
    name, marks = split_marks(cell.strip().lstrip("# "))
    return bool(marks) or folded(name) in _ROLE_NAMES


def _header_odds(cells: list[str], body: list[list[str]], known: Collection[str] | None) -> float:
    """Roughly the log10 odds that `cells` are names and not one more record like `body`."""
    if known:
        names = {folded(name) for name in known}
        matches = {folded(cell) for cell in cells if not _is_number(cell)} & names
        if 2 * len(matches) > min(len(names), len(cells)) or list(known) == cells:
            return _CERTAIN
    for index, cell in enumerate(cells):
        recurs = (row[index].casefold() == cell.casefold() and row != cells for row in body)
        if _names_a_role(cell) and (known is None or body or len(cells) > 1) and not any(recurs):
            return _CERTAIN
    counting = [str(number) for number in range(len(cells))]
    if (
        len(cells) > 2
        and cells == counting
        and body
        and all(r[len(cells) - 1] != cells[-1] for r in body)
    ):
        return 2.0
    weighed = {*range(min(len(cells), _COLUMNS_WEIGHED)), len(cells) - 1}
    others = [row for row in body if row != cells] or body
    odds = sum(_cell_odds(cells[index], [row[index] for row in others]) for index in weighed)
    return odds - (len(set(cells)) < len(cells)) - 2 * (len(others) < len(body))


def _cell_odds(cell: str, below: list[str]) -> float:
    present = [value for value in below if value.lower() not in NO_NUMBER]
    if not cell:
        return 0.0
    if cell in below:
        return -2.0
    if cell.lower() in NO_NUMBER or _is_number(cell):
        return -1.0
    if _is_sequence(cell):
        return -2.0
    if present and sum(map(_is_number, present)) > 0.9 * len(present):
        return 3.0
    if present and all(map(_is_sequence, present)):
        return 3.0 if len(cell) < min(map(len, present)) else 0.0
    # Good-Turing: a record brings a new value about as often as values stand alone.
    alone = sum(count == 1 for count in Counter(present).values())
    return math.log10((len(present) + 1) / (alone + 1))


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?[.,]?\d[\d.,\xa0]*([eE][-+]?\d+)?", text) is not None


def _is_sequence(text: str) -> bool:
    pattern = r"[ACGTUN-]{4,}|[acgtun-]{4,}|[A-Za-z*-]{25,}|(\S ){9,}\S?"
    return re.fullmatch(pattern, text[:200]) is not None
