"""For the training pass: the nearest few among the exemplars stored before a batch of records."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.engine.rules import reach
from pebls.engine.search.choosing import Chooser
from pebls.engine.search.hits import MOST_HITS
from pebls.engine.search.space import Candidates, Points
from pebls.engine.search.sweeping import Sweeper
from pebls.engine.threads import map_chunks

LENGTH = 4


class Shortlists(NamedTuple):
    """Query q lists `exemplars[starts[q] : ends[q]]`; every other scored above `limits[q]`."""

    exemplars: Ints
    starts: Ints
    ends: Ints
    limits: Floats


class Shortlister:
    """A tree, where one pays, also holds the records to come, until the exemplars have doubled."""

    def __init__(self, sweeper: Sweeper) -> None:
        self.sweeper, self.space = sweeper, sweeper.space
        self._chooser: Chooser | None = None

    def _search(
        self, queries: Points, weights: Floats, k: int
    ) -> tuple[Callable[[Points], Iterator[Candidates]], float]:
        """The quicker search, and the nanoseconds that a query should take."""
        stored, coming = len(weights), 0
        if self._chooser is None or self._chooser.exemplars.size < stored:
            points = self.sweeper.exemplars.take(slice(2 * stored))
            self._chooser = Chooser(self.space, points, np.ones(points.size))
            # The tree is soon replaced, so it has to repay its building several times over.
            coming = (points.size - stored) // 3
        tree, each_ns = self._chooser.choose(coming, partial(_sample, queries), 2 * k)
        if tree:
            tree.reweigh(weights)
            return partial(tree.nearest, k=k), each_ns
        return partial(self.sweeper.nearest, weights=weights, k=k), each_ns

    def lists_for(self, queries: Points, weights: Floats) -> Shortlists:
        """Among the first `len(weights)` exemplars."""
        starts, ends = np.zeros(queries.size, np.int64), np.zeros(queries.size, np.int64)
        limits, k = np.full(queries.size, -1.0), min(LENGTH, len(weights))
        listed: list[Ints] = [np.empty(0, np.int64)]
        if not queries.size:
            return Shortlists(listed[0], starts, ends, limits)
        nearest, each_ns = self._search(queries, weights, k)

        def search(chunk: slice) -> list[Candidates]:
            return _until_crowded(nearest(queries.take(chunk)))

        total = 0
        for chunk, pieces in map_chunks(search, queries.size, each_ns, queries.size):
            for piece in pieces:
                rows, counts = chunk.start + piece.rows, np.bincount(piece.queries)
                first = np.cumsum(counts) - counts
                starts[rows], ends[rows] = total + first, total + first + counts
                limits[rows] = reach(piece.scores[first + k - 1], self.space.ties)
                listed.append(piece.exemplars)
                total += len(piece.exemplars)
        return Shortlists(np.concatenate(listed), starts, ends, limits)


def _sample(queries: Points, count: int) -> Points:
    return queries.take(np.arange(0, queries.size, queries.size // count + 1))


def _until_crowded(found: Iterator[Candidates]) -> list[Candidates]:
    """With very many ties, the remaining queries may as well go without a list."""
    pieces, total = [], 0
    for piece in found:
        pieces.append(piece)
        total += len(piece.scores)
        if total > MOST_HITS:
            break
    return pieces
