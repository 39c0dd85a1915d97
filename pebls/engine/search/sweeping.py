"""Searching by a bound on every pair: from the grid where the data is numbers, else by the scan."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.rules import reach
from pebls.engine.search import grid_sweep, routes, scan
from pebls.engine.search.bounds import Field
from pebls.engine.search.grid import Grid, suits
from pebls.engine.search.hits import Hits, collect, no_hits
from pebls.engine.search.space import Candidates, Points, Space

GUESS_FROM_K = 16
TRIAL_QUERIES = 8
TRIAL_EXEMPLARS = 4096


class Sweeper:
    """The scan takes the queries that do not fit the grid, or all if the grid proves coarse."""

    def __init__(self, space: Space, exemplars: Points) -> None:
        self.space, self.exemplars = space, exemplars
        self.grid = Grid(space, exemplars) if suits(space, exemplars) else None
        self._tried = False

    @cached_property
    def field(self) -> Field:
        return Field(self.space, self.exemplars)

    def _is_coarse(self, grid: Grid, queries: Points, weights: Floats) -> bool:
        """Where one feature dwarfs the rest, rounding may blur a large share of the exemplars."""
        hits, route = no_hits(queries.size, 1, 1, self.space.ties), routes.certain(len(weights), 1)
        misses = grid_sweep.sweep(grid.batch(queries, weights), hits, route)
        return misses > queries.size * len(weights) / 16

    def nearest(self, queries: Points, weights: Floats, k: int) -> Iterator[Candidates]:
        """Search the first `len(weights)` exemplars."""
        grid = self.grid
        fits = grid.holds(queries.numbers) if grid else np.zeros(queries.size, bool)
        if grid and not self._tried and len(weights) >= TRIAL_EXEMPLARS and fits.any():
            self._tried, sample = True, queries.take(np.flatnonzero(fits)[:TRIAL_QUERIES])
            if self._is_coarse(grid, sample, weights):
                self.grid, fits = None, np.zeros(queries.size, bool)
        for on_grid in (True, False):
            if len(rows := np.flatnonzero(fits == on_grid)):
                part = queries if len(rows) == queries.size else queries.take(rows)
                batch = (grid if grid and on_grid else self.field).batch(part, weights)
                search = partial(_search, grid_sweep.sweep if on_grid else scan.sweep, batch)
                for found in collect(search, len(rows), k, self.space.ties):
                    yield found._replace(rows=rows[found.rows])


def _search(sweep: Callable[..., object], whole: Any, rows: Ints, hits: Hits) -> None:
    k, size = hits.k, len(whole.pairs.weights)
    batch = whole if len(rows) == len(whole.pairs.starts) else whole.take(rows)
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
