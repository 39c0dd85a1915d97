"""Looking after the store: `sql`, `delete`, `check` and `backup`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from pebls import workbench
from pebls.cli.commands import Replace, Yes, command, confirm
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.errors import NotFoundError, SettingError, StoreError
from pebls.wording import counted

DatasetFlag = Annotated[bool, typer.Option("--dataset", help="NAME is a dataset.")]
ModelFlag = Annotated[bool, typer.Option("--model", help="NAME is a model.")]
Kind = Literal["dataset", "model", "run"]


def chosen_kind(
    session: Session, name: str, *, dataset: bool, model: bool, tie: Kind | None = None
) -> Kind:
    """Whether `name` means the dataset or the model. `tie` settles a name that both have."""
    if dataset and model:
        raise typer.BadParameter("give --dataset or --model, but not both.")
    asked: list[Kind] = ["dataset"] if dataset else ["model"] if model else ["dataset", "model"]
    kinds = [kind for kind in workbench.kinds_called(session.store, name) if kind in asked]
    if not kinds:
        raise NotFoundError(f"no {' or '.join(asked)} is called {name!r}; see `pebls {asked[-1]}s`")
    if len(kinds) == 1:
        return kinds[0]
    if tie is None:
        raise SettingError(f"{name!r} is both a dataset and a model; add --dataset or --model")
    return tie


@command("The store", 'sql "SELECT * FROM exemplar_weights ORDER BY weight DESC LIMIT 5"')
def sql(
    session: Session,
    out: Output,
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="One statement; - reads standard input.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Allow it to change the store.")] = False,
) -> None:
    """Run SQL on the store, read-only unless asked. With no query, list the views."""
    text = sys.stdin.read() if query == "-" else query or workbench.VIEWS_QUERY
    with workbench.sql_stream(session.store, text, write=write, progress=session.progress) as rows:
        if rows.columns:
            out.rows(rows)
    if write:
        session.note("Done. `pebls check` tells whether the counts and tables still agree.")


@command("The store", "delete splice5", "delete splice --dataset --yes", "delete 3 --run")
def delete(
    session: Session,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A dataset, a model or a run's number.")
    ],
    dataset: DatasetFlag = False,
    model: ModelFlag = False,
    run: Annotated[bool, typer.Option("--run", help="NAME is a run's number.")] = False,
    yes: Yes = False,
) -> None:
    """Delete a dataset, a run, or a model with its runs. Models outlive their dataset."""
    if run and (dataset or model or not name.isdecimal()):
        raise typer.BadParameter("--run takes a run's number, and neither --dataset nor --model.")
    kind = "run" if run else chosen_kind(session, name, dataset=dataset, model=model)
    what = f"run {workbench.load_run(session.store, int(name)).id}" if run else f"{kind} {name!r}"
    if kind == "model" and (stored := workbench.runs(session.store, name)):
        what += f" and its {counted(len(stored), 'run')}"
    confirm(f"Delete {what}?", yes=yes)
    workbench.delete(session.store, kind, name)
    session.note(f"Deleted {what}.")


@command("The store", "check", "check --repair")
def check(
    session: Session,
    out: Output,
    repair: Annotated[
        bool, typer.Option("--repair", help="Write the counts and tables afresh.")
    ] = False,
) -> None:
    """Recompute counts and tables from the records, and report any difference."""
    problems = workbench.check(session.store, repair=repair)
    if problems or not out.for_people:
        out.rows(
            workbench.Rows.of(
                ("where", "found", "repairable"),
                [(p.owner, p.found, p.repairable) for p in problems],
            )
        )
    left = [problem for problem in problems if not (repair and problem.repairable)]
    if left:
        out.keep()
        remedy = (
            "`pebls check --repair` recomputes from the records"
            if left[0].repairable
            else "mend it by hand, or restore a backup"
        )
        raise StoreError(f"{session.store.path}: found {counted(len(left), 'problem')}; {remedy}")
    session.note(
        f"Repaired {counted(len(problems), 'problem')}." if problems else "Everything agrees."
    )


@command("The store", "backup copy.db")
def backup(
    session: Session,
    target: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to make.")],
    replace: Replace = False,
) -> None:
    """Copy the store, safely even while it is in use."""
    workbench.backup(session.store, target, replace=replace)
    session.note(f"Copied {session.store.path} to {target}.")
