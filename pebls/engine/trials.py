"""Judging settings by their held-out votes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pebls.engine.calibration import Calibration, weight_count
from pebls.engine.differences import count_values
from pebls.engine.held_out import InnerFolds, Poll
from pebls.engine.records import Floats, Ints
from pebls.engine.scores import balanced_accuracy, matthews
from pebls.settings import DEFAULT_WINDOW, Settings

SCORES: dict[str, Callable[[Ints], float]] = {
    "accuracy": lambda confusion: float(confusion.trace() / confusion.sum()),
    "balanced": balanced_accuracy,
    "mcc": matthews,
}
BRIER_WEIGHT = 3
MOST_TRIED_WEIGHTS = 600
"""Larger calibrations take too long to fit for every trial."""


@dataclass(frozen=True)
class Trial:
    """How one choice of settings did on `judged` held-out instances.

    `brier` is the mean squared error of the probabilities, summed over classes.
    """

    settings: Settings
    score: float
    brier: float
    judged: int

    @property
    def is_classic(self) -> bool:
        """Whether these are the defaults of `train`."""
        window = self.settings.window and DEFAULT_WINDOW
        return self.settings == Settings(window=window, seed=self.settings.seed)

    @property
    def merit(self) -> float:
        """A score alone moves in steps, and the best of many such is mostly the luckiest."""
        return self.score - BRIER_WEIGHT * self.brier


@dataclass(frozen=True, eq=False)
class Attempt:
    """A trial with its poll, and its class and squared error for each labelled instance."""

    trial: Trial
    poll: Poll
    predicted: Ints
    errors: Floats


def best_of(attempts: Sequence[Attempt]) -> Attempt:
    """A tie goes to the first, so list the simplest first."""
    return max(attempts, key=lambda attempt: round(attempt.trial.merit, 9))


class Judge:
    def __init__(self, folds: InnerFolds, score: str) -> None:
        self.folds, self.score = folds, score
        self.labels = folds.labels[folds.labelled(len(folds.sample))]

    def plain(self, settings: Settings, poll: Poll, stop: int) -> Attempt:
        """Judge a poll of the sample's first `stop` records as it stands."""
        rows = self.folds.labelled(stop)
        return self._attempt(settings, poll, poll.winners[rows], poll.shares[rows])

    def calibrated(
        self, settings: Settings, poll: Poll, stop: int, n_parts: int = 2
    ) -> Iterator[Attempt]:
        """Judge each part of a poll by a calibration learned on the other parts."""
        folds, context = self.folds, settings.context
        if weight_count(context, folds.classes.values) > MOST_TRIED_WEIGHTS:
            return
        votes, rows = folds.votes(poll, stop), folds.labelled(stop)
        chances = np.empty((len(rows), len(folds.prior)))
        parts = folds.cuts[rows] % n_parts
        for part in (parts == number for number in np.unique(parts)):
            others = rows[~part]
            fitted = Calibration.fit(votes, others, folds.labels[others], context)
            chances[part] = fitted.probabilities(votes)[rows[part]]
        settings = replace(settings, calibrate=True, balance=False)
        yield self._attempt(settings, poll, chances.argmax(axis=1), chances)
        if self.score != "accuracy":
            # Balancing is meant to bend the probabilities, so it is not charged for that.
            predicted = (chances / folds.prior).argmax(axis=1)
            yield self._attempt(replace(settings, balance=True), poll, predicted, chances)

    def lead(self, ours: Attempt, theirs: Attempt) -> float:
        """By how many standard errors `ours` has more merit, on the same instances."""
        labels = self.labels[: ours.trial.judged]
        gaps = BRIER_WEIGHT * (theirs.errors - ours.errors)
        gaps += (theirs.predicted != labels).astype(float) - (ours.predicted != labels)
        noise = gaps.std() / np.sqrt(len(gaps)) + 1e-6
        return float((ours.trial.merit - theirs.trial.merit) / noise)

    def _score(self, predicted: Ints) -> float:
        n_classes = len(self.folds.prior)
        confusion = count_values(self.labels[: len(predicted)], predicted, n_classes, n_classes)
        return SCORES[self.score](confusion)

    def _attempt(self, settings: Settings, poll: Poll, predicted: Ints, chances: Floats) -> Attempt:
        size = len(predicted)
        truth = self.labels[:size, None] == np.arange(chances.shape[1])
        errors = np.square(chances - truth).sum(axis=1)
        trial = Trial(settings, self._score(predicted), float(errors.mean()), size)
        return Attempt(trial, poll, predicted, errors)
