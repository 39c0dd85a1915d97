"""Checking everything that is derived against the rows that it is derived from."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Table, select

from pebls.engine.instances import labelled_places, labels_at
from pebls.engine.model import Exemplars, Model
from pebls.engine.records import MISSING, Ints, Records
from pebls.engine.text import checksum
from pebls.engine.training import calibrated, recounted
from pebls.errors import StoreError
from pebls.store import models, value_tables
from pebls.store import records as record_sets
from pebls.store import tables as t
from pebls.store.packing import DamagedCopyError


@dataclass(frozen=True)
class Problem:
    owner: str
    found: str
    repairable: bool = True


def problems(connection: Connection, *, repair: bool) -> Iterator[Problem]:
    """Everything that is amiss. With `repair`, what is derived is also written afresh."""
    for (message,) in connection.exec_driver_sql("PRAGMA integrity_check").all():
        if message != "ok":
            yield Problem("store", message, repairable=False)
    for table in sorted(set(connection.exec_driver_sql("PRAGMA foreign_key_check").scalars())):
        yield Problem("store", f"the table `{table}` has rows whose owner is gone")
        if repair:
            for key in t.metadata.tables[table].foreign_keys:
                connection.execute(
                    key.parent.table.delete().where(key.parent.not_in(select(key.column)))
                )
    for kind, audit in ((t.dataset, _audit_dataset), (t.model, _audit_model)):
        for row in connection.execute(select(kind).order_by(kind.c.name)).all():
            owner = f"{kind.name} {row.name!r}"
            try:
                yield from (Problem(owner, found) for found in audit(connection, row, repair))
            except StoreError as error:
                yield Problem(owner, str(error).removeprefix(owner).lstrip(": "), repairable=False)


def _load_exemplars(connection: Connection, row: Row[Any]) -> tuple[Exemplars, bool]:
    """The exemplars that the rows hold, and whether the packed copy differs."""
    exemplars = models.load_exemplars(connection, row, packed=False)
    try:
        packed = models.load_exemplars(connection, row)
    except DamagedCopyError:
        return exemplars, True
    return exemplars, not np.array_equal(exemplars.matrix(), packed.matrix())


def _load_records(connection: Connection, set_id: int, owner: str) -> tuple[Ints, Records, bool]:
    """The numbers and records that the rows hold, and whether the packed copy differs."""
    packed_sum = None
    with suppress(DamagedCopyError, IndexError):  # a copy may unpack, and yet hold wild codes
        numbers, packed = record_sets.load_set(connection, set_id, owner)
        if record_sets.rows_hold(connection, set_id, numbers, packed):
            return numbers, packed, False
        packed_sum = checksum(packed)
    numbers, records = record_sets.load_set(connection, set_id, owner, packed=False)
    return numbers, records, checksum(records) != packed_sum


def _audit_dataset(connection: Connection, row: Row[Any], repair: bool) -> Iterator[str]:
    numbers, records, stale = _load_records(connection, row.record_set_id, f"dataset {row.name!r}")
    current = checksum(records)
    if current != row.checksum:
        yield "its records have been edited since they were imported"
    if stale:
        yield "its packed copy differs from its rows"
    if repair:
        connection.execute(
            t.dataset.update().where(t.dataset.c.id == row.id).values(checksum=current)
        )
        record_sets.blocks_of(connection, row.record_set_id).clear()
        record_sets.pack(connection, row.record_set_id, numbers, records)


def _without_orphans(model: Model) -> Model:
    placed = model.only(~models.orphans(model))
    labels = labels_at(placed.records, placed.places)
    labelled = np.array([label != MISSING for label in labels.values])[labels.codes]
    exemplars = placed.only(labelled).exemplars
    if not len(exemplars):
        raise StoreError("has no exemplars left; train it again with --replace")
    exemplars.neighbour[~np.isin(exemplars.neighbour, exemplars.position)] = 0
    return replace(model, exemplars=exemplars)


def _audit_model(connection: Connection, row: Row[Any], repair: bool) -> Iterator[str]:
    numbers, records, stale = _load_records(connection, row.record_set_id, f"model {row.name!r}")
    exemplars, stale_too = _load_exemplars(connection, row)
    stored = Model(models.settings_of(row), records, numbers, exemplars)
    if stale or stale_too:
        yield "its packed copy differs from its rows"
    model = _without_orphans(stored)
    if lost := len(stored.exemplars) - len(model.exemplars):
        yield f"{lost:,} exemplars have lost their record or label"
    sound = calibrated(recounted(model))
    if (spare := len(labelled_places(model.records)) - len(model.exemplars)) > 0:
        yield f"{spare:,} labelled records or positions have no exemplar"
    ours, theirs = model.exemplars, sound.exemplars
    wrong = np.flatnonzero(
        (ours.predictions != theirs.predictions) | (ours.correct != theirs.correct)
    )
    if len(wrong):
        i = wrong[0]
        yield (
            f"{len(wrong):,} exemplars have counts that training did not give them, "
            f"such as position {ours.position[i]}: "
            f"{ours.predictions[i]}/{ours.correct[i]} stored, "
            f"{theirs.predictions[i]}/{theirs.correct[i]} recomputed"
        )
    for table in value_tables.ROWS:
        yield from _audit_values(connection, table, row.id, sound)
    if repair:
        record_sets.blocks_of(connection, row.record_set_id).clear()
        models.blocks_of(connection, row.id).clear()
        models.update(connection, models.Stamp.of(row), stored, sound)


def _audit_values(
    connection: Connection, table: Table, model_id: int, model: Model
) -> Iterator[str]:
    have = {row[1:-1]: row[-1] for row in value_tables.stored(connection, table, model_id)}
    want = {row[1:-1]: row[-1] for row in value_tables.ROWS[table](model_id, model)}

    # A fit carries such differences further than a formula does.
    slack = 1e-6 if table is t.calibration_weight else 1e-12

    def agree(a: Any, b: Any) -> bool:
        # Logarithms differ in their last bit from one machine to another.
        return a == b or (
            isinstance(a, float) and b is not None and math.isclose(a, b, abs_tol=slack)
        )

    if wrong := [key for key in want | have if not agree(have.get(key), want.get(key))]:
        key = wrong[0]
        yield (
            f"{len(wrong):,} rows of {table.name}s differ, such as {key}: "
            f"{have.get(key, 'nothing')} stored, {want.get(key, 'nothing')} recomputed"
        )
