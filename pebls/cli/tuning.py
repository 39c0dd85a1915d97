"""`tune`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import command
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import printable, table_lines
from pebls.settings import ScoreName
from pebls.wording import counted

MOST_LISTED = 10
FLATTERY = "These scores chose the winner and so flatter it; `pebls evaluate` gives a fair one."


def _lines(tuned: "workbench.Tuned") -> Iterator[str]:
    table, name = tuned.rows(), tuned.model.name
    listed = [
        (*row[:-1], "(the defaults)") if trial.is_classic else row
        for row, trial in zip(table, tuned.trials, strict=True)
        if row[0] <= MOST_LISTED or trial.is_classic
    ]
    yield from table_lines(table.columns, [listed])
    yield ""
    yield printable(f"Stored {name!r}, the best of {counted(len(tuned.trials), 'trial')}.")
    yield "The score and the Brier error both count, and a change must be clearly better to win."
    yield FLATTERY
    yield ""
    yield printable(tuned.train_line)


@command(
    "Models", "tune splice --name tuned", "tune ecoli --name e --score mcc --time 60", searches=True
)
def tune(
    session: Session,
    out: Output,
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="An imported dataset.")],
    name: Annotated[str | None, typer.Option(help="The model's name; else the dataset's.")] = None,
    seconds: Annotated[
        float | None,
        typer.Option("--time", metavar="SECONDS", help="Stop searching after this long."),
    ] = None,
    score: Annotated[
        ScoreName, typer.Option(help="What to make as high as possible.")
    ] = "accuracy",
    seed: Annotated[int, typer.Option(help="Seed of the folds and the training order.")] = 0,
) -> None:
    """Find good settings by cross-validation, and train a model with them.

    Ctrl-C ends the search and keeps the best so far.
    """
    tuned = workbench.tune(
        session.store,
        dataset,
        name=name,
        seconds=seconds,
        score=score,
        seed=seed,
        replace=out.replace,
        progress=session.progress,
    )
    facts = {
        "model": tuned.model.name,
        "dataset": dataset,
        "score": score,
        "interrupted": tuned.interrupted,
        "train": tuned.train_line,
        "settings": asdict(tuned.model.settings),
        "trials": [asdict(trial) for trial in tuned.trials],
    }
    out.report(facts, lambda: _lines(tuned), tuned.rows)
    if out.format in ("tsv", "csv"):
        session.note(FLATTERY)
        session.note(f"Stored {tuned.model.name!r}. The same settings: {tuned.train_line}")
