"""`evaluate` and `runs`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import AsLabel, ModelName, QueryOptions, command
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import printable, shown, table_lines
from pebls.errors import StoreError

Errors = Annotated[
    bool,
    typer.Option("--errors", "--misclassified", help="List the misclassified records instead."),
]
MOST_CONFUSED = 24


def _method(run: "workbench.Run") -> str:
    if run.method == "folds":
        return f"{run.folds} folds" + (f", {run.repeats} repeats" if run.repeats != 1 else "")
    return f"test on {run.source}" if run.method == "test" else run.method


def report_lines(run: "workbench.Run") -> Iterator[str]:
    s = run.scores
    yield printable(
        f"{'Unstored run' if run.id is None else f'Run {run.id}'}: model {run.model!r}, "
        f"{_method(run)}"
    )
    yield ""
    yield (
        f"accuracy           {s.accuracy:.1%}  ({s.correct:,} of {s.total:,}; "
        f"95% interval {s.accuracy_low:.1%} to {s.accuracy_high:.1%})"
    )
    yield printable(f"baseline           {s.baseline:.1%}  (always answering {s.baseline_label!r})")
    if len(s.accuracy_by_repeat) > 1:
        yield (
            f"repeats            {min(s.accuracy_by_repeat):.1%} to {max(s.accuracy_by_repeat):.1%}"
        )
    yield f"balanced accuracy  {s.balanced_accuracy:.1%}"
    yield f"MCC                {shown(s.mcc)}"
    yield f"AUC                {shown(s.auc) or 'needs two classes'}"
    yield f"calibration error  {shown(s.calibration_error)}"
    yield f"exact copies       {s.exact_copies:,} of those tested also stood in training"
    yield ""
    rows = [list(asdict(each).values()) for each in s.classes]
    yield from table_lines(("class", "support", "precision", "recall", "F1", "AUC"), [rows])
    yield ""
    labels = [each.label for each in s.classes]
    if len(labels) > MOST_CONFUSED:
        yield "The confusion matrix is too wide to show; --format json has it."
    else:
        matrix = [(label, *row) for label, row in zip(labels, s.confusion, strict=True)]
        yield from table_lines(["actual \\ predicted", *labels], [matrix])


def _show(
    session: Session, out: Output, run: "workbench.Run", *, errors: bool, predictions: bool = False
) -> None:
    if not errors and not predictions:
        out.report(run.summary(), lambda: report_lines(run))
    elif run.id is None:
        raise StoreError(
            "the errors are listed from the stored run; work on a store that you can write to"
        )
    else:
        out.rows(workbench.run_predictions(session.store, run.id, wrong=errors))


@command(
    "Evaluation",
    "evaluate splice --folds 10 --repeats 3",
    "evaluate splice --test held_out.csv --errors -o errors.csv",
    searches=True,
)
def evaluate(
    session: Session,
    out: Output,
    options: QueryOptions,
    name: ModelName,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Further test files.")
    ] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Labelled records to test on.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Cross-validate in N folds.")
    ] = None,
    leave_one_out: Annotated[
        bool, typer.Option("--leave-one-out", help="Hold out each record or group in turn.")
    ] = False,
    repeats: Annotated[int, typer.Option(help="Repeat the folds with fresh seeds.")] = 1,
    seed: Annotated[int, typer.Option(help="Seed of the folds.")] = 0,
    as_label: AsLabel = None,
    errors: Errors = False,
) -> None:
    """Measure a model on records that took no part in training it.

    With no method given it uses 10 folds. The run is stored.
    """
    run = workbench.evaluate(
        session.model(name),
        test=[*(test or ()), *(files or ())] or None,
        folds=folds,
        leave_one_out=leave_one_out,
        repeats=repeats,
        seed=seed,
        as_label=as_label,
        options=options,
        progress=session.progress,
    )
    _show(session, out, run, errors=errors)


def _compare(session: Session, out: Output, a: int, b: int) -> None:
    found = workbench.compare_runs(session.store, a, b)
    verdict = "is unlikely to be chance" if found.p_value < 0.05 else "could well be chance"
    lines = [
        f"run {a}  {found.accuracy_a:.1%}  better on {found.a_better:,}",
        f"run {b}  {found.accuracy_b:.1%}  better on {found.b_better:,}",
        f"alike on {found.same:,}",
        f"Paired exact test: p = {found.p_value:.3g}, so the difference {verdict}.",
    ]
    out.report(asdict(found), lambda: lines)


@command("Evaluation", "runs", "runs 3 --errors", "runs 3 4")
def runs(
    session: Session,
    out: Output,
    numbers: Annotated[
        list[int] | None,
        typer.Argument(metavar="[RUN [RUN]]", help="One to show, or two to compare."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="List only this model's runs.")] = None,
    errors: Errors = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="List every prediction instead.")
    ] = False,
) -> None:
    """List stored evaluations, show one, or compare two with a paired test."""
    match numbers or []:
        case [number]:
            _show(
                session,
                out,
                workbench.load_run(session.store, number),
                errors=errors,
                predictions=predictions,
            )
        case [a, b] if not errors and not predictions:
            _compare(session, out, a, b)
        case [] if not errors and not predictions:
            columns: tuple[str, ...] = (
                "run",
                "model",
                "method",
                "folds",
                "source",
                "total",
                "correct",
                "accuracy",
                "baseline",
                "created_at",
            )
            columns = (
                ("run", "model", "method", "total", "accuracy", "baseline", "source")
                if out.for_people
                else columns
            )
            summaries = [run.summary() for run in workbench.runs(session.store, model)]
            out.rows(workbench.Rows.of(columns, [[each[c] for c in columns] for each in summaries]))
        case _:
            raise typer.BadParameter("give one RUN to show or list, or two to compare.")
