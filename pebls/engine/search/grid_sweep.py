"""Bounding every pair by its distance on the grid, and scoring the few that survive."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import Ints
from pebls.engine.search.compiler import index, inner, kernel
from pebls.engine.search.grid import SPARE, STRIP, Batch
from pebls.engine.search.hits import Hits, offer
from pebls.engine.search.routes import LANES, Route
from pebls.engine.search.scoring import score
from pebls.engine.search.vectors import (
    bits,
    converted,
    load,
    lowest_bit,
    pair_dots,
    pair_sums,
    repeated_pair,
    zeros,
)

_BOTH = 2 * STRIP
_SAFETY = 1 + 1e-5
"""Covers the rounding of 32-bit floats."""


class Scratch(NamedTuple):
    ceilings: Ints
    lightness: NDArray[np.float32]


@inner
def _crossed(strips: Ints, first: int, queries: Ints, at: int, squared: bool) -> Any:
    """For four queries from `at` on, the part of half a distance^power that takes both points."""
    start, width = first * queries.shape[1], queries.shape[1]
    q0, q1, q2, q3 = at * width, (at + 1) * width, (at + 2) * width, (at + 3) * width
    if squared:  # |e - q|^2 = |e|^2 + |q|^2 - 2 e.q
        a = b = c = d = zeros(np.int32, STRIP)
        for f in range(0, width, 2):
            strip = load(strips, start + f * STRIP, _BOTH)
            a = a + pair_dots(strip, repeated_pair(queries, q0 + f, STRIP))
            b = b + pair_dots(strip, repeated_pair(queries, q1 + f, STRIP))
            c = c + pair_dots(strip, repeated_pair(queries, q2 + f, STRIP))
            d = d + pair_dots(strip, repeated_pair(queries, q3 + f, STRIP))
        return a * -1, b * -1, c * -1, d * -1
    s = t = u = v = zeros(np.uint16, _BOTH)  # |e - q| = q - e + 2 max(e - q, 0)
    for f in range(0, width, 2):
        strip = load(strips, start + f * STRIP, _BOTH)
        s = s + (strip - repeated_pair(queries, q0 + f, STRIP))
        t = t + (strip - repeated_pair(queries, q1 + f, STRIP))
        u = u + (strip - repeated_pair(queries, q2 + f, STRIP))
        v = v + (strip - repeated_pair(queries, q3 + f, STRIP))
    return pair_sums(s), pair_sums(t), pair_sums(u), pair_sums(v)


@inner
def _root(batch: Batch, value: float) -> float:
    return np.sqrt(value) if batch.pairs.power == 2 else value


@inner
def _most(batch: Batch, hits: Hits, query: int, lightness: Any, slips: Any) -> Any:
    """Half the distance^power on the grid at which exemplars can still be within the limit.

    `lightness` is their weight^(-1/power).
    """
    radius = _root(batch, hits.limits[index(query)]) * batch.scale
    most = lightness * radius + slips + batch.queries.slips[index(query)]
    return (most * most if batch.pairs.power == 2 else most) * (_SAFETY / 2)


@inner
def _ceiling(batch: Batch, hits: Hits, query: int, loosest: tuple[float, float]) -> int:
    """What the rest of a sum must stay within for any exemplar at all, less the query's part."""
    most = _most(batch, hits, query, loosest[0], loosest[1]) - batch.queries.own[index(query)]
    return int(min(most + 1, 2.0**31 - 1))


@inner
def _offer_strip(
    batch: Batch, hits: Hits, query: int, first: int, sums: Any, lightness: Any, rank: int
) -> int:
    """Returns how many passed their bounds in vain."""
    halves = converted(sums + batch.queries.own[index(query)], np.float32)
    slips = load(batch.exemplars.slips, first, STRIP)
    mask = bits(halves <= _most(batch, hits, query, lightness, slips))[0]
    mask &= index((1 << min(STRIP, len(batch.pairs.weights) - first)) - 1)
    misses = 0
    while mask:
        exemplar = first + lowest_bit(mask)
        mask &= mask - index(1)
        value = score(batch.pairs, query, exemplar)
        if value <= hits.limits[index(query)]:
            offer(hits, query, exemplar, value, rank)
        else:
            misses += 1
    return misses


@kernel
def _sweep(
    batch: Batch, hits: Hits, route: Route, loosest: tuple[float, float], scratch: Scratch
) -> int:
    pairs, ceilings, last = batch.pairs, scratch.ceilings, len(hits.limits) - 1
    strips, squared, misses = batch.exemplars.coordinates, pairs.power == 2, 0
    for query in range(last + 1):
        ceilings[query] = _ceiling(batch, hits, query, loosest)
    for place in range(0, len(route.tiles) * LANES, STRIP):
        first, rank = (
            route.tiles[place // LANES] * LANES + place % LANES,
            route.ranks[place // LANES],
        )
        if first >= len(pairs.weights):
            continue
        for lane in range(min(STRIP, len(pairs.weights) - first)):
            scratch.lightness[lane] = 1 / _root(batch, pairs.weights[first + lane])
        own = load(batch.exemplars.own, first, STRIP)
        for at in range(0, last + 1, 4):
            a, b, c, d = _crossed(strips, first, batch.queries.coordinates, at, squared)
            sums, q = (a + own, b + own, c + own, d + own), index(at)
            near = (sums[0] <= ceilings[q]) | (sums[1] <= ceilings[q + index(1)])
            near = near | (sums[2] <= ceilings[q + index(2)]) | (sums[3] <= ceilings[q + index(3)])
            if bits(near)[0]:
                lightness = load(scratch.lightness, 0, STRIP)
                for query in range(at, min(at + 4, last + 1)):
                    misses += _offer_strip(
                        batch, hits, query, first, sums[query - at], lightness, rank
                    )
                    ceilings[query] = _ceiling(batch, hits, query, loosest)
    return misses


def sweep(batch: Batch, hits: Hits, route: Route) -> int:
    """Returns how many pairs passed their bounds in vain."""
    lightest = float(batch.pairs.weights.min())
    loosest = lightest ** (-1 / batch.pairs.power), float(batch.exemplars.slips.max())
    # The spare queries never pass.
    ceilings = np.full(len(hits.limits) + SPARE, -(2**31), np.int32)
    return _sweep(batch, hits, route, loosest, Scratch(ceilings, np.ones(STRIP, np.float32)))
