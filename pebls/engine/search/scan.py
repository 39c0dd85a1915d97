"""The scan: bound every pair by adding rows of small integers, and score the few that survive."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.search.bounds import GROUP, WORD, Batch, Layout, Rounded
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.hits import Hits, offer
from pebls.engine.search.routes import LANES, Route
from pebls.engine.search.scoring import score
from pebls.engine.search.space import Pairs
from pebls.engine.search.vectors import (
    bits,
    converted,
    load,
    look_up,
    lowest_bit,
    prefetch,
    store,
    zeros,
)

BLOCK = 512
"""Queries whose surviving pairs are scored together, so that the processor can overlap them."""


class Scratch(NamedTuple):
    """One thread's working space. A pair is its query's place * LANES + its lane."""

    tile: Ints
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
def ceiling_of(limit: float, rounded: Rounded) -> int:
    """The largest sum of bounds that a score within `limit` can have."""
    scaled, most = limit * rounded.scale, 2**16 - 1 if rounded.grouped else rounded.full
    return int(scaled) if scaled < most else most


@inner
def _row_sum(tiles: Ints, base: int, offsets: Ints, query: int, first: int, count: int) -> Any:
    total = zeros(tiles.dtype, LANES)
    for c in range(count):
        total = total + load(tiles, base + offsets[index(query), index(first + c)], LANES)
    return total


@inner
def lanes_within(
    tiles: Ints, base: int, offsets: Ints, query: int, ceiling: int, grouped: bool
) -> tuple[Any, Any]:
    """One bit for each lane of the tile at `base` whose rows add up to `ceiling` at most."""
    width = offsets.shape[1]
    if not grouped:
        return bits(_row_sum(tiles, base, offsets, query, width * 0, width) <= ceiling)
    whole = width - width % GROUP
    total = converted(_row_sum(tiles, base, offsets, query, whole, width - whole), np.uint16)
    for first in range(0, whole, GROUP):
        total = total + converted(_row_sum(tiles, base, offsets, query, first, GROUP), np.uint16)
    return bits(total <= ceiling)


@inner
def _fill(tile: Ints, layout: Layout, bounds: Ints, first: int, count: int) -> None:
    for c in range(len(layout.n_symbols)):
        rows = range(layout.first_rows[c], layout.first_rows[c + 1])
        if layout.n_symbols[c] <= WORD:
            at = (first // LANES * len(layout.n_symbols) + c) * LANES + first % LANES
            for row in rows:
                entries = load(bounds, layout.row_starts[index(row)], WORD)
                for word in range(0, LANES, WORD):
                    # Loaded outside this loop, the picks would be looked up one by one.
                    picks = load(layout.picks, at + word, WORD)
                    store(tile, row * LANES + word, look_up(entries, picks))
        else:
            for row in rows:
                for lane in range(index(count)):
                    symbol = index(layout.symbols[index(first) + lane, index(c)])
                    tile[index(row * LANES) + lane] = bounds[index(layout.row_starts[row]) + symbol]


@inner
def _fetch(layout: Layout, tile: int) -> None:
    size = len(layout.n_symbols) * LANES
    for at in range(tile * size, (tile + 1) * size, WORD):
        prefetch(layout.picks, at)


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
def _survivors(
    layout: Layout, scratch: Scratch, queries: Ints, start: int, count: int, grouped: bool
) -> int:
    """List the pairs that pass their bounds, among a block of queries and `count` lanes."""
    masks, n_masks = scratch.masks, index(0)
    for at in range(index(start), index(min(start + BLOCK, len(queries)))):
        ceiling = scratch.ceilings[at]
        low, high = lanes_within(scratch.tile, 0, layout.offsets, queries[at], ceiling, grouped)
        masks[n_masks, 0], masks[n_masks, 1], masks[n_masks, 2] = low, high, at
        n_masks += index((low | high) != 0)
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
    route: Route,
    span: tuple[int, int],
    rounded: Rounded,
    scratch: Scratch,
) -> None:
    """Offer each of `queries` the exemplars whose bound is within its limit.

    `span` is the start and the stop, in places along the route.
    """
    for at in range(len(queries)):
        scratch.ceilings[at] = ceiling_of(hits.limits[queries[at]], rounded)
    for place in range(span[0], span[1], LANES):
        first = route.tiles[place // LANES] * LANES + place % LANES
        count = min(LANES, span[1] - place, len(pairs.weights) - first)
        if count <= 0:
            continue
        rank = route.ranks[place // LANES]
        _fill(scratch.tile, layout, rounded.bounds, first, count)
        _fetch(layout, route.tiles[min(place // LANES + 1, len(route.tiles) - 1)])
        _weigh(scratch.tile, pairs.weights, scratch.factors, first, count, rounded.full)
        for start in range(0, len(queries), BLOCK):
            n_pairs = _survivors(layout, scratch, queries, start, count, rounded.grouped)
            n_near = index(0)
            for i in range(index(n_pairs)):
                pair = scratch.pairs[i]
                query = queries[index(pair // LANES)]
                value = score(pairs, query, first + pair % LANES)
                scratch.pairs[n_near], scratch.scores[n_near] = pair, value
                n_near += index(value <= hits.limits[index(query)])
            for i in range(n_near):
                at, lane = divmod(scratch.pairs[i], LANES)
                if scratch.scores[i] <= hits.limits[queries[at]]:
                    offer(hits, queries[at], first + lane, scratch.scores[i], rank)
                    scratch.ceilings[at] = ceiling_of(hits.limits[queries[at]], rounded)


def _by_limit(limits: Floats) -> Iterator[Ints]:
    """Groups of queries that can share a scale: an outlier's would blur the bounds of the rest."""
    rest = np.arange(len(limits))
    while len(rest):
        sample = np.sort(limits[rest[:: len(rest) // 64 + 1]])
        within = limits[rest] <= 1.25 * sample[len(sample) * 9 // 10]
        yield rest[within]
        rest = rest[~within]


def _spans(first: int | None, stop: int) -> Iterator[tuple[int, int]]:
    """Each is four times the last. Only the first tile is ever split."""
    start, end = 0, first or stop
    while start < stop:
        end = end if end < LANES // 2 else LANES if start < LANES and first else end
        yield start, min(end, stop)
        start, end = end, 4 * end


def sweep(batch: Batch, hits: Hits, route: Route) -> None:
    """Scan in growing spans, so that each is rounded to suit the limits that the last one left."""
    scratch = Scratch(
        tile=batch.tiles(1),
        factors=np.zeros(LANES, np.uint32),
        ceilings=np.empty(len(hits.limits), np.uint16),
        masks=np.empty((BLOCK, 3), np.uint64),
        pairs=np.empty(BLOCK * LANES + 1, np.int64),
        scores=np.empty(BLOCK * LANES + 1),
    )
    first = int(route.ranks[0]) + 7 if np.isinf(hits.limits).any() else None
    for span in _spans(first, len(route.tiles) * LANES):
        for queries in _by_limit(hits.limits):
            rounded = batch.rounded(float(hits.limits[queries].max()))
            _scan(batch.pairs, batch.layout, hits, queries, route, span, rounded, scratch)
