"""Keeping each query's best so far, in every compiled search."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pebls.engine import rules
from pebls.engine.records import Floats, Ints
from pebls.engine.rules import Ties
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.space import Candidates
from pebls.engine.search.vectors import load, store, where

MOST_HITS = 4_000_000
"""Room for hits in one round, over all its queries."""
_STRIDE = 8
_NOBODY = 2**31 - 1

reach = inner(rules.reach)


class Hits(NamedTuple):
    """For each query: its k best so far, the limit that they set, and those tied with the k-th.

    Columns 1 to k of `scores` and `exemplars` hold the best, by score and then exemplar. The tied
    ones are in no order, and `lost` is the least score that found no room among them.
    """

    k: int
    scores: Floats
    exemplars: Ints
    n_best: Ints
    limits: Floats
    tied_scores: Floats
    tied_exemplars: Ints
    n_tied: Ints
    lost: Floats
    ties: Ties


@inner
def _insert(hits: Hits, query: int, exemplar: int, value: float) -> None:
    """Move the farther ones up a place. With no branch to mispredict, this beats a heap."""
    row, held = query * hits.scores.shape[1], min(hits.n_best[index(query)], hits.k - 1)
    hits.n_best[index(query)] = held + 1
    for at in range(row + 1 + (held & -_STRIDE), row, -_STRIDE):
        scores, exemplars = load(hits.scores, at, _STRIDE), load(hits.exemplars, at, _STRIDE)
        leaves = (scores > value) | (scores == value) & (exemplars > exemplar)
        scores, exemplars = where(leaves, value, scores), where(leaves, exemplar, exemplars)
        below, theirs = load(hits.scores, at - 1, _STRIDE), load(hits.exemplars, at - 1, _STRIDE)
        arrives = (below > value) | (below == value) & (theirs > exemplar)
        store(hits.scores, at, where(arrives, below, scores))
        store(hits.exemplars, at, where(arrives, theirs, exemplars))
        if held > 16 * _STRIDE and hits.scores[query, at - 1 - row] < value:
            break  # in a short row, the branch would cost more than it saves


@inner
def _drop_far(hits: Hits, query: int) -> None:
    kept = 0
    for slot in range(hits.n_tied[query]):
        hits.tied_exemplars[query, kept] = hits.tied_exemplars[query, slot]
        value = hits.tied_scores[query, slot]
        hits.tied_scores[query, kept] = value
        kept += value <= hits.limits[query]
    hits.n_tied[query] = kept


@inner
def offer(hits: Hits, query: int, exemplar: int, value: float, rank: int) -> None:
    """Take in an exemplar whose score is within the query's limit, which the best of that `rank`
    then sets. A rank below k is a guess."""
    q, k, room = index(query), index(hits.k), hits.tied_scores.shape[1]
    kth, last = hits.scores[q, k], hits.exemplars[q, k]
    if value < kth or (value == kth and exemplar < last):
        _insert(hits, query, exemplar, value)
        hits.limits[q] = min(hits.limits[q], reach(hits.scores[q, index(rank)], hits.ties))
        if kth > hits.limits[q]:  # and so are all that tied with it
            hits.n_tied[q] = 0
        value, exemplar = kth, last
    if value > hits.limits[q] or exemplar == _NOBODY:
        return
    if hits.n_tied[q] == room and hits.lost[q] > hits.limits[q]:
        _drop_far(hits, query)
    if hits.n_tied[q] == room:
        hits.lost[q] = min(hits.lost[q], value)
    else:
        slot = index(hits.n_tied[q])
        hits.tied_exemplars[q, slot], hits.tied_scores[q, slot] = exemplar, value
        hits.n_tied[q] += 1


@inner
def _shell_sort(exemplars: Ints, scores: Floats, start: int, end: int) -> None:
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


@kernel
def _gather(hits: Hits, done: Ints, queries: Ints, exemplars: Ints, scores: Floats) -> int:
    """List the hits of the `done` queries, each query's by score and exemplar."""
    end = 0
    for number in range(len(done)):
        query = done[number]
        for slot in range(1, hits.k + 1):
            queries[end], exemplars[end] = number, hits.exemplars[query, slot]
            scores[end] = hits.scores[query, slot]
            end += 1
        start = end
        for slot in range(hits.n_tied[query]):
            if hits.tied_scores[query, slot] <= hits.limits[query]:
                queries[end], exemplars[end] = number, hits.tied_exemplars[query, slot]
                scores[end] = hits.tied_scores[query, slot]
                end += 1
        _shell_sort(exemplars, scores, start, end)
    return end


def no_hits(n_queries: int, k: int, room: int, ties: Ties) -> Hits:
    """A start with `room` for so many tied ones."""
    scores = np.full((n_queries, 1 + k + -k % _STRIDE), np.inf)
    scores[:, 0] = -1
    return Hits(
        k=k,
        scores=scores,
        exemplars=np.full(scores.shape, _NOBODY, np.int32),
        n_best=np.zeros(n_queries, np.int64),
        limits=np.full(n_queries, np.inf),
        tied_scores=np.empty((n_queries, room)),
        tied_exemplars=np.empty((n_queries, room), np.int32),
        n_tied=np.zeros(n_queries, np.int64),
        lost=np.full(n_queries, np.inf),
        ties=ties,
    )


def collect(
    search: Callable[[Ints, Hits], None], n_queries: int, k: int, ties: Ties
) -> Iterator[Candidates]:
    """Run `search(rows, hits)` over all queries, and again with more room where ties overflow."""
    # Twice the tolerance, as numpy may round the final scores differently.
    ties = Ties(ties.growth**2, 2 * ties.floor)
    waiting, limits, room = np.arange(n_queries), np.full(n_queries, np.inf), 2 * k + 30
    while len(waiting):
        crowded, step = [], max(1, MOST_HITS // (k + room))
        for rows in (waiting[at : at + step] for at in range(0, len(waiting), step)):
            hits = no_hits(len(rows), k, room, ties)
            hits.limits[:] = limits[rows]
            search(rows, hits)
            limits[rows] = hits.limits
            overflowed = (hits.lost <= hits.limits) & np.isfinite(hits.lost)
            crowded.append(rows[overflowed])
            done = np.flatnonzero(~overflowed)
            most = k * len(done) + int(hits.n_tied[done].sum())
            found = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
            end = _gather(hits, done, *found)
            if len(done):
                yield Candidates(rows[done], found[0][:end], found[1][:end], found[2][:end])
        waiting, room = np.concatenate(crowded), room * 16
