"""The row of totals that spreadsheets put under a table."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from pebls.errors import InputError
from pebls.formats.cells import stripped
from pebls.formats.table import Batch, Cells, Table

_WORDS = ("total", "totals", "grand total", "sum")


def refuse_totals(table: Table, known: Collection[str] = ()) -> None:
    """Stop at a last row that starts with such a word, unless it is `known` or used above."""
    if table.width > 1 and not table.sequences_only and not table.marks:
        table.batches = _checked(table.batches, known)


def _checked(batches: Iterator[Batch], known: Collection[str]) -> Iterator[Batch]:
    above: Cells = []
    batch = next(batches, None)
    while batch is not None:
        cells, following = batch.columns[0], None
        (word,) = stripped(cells[-1:])
        if word.lower().rstrip(":") in _WORDS and word not in known:
            following = next(batches, None)
            earlier = [*stripped(above), *stripped(cells)][:-1]
            if following is None and earlier and word not in earlier:
                raise InputError(f"{batch.place(-1)}: this looks like a row of totals; remove it")
        yield batch
        above, batch = cells, following or next(batches, None)
