"""Read every file of a dataset into whole columns."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pebls.engine.records import Column, Nominal
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.cells import as_numbers, as_text, numbers_of, values_of
from pebls.formats.decimals import with_plain_numbers
from pebls.formats.opening import open_table
from pebls.formats.profile import Profile
from pebls.formats.roles import Roles, assign_by_name, given_roles
from pebls.formats.table import Batch, Table, listed, position_of
from pebls.formats.totals import refuse_totals
from pebls.read_options import ReadOptions

NOMINAL_REMEDY = ", or pass --nominal for the column"
_PLAINLY_MEASURED = 100


@dataclass
class Gathered:
    """The columns of one or more files, in the order of the first, which `table` describes."""

    table: Table
    roles: Roles
    options: ReadOptions
    n_rows: int = 0
    decisions: list[tuple[str, str]] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    stems: list[tuple[str | None, int]] = field(default_factory=list)
    pieces: dict[int, list[Column]] = field(default_factory=dict)
    measured: set[int] = field(default_factory=set)

    def place(self, row: int) -> str:
        index = bisect_right(self.starts, row) - 1
        return self.batches[index].place(row - self.starts[index])

    def add(self, table: Table) -> None:
        order, before = self._order(table), self.n_rows
        amounts = [p for p in self.roles.free(len(order)) if p not in self.roles.nominal]
        if self.options.nominal == "all":
            amounts = [position for position in amounts if position in self.roles.numeric]
        amounts = [p for p in amounts if self.table.declared.get(p, "numeric") == "numeric"]
        for batch in with_plain_numbers(table, [order[p] for p in amounts], self.options.decimal):
            batch = batch._replace(columns=[batch.columns[position] for position in order])
            if not self.batches:
                self.measured = {p for p in amounts if _measured(values_of(batch.columns[p]))}
            self._add_batch(batch)
        if self.n_rows == before:
            raise InputError(f"{table.source}: has no records; give a file with rows of data")
        self.stems.append((table.stem, self.n_rows - before))
        self.decisions += [new for new in table.decisions if new not in self.decisions]

    def _order(self, table: Table) -> list[int]:
        """Where each column of the first file stands in this one."""
        first = self.table
        if table.width == first.width and (not table.names or table.names == first.names):
            return list(range(table.width))
        found = [position_of(name, table.all_names()) for name in first.all_names()]
        if table.width != first.width or None in found:
            raise InputError(
                f"{table.source}: has the columns {listed(table.all_names())}, but {first.source} "
                f"has {listed(first.all_names())}; the files of a dataset need the same columns"
            )
        return [position for position in found if position is not None]

    def _add_batch(self, batch: Batch) -> None:
        self.starts.append(self.n_rows)
        self.batches.append(batch._replace(columns=[]))
        self.n_rows += len(batch.lines)
        if self.n_rows > min(limits.MAX_RECORDS, limits.MAX_CELLS // self.table.width):
            raise InputError(
                f"{batch.source}: past the limit of {limits.MAX_RECORDS:,} records or "
                f"{limits.MAX_CELLS:,} cells in a dataset; import a sample"
            )
        names, marks = self.table.all_names(), self.options.missing_marks
        exempt = {self.roles.of.get("id"), self.roles.of.get("sequence")}
        for position, cells in enumerate(batch.columns):
            piece: Column
            if position in self.measured:
                piece = as_numbers(cells, names[position], batch.place, marks, NOMINAL_REMEDY)
            elif position not in self.roles.ignored:
                piece = as_text(cells, () if position in exempt else marks)
            else:
                continue
            self.pieces.setdefault(position, []).append(piece)

    def profiles(self) -> list[Profile]:
        names = self.table.all_names()
        return [Profile(name, _joined(self.pieces.pop(p, []))) for p, name in enumerate(names)]


def _joined(pieces: list[Column]) -> Column:
    if len(pieces) == 1:
        return pieces[0]
    if texts := [piece for piece in pieces if isinstance(piece, Nominal)]:
        return Nominal.concatenate(texts)
    return np.concatenate([np.zeros(0), *(p for p in pieces if not isinstance(p, Nominal))])


def _measured(values: Sequence[str]) -> bool:
    """Many different fractions can only be a numeric feature, so their text need not be kept."""
    if len(values) < _PLAINLY_MEASURED:
        return False
    numbers = numbers_of(list(set(values[: 2 * _PLAINLY_MEASURED])))
    fractions = numbers[np.isfinite(numbers)] % 1 != 0
    return not np.isinf(numbers).any() and fractions.sum() >= _PLAINLY_MEASURED // 2


def gather(paths: Sequence[str | Path], options: ReadOptions) -> Gathered:
    gathered = None
    for path in paths:
        with open_table(path, options) as table:
            if gathered is None:
                roles = given_roles(table, options)
                assign_by_name(table, roles, labelled_elsewhere=options.labels is not None)
                gathered = Gathered(table, roles, options)
            refuse_totals(table)
            gathered.add(table)
    if gathered is None:
        raise InputError("no file was given; name one, or - for standard input")
    return gathered
