"""Building the tree: exemplars that are alike end up side by side, in nodes of 32 children.

A node keeps, for each child, the least that each query symbol can cost against any exemplar
below, the range of each number, and the least weight.
"""

from typing import NamedTuple

import numpy as np

from pebls.engine.numbers import incomplete
from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.space import Points, Space
from pebls.engine.search.vectors import aligned_zeros, prefetch

CHILDREN = 32
LEAF = 16
"""A child with more exemplars than this is a node."""
FULL_NODE = 192
"""What a lowest node should hold, which makes leaves of about five."""
SAMPLE = 32


class Tables(NamedTuple):
    """Every column's whole table: a against b costs `costs[starts[c] + a * sizes[c] + b]`."""

    costs: Floats
    starts: Ints
    sizes: Ints
    first_rows: Ints
    factors: Floats
    power: float


class Nodes(NamedTuple):
    """Child i of a node holds exemplars `edges[node, i]` to `edges[node, i + 1]`, in tree order.

    `children` is its own node, or 0 for a leaf. `least` has shape (n_nodes, n_rows, 32), in units
    of `unit`; `ranges` has shape (n_nodes, n_numeric, 2, 32), the least number and the greatest.
    An absent child weighs inf. `incomplete` marks the numeric features that some exemplar lacks.
    """

    edges: Ints
    children: Ints
    least: Ints
    ranges: Floats
    weights: Floats
    incomplete: Bools
    unit: float


def tables_of(space: Space) -> Tables:
    factors, power = space.numeric.factors, space.numeric.power
    return Tables(space.tables, space.table_starts, space.sizes, space.first_rows, factors, power)


@inner
def _cost(tables: Tables, points: Points, c: int, a: int, b: int) -> float:
    """How far apart two exemplars are in one column or number. It only guides the splitting."""
    if c < len(tables.sizes):
        at = tables.starts[c] + points.symbols[a, c] * tables.sizes[c] + points.symbols[b, c]
        return tables.costs[index(at)]
    f = c - len(tables.sizes)
    gap = abs(points.numbers[a, f] - points.numbers[b, f]) * tables.factors[f]
    return 0.0 if np.isnan(gap) else gap if tables.power < 1.5 else gap * gap


@inner
def _farthest(tables: Tables, points: Points, c: int, sample: Ints, size: int, origin: int) -> int:
    farthest, most = origin, 0.0
    for i in range(size):
        cost = _cost(tables, points, c, origin, sample[i])
        if cost > most:
            farthest, most = sample[i], cost
    return farthest


@inner
def _side(tables: Tables, points: Points, c: int, a: int, b: int, exemplar: int) -> float:
    """Where an exemplar lies on the way from a to b."""
    if c >= len(tables.sizes):
        return points.numbers[exemplar, c - len(tables.sizes)]
    return _cost(tables, points, c, a, exemplar) - _cost(tables, points, c, b, exemplar)


