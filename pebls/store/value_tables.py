"""Value counts and value differences as rows of text."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, select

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


ROWS: dict[Table, Callable[[int, Model], Rows]] = {
    t.value_count: _count_rows,
    t.value_difference: _difference_rows,
}


def stored(connection: Connection, table: Table, model_id: int) -> Rows:
    return map(tuple, connection.execute(select(table).where(table.c.model_id == model_id)))


def changes(old: Rows, new: Rows) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """The keys to delete and the rows to write. A row's key is all but its last cell."""
    left = {row[:-1]: row[-1] for row in old}
    fresh = [row for row in new if left.pop(row[:-1], None) != row[-1]]
    return list(left), fresh
