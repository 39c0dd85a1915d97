"""Saving, loading and updating models."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Table, bindparam, select

from pebls.engine.instances import instance_counts
from pebls.engine.model import Exemplars, Model
from pebls.engine.records import MISSING, Bools, Ints
from pebls.errors import SettingError, StoreError
from pebls.migrations import EXEMPLAR_BLOCK
from pebls.settings import SETTINGS, Goal, Settings
from pebls.store import catalog, value_tables
from pebls.store import records as record_sets
from pebls.store import tables as t
from pebls.store.database import ROWS_AT_ONCE, insert_cells, insert_rows, now
from pebls.store.packing import BEYOND, Blocks, nothing_packed
from pebls.version import __version__

_WIDTH = len(t.exemplar.c) - 1


@dataclass(frozen=True)
class Origin:
    """The dataset that a model was first trained on, and what it was tuned for, if it was."""

    dataset: str
    checksum: str
    goal: Goal | None = None


@dataclass(frozen=True)
class Stamp:
    """Which model, in which state. The revision rises with every change that pebls makes."""

    id: int
    revision: int
    record_set_id: int
    origin: Origin

    @classmethod
    def of(cls, row: Row[Any]) -> "Stamp":
        goal = Goal(row.tuned_for, row.tuning_seconds) if row.tuned_for else None
        origin = Origin(row.dataset, row.dataset_checksum, goal)
        return cls(row.id, row.revision, row.record_set_id, origin)


def blocks_of(connection: Connection, model_id: int) -> Blocks[Ints]:
    return Blocks(connection, t.packed_exemplar, model_id, EXEMPLAR_BLOCK)


def settings_of(row: Row[Any]) -> Settings:
    try:
        return Settings(**{setting.name: getattr(row, setting.name) for setting in SETTINGS})
    except SettingError as error:
        raise StoreError(
            f"model {row.name!r} has a bad setting: {error}; "
            "mend it in the table `model`, or delete the model"
        ) from error


def save(
    connection: Connection, name: str, model: Model, origin: Origin, *, replace: bool
) -> Stamp:
    catalog.claim(connection, t.model, name, replace=replace)
    set_id = record_sets.create_set(connection, model.record_numbers, model.records)
    insert = t.model.insert().values(
        name=name,
        record_set_id=set_id,
        dataset=origin.dataset,
        dataset_checksum=origin.checksum,
        version=__version__,
        created_at=now(),
        revision=1,
        tuned_for=origin.goal and origin.goal.score,
        tuning_seconds=origin.goal and origin.goal.seconds,
        **asdict(model.settings),
    )
    model_id, matrix = connection.execute(insert).lastrowid, model.exemplars.matrix()
    with nothing_packed(connection, t.exemplar):
        insert_cells(connection, t.exemplar, _exemplar_cells(model_id, matrix))
    pack(connection, model_id, matrix)
    for table, rows_of in value_tables.ROWS.items():
        insert_rows(connection, table, rows_of(model_id, model))
    return Stamp(model_id, 1, set_id, origin)


def _exemplar_cells(model_id: int, matrix: Ints) -> Iterator[tuple[int, ...]]:
    for start in range(0, len(matrix), ROWS_AT_ONCE):
        rows = matrix[start : start + ROWS_AT_ONCE]
        yield tuple(np.column_stack([np.full(len(rows), model_id), rows]).ravel().tolist())


def pack(connection: Connection, model_id: int, matrix: Ints) -> None:
    blocks_of(connection, model_id).fill(
        matrix[:, 0], lambda span: matrix[span].astype("<i4").tobytes()
    )


def _unpack(data: bytes) -> Ints:
    return np.frombuffer(data, "<i4").reshape(-1, _WIDTH)


def load_exemplars(connection: Connection, row: Row[Any], *, packed: bool = True) -> Exemplars:
    """The exemplars as their rows have them, even if hand edits have left some without a record."""

    def from_rows(start: int, stop: int) -> Iterator[Ints]:
        c = t.exemplar.c
        query = select(*list(c)[1:]).where(
            c.model_id == row.id, c.position >= start, c.position < stop
        )
        # Rows that die young cost the garbage collector nothing.
        for rows in connection.execute(query.order_by(c.position)).partitions(128):
            try:
                yield np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, _WIDTH)
            except (ValueError, OverflowError) as error:
                raise StoreError(
                    f"model {row.name!r}: {error}; mend it in the table `exemplar`"
                ) from error

    pieces = (
        blocks_of(connection, row.id).load(_unpack, from_rows)
        if packed
        else from_rows(-BEYOND, BEYOND)
    )
    return Exemplars.of(np.concatenate([_unpack(b""), *pieces]))


def orphans(model: Model) -> Bools:
    """The exemplars that point to no position of any record."""
    exemplars, numbers = model.exemplars, model.record_numbers
    lengths = np.zeros(int(numbers[-1]) + 2, np.int32)
    lengths[numbers] = instance_counts(model.records)
    lost: Bools = exemplars.offset >= lengths.take(exemplars.record, mode="clip")
    return lost | (exemplars.offset < 0)


def load(connection: Connection, name: str) -> tuple[Model, Stamp]:
    row = catalog.find(connection, t.model, name)
    numbers, records = record_sets.load_set(connection, row.record_set_id, f"model {name!r}")
    model = Model(settings_of(row), records, numbers, load_exemplars(connection, row))
    if not len(model.kept):
        raise StoreError(f"model {name!r} has no exemplars left; train it again with --replace")
    if orphans(model).any() or MISSING in model.classes.index:
        raise StoreError(
            f"model {name!r} has exemplars whose record or label is gone; "
            "run `pebls check --repair`"
        )
    if model.settings.calibrate:
        model = replace(model, calibration=value_tables.load_calibration(connection, row.id, model))
        if model.calibration is None:
            raise StoreError(
                f"model {name!r} lacks some calibration weights; run `pebls check --repair`"
            )
    return model, Stamp.of(row)


def delete_rows(connection: Connection, table: Table, keys: Iterable[tuple[Any, ...]]) -> None:
    statement = table.delete().where(*(key == bindparam(key.name) for key in table.primary_key))
    if rows := list(keys):
        connection.exec_driver_sql(str(statement.compile(connection)), rows)


def _match(old: Ints, new: Ints) -> tuple[Ints, Bools, Ints]:
    """For ascending keys: where each new one was, whether it was there, and the old ones gone."""
    at = np.minimum(np.searchsorted(old, new), len(old) - 1)
    found = old[at] == new
    stays = np.zeros(len(old), bool)
    stays[at[found]] = True
    return at, found, old[~stays]


def _update_records(connection: Connection, set_id: int, old: Model, new: Model) -> None:
    at, found, gone = _match(old.record_numbers, new.record_numbers)
    delete_rows(connection, t.record, zip(repeat(set_id), gone.tolist()))
    same = found & (
        np.array(old.records.labels, object)[at] == np.array(new.records.labels, object)
    )
    record_sets.write_rows(
        connection, set_id, new.record_numbers, new.records, np.flatnonzero(~same)
    )
    record_sets.pack(connection, set_id, new.record_numbers, new.records)


def update(connection: Connection, stamp: Stamp, old: Model, new: Model) -> Stamp:
    """Turn the stored model `old` into `new`, writing only the rows that differ."""
    _update_records(connection, stamp.record_set_id, old, new)
    before, after = old.exemplars.matrix(), new.exemplars.matrix()
    at, found, gone = _match(old.exemplars.position, new.exemplars.position)
    delete_rows(connection, t.exemplar, zip(repeat(stamp.id), gone.tolist()))
    changed = ~found
    changed[np.flatnonzero(before.take(at, axis=0) != after) // _WIDTH] = True
    insert_cells(connection, t.exemplar, _exemplar_cells(stamp.id, after[changed]), replace=True)
    pack(connection, stamp.id, after)
    for table, rows_of in value_tables.ROWS.items():
        stale, fresh = value_tables.changes(
            value_tables.stored(connection, table, stamp.id), rows_of(stamp.id, new)
        )
        delete_rows(connection, table, stale)
        insert_rows(connection, table, fresh, replace=True)
    connection.execute(
        t.model.update().where(t.model.c.id == stamp.id).values(revision=t.model.c.revision + 1)
    )
    return replace(stamp, revision=stamp.revision + 1)