@inner
def _split(tables: Tables, points: Points, order: Ints, start: int, stop: int, sample: Ints) -> int:
    """Part a range in two along the column in which a sample of it differs most."""
    size = min(SAMPLE, stop - start)
    for i in range(size):
        sample[i] = order[start + i * (stop - start) // size]
    column, widest = 0, 0.0
    for c in range(len(tables.sizes) + len(tables.factors)):
        spread = _cost(tables, points, c, sample[0], sample[size - 1])
        for i in range(1, size):
            spread += _cost(tables, points, c, sample[i - 1], sample[i])
        if spread > widest:
            column, widest = c, spread
    a = _farthest(tables, points, column, sample, size, sample[0])
    b = _farthest(tables, points, column, sample, size, a)
    total, known = 0.0, 0
    for i in range(size):
        side = _side(tables, points, column, a, b, sample[i])
        if not np.isnan(side):
            total, known = total + side, known + 1
    middle, cut, n_columns = total / known, start, len(tables.sizes)
    for i in range(start, stop):
        ahead = order[min(i + 24, stop - 1)]
        prefetch(points.numbers, ahead * points.numbers.shape[1] + max(column - n_columns, 0))
        prefetch(points.symbols, ahead * n_columns + min(column, n_columns))
        exemplar = order[i]
        order[i], order[cut] = order[cut], exemplar
        cut += _side(tables, points, column, a, b, exemplar) < middle
    return cut if start < cut < stop else (start + stop) // 2


@kernel
def _partition(
    tables: Tables, points: Points, order: Ints, edges: Ints, children: Ints, sample: Ints
) -> int:
    """Fill in `edges` and `children`, a level at a time. Returns the number of nodes."""
    edges[0, 0], edges[0, 1], node, n_nodes = 0, len(order), 0, 1
    while node < n_nodes:
        size, target, parts = edges[node, 1] - edges[node, 0], FULL_NODE, 1
        # Parts as large as a full node can hold keep the lower levels full, and so the tree small.
        while target * CHILDREN < size:
            target *= CHILDREN
        target = target if size > FULL_NODE else 2
        while parts < CHILDREN:
            largest = 0
            for i in range(parts):
                if (
                    edges[node, i + 1] - edges[node, i]
                    > edges[node, largest + 1] - edges[node, largest]
                ):
                    largest = i
            start, stop = edges[node, largest], edges[node, largest + 1]
            if stop - start <= target:
                break
            for i in range(parts, largest, -1):
                edges[node, i + 1] = edges[node, i]
            edges[node, largest + 1] = _split(tables, points, order, start, stop, sample)
            parts += 1
        for i in range(CHILDREN):
            edges[node, i + 1] = edges[node, min(i + 1, parts)]
            if edges[node, i + 1] - edges[node, i] > LEAF and n_nodes < len(edges):
                edges[n_nodes, 0], edges[n_nodes, 1] = edges[node, i], edges[node, i + 1]
                children[node, i] = n_nodes
                n_nodes += 1
        node += 1
    return n_nodes


@inner
def _bound_symbols(
    tables: Tables,
    rounded: Ints,
    symbols: Ints,
    nodes: Nodes,
    node: int,
    child: int,
    seen: Ints,
    least: Ints,
) -> None:
    start, stop = nodes.edges[node, child], nodes.edges[node, child + 1]
    for c in range(len(tables.sizes)):
        size, first_row = index(tables.sizes[c]), index(tables.first_rows[c])
        for row in range(size):
            least[row], seen[row] = 65535, 0
        for exemplar in range(start, stop):
            symbol = index(symbols[exemplar, c])
            if not seen[symbol]:
                seen[symbol], at = 1, index(tables.starts[c]) + symbol * size
                for row in range(size):
                    least[row] = min(least[row], rounded[at + row])
        for row in range(size):
            nodes.least[index(node), first_row + row, index(child)] = least[row]


@kernel
def _bound(
    tables: Tables,
    rounded: Ints,
    points: Points,
    nodes: Nodes,
    seen: Ints,
    least: Ints,
) -> None:
    for node in range(len(nodes.edges)):
        for child in range(CHILDREN):
            start, stop = nodes.edges[node, child], nodes.edges[node, child + 1]
            if start == stop:
                break
            _bound_symbols(tables, rounded, points.symbols, nodes, node, child, seen, least)
            for f in range(len(tables.factors)):
                low, high = np.inf, -np.inf
                for exemplar in range(start, stop):
                    number = points.numbers[exemplar, f]
                    if not np.isnan(number):
                        low, high = min(low, number), max(high, number)
                nodes.ranges[node, f, 0, child], nodes.ranges[node, f, 1, child] = low, high


@kernel
def weigh(nodes: Nodes, weights: Floats) -> None:
    """Fill in the least weight below each child, from the leaves up. NaN counts for nothing."""
    for node in range(len(nodes.edges) - 1, -1, -1):
        for child in range(CHILDREN):
            below, least = nodes.children[node, child], np.inf
            if below:
                for lane in range(CHILDREN):
                    least = min(least, nodes.weights[below, lane])
            else:
                for exemplar in range(nodes.edges[node, child], nodes.edges[node, child + 1]):
                    least = weights[exemplar] if weights[exemplar] < least else least
            nodes.weights[node, child] = least


def build(tables: Tables, points: Points) -> tuple[Ints, Points, Nodes]:
    """The tree's order of the exemplars, the exemplars in that order, and the unweighed nodes."""
    order, most_nodes = np.arange(points.size), points.size // (FULL_NODE // 4) + CHILDREN
    edges = np.zeros((most_nodes, CHILDREN + 1), np.int32)
    children = np.zeros((most_nodes, CHILDREN), np.int32)
    n_nodes = _partition(tables, points, order, edges, children, np.zeros(SAMPLE, np.int64))
    square = [
        tables.costs[s : s + n * n].reshape(n, n)
        for s, n in zip(tables.starts, tables.sizes, strict=True)
    ]
    # Even the largest sum of costs fits in 16 bits. The tables turn to lead with the exemplar.
    unit = sum(table.max() for table in square) / 65535 or 1.0
    rounded = (np.concatenate([np.empty(0), *(table.T.ravel() for table in square)]) / unit).astype(
        np.uint16
    )
    ranges = aligned_zeros((n_nodes, len(tables.factors), 2, CHILDREN), np.float64)
    least = aligned_zeros((n_nodes, int(tables.sizes.sum()), CHILDREN), np.uint16)
    nodes = Nodes(
        edges[:n_nodes],
        children[:n_nodes],
        least,
        ranges,
        aligned_zeros((n_nodes, CHILDREN), np.float64),
        incomplete(points.numbers),
        float(unit),
    )
    points, scratch = points.take(order), np.zeros((2, int(tables.sizes.max(initial=1))), np.uint16)
    _bound(tables, rounded, points, nodes, scratch[0], scratch[1])
    return order, points, nodes
