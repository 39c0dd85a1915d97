"""Where a table starts, and whether its first row names the columns."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pebls.errors import InputError
from pebls.formats.cells import NO_NUMBER
from pebls.formats.layout import Layout
from pebls.formats.table import (
    ID_NAMES,
    LABEL_NAMES,
    SEQUENCE_NAMES,
    Row,
    folded,
    refuse_ragged,
    split_marks,
)
from pebls.read_options import ReadOptions
from pebls.wording import counted

SAMPLE_ROWS = 300
_TITLE_ROWS = 40
_COLUMNS_WEIGHED = 60
_ROLE_NAMES = frozenset(LABEL_NAMES + ID_NAMES + SEQUENCE_NAMES)
_LIKELY, _PLAIN, _CERTAIN = 0.5, 3.0, 1000.0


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
    source: str, sample: Sequence[Row], options: ReadOptions, known: Layout | None
) -> Frame:
    """Frame the first non-empty rows. `known` describes a model's dataset, for queries."""
    header, given = options.header, options.label or ""
    rows = [[cell.strip() for cell in cells] for _, cells in sample]
    width = usual_width([cells for cells in rows if not is_remark(cells)] or rows)
    used = max(_extent(cells[:width]) for cells in rows if len(cells) >= width) or width
    first = next((index for index, cells in enumerate(rows) if not _is_title(cells, used)), 0)

    def odds(index: int, cells: list[str]) -> float:
        body = [row for row in rows[index + 1 :] if len(row) >= used]
        label = int(given[:9]) if given.isdecimal() else used
        return _header_odds(cells, body, known, min(label, len(cells)) - 1)

    if header is not False:
        for index, needed in _candidates(rows, used, first):
            if odds(index, rows[index][:used]) >= max(needed, 0 if known is None else _PLAIN):
                return Frame(index + 1, used, _unremarked(rows[index][:used]), index)
        # R writes no name above its row names.
        short = len(rows[first]) == used - 1 > 1 and _has_row_names(rows[first + 1 :])
        if short and (header or odds(first, ["", *rows[first]]) >= _PLAIN):
            return Frame(first + 1, used, ["", *rows[first]], first)
    if len(rows[first]) < used or _extent(rows[first]) > used:
        _refuse_first_row(source, sample[first:], used, header is not False)
    if header is None and known is None and len(rows) == 1:
        raise InputError(f"{source}: has only one row; a dataset needs more records")
    if header is None:
        header = _judge(f"{source}:{sample[first][0]}", odds(first, rows[first][:used]), known)
    if header:
        return Frame(first + 1, used, _unremarked(rows[first][:used]), first)
    return Frame(first, width, None, first)


def _candidates(rows: list[list[str]], width: int, first: int) -> list[tuple[int, float]]:
    """Rows that may be the header, each with the odds that it needs: more if it skips more."""
    body = [cells for cells in rows if len(cells) >= width]
    columns = range(min(width, _COLUMNS_WEIGHED))
    busy = [at for at in columns if 2 * sum(bool(cells[at]) for cells in body) > len(body)]
    full = [
        index
        for index, cells in enumerate(rows[:_TITLE_ROWS])
        if len(cells) >= width >= _extent(cells) and all(cells[at] for at in busy[1:] or busy)
    ]
    named = [
        (index, _CERTAIN)
        for index in full[:5]
        if any(map(_names_a_role, rows[index])) and _all_new(rows[index][:width], body)
    ]
    skips_records = any(len(cells) >= width for cells in rows[first : full[0]]) if full else False
    return named + [(index, 2.0 if skips_records else _LIKELY) for index in full[:1]]


def _all_new(cells: list[str], body: list[list[str]]) -> bool:
    below = (sum(row[at] == cell for row in body) for at, cell in enumerate(cells) if cell)
    return not any(map(_is_number, cells)) and all(count == 1 for count in below)


def _has_row_names(rows: list[list[str]]) -> bool:
    return len({cells[0] for cells in rows}) == len(rows)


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
    text, *others = filter(None, cells)
    wordy = " " in text or len(cells) < width
    return width > 1 and not others and wordy and not _is_number(text)


def _unremarked(cells: list[str]) -> list[str]:
    return [cells[0].lstrip("# ") if cells[0] != "#" else "", *cells[1:]]


