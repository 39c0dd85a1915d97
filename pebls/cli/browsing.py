"""`datasets`, `models`, `exemplars` and `tables`."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pebls import workbench
from pebls.cli.commands import ModelName, command
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import padded, printable, width_of
from pebls.settings import SETTINGS

if TYPE_CHECKING:
    from rich.text import Text

SCREENFUL = 40


@command("Browsing", "datasets --format json")
def datasets(session: Session, out: Output) -> None:
    """List the datasets."""
    found = workbench.datasets(session.store)
    out.rows(workbench.Rows.of_objects(workbench.DatasetInfo, found))
    if not found:
        session.note(f"{session.store.path} has no datasets; try `pebls import` or `pebls demo`.")


@command("Browsing", "models")
def models(session: Session, out: Output) -> None:
    """List the models and their settings."""
    found = workbench.models(session.store)
    names = ["settings"] if out.for_people else [setting.name for setting in SETTINGS]
    rows = []
    for m in found:
        settings = (
            [shlex.join(m.settings.flags()) or "defaults"]
            if out.for_people
            else asdict(m.settings).values()
        )
        rows.append((m.name, m.dataset, m.shape, m.exemplar_count, *settings, m.created_at))
    out.rows(
        workbench.Rows.of(
            ("name", "dataset", "shape", "exemplar_count", *names, "created_at"), rows
        )
    )
    if not found:
        session.note(f"{session.store.path} has no models; try `pebls train` or `pebls demo`.")


@command("Browsing", "exemplars splice --sort weight --class EI --limit 10")
def exemplars(
    session: Session,
    out: Output,
    name: ModelName,
    sort: Annotated[
        Literal["position", "id", "label", "class", "weight", "uses", "predictions", "correct"],
        typer.Option(
            metavar="KEY", help="position, id or class; or, largest first, weight, uses or correct."
        ),
    ] = "position",
    reverse: Annotated[bool, typer.Option("--reverse", help="Turn the order round.")] = False,
    label: Annotated[
        str | None, typer.Option("--class", "--label", help="Only this class.")
    ] = None,
    id: Annotated[str | None, typer.Option(help="Only ids that contain this.")] = None,
    motif: Annotated[
        str | None, typer.Option(help="Letters (. for any), a value, or feature=value.")
    ] = None,
    min_weight: Annotated[float | None, typer.Option(help="At least this heavy.")] = None,
    max_weight: Annotated[float | None, typer.Option(help="At most this heavy.")] = None,
    min_uses: Annotated[int | None, typer.Option(help="At least this many predictions.")] = None,
    max_uses: Annotated[int | None, typer.Option(help="At most this many predictions.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"Rows to show, 0 for all; {SCREENFUL} on a terminal.")
    ] = None,
) -> None:
    """List a model's exemplars, with their counts and weights.

    Weight is predictions / correct, so a heavier exemplar is a less reliable one.
    """
    key: workbench.SortKey = (
        "label" if sort == "class" else "predictions" if sort == "uses" else sort
    )
    found = workbench.exemplars(
        session.model(name),
        label=label,
        id=id,
        motif=motif,
        min_weight=min_weight,
        max_weight=max_weight,
        min_uses=min_uses,
        max_uses=max_uses,
        sort=key,
        descending=(key in ("weight", "predictions", "correct")) != reverse,
    )
    limit = SCREENFUL if limit is None and out.for_people and out.stream.isatty() else limit
    listed = found.head(limit or len(found))
    out.rows(listed.rows())
    if len(listed) < len(found):
        session.note(f"Showing {len(listed):,} of {len(found):,}; --limit 0 shows all.")


def _matrix(table: "workbench.ValueTable") -> Iterator["Text"]:
    """The differences as a heat map, with each value's class counts beside its row."""
    from rich.text import Text

    values, top = [printable(value) for value in table.values], table.differences.max() or 1
    # Enough decimals for three digits of the largest difference.
    decimals = min(8, max(2, 2 - int(f"{top:e}".partition("e")[2])))
    margin, width = max(map(width_of, values)) + 1, max(decimals + 2, *map(width_of, values))
    yield Text(f"Feature {printable(table.feature)}", "bold")
    yield Text(" " * margin + "".join(padded(value, width + 1, right=True) for value in values))
    for value, line, counts in zip(values, table.differences, table.counts.tolist(), strict=True):
        row = Text(padded(value, margin))
        for difference in line:
            heat = difference / top
            colour = (
                f"rgb({round(30 + 190 * heat)},{round(60 + 20 * heat)},{round(120 - 90 * heat)})"
            )
            row.append(f"{difference:{width + 1}.{decimals}f}", f"bright_white on {colour}")
        seen = sorted(zip(counts, table.classes, strict=True), key=lambda pair: -pair[0])
        tally = [f"{printable(label)}: {count:,}" for count, label in seen if count]
        yield row.append("   " + ", ".join(tally[:4]) + (", ..." if len(tally) > 4 else ""), "dim")
    yield Text()


@command("Browsing", "tables tax", "tables promoters --feature 15 --counts")
def tables(
    session: Session,
    out: Output,
    name: ModelName,
    features: Annotated[
        list[str] | None, typer.Option("--feature", "-f", help="Only this feature; repeatable.")
    ] = None,
    counts: Annotated[
        bool, typer.Option("--counts", help="The class counts behind each value.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="A row a feature: information, weight, scaling.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="The commonest values to show; 200, or 25 in a matrix."),
    ] = None,
) -> None:
    """Show a model's value-difference tables."""
    model = session.model(name)
    if summary:
        out.rows(
            workbench.Rows.of_objects(workbench.FeatureSummary, workbench.feature_summaries(model))
        )
        return
    drawn = out.for_people and not counts

    def noting_cuts() -> Iterator[workbench.ValueTable]:
        for table in found:
            yield table
            if table.left_out:
                session.note(
                    f"Feature {table.feature!r} has {table.left_out:,} rarer values; "
                    "--limit shows more."
                )

    found = workbench.value_tables(model, features or (), most=limit or (25 if drawn else 200))
    if drawn:
        out.lines(line for table in noting_cuts() for line in _matrix(table))
    else:
        out.rows((workbench.count_rows if counts else workbench.difference_rows)(noting_cuts()))
