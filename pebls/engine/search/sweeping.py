"""Searching by a bound on every pair: from the grid where the data is numbers, else by the scan."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.rules import reach
from pebls.engine.search import grid, grid_sweep, routes, scan
from pebls.engine.search.bounds import Field
from pebls.engine.search.hits import Hits, collect, no_hits
from pebls.engine.search.space import Candidates, Points, Space

GUESS_FROM_K = 16

Ground = Field | grid.Grid
"""The exemplars, laid out for a sweep."""


def ground_of(space: Space, exemplars: Points) -> Ground:
    return (grid.Grid if grid.suits(space, exemplars) else Field)(space, exemplars)


def nearest(ground: Ground, queries: Points, weights: Floats, k: int) -> Iterator[Candidates]:
    """Search the first `len(weights)` exemplars."""
    sweep: Any = scan.sweep if isinstance(ground, Field) else grid_sweep.sweep
    whole, size = ground.batch(queries, weights), len(weights)

    def search(rows: Ints, hits: Hits) -> None:
        batch = whole if len(rows) == queries.size else whole.take(rows)
        guess = k >= GUESS_FROM_K and np.isinf(hits.limits).all()
        sweep(batch, hits, (routes.guessing if guess else routes.certain)(size, k))
        needed = reach(hits.scores[:, k], hits.ties)
        if len(too_low := np.flatnonzero(needed > hits.limits)):
            again = no_hits(len(too_low), k, hits.tied_scores.shape[1], hits.ties)
            again.limits[:] = needed[too_low]
            sweep(batch.take(too_low), again, routes.certain(size, k))
            for ours, theirs in zip(hits, again, strict=True):
                if isinstance(ours, np.ndarray):
                    ours[too_low] = theirs

    return collect(search, queries.size, k, ground.space.ties)
