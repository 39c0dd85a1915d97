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


def flattened(columns: Sequence[CostRows], n_queries: int) -> tuple[Floats, Ints, Ints, Ints]:
    """All the tables end to end, with some room after them; each column's first row; where each
    row starts; and each query's rows."""
    heights, widths = np.array([table.shape for table, _ in columns], np.int64).reshape(-1, 2).T
    first_rows, row_widths = np.concatenate([[0], np.cumsum(heights)]), np.repeat(widths, heights)
    row_starts = (np.cumsum(row_widths) - row_widths).astype(np.uint32)
    costs = np.concatenate([*(table.ravel() for table, _ in columns), np.zeros(MERGED_SYMBOLS)])
    rows = np.empty((n_queries, len(columns)), np.uint32)
    for c, (_, of_query) in enumerate(columns):
        rows[:, c] = of_query
    rows += first_rows[:-1].astype(np.uint32)
    return costs, first_rows, row_starts, rows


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
        self.numeric = numeric
        self.ties = ties_at(numeric.power)
        self.n_numeric = len(numeric.factors)
        self.width = len(self.columns) + self.n_numeric
        self.sizes = np.array([column.n_symbols for column in self.columns], np.int64)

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

    def cost_rows(self, queries: Points) -> list[CostRows]:
        found = []
        for column, symbols in zip(self.columns, queries.symbols.T, strict=True):
            used, of_query = renumber(symbols, column.n_symbols)
            found.append(CostRows(column.rows(used), of_query))
        return found

    def flat_costs(self, queries: Points) -> tuple[Floats, Ints]:
        """The `costs` and `starts` of `Pairs`."""
        costs, _, row_starts, rows = flattened(self.cost_rows(queries), queries.size)
        return costs, row_starts.take(rows)

    def pairs(
        self, costs: Floats, starts: Ints, queries: Points, exemplars: Points, weights: Floats
    ) -> Pairs:
        numeric = self.numeric
        return Pairs(
            costs, starts, queries.numbers, *exemplars, weights,
            numeric.factors, numeric.spreads, numeric.power,
        )  # fmt: skip

    def add_numeric_costs(self, sums: Floats, queries: Floats, exemplars: Floats) -> None:
        """Add to `sums` the costs of numbers whose leading axes broadcast to its shape."""
        for slot in range(self.n_numeric):
            sums += self.numeric.of_gaps(slot, queries[..., slot] - exemplars[..., slot])
