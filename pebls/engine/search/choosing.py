"""Tree or scan? The answers are the same, so this is only about time, reckoned in nanoseconds."""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pebls.engine.encoding import Encoded
from pebls.engine.records import Floats
from pebls.engine.search.space import MergedColumn, Points, Space

if TYPE_CHECKING:
    from pebls.engine.search.tree import Tree

TREE_BYTES = 400_000_000
TRIAL_EXEMPLARS = 16_384
TRIAL_QUERIES = 48
LOADING_NS = 3e7


class Chooser:
    """Builds a tree once scanning has cost as much as building would, if a trial says it pays."""

    def __init__(self, space: Space, exemplars: Points, weights: Floats) -> None:
        self.space, self.exemplars, self.weights = space, exemplars, weights
        self._queries: Counter[int] = Counter()
        self._pays: dict[int, bool] = {}
        # A node serves about a hundred exemplars.
        self._bytes_each = (64 * int(space.sizes.sum()) + 512 * space.n_numeric) / 100
        tabled = all(isinstance(column, MergedColumn) for column in space.columns)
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
        each_pair = 0.0045 * len(space.columns) + (0.01 * space.n_numeric + 0.1) * (
            space.n_numeric > 0
        )
        return self.exemplars.size * each_pair + (1000 + 200 * k) * (1 + space.width / 20)

    def _tree_ns(self, opened: float, scored: float, k: int) -> float:
        width = self.space.width
        return opened * (80 + 18 * width) + scored * (10 + width) + 100 * k

    def tree_for(self, instances: Encoded, k: int) -> Tree | None:
        if self.tree_fits and k not in self._pays:
            self._queries[k] += len(instances)
            building = LOADING_NS + self.exemplars.size * (200 + 1.5 * self._bytes_each)
            if self._queries[k] * self._scan_ns(k) > building:
                sample = instances[:: len(instances) // TRIAL_QUERIES + 1]
                self._pays[k] = self._on_trial(self.space.points(sample), k)
        return self.tree if self._pays.get(k) else None

    def _on_trial(self, queries: Points, k: int) -> bool:
        size = self.exemplars.size
        if (step := size // TRIAL_EXEMPLARS) > 1:
            # A tree over a sample shows the power by which the effort grows with the size.
            opened, scored = self._grown(step).effort(queries, min(k, TRIAL_EXEMPLARS))
            power = math.log(max(scored / k, 1)) / math.log(size / step)
            if self._tree_ns(opened, scored, k) * step**power > 1.5 * self._scan_ns(k):
                return False
        if self._tree_ns(*self.tree.effort(queries, k), k) < self._scan_ns(k):
            return True
        if not any(self._pays.values()):
            del self.tree
        return False
