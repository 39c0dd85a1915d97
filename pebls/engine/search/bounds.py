"""Lower bounds on costs as small integers, laid out for the scan."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pebls.engine.instances import renumber
from pebls.engine.records import Floats, Ints
from pebls.engine.search.routes import LANES
from pebls.engine.search.space import MERGED_SYMBOLS, CostRows, Pairs, Points, Space
from pebls.engine.search.vectors import aligned_zeros

WORD = MERGED_SYMBOLS
"""Lanes that are looked up at once, in a row of at most as many symbols."""
GROUP = 8
"""Columns whose bounds are added up in a byte, where the sum of all may take 16 bits."""
BYTE_COLUMNS = 400
"""Each column loses up to one unit to rounding. Past this many, a byte has too few units."""
SAMPLE_LOOK_UPS = 60_000


class Rounded(NamedTuple):
    """The costs times `scale`, rounded down to `full` at most; `grouped` ones add up past it."""

    bounds: Ints
    scale: float
    full: int
    grouped: bool


class Layout(NamedTuple):
    """What a tile holds: one row for each column and query symbol, one lane an exemplar.

    Column c owns rows `first_rows[c]` to `first_rows[c + 1]`. The lane of exemplar e in row r
    holds `bounds[row_starts[r] + symbols[e, c]]`. A query adds the rows at its `offsets`.
    `picks` is `symbols` by tile, column and lane, for the columns with few symbols.
    """

    symbols: Ints
    picks: Ints
    n_symbols: Ints
    first_rows: Ints
    row_starts: Ints
    offsets: Ints


class Grain(NamedTuple):
    """For scores of about `score`, bounds are tightest if a full lane stands for `share` of it."""

    score: float
    share: float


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


def _by_tile(symbols: Ints, lane: np.dtype[Any]) -> Ints:
    """A tile that is read from its middle runs on into the next, so there is one to spare."""
    (size, width), whole = symbols.shape, len(symbols) // LANES
    picks = aligned_zeros((whole + 2, width, LANES), lane)
    picks[:whole] = symbols[: whole * LANES].reshape(whole, LANES, width).transpose(0, 2, 1)
    picks[whole, :, : size % LANES] = symbols[whole * LANES :].T
    picks &= WORD - 1
    return picks


class Field:
    """The exemplars as the scan sees them: all symbols, the numbers having been put in bins.

    Numbers that are not `binned` add nothing to the bounds.
    """

    def __init__(self, space: Space, exemplars: Points, *, binned: bool = True) -> None:
        self.space, self.exemplars, self.binned = space, exemplars, binned
        self.query_bins = int(np.clip(768 // max(space.n_numeric, 1), 32, 512))
        n_bins = WORD if self.query_bins == 32 else 2 * self.query_bins
        columns = exemplars.numbers.T.copy() if binned else ()
        self.intervals = [intervals_of(numbers, n_bins) for numbers in columns]
        self.symbols = exemplars.symbols
        if self.intervals:
            codes = np.stack([intervals.codes for intervals in self.intervals], axis=1)
            self.symbols = np.hstack([exemplars.symbols, codes])
        self.lane = np.dtype(np.uint8 if self.symbols.shape[1] <= BYTE_COLUMNS else np.uint16)
        self.picks = _by_tile(self.symbols, self.lane)
        self._grain: Grain | None = None

    def _numeric_rows(self, slot: int, numbers: Floats) -> CostRows:
        ours, theirs = intervals_of(numbers, self.query_bins), self.intervals[slot]
        gaps = np.maximum(ours.low[:, None] - theirs.high, theirs.low - ours.high[:, None])
        return CostRows(self.space.numeric.of_gaps(slot, np.maximum(gaps, 0)), ours.codes)

    def batch(self, queries: Points, weights: Floats) -> Batch:
        numbers = queries.numbers.T.copy() if self.binned else ()
        binned = [self._numeric_rows(*each) for each in enumerate(numbers)]
        costs, widths, first_rows, row_starts, rows = flat = self.space.flat_rows(queries, binned)
        layout = Layout(
            self.symbols, self.picks, widths, first_rows, row_starts, rows * np.uint32(LANES)
        )
        if self._grain is None and queries.size >= 16:
            self._grain = self._best_grain(costs, row_starts, rows)
        pairs = self.space.pairs_of(flat, queries, self.exemplars, weights)
        return Batch(pairs, layout, self.lane, self._grain or Grain(np.inf, 1.0))

    def _best_grain(self, costs: Floats, row_starts: Ints, rows: Ints) -> Grain:
        """Finer units lose less to rounding, but more where a group of columns overflows its byte.

        The nearest among some pairs show which loses least.
        """
        width = rows.shape[1]
        if not 3 * GROUP < width <= BYTE_COLUMNS:
            return Grain(np.inf, 1.0)
        count = max(512, SAMPLE_LOOK_UPS // width)
        ours = rows[np.arange(count) % len(rows)]
        theirs = self.symbols[np.arange(count) * 7919 % len(self.symbols)]
        terms = costs.take(row_starts.take(ours) + theirs)
        with np.errstate(all="ignore"):
            sums = terms.sum(axis=1)
            nearest = np.argsort(np.where(sums > 0, sums, np.inf))[:32]
            shares = np.geomspace(1, GROUP / width, 9)
            units = shares[:, None, None] * sums[nearest, None] / 254
            groups = np.add.reduceat(terms[nearest] // units, np.arange(0, width, GROUP), axis=2)
            kept = np.nan_to_num(np.minimum(groups, 255).sum(axis=2) * shares[:, None])
        # The few pairs with the loosest bounds are those that would pass.
        best = np.argmax(np.sort(kept)[:, :8].sum(axis=1))
        return Grain(float(np.median(sums[nearest])), float(shares[best]))


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch of queries, ready to be scanned."""

    pairs: Pairs
    layout: Layout
    lane: np.dtype[Any]
    grain: Grain

    @property
    def full(self) -> int:
        """The largest number that a lane holds."""
        return int(np.iinfo(self.lane).max)

    def take(self, rows: Ints) -> Batch:
        layout = self.layout._replace(offsets=self.layout.offsets[rows])
        return replace(self, pairs=self.pairs.take(rows), layout=layout)

    def rounded(self, limit: float) -> Rounded:
        """Bounds that are as tight as can be for scores of about `limit`."""
        score, share = self.grain
        # Far below the sample's scores, a few columns may make up a whole sum.
        share = min(1.0, share * max(1.0, 0.8 * score / max(limit, 1e-300)))
        scale = (self.full - 1) / max(limit * share, 1e-300)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.fmin(self.pairs.costs * (scale * (1 - 1e-12)), self.full)
        return Rounded(scaled.astype(self.lane), scale, self.full, share < 1)

    def tiles(self, count: int) -> Ints:
        return aligned_zeros((count * len(self.layout.row_starts) * LANES,), self.lane)
