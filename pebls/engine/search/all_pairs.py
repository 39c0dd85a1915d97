"""Scoring every pair in numpy. Small jobs go this way, so they never wait for numba to load."""

from collections.abc import Iterator

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.rules import Ledger, count_prediction, reach
from pebls.engine.search.space import Candidates, Points, Space

BLOCK_PAIRS = 2_000_000
TILE_PAIRS = 32_768


def cost_sums(space: Space, queries: Points, exemplars: Points) -> Floats:
    """Unweighted scores, of shape (n_queries, n_exemplars)."""
    sums = np.empty((queries.size, exemplars.size))
    rows = space.cost_rows(queries)
    width = max(64, TILE_PAIRS // queries.size)
    for start in range(0, exemplars.size, width):
        part = exemplars.take(slice(start, start + width))
        tile = np.zeros((queries.size, part.size))
        for (table, of_query), symbols in zip(rows, part.symbols.T, strict=True):
            tile += table.take(symbols, axis=1).take(of_query, axis=0)
        space.add_numeric_costs(tile, queries.numbers[:, None], part.numbers)
        sums[:, start : start + width] = tile
    return sums


def _blocks(start: int, stop: int, n_exemplars: int) -> Iterator[slice]:
    size = max(1, min(256, BLOCK_PAIRS // n_exemplars))
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def nearest(
    space: Space, queries: Points, exemplars: Points, weights: Floats, k: int
) -> Iterator[Candidates]:
    for block in _blocks(0, queries.size, exemplars.size):
        scores = cost_sums(space, queries.take(block), exemplars)
        scores *= weights
        kth = scores.min(axis=1) if k == 1 else np.partition(scores, k - 1, axis=1)[:, k - 1]
        cells = np.flatnonzero(scores <= reach(kth, space.ties)[:, None])
        query, exemplar = np.divmod(cells, exemplars.size)
        yield in_order(np.arange(block.start, block.stop), query, exemplar, scores.take(cells))


def in_order(rows: Ints, queries: Ints, exemplars: Ints, scores: Floats) -> Candidates:
    """Sort each query's entries. Only the queries that are out of order pay for it."""
    later = (scores[1:] > scores[:-1]) | (scores[1:] == scores[:-1]) & (
        exemplars[1:] > exemplars[:-1]
    )
    unsorted = np.zeros(len(rows), bool)
    unsorted[queries[1:][~later & (queries[1:] == queries[:-1])]] = True
    at = np.flatnonzero(unsorted[queries])
    order = at[np.lexsort((exemplars[at], scores[at], queries[at]))]
    exemplars[at], scores[at] = exemplars[order], scores[order]
    return Candidates(rows, queries, exemplars, scores)


def store_in_order(space: Space, points: Points, ledger: Ledger, start: int) -> Iterator[int]:
    """Run the training pass from exemplar `start` on, yielding how far it has come."""
    for block in _blocks(start, points.size, points.size):
        sums = cost_sums(space, points.take(block), points.take(slice(block.stop)))
        for record, row in enumerate(sums, block.start):
            scores = row[:record] * ledger.weights[:record]
            earliest = np.argmax(scores <= reach(scores.min(), space.ties))
            count_prediction(ledger, record, int(earliest))
        yield block.stop
