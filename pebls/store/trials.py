"""The trials that a tuned model was chosen from."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, select

from pebls.engine.trials import Trial
from pebls.settings import Settings
from pebls.store import tables as t
from pebls.store.database import insert_rows


def save(connection: Connection, model_id: int, ranking: Sequence[Trial]) -> None:
    rows = (
        (model_id, rank, each.score, each.brier, each.judged, json.dumps(asdict(each.settings)))
        for rank, each in enumerate(ranking, 1)
    )
    insert_rows(connection, t.trial, rows)


def load(connection: Connection, model_id: int) -> list[Trial]:
    query = select(t.trial).where(t.trial.c.model_id == model_id).order_by(t.trial.c.rank)
    return [
        Trial(Settings(**json.loads(row.settings)), row.score, row.brier, row.judged)
        for row in connection.execute(query)
    ]
