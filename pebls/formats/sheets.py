"""The sheets of an xlsx workbook as rows of text.

calamine reads them. It holds a whole sheet, with every empty cell and a copy of each shared text,
so a look through the XML first refuses a sheet that would be far larger than its file.
"""

from __future__ import annotations

import datetime
import posixpath
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from functools import cache
from typing import IO
from xml.etree import ElementTree

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.source import BLOCK_SIZE, check_inflation
from pebls.formats.table import Row

_SHEET_ROWS = 2**20
_CELL = rb"""r=["']([A-Z]{1,3})(\d{1,10})["'][^<>]*+(?<!/)>(?!</)"""
_SHARED = rb"""t=["']s["'][^<>]*+>\s*+<[\w:]++>(\d{1,10})<"""
_NEGATIVE = _CELL + rb"(?:<f[^>]*+>(?:[^<]*+</f>)?)?<[\w:]*v>(-[^<]++)<"


class Workbook:
    """`titles` are those of the sheets of cells, of which some are `visible`."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name, self.size = name, stream.seek(0, 2)
        self.archive = zipfile.ZipFile(stream)
        inflated = sum(member.file_size for member in self.archive.infolist())
        check_inflation(name, self.size, inflated, limits.XLSX_ALLOWANCE)
        # zipfile holds each member to its declared size, which calamine does not.
        if self.archive.testzip() is not None:
            raise zipfile.BadZipFile
        self.index = self._member("workbook.xml")
        self.outline = ElementTree.fromstring(self.archive.read(self.index))
        stream.seek(0)
        self.book = CalamineWorkbook.from_filelike(stream)
        sheets = [s for s in self.book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.titles = [sheet.name for sheet in sheets]
        self.visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]

    def _member(self, ending: str) -> str:
        names = self.archive.namelist()
        return next((name for name in names if f"/{name}".lower().endswith(f"/{ending}")), "")

    def _member_of(self, title: str) -> str:
        sheet = next(s for s in self.outline.iterfind(".//{*}sheet") if s.get("name") == title)
        key = next(value for name, value in sheet.items() if name.endswith("}id"))
        links = ElementTree.fromstring(self.archive.read(self._member("workbook.xml.rels")))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.index), target)).lstrip("/")

    def _pieces(self, member: str) -> Iterator[bytes]:
        """A member's XML in pieces, which overlap so that each tag is whole in one."""
        with self.archive.open(member) as stream:
            piece = b""
            while more := stream.read(BLOCK_SIZE):
                piece = piece[-200:] + more
                yield piece

    def _check_size(self, member: str) -> None:
        shared = self._member("sharedstrings.xml")
        texts = re.split(rb"<(?:\w+:)?si\b", self.archive.read(shared) if shared else b"")
        sizes = list(map(len, texts[1:]))
        height = width = filled = letters = 0
        for piece in self._pieces(member):
            if cells := re.findall(_CELL, piece):
                width = max(width, *map(_column_number, {column for column, _ in cells}))
                height = max(height, *map(int, {row for _, row in cells}))
                filled += len(cells)
            letters += sum(sizes[int(index)] for index in re.findall(_SHARED, piece))
        if height > _SHEET_ROWS:
            raise InputError(f"{self.name}: has more rows than a sheet can hold; save it again")
        if height * width - filled > limits.MAX_SHEET_BLANKS:
            raise InputError(
                f"{self.name}:{height}: the sheet spans more than the limit of "
                f"{limits.MAX_SHEET_BLANKS:,} empty cells; copy the table to a new sheet, "
                "or save it as CSV"
            )
        check_inflation(self.name, self.size, letters, limits.GZIP_ALLOWANCE)

    def sheet(self, title: str) -> CalamineSheet:
        self._check_size(self._member_of(title))
        return self.book.get_sheet_by_name(title, load_merged_cells=False)

    def rows(self, sheet: CalamineSheet) -> Iterator[Row]:
        """The rows that hold something, each from column A to its last filled cell."""
        if sheet.start is None:
            return
        margin = [""] * sheet.start[1]
        early_days = cache(lambda: self._negative_numbers(sheet.name))
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, values in enumerate(rows, 1):
            cells = [*margin, *map(_text, values)]
            if datetime.time in map(type, values):
                # calamine takes a date before the calendar's first day for a time of day.
                for column, value in enumerate(values, len(margin)):
                    if isinstance(value, datetime.time) and (line, column) in early_days():
                        cells[column] = _text(self._date(early_days()[line, column]))
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield line, cells

    def _negative_numbers(self, title: str) -> dict[tuple[int, int], float]:
        return {
            (int(row), _column_number(column) - 1): float(number)
            for piece in self._pieces(self._member_of(title))
            for column, row, number in re.findall(_NEGATIVE, piece)
        }

    def _date(self, days: float) -> datetime.datetime | str:
        mac = any(part.get("date1904") in ("1", "true") for part in self.outline)
        start = datetime.datetime(1904, 1, 1) if mac else datetime.datetime(1899, 12, 30)
        try:
            return start + datetime.timedelta(milliseconds=round(days * 86_400_000))
        except OverflowError:
            return "#VALUE!"


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _text(value: object) -> str:
    """A cell as the spreadsheet would write it to CSV. Control characters stay spelled out."""
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    if isinstance(value, str):
        if not value.isprintable():
            value = re.sub("[\0-\b\v-\x1f]", lambda match: f"_x{ord(match[0]):04X}_", value)
        return unicodedata.normalize("NFC", value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.value if isinstance(value, CellError) else str(value)
