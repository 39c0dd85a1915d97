"""Searching for good settings, on the training records alone.

From the defaults, one setting of the distance changes at a time, and a change stays if it helps.
Each such *candidate* costs one neighbour search, which serves every k, vote and calibration.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from operator import add

import numpy as np

from pebls.engine import training
from pebls.engine.candidates import Axis, axes, fine_votings, rough_votings
from pebls.engine.folds import units_of
from pebls.engine.held_out import InnerFolds, Poll
from pebls.engine.instances import features_of, labelled_places
from pebls.engine.model import Model
from pebls.engine.records import Records, Shape
from pebls.engine.threads import Progress, silent
from pebls.engine.trials import Attempt, Judge, Trial, best_of
from pebls.errors import InputError, SettingError
from pebls.settings import Goal, Settings

FEWEST_UNITS = 4
TOTAL_WORK = 4e11
"""Without a time limit, no candidate starts after this many comparisons of two values."""
CANDIDATE_WORK = 3e10
QUERY_WORK = 1e6
"""What it costs to sort and count one query's neighbours, in the same units."""
QUERIES = 2_000, 10_000
"""The fewest and the most instances that a candidate is judged on, if there are that many."""
KEEP_LEAD, DROP_LEAD = 0.5, -1.0
"""In standard errors: what it takes to replace the best, and to be dropped at the first look."""
ROUGH_CONTEXTS, FINE_CONTEXTS = (2,), (3, 7)
SEARCHING_TIME = 0.7
"""The share of a time limit that goes to candidates. The rest settles how the best one votes."""


class _OutOfTimeError(Exception):
    pass


