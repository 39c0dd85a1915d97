"""From each query's nearest candidates to a class."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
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

    def __getitem__(self, which: Bools | Ints) -> Neighbours:
        return Neighbours(
            self.queries[which], self.scores[which], self.labels[which], self.copies[which]
        )

    @cached_property
    def first(self) -> Ints:
        """Each query's first entry."""
        return np.concatenate([[0], np.flatnonzero(self.queries[1:] != self.queries[:-1]) + 1])

    @property
    def last(self) -> Ints:
        return np.append(self.first[1:], len(self.queries)) - 1


@dataclass(frozen=True, eq=False)
class Ballot:
    """For each query: the winning class, the tallies (n_queries, n_classes), their total, the
    nearest distance, and which of `TIE_RULES` decided."""

    winners: Ints
    tallies: Floats
    totals: Floats
    nearest: Floats
    settled_by: Ints

    @property
    def probabilities(self) -> Floats:
        return self.tallies / self.totals[:, None]

    @property
    def confidence(self) -> Floats:
        return self.tallies[np.arange(len(self.winners)), self.winners] / self.totals


def voters(neighbours: Neighbours, settings: Settings) -> Bools:
    """Which entries are among the k nearest, or tied with the k-th."""
    kth = first = neighbours.first
    if settings.k > 1:
        running = np.cumsum(neighbours.copies)
        wanted = running[first] - neighbours.copies[first] + settings.k
        kth = np.minimum(np.searchsorted(running, wanted), neighbours.last)
    limits = reach(neighbours.scores[kth], ties_at(settings.power))
    within: Bools = neighbours.scores <= limits.take(neighbours.queries)
    return within


def vote_sizes(voting: Neighbours, settings: Settings) -> Floats:
    """The vote of one exemplar of each entry."""
    if settings.vote == "majority":
        return np.ones(len(voting.scores))
    distances = voting.scores ** (1 / settings.power)
    nearest = distances[voting.first][voting.queries]
    if settings.vote == "exponential":
        # Counting from the nearest leaves the shares as they are, and cannot underflow.
        return np.exp(-settings.decay * (distances - nearest))
    if settings.vote == "linear":
        farthest = distances[voting.last][voting.queries]
        spread = farthest > reach(nearest, ties_at(1))
        gaps = np.where(farthest > reach(distances, ties_at(1)), farthest - distances, 0.0)
        return np.divide(gaps, farthest - nearest, out=np.ones_like(gaps), where=spread)
    inverse = np.maximum(distances, ZERO) ** (-1.0 if settings.vote == "inverse" else -2.0)
    return np.where(nearest < ZERO, distances < ZERO, inverse)


def vote(candidates: Neighbours, class_counts: Ints, settings: Settings) -> Ballot:
    within = voters(candidates, settings)
    voting = candidates if within.all() else candidates[within]
    first, n_classes = voting.first, len(class_counts)
    sizes = vote_sizes(voting, settings)
    votes, cells = sizes * voting.copies, voting.queries * n_classes + voting.labels
    tallies: Any = np.bincount(cells, votes, len(first) * n_classes).reshape(-1, n_classes)
    # Going by the entries, and not along the tallies, keeps many classes as quick as two.
    own, most = tallies.take(cells), np.zeros(len(first))
    np.maximum.at(most, voting.queries, own)
    leaders = np.flatnonzero(own * (1 + TOLERANCE) >= most.take(voting.queries))
    whose, labels = voting.queries.take(leaders), voting.labels.take(leaders)
    winners, settled_by = np.empty(len(first), np.int64), np.zeros(len(first), np.int8)
    winners[whose] = labels
    settled_by[whose[labels != winners.take(whose)]] = 1
    if len(tied := np.flatnonzero(settled_by)):
        # Beside a neighbour at 0, the others have no inverse vote and so are not voters.
        at = leaders[settled_by.take(whose) > 0]
        rivals = voting[at[(sizes[at] > 0) | (settings.vote == "linear")]]
        means = _mean_distances(rivals, tied, n_classes, settings.power)
        winners[tied], settled_by[tied] = _break_ties(means, class_counts)
    nearest = voting.scores[first] ** (1 / settings.power)
    totals: Any = np.bincount(voting.queries, votes)
    return Ballot(winners, tallies, totals, nearest, settled_by)


def _mean_distances(rivals: Neighbours, queries: Ints, n_classes: int, power: float) -> Floats:
    """For each of the queries and each class; inf where the class has no entry."""
    cells = np.searchsorted(queries, rivals.queries) * n_classes + rivals.labels
    heads = np.bincount(cells, rivals.copies, len(queries) * n_classes)
    sums = np.bincount(cells, rivals.scores ** (1 / power) * rivals.copies, len(heads))
    return np.where(heads > 0, sums / np.maximum(heads, 1), np.inf).reshape(-1, n_classes)


def _break_ties(means: Floats, class_counts: Ints) -> tuple[Ints, Ints]:
    nearer = means <= reach(means.min(axis=1, keepdims=True), ties_at(1))
    sizes = np.where(nearer, class_counts, -1)
    commoner = sizes == sizes.max(axis=1, keepdims=True)
    return commoner.argmax(axis=1), 1 + (nearer.sum(axis=1) > 1) + (commoner.sum(axis=1) > 1)
