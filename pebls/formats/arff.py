"""Weka's ARFF: declared attributes, then dense or sparse rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.splitting import check_line_widths, split_regular, widened
from pebls.formats.table import Batch, Row, Table, batches_of, check_width, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%\t]*+)[^\S\t]*+(\s*,|\s*%.*|\s*$|\t)""")
_SPARSE_VALUE = re.compile(rf"""\s*(\d{{1,9}})\s+({_QUOTED}|(?!['"])[^,}}]*+)\s*([,}}])""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_arff(source: str, blocks: Iterator[str]) -> Table:
    attributes: list[tuple[str, str, str]] = []
    line = 0
    for block in blocks:
        lines = block.split("\n")[:-1]
        for index, text in enumerate(map(str.strip, lines)):
            line += 1
            if text.lower().startswith("@data") and attributes:
                rest = "".join(f"{text}\n" for text in lines[index + 1 :])
                return _table(source, attributes, chain([rest], blocks), line + 1)
            if text and not text.lower().startswith(("%", "@relation")):
                attributes.append(_attribute(f"{source}:{line}", text))
                check_width(f"{source}:{line}", len(attributes))
    raise InputError(f"{source}: has no @data line; check that the ARFF file is whole")


def _table(
    source: str, attributes: list[tuple[str, str, str]], blocks: Iterator[str], line: int
) -> Table:
    names, kinds, defaults = map(list, zip(*attributes, strict=True))
    table = Table(source, len(names), _batches(source, blocks, line, defaults))
    table.name_columns(names)
    table.declared = dict(enumerate(kinds))
    table.decisions.append(("format", "ARFF, with the kinds of columns as declared"))
    return table


def _attribute(place: str, text: str) -> tuple[str, str, str]:
    """A name, a kind, and the value that a sparse row leaves out."""
    match = _ATTRIBUTE.fullmatch(text)
    name, kind = (_unquoted(match[1]), match[2]) if match else ("", "")
    if kind.startswith("{"):
        first = _VALUE.match(kind[1:].rpartition("}")[0])
        return name, "nominal", _unquoted(first[1]) if first else "?"
    if kind.lower().startswith(("numeric", "real", "integer")):
        return name, "numeric", "0"
    if kind.lower().startswith(("string", "date")):
        return name, "text", "?"
    if kind.lower().startswith("relational"):
        raise InputError(f"{place}: {quoted(name)} is relational; flatten it into plain attributes")
    raise InputError(f"{place}: cannot read {quoted(text)}; expected @attribute NAME TYPE")


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    if "\\" not in text:
        return text[1:-1]
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])


def _batches(
    source: str, blocks: Iterator[str], first: int, defaults: list[str]
) -> Iterator[Batch]:
    width, implied = len(defaults), 0
    for line, text in widened(blocks, first, width):
        block = re.sub(r"\n%.*", "\n", f"\n{text}")[1:] if "%" in text else text
        plain = not any(sign in block for sign in ('"%{\\\t' if "'" in block else '"%{'))
        if plain and (batch := split_regular(source, block, line, ",", width, "'")):
            yield batch
        elif not block.isspace():
            check_line_widths(source, block, line, ",")
            implied += width * block.count("{") - len(block)
            if implied > limits.MAX_SPARSE_CELLS and ("\n{" in block):
                raise InputError(
                    f"{source}: its sparse rows stand for more than the limit of "
                    f"{limits.MAX_SPARSE_CELLS:,} cells; select fewer attributes or rows"
                )
            yield from batches_of(source, _rows(source, block, line, defaults), width)


def _rows(source: str, block: str, first: int, defaults: list[str]) -> Iterator[Row]:
    for line, text in enumerate(map(str.strip, block.split("\n")), first):
        if text and not text.startswith("%"):
            cells = _sparse(text, defaults) if text.startswith("{") else _dense(text, len(defaults))
            if cells is None:
                raise InputError(
                    f"{source}:{line}: cannot read {quoted(text)}; check its quotes and indices"
                )
            if len(cells) == len(defaults) + 1 and cells[-1].startswith("{"):
                raise InputError(f"{source}:{line}: the row has an instance weight; remove it")
            yield line, cells


def _dense(text: str, width: int) -> list[str] | None:
    if not any(sign in text for sign in "'\"%\t"):
        return text.split("," if "," in text or width == 1 else None)
    cells, start = [], 0
    while match := _VALUE.match(text, start):
        cells.append(_unquoted(match[1]))
        if not match[2].endswith((",", "\t")) or "%" in match[2]:
            return cells
        start = match.end()
    return None


def _sparse(text: str, defaults: list[str]) -> list[str] | None:
    cells, start = list(defaults), 1
    if text[1:].lstrip().startswith("}"):
        return cells
    while (match := _SPARSE_VALUE.match(text, start)) and int(match[1]) < len(cells):
        cells[int(match[1])] = _unquoted(match[2])
        start = match.end()
        if match[3] == "}":
            return cells if text[start:].lstrip()[:1] in ("", "%") else None
    return None
