"""Choosing how to search. Every path gives the same candidates with the same scores."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pebls.engine.encoding import Encoded
from pebls.engine.records import Floats
from pebls.engine.rules import Ledger
from pebls.engine.search import all_pairs
from pebls.engine.search.space import Candidates, Points, Space
from pebls.engine.threads import Progress, map_chunks
from pebls.errors import InputError

if TYPE_CHECKING:
    from pebls.engine.search.choosing import Chooser
    from pebls.engine.search.sweeping import Sweeper

LOADING_WORK = 5e8
"""Look-ups that numpy gets through in about the time it takes to load numba and its loops."""
CALLING_WORK = 2e6
"""Look-ups that numpy gets through in the time it takes to set up a compiled search."""
NUMPY_NS = 0.4
"""The time of one look-up in numpy."""
ORDERING_NS, SORTING_NS = 0.15, 150
"""The loops keep k hits in order in k * k steps, so numpy's sort wins once k is thousands."""
CHUNK_NS = 2e8
"""The work between two reports of progress."""

_work_in_numpy = 0.0
# Planning may build and drop a tree. Searchers are sent to workers, so the lock cannot be theirs.
_planning = Lock()


def _look_ups(space: Space) -> int:
    """For one pair in numpy, which takes several passes over a number."""
    return len(space.columns) + 6 * space.n_numeric


def worth_compiling(space: Space, n_queries: int, n_exemplars: int) -> bool:
    """Whether a job should use the compiled loops. Many small jobs add up to a large one."""
    global _work_in_numpy
    # numpy lays out its rows even for a single query.
    work = (n_queries + 4.0) * n_exemplars * _look_ups(space)
    if work < CALLING_WORK:
        return False
    _work_in_numpy += work
    return _work_in_numpy > LOADING_WORK or "pebls.engine.search.hits" in sys.modules


class Plan(NamedTuple):
    """`nearest` is safe on any thread, for up to `largest` queries a call."""

    nearest: Callable[[Points], Iterator[Candidates]]
    each_ns: float
    largest: int


class Searcher:
    """Finds each query's k nearest exemplars, and all that tie with the k-th."""

    def __init__(self, space: Space, exemplars: Points, weights: Floats) -> None:
        self.space, self.exemplars, self.weights = space, exemplars, weights

    @cached_property
    def _sweeper(self) -> Sweeper:
        from pebls.engine.search.sweeping import Sweeper

        return Sweeper(self.space, self.exemplars)

    @cached_property
    def _chooser(self) -> Chooser:
        from pebls.engine.search.choosing import Chooser

        return Chooser(self.space, self.exemplars, self.weights)

    def search(
        self, queries: Encoded, k: int, receive: Callable[[Candidates], None], progress: Progress
    ) -> None:
        """Hand `receive` the candidates of every query, in pieces and from several threads."""
        with _planning:
            plan = self._plan(queries, k)

        def work(chunk: slice) -> None:
            for found in plan.nearest(self.space.points(queries[chunk])):
                receive(found._replace(rows=found.rows + chunk.start))

        for chunk, _ in map_chunks(work, len(queries), plan.each_ns, plan.largest):
            progress("Classifying", chunk.stop, len(queries))

    def _plan(self, instances: Encoded, k: int) -> Plan:
        space, size = self.space, self.exemplars.size
        k, most = min(k, size), space.largest_batch
        search: Callable[[Points], Iterator[Candidates]]
        numpy_ns = NUMPY_NS * size * _look_ups(space)
        huge_k = ORDERING_NS * k * k > numpy_ns + SORTING_NS * k
        if huge_k or not worth_compiling(space, len(instances), size):
            search = partial(
                all_pairs.nearest, space, exemplars=self.exemplars, weights=self.weights, k=k
            )
            return Plan(lambda queries: map(_finite, search(queries)), numpy_ns, most)
        from pebls.engine.search.scoring import rescored

        tree, each_ns = self._chooser.choose(
            len(instances), lambda n: space.points(instances[:: len(instances) // n + 1]), k
        )
        if tree:
            search = partial(tree.nearest, k=k)
        else:
            search = partial(self._sweeper.nearest, weights=self.weights, k=k)

        def nearest(queries: Points) -> Iterator[Candidates]:
            for found in search(queries):
                yield _finite(rescored(space, found, queries, self.exemplars, self.weights))

        return Plan(nearest, each_ns, min(most, max(512, int(CHUNK_NS / each_ns))))


def _finite(found: Candidates) -> Candidates:
    if not np.isfinite(found.scores).all():
        raise InputError("a distance is too large to compute; scale the numbers, or lower --power")
    return found


def store_in_order(space: Space, points: Points, ledger: Ledger, start: int) -> Iterator[int]:
    """Run the training pass from exemplar `start` on, yielding how far it has come."""
    start = max(start, 1)
    if not worth_compiling(space, points.size - start, (points.size + start) // 2):
        return all_pairs.store_in_order(space, points, ledger, start)
    from pebls.engine.search import settle

    return settle.store_in_order(space, points, ledger, start)
