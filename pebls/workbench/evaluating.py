"""Evaluating models, and the stored runs."""

import json
import logging
import shlex
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Row

from pebls.engine import evaluation
from pebls.engine.evaluation import Outcomes
from pebls.engine.folds import units_of
from pebls.engine.records import Records
from pebls.engine.scores import ClassScores, Scores, score, sign_test
from pebls.engine.text import checksum
from pebls.engine.threads import Progress, part_of, silent
from pebls.errors import SettingError, StoreError
from pebls.read_options import ReadOptions
from pebls.store import catalog, tables
from pebls.store import runs as run_rows
from pebls.store.database import Store, now
from pebls.version import __version__
from pebls.workbench.handles import Model
from pebls.workbench.results import Rows
from pebls.workbench.sources import Intake, Source, paths_of

log = logging.getLogger("pebls")

WEAK_GAIN = 0.2
"""A model is weak if it avoids less than this share of the errors of the commonest answer."""
FEWEST_TO_TUNE = 30


@dataclass(frozen=True)
class Run:
    """One evaluation. `id` is None if the store was read-only. `checksum` covers its records."""

    id: int | None
    model: str
    model_revision: int
    method: str
    source: str
    folds: int | None
    repeats: int | None
    seed: int | None
    checksum: str
    version: str
    created_at: str
    settings: dict[str, Any]
    scores: Scores

    def summary(self) -> dict[str, Any]:
        """One flat, JSON-ready object."""
        facts = asdict(self)
        return {"run": facts.pop("id"), **facts.pop("scores"), **facts}


@dataclass(frozen=True)
class RunComparison:
    """How many records (or sequences, or groups) each run did better on, and the exact two-sided
    p-value of that split: McNemar's test on single records, the sign test on the others."""

    run_a: int
    run_b: int
    accuracy_a: float
    accuracy_b: float
    a_better: int
    b_better: int
    same: int
    p_value: float


def _on_test(model: Model, test: Source, intake: Intake, progress: Progress) -> Outcomes:
    records = intake.labelled(test)
    outcomes = evaluation.on_test(model.engine, records, progress)
    intake.unseen.update(outcomes.unseen)
    intake.report()
    if unlabelled := records.labels.count(None):
        log.warning(
            f"{unlabelled:,} of {len(records):,} test records have no label and were left out."
        )
    known = set(model.engine.records.groups or ()) - {None}
    if shared := sum(group in known for group in records.groups or ()):
        log.warning(
            f"{shared:,} of {len(records):,} test records belong to a "
            "group that is also in training, which flatters the model."
        )
    if foreign := [label for label in outcomes.classes.values if label not in model.classes]:
        log.warning(
            f"The model has no class {', '.join(map(repr, foreign[:5]))}; "
            "those records count as errors."
        )
    return outcomes


