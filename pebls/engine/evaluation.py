"""Honest evaluation: a held-out record takes no part in the tables, weights or scaling."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pebls.engine import leave_one_out as shortcut
from pebls.engine.classifier import Verdicts
from pebls.engine.encoding import Encoded, Vocabulary
from pebls.engine.folds import assign_folds, units_of
from pebls.engine.instances import Places, labelled_places, labels_at
from pebls.engine.model import Model
from pebls.engine.records import Bools, Ints, Records
from pebls.engine.search.copies import first_copies
from pebls.engine.spreading import active_cluster
from pebls.engine.threads import Progress, part_of, silent
from pebls.engine.training import train
from pebls.errors import InputError, SettingError

Trainer = Callable[[Records, Progress], Model]
"""Makes a model from the training part of a fold."""

LONG_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What was predicted for each labelled instance of `records`, in their order.

    `classes` covers the model's and the records'. `majority` is training's commonest class,
    and `copied` marks the instances that have an exact copy in training.
    """

    records: Records
    places: Places
    classes: Vocabulary
    actual: Ints
    verdicts: Verdicts
    folds: Ints
    copied: Bools
    majority: int
    unseen: Counter[str] = field(default_factory=Counter)

    @classmethod
    def blank(cls, records: Records, model: Model) -> Outcomes:
        places = labelled_places(records)
        if not len(places):
            raise InputError(
                "the test records have no labels; name their column with --label, "
                "or use `pebls classify`"
            )
        column, size = labels_at(records, places), len(places)
        classes = Vocabulary(tuple(sorted({*Vocabulary.of(column).values, *model.classes.values})))
        majority = classes.index[model.classes.values[int(model.metric.class_counts.argmax())]]
        verdicts, folds = Verdicts.blank(size, len(classes)), np.zeros(size, np.int64)
        return cls(
            records,
            places,
            classes,
            classes.encode(column),
            verdicts,
            folds,
            np.zeros(size, bool),
            majority,
        )

    @property
    def units(self) -> Ints:
        return units_of(self.records)[self.places.rows]

    def enter(self, rows: Ints, verdicts: Verdicts, classes: Vocabulary) -> None:
        recoding = np.array([self.classes.index[label] for label in classes.values])
        self.verdicts.classes[rows] = recoding[verdicts.classes]
        self.verdicts.confidence[rows] = verdicts.confidence
        self.verdicts.distance[rows] = verdicts.distance
        self.verdicts.probabilities[rows[:, None], recoding] = verdicts.probabilities

    def add(self, rows: Ints, judged: Judged) -> None:
        self.enter(rows, judged.verdicts, judged.classes)
        self.copied[rows] = judged.copied
        self.unseen.update(judged.unseen)


class Judged(NamedTuple):
    """What one model made of some held-out instances."""

    verdicts: Verdicts
    classes: Vocabulary
    copied: Bools
    unseen: dict[str, int]


def _judge(model: Model, records: Records, places: Places, progress: Progress) -> Judged:
    queries, known = model.encode(records, places), model.metric.instances
    verdicts = model.classify_at(records, places, probabilities=True, progress=progress)
    copied = _first_copies(known, queries)[len(known) :] < len(known)
    return Judged(verdicts, model.classes, copied, model.metric.encoder.count_unseen(queries))


def _judge_fold(
    plan: tuple[Records, Ints, Trainer], fold: int, progress: Progress = silent
) -> Judged:
    """Judge one fold by a model trained on all the others."""
    records, folds, trainer = plan
    training, held_out = (
        records.take(np.flatnonzero(side)) for side in (folds != fold, folds == fold)
    )
    try:
        model = trainer(training, part_of(progress, "", 0, 70, 100))
    except SettingError as error:
        raise SettingError(f"without fold {fold + 1}, {error}") from error
    return _judge(model, held_out, labelled_places(held_out), part_of(progress, "", 70, 30, 100))


