"""One sheet of an xlsx workbook."""

from __future__ import annotations

import datetime
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, Any

import openpyxl

from pebls.errors import InputError, PeblsError, SettingError
from pebls.formats import limits
from pebls.formats.header import SAMPLE_ROWS, find_frame
from pebls.formats.layout import Layout
from pebls.formats.source import Source, check_inflation, rewound
from pebls.formats.table import Row, Table, batches_of, listed, position_of
from pebls.read_options import ReadOptions

_SHEET_ROWS = 2**20


def read_workbook(
    source: Source, stack: ExitStack, options: ReadOptions, known: Layout | None
) -> Table:
    name = source.name
    with _parsing(name):
        book = _open(name, rewound(source, stack))
        stack.callback(book.close)
        sheet = _choose_sheet(name, book, options.sheet)
    rows = _rows(name, sheet)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{name}: the sheet {sheet.title!r} is empty; choose one with --sheet")
    padded = _padded(name, chain(sample, rows), max(len(cells) for _, cells in sample))
    sample = list(islice(padded, len(sample)))
    frame = find_frame(name, sample, options, known)
    table = Table(
        name, frame.width, batches_of(name, chain(sample[frame.start :], padded), frame.width)
    )
    table.titles = frame.titles
    if frame.header is not None:
        table.name_columns(frame.header)
    table.decisions += [("format", f"xlsx workbook, sheet {sheet.title!r}"), frame.decision()]
    return table


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """openpyxl raises whatever its parsers do, and warns of styles that do not matter here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (PeblsError, MemoryError):
        raise
    except Exception:
        raise InputError(
            f"{name}: is a zip archive or a damaged workbook; unpack it, or save it again as xlsx"
        ) from None


def _open(name: str, stream: IO[bytes]) -> Any:
    # zipfile never reads past a member's declared size, so these sizes bind.
    inflated = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    check_inflation(name, stream.seek(0, 2), inflated, limits.XLSX_ALLOWANCE)
    return openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)


def _choose_sheet(name: str, book: Any, wanted: str | None) -> Any:
    sheets = book.worksheets
    for sheet in sheets:
        sheet.reset_dimensions()
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        position = position_of(wanted, titles)
        if position is None:
            position = position_of(wanted, [str(number + 1) for number in range(len(titles))])
        if position is None:
            raise SettingError(f"--sheet {wanted}: {name} has only {listed(titles)}")
        return sheets[position]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if len(visible) == 1 or _holds_a_table(name, sheet)]
    if len(tables) > 1:
        titles = [sheet.title for sheet in tables]
        raise InputError(f"{name}: the sheets {listed(titles)} hold tables; choose with --sheet")
    return (tables or visible or sheets)[0]


def _holds_a_table(name: str, sheet: Any) -> bool:
    return sum(sum(map(bool, cells)) > 1 for _, cells in islice(_rows(name, sheet), 50)) > 1


def _rows(name: str, sheet: Any) -> Iterator[Row]:
    numbered = enumerate(sheet.iter_rows(values_only=True), 1)
    blanks = 0
    while True:
        with _parsing(name):
            some = list(islice(numbered, 100))
        if not some:
            return
        for line, values in some:
            empty = values.count(None)
            blanks += empty
            if line > _SHEET_ROWS:
                raise InputError(f"{name}: has more rows than a sheet can hold; save it again")
            if blanks > limits.MAX_SHEET_BLANKS:
                raise _too_sparse(name, line)
            cells = ["" if v is None else _text(v) for v in values] if empty < len(values) else []
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield line, cells


def _padded(name: str, rows: Iterable[Row], width: int) -> Iterator[Row]:
    blanks = 0
    for line, cells in rows:
        blanks += width - len(cells)
        if blanks > limits.MAX_SHEET_BLANKS:
            raise _too_sparse(name, line)
        yield line, cells + [""] * (width - len(cells))


def _too_sparse(name: str, line: int) -> InputError:
    return InputError(
        f"{name}:{line}: the sheet spans more than the limit of {limits.MAX_SHEET_BLANKS:,} "
        "empty cells; copy the table to a new sheet, or save it as CSV"
    )


def _text(value: object) -> str:
    """A cell as the spreadsheet would write it to CSV."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0")
