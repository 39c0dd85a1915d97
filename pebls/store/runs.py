"""Stored evaluations and their predictions."""

import json
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, Integer, Row, Select, cast, func, select

from pebls.engine.evaluation import Outcomes
from pebls.engine.records import Shape
from pebls.engine.text import instance_texts
from pebls.errors import NotFoundError
from pebls.settings import Settings
from pebls.store import tables as t
from pebls.store.database import insert_rows


def save(
    connection: Connection, values: dict[str, Any], repeats: Sequence[Outcomes], settings: Settings
) -> int:
    run_id = connection.execute(t.evaluation.insert().values(values)).lastrowid
    insert_rows(connection, t.prediction, _prediction_rows(run_id, repeats, settings))
    return run_id


def _prediction_rows(
    run_id: int, repeats: Sequence[Outcomes], settings: Settings
) -> Iterator[tuple[Any, ...]]:
    first = repeats[0]
    records, places, labels = first.records, first.places, np.array(first.classes.values, object)
    ids = np.array(records.ids, object)[places.rows]
    per_position = records.schema.shape is Shape.PER_POSITION
    residues = (places.offsets + 1).tolist() if per_position else repeat(None)
    texts, units = instance_texts(records, places, settings), (first.units + 1).tolist()
    for number, outcomes in enumerate(repeats):
        verdicts = outcomes.verdicts
        yield from zip(
            repeat(run_id),
            count(number * len(places) + 1),
            repeat(number + 1),
            (outcomes.folds + 1).tolist(),
            units,
            ids,
            residues,
            labels[first.actual],
            labels[verdicts.classes],
            verdicts.confidence.tolist(),
            verdicts.distance.tolist(),
            texts,
        )


def _runs() -> Select[Any]:
    return (
        select(t.evaluation, t.model.c.name.label("model"))
        .join(t.model)
        .order_by(t.evaluation.c.id)
    )


def list_runs(connection: Connection, model: str | None) -> list[Row[Any]]:
    return list(
        connection.execute(_runs() if model is None else _runs().where(t.model.c.name == model))
    )


def find(connection: Connection, run_id: int) -> Row[Any]:
    row = connection.execute(_runs().where(t.evaluation.c.id == min(abs(run_id), 2**62))).first()
    if row is None or row.id != run_id:
        raise NotFoundError(f"there is no run {run_id}; `pebls runs` lists them")
    return row


def delete(connection: Connection, run_id: int) -> None:
    connection.execute(
        t.evaluation.delete().where(t.evaluation.c.id == find(connection, run_id).id)
    )


def predictions(
    connection: Connection, run_id: int, *, wrong: bool, actual: str | None, predicted: str | None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns that say something about this run, and the rows."""
    c, run = t.prediction.c, find(connection, run_id)
    per_position = json.loads(run.settings)["window"] is not None
    columns = [
        c.record_id.label("id"),
        *([c.residue] if per_position else []),
        *(c[name] for name in ("actual", "predicted", "confidence", "distance")),
        *([c.repeat] if (run.repeats or 1) > 1 else []),
        *([c.fold] if run.folds else []),
        c.features,
    ]
    filters = [c.evaluation_id == run_id, *([c.actual != c.predicted] if wrong else [])]
    cell = (c.actual, actual), (c.predicted, predicted)
    filters += [column == label for column, label in cell if label is not None]
    result = connection.execute(select(*columns).where(*filters).order_by(c.number))
    return list(result.keys()), list(map(tuple, result))


def accuracy_by_unit(connection: Connection, run_id: int) -> list[float]:
    """The share predicted right of each record, sequence or group, over all repeats."""
    c = t.prediction.c
    right = func.avg(cast(c.actual == c.predicted, Integer))
    return list(
        connection.scalars(
            select(right).where(c.evaluation_id == run_id).group_by(c.unit).order_by(c.unit)
        )
    )
