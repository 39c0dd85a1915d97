"""Tuning: from a dataset to a stored model with good settings."""

import logging
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as replaced

from pebls.engine.model import Model as Trained
from pebls.engine.records import MISSING
from pebls.engine.text import checksum, record_texts
from pebls.engine.threads import Progress, silent
from pebls.engine.trials import Trial as Trial
from pebls.engine.tuning import Tuner
from pebls.errors import Cancelled, SettingError
from pebls.settings import Goal
from pebls.store import models as model_rows
from pebls.store import tables
from pebls.store import trials as trial_rows
from pebls.store.database import Store
from pebls.workbench.evaluating import WEAK_GAIN
from pebls.workbench.handles import Model
from pebls.workbench.importing import class_balance, load_dataset
from pebls.workbench.opening import check_new_name
from pebls.workbench.results import Rows
from pebls.workbench.teaching import note_unlabelled

log = logging.getLogger("pebls")


class StopTuning(Cancelled):
    """Raised by a progress callback to end the search as Ctrl-C does, keeping the best so far."""


@dataclass(frozen=True)
class Tuned:
    """The stored model, its trials with the winner first, and the command that trains it again."""

    model: Model
    trials: list[Trial]
    train_line: str
    score: str
    interrupted: bool

    def rows(self) -> Rows:
        return trial_table(self.trials, self.score)


def trial_table(ranking: Sequence[Trial], score: str) -> Rows:
    rows = [
        (rank, each.score, each.brier, each.judged, shlex.join(each.settings.flags()))
        for rank, each in enumerate(ranking, 1)
    ]
    return Rows.of(("rank", score, "brier", "judged", "options"), rows)


def tune(
    store: Store,
    dataset: str,
    *,
    name: str | None = None,
    seconds: float | None = None,
    score: str = "accuracy",
    seed: int = 0,
    replace: bool = False,
    progress: Progress = silent,
) -> Tuned:
    """Search for settings by cross-validation within the dataset, and store the best model.

    `seconds` limits the search; without it the result is the same every time. Ctrl-C, or
    `StopTuning` from `progress`, ends the search early. Any other `Cancelled` stores nothing.
    """
    goal, name = Goal(score, seconds), dataset if name is None else name
    check_new_name(store, tables.model, name, replace=replace)
    progress("Loading", 0, 0)
    records = load_dataset(store, dataset)
    classes = class_balance(records)
    classes.pop(MISSING, None)
    if len(classes) == 1:
        raise SettingError(
            f"dataset {dataset!r} has one class, so there is nothing to tune; check its --label"
        )
    tuner, interrupted = Tuner(records, goal, seed), False
    try:
        tuner.search(progress)
    except (KeyboardInterrupt, StopTuning):
        if tuner.best is None:
            raise
        log.warning("The search was stopped. Training the best so far.")
        goal, interrupted = replaced(goal, seconds=time.monotonic() - tuner.began), True

    def finishing(stage: str, done: int, total: int) -> None:
        with suppress(StopTuning):
            progress(stage, done, total)

    trained, ranking = tuner.winner(finishing), tuner.ranking()
    note_unlabelled(records)
    _note_doubts(trained, ranking[0], score)
    origin = model_rows.Origin(dataset, checksum(records), goal)
    finishing("Storing", 0, 0)
    with store.write() as connection:
        stamp = model_rows.save(connection, name, trained, origin, replace=replace)
        trial_rows.save(connection, stamp.id, ranking)
    model = Model(name, store, stamp, trained)
    return Tuned(model, ranking, train_line(model), score, interrupted)


def _note_doubts(trained: Trained, winner: Trial, score: str) -> None:
    size, baseline = len(trained.labels), trained.class_counts.max() / len(trained.labels)
    if score == "accuracy" and winner.score - baseline < WEAK_GAIN / 4 * (1 - baseline):
        commonest = trained.classes.values[int(trained.class_counts.argmax())]
        log.warning(
            f"The winner does hardly better than always answering {commonest!r} ({baseline:.1%}). "
            "If a rare class matters, tune with --score balanced."
        )
    # Sequences are kept together by likeness. In a table a repeat may well be a true second case.
    if trained.records.sequences is None and trained.records.groups is None:
        copies = size - len(set(record_texts(trained.records)))
        if copies > size / 4:
            log.warning(
                f"{copies:,} of {size:,} rows repeat another and vouch for it across the folds. "
                "If they are duplicates, remove them or import with --group."
            )


def train_line(model: Model) -> str:
    """The command that trains a model with these settings on the same dataset."""
    options = ["--name", f"{model.name}-again", *model.settings.flags()]
    # After `--`, a name that starts with a dash is not taken for an option.
    dashed = model.dataset.startswith("-")
    words = [*options, "--", model.dataset] if dashed else [model.dataset, *options]
    return shlex.join(["pebls", "train", *words])


def trials(model: Model) -> list[Trial]:
    """What `tune` chose this model from, the winner first; none if it was trained directly."""
    with model.store.read() as connection:
        return trial_rows.load(connection, model.stamp.id)
