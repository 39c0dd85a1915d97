"""`train`, `learn`, `forget` and `prune`."""

from dataclasses import asdict
from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import (
    AsLabel,
    Changes,
    Files,
    Inline,
    ModelName,
    QueryOptions,
    Yes,
    command,
    confirm,
    source_of,
)
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.wording import counted


@command("Models", "train splice --name splice5 -k 5 --vote inverse-square", searches=True)
def train(
    session: Session,
    out: Output,
    changes: Changes,
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="An imported dataset.")],
    name: Annotated[str | None, typer.Option(help="The model's name; else the dataset's.")] = None,
) -> None:
    """Train a model on a dataset. The defaults are classic PEBLS."""
    model = workbench.train(
        session.store, dataset, name=name, replace=out.replace, progress=session.progress, **changes
    )
    sizes = {
        "exemplars": model.exemplar_count,
        "features": len(model.features),
        "classes": len(model.classes),
    }
    out.report(
        {"model": model.name, "dataset": dataset, **sizes, "settings": asdict(model.settings)},
        f"Trained {model.name!r}: {counted(model.exemplar_count, 'exemplar')}, "
        f"{counted(len(model.features), 'feature')}, "
        f"{counted(len(model.classes), 'class', 'classes')}.",
    )


@command("Models", "learn splice more.csv", "learn tax --record No,Married --as Yes", searches=True)
def learn(
    session: Session,
    out: Output,
    options: QueryOptions,
    name: ModelName,
    files: Files = None,
    inline: Inline = None,
    as_label: AsLabel = None,
) -> None:
    """Add labelled records to a model, new values and classes included."""
    model = session.model(name)
    source = source_of(model, files, inline)
    done = workbench.learn(
        model, source, as_label=as_label, options=options, progress=session.progress
    )
    out.report(
        {
            "model": name,
            "learned": done.added,
            "correct_before": done.right_before,
            "exemplars": done.model.exemplar_count,
            "new_values": done.new_values,
            "new_classes": done.new_classes,
        },
        f"Learned {counted(done.added, 'exemplar')}, of which {name!r} had {done.right_before:,} "
        f"right beforehand. It now has {done.model.exemplar_count:,}.",
    )
    if done.new_classes:
        session.note(f"New to the model: class {', '.join(map(repr, done.new_classes))}.")


@command("Models", "forget promoters 12 57", "forget promoters --id p23 --yes")
def forget(
    session: Session,
    out: Output,
    name: ModelName,
    positions: Annotated[
        list[int] | None,
        typer.Argument(metavar="[POSITION]...", help="As `pebls exemplars` lists them."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Every exemplar of the record with this id.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Remove exemplars from a model, with their share of the counts."""
    if not positions and not ids:
        raise typer.BadParameter("say which exemplars, by POSITION or --id.")
    model = session.model(name)
    chosen = workbench.positions_of(model, ids=ids or (), positions=positions or ())
    confirm(f"Forget {counted(len(chosen), 'exemplar')} of model {name!r}?", yes=yes)
    left = workbench.forget(model, chosen, progress=session.progress).exemplar_count
    out.report(
        {"model": name, "forgotten": len(chosen), "exemplars": left},
        f"Forgot {counted(len(chosen), 'exemplar')}; {name!r} has {left:,} left.",
    )


@command("Models", "prune splice --name small --max-weight 1.5 --redundant", searches=True)
def prune(
    session: Session,
    out: Output,
    source: ModelName,
    name: Annotated[str, typer.Option(help="The smaller model's name.")],
    max_weight: Annotated[
        float | None, typer.Option(help="Drop exemplars heavier than this.")
    ] = None,
    redundant: Annotated[
        bool,
        typer.Option(
            "--redundant",
            "--drop-redundant",
            "--ib2",
            help="Drop those that the earlier ones get right (IB2).",
        ),
    ] = False,
) -> None:
    """Make a smaller model, without unreliable or redundant exemplars.

    The value tables stay those of the whole model.
    """
    model = session.model(source)
    smaller = workbench.prune(
        model,
        name=name,
        max_weight=max_weight,
        drop_redundant=redundant,
        replace=out.replace,
        progress=session.progress,
    )
    kept, before = smaller.exemplar_count, model.exemplar_count
    out.report(
        {"model": name, "kept": kept, "dropped": before - kept, "share_kept": kept / before},
        f"{name!r} keeps {kept:,} of {before:,} exemplars ({kept / before:.1%}).",
    )
