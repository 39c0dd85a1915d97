"""One record, as typed on the command line or in a form."""

from __future__ import annotations

import csv
import unicodedata

import numpy as np

from pebls.engine.records import Records, Schema, Shape
from pebls.errors import InputError
from pebls.formats.layout import Layout
from pebls.formats.matching import Match
from pebls.formats.table import ID_NAMES, LABEL_NAMES, Batch, Table, folded

_SOURCE = "record"


def parse_inline(text: str, schema: Schema) -> Records:
    typed = unicodedata.normalize("NFC", text).replace("\r", "\n").strip()
    if not typed:
        raise InputError(f"{_SOURCE}: is empty; give its values, or a sequence")
    match = Match(schema, Layout.of(schema))
    ids, names = None, None
    if schema.shape is Shape.TABLE:
        names, cells = _named(_values(typed, schema), match.layout)
    else:
        ids, cells = _sequence(typed)
    batch = Batch(_SOURCE, np.zeros(0, int), [[cell] for cell in cells], ids)
    table = Table(_SOURCE, len(cells), iter([batch]), names, typed=True)
    match.find(table, batch, list(range(len(cells))))
    if names and (unknown := match.unused(list(range(len(cells))))):
        strangers = [names[p] for p in unknown if names[p] not in match.layout.columns]
        if strangers:
            raise InputError(f"{_SOURCE}: the model has no feature {strangers[0]!r}; remove it")
    return match.records(batch, match.ids(batch, 1, 0))


def _values(text: str, schema: Schema) -> list[str]:
    text = " ".join(text.split("\n"))
    n_features = len(schema.features)
    delimiter = next((mark for mark in "\t;" if text.count(mark) >= max(1, n_features - 1)), ",")
    if delimiter not in text and n_features > 1:
        delimiter = " "
        if len(text) == n_features > 3 and " " not in text and not schema.features[0].numeric:
            return list(text)
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{_SOURCE}: {error}; give it in a file") from None
    return cells


def _named(cells: list[str], layout: Layout) -> tuple[list[str] | None, list[str]]:
    """Split `name=value` pairs. An equals sign may also be a value, or part of one."""
    known = {*map(folded, layout.columns), *LABEL_NAMES, *ID_NAMES}
    pairs = [cell.partition("=") for cell in cells]
    if not all(sign for _, sign, _ in pairs) or not any(folded(n) in known for n, _, _ in pairs):
        if any(sign and folded(name) in known for name, sign, _ in pairs):
            raise InputError(f"{_SOURCE}: only some values have a name; write name=value for all")
        return None, cells
    names = [name.strip() for name, _, _ in pairs]
    if len(set(names)) < len(names):
        raise InputError(f"{_SOURCE}: a name is given twice; keep one")
    return names, [value for _, _, value in pairs]


def _sequence(text: str) -> tuple[list[str] | None, list[str]]:
    ids = None
    if text.startswith(">"):
        header, _, text = text.partition("\n")
        ids = header[1:].split()[:1] or None
        if "\n>" in f"\n{text}":
            raise InputError(f"{_SOURCE}: holds several sequences; give one, or put them in a file")
    lines = [line for line in text.split("\n") if not line.lstrip().startswith(";")]
    cells = "".join(lines).split(",")
    if len(cells) > 3:
        raise InputError(f"{_SOURCE}: {len(cells)} values; give SEQUENCE or SEQUENCE,LABEL")
    return ids, cells