def evaluate(
    model: Model,
    *,
    test: Source | None = None,
    folds: int | None = None,
    leave_one_out: bool = False,
    repeats: int = 1,
    seed: int = 0,
    as_label: str | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Run:
    """Evaluate on test records, in folds (10 unless told) or by leave-one-out, and store the run.

    Folds and leave-one-out use the model's own records and settings, and train afresh. A tuned
    model is tuned again inside each fold.
    """
    if (test is not None) + (folds is not None) + leave_one_out > 1:
        raise SettingError("choose one of --test, --folds and --leave-one-out")
    if test is None and (as_label or options not in (None, ReadOptions())):
        raise SettingError("--as and the options for reading files apply only with --test")
    if repeats < 1 or (repeats > 1 and (test is not None or leave_one_out)):
        raise SettingError(f"--repeats is {repeats}; use 1 or more, and only with --folds")
    if not 0 <= seed < 2**32:
        raise SettingError(f"--seed is {seed}; use a whole number from 0 to {2**32 - 1:,}")
    engine = model.engine
    plan: dict[str, Any] = {"source": model.dataset, "folds": None, "repeats": None, "seed": None}
    if test is not None:
        outcomes = [_on_test(model, test, Intake(model, options, as_label=as_label), progress)]
        names = ["records"] if isinstance(test, Records) else [Path(p).name for p in paths_of(test)]
        plan |= {"method": "test", "source": ", ".join(names).encode(errors="replace").decode()}
    elif leave_one_out:
        outcomes = [evaluation.leaving_one_out(engine, _tuning_again(model), progress)]
        plan |= {"method": "leave-one-out"}
    else:
        folds = min(10, max(2, int(units_of(engine.records).max()) + 1)) if folds is None else folds
        steps = (
            [progress]
            if repeats == 1
            else [
                part_of(progress, f"Repeat {r + 1} of {repeats}", 100 * r, 100, 100 * repeats)
                for r in range(repeats)
            ]
        )
        trainer = _tuning_again(model)
        outcomes = [
            evaluation.in_folds(engine, folds, seed + r, trainer, step)
            for r, step in enumerate(steps)
        ]
        plan |= {"method": "folds", "folds": folds, "repeats": repeats, "seed": seed}
    run = _store_run(model, plan, outcomes, progress)
    _suggest_tuning(model, run.scores)
    return run


def _tuning_again(model: Model) -> evaluation.Trainer | None:
    if (goal := model.stamp.origin.goal) is None:
        return None
    from pebls.engine.tuning import tune_like

    log.info(f"Model {model.name!r} was tuned, so each fold is tuned again.")
    return partial(tune_like, model.settings, goal)


def _suggest_tuning(model: Model, scores: Scores) -> None:
    room = 1 - scores.baseline
    weak = room > 0 and scores.accuracy - scores.baseline < WEAK_GAIN * room
    if weak and not model.tuned_for and model.exemplar_count >= FEWEST_TO_TUNE:
        verb = "barely beats" if scores.accuracy > scores.baseline else "does not beat"
        line = shlex.join(["pebls", "tune", model.dataset, "--name", f"{model.name}-tuned"])
        log.info(f"This {verb} always answering {scores.baseline_label!r}. Try: {line}")


def _store_run(
    model: Model, plan: dict[str, Any], outcomes: list[Outcomes], progress: Progress
) -> Run:
    scores, settings = score(outcomes), asdict(model.settings)
    plan |= {"checksum": checksum(outcomes[0].records), "version": __version__, "created_at": now()}
    plan |= {"model_revision": model.stamp.revision}
    run = Run(id=None, model=model.name, settings=settings, scores=scores, **plan)
    values = plan | {
        name: getattr(scores, name) for name in ("total", "correct", "accuracy", "baseline")
    }
    values |= {
        "model_id": model.stamp.id,
        "settings": json.dumps(settings),
        "scores": json.dumps(asdict(scores)),
    }
    progress("Storing", 0, 0)
    try:
        with model.store.write() as connection:
            row = catalog.lookup(connection, tables.model, model.name)
            if row is None or row.id != model.stamp.id:
                raise StoreError(f"model {model.name!r} was deleted or replaced meanwhile")
            run_id = run_rows.save(connection, values, outcomes, model.settings)
            progress("Storing", 1, 1)
    except StoreError as error:  # the figures are still worth having
        log.warning(f"This run was not stored: {error}.")
        return run
    return replace(run, id=run_id)


def _run_of(row: Row[Any]) -> Run:
    scores = json.loads(row.scores)
    scores["classes"] = [ClassScores(**each) for each in scores["classes"]]
    plain = {name: getattr(row, name) for name in Run.__dataclass_fields__}
    plain.update(settings=json.loads(row.settings), scores=Scores(**scores))
    return Run(**plain)


def runs(store: Store, model: str | None = None) -> list[Run]:
    """The stored runs of one model or of all, oldest first."""
    with store.read() as connection:
        if model is not None:
            catalog.find(connection, tables.model, model)
        return [_run_of(row) for row in run_rows.list_runs(connection, model)]


def load_run(store: Store, run: int) -> Run:
    with store.read() as connection:
        return _run_of(run_rows.find(connection, run))


def run_predictions(
    store: Store,
    run: int,
    *,
    wrong: bool = False,
    actual: str | None = None,
    predicted: str | None = None,
) -> Rows:
    """A run's predictions: all, the wrong ones, or one cell of its confusion matrix."""
    with store.read() as connection:
        return Rows.of(
            *run_rows.predictions(connection, run, wrong=wrong, actual=actual, predicted=predicted)
        )


def compare_runs(store: Store, a: int, b: int) -> RunComparison:
    """A paired test of two runs on the same records."""
    with store.read() as connection:
        first, second = run_rows.find(connection, a), run_rows.find(connection, b)
        ours, theirs = (run_rows.accuracy_by_unit(connection, run) for run in (a, b))
    if first.checksum != second.checksum or len(ours) != len(theirs):
        raise SettingError(
            f"runs {a} and {b} judged different records ({first.source}, {second.source}); "
            "evaluate both models on the same ones"
        )
    gaps = np.subtract(ours, theirs)
    wins, losses = int(np.sum(gaps > 1e-12)), int(np.sum(gaps < -1e-12))
    return RunComparison(
        a,
        b,
        first.accuracy,
        second.accuracy,
        wins,
        losses,
        len(gaps) - wins - losses,
        sign_test(wins, losses),
    )
