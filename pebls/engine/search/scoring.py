"""The score of one pair, in the compiled loops."""

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.search import all_pairs
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.space import Candidates, Pairs, Points, Space

_BLOCK_CELLS = 2**17


def _add_numeric_costs(pairs: Pairs, query: int, exemplar: int, total: float) -> float:
    """`NumericCosts.of_gaps`, added to `total`."""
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


_add_in_order = inner(_add_numeric_costs)
_add_in_any_order = inner(_add_numeric_costs, fastmath={"reassoc"})


@inner
def _nominal_costs(pairs: Pairs, query: int, exemplar: int) -> float:
    total = 0.0
    q, e = index(query), index(exemplar)
    for c in range(index(pairs.symbols.shape[1])):
        total += pairs.costs[index(pairs.starts[q, c]) + index(pairs.symbols[e, c])]
    return total


@inner
def score(pairs: Pairs, query: int, exemplar: int) -> float:
    total = _nominal_costs(pairs, query, exemplar)
    if len(pairs.factors):
        total = _add_in_any_order(pairs, query, exemplar, total)
    return float(total * pairs.weights[index(exemplar)])


@kernel
def _rescore(pairs: Pairs, queries: Ints, exemplars: Ints, numbers: bool, sums: Floats) -> None:
    for at in range(len(sums)):
        total = _nominal_costs(pairs, queries[at], exemplars[at])
        sums[at] = _add_in_order(pairs, queries[at], exemplars[at], total) if numbers else total


def rescored(
    space: Space, found: Candidates, queries: Points, exemplars: Points, weights: Floats
) -> Candidates:
    """The scores to the last bit as numpy has them. The search adds numbers in any order."""
    if not space.n_numeric:
        return found
    pairs = space.pairs_of(space.flat_rows(queries), queries, exemplars, weights)
    rows, sums = found.rows.take(found.queries), np.empty(len(found.scores))
    # Under any other power, numpy and the C library round differently.
    alike = space.numeric.power in (1, 2)
    _rescore(pairs, rows, found.exemplars, alike, sums)
    if not alike:
        step = max(512, _BLOCK_CELLS // space.n_numeric)
        for block in (slice(at, at + step) for at in range(0, len(sums), step)):
            ours, theirs = queries.numbers[rows[block]], exemplars.numbers[found.exemplars[block]]
            space.add_numeric_costs(sums[block], ours, theirs)
    sums *= weights.take(found.exemplars)
    return all_pairs.in_order(found.rows, found.queries, found.exemplars, sums)
