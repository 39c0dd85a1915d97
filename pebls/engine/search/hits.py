"""Scoring one pair, and keeping each query's best so far. Shared by the scan and the tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pebls.engine import rules
from pebls.engine.records import Floats, Ints
from pebls.engine.rules import Ties
from pebls.engine.search.compiler import inner, kernel
from pebls.engine.search.space import Candidates, Pairs

MOST_HITS = 4_000_000
"""Room for hits in one round, over all its queries."""

reach = inner(rules.reach)
# Unsigned indices spare numba its test for negative ones.
index = np.uint64


class Hits(NamedTuple):
    """For each query: a max-heap of its k best scores, the limit that they set, and its hits.

    `lost` is the least score that found no room.
    """

    best: Floats
    limits: Floats
    exemplars: Ints
    scores: Floats
    counts: Ints
    lost: Floats
    ties: Ties


@partial(inner, fastmath={"reassoc"})
def _numeric_costs(pairs: Pairs, query: int, exemplar: int) -> float:
    """`NumericCosts.of_gaps`, summed in any order. numpy works out the final figure."""
    total = 0.0
    q, e = index(query), index(exemplar)
    if pairs.power == 1 or pairs.power == 2:
        for f in range(index(len(pairs.factors))):
            gap = abs(pairs.query_numbers[q, f] - pairs.numbers[e, f]) * pairs.factors[f]
            spread = pairs.spreads[f]
            gap = spread if np.isnan(gap) else gap
            total += gap * gap if pairs.power == 2 else gap
    else:
        for f in range(index(len(pairs.factors))):
            gap = abs(pairs.query_numbers[q, f] - pairs.numbers[e, f]) * pairs.factors[f]
            total += (pairs.spreads[f] if np.isnan(gap) else gap) ** pairs.power
    return total


@inner
def nominal_costs(pairs: Pairs, query: int, exemplar: int) -> float:
    total = 0.0
    q, e = index(query), index(exemplar)
    for c in range(index(pairs.symbols.shape[1])):
        total += pairs.costs[index(pairs.starts[q, c]) + index(pairs.symbols[e, c])]
    return total


@inner
def score(pairs: Pairs, query: int, exemplar: int) -> float:
    total = nominal_costs(pairs, query, exemplar)
    if len(pairs.factors):
        total += _numeric_costs(pairs, query, exemplar)
    return float(total * pairs.weights[index(exemplar)])


@inner
def _drop_far(hits: Hits, query: int) -> None:
    kept = 0
    for slot in range(hits.counts[query]):
        hits.exemplars[query, kept] = hits.exemplars[query, slot]
        value = hits.scores[query, slot]
        hits.scores[query, kept] = value
        kept += value <= hits.limits[query]
    hits.counts[query] = kept


@inner
def offer(hits: Hits, query: int, exemplar: int, value: float) -> None:
    """Take in an exemplar whose score is within the query's limit."""
    k, room = hits.best.shape[1], hits.scores.shape[1]
    nearer = value < hits.best[query, 0]
    if nearer:
        parent, child = 0, 1
        while child < k:
            child += child + 1 < k and hits.best[query, child + 1] > hits.best[query, child]
            if hits.best[query, child] <= value:
                break
            hits.best[query, parent] = hits.best[query, child]
            parent, child = child, 2 * child + 1
        hits.best[query, parent] = value
        hits.limits[query] = reach(hits.best[query, 0], hits.ties)
    # Once ties have filled the room, only a nearer hit can free any of it.
    if hits.counts[query] == room and (nearer or hits.lost[query] > hits.limits[query]):
        _drop_far(hits, query)
    if hits.counts[query] == room:
        hits.lost[query] = min(hits.lost[query], value)
    else:
        hits.exemplars[query, hits.counts[query]] = exemplar
        hits.scores[query, hits.counts[query]] = value
        hits.counts[query] += 1


@kernel
def _gather(hits: Hits, done: Ints, queries: Ints, exemplars: Ints, scores: Floats) -> int:
    """List the hits of the `done` queries, each query's by score and exemplar (Shell sort)."""
    end = 0
    for number in range(len(done)):
        query, start = done[number], end
        for slot in range(hits.counts[query]):
            if hits.scores[query, slot] <= hits.limits[query]:
                queries[end], exemplars[end] = number, hits.exemplars[query, slot]
                scores[end] = hits.scores[query, slot]
                end += 1
        step = end - start
        while step > 1:
            step = step // 3 + 1 if step > 12 else 1
            for last in range(start + step, end):
                value, exemplar, at = scores[last], exemplars[last], last
                while at - step >= start and (
                    scores[at - step] > value
                    or (scores[at - step] == value and exemplars[at - step] > exemplar)
                ):
                    scores[at], exemplars[at] = scores[at - step], exemplars[at - step]
                    at -= step
                scores[at], exemplars[at] = value, exemplar
    return end


def no_hits(n_queries: int, k: int, room: int, ties: Ties) -> Hits:
    return Hits(
        best=np.full((n_queries, k), np.inf),
        limits=np.full(n_queries, np.inf),
        exemplars=np.empty((n_queries, room), np.int32),
        scores=np.empty((n_queries, room)),
        counts=np.zeros(n_queries, np.int64),
        lost=np.full(n_queries, np.inf),
        ties=ties,
    )


def collect(
    search: Callable[[Ints, Hits], None], n_queries: int, k: int, ties: Ties
) -> Iterator[Candidates]:
    """Run `search(rows, hits)` over all queries, and again with more room where ties overflow."""
    # Twice the tolerance, as numpy may round the final scores differently.
    ties = Ties(ties.growth**2, 2 * ties.floor)
    waiting, room = np.arange(n_queries), 2 * k + 14
    while len(waiting):
        crowded = []
        for rows in np.array_split(
            waiting, min(len(waiting), len(waiting) * room // MOST_HITS + 1)
        ):
            hits = no_hits(len(rows), k, room, ties)
            search(rows, hits)
            overflowed = (hits.lost <= hits.limits) & np.isfinite(hits.lost)
            crowded.append(rows[overflowed])
            done = np.flatnonzero(~overflowed)
            most = int(hits.counts[done].sum())
            found = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
            end = _gather(hits, done, *found)
            if len(done):
                yield Candidates(rows[done], found[0][:end], found[1][:end], found[2][:end])
        waiting, room = np.concatenate(crowded), room * 16
