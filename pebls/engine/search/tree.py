"""The tree search: open the most promising child first, and skip any whose bound is too far.

It wins where a few features decide, as it then looks at a few dozen exemplars a query.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.hits import Hits, collect, no_hits, offer
from pebls.engine.search.scoring import score
from pebls.engine.search.space import Candidates, Pairs, Points, Space
from pebls.engine.search.tree_building import CHILDREN, Nodes, build, tables_of, weigh
from pebls.engine.search.vectors import (
    aligned_zeros,
    converted,
    least_lane,
    load,
    prefetch,
    store,
    where,
    zeros,
)

_SAFETY = 1 - 1e-12
"""Bounds are shrunk by this, so that rounding can never lift one above a true score."""
_LARGEST = 1e308
TURNS = 8


class Trails(NamedTuple):
    """Several searches under way, which take turns so that each waits for memory while the others
    work. For each: its query, its depth, and the exemplars to score next, if any; and at each
    depth the node, and the bounds of its children not yet opened.
    """

    queries: Ints
    depths: Ints
    leaves: Ints
    nodes: Ints
    bounds: Floats
    scores: Floats


@inner
def _numeric_bounds(pairs: Pairs, nodes: Nodes, query: int, node: int, f: int) -> Any:
    """The least that one numeric feature can cost against each child."""
    number, at = pairs.query_numbers[index(query), index(f)], (node * len(pairs.factors) + f) * 2
    low, high = (
        load(nodes.ranges, at * CHILDREN, CHILDREN),
        load(nodes.ranges, (at + 1) * CHILDREN, CHILDREN),
    )
    factor, spread = pairs.factors[index(f)], pairs.spreads[index(f)]
    gaps = max(max(low - number, (high - number) * -1.0), 0.0) * factor
    if np.isnan(number) or factor == 0:
        gaps = zeros(np.float64, CHILDREN) + spread
    elif nodes.incomplete[index(f)]:  # a missing number lies at the spread from anything
        gaps = min(gaps, spread)
    return gaps if pairs.power == 1 else gaps * gaps if pairs.power == 2 else gaps**pairs.power


@inner
def _bounds(pairs: Pairs, rows: Ints, nodes: Nodes, query: int, node: int) -> Any:
    """The least score below each child of a node."""
    sums = zeros(np.uint16, CHILDREN)
    for c in range(index(rows.shape[1])):
        row = node * nodes.least.shape[1] + rows[index(query), c]
        sums = sums + load(nodes.least, row * CHILDREN, CHILDREN)
    costs = converted(sums, np.float64) * nodes.unit
    for f in range(len(pairs.factors)):
        costs = costs + _numeric_bounds(pairs, nodes, query, node, f)
    weights = load(nodes.weights, node * CHILDREN, CHILDREN)
    return where(weights == np.inf, np.inf, min(costs * weights * _SAFETY, _LARGEST))


@inner
def _fetch_node(rows: Ints, nodes: Nodes, query: int, node: int) -> None:
    for c in range(index(rows.shape[1])):
        prefetch(nodes.least, (node * nodes.least.shape[1] + rows[index(query), c]) * CHILDREN)
    for f in range(nodes.ranges.shape[1]):
        for at in range(0, 2 * CHILDREN, 8):
            prefetch(nodes.ranges, (node * nodes.ranges.shape[1] + f) * 2 * CHILDREN + at)
    for at in range(0, CHILDREN, 8):
        prefetch(nodes.weights, node * CHILDREN + at)
    for at in range(0, CHILDREN, 16):
        prefetch(nodes.children, node * CHILDREN + at)
        prefetch(nodes.edges, node * (CHILDREN + 1) + at + 8)


@inner
def _fetch_exemplars(pairs: Pairs, order: Ints, start: int, stop: int) -> None:
    """The first, the middle and the last mostly cover all that a leaf holds."""
    for exemplar in (np.int64(start), (start + stop) // 2, stop - 1):
        prefetch(pairs.symbols, exemplar * pairs.symbols.shape[1])
        prefetch(pairs.numbers, exemplar * pairs.numbers.shape[1])
        prefetch(pairs.weights, exemplar)
        prefetch(order, exemplar)


@inner
def _score_leaf(
    pairs: Pairs, order: Ints, hits: Hits, scores: Floats, query: int, start: int, stop: int
) -> None:
    """Offer the nearest first, which mostly leaves the others past the limit."""
    nearest, least = 0, np.inf
    for at in range(stop - start):
        value = scores[index(at)] = score(pairs, query, start + at)
        nearest, least = (at, value) if value < least else (nearest, least)
    if least <= hits.limits[index(query)]:
        for step in range(stop - start):
            at = nearest if step == 0 else 0 if step == nearest else step
            if scores[index(at)] <= hits.limits[index(query)]:
                offer(hits, query, order[index(start + at)], scores[index(at)], hits.k)


@inner
def _next_child(trails: Trails, turn: Any, limit: float) -> int:
    """Take the nearest child left, climbing to the deepest node that has one within the limit."""
    for depth in range(trails.depths[turn], -1, -1):
        at = (np.int64(turn) * trails.bounds.shape[1] + depth) * CHILDREN
        child = least_lane(load(trails.bounds, at, CHILDREN))
        if trails.bounds[turn, index(depth), index(child)] * _SAFETY <= min(limit, _LARGEST):
            trails.bounds[turn, index(depth), index(child)] = np.inf
            trails.depths[turn] = depth
            return child
    return -1


@kernel
def _descend(
    pairs: Pairs, rows: Ints, nodes: Nodes, order: Ints, hits: Hits, trails: Trails
) -> tuple[int, int]:
    """Search for every query. Returns how many nodes and how many exemplars that took."""
    opened = scored = finished = 0
    n_queries, turn = len(hits.limits), index(0)
    while finished < n_queries:
        turn = (turn + index(1)) % index(TURNS)
        query, depth = trails.queries[turn], index(trails.depths[turn])
        if query >= n_queries:
            continue
        start, stop = trails.leaves[turn, 0], trails.leaves[turn, 1]
        if start == stop:
            bounds = _bounds(pairs, rows, nodes, query, trails.nodes[turn, depth])
            store(
                trails.bounds,
                (turn * index(trails.bounds.shape[1]) + depth) * index(CHILDREN),
                bounds,
            )
            opened += 1
        else:
            _score_leaf(pairs, order, hits, trails.scores, query, start, stop)
        scored += stop - start
        trails.leaves[turn, 1] = start
        child = _next_child(trails, turn, hits.limits[index(query)])
        if child < 0:
            trails.queries[turn], trails.depths[turn] = finished + TURNS, 0
            finished += 1
            continue
        depth = index(trails.depths[turn])
        node, c = index(trails.nodes[turn, depth]), index(child)
        if nodes.children[node, c]:
            trails.depths[turn] += 1
            trails.nodes[turn, depth + index(1)] = nodes.children[node, c]
            _fetch_node(rows, nodes, query, nodes.children[node, c])
        else:
            trails.leaves[turn, 0] = nodes.edges[node, c]
            trails.leaves[turn, 1] = nodes.edges[node, c + index(1)]
            _fetch_exemplars(pairs, order, trails.leaves[turn, 0], trails.leaves[turn, 1])
    return opened, scored


class Tree:
    def __init__(self, space: Space, exemplars: Points, weights: Floats) -> None:
        self.space, self.tables = space, tables_of(space)
        self.order, self.exemplars, self.nodes = build(self.tables, exemplars)
        self.reweigh(weights)
        # Nodes are numbered a level at a time, so the last one is among the deepest.
        children, parents = self.nodes.children, np.zeros(len(self.nodes.children), np.int64)
        parents[children[children > 0]] = np.nonzero(children)[0]
        self.largest_leaf = int(np.diff(self.nodes.edges)[children == 0].max(initial=1))
        self.depth, node = 1, len(parents) - 1
        while node:
            self.depth, node = self.depth + 1, parents[node]

    def reweigh(self, weights: Floats) -> None:
        """Exemplars past the end of `weights` drop out: they score NaN, which no limit admits."""
        self.weights = np.append(weights, np.nan).take(self.order, mode="clip")
        weigh(self.nodes, self.weights)

    def _search(self, queries: Points, hits: Hits) -> tuple[int, int]:
        tables, symbols = self.tables, queries.symbols.astype(np.uint32)
        starts = symbols * tables.sizes.astype(np.uint32) + tables.starts.astype(np.uint32)
        pairs = self.space.pairs(tables.costs, starts, queries, self.exemplars, self.weights)
        trails = Trails(
            queries=np.arange(TURNS),
            depths=np.zeros(TURNS, np.int64),
            leaves=np.zeros((TURNS, 2), np.int64),
            nodes=np.zeros((TURNS, self.depth), np.int64),
            bounds=aligned_zeros((TURNS, self.depth, CHILDREN), np.float64),
            scores=np.empty(self.largest_leaf),
        )
        rows = symbols + tables.first_rows.astype(np.uint32)
        return _descend(pairs, rows, self.nodes, self.order, hits, trails)

    def nearest(self, queries: Points, k: int) -> Iterator[Candidates]:
        def search(rows: Ints, hits: Hits) -> None:
            self._search(queries if len(rows) == queries.size else queries.take(rows), hits)

        return collect(search, queries.size, k, self.space.ties)

    def effort(self, queries: Points, k: int) -> tuple[float, float]:
        """The nodes that a query opens and the exemplars that it scores, on average."""
        opened, scored = self._search(queries, no_hits(queries.size, k, 1, self.space.ties))
        return opened / queries.size, scored / queries.size
