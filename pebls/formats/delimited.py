"""CSV, TSV and their kin."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from pebls.errors import InputError, SettingError
from pebls.formats import limits
from pebls.formats.cells import values_of
from pebls.formats.header import SAMPLE_ROWS, find_frame, is_remark, usual_width
from pebls.formats.layout import Layout
from pebls.formats.source import BLOCK_SIZE, count_lines
from pebls.formats.splitting import (
    Dialect,
    check_line_widths,
    open_quote,
    split_regular,
    split_rows,
    widened,
)
from pebls.formats.table import Batch, Row, Table, batches_of, check_width
from pebls.read_options import ReadOptions

_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", " ": "space", "|": "bar"}
"""In order of trust: a comma may be a decimal mark, and a bar is a value in TiMBL's files."""
_WHOLE_LINE = "\0"


def read_delimited(
    source: str, blocks: Iterator[str], options: ReadOptions, known: Layout | None
) -> Table:
    head, line = _first_text(blocks)
    hint = re.match(r'"?sep=(.)"?[,;\t]*\n', head)
    if hint:
        head, line = head[hint.end() :], line + 1
    text = _first_lines(head)
    given = _given_delimiter(options.delimiter) or (hint[1] if hint else None)
    dialect = _dialect(source, text, line, given)
    sample, unclosed = split_rows(text, line, dialect)
    if unclosed and len(sample) < 2:
        sample, unclosed = split_rows(head, line, dialect)
    if not sample:
        empty = InputError(f"{source}: is empty; give a file with records")
        raise open_quote(source, unclosed) if unclosed else empty
    frame = find_frame(source, sample, options, known)
    check_width(f"{source}:{sample[0][0]}", frame.width)
    start, repeated = sample[frame.start - (frame.header is not None)]
    if frame.header is not None:
        start += 1 + "".join(repeated).count("\n")
    # Joined files repeat their header, but a header of numbers may also be a record.
    wordy = frame.header and not options.header and any(cell[:1].isalpha() for cell in repeated)
    body = chain([head.split("\n", start - line)[-1]], blocks)
    batches = _batches(source, body, start, dialect, frame.width, repeated if wordy else None)
    table = Table(source, frame.width, batches, titles=frame.titles)
    table.delimiter = dialect.delimiter
    if frame.header is not None:
        table.name_columns(frame.header)
    kind = _DELIMITERS.get(dialect.delimiter, repr(dialect.delimiter))
    table.decisions += [("format", f"{kind}-separated text" if frame.width > 1 else "one column")]
    table.decisions.append(frame.decision())
    return table


def _first_text(blocks: Iterator[str]) -> tuple[str, int]:
    """Enough text to judge the file by, from its first line that is not blank, and that line."""
    head, line = "", 1
    for block in blocks:
        if not head:
            blank = block.rfind("\n", 0, len(block) - len(block.lstrip())) + 1
            block, line = block[blank:], line + block.count("\n", 0, blank)
        head += block
        if count_lines(head) >= 20 or len(head) > 8 * BLOCK_SIZE:
            break
    return head, line


def _first_lines(head: str) -> str:
    end = 0
    for count in range(SAMPLE_ROWS):
        end = head.find("\n", end) + 1 or len(head)
        if end > BLOCK_SIZE // 16 and count >= 20:
            break
    return head[:end]


def _given_delimiter(given: str | None) -> str | None:
    by_name = {name: mark for mark, name in _DELIMITERS.items()} | {"\\t": "\t"}
    delimiter = by_name.get(given or "", given)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\n\r'):
        raise SettingError(f"--delimiter {given}: give one character, tab or space")
    return delimiter


def _dialect(source: str, text: str, line: int, given: str | None) -> Dialect:
    """The dialect under which most rows are equally wide."""
    present = [given] if given else [mark for mark in _DELIMITERS if mark in text]
    if not given and "\t" in text and " " not in present:
        present.append(" ")
    for mark in present:
        if mark != " ":
            check_line_widths(source, text, line, mark)
    if " " in present and max(map(len, text.split("\n"))) > 50 * limits.MAX_COLUMNS:
        present.remove(" ")
        if not present:
            check_line_widths(source, text, line, " ")
    # In TiMBL's files a quote is a value like any other.
    dialects = [Dialect(mark, quoting=mark != " " or '"' in text) for mark in present]
    if re.search(r'(?m)(^|[ ,\t])"([ ,\t]|$)', text):
        dialects += [Dialect(mark, quoting=False) for mark in present]
    scores = {dialect: _regularity(text, dialect) for dialect in dialects}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and (given or scores[best] > 0.3) else Dialect(_WHOLE_LINE)


def _regularity(text: str, dialect: Dialect) -> float:
    found, unclosed = split_rows(text, 1, dialect)
    rows = [cells for _, cells in found if not is_remark(cells)] or [cells for _, cells in found]
    width = usual_width(rows) if rows else 1
    if width == 1:
        return 0.0
    regular = [cells for cells in rows if len(cells) == width]
    share = len(regular) / (len(rows) + (unclosed is not None))
    # Blanks that follow commas are padding.
    padded = (any(len(c) > 1 and c.endswith((",", ";")) for c in row[:-1]) for row in regular)
    if dialect.delimiter in " \t" and all(padded):
        return share * 0.4
    return share * (0.7 if dialect.delimiter in " |" else 1)


def _batches(
    source: str,
    blocks: Iterator[str],
    line: int,
    dialect: Dialect,
    width: int,
    header: list[str] | None,
) -> Iterator[Batch]:
    carried, delimiter = "", dialect.delimiter
    quote = '"' * dialect.quoting
    for start, text in widened(blocks, line, width):
        line = line if carried else start
        block, carried = carried + text, ""
        if not block or block.isspace():
            pass
        elif (batch := split_regular(source, block, line, delimiter, width, quote)) and not (
            header and _may_hold(batch, header)
        ):
            yield batch
        else:
            if dialect.delimiter != " " or len(block) > 16 * BLOCK_SIZE:
                check_line_widths(source, block, line, dialect.delimiter)
            rows, unclosed = split_rows(block, line, dialect)
            yield from batches_of(source, _records(rows, width, header), width)
            if unclosed is not None:
                carried, line = block.split("\n", unclosed - line)[-1], unclosed
                if len(carried) > 4 * BLOCK_SIZE:
                    break
    if carried:
        raise open_quote(source, line)


def _may_hold(batch: Batch, row: list[str]) -> bool:
    pairs = zip(row, batch.columns, strict=False)
    return all(cell in values_of(cells) for cell, cells in pairs)


def _records(rows: list[Row], width: int, header: list[str] | None) -> Iterator[Row]:
    for row in rows:
        if row[1] != header and (len(row[1]) == width or not is_remark(row[1])):
            yield row
