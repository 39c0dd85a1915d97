"""Blocks of delimited text to columns: by numpy where a block is regular, else by `csv`."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import Ints, Nominal
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.packed import cells_of
from pebls.formats.repeats import distinct_rows
from pebls.formats.source import BLOCK_SIZE, count_lines
from pebls.formats.table import Batch, Cells, Row, check_width

_WORD = 8
_LONGEST_CODED = 5 * _WORD
_MASKS = (255 * np.tri(_LONGEST_CODED + 1, _LONGEST_CODED, -1, np.uint8)).view("<u8")
"""Row n keeps the first n bytes of a cell."""
_END = "\0end"
"""Follows a block, to show whether it ended inside quotes. No source holds a NUL."""
_Bytes = NDArray[np.uint8]
_Span = tuple[Ints, Ints]
"""Where each cell of a column starts, and its length."""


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
    return rows, None if last == _END.split(dialect.delimiter) else at


def check_line_widths(source: str, block: str, line: int, delimiter: str) -> None:
    """Refuse a line of countless cells before it is split."""
    if block.count(delimiter) > limits.MAX_COLUMNS:
        for at, text in enumerate(block.split("\n"), line):
            if len(text) > limits.MAX_COLUMNS:
                unquoted = text[: 4 * BLOCK_SIZE].split('"')[::2] if '"' in text else [text]
                check_width(f"{source}:{at}", sum(part.count(delimiter) for part in unquoted) + 1)


def open_quote(source: str, line: int) -> InputError:
    return InputError(f'{source}:{line}: a quote (") is never closed; close it, or write it twice')


def widened(blocks: Iterable[str], line: int, width: int) -> Iterator[tuple[int, str]]:
    """Each block with its first line. Those of a wide table are joined, so that each column of a
    batch is still worth a numpy call."""
    pending: list[str] = []
    n_lines = 0
    for block in blocks:
        pending.append(block)
        n_lines += count_lines(block)
        if n_lines >= min(3000, 50 * width) or sum(map(len, pending)) >= 8 * BLOCK_SIZE:
            yield line, "".join(pending)
            pending, line, n_lines = [], line + n_lines, 0
    if n_lines:
        yield line, "".join(pending)


def split_regular(
    source: str, block: str, line: int, delimiter: str, width: int, quote: str = ""
) -> Batch | None:
    """Split a block at once. None unless each line is empty or has `width` cells, some filled,
    and any `quote` stands at the start or the end of a cell that has both."""
    quote = quote if quote and quote in block else ""
    if not delimiter.isascii() or (delimiter == " " and quote and "\t" in block):
        return None
    if delimiter == " " and not quote:
        if len(block) > 16 * BLOCK_SIZE:
            return None  # it may be one line of countless cells
        block = _evenly_spaced(block)
    raw = block.encode() + bytes(_LONGEST_CODED)
    data = np.frombuffer(raw, np.uint8)[:-_LONGEST_CODED]
    if (grid := _grid(data, delimiter, width, quote)) is None:
        return None
    rows, starts, ends = grid
    if _has_blank_row(block, data, starts, delimiter, quote):
        return None
    whole = _spans(starts, ends)
    if (spans := _unquoted(data, whole, delimiter, quote) if quote else whole) is None:
        return None
    return Batch(source, rows + line, [_column(raw, *span) for span in spans])


def _evenly_spaced(block: str) -> str:
    data = np.frombuffer(f"\n{block}".encode(), np.uint8)
    space, blank = data == ord(" "), data <= ord(" ")
    if "\t" not in block and not (space[1:] & blank[:-1] | blank[1:] & space[:-1]).any():
        return block
    return "\n".join(map(" ".join, map(str.split, block.split("\n"))))


def _grid(data: _Bytes, delimiter: str, width: int, quote: str) -> tuple[Ints, Ints, Ints] | None:
    """The lines that are not empty, where they start, and where cells end, (n_rows, width)."""
    breaks = data == ord("\n")
    marks = breaks | (data == ord(delimiter))
    if np.count_nonzero(marks) > np.count_nonzero(breaks) * (width + 100 * bool(quote)):
        return None  # before a line of countless cells is indexed
    line_ends = np.flatnonzero(breaks)
    line_starts = np.concatenate([[0], line_ends[:-1] + 1])
    rows = np.flatnonzero(line_starts < line_ends)
    marks[line_ends[line_starts == line_ends]] = False
    if quote:
        ends = np.flatnonzero(marks | (data == ord(quote)))
        quotes = data.take(ends) == ord(quote)
        ends = ends.compress(~(quotes | np.logical_xor.accumulate(quotes)))
    else:
        ends = np.flatnonzero(marks)
    if (
        not 0 < len(ends) == len(rows) * width
        or (ends[width - 1 :: width] != line_ends[rows]).any()
    ):
        return None
    return rows, line_starts[rows], ends.reshape(-1, width)


def _has_blank_row(block: str, data: _Bytes, starts: Ints, delimiter: str, quote: str) -> bool:
    first = data.take(starts + (data.take(starts) == ord(quote)) if quote else starts)
    filled = (
        (first > ord(" ")) & (first < 128) & ~np.isin(first, list((delimiter + quote).encode()))
    )
    blank = rf"\n(?:[^\S\n]|[{re.escape(delimiter + quote)}])++\n"
    return not filled.all() and re.search(blank, "\n" + block) is not None


def _spans(starts: Ints, ends: Ints) -> Iterator[_Span]:
    for column in map(np.ascontiguousarray, ends.T):
        yield starts, column - starts
        starts = column + 1


def _unquoted(
    data: _Bytes, spans: Iterable[_Span], delimiter: str, quote: str
) -> list[_Span] | None:
    """What lies within the quotes. None for other quotes, and for spaces that `csv` would skip."""
    inner, left = [], np.count_nonzero(data == ord(quote))
    for starts, lengths in spans:
        first = data.take(starts)
        opened = first == ord(quote)
        if (first == ord(" ")).any() or (delimiter == " " and not lengths.all()):
            return None
        if count := np.count_nonzero(opened):
            if (opened & (data.take(starts + lengths - 1) != ord(quote))).any():
                return None
            starts, lengths, left = starts + opened, lengths - 2 * opened, left - 2 * count
        inner.append((starts, lengths))
    return None if left else inner


def _column(raw: bytes, starts: Ints, lengths: Ints) -> Cells:
    """Code cells by reading their bytes as integers, unless they are long and seldom repeat."""
    longest = int(lengths.max())
    if longest <= 1:
        return _letters(np.frombuffer(raw, np.uint8).take(starts) * lengths.astype(np.uint8))
    if longest > _LONGEST_CODED:
        pieces = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
        return [raw[start:end].decode() for start, end in pieces]
    n_words = -(-longest // _WORD)
    windows = np.ndarray(len(raw) - n_words * _WORD + 1, f"V{n_words * _WORD}", raw, strides=(1,))
    words = windows[starts].view("<u8").reshape(-1, n_words)
    varied = n_words > 1 and _seldom_repeat(words[:400, 0])
    words &= _MASKS[:, :n_words].take(lengths, axis=0)
    if varied:
        return cells_of(words)
    firsts, codes = distinct_rows(words)
    if n_words == 1:
        order = words[firsts, 0].argsort()
        places = np.empty(len(order), codes.dtype)
        places[order] = np.arange(len(order))
        firsts, codes = firsts[order], places.take(codes)
    return Nominal(cells_of(words.take(firsts, axis=0)), codes)


def _seldom_repeat(sample: NDArray[np.uint64]) -> bool:
    ordered = np.sort(sample)
    return bool(4 * (1 + np.count_nonzero(ordered[1:] != ordered[:-1])) >= len(sample))


def _letters(letters: _Bytes) -> Nominal:
    """Cells of one byte, or of none where that is 0."""
    text = letters.tobytes()
    present = bytes(byte for byte in range(letters.min(), int(letters.max()) + 1) if byte in text)
    codes = text.translate(bytes.maketrans(present, bytes(range(len(present)))))
    values = [chr(byte) if byte else "" for byte in present]
    return Nominal(values, np.frombuffer(bytearray(codes), np.uint8))