class Tuner:
    """`search` may be broken off at any point; `best` and `ranking` then tell how far it came."""

    def __init__(self, records: Records, goal: Goal, seed: int = 0) -> None:
        self.began, self.goal, self.deadline = time.monotonic(), goal, math.inf
        self.default = training.suited(Settings(seed=seed), records.schema)
        self.folds = folds = InnerFolds(_labelled(records), seed, training.train)
        self.judge = Judge(folds, goal.score)
        self.best: Attempt | None = None
        self.to_beat: list[Attempt] = []
        self.trials: list[Trial] = []
        self.tried: set[Settings] = set()
        self.progress: Progress = silent
        self.work = 0.0
        self.most_k = max(1, folds.size // 3)
        queries = np.clip(CANDIDATE_WORK / self._query_work(self.default), *QUERIES)
        whole = min(int(np.searchsorted(folds.starts, queries)), len(folds.sample))
        # Stopping at a fold's edge spares training its model twice.
        edges = np.flatnonzero(np.diff(folds.sample_folds)) + 1
        first = next((int(edge) for edge in edges if whole / 4 < edge < whole / 2), whole // 3)
        self.looks = [first, whole] if first and folds.starts[first] >= 200 else [whole]

    def search(self, progress: Progress = silent) -> None:
        self.progress, seconds = progress, self.goal.seconds or math.inf
        self._try(self.default)
        self.deadline = self.began + SEARCHING_TIME * seconds
        with suppress(_OutOfTimeError):
            self._descend()
        self.deadline = self.began + seconds
        with suppress(_OutOfTimeError):
            self._settle_voting()

    def ranking(self) -> list[Trial]:
        """The winner, then the others by how far they came and by merit."""
        winner = self._leader().trial
        latest = {trial.settings: trial for trial in self.trials}
        others = (trial for trial in latest.values() if trial.settings != winner.settings)
        return [winner, *sorted(others, key=lambda trial: (-trial.judged, -trial.merit))]

    def winner(self, progress: Progress = silent) -> Model:
        """The model that `train` gives with the best settings."""
        best, folds = self._leader(), self.folds
        settings = best.trial.settings
        if not settings.calibrate or len(best.poll.shares) < folds.starts[-1]:
            return training.train(folds.records, settings, progress)
        model = training.train(folds.records, settings.uncalibrated(), progress)
        return replace(model, settings=settings, calibration=folds.calibration(best.poll, settings))

    def _leader(self) -> Attempt:
        assert self.best is not None
        return self.best

    def _query_work(self, settings: Settings) -> float:
        return QUERY_WORK + self.folds.size * len(features_of(self.folds.records.schema, settings))

    def _descend(self) -> None:
        records = self.folds.records
        counted = records.sequences or not all(each.numeric for each in records.schema.features)
        start = replace(self.default, exemplar_weights="off", smoothing=4 if counted else 0)
        # This is quicker to train and safer on rare values, so it need not be better.
        self._try(start, needed=-KEEP_LEAD)
        all_axes = axes(records, self.folds.size)
        for axis in all_axes:
            self._follow(axis)
        while sum(self._follow(axis) for axis in all_axes if axis.returns):
            pass

    def _follow(self, axis: Axis) -> bool:
        """Change one setting for as long as that helps. Returns whether it did."""
        before = self.best
        # A value may be past a limit on this data, as pooling is on very long sequences.
        with suppress(SettingError):
            while any(map(self._try, axis.around(self._leader().trial.settings))):
                pass
        return self.best is not before

    def _try(self, candidate: Settings, needed: float = KEEP_LEAD) -> bool:
        """Judge a candidate, and make it the best if it leads by enough. Returns whether it did."""
        candidate = replace(candidate.uncalibrated(), k=1, vote="majority")
        if candidate in self.tried or (self.work > TOTAL_WORK and not self.goal.seconds):
            return False
        self.tried.add(candidate)
        seen: list[Attempt] = []
        lead = math.inf
        for look, attempts in enumerate(self._look_at(candidate)):
            seen.append(best_of(attempts))
            if self.to_beat and (lead := self.judge.lead(seen[-1], self.to_beat[look])) < DROP_LEAD:
                break
        # The defaults themselves, the first attempt of all, are there to compare with.
        self.trials += [seen[-1].trial] if self.best else [attempts[0].trial, seen[-1].trial]
        if lead > needed:
            self.best, self.to_beat = seen[-1], seen
        return lead > needed

    def _look_at(self, candidate: Settings) -> Iterator[list[Attempt]]:
        """How the candidate does under each way of voting, on more and more of the sample."""
        near = self._leader().trial.settings.k if len(self.tried) > 2 else None
        votings = rough_votings(candidate, self.most_k, near)
        polls: list[Poll] = []
        for start, stop in pairwise([0, *self.looks]):
            later = self._poll(votings, range(start, stop), f"Candidate {len(self.tried)}")
            polls = list(map(add, polls, later)) if polls else later
            yield self._attempts(votings, polls, stop, ROUGH_CONTEXTS)

    def _settle_voting(self) -> None:
        """Try more ways of voting with the best distance, on all of the sample."""
        stop, settings = len(self.folds.sample), self._leader().trial.settings
        votings = fine_votings(settings, self.most_k)
        polls = self._poll(votings, range(stop), "Choosing k and the vote")
        attempts = self._attempts(votings, polls, stop, FINE_CONTEXTS)
        self.trials += sorted((each.trial for each in attempts), key=lambda each: -each.merit)[:5]
        self.best = best_of(attempts)

    def _poll(self, votings: list[Settings], span: range, stage: str) -> list[Poll]:
        if self.best:
            stage += f" ({self.goal.score} so far {self.best.trial.score:.3f})"

        def report(_: str, done: int, total: int) -> None:
            if time.monotonic() > self.deadline:
                raise _OutOfTimeError
            self.progress(stage, done, total)

        report(stage, 0, 1)
        polls = self.folds.poll(votings, span, report)
        self.work += len(polls[0].winners) * self._query_work(votings[0])
        return polls

    def _attempts(
        self, votings: list[Settings], polls: list[Poll], stop: int, contexts: Sequence[int]
    ) -> list[Attempt]:
        pairs = list(zip(votings, polls, strict=True))
        attempts = [self.judge.plain(*pair, stop) for pair in pairs]
        attempts += [each for pair in pairs for each in self.judge.calibrated(*pair, stop)]
        if self.folds.records.schema.shape is Shape.PER_POSITION:
            best = best_of(attempts)
            for context in contexts:
                wider = replace(best.trial.settings, context=context)
                # Context has many weights to learn, which half of the votes would not do justice.
                attempts += self.judge.calibrated(wider, best.poll, stop, n_parts=4)
        return attempts


def _labelled(records: Records) -> Records:
    records = records.take(np.unique(labelled_places(records).rows))
    if (n_units := len(np.unique(units_of(records)))) < FEWEST_UNITS:
        raise InputError(
            f"tuning holds out whole records or groups, and needs {FEWEST_UNITS} with labels "
            f"where there are {n_units}; use `pebls train`"
        )
    return records


def tune(records: Records, goal: Goal, seed: int = 0, progress: Progress = silent) -> Model:
    tuner = Tuner(records, goal, seed)
    tuner.search(progress)
    return tuner.winner(progress)


def tune_like(settings: Settings, goal: Goal, records: Records, progress: Progress) -> Model:
    """Make a model from `records` as one with `settings` was made: tuned, then perhaps pruned."""
    tuned = tune(records, goal, settings.seed, progress)
    if not settings.max_weight and not settings.drop_redundant:
        return tuned
    pruning = replace(
        tuned.settings, max_weight=settings.max_weight, drop_redundant=settings.drop_redundant
    )
    return training.prune(tuned, pruning, progress)