def _first_copies(*parts: Encoded) -> Ints:
    codes = [np.concatenate(pieces) for pieces in zip(*(p.codes for p in parts), strict=True)]
    numbers = np.concatenate([part.numbers for part in parts])
    # Equal numbers need equal bytes: NaN has many spellings, and 0 has two.
    numbers = np.nan_to_num(numbers, nan=np.inf) + 0.0
    return first_copies(numbers, *([np.stack(codes, axis=1)] if codes else []))


def on_test(model: Model, records: Records, progress: Progress = silent) -> Outcomes:
    outcomes = Outcomes.blank(records, model)
    outcomes.add(np.arange(len(outcomes.places)), _judge(model, records, outcomes.places, progress))
    return outcomes


def _retrain(
    outcomes: Outcomes, folds: Ints, wanted: Ints, trainer: Trainer, progress: Progress
) -> None:
    total, times = 100 * len(wanted), [time.monotonic()]
    plan, cluster = (outcomes.records, folds, trainer), active_cluster()
    from_cluster = cluster.map(_judge_fold, plan, wanted.tolist()) if cluster else None
    for done, fold in enumerate(wanted.tolist()):
        step = part_of(progress, f"Fold {done + 1:,} of {len(wanted):,}", 100 * done, 100, total)
        step("", 0, 1)
        judged = next(from_cluster) if from_cluster else _judge_fold(plan, fold, step)
        outcomes.add(np.flatnonzero(outcomes.folds == fold), judged)
        if len(times) < 4 and not cluster:
            times.append(time.monotonic())
            if len(times) == 4 or times[-1] - times[0] > LONG_SECONDS / 2:
                # The quickest round is the one that did not also load the compiled loops.
                _announce(len(wanted), float(np.diff(times).min()) * (len(wanted) - done - 1))
                times += [0.0] * 4


def _announce(n_folds: int, seconds: float) -> None:
    if seconds > LONG_SECONDS:
        units = ((7200, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))
        length = next(
            f"{seconds / size:,.0f} {name}" for least, size, name in units if seconds >= least
        )
        logging.getLogger("pebls").info(
            f"This trains {n_folds:,} models and will take about {length}."
        )


def trainer_like(model: Model) -> Trainer:
    return lambda records, progress: train(records, model.settings, progress)


def in_folds(
    model: Model, n_folds: int, seed: int, trainer: Trainer, progress: Progress = silent
) -> Outcomes:
    """Cross-validate on the model's own records."""
    folds = assign_folds(model.records, n_folds, seed)
    outcomes = Outcomes.blank(model.records, model)
    outcomes.folds[:] = folds[outcomes.places.rows]
    _retrain(outcomes, folds, np.unique(outcomes.folds), trainer, progress)
    return outcomes


def leaving_one_out(
    model: Model, trainer: Trainer | None = None, progress: Progress = silent
) -> Outcomes:
    """Hold out each record, sequence or group in turn. A `trainer` rules out the shortcut."""
    units, size = units_of(model.records), len(model.exemplars)
    if units.max() == 0:
        raise SettingError("leave-one-out needs two records or groups at least; use --test")
    outcomes = Outcomes.blank(model.records, model)
    outcomes.folds[:] = units[outcomes.places.rows]
    rest = np.ones(len(outcomes.places), bool)
    if trainer is None and units.max() + 1 == size == len(rest) > model.settings.k:
        easy = shortcut.can_subtract(model)
        verdicts = shortcut.classify_each_without_itself(model, easy, progress)
        outcomes.enter(model.places.rows, verdicts, model.classes)
        first = _first_copies(model.metric.instances)
        outcomes.copied[model.places.rows] = np.bincount(first)[first] > 1
        rest[model.places.rows[easy]] = False
    _retrain(
        outcomes, units, np.unique(outcomes.folds[rest]), trainer or trainer_like(model), progress
    )
    return outcomes
