"""Packed copies of rows, for fast loading.

Rows are packed in blocks by their key. A trigger deletes a block when any of its rows changes, so
a block that exists is current, and one that does not is read from the rows.
"""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from sqlalchemy import Connection, Table, select

from pebls.engine.instances import renumber
from pebls.engine.records import Column, Ints, Nominal, Records, Schema
from pebls.errors import StoreError
from pebls.store.database import insert_rows

T = TypeVar("T")
BEYOND = 2**62
"""Larger than any key."""


class DamagedCopyError(StoreError):
    """A packed block cannot be read. Its rows are unharmed."""


@dataclass(frozen=True)
class Blocks(Generic[T]):
    """The packed blocks of one owner, each covering `size` keys."""

    connection: Connection
    table: Table
    owner: int
    size: int

    def _select(self, *names: str) -> Iterable[tuple[int, bytes]]:
        table = self.table
        query = select(*(table.c[name] for name in names)).where(table.c[0] == self.owner)
        return self.connection.execute(query.order_by(table.c.block)).all()

    def load(
        self, unpack: Callable[[bytes], T], from_rows: Callable[[int, int], Iterable[T]]
    ) -> Iterator[T]:
        """The pieces in order of key. `from_rows(start, stop)` reads the keys between blocks."""
        start = -BEYOND
        for block, data in self._select("block", "data"):
            if start < block * self.size:
                yield from from_rows(start, block * self.size)
            try:
                yield unpack(data)
            except (ValueError, TypeError) as error:
                raise DamagedCopyError(
                    "a packed copy is damaged; run `pebls check --repair`"
                ) from error
            start = (block + 1) * self.size
        yield from from_rows(start, BEYOND)

    def fill(self, keys: Ints, pack: Callable[[slice], bytes]) -> None:
        """Pack the blocks that are absent. `pack` takes a slice of the ascending `keys`."""
        present = {row[0] for row in self._select("block")}
        blocks = keys // self.size
        edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(keys)]
        spans = ((int(blocks[a]), slice(a, b)) for a, b in itertools.pairwise(edges))
        rows = ((self.owner, block, pack(span)) for block, span in spans if block not in present)
        insert_rows(self.connection, self.table, rows)

    def clear(self) -> None:
        self.connection.execute(self.table.delete().where(self.table.c[0] == self.owner))


@contextmanager
def nothing_packed(connection: Connection, table: Table) -> Iterator[None]:
    """Insert a new owner's rows without the trigger, which would double the time for nothing.

    It is back before the transaction commits, and a rollback restores it too.
    """
    run, name = connection.exec_driver_sql, f"{table.name}_insert"
    query = "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND name = ?"
    trigger = run(query, (name,)).scalar()
    run(f"DROP TRIGGER IF EXISTS {name}")
    yield
    if trigger:
        run(trigger)


def pack_table(numbers: Ints, records: Records) -> bytes:
    """A line of JSON, then each column's numbers or codes, little-endian."""
    values: list[list[str] | None] = []
    arrays = [numbers.astype("<i8")]
    for column in records.columns:
        if isinstance(column, Nominal):
            used, codes = renumber(column.codes, len(column.values))
            values.append([column.values[code] for code in used.tolist()])
            arrays.append(codes.astype("<u1" if len(used) <= 256 else "<u2"))
        else:
            values.append(None)
            arrays.append(column.astype("<f8"))
    head = [records.ids, records.labels, records.groups, values, [a.dtype.str for a in arrays]]
    return b"".join(
        [json.dumps(head, separators=(",", ":")).encode(), b"\n", *map(np.ndarray.tobytes, arrays)]
    )


def unpack_table(schema: Schema, data: bytes) -> tuple[Ints, Records]:
    offset = data.index(b"\n") + 1
    ids, labels, groups, values, kinds = json.loads(data[:offset])
    arrays = []
    for kind in kinds:
        arrays.append(np.frombuffer(data, kind, len(ids), offset))
        offset += arrays[-1].nbytes
    columns: list[Column] = [
        a if v is None else Nominal(v, a) for v, a in zip(values, arrays[1:], strict=True)
    ]
    return arrays[0], Records(schema, ids, labels, groups, tuple(columns))
