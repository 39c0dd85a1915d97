"""A user's own feature weights: rows of a feature and its weight, or TiMBL's file of them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pebls.errors import InputError
from pebls.formats.cells import is_blank, number_of, stripped
from pebls.formats.decimals import with_plain_numbers
from pebls.formats.opening import open_table
from pebls.formats.source import open_source
from pebls.formats.table import Batch, Table, first_named, folded, listed, quoted
from pebls.read_options import ReadOptions
from pebls.wording import counted

_Entry = tuple[str, str, str]
"""A place in the file, a feature and its weight, as typed."""

_FEATURE_NAMES = ("feature", "features", "attribute")
_WEIGHT_NAMES = ("weight", "weights")
_HOW = "write feature,weight rows"


def read_feature_weights(path: Path, features: Sequence[str] = ()) -> dict[str, float]:
    """Weights under the names in `features`, or as the file names them if none are given."""
    entries = _timbl_entries(path, len(features)) or _table_entries(path, features)
    spellings = _spellings(features, [key for _, key, _ in entries])
    weights: dict[str, float] = {}
    for place, key, text in entries:
        name = spellings.get(key, spellings.get(folded(key))) if features else key
        if name is None:
            raise InputError(
                f"{place}: there is no feature {quoted(key)}; give one of {listed(features)}, "
                f"or a position from 1 to {len(features)}"
            )
        if not 0 <= number_of(text) < math.inf:
            raise InputError(
                f"{place}: the weight {quoted(text)} is not a number of 0 or more; correct it"
            )
        if name in weights:
            raise InputError(f"{place}: feature {quoted(name)} has a weight already; keep one")
        weights[name] = number_of(text)
    return weights


def _spellings(features: Sequence[str], keys: list[str]) -> dict[str, str]:
    """A name wins over a position, unless the keys just count all the features."""
    positions = {str(position): name for position, name in enumerate(features, 1)}
    if set(keys) == set(positions) != set(features):
        return positions
    return positions | {folded(name): name for name in features} | {n: n for n in features}


def _text_of(path: Path) -> str:
    """Nothing for a workbook, or for a pipe, which can be read only once."""
    if not path.is_file() or path.suffix.lower() == ".xlsx":
        return ""
    with open_source(path) as source:
        return "".join(source.blocks())


def _refuse_row_among_titles(path: Path, n_titles: int, known: set[str]) -> None:
    for line, text in enumerate(_text_of(path).split("\n")[:n_titles], 1):
        if folded(re.sub(r"[\s:;=]+[\d.]*$", "", text)) in known:
            raise InputError(f"{path}:{line}: {quoted(text)} is unlike the rows below; {_HOW}")


def _timbl_entries(path: Path, n_features: int) -> list[_Entry]:
    """`timbl -W` writes a section for each weighting. Gain ratio, `gr`, is its default."""
    text = _text_of(path)
    section = re.search(r"(?m)^# gr *\n# Fea\..*\n((?:\d+[ \t]+\S+ *\n)+)(?=#|\s*\Z)", text)
    if section is None:
        return []
    rows = [line.replace("Ignore", "0").split() for line in section[1].splitlines()]
    if n_features not in (0, len(rows)):
        raise InputError(
            f"{path}: TiMBL's weights of {counted(len(rows), 'feature')}, expected {n_features}; "
            "give those of this dataset"
        )
    start = text.count("\n", 0, section.start(1)) + 1
    return [(f"{path}:{line}", key, weight) for line, (key, weight) in enumerate(rows, start)]


def _table_entries(path: Path, features: Sequence[str]) -> list[_Entry]:
    with open_table(path, ReadOptions(header=False)) as table:
        batches = list(table.batches)
    lines = np.concatenate([batch.lines for batch in batches])
    columns = [
        [cell for batch in batches for cell in stripped(batch.columns[position])]
        for position in range(table.width)
    ]
    columns = [column for column in columns if not is_blank(column)]
    known = set(map(folded, features))
    _refuse_row_among_titles(path, lines[0] - 1, known)
    keys, texts = _two_columns(table.source, columns, known)
    # A mistyped first row is no header: it names a feature, or its weight starts like a number.
    wordy = not _starts_like_number(texts[0]) and folded(keys[0]) not in known
    start = int(len(keys) > 1 and (wordy or folded(texts[0]) in _WEIGHT_NAMES))
    body = Batch(table.source, lines[start:], [texts[start:]])
    numbers = Table(table.source, 1, iter([body]), delimiter=table.delimiter)
    (body,) = with_plain_numbers(numbers, [0], None, "write it without a comma")
    rows = enumerate(zip(keys[start:], stripped(body.columns[0]), strict=True))
    return [(body.place(row), key, text) for row, (key, text) in rows]


def _two_columns(source: str, columns: list[list[str]], known: set[str]) -> list[list[str]]:
    """The features and the weights, by their headings or else by what they hold."""
    if len(columns) < 2:
        raise InputError(f"{source}: expected 2 columns, found {len(columns)}; {_HOW}")
    top, every = [column[0] for column in columns], range(len(columns))
    headed = () if any(map(_starts_like_number, top)) else every
    weight = first_named(_WEIGHT_NAMES, top, headed)
    key = first_named(_FEATURE_NAMES, top, headed)

    def n_names(position: int) -> int:
        words = (cell for cell in columns[position] if not _starts_like_number(cell))
        return sum(not known or folded(word) in known for word in words)

    if key is None:
        key = max((position for position in every if position != weight), key=n_names)
    if weight is None:
        others = [position for position in every if position != key]
        others = [p for p in others if any(map(_starts_like_number, columns[p]))] or others
        if len(others) > 1:
            raise InputError(
                f"{source}: {len(others)} columns may hold the weights; head one 'weight'"
            )
        weight = others[0]
    return [columns[key], columns[weight]]


def _starts_like_number(text: str) -> bool:
    return re.match(r"[-+]?[.,]?\d", text) is not None
