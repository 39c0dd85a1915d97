"""Rows of results as TSV, CSV or JSON, and the files that they go to."""

from __future__ import annotations

import math
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from pebls.engine.text import numerals
from pebls.errors import ConflictError, OutputError, SettingError
from pebls.formats.columns import Coded, Columns, Part
from pebls.formats.repeats import distinct_rows

FORMATS = ("table", "tsv", "csv", "json", "jsonl")
_ENDINGS = {".txt": "table", ".tab": "tsv", ".ndjson": "jsonl"}
_ENDINGS |= {f".{name}": name for name in FORMATS[1:]}
_FORMULA_SIGNS = "=+-@\t\r\uff1d\uff0b\uff0d\uff20"
_HARMLESS = r"[-+]|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_SAMPLE = 1000
_ROWS_AT_ONCE = 4096
_Cell = Callable[[object], str]


def format_by_ending(path: str | Path, endings: dict[str, str], usual: str) -> str:
    """The format that a path's ending names. An error suggests the `usual` endings."""
    ending = Path(path).suffix.lower()
    if ending not in endings:
        raise SettingError(
            f"{path}: its ending names no format; end it in {usual}, or pass --format"
        )
    return endings[ending]


def format_of(path: str | Path) -> str:
    return format_by_ending(path, _ENDINGS, ".tsv, .csv, .json or .jsonl")


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run the cell. Numbers and a lone + or - are safe."""
    starts = {text[:1], text.lstrip()[:1]} - {""}
    return any(sign in _FORMULA_SIGNS for sign in starts) and not re.fullmatch(_HARMLESS, text)


def quote_cell(text: str, delimiter: str) -> str:
    if delimiter in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None or value != value else str(value)


def _tsv_cell(value: object) -> str:
    return quote_cell(_plain(value), "\t")


def _csv_cell(value: object) -> str:
    text = _plain(value)
    if isinstance(value, str) and is_formula(text):
        text = f"'{text}"
    # Spreadsheets in much of Europe split at semicolons, which could start a new cell.
    return quote_cell(text, ";" if ";" in text else "\t" if "\t" in text else ",")


def _json_cell(value: object) -> str:
    if isinstance(value, str | bytes):
        return encode_basestring(_plain(value))
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "null"
    return _plain(value)


_CELLS = {"tsv": _tsv_cell, "csv": _csv_cell, "json": _json_cell, "jsonl": _json_cell}


def _written(values: Sequence[Any], cell: _Cell) -> list[str]:
    """A column as text. Plain text passes as it is, and a repeated value is written once."""
    kinds = set(map(type, values))
    if kinds == {int}:
        return list(map(str, values))
    if kinds == {float}:
        return _written_numbers(np.array(values), cell, [])
    if len(kinds - {type(None)}) > 1:
        return list(map(cell, values))
    if kinds == {str} and cell is not _json_cell:
        joined = "".join(values)
        signs = '\t"\n\r' if cell is _tsv_cell else f',;"\n{_FORMULA_SIGNS}'
        if not any(sign in joined for sign in signs):
            return list(values)
    elif kinds == {str} and 2 * len(set(values[:_SAMPLE])) > len(values[:_SAMPLE]):
        return list(map(encode_basestring, values))
    return list(map({value: cell(value) for value in set(values)}.__getitem__, values))


def _written_numbers(numbers: NDArray[Any], cell: _Cell, gaps: list[str]) -> list[str]:
    """Each row of one or more columns of numbers as one text, with `gaps` between the columns."""
    table = np.ascontiguousarray(numbers, np.float64 if numbers.dtype.kind == "f" else np.int64)
    table, codes = table.reshape(len(table), -1), None
    words = table.view(np.uint64)
    if len(table) > _SAMPLE > 2 * len(distinct_rows(words[:_SAMPLE])[0]):
        firsts, codes = distinct_rows(words)
        table = table[firsts]
    texts = numerals(table.ravel(), cell)
    if gaps:
        columns = [texts[index :: len(gaps) + 1] for index in range(len(gaps) + 1)]
        texts = _joined(["", *gaps], columns, "\n").split("\n")[:-1]
    return texts if codes is None else Coded(texts, codes).tolist()


def _joined(leads: list[str], columns: list[list[str]], end: str) -> str:
    """Row after row: each cell after its column's lead, and then `end`."""
    row = [*(piece for lead in leads for piece in (lead, "")), end]
    pieces = row * len(columns[0])
    for index, column in enumerate(columns):
        pieces[2 * index + 1 :: len(row)] = column
    return "".join(pieces)


