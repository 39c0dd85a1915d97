"""Record sets. Each dataset owns one, and so does each model, so neither can disturb the other."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat, starmap, zip_longest
from operator import eq
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from pebls.engine.records import (
    MISSING,
    Alphabet,
    Column,
    Feature,
    Ints,
    Nominal,
    Records,
    Schema,
    Shape,
)
from pebls.engine.text import record_texts
from pebls.errors import StoreError
from pebls.migrations import RECORD_BLOCK
from pebls.store import tables as t
from pebls.store.database import insert_rows, owned_rows
from pebls.store.packing import BEYOND, Blocks, nothing_packed, pack_table, unpack_table

Numbered = tuple[Ints, Records]


def blocks_of(connection: Connection, set_id: int) -> Blocks[Numbered]:
    return Blocks(connection, t.packed_record, set_id, RECORD_BLOCK)


def create_set(connection: Connection, numbers: Ints, records: Records) -> int:
    schema = records.schema
    insert = t.record_set.insert().values(
        shape=schema.shape.value,
        label_name=schema.label_name,
        layout=json.dumps(schema.layout),
        length=schema.length,
        alphabet=schema.alphabet and schema.alphabet.value,
    )
    set_id = connection.execute(insert).lastrowid
    features = enumerate(schema.features, 1)
    rows = ((set_id, n, f.name, "numeric" if f.numeric else "nominal") for n, f in features)
    insert_rows(connection, t.feature, rows)
    with nothing_packed(connection, t.record):
        write_rows(connection, set_id, numbers, records, np.arange(len(records)))
    pack(connection, set_id, numbers, records)
    return set_id


def _rows(set_id: int, numbers: Ints, records: Records, rows: Ints) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(rows), 16 * RECORD_BLOCK):
        chosen = rows[start : start + 16 * RECORD_BLOCK]
        part = records.take(chosen)
        columns = part.ids, part.labels, part.groups or repeat(None), record_texts(part)
        yield from zip(repeat(set_id), numbers[chosen].tolist(), *columns)


def write_rows(
    connection: Connection, set_id: int, numbers: Ints, records: Records, rows: Ints
) -> None:
    """Store the records at `rows`, in place of any with the same numbers."""
    insert_rows(connection, t.record, _rows(set_id, numbers, records, rows), replace=True)


def rows_hold(connection: Connection, set_id: int, numbers: Ints, records: Records) -> bool:
    """Whether the set's rows are just what storing these records writes. It beats parsing them."""
    ours = _rows(set_id, numbers, records, np.arange(len(records)))
    with owned_rows(connection, t.record, set_id) as stored:
        return all(starmap(eq, zip_longest(ours, stored)))


def pack(connection: Connection, set_id: int, numbers: Ints, records: Records) -> None:
    if records.schema.shape is Shape.TABLE:  # sequences load as quickly from their rows
        blocks_of(connection, set_id).fill(
            numbers,
            lambda span: pack_table(numbers[span], records.take(np.arange(span.start, span.stop))),
        )


def delete_set(connection: Connection, set_id: int) -> None:
    connection.execute(t.record_set.delete().where(t.record_set.c.id == set_id))


def load_schema(connection: Connection, set_id: int) -> Schema:
    row = connection.execute(select(t.record_set).where(t.record_set.c.id == set_id)).one()
    features: tuple[Feature, ...] = ()
    if row.shape == Shape.TABLE:
        query = (
            select(t.feature)
            .where(t.feature.c.record_set_id == set_id)
            .order_by(t.feature.c.position)
        )
        features = tuple(Feature(f.name, f.kind == "numeric") for f in connection.execute(query))
    alphabet = Alphabet(row.alphabet) if row.alphabet else None
    return Schema(
        Shape(row.shape), features, row.length, alphabet, row.label_name, json.loads(row.layout)
    )


def load_set(connection: Connection, set_id: int, owner: str, *, packed: bool = True) -> Numbered:
    """The records and their numbers. `owner` names the dataset or model in errors."""
    schema = load_schema(connection, set_id)

    def from_rows(start: int, stop: int) -> Iterator[Numbered]:
        c = t.record.c
        query = select(c.number, c.record_id, c.label, c.group_name, c.features).order_by(c.number)
        result = connection.execute(
            query.where(c.record_set_id == set_id, c.number >= start, c.number < stop)
        )
        for rows in result.partitions(4 * RECORD_BLOCK):
            yield _parse(schema, rows, owner)

    if packed and schema.shape is Shape.TABLE:
        pieces = list(blocks_of(connection, set_id).load(partial(unpack_table, schema), from_rows))
    else:
        pieces = list(from_rows(-BEYOND, BEYOND))
    if not pieces:
        raise StoreError(f"{owner} has no records left; delete it")
    return np.concatenate([n for n, _ in pieces]), Records.concatenate(r for _, r in pieces)


def _parse(schema: Schema, rows: Sequence[Sequence[Any]], owner: str) -> Numbered:
    try:
        return _records_of(schema, rows)
    except (ValueError, TypeError) as error:
        if len(rows) == 1:
            raise StoreError(
                f"{owner}: record {rows[0][0]} no longer fits the others ({error}); "
                "mend or delete it in the table `record`"
            ) from error
    for row in rows:
        _parse(schema, [row], owner)
    raise StoreError(f"{owner}: its records cannot be read; restore the store from a backup")


def _records_of(schema: Schema, rows: Sequence[Sequence[Any]]) -> Numbered:
    numbers, ids, labels, groups, texts = map(list, zip(*rows, strict=True))
    grouped = groups if any(group is not None for group in groups) else None
    if schema.shape is Shape.TABLE:
        cells = zip(*json.loads(f"[{','.join(texts)}]"), strict=True)
        columns = tuple(
            _column(f, column) for f, column in zip(schema.features, cells, strict=True)
        )
        return np.array(numbers), Records(schema, ids, labels, grouped, columns)
    if schema.shape is Shape.SEQUENCE:
        fits = set(map(len, texts)) == {schema.length}
    else:
        fits = all(
            not label or len(label) == len(text) for label, text in zip(labels, texts, strict=True)
        )
    if not fits:
        raise ValueError("wrong length")
    return np.array(numbers), Records(schema, ids, labels, grouped, sequences=texts)


def _column(feature: Feature, cells: Sequence[Any]) -> Column:
    if feature.numeric:
        return np.array(cells, dtype=np.float64)
    column = Nominal.of(cells)
    return column.renamed([MISSING if value is None else str(value) for value in column.values])
