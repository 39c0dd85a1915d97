"""One sheet of an xlsx workbook."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice

from python_calamine import CalamineSheet

from pebls.errors import InputError, PeblsError, SettingError
from pebls.formats.header import SAMPLE_ROWS, find_frame
from pebls.formats.layout import Layout
from pebls.formats.sheets import Workbook
from pebls.formats.source import Source, rewound
from pebls.formats.table import Row, Table, batches_of, listed, position_of
from pebls.read_options import ReadOptions


def read_workbook(
    source: Source, stack: ExitStack, options: ReadOptions, known: Layout | None
) -> Table:
    name = source.name
    with _parsing(name):
        book = Workbook(name, rewound(source, stack))
        sheet = _choose_sheet(book, options.sheet)
    rows = _rows(book, sheet)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{name}: the sheet {sheet.name!r} is empty; choose one with --sheet")
    width = max(len(cells) for _, cells in sample)
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in chain(sample, rows))
    sample = list(islice(padded, len(sample)))
    frame = find_frame(name, sample, options, known)
    table = Table(
        name, frame.width, batches_of(name, chain(sample[frame.start :], padded), frame.width)
    )
    table.titles = frame.titles
    if frame.header is not None:
        table.name_columns(frame.header)
    table.decisions += [("format", f"xlsx workbook, sheet {sheet.name!r}"), frame.decision()]
    return table


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """The parsers raise errors of many kinds, and a panic in Rust is not even an `Exception`."""
    try:
        yield
    except (PeblsError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException:
        raise InputError(
            f"{name}: is a zip archive or a damaged workbook; unpack it, or save it again as xlsx"
        ) from None


def _choose_sheet(book: Workbook, wanted: str | None) -> CalamineSheet:
    titles = book.titles
    if wanted is not None:
        position = position_of(wanted, titles)
        if position is None:
            position = position_of(wanted, [str(number + 1) for number in range(len(titles))])
        if position is None:
            raise SettingError(f"--sheet {wanted}: {book.name} has only {listed(titles)}")
        return book.sheet(titles[position])
    chosen, tables = None, []
    for sheet in map(book.sheet, book.visible):
        if len(book.visible) == 1 or _holds_a_table(book.rows(sheet)):
            chosen = sheet
            tables.append(sheet.name)
    if len(tables) > 1:
        raise InputError(
            f"{book.name}: the sheets {listed(tables)} hold tables; choose with --sheet"
        )
    return chosen or book.sheet((book.visible or titles)[0])


def _holds_a_table(rows: Iterator[Row]) -> bool:
    return sum(sum(map(bool, cells)) > 1 for _, cells in islice(rows, 50)) > 1


def _rows(book: Workbook, sheet: CalamineSheet) -> Iterator[Row]:
    with _parsing(book.name):
        yield from book.rows(sheet)