def _lines(parts: Sequence[Part], cell: _Cell, leads: list[str], end: str) -> Iterator[str]:
    """The text of a batch, in pieces that fit the processor's cache."""
    remaining, kept, texts = iter(leads), [], []
    for part in parts:
        kept.append(next(remaining))
        if isinstance(part, np.ndarray):
            texts.append(_written_numbers(part, cell, list(islice(remaining, part[0].size - 1))))
        elif isinstance(part, Coded):
            texts.append(Coded(_written(part.values, cell), part.codes).tolist())
        else:
            texts.append(_written(part, cell))
    if len(leads) == 1:
        texts = [[text or '""' for text in texts[0]]]
    for start in range(0, len(texts[0]), _ROWS_AT_ONCE):
        yield _joined(kept, [column[start : start + _ROWS_AT_ONCE] for column in texts], end)


def write_rows(
    stream: TextIO,
    format: str,
    columns: Sequence[str],
    batches: Iterable[Sequence[Sequence[object]]],
) -> int:
    """Write batches of rows as they come, and return how many rows there were.

    TSV and CSV quote a cell as RFC 4180 does. None and NaN are empty or null, bytes hexadecimal.
    Nothing is written until the first batch is ready, so an early failure leaves no header.
    """
    if format not in _CELLS:
        raise SettingError(f"--format {format}: give one of {', '.join(FORMATS)}")
    cell, delimiter = _CELLS[format], "\t" if format == "tsv" else ","
    leads, line_end = ["", *[delimiter] * (len(columns) - 1)], "\n"
    start, between, end = delimiter.join(map(cell, columns)) + "\n", "", ""
    if cell is _json_cell:
        start, between, end = ("[\n", ",\n", "\n]\n") if format == "json" else ("", "", "")
        marks = [between + "{", *[", "] * len(columns)]
        leads = [f"{mark}{cell(name)}: " for mark, name in zip(marks, columns, strict=False)]
        line_end = "}" if between else "}\n"
    count = 0
    for batch in filter(len, batches):
        if not isinstance(batch, Columns):
            batch = Columns([[row[index] for row in batch] for index in range(len(columns))])
        pieces = _lines(batch.parts, cell, leads, line_end)
        if not count:
            stream.write(start + next(pieces).removeprefix(between))
        for piece in pieces:
            stream.write(piece)
        count += len(batch)
    stream.write(end if count else "[]\n" if format == "json" else start)
    return count


@contextmanager
def output_file(
    path: str | Path, *, replace: bool = False, protect: Sequence[Path] = ()
) -> Iterator[TextIO]:
    """A stream whose text appears at `path` whole or not at all. Devices and pipes get it live."""
    path = Path(path)
    try:
        for kept in protect:
            if _same_file(path, Path(kept)):
                raise ConflictError(f"{path}: is the store or an input; write to another file")
        if path.suffix.lower() == ".gz":
            raise OutputError(f"{path}: results are not compressed; pipe them through gzip")
        if path.is_dir():
            raise OutputError(f"{path}: is a folder; name a file in it")
        if is_stream(path):
            with path.open("a", encoding="utf-8", newline="") as stream:
                yield stream
        else:
            with _atomic(path, replace) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except FileNotFoundError:
        raise OutputError(f"{path}: its folder does not exist; make it first") from None
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from None


def _same_file(path: Path, kept: Path) -> bool:
    if path.exists() and kept.exists():
        return path.is_file() and path.samefile(kept)
    return os.path.realpath(path) == os.path.realpath(kept)


def is_stream(path: Path) -> bool:
    """/dev/stdout may lead to a file that the shell opened, which must not be swapped."""
    standard = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+", str(path))
    return bool(standard) or (path.exists() and not path.is_file())


@contextmanager
def _atomic(path: Path, replace: bool) -> Iterator[TextIO]:
    target = Path(os.path.realpath(path))

    def check_free() -> None:
        if target.exists() and not replace:
            raise ConflictError(f"{path}: already exists; pass --replace to overwrite it")

    check_free()
    if target.exists() and not os.access(target, os.W_OK):
        raise OutputError(f"{path}: is read-only; write to another file")
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline="") as stream:
            if target.exists():
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        check_free()
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
