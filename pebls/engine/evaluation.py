"""Honest evaluation: a held-out record takes no part in the tables, weights or scaling."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from pebls.engine import leave_one_out as shortcut
from pebls.engine.classifier import Verdicts
from pebls.engine.encoding import Encoded, Vocabulary
from pebls.engine.folds import assign_folds, folds_abreast, map_folds, units_of
from pebls.engine.instances import Places, labelled_places, labels_at
from pebls.engine.model import Model
from pebls.engine.records import Bools, Ints, Records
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


Judge = Callable[[int, Progress], Judged]
"""Judges the instances of one fold, in the order of the records."""


def _judge(model: Model, records: Records, places: Places, progress: Progress) -> Judged:
    queries, known = model.encode(records, places), model.metric.instances
    verdicts = model.classify_at(records, places, probabilities=True, progress=progress)
    both = Encoded(
        tuple(map(np.concatenate, zip(known.codes, queries.codes, strict=True))),
        np.concatenate([known.numbers, queries.numbers]),
    )
    copied = shortcut.first_equals(both)[len(known) :] < len(known)
    return Judged(verdicts, model.classes, copied, model.metric.encoder.count_unseen(queries))


def _judge_fold(plan: tuple[Records, Ints, Trainer], fold: int, progress: Progress) -> Judged:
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


def on_test(model: Model, records: Records, progress: Progress = silent) -> Outcomes:
    outcomes = Outcomes.blank(records, model)
    outcomes.add(np.arange(len(outcomes.places)), _judge(model, records, outcomes.places, progress))
    return outcomes


def _judged(judge: Judge, folds: list[int], abreast: int, progress: Progress) -> Iterator[Judged]:
    count = len(folds)
    steps = [
        (fold, part_of(progress, f"Fold {done + 1:,} of {count:,}", 100 * done, 100, 100 * count))
        for done, fold in enumerate(folds)
    ]
    if cluster := active_cluster():
        answers = cluster.map(_judge_on_worker, judge, folds)
        return map_folds(lambda *_: next(answers), steps, 1)
    return map_folds(judge, steps, abreast)


def _judge_on_worker(judge: Judge, fold: int) -> Judged:
    return judge(fold, silent)


def _judge_folds(
    outcomes: Outcomes, judge: Judge, wanted: Ints, abreast: int, progress: Progress
) -> None:
    folds, times = np.unique(wanted).tolist(), [time.monotonic()]
    for done, judged in enumerate(_judged(judge, folds, abreast, progress), 1):
        outcomes.add(np.flatnonzero(outcomes.folds == folds[done - 1]), judged)
        if len(times) < 4 and done % abreast == 0 and not active_cluster():
            times.append(time.monotonic())
            if len(times) == 4 or times[-1] - times[0] > LONG_SECONDS / 2:
                # The quickest round is the one that did not also load the compiled loops.
                _announce(len(folds), float(np.diff(times).min()) * (len(folds) - done) / abreast)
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


def _retrain(
    outcomes: Outcomes,
    model: Model,
    folds: Ints,
    wanted: Ints,
    trainer: Trainer | None,
    progress: Progress,
) -> None:
    judge = partial(_judge_fold, (model.records, folds, trainer or trainer_like(model)))
    # Tuning goes by the clock, so another trainer's folds never compete for the cores.
    size = len(model.exemplars)
    abreast = 1 if trainer else folds_abreast(size, len(model.features), size)
    _judge_folds(outcomes, judge, wanted, abreast, progress)


def in_folds(
    model: Model,
    n_folds: int,
    seed: int,
    trainer: Trainer | None = None,
    progress: Progress = silent,
) -> Outcomes:
    """Cross-validate on the model's own records, with its settings unless given a `trainer`."""
    folds = assign_folds(model.records, n_folds, seed)
    outcomes = Outcomes.blank(model.records, model)
    outcomes.folds[:] = folds[outcomes.places.rows]
    _retrain(outcomes, model, folds, outcomes.folds, trainer, progress)
    return outcomes


def _judge_unit(
    others: shortcut.WithoutUnits, classes: Vocabulary, unit: int, progress: Progress
) -> Judged:
    verdicts = others.classify(unit, progress)
    return Judged(verdicts, classes, np.zeros(len(verdicts.classes), bool), {})


def _subtract(outcomes: Outcomes, model: Model, units: Ints, progress: Progress) -> Bools:
    """Judge the exemplars whose units need no retraining, and return which those are."""
    possible = shortcut.can_subtract(model, units)
    if not possible.any():
        return possible
    order, easy = model.places.order(), possible & shortcut.can_share_tables(model, units)
    verdicts = shortcut.classify_each_without_itself(model, easy, progress)
    outcomes.enter(np.arange(len(order)), verdicts[order], model.classes)
    if len(wanted := units[possible & ~easy]):
        judge = partial(_judge_unit, shortcut.WithoutUnits(model, units), model.classes)
        abreast = folds_abreast(len(units), len(model.features), int(np.bincount(wanted).max()))
        _judge_folds(outcomes, judge, wanted, abreast, progress)
    outcomes.copied[:] = shortcut.copied_elsewhere(model.metric.instances, units)[order]
    return possible


def leaving_one_out(
    model: Model, trainer: Trainer | None = None, progress: Progress = silent
) -> Outcomes:
    """Hold out each record, sequence or group in turn. A `trainer` rules out the shortcuts."""
    folds = units_of(model.records)
    if folds.max() == 0:
        raise SettingError("leave-one-out needs two records or groups at least; use --test")
    outcomes = Outcomes.blank(model.records, model)
    outcomes.folds[:] = wanted = folds[outcomes.places.rows]
    if trainer is None and len(model.exemplars) == len(wanted):
        units = folds[model.places.rows]
        wanted = units[~_subtract(outcomes, model, units, progress)]
    _retrain(outcomes, model, folds, wanted, trainer, progress)
    return outcomes
