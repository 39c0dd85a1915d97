"""The grid: numbers rounded to 16-bit integers, whose distances take a fraction of the time.

Moving points towards a box or a ball never parts them, and rounding moves each by a known *slip*.
So a distance on the grid, less both slips, is a lower bound.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebls.engine.numbers import extremes, incomplete
from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.search.space import Pairs, Points, Space
from pebls.engine.search.vectors import (
    aligned_zeros,
)

STRIP = 32
"""Exemplars that meet four queries at once, which keeps all their sums in registers."""
SPARE = 3
"""Blank queries that make up the last four."""
EDGE = 32_000
"""No coordinate is larger, nor under power 2 any length, so that every sum fits its lane."""
_BLOCK_CELLS = 2**17


class Spots(NamedTuple):
    """Points on the grid. `own` is the part of half a distance^power that one point settles."""

    coordinates: Ints
    own: Ints
    slips: NDArray[np.float32]


class Batch(NamedTuple):
    """Queries ready for a sweep. Exemplars' coordinates run by strip, pair of features and lane."""

    pairs: Pairs
    queries: Spots
    exemplars: Spots
    scale: float

    def take(self, rows: Ints) -> Batch:
        queries = Spots(*(array[np.append(rows, [-1] * SPARE)] for array in self.queries))
        return self._replace(pairs=self.pairs.take(rows), queries=queries)


def suits(space: Space, exemplars: Points) -> bool:
    """The grid leaves out nominal features and missing numbers, so both must be few."""
    sample = exemplars.numbers[:: exemplars.size // 256 + 1]
    return (
        space.numeric.power in (1, 2)
        and space.n_numeric >= 32 * len(space.columns)
        and 2 * int(np.isnan(sample).sum()) < len(sample)
    )


class Grid:
    def __init__(self, space: Space, exemplars: Points) -> None:
        self.space, self.exemplars, self.squared = space, exemplars, space.numeric.power == 2
        numbers, spreads = exemplars.numbers, space.numeric.spreads
        sample = np.sort(numbers[:: len(numbers) // 512 + 1], axis=0)
        middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
        self.centre = np.nan_to_num(sample[middle, np.arange(space.n_numeric)])
        # A missing number lies at the spread from any other, so none may be farther on the grid.
        low = self._offsets(extremes(numbers)[0])
        self.box = low, low + spreads / 2
        self.room = EDGE if self.squared else EDGE * np.clip(space.n_numeric / 4, 1, 4)
        self.scale = self._scale(self._offsets(numbers[:: len(numbers) // 512 + 1]))
        self.incomplete = np.flatnonzero(incomplete(numbers))
        coordinates, own, slips = self._spots(numbers, -len(numbers) % STRIP)
        by_pair = coordinates.view(np.uint32).reshape(len(own) // STRIP, STRIP, -1)
        strips = aligned_zeros((len(by_pair), by_pair.shape[2], STRIP), np.uint32)
        strips[:] = by_pair.transpose(0, 2, 1)
        self.spots = Spots(strips.view(np.uint16), own if self.squared else -own, slips)

    def _offsets(self, numbers: Floats) -> Floats:
        """Half the scaled way from the centre: the whole could overflow. 0 where missing."""
        with np.errstate(over="ignore"):
            offsets = (numbers / 2 - self.centre / 2) * self.space.numeric.factors
        np.copyto(offsets, 0, where=np.isnan(offsets))
        return offsets

    def _lengths(self, points: Floats) -> Floats:
        if self.squared:
            return np.sqrt(np.einsum("ij,ij->i", points, points))
        return np.abs(points).sum(axis=1)

    def _scale(self, offsets: Floats) -> float:
        """Units of the grid in an offset of 1. Outliers are left to meet the edge."""
        with np.errstate(over="ignore"):
            lengths = self._lengths(offsets)
        lengths = lengths[(lengths > 1e-150) & (lengths < 1e150)]
        if not len(lengths):
            return 1.0
        # Rounding costs less under power 2, which leaves more room for outlying queries.
        longest = min((6 if self.squared else 2) * lengths.max(), 8 * np.median(lengths))
        return float(self.room / longest)

    def holds(self, numbers: Floats) -> Bools:
        """Which rows are complete and near enough for their bounds to be of use."""
        with np.errstate(over="ignore"):
            places = self._offsets(numbers) * self.scale
            inside = (self._lengths(places) <= self.room) & (np.abs(places).max(axis=1) <= EDGE)
        return inside & ~np.isnan(numbers).any(axis=1)

    def _spots(self, numbers: Floats, spare: int) -> Spots:
        size, width = numbers.shape
        coordinates = np.zeros((size + spare, width + width % 2), np.int16)
        own, slips = np.zeros(size + spare, np.int32), np.zeros(size + spare, np.float32)
        step, gappy = _BLOCK_CELLS // width + 1, self.incomplete
        for rows in (slice(at, min(at + step, size)) for at in range(0, size, step)):
            exact = self._offsets(numbers[rows])
            exact[:, gappy] = exact[:, gappy].clip(self.box[0][gappy], self.box[1][gappy])
            exact.clip(-EDGE / self.scale, EDGE / self.scale, out=exact)
            exact *= self.scale
            if self.squared:
                exact *= EDGE / np.maximum(self._lengths(exact), EDGE)[:, None]
            whole = coordinates[rows, :width] = np.rint(exact)
            # Both halves round down, which the extra unit of slip makes up for under power 1.
            own[rows] = (self._lengths(whole) ** 2 if self.squared else whole.sum(axis=1)) // 2
            slips[rows] = self._lengths(exact - whole) + 1
        flip = np.uint16(0 if self.squared else 2**15)
        return Spots(coordinates.view(np.uint16) ^ flip, own, slips)

    def batch(self, queries: Points, weights: Floats) -> Batch:
        pairs = self.space.pairs_of(self.space.flat_rows(queries), queries, self.exemplars, weights)
        return Batch(pairs, self._spots(queries.numbers, SPARE), self.spots, self.scale / 2)
