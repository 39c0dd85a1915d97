"""A user's own feature weights: rows of a feature's name and its weight."""

import math
from pathlib import Path

from pebls.errors import InputError
from pebls.formats.cells import stripped
from pebls.formats.opening import open_table
from pebls.read_options import ReadOptions


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def read_feature_weights(path: Path) -> dict[str, float]:
    """A first row whose weight is no number is the header."""
    weights: dict[str, float] = {}
    with open_table(path, ReadOptions(header=False)) as table:
        if table.width != 2:
            raise InputError(
                f"{path}: expected 2 columns, found {table.width}; write feature,weight rows"
            )
        rows = [
            (batch.place(row), name, text)
            for batch in table.batches
            for row, (name, text) in enumerate(zip(*map(stripped, batch.columns), strict=True))
        ]
    for place, name, text in (
        rows[1:] if len(rows) > 1 and math.isnan(_number(rows[0][2])) else rows
    ):
        if not 0 <= _number(text) < math.inf:
            raise InputError(
                f"{place}: the weight {text!r} is not a number of 0 or more; correct it"
            )
        if name in weights:
            raise InputError(f"{place}: feature {name!r} has a weight already; keep one")
        weights[name] = _number(text)
    return weights
