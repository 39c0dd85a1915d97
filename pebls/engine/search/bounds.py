"""Lower bounds on costs as small integers, laid out for the scan."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pebls.engine.instances import renumber
from pebls.engine.records import Floats, Ints
from pebls.engine.search.lanes import LANES, WORD
from pebls.engine.search.space import CostRows, Pairs, Points, Space

BYTE_COLUMNS = 80
"""Each column loses up to one unit to rounding. Past this many, a byte has too few units."""


class Layout(NamedTuple):
    """What a tile holds: one row for each column and query symbol, one lane an exemplar.

    Column c owns rows `first_rows[c]` to `first_rows[c + 1]`. The lane of exemplar e in row r
    holds `bounds[row_starts[r] + symbols[e, c]]`. A query adds the rows at its `offsets`.
    """

    symbols: Ints
    n_symbols: Ints
    first_rows: Ints
    row_starts: Ints
    offsets: Ints


class Intervals(NamedTuple):
    """Numbers in bins, with the true extremes of each bin: NaN for that of the missing ones."""

    codes: Ints
    low: Floats
    high: Floats


def intervals_of(numbers: Floats, n_bins: int) -> Intervals:
    known = ~np.isnan(numbers)
    sample = np.sort(numbers[known][:: len(numbers) // 2048 + 1])
    # The bins span all but the outliers, which would otherwise stretch them.
    cut = len(sample) // 256
    first, last = (sample[cut], sample[-1 - cut]) if len(sample) else (0.0, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        places = (numbers - first) / ((last - first) or 1.0) * (n_bins - 2)
    codes: Ints = np.where(known, np.clip(places, 0, n_bins - 2), n_bins - 1).astype(np.intp)
    used, codes = renumber(codes, n_bins)
    low, high = np.full(len(used), np.inf), np.full(len(used), -np.inf)
    with np.errstate(invalid="ignore"):
        np.minimum.at(low, codes, numbers)
        np.maximum.at(high, codes, numbers)
    return Intervals(codes, low, high)


class Field:
    """The exemplars as the scan sees them: all symbols, the numbers having been put in bins."""

    def __init__(self, space: Space, exemplars: Points) -> None:
        self.space, self.exemplars = space, exemplars
        self.query_bins = int(np.clip(768 // max(space.n_numeric, 1), 32, 512))
        n_bins = WORD if self.query_bins == 32 else 2 * self.query_bins
        self.intervals = [intervals_of(numbers, n_bins) for numbers in exemplars.numbers.T.copy()]
        self.symbols = exemplars.symbols
        if self.intervals:
            codes = np.stack([intervals.codes for intervals in self.intervals], axis=1)
            self.symbols = np.hstack([exemplars.symbols, codes])
        self.lane = np.dtype(np.uint8 if space.width <= BYTE_COLUMNS else np.uint16)

    def _numeric_rows(self, slot: int, numbers: Floats) -> CostRows:
        ours, theirs = intervals_of(numbers, self.query_bins), self.intervals[slot]
        gaps = np.maximum(ours.low[:, None] - theirs.high, theirs.low - ours.high[:, None])
        return CostRows(self.space.numeric.of_gaps(slot, np.maximum(gaps, 0)), ours.codes)

    def batch(self, queries: Points, weights: Floats) -> Batch:
        columns = self.space.cost_rows(queries)
        columns += [self._numeric_rows(*each) for each in enumerate(queries.numbers.T.copy())]
        heights, widths = np.array([table.shape for table, _ in columns]).T.copy()
        first_rows = np.concatenate([[0], np.cumsum(heights)])
        row_widths = np.repeat(widths, heights)
        row_starts = (np.cumsum(row_widths) - row_widths).astype(np.uint32)
        costs = np.concatenate([*(table.ravel() for table, _ in columns), np.zeros(WORD)])
        rows = np.empty((queries.size, len(columns)), np.uint32)
        for c, (_, of_query) in enumerate(columns):
            rows[:, c] = of_query
        rows += first_rows[:-1].astype(np.uint32)
        starts = row_starts.take(rows[:, : len(self.space.columns)])
        return Batch(
            self.space.pairs(costs, starts, queries, self.exemplars, weights),
            Layout(self.symbols, widths, first_rows, row_starts, rows * np.uint32(LANES)),
            self.lane,
        )


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch of queries, ready to be scanned."""

    pairs: Pairs
    layout: Layout
    lane: np.dtype[Any]

    @property
    def full(self) -> int:
        """The largest number that a lane holds."""
        return int(np.iinfo(self.lane).max)

    def take(self, rows: Ints) -> Batch:
        pairs = self.pairs._replace(
            starts=self.pairs.starts[rows], query_numbers=self.pairs.query_numbers[rows]
        )
        return Batch(pairs, self.layout._replace(offsets=self.layout.offsets[rows]), self.lane)

    def bounds(self, limit: float) -> tuple[Ints, float]:
        """The costs rounded down, and their scale, at which a sum of `limit` just fits a lane."""
        scale = (self.full - 1) / max(limit, 1e-300)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.fmin(self.pairs.costs * (scale * (1 - 1e-12)), self.full)
        return scaled.astype(self.lane), scale

    def tiles(self, count: int) -> Ints:
        """Room for `count` tiles. It starts on a cache line, or every load would touch two."""
        size = count * len(self.layout.row_starts) * LANES
        room = np.zeros(size + 64, self.lane)
        skip = -room.ctypes.data % 64 // self.lane.itemsize
        return room[skip : skip + size]
