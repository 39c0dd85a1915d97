"""Blocks of delimited text to columns: by numpy where a block is regular, else by `csv`."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pebls.engine.instances import renumber
from pebls.engine.records import Ints, Nominal, code_type
from pebls.engine.search.copies import first_copies
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.source import BLOCK_SIZE
from pebls.formats.table import Batch, Cells, Row, check_width

_WORD = 8
_LONGEST_CODED = 5 * _WORD
_MASKS = np.array([256**length - 1 for length in range(_WORD + 1)], dtype=np.uint64)
_END = "\0"
"""Follows a block, to show whether it ended inside quotes. No source holds this character."""


class Dialect(NamedTuple):
    """A space as delimiter stands for any run of spaces and tabs."""

    delimiter: str
    quoting: bool = True


def split_rows(block: str, line: int, dialect: Dialect) -> tuple[list[Row], int | None]:
    """The non-empty rows of a block that starts on `line`, and the line of a quote left open."""
    lines = block.split("\n")[:-1]
    spaced = dialect.delimiter == " "
    if not dialect.quoting or '"' not in block:
        delimiter = None if spaced else dialect.delimiter
        rows = [(at, text.split(delimiter)) for at, text in enumerate(lines, line) if text]
        return [row for row in rows if any(map(str.strip, row[1]))], None
    csv.field_size_limit(limits.MAX_LINE_LENGTH)
    lines = [text.replace("\t", " ").strip() for text in lines] if spaced else lines
    reader = csv.reader(
        [*(f"{text}\n" for text in lines), _END], delimiter=dialect.delimiter, skipinitialspace=True
    )
    rows, at = [], line
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append((at, cells))
        at = line + reader.line_num
    at, last = rows.pop()
    return rows, None if last == [_END] else at


def check_line_widths(source: str, block: str, line: int, delimiter: str) -> None:
    """Refuse a line of countless cells before it is split."""
    if block.count(delimiter) > limits.MAX_COLUMNS:
        for at, text in enumerate(block.split("\n"), line):
            if len(text) > limits.MAX_COLUMNS:
                unquoted = text[: 4 * BLOCK_SIZE].split('"')[::2] if '"' in text else [text]
                check_width(f"{source}:{at}", sum(part.count(delimiter) for part in unquoted) + 1)


def open_quote(source: str, line: int) -> InputError:
    return InputError(f'{source}:{line}: a quote (") is never closed; close it, or write it twice')


def widened(blocks: Iterable[str], width: int) -> Iterator[str]:
    """Join blocks for a wide table, so that each column of a batch is still worth a numpy call."""
    wanted = min(8 * BLOCK_SIZE, 8_000 * width)
    pending = ""
    for block in blocks:
        pending += block
        if len(pending) >= wanted:
            yield from _around_blank_lines(pending)
            pending = ""
    yield from _around_blank_lines(pending)


def _around_blank_lines(block: str) -> Iterator[str]:
    """A few stray blank lines become blocks of their own, so that the rest splits quickly."""
    *before, last = block.split("\n\n", 8)
    for part in before:
        yield from (part + "\n", "\n")
    if last:
        yield last


def split_regular(source: str, block: str, line: int, delimiter: str, width: int) -> Batch | None:
    """Split an unquoted block at once. None unless each line has `width` cells, some filled."""
    n_rows = block.count("\n")
    if not delimiter.isascii() or block.count(delimiter) != n_rows * (width - 1):
        return None
    if re.search(rf"\n(?:[^\S\n]|{re.escape(delimiter)})*\n", "\n" + block):
        return None
    if delimiter == " " and any(gap in "\n" + block for gap in ("  ", "\t", " \n", "\n ")):
        return None
    raw = block.encode() + bytes(_LONGEST_CODED)
    data = np.frombuffer(raw, np.uint8)
    ends = np.flatnonzero((data == ord(delimiter)) | (data == ord("\n")))
    if (data[ends[width - 1 :: width]] != ord("\n")).any():
        return None
    ends = ends.astype(np.int32 if len(raw) < 2**31 else np.int64)
    starts = np.concatenate([np.zeros(1, ends.dtype), ends[:-1] + 1])
    starts, lengths = (
        np.ascontiguousarray(a.reshape(-1, width).T) for a in (starts, ends - starts)
    )
    longest = lengths.max(axis=1).tolist()
    coded = [_coded(raw, starts[at], lengths[at], most) for at, most in enumerate(longest)]
    cells = block.replace("\n", delimiter).split(delimiter)[:-1] if None in coded else []
    columns: list[Cells] = [cells[at::width] if c is None else c for at, c in enumerate(coded)]
    return Batch(source, np.arange(line, line + n_rows), columns)


def _coded(raw: bytes, starts: Ints, lengths: Ints, longest: int) -> Nominal | None:
    """Code cells by reading their bytes as integers. None for long cells that seldom repeat."""
    codes: Ints
    words = np.ndarray(len(raw) - _WORD + 1, "<u8", raw, strides=(1,))
    if longest <= 1:
        letters = np.frombuffer(raw, np.uint8).take(starts) * lengths
        present = np.bincount(letters) > 0
        keys, codes = np.flatnonzero(present), (np.cumsum(present) - 1).take(letters)
    elif longest <= _WORD:
        keys, codes = np.unique(words[starts] & _MASKS.take(lengths), return_inverse=True)
    elif longest <= _LONGEST_CODED and 4 * len(np.unique(words[starts[:400]])) < len(starts[:400]):
        steps = np.arange(0, longest, _WORD)
        keys = words[starts[:, None] + steps] & _MASKS.take(lengths[:, None] - steps, mode="clip")
        firsts, codes = renumber(first_copies(keys), len(keys))
        keys = keys[firsts]
    else:
        return None
    texts = keys.astype("<u8").view(f"S{keys.size // len(keys) * _WORD}").ravel().tolist()
    values = b"\n".join(texts).decode().split("\n")
    column = Nominal(values, codes.astype(code_type(len(values))))
    return column.renamed(values) if longest > _WORD else column  # a copy may have been missed
