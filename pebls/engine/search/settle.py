"""The training pass at scan speed.

Each batch of records is first shortlisted against the exemplars stored before it, on all threads.
It is then settled in order. An exemplar off the shortlist can win only if it is new or its weight
has fallen, so those are kept in *hot* tiles that each record scans too.
"""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from pebls.engine import rules
from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.rules import Ledger, Ties
from pebls.engine.search.bounds import WORD, Field, Layout, Rounded
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.copies import first_copies
from pebls.engine.search.hits import reach
from pebls.engine.search.routes import LANES
from pebls.engine.search.scan import ceiling_of, fixed_weight, lanes_within
from pebls.engine.search.scoring import score
from pebls.engine.search.shortlists import Shortlister, Shortlists
from pebls.engine.search.space import Pairs, Points, Space
from pebls.engine.search.sweeping import Sweeper
from pebls.engine.search.vectors import lowest_bit

LARGEST_BATCH = 8192
HOT_BYTES = 128_000_000
BINNED_NUMBERS = 32
"""With more numbers, on the grid, scoring the hot exemplars costs less than binning them."""

_count_prediction = inner(rules.count_prediction)


class Hot(NamedTuple):
    """Tiles of the new and the cheapened exemplars: `members` by lane, and `slots` by exemplar."""

    tiles: Ints
    members: Ints
    slots: Ints
    rounded: Rounded


class Repeats(NamedTuple):
    """A record that repeats an earlier one of the pass needs no search.

    It is at distance 0 from its `first` copy, and from that copy's neighbour if `at_zero`.
    """

    first: Ints
    at_zero: Bools


@inner
def _heat(hot: Hot, layout: Layout, n_hot: int, exemplar: int, weight: float) -> int:
    """Write an exemplar's lane at its present weight. Returns the new number of hot ones."""
    slot = hot.slots[exemplar]
    if not (slot < n_hot and hot.members[slot] == exemplar):
        slot = hot.slots[exemplar] = n_hot
        hot.members[slot] = exemplar
        n_hot += 1
    base = slot // LANES * LANES * len(layout.row_starts) + slot % LANES
    factor = fixed_weight(weight)
    for c in range(len(layout.n_symbols)):
        symbol = index(layout.symbols[exemplar, c])
        for row in range(layout.first_rows[c], layout.first_rows[c + 1]):
            bound = int(hot.rounded.bounds[index(layout.row_starts[index(row)]) + symbol])
            hot.tiles[index(base + row * LANES)] = min(bound * factor >> 8, hot.rounded.full)
    return n_hot


@inner
def _consider(
    pairs: Pairs,
    query: int,
    exemplar: int,
    ties: Ties,
    scores: Floats,
    seen: Ints,
    n_seen: int,
    limit: float,
) -> tuple[int, float]:
    value = score(pairs, query, exemplar)
    if value > limit:
        return n_seen, limit
    seen[n_seen], scores[exemplar] = exemplar, value
    return n_seen + 1, min(limit, reach(value, ties))


