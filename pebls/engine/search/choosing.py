"""Tree or scan? The answers are the same, so this is only about time, reckoned in nanoseconds."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pebls.engine.records import Floats
from pebls.engine.search import grid
from pebls.engine.search.space import Points, Space
from pebls.engine.threads import thread_count

if TYPE_CHECKING:
    from pebls.engine.search.tree import Tree

TREE_BYTES = 400_000_000
TRIAL_CELLS = 300_000
TRIAL_QUERIES = 48
LOADING_NS = 2e7


class Chooser:
    """Builds a tree once scanning has cost as much as building would, if a trial says it pays."""

    def __init__(self, space: Space, exemplars: Points, weights: Floats) -> None:
        self.space, self.exemplars, self.weights = space, exemplars, weights
        self._on_grid = grid.suits(space, exemplars)
        self._trial_size = int(np.clip(TRIAL_CELLS / space.width, 1024, 16_384))
        self._queries: Counter[int] = Counter()
        self._tried: dict[int, float] = {}
        # A node serves about a hundred exemplars.
        self._bytes_each = (64 * int(space.sizes.sum()) + 512 * space.n_numeric) / 100
        tabled = space.n_merged == len(space.columns)
        self.tree_fits = tabled and self._bytes_each * exemplars.size < TREE_BYTES

    def _grown(self, step: int) -> Tree:
        from pebls.engine.search.tree import Tree

        rows = np.arange(0, self.exemplars.size, step)
        return Tree(self.space, self.exemplars.take(rows), self.weights[rows])

    @cached_property
    def tree(self) -> Tree:
        return self._grown(1)

    def _scan_ns(self, k: int) -> float:
        space = self.space
        each_pair = 0.0045 * len(space.columns)
        if space.n_numeric:
            each_pair += (0.005 * space.n_numeric + 0.03) * (1 if self._on_grid else 2.5)
        return self.exemplars.size * each_pair + (500 + 60 * k) * (1 + space.width / 20)

    def _tree_ns(self, opened: float, scored: float, k: int) -> float:
        width, n_numeric = self.space.width, self.space.n_numeric
        return opened * (30 + 4 * width + 5 * n_numeric) + scored * (5 + width / 2) + 50 * k

    def _building_ns(self) -> float:
        size = self.exemplars.size
        loading = 0 if "pebls.engine.search.tree" in sys.modules else LOADING_NS
        trial = TRIAL_QUERIES * self._tree_ns(0, min(size, self._trial_size) / 4, 0)
        each = 7 * math.log2(size) + 0.4 * self._bytes_each + 4 * self.space.width
        return loading + trial + size * (each + 20 * self.space.n_numeric)

    def choose(
        self, n_queries: int, sample: Callable[[int], Points], k: int
    ) -> tuple[Tree | None, float]:
        """The tree if it is the quicker, and the time that a query should take.

        `sample(n)` gives about n of the queries.
        """
        if self.tree_fits and k not in self._tried:
            self._queries[k] += n_queries
            if self._queries[k] * self._scan_ns(k) / thread_count() > self._building_ns():
                self._tried[k] = self._trial_ns(sample(TRIAL_QUERIES), k)
                if not any(map(self._pays, self._tried)):
                    vars(self).pop("tree", None)
        return (self.tree, self._tried[k]) if self._pays(k) else (None, self._scan_ns(k))

    def _pays(self, k: int) -> bool:
        return self._tried.get(k, math.inf) < self._scan_ns(k)

    def _trial_ns(self, queries: Points, k: int) -> float:
        size = self.exemplars.size
        if (step := size // self._trial_size) > 1:
            # A tree over a sample shows the power by which the effort grows with the size.
            opened, scored = self._grown(step).effort(queries, min(k, self._trial_size))
            power = math.log(max(scored / k, 1)) / math.log(size / step)
            if self._tree_ns(opened, scored, k) * step**power > 1.5 * self._scan_ns(k):
                return math.inf
        return self._tree_ns(*self.tree.effort(queries, k), k)