def _refuse_first_row(source: str, sample: Sequence[Row], width: int, header: bool) -> None:
    """If a header disagrees with the rows under it, the rows are at fault."""
    if header and len(sample) > 1 and any(map(_names_a_role, sample[0][1])):
        refuse_ragged(source, sample[1], len(sample[0][1]))
    refuse_ragged(source, sample[0], width)


def _judge(place: str, odds: float, known: Layout | None) -> bool:
    if known is not None:
        return odds >= _PLAIN
    if 0 <= odds < _LIKELY:
        raise InputError(
            f"{place}: this row may be column names or a record; pass --header or --no-header"
        )
    return odds > 0


def _names_a_role(cell: str) -> bool:
    name, marks = split_marks(cell.strip().lstrip("# "))
    return bool(marks) or folded(name) in _ROLE_NAMES


def _header_odds(
    cells: list[str], body: list[list[str]], known: Layout | None, label: int
) -> float:
    """Roughly the log10 odds that `cells` are names and not one more record like `body`."""
    # Joined files repeat their header now and then; a record may repeat often.
    others = [row for row in body if row[: len(cells)] != cells]
    copies = len(body) - len(others)
    if copies and (5 * copies > len(body) or body[0] is not others[0]):
        others = body
    if _is_named(cells, others, known):
        return _CERTAIN
    last = len(cells) - 1
    counting = last > 1 and cells == list(map(str, range(last + 1)))
    if counting and body and all(row[last] != cells[last] for row in body):
        return 2.0
    weighed = {*range(min(last, _COLUMNS_WEIGHED)), last}
    # Rare values say nothing in a row that ends in a class, or among a few queries.
    classed = sum(row[label] == cells[label] for row in others) > 1
    classed = classed or (known is not None and cells[label] in known.classes)
    novelty = not classed and (known is None or len(others) >= 10)
    odds = sum(_cell_odds(cells[at], [row[at] for row in others], novelty) for at in weighed)
    if last and len({len(row[last]) for row in others}) > 2:
        # Labels that run along their sequences are as long as them; names are not.
        along = all(len(row[last - 1]) == len(row[last]) for row in others)
        odds += along * (-2.0 if len(cells[last - 1]) == len(cells[last]) else 2.0)
    names = [cell for cell in cells if cell]
    return odds - 1.5 * (len(names) - len(set(names))) - bool(copies)


def _is_named(cells: list[str], body: list[list[str]], known: Layout | None) -> bool:
    """Whether the row names a role or the model's columns, with words that are not values."""

    def new(at: int) -> bool:
        return all(row[at].casefold() != cells[at].casefold() for row in body)

    if known and known.columns:
        names = set(map(folded, known.columns))
        found = (at for at, c in enumerate(cells) if folded(c) in names and not _is_number(c))
        named = [folded(cells[at]) for at in found if new(at)]
        most = bool(body) and 2 * len(named) > min(len(names), len(cells))
        if most or known.columns == cells or not set(named).issubset(known.also_values):
            return True
    roles = [cell for at, cell in enumerate(cells) if _names_a_role(cell) and new(at)]
    if roles == ["target"]:
        # It is also a class, beside "decoy".
        return not any(_is_sequence(cell) or (_is_number(cell) and "." in cell) for cell in cells)
    return bool(roles) and (known is None or bool(body))


def _cell_odds(cell: str, below: list[str], novelty: bool) -> float:
    present = [value for value in below if value.lower() not in NO_NUMBER]
    if not cell:
        return 0.0
    if cell in below or _is_sequence(cell):
        return -2.0
    if cell.lower() in NO_NUMBER or _is_number(cell):
        return -1.0
    if present and sum(map(_is_number, present)) > 0.9 * len(present):
        return _PLAIN
    if present and all(map(_is_sequence, present)):
        # A faulty sequence must be reported, not taken for a name.
        bases = sum(map(cell.upper().count, "ACGTU"))
        return _PLAIN if len(cell) < 20 and 4 * bases < 3 * len(cell) else 0.0
    # Good-Turing: a record brings a new value about as often as values stand alone.
    alone = sum(count == 1 for count in Counter(present).values())
    return novelty * math.log10((len(present) + 1) / (alone + 1))


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?[.,]?\d[\d.,\xa0]*([eE][-+]?\d+)?", text) is not None


def _is_sequence(text: str) -> bool:
    pattern = r"(?i:[ACGTUN-]{4,})|[A-Za-z*-]{25,}|(\S ){9,}\S?"
    return re.fullmatch(pattern, text[:200]) is not None
