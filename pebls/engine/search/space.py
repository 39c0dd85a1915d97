"""The metric as the search sees it: columns of symbols with a table of costs each, and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from pebls.engine.encoding import Encoded
from pebls.engine.instances import renumber
from pebls.engine.metric import NominalCost, NumericCosts
from pebls.engine.records import Floats, Ints
from pebls.engine.rules import ties_at

MERGED_SYMBOLS = 64
"""Features share a column up to this many joint values, so that one look-up serves several."""
TABLED_SYMBOLS = 256
"""A column with more symbols never has its whole table built, only the rows that queries need."""
BATCH_CELLS = 8_000_000


class Points(NamedTuple):
    """Instances as symbols (n, n_columns) and numbers (n, n_numeric)."""

    symbols: Ints
    numbers: Floats

    def take(self, rows: Ints | slice) -> Points:
        if isinstance(rows, slice):
            return Points(self.symbols[rows], self.numbers[rows])
        return Points(self.symbols.take(rows, axis=0), self.numbers.take(rows, axis=0))

    @property
    def size(self) -> int:
        return len(self.numbers)


class Pairs(NamedTuple):
    """All that it takes to score any query of a batch against any exemplar.

    Column c costs `costs[starts[query, c] + symbols[exemplar, c]]`.
    """

    costs: Floats
    starts: Ints
    query_numbers: Floats
    symbols: Ints
    numbers: Floats
    weights: Floats
    factors: Floats
    spreads: Floats
    power: float

    def take(self, rows: Ints) -> Pairs:
        return self._replace(starts=self.starts[rows], query_numbers=self.query_numbers[rows])


class CostRows(NamedTuple):
    """The rows of one column's table that a batch uses, and the row of each query."""

    table: Floats
    of_query: Ints


class FlatRows(NamedTuple):
    """The rows of every column's table that a batch uses, end to end, with some room after them.

    Column c has rows `first_rows[c]` to `first_rows[c + 1]`, each `widths[c]` long. Row r begins at
    `costs[starts[r]]`. `of_query` has shape (n_queries, n_columns).
    """

    costs: Floats
    widths: Ints
    first_rows: Ints
    starts: Ints
    of_query: Ints


class Candidates(NamedTuple):
    """The near exemplars of some `rows` of a batch, sorted by query, score and exemplar.

    `queries` counts within `rows`.
    """

    rows: Ints
    queries: Ints
    exemplars: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class MergedColumn:
    """One or more features with few values. A symbol is their codes in mixed radix."""

    slots: Sequence[int]
    features: Sequence[NominalCost]

    @cached_property
    def n_symbols(self) -> int:
        return prod(feature.differences.n_codes for feature in self.features)

    @cached_property
    def table(self) -> Floats:
        table = np.zeros((1, 1))
        for feature in self.features:
            codes = np.arange(feature.differences.n_codes)
            joint = table[:, None, :, None] + feature.between(codes[:, None], codes)[:, None]
            table = joint.reshape(len(table) * len(codes), -1)
        return table

    def symbols(self, instances: Encoded) -> Ints:
        symbols = instances.codes[self.slots[0]]
        for slot, feature in zip(self.slots[1:], self.features[1:], strict=True):
            symbols = symbols * feature.differences.n_codes + instances.codes[slot]
        return symbols

    def rows(self, symbols: Ints) -> Floats:
        return self.table[symbols]


class WideColumn:
    """One feature with many values. Values that differ alike from all others share a symbol."""

    def __init__(self, slot: int, feature: NominalCost) -> None:
        self.slot, self.feature = slot, feature
        self.stand_ins, self.symbol_of = feature.differences.stand_ins()
        self.n_symbols = len(self.stand_ins)

    def symbols(self, instances: Encoded) -> Ints:
        return self.symbol_of.take(instances.codes[self.slot])

    def rows(self, symbols: Ints) -> Floats:
        return self.feature.between(self.stand_ins[symbols][:, None], self.stand_ins)


def _columns_of(features: Sequence[NominalCost]) -> list[MergedColumn | WideColumn]:
    # Adding up in order of name makes even the last bit of a score independent of column order.
    order = sorted(range(len(features)), key=lambda slot: features[slot].name)
    wide = [slot for slot in order if features[slot].differences.n_codes > TABLED_SYMBOLS]
    groups: list[list[int]] = []
    joint = 0
    for slot in (slot for slot in order if features[slot].differences.n_codes <= TABLED_SYMBOLS):
        joint *= features[slot].differences.n_codes
        if not 0 < joint <= MERGED_SYMBOLS:
            groups.append([])
            joint = features[slot].differences.n_codes
        groups[-1].append(slot)
    merged = [MergedColumn(slots, [features[slot] for slot in slots]) for slots in groups]
    return [*merged, *(WideColumn(slot, features[slot]) for slot in wide)]


