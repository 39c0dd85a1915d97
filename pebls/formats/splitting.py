"""Blocks of delimited text to columns: by numpy where a block is regular, else by `csv`."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pebls.engine.records import Ints, Nominal, code_type
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.source import BLOCK_SIZE
from pebls.formats.table import Batch, Cells, Row, check_width

_WORD = 8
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
            yield pending
            pending = ""
    if pending:
        yield pending


def split_regular(source: str, block: str, line: int, delimiter: str, width: int) -> Batch | None:
    """Split an unquoted block at once. None unless each line has `width` cells, some filled."""
    n_rows = block.count("\n")
    if not delimiter.isascii() or block.count(delimiter) != n_rows * (width - 1):
        return None
    if re.search(rf"\n(?:[^\S\n]|{re.escape(delimiter)})*\n", "\n" + block):
        return None
    if delimiter == " " and any(gap in "\n" + block for gap in ("  ", "\t", " \n", "\n ")):
        return None
    raw = block.encode() + bytes(_WORD)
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
    cells = block.replace("\n", delimiter).split(delimiter)[:-1] if max(longest) > _WORD else []
    columns: list[Cells] = [
        cells[index::width] if most > _WORD else _coded(raw, starts[index], lengths[index], most)
        for index, most in enumerate(longest)
    ]
    return Batch(source, np.arange(line, line + n_rows), columns)


def _coded(raw: bytes, starts: Ints, lengths: Ints, longest: int) -> Nominal:
    """Code cells of up to eight bytes by reading each as one integer."""
    if longest <= 1:
        letters = np.frombuffer(raw, np.uint8).take(starts) * lengths
        present = np.bincount(letters) > 0
        keys, codes = np.flatnonzero(present), (np.cumsum(present) - 1).take(letters)
    else:
        words = np.ndarray(len(raw) - _WORD + 1, "<u8", raw, strides=(1,))
        keys, codes = np.unique(words[starts] & _MASKS.take(lengths), return_inverse=True)
    values = b"\n".join(keys.astype("<u8").view("S8").tolist()).decode().split("\n")
    return Nominal(values, codes.astype(code_type(len(values))))
