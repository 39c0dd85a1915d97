"""`import` and `export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from pebls import workbench
from pebls.cli.commands import Files, ImportOptions, Replace, command
from pebls.cli.keeping import DatasetFlag, ModelFlag, chosen_kind
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import padded, printable
from pebls.wording import counted


def balance_text(classes: dict[str, int]) -> str:
    shown = [f"{label} ({count:,})" for label, count in list(classes.items())[:8]]
    return ", ".join(shown) + (f" and {len(classes) - 8:,} more" if len(classes) > 8 else "")


@command(
    "Data",
    "import promoter.fa background.fa --name ecoli",
    "import cars.csv --name cars --label safety --ignore 1,7-9",
    "import --example splice",
    name="import",
)
def import_(
    session: Session,
    out: Output,
    options: ImportOptions,
    files: Files = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name; else the file's.")] = None,
    example: Annotated[
        Literal["promoters", "splice", "proteins", "tax"] | None,
        typer.Option(metavar="NAME", help="Instead, import promoters, splice, proteins or tax."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how it reads; store nothing.")
    ] = False,
) -> None:
    """Store tables, ARFF, C4.5 or FASTA files as a dataset.

    Prints what it took as label, id and features; the options below overrule it.
    """
    if bool(files) == bool(example):
        raise typer.BadParameter("give FILE or --example, but not both.")
    files = files or [str(workbench.example_path(example or ""))]
    if name is None and not dry_run and (len(files) > 1 or files == ["-"]):
        raise typer.BadParameter("give the dataset a --name.")
    name = Path(files[0].removesuffix(".gz")).stem if name is None else name
    if dry_run:
        read = workbench.preview_import(files, options)
    else:
        read = workbench.import_files(
            session.store,
            files,
            name=name,
            options=options,
            replace=out.replace,
            progress=session.progress,
        )
    size, shape = len(read.records), read.records.schema.shape.value
    account = [
        ("dataset", f"{name} (not stored)" if dry_run else name),
        ("records", f"{size:,}"),
        ("shape", shape),
    ]
    account += [*read.decisions, ("classes", balance_text(read.classes))]
    facts = {"dataset": name, "stored": not dry_run, "record_count": size, "shape": shape}
    out.report(
        {**facts, "classes": read.classes, "decisions": dict(read.decisions), "notes": read.notes},
        lambda: (f"{padded(topic, 10)}{printable(text)}" for topic, text in account),
        lambda: workbench.Rows.of(("topic", "decision"), account),
    )
    for note in read.notes:
        session.note(note)


@command("Data", "export splice --dataset -o splice.arff")
def export(
    session: Session,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A dataset or a model.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write here, in the format of its ending."
        ),
    ] = None,
    format: Annotated[
        Literal["csv", "tsv", "arff", "fasta"] | None,
        typer.Option(help="csv if nothing else says."),
    ] = None,
    dataset: DatasetFlag = False,
    model: ModelFlag = False,
    replace: Replace = False,
) -> None:
    """Write the records of a dataset or a model as CSV, TSV, ARFF or FASTA.

    Importing the file gives the same records. A name that both have means the dataset.
    """
    kind = chosen_kind(session, name, dataset=dataset, model=model, tie="dataset")
    if kind == "model":
        records = workbench.model_records(session.model(name))
    else:
        records = workbench.load_dataset(session.store, name)
    target = sys.stdout if output is None or str(output) == "-" else output
    workbench.export(session.store, records, target, format=format, replace=replace)
    session.note(f"Wrote {counted(len(records), 'record')} of {kind} {name!r}.")
