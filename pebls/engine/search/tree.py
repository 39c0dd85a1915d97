"""The tree search: open the most promising child first, and skip any whose bound is too far.

It wins where a few features decide, as it then looks at a few dozen exemplars a query.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.search.compiler import inner, kernel
from pebls.engine.search.hits import Hits, collect, index, no_hits, offer, score
from pebls.engine.search.space import Candidates, Pairs, Points, Space
from pebls.engine.search.tree_building import CHILDREN, Nodes, build, tables_of

_SAFETY = 1 - 1e-12
"""Bounds are shrunk by this, so that rounding can never lift one above a true score."""


class Trail(NamedTuple):
    """The way down: at each depth the node, and the bounds of its children not yet opened.

    `bits` views `bounds` as integers, which sort as the bounds do. `sums` is scratch space.
    """

    nodes: Ints
    bounds: Floats
    bits: Ints
    sums: Ints


@inner
def _gap(nodes: Nodes, node: Any, f: int, child: int, number: float) -> float:
    return max(nodes.low[node, f, child] - number, number - nodes.high[node, f, child], 0.0)


@inner
def _add_gaps(
    pairs: Pairs, nodes: Nodes, bounds: Floats, q: Any, node: Any, d: Any, f: int
) -> None:
    """Add the least that one numeric feature can cost against each child."""
    number, factor, power = pairs.query_numbers[q, f], pairs.factors[f], pairs.power
    if np.isnan(number) or factor == 0:
        for child in range(index(CHILDREN)):
            bounds[d, child] += pairs.spreads[f] ** power
        return
    # A missing number lies at the spread from anything, which may be nearer than the range.
    most = pairs.spreads[f] if nodes.incomplete[f] else np.inf
    if power == 1 or power == 2:  # a loop of its own, as pow would keep it from being vectorised
        for child in range(index(CHILDREN)):
            gap = min(_gap(nodes, node, f, child, number) * factor, most)
            bounds[d, child] += gap * gap if power == 2 else gap
    else:
        for child in range(index(CHILDREN)):
            bounds[d, child] += min(_gap(nodes, node, f, child, number) * factor, most) ** power


@inner
def _bound_children(
    pairs: Pairs, rows: Ints, nodes: Nodes, trail: Trail, query: int, depth: int
) -> None:
    node, q, d = index(trail.nodes[depth]), index(query), index(depth)
    lanes = range(index(CHILDREN))
    for child in lanes:
        trail.sums[child] = 0
    for c in range(index(rows.shape[1])):
        row = index(rows[q, c])
        for child in lanes:
            trail.sums[child] += nodes.least[node, row, child]
    for child in lanes:
        trail.bounds[d, child] = trail.sums[child] * nodes.unit
    for f in range(index(len(pairs.factors))):
        _add_gaps(pairs, nodes, trail.bounds, q, node, d, f)
    for child in lanes:
        weight = nodes.weights[node, child]
        bound = min(trail.bounds[d, child] * weight * _SAFETY, 1e308)
        trail.bounds[d, child] = bound if weight < np.inf else np.inf


@kernel
def _descend(
    pairs: Pairs, rows: Ints, nodes: Nodes, order: Ints, hits: Hits, trail: Trail
) -> tuple[int, int]:
    """Search for every query. Returns how many nodes and how many exemplars that took."""
    opened = scored = 0
    for query in range(len(hits.limits)):
        depth, arrived = query * 0, True
        while depth >= 0:
            if arrived:
                _bound_children(pairs, rows, nodes, trail, query, depth)
                opened, arrived = opened + 1, False
            # With the child's number in the lowest bits, one vector minimum finds the nearest.
            nearest = np.int64(2**63 - 1)
            for lane in range(CHILDREN):
                nearest = min(nearest, trail.bits[index(depth), index(lane)] & -CHILDREN | lane)
            node, child = trail.nodes[depth], nearest % CHILDREN
            if trail.bounds[depth, child] > min(hits.limits[query], 1e308):
                depth -= 1
                continue
            trail.bounds[depth, child] = np.inf
            if nodes.children[node, child]:
                depth, arrived = depth + 1, True
                trail.nodes[depth] = nodes.children[node, child]
                continue
            for exemplar in range(nodes.edges[node, child], nodes.edges[node, child + 1]):
                value = score(pairs, query, exemplar)
                scored += 1
                if value <= hits.limits[query]:
                    offer(hits, query, order[exemplar], value)
    return opened, scored


class Tree:
    def __init__(self, space: Space, exemplars: Points, weights: Floats) -> None:
        self.space, self.tables = space, tables_of(space)
        self.order, self.exemplars, self.nodes = build(self.tables, exemplars, weights)
        self.weights = weights[self.order]
        # Nodes are numbered a level at a time, so the last one is among the deepest.
        children, parents = self.nodes.children, np.zeros(len(self.nodes.children), np.int64)
        parents[children[children > 0]] = np.nonzero(children)[0]
        self.depth, node = 1, len(parents) - 1
        while node:
            self.depth, node = self.depth + 1, parents[node]

    def _search(self, queries: Points, hits: Hits) -> tuple[int, int]:
        tables, symbols = self.tables, queries.symbols.astype(np.uint32)
        starts = symbols * tables.sizes.astype(np.uint32) + tables.starts.astype(np.uint32)
        pairs = self.space.pairs(tables.costs, starts, queries, self.exemplars, self.weights)
        bounds = np.empty((self.depth, CHILDREN))
        trail = Trail(
            np.zeros(self.depth, np.int64),
            bounds,
            bounds.view(np.int64),
            np.empty(CHILDREN, np.uint16),
        )
        return _descend(
            pairs,
            symbols + tables.first_rows.astype(np.uint32),
            self.nodes,
            self.order,
            hits,
            trail,
        )

    def nearest(self, queries: Points, k: int) -> Iterator[Candidates]:
        def search(rows: Ints, hits: Hits) -> None:
            self._search(queries if len(rows) == queries.size else queries.take(rows), hits)

        return collect(search, queries.size, k, self.space.ties)

    def effort(self, queries: Points, k: int) -> tuple[float, float]:
        """The nodes that a query opens and the exemplars that it scores, on average."""
        opened, scored = self._search(queries, no_hits(queries.size, k, 1, self.space.ties))
        return opened / queries.size, scored / queries.size