class Space:
    def __init__(self, nominal: Sequence[NominalCost], numeric: NumericCosts) -> None:
        self.columns = _columns_of(nominal)
        self.n_merged = sum(isinstance(column, MergedColumn) for column in self.columns)
        self.numeric = numeric
        self.ties = ties_at(numeric.power)
        self.n_numeric = len(numeric.factors)
        self.width = len(self.columns) + self.n_numeric
        self.sizes = np.array([column.n_symbols for column in self.columns], np.int64)
        merged = self.sizes[: self.n_merged]
        # For each merged column, its first row among all of theirs, and its start in `tables`.
        self.first_rows = np.cumsum(merged) - merged
        self.table_starts = np.cumsum(merged**2) - merged**2

    @cached_property
    def largest_batch(self) -> int:
        """The most queries whose rows of costs fit in memory together."""
        size = max(1, min(16_384, BATCH_CELLS // self.width))
        while size > 1 and np.sum(np.minimum(size, self.sizes) * self.sizes) > BATCH_CELLS:
            size //= 2
        return size

    def points(self, instances: Encoded) -> Points:
        kind = np.uint16 if self.sizes.max(initial=0) <= 2**16 else np.uint32
        symbols = np.empty((len(instances), len(self.columns)), kind)
        # Filling by blocks keeps the strided writes in cache.
        for start in range(0, len(instances), 16_384):
            block = instances[start : start + 16_384]
            for c, column in enumerate(self.columns):
                symbols[start : start + 16_384, c] = column.symbols(block)
        return Points(symbols, np.ascontiguousarray(instances.numbers))

    def cost_rows(self, queries: Points, start: int = 0) -> list[CostRows]:
        found = []
        for column, symbols in zip(self.columns[start:], queries.symbols.T[start:], strict=True):
            used, of_query = renumber(symbols, column.n_symbols)
            found.append(CostRows(column.rows(used), of_query))
        return found

    @cached_property
    def tables(self) -> Floats:
        """The whole tables of the merged columns, end to end."""
        merged = (column for column in self.columns if isinstance(column, MergedColumn))
        return np.concatenate([np.empty(0), *(column.table.ravel() for column in merged)])

    def flat_rows(self, queries: Points, more: Sequence[CostRows] = ()) -> FlatRows:
        """The merged columns go all at once, as there may be thousands. `more` come last."""
        sizes, first = self.sizes[: self.n_merged], self.first_rows
        symbols = queries.symbols[:, : self.n_merged] + first.astype(np.uint32)
        used, renumbered = renumber(symbols.ravel(), int(sizes.sum()))
        column = np.searchsorted(first, used, side="right") - 1
        others = [*self.cost_rows(queries, self.n_merged), *more]
        shapes = np.array([table.shape for table, _ in others], np.int64).reshape(-1, 2)
        heights = np.append(np.bincount(column, minlength=len(sizes)), shapes[:, 0])
        widths, first_rows = np.append(sizes, shapes[:, 1]), np.append(0, np.cumsum(heights))
        lengths = np.repeat(widths, heights)
        starts, own = np.cumsum(lengths) - lengths, lengths[: len(used)]
        in_tables = self.table_starts[column] + (used - first[column]) * own
        cells = np.repeat(in_tables - starts[: len(used)], own) + np.arange(own.sum())
        parts = self.tables.take(cells), *(table.ravel() for table, _ in others)
        of_query = np.empty((queries.size, len(widths)), np.uint32)
        of_query[:, : len(sizes)] = renumbered.reshape(symbols.shape)
        for c, (_, rows) in enumerate(others, len(sizes)):
            of_query[:, c] = rows + first_rows[c]
        costs = np.concatenate([*parts, np.zeros(MERGED_SYMBOLS)])
        return FlatRows(costs, widths, first_rows, starts.astype(np.uint32), of_query)

    def pairs(
        self, costs: Floats, starts: Ints, queries: Points, exemplars: Points, weights: Floats
    ) -> Pairs:
        numeric = self.numeric
        return Pairs(
            costs, starts, queries.numbers, *exemplars, weights,
            numeric.factors, numeric.spreads, numeric.power,
        )  # fmt: skip

    def pairs_of(
        self, rows: FlatRows, queries: Points, exemplars: Points, weights: Floats
    ) -> Pairs:
        starts = rows.starts.take(rows.of_query[:, : len(self.columns)])
        return self.pairs(rows.costs, starts, queries, exemplars, weights)

    def add_numeric_costs(self, sums: Floats, queries: Floats, exemplars: Floats) -> None:
        """Add to `sums` the costs of numbers whose leading axes broadcast to its shape."""
        for slot in range(self.n_numeric):
            sums += self.numeric.of_gaps(slot, queries[..., slot] - exemplars[..., slot])
