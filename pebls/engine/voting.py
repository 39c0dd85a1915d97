"""From each query's nearest candidates to a class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.rules import TOLERANCE, ZERO, reach, ties_at
from pebls.settings import Settings

TIE_RULES = ("most votes", "smaller mean distance", "commoner class", "first label in sort order")


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Neighbours of queries 0, 1, 2..., one entry each, sorted by query and then by score.

    An entry stands for `copies` identical exemplars. Every query has at least one entry.
    """

    queries: Ints
    scores: Floats
    labels: Ints
    copies: Ints

    def __getitem__(self, which: Bools) -> Neighbours:
        return Neighbours(
            self.queries[which], self.scores[which], self.labels[which], self.copies[which]
        )

    def spans(self) -> tuple[Ints, Ints]:
        """Each query's first and last entry."""
        ends = np.cumsum(np.bincount(self.queries))
        return np.concatenate([[0], ends[:-1]]), ends - 1


@dataclass(frozen=True, eq=False)
class Ballot:
    """For each query: the winning class, the tallies (n_queries, n_classes), the nearest
    distance, and which of `TIE_RULES` decided."""

    winners: Ints
    tallies: Floats
    nearest: Floats
    settled_by: Ints

    @property
    def probabilities(self) -> Floats:
        shares: Floats = self.tallies / self.tallies.sum(axis=1, keepdims=True)
        return shares


def voters(neighbours: Neighbours, settings: Settings) -> Bools:
    """Which entries are among the k nearest, or tied with the k-th."""
    first, last = neighbours.spans()
    running = np.cumsum(neighbours.copies)
    wanted = running[first] - neighbours.copies[first] + settings.k
    kth = np.minimum(np.searchsorted(running, wanted), last) if settings.k > 1 else first
    limits = reach(neighbours.scores[kth], ties_at(settings.power))
    within: Bools = neighbours.scores <= limits[neighbours.queries]
    return within


def vote_sizes(voting: Neighbours, settings: Settings) -> Floats:
    """The vote of one exemplar of each entry."""
    if settings.vote == "majority":
        return np.ones(len(voting.scores))
    distances = voting.scores ** (1 / settings.power)
    first, last = voting.spans()
    nearest = distances[first][voting.queries]
    if settings.vote == "exponential":
        # Counting from the nearest leaves the shares as they are, and cannot underflow.
        return np.exp(-settings.decay * (distances - nearest))
    if settings.vote == "linear":
        farthest = distances[last][voting.queries]
        spread = farthest > reach(nearest, ties_at(1))
        gaps = np.where(farthest > reach(distances, ties_at(1)), farthest - distances, 0.0)
        return np.divide(gaps, farthest - nearest, out=np.ones_like(gaps), where=spread)
    inverse = np.maximum(distances, ZERO) ** (-1.0 if settings.vote == "inverse" else -2.0)
    return np.where(nearest < ZERO, distances < ZERO, inverse)


def vote(candidates: Neighbours, class_counts: Ints, settings: Settings) -> Ballot:
    voting = candidates[voters(candidates, settings)]
    first, _ = voting.spans()
    distances = voting.scores ** (1 / settings.power)
    sizes = vote_sizes(voting, settings)
    shape = (len(first), len(class_counts))
    cells = voting.queries * shape[1] + voting.labels

    def by_class(amounts: Any) -> Any:
        return np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape)

    tallies = by_class(sizes * voting.copies)
    winners = tallies.argmax(axis=1)
    most = tallies[np.arange(shape[0]), winners]
    leading = tallies * (1 + TOLERANCE) >= most[:, None]
    settled_by = np.zeros(shape[0], np.int8)
    if np.count_nonzero(leading) > shape[0]:
        tied = np.flatnonzero(leading.sum(axis=1) > 1)
        # Beside a neighbour at 0, the others have no inverse vote and so are not voters.
        heads = voting.copies * ((sizes > 0) | (settings.vote == "linear")).astype(np.float64)
        means = by_class(distances * heads)[tied] / np.maximum(by_class(heads)[tied], 1)
        winners[tied], settled_by[tied] = _break_ties(leading[tied], means, class_counts)
    return Ballot(winners, tallies, distances[first], settled_by)


def _break_ties(leading: Bools, means: Floats, class_counts: Ints) -> tuple[Ints, Ints]:
    means = np.where(leading, means, np.inf)
    nearer = means <= reach(means.min(axis=1, keepdims=True), ties_at(1))
    sizes = np.where(nearer, class_counts, -1)
    commoner = sizes == sizes.max(axis=1, keepdims=True)
    return commoner.argmax(axis=1), 1 + (nearer.sum(axis=1) > 1) + (commoner.sum(axis=1) > 1)
