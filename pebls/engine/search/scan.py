"""The scan: bound every pair by adding rows of small integers, and score the few that survive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.rules import reach
from pebls.engine.search.bounds import Batch, Field, Layout
from pebls.engine.search.compiler import inner, kernel
from pebls.engine.search.hits import Hits, collect, index, no_hits, offer, score
from pebls.engine.search.lanes import LANES, WORD, lanes_within, look_up_word, lowest_bit
from pebls.engine.search.space import Candidates, Pairs, Points

GUESS_FROM_K = 16
BLOCK = 512
"""Queries whose surviving pairs are scored together, so that the processor can overlap them."""


class Scratch(NamedTuple):
    """One thread's working space. A pair is its query's place * LANES + its lane."""

    tile: Ints
    picks: Ints
    factors: Ints
    ceilings: Ints
    masks: Ints
    pairs: Ints
    scores: Floats


@inner
def fixed_weight(weight: float) -> int:
    """A weight in 256ths, rounded down."""
    return int(min(weight, 255.0) * 256)


@inner
def ceiling_of(limit: float, scale: float, full: int) -> int:
    """The largest sum of bounds that a score within `limit` can have."""
    scaled = limit * scale
    return int(scaled) if scaled < full else full


@inner
def _fill(tile: Ints, layout: Layout, bounds: Ints, picks: Ints, first: int, count: int) -> None:
    for c in range(len(layout.n_symbols)):
        rows = range(layout.first_rows[c], layout.first_rows[c + 1])
        if layout.n_symbols[c] <= WORD:
            for lane in range(index(count)):
                picks[lane] = layout.symbols[index(first) + lane, index(c)]
            for row in rows:
                for word in range(0, LANES, WORD):
                    start = layout.row_starts[row]
                    look_up_word(tile, row * LANES + word, bounds, start, picks, word)
        else:
            for row in rows:
                for lane in range(index(count)):
                    symbol = index(layout.symbols[index(first) + lane, index(c)])
                    tile[index(row * LANES) + lane] = bounds[index(layout.row_starts[row]) + symbol]


@inner
def _weigh(tile: Ints, weights: Floats, factors: Ints, first: int, count: int, full: int) -> None:
    weighted = False
    for lane in range(count):
        factors[lane] = fixed_weight(weights[first + lane])
        weighted |= factors[lane] != 256
    if weighted:
        for row in range(len(tile) // LANES):
            for lane in range(index(LANES)):
                at = index(row * LANES) + lane
                product = np.uint32(np.uint32(tile[at]) * factors[lane]) >> np.uint32(8)
                tile[at] = min(np.uint32(product), np.uint32(full))


@inner
def _survivors(layout: Layout, scratch: Scratch, queries: Ints, start: int, count: int) -> int:
    """List the pairs that pass their bounds, among a block of queries and `count` lanes."""
    width, masks, n_masks = len(layout.n_symbols), scratch.masks, index(0)
    for at in range(index(start), index(min(start + BLOCK, len(queries)))):
        first = queries[at] * width
        low, high = lanes_within(
            scratch.tile, 0, layout.offsets, first, width, scratch.ceilings[at]
        )
        if low | high:
            masks[n_masks, 0], masks[n_masks, 1], masks[n_masks, 2] = low, high, at
            n_masks += index(1)
    n_pairs = 0
    for i in range(n_masks):
        low, high, origin = masks[i, 0], masks[i, 1], np.int64(masks[i, 2]) * LANES
        while low | high:
            # Selecting rather than branching: which word holds the next bit is a coin toss.
            lane = lowest_bit(low) if low else WORD + lowest_bit(high)
            low, high = low & (low - index(1)), high & (high - index(low == 0))
            scratch.pairs[index(n_pairs)] = origin + lane
            n_pairs += lane < count
    return n_pairs


@kernel
def _scan(
    pairs: Pairs,
    layout: Layout,
    hits: Hits,
    queries: Ints,
    span: tuple[int, int, int],
    scaled: tuple[Ints, float, int],
    scratch: Scratch,
) -> None:
    """Offer each of `queries` the exemplars whose bound is within its limit.

    `span` is the start, the stop, and the step from one tile to the next.
    """
    bounds, scale, full = scaled
    for at in range(len(queries)):
        scratch.ceilings[at] = ceiling_of(hits.limits[queries[at]], scale, full)
    for first in range(span[0], span[1], span[2] * LANES):
        count = min(LANES, span[1] - first)
        _fill(scratch.tile, layout, bounds, scratch.picks, first, count)
        _weigh(scratch.tile, pairs.weights, scratch.factors, first, count, full)
        for start in range(0, len(queries), BLOCK):
            n_pairs, n_near = _survivors(layout, scratch, queries, start, count), index(0)
            for i in range(index(n_pairs)):
                pair = scratch.pairs[i]
                query = queries[index(pair // LANES)]
                value = score(pairs, query, first + pair % LANES)
                scratch.pairs[n_near], scratch.scores[n_near] = pair, value
                n_near += index(value <= hits.limits[index(query)])
            for i in range(n_near):
                at, lane = divmod(scratch.pairs[i], LANES)
                if scratch.scores[i] <= hits.limits[queries[at]]:
                    offer(hits, queries[at], first + lane, scratch.scores[i])
                    scratch.ceilings[at] = ceiling_of(hits.limits[queries[at]], scale, full)


def _by_limit(limits: Floats) -> Iterator[Ints]:
    """Groups of queries that can share a scale: an outlier's would blur the bounds of the rest."""
    rest = np.arange(len(limits))
    while len(rest):
        sample = np.sort(limits[rest[:: len(rest) // 64 + 1]])
        within = limits[rest] <= 1.25 * sample[len(sample) * 9 // 10]
        yield rest[within]
        rest = rest[~within]


def _scan_batch(batch: Batch, hits: Hits, stop: int, step: int = 1) -> None:
    """Scan in growing spans, so that each is rounded to suit the limits that the last one left."""
    scratch = Scratch(
        tile=batch.tiles(1),
        picks=np.zeros(LANES, batch.lane),
        factors=np.zeros(LANES, np.uint32),
        ceilings=np.empty(len(hits.limits), batch.lane),
        masks=np.empty((BLOCK, 3), np.uint64),
        pairs=np.empty(BLOCK * LANES + 1, np.int64),
        scores=np.empty(BLOCK * LANES + 1),
    )
    start, end = 0, hits.best.shape[1] + 7 if np.isinf(hits.limits).any() else stop // 2 + 1
    while start < stop:
        span = start, min(end, stop), step
        for queries in _by_limit(hits.limits):
            bounds, scale = batch.bounds(float(hits.limits[queries].max()))
            scaled = bounds, scale, batch.full
            _scan(batch.pairs, batch.layout, hits, queries, span, scaled, scratch)
        start, end = end, end * 4 if end < LANES else max(end * 4, step * LANES * 4)


def _scan_from_guess(batch: Batch, hits: Hits, stop: int) -> None:
    """Guess each query's limit from a sample of the tiles, which saves most of the near misses.

    The guess is generous. Where it still holds fewer than k, the query is scanned without one.
    """
    n_queries, k = hits.best.shape
    step = min(k // 2, stop // (16 * LANES))
    trial = no_hits(n_queries, int(k / step + 2.2 * (k / step) ** 0.5 + 1), 1, hits.ties)
    _scan_batch(batch, trial, stop, step)
    hits.best[:] = trial.limits[:, None]
    hits.limits[:] = reach(trial.limits, hits.ties)
    _scan_batch(batch, hits, stop)
    if len(short := np.flatnonzero(hits.best[:, 0] == trial.limits)):
        again = no_hits(len(short), k, hits.scores.shape[1], hits.ties)
        _scan_batch(batch.take(short), again, stop)
        for ours, theirs in zip(hits[:-1], again[:-1], strict=True):
            ours[short] = theirs


def nearest(field: Field, queries: Points, weights: Floats, k: int) -> Iterator[Candidates]:
    """Search the first `len(weights)` exemplars."""
    batch = field.batch(queries, weights)

    def search(rows: Ints, hits: Hits) -> None:
        scan = (
            _scan_from_guess
            if k >= GUESS_FROM_K and len(weights) >= 64 * max(LANES, k)
            else _scan_batch
        )
        scan(batch if len(rows) == queries.size else batch.take(rows), hits, len(weights))

    return collect(search, queries.size, k, field.space.ties)
