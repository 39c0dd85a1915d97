"""Votes on the training records themselves, each from a model that never saw it or its family."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pebls.engine.calibration import Calibration, Votes
from pebls.engine.encoding import Vocabulary
from pebls.engine.folds import assign_folds, folds_abreast, map_folds, units_of
from pebls.engine.instances import (
    all_places,
    features_of,
    instance_counts,
    labelled_places,
    labels_at,
)
from pebls.engine.model import Model
from pebls.engine.records import MISSING, Floats, Ints, Records, Shape
from pebls.engine.relatives import in_families
from pebls.engine.search.space import Candidates
from pebls.engine.threads import Progress, part_of
from pebls.engine.voting import vote, voters
from pebls.settings import Settings

FEW_INSTANCES = 1_000
"""Up to this many are cut into ten folds, and more into five."""
MOST_RECORDS = 20_000
MOST_POSITIONS = 100_000
MOST_SHARES = 400_000
LONGEST_SEQUENCE = 5_000


@dataclass(frozen=True, eq=False)
class Poll:
    """The `shares` (n_instances, n_classes) and `winners` that one way of voting gave."""

    shares: Floats
    winners: Ints

    def __add__(self, later: Poll) -> Poll:
        return Poll(np.vstack([self.shares, later.shares]), np.append(self.winners, later.winners))


class InnerFolds:
    """Folds within `records`, all labelled, and a `sample` of those records in order of fold.

    Spans count the sample's records. `cuts` parts its instances across the folds, by family.
    """

    def __init__(
        self, records: Records, seed: int, train: Callable[[Records, Settings, Progress], Model]
    ) -> None:
        self.records, self.train = records, train
        column = labels_at(records, labelled_places(records))
        self.classes = Vocabulary.of(column)
        self.size = len(column)
        self.prior = np.bincount(self.classes.encode(column)) / self.size
        families = in_families(records)
        n_units = int(units_of(families).max()) + 1
        n_folds = max(2, min(10 if self.size <= FEW_INSTANCES else 5, n_units // 2))
        parts = assign_folds(families, min(2 * n_folds, n_units), seed)
        self.folds = parts % n_folds
        order = np.random.RandomState(seed).permutation(len(records))
        order = order[np.argsort(self.folds[order], kind="stable")]
        per_position = records.schema.shape is Shape.PER_POSITION
        most = min(MOST_POSITIONS if per_position else MOST_RECORDS, MOST_SHARES // len(self.prior))
        lengths = np.minimum(instance_counts(records)[order], LONGEST_SEQUENCE)
        order = order[: np.searchsorted(np.cumsum(lengths), most) + 1]
        self.sample = _cropped(records.take(order)) if per_position else records.take(order)
        self.sample_folds = self.folds[order]
        self.lengths = instance_counts(self.sample)
        self.starts = np.concatenate([[0], np.cumsum(self.lengths)])
        self.labels = self.classes.encode(labels_at(self.sample, all_places(self.sample)))
        # The largest families lie in the first parts, and must not all fall on one side.
        self.cuts = np.repeat(parts[order] // n_folds + self.sample_folds, self.lengths)

    def labelled(self, stop: int) -> Ints:
        """The instances with a label in the sample's first `stop` records."""
        return np.flatnonzero(self.labels[: self.starts[stop]] < len(self.classes))

    def votes(self, poll: Poll, stop: int) -> Votes:
        return Votes(poll.shares, self.lengths[:stop], self.prior)

    def calibration(self, poll: Poll, settings: Settings) -> Calibration:
        """Learn from a poll of the whole sample."""
        votes, rows = self.votes(poll, len(self.sample)), self.labelled(len(self.sample))
        fitted = Calibration.fit(votes, rows, self.labels[rows], settings.context)
        return fitted.balanced(self.prior) if settings.balance else fitted

    def poll(self, votings: Sequence[Settings], span: range, progress: Progress) -> list[Poll]:
        """One search serves all `votings`, which differ in nothing but how they vote."""
        first, size = self.starts[span.start], self.starts[span.stop] - self.starts[span.start]
        polls = [Poll(np.zeros((size, len(self.prior))), np.zeros(size, np.int32)) for _ in votings]
        plain = replace(votings[0].uncalibrated(), k=1)
        folds = self.sample_folds[span]

        def rows_of(fold: int) -> tuple[Ints, int, int]:
            held = span.start + np.flatnonzero(folds == fold)
            return held, self.starts[held[0]] - first, self.starts[held[-1] + 1] - first

        def work(fold: int, step: Progress) -> None:
            held, start, stop = rows_of(fold)
            training = self.records.take(np.flatnonzero(self.folds != fold))
            model = self.train(training, plain, part_of(step, "", 0, 0, 1))
            parts = [Poll(poll.shares[start:stop], poll.winners[start:stop]) for poll in polls]
            self._vote(model, self.sample.take(held), list(zip(votings, parts, strict=True)), step)

        steps = []
        for fold in np.unique(folds).tolist():
            _, start, stop = rows_of(fold)
            steps.append((fold, part_of(progress, "Holding out", start, stop - start, size)))
        n_features = len(features_of(self.records.schema, plain))
        list(map_folds(work, steps, folds_abreast(self.size, n_features, self.size)))
        return polls

    def _vote(
        self, model: Model, held: Records, polls: list[tuple[Settings, Poll]], progress: Progress
    ) -> None:
        recoding = np.array([self.classes.index[label] for label in model.classes.values])
        polls = sorted(polls, key=lambda pair: -pair[0].k)

        def receive(found: Candidates) -> None:
            neighbours, k = model.classifier.neighbours(found), polls[0][0].k
            for settings, poll in polls:
                if settings.k < k:
                    neighbours, k = neighbours[voters(neighbours, settings)], settings.k
                ballot = vote(neighbours, model.class_counts, settings)
                poll.shares[found.rows[:, None], recoding] = ballot.probabilities
                poll.winners[found.rows] = recoding[ballot.winners]

        model.classifier.search(model.encode(held), polls[0][0].k, receive, progress)


def _cropped(records: Records) -> Records:
    """A very long sequence is stood in for by the stretch that starts at its first label."""
    sequences, labels = list(records.sequences or ()), list(records.labels)
    for row, label in enumerate(records.labels):
        if label and len(label) > LONGEST_SEQUENCE:
            start = len(label) - len(label.lstrip(MISSING))
            stretch = slice(start, start + LONGEST_SEQUENCE)
            sequences[row], labels[row] = sequences[row][stretch], label[stretch]
    return replace(records, sequences=sequences, labels=labels)
