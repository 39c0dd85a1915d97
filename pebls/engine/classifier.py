"""Search and vote together: encoded queries in, classes out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pebls.engine.encoding import Encoded
from pebls.engine.records import Floats, Ints
from pebls.engine.search.all_pairs import in_order
from pebls.engine.search.copies import first_copies
from pebls.engine.search.searcher import Searcher
from pebls.engine.search.space import Candidates, Points, Space
from pebls.engine.spreading import active_cluster
from pebls.engine.threads import Progress, even_chunks, silent
from pebls.engine.voting import Ballot, Neighbours, vote, voters
from pebls.settings import Settings

CLUSTER_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each query: its class, that class's probability, and the nearest distance.

    `probabilities` has shape (n_queries, n_classes), or no columns if it was not asked for.
    """

    classes: Ints
    confidence: Floats
    distance: Floats
    probabilities: Floats

    @classmethod
    def blank(cls, n_queries: int, n_probabilities: int) -> Verdicts:
        zeros = np.zeros
        return cls(
            zeros(n_queries, np.int32),
            zeros(n_queries),
            zeros(n_queries),
            zeros((n_queries, n_probabilities)),
        )

    def __getitem__(self, rows: Ints) -> Verdicts:
        return Verdicts(
            self.classes[rows], self.confidence[rows], self.distance[rows], self.probabilities[rows]
        )

    def fill(self, rows: Ints, ballot: Ballot) -> None:
        self.classes[rows], self.distance[rows] = ballot.winners, ballot.nearest
        self.confidence[rows] = ballot.confidence
        if self.probabilities.size:
            self.probabilities[rows] = ballot.probabilities


class Classifier:
    """Exemplars ready to be searched. Those alike in features, weight and class form one *kind*."""

    def __init__(self, space: Space, exemplars: Points, weights: Floats, labels: Ints) -> None:
        first = first_copies(*exemplars, weights, labels)
        leading = first == np.arange(len(first))
        leaders = np.flatnonzero(leading)
        self.space = space
        self.kind_of = (np.cumsum(leading) - 1)[first]
        self.copies = np.bincount(self.kind_of)
        self.labels = labels[leaders]
        kinds = exemplars if leading.all() else exemplars.take(leaders)
        self.searcher = Searcher(space, kinds, weights[leaders])

    def neighbours(self, found: Candidates) -> Neighbours:
        labels, copies = self.labels.take(found.exemplars), self.copies.take(found.exemplars)
        return Neighbours(found.queries, found.scores, labels, copies)

    def search(
        self,
        queries: Encoded,
        k: int,
        receive: Callable[[Candidates], None],
        progress: Progress = silent,
    ) -> None:
        """Hand `receive` the k nearest kinds of every query, in pieces and from several threads."""
        if cluster := active_cluster():
            chunks = even_chunks(len(queries), -(-len(queries) // CLUSTER_CHUNK))
            answers = cluster.map(_search_all, self, ((queries[chunk], k) for chunk in chunks))
            for chunk, pieces in zip(chunks, answers, strict=True):
                for found in pieces:
                    receive(found._replace(rows=found.rows + chunk.start))
                progress("Classifying", chunk.stop, len(queries))
        else:
            self.searcher.search(queries, k, receive, progress)

    def classify(
        self,
        queries: Encoded,
        class_counts: Ints,
        settings: Settings,
        *,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> Verdicts:
        verdicts = Verdicts.blank(len(queries), len(class_counts) if probabilities else 0)

        def receive(found: Candidates) -> None:
            verdicts.fill(found.rows, vote(self.neighbours(found), class_counts, settings))

        self.search(queries, settings.k, receive, progress)
        return verdicts

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        """The exemplars by kind, and where each kind starts among them."""
        return np.argsort(self.kind_of, kind="stable"), np.cumsum(self.copies) - self.copies

    def _voting_exemplars(self, found: Candidates, settings: Settings, most: int) -> Candidates:
        """Each kind that votes, as its first `most` exemplars."""
        (members, starts), voting = self._members, voters(self.neighbours(found), settings)
        kinds = found.exemplars[voting]
        copies = np.minimum(self.copies[kinds], most)
        steps = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
        owners = np.repeat(found.queries[voting], copies)
        scores = np.repeat(found.scores[voting], copies)
        return in_order(
            found.rows, owners, members[np.repeat(starts[kinds], copies) + steps], scores
        )

    def nearest_exemplars(
        self, queries: Encoded, settings: Settings, most: int | None = None
    ) -> list[tuple[Ints, Floats]]:
        """For each query, the exemplars that would vote and their scores, nearest first.

        Ties are in order of storing. `most` cuts the list short.
        """
        answers: dict[int, tuple[Ints, Floats]] = {}

        def receive(found: Candidates) -> None:
            rows, owners, exemplars, scores = self._voting_exemplars(
                found, settings, most or len(self.kind_of)
            )
            edges = np.searchsorted(owners, np.arange(len(rows) + 1)).tolist()
            for row, (start, end) in zip(rows.tolist(), pairwise(edges), strict=True):
                answers[row] = exemplars[start:end][:most], scores[start:end][:most]

        self.search(queries, settings.k, receive)
        return [answers[row] for row in range(len(queries))]

    def nearest_k(self, queries: Encoded, settings: Settings) -> tuple[Ints, Floats]:
        """The first k of `nearest_exemplars`, as two arrays (n_queries, k). There must be k."""
        shape = len(queries), settings.k
        exemplars, scores = np.empty(shape, np.int64), np.empty(shape)

        def receive(found: Candidates) -> None:
            near = self._voting_exemplars(found, settings, settings.k)
            first = np.searchsorted(near.queries, np.arange(len(near.rows)))
            cells = first[:, None] + np.arange(settings.k)
            exemplars[near.rows], scores[near.rows] = near.exemplars[cells], near.scores[cells]

        self.search(queries, settings.k, receive)
        return exemplars, scores


def _search_all(classifier: Classifier, task: tuple[Encoded, int]) -> list[Candidates]:
    """One chunk of a search, as a cluster's worker runs it."""
    pieces: list[Candidates] = []
    classifier.search(*task, pieces.append)
    return pieces