@inner
def _nearest(
    pairs: Pairs, layout: Layout, lists: Shortlists, hot: Hot, n_hot: int,
    query: int, n_old: int, ties: Ties, scores: Floats, seen: Ints,
) -> int:  # fmt: skip
    """The earliest exemplar that ties with the nearest, under the weights of this moment."""
    n_seen, limit = 0, np.inf
    for at in range(lists.starts[query], lists.ends[query]):
        exemplar = lists.exemplars[at]
        n_seen, limit = _consider(pairs, query, exemplar, ties, scores, seen, n_seen, limit)
    # Newest first: in sorted data, those are the nearest.
    for first in range((n_hot - 1) // LANES * LANES, -1, -LANES):
        base, ceiling = first * len(layout.row_starts), ceiling_of(limit, hot.rounded)
        masks = lanes_within(hot.tiles, base, layout.offsets, query, ceiling, hot.rounded.grouped)
        for word in range(LANES // WORD):
            mask = masks[word]
            while mask and first + word * WORD + lowest_bit(mask) < n_hot:
                exemplar = hot.members[first + word * WORD + lowest_bit(mask)]
                n_seen, limit = _consider(pairs, query, exemplar, ties, scores, seen, n_seen, limit)
                mask &= mask - index(1)
    if limit > lists.limits[query]:  # the whole shortlist has grown heavier
        for exemplar in range(n_old):
            n_seen, limit = _consider(pairs, query, exemplar, ties, scores, seen, n_seen, limit)
    earliest = len(scores)
    for at in range(n_seen):
        if scores[seen[at]] <= limit:
            earliest = min(earliest, seen[at])
    return earliest


@kernel
def _settle(
    pairs: Pairs, layout: Layout, lists: Shortlists, hot: Hot, ledger: Ledger, repeats: Repeats,
    span: tuple[int, int], ties: Ties, scores: Floats, seen: Ints,
) -> None:  # fmt: skip
    # A plain 0 would have numba compile the callees once more, for that literal.
    n_hot = query = span[0] * 0
    for record in range(span[0], span[1]):
        first = repeats.first[record]
        if first == record:
            neighbour = _nearest(
                pairs, layout, lists, hot, n_hot, query, span[0], ties, scores, seen
            )
            repeats.at_zero[record] = scores[neighbour] <= ties.floor
            query += 1
        else:
            neighbour = ledger.neighbours[first] if repeats.at_zero[first] else first
        before = ledger.weights[neighbour]
        _count_prediction(ledger, record, neighbour)
        if query < len(lists.limits):
            if ledger.weights[neighbour] < before:
                n_hot = _heat(hot, layout, n_hot, neighbour, ledger.weights[neighbour])
            n_hot = _heat(hot, layout, n_hot, record, ledger.weights[record])


def _repeats(points: Points, start: int) -> Repeats:
    first = np.arange(points.size)
    new = points.take(slice(start, None))
    # A missing number differs even from itself, so such a record is never at 0 from its copy.
    complete = ~np.isnan(new.numbers).any(axis=1)
    first[start:] = np.where(complete, start + first_copies(*new), first[start:])
    return Repeats(first, np.zeros(points.size, bool))


def store_in_order(space: Space, points: Points, ledger: Ledger, start: int) -> Iterator[int]:
    """Run the training pass from exemplar `start` on, yielding how far it has come."""
    sweeper = Sweeper(space, points)
    unbinned = sweeper.grid and space.n_numeric > BINNED_NUMBERS
    field = Field(space, points, binned=False) if unbinned else sweeper.field
    shortlister = Shortlister(sweeper)
    repeats = _repeats(points, start)
    slots, scores = np.zeros(points.size, np.int64), np.empty(points.size)
    seen = np.empty(2 * (points.size + LARGEST_BATCH), np.int64)
    size = min(LARGEST_BATCH, space.largest_batch)
    most_rows = np.minimum(space.sizes, size).sum() + len(field.intervals) * field.query_bins + 1
    size = max(1, min(size, HOT_BYTES // int(2 * most_rows * field.lane.itemsize)))
    while start < points.size:
        # A batch that is small beside the stored exemplars leaves most shortlists standing.
        stop = min(
            points.size,
            start + min(size, max(32, start // 6 if field.binned else 2 * isqrt(start))),
        )
        records = np.arange(start, stop)
        queries = points.take(records[repeats.first[start:stop] == records])
        lists = shortlister.lists_for(queries, ledger.weights[:start])
        batch = field.batch(queries, ledger.weights)
        limits = np.sort(lists.limits)
        rounded = batch.rounded(float(limits[len(limits) * 99 // 100]) if len(limits) else 1.0)
        n_lanes = 2 * len(records)
        hot = Hot(batch.tiles(n_lanes // LANES + 1), np.empty(n_lanes, np.int64), slots, rounded)
        span = start, stop
        _settle(
            batch.pairs, batch.layout, lists, hot, ledger, repeats, span, space.ties, scores, seen
        )
        start = stop
        yield stop
