"""Value counts, value differences and calibration weights as rows of text."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product, repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, select

from pebls.engine.calibration import Calibration, term_names
from pebls.engine.model import Model
from pebls.store import tables as t

MOST_TABLED_VALUES = 200
Rows = Iterable[tuple[Any, ...]]


def _count_rows(model_id: int, model: Model) -> Iterator[tuple[Any, ...]]:
    encoder, classes = model.metric.encoder, np.array(model.classes.values, object)
    for f, counts in model.metric.counts.items():
        values, labels = np.nonzero(counts)
        texts = np.array(encoder.vocabularies[f].values, object)[values]
        name = encoder.features[f].name
        yield from zip(
            repeat(model_id), repeat(name), texts, classes[labels], counts[values, labels].tolist()
        )


def _difference_rows(model_id: int, model: Model) -> Iterator[tuple[Any, ...]]:
    """One order of each pair; the view adds the other."""
    encoder = model.metric.encoder
    for f, differences in model.metric.differences.items():
        texts = np.array(encoder.vocabularies[f].values, object)
        if len(texts) <= MOST_TABLED_VALUES:
            a, b = np.triu_indices(len(texts))
            name = encoder.features[f].name
            yield from zip(
                repeat(model_id),
                repeat(name),
                texts[a],
                texts[b],
                differences.between(a, b).tolist(),
            )


def _calibration_keys(model: Model) -> list[tuple[str, str]]:
    classes = model.classes.values
    return list(product(term_names(model.settings.context, classes), classes))


def _calibration_rows(model_id: int, model: Model) -> Iterator[tuple[Any, ...]]:
    if model.calibration:
        weights = model.calibration.weights.ravel().tolist()
        for key, weight in zip(_calibration_keys(model), weights, strict=True):
            yield model_id, *key, weight


def load_calibration(connection: Connection, model_id: int, model: Model) -> Calibration | None:
    """None if a weight is missing or no finite number."""
    rows = {row[1:3]: row[3] for row in stored(connection, t.calibration_weight, model_id)}
    weights = [rows.get(key) for key in _calibration_keys(model)]
    if not all(isinstance(weight, float) and math.isfinite(weight) for weight in weights):
        return None
    return Calibration(model.settings.context, np.array(weights).reshape(-1, len(model.classes)))


ROWS: dict[Table, Callable[[int, Model], Rows]] = {
    t.value_count: _count_rows,
    t.value_difference: _difference_rows,
    t.calibration_weight: _calibration_rows,
}


def stored(connection: Connection, table: Table, model_id: int) -> Rows:
    return map(tuple, connection.execute(select(table).where(table.c.model_id == model_id)))


def changes(old: Rows, new: Rows) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """The keys to delete and the rows to write. A row's key is all but its last cell."""
    left = {row[:-1]: row[-1] for row in old}
    fresh = [row for row in new if left.pop(row[:-1], None) != row[-1]]
    return list(left), fresh
