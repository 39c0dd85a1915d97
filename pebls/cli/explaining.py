"""`explain` and `distance`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from math import ceil
from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import Files, Inline, ModelName, QueryOptions, command, source_of
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import padded, printable, shown, table_lines, width_of
from pebls.wording import counted

_BARS = " ▁▂▃▄▅▆▇█"
MOST_WEIGHED = 6
Position = Annotated[
    int | None, typer.Option(help="Which letter, from 1, under per-position labels.")
]


def _bars(shares: Sequence[float]) -> str:
    top = max(shares) or 1
    return "".join(_BARS[ceil(8 * share / top - 1e-9)] for share in shares)


def _alignment(found: "workbench.Explanation", centred: bool, screen: int) -> Iterator[str]:
    """Each neighbour under the query, with a bar for each letter's share of its distance."""
    rows = [("query", [value[0] for value in found.values])]
    if centred:
        rows.insert(0, ("", list("▼".center(len(found.values)))))
    for near in found.neighbours:
        letters = [
            "." if a[0] == b[0] != workbench.PADDING else b[0]
            for a, b in zip(found.values, near.values, strict=True)
        ]
        rows += [
            (f"#{near.exemplar.position} {printable(near.exemplar.label)}", letters),
            ("", list(_bars(near.shares))),
        ]
    margin = max(width_of(head) for head, _ in rows) + 2
    step = max(20, screen - margin)
    for start in range(0, len(found.values), step):
        yield from (
            (padded(head, margin) + printable("".join(cells[start : start + step]))).rstrip()
            for head, cells in rows
        )
        yield ""
    yield "A dot matches the query. Bars show each position's share of that neighbour's distance."


def _side_by_side(found: "workbench.Explanation", screen: int) -> Iterator[str]:
    step = max(1, screen // (max(map(width_of, found.values)) + 10) - 2)
    for start in range(0, len(found.neighbours), step):
        some = found.neighbours[start : start + step]
        rows = [
            (
                name,
                found.values[f],
                *(
                    f"{n.values[f]} ({n.shares[f]:.0%})" if n.shares[f] else n.values[f]
                    for n in some
                ),
            )
            for f, name in enumerate(found.features)
        ]
        yield from table_lines(
            ["feature", "query", *(f"#{n.exemplar.position}" for n in some)], [rows]
        )
        yield ""
    yield "A percentage is that feature's share of the neighbour's distance."


def _evidence_lines(found: "workbench.Explanation") -> Iterator[str]:
    labels = list(found.probabilities)[:MOST_WEIGHED]
    rows = [(source, *(part[c] for c in labels)) for source, part in found.evidence.items()]
    rows.append(("sum", *(sum(part[c] for part in found.evidence.values()) for c in labels)))
    rows.append(("probability", *(found.probabilities[c] for c in labels)))
    yield from table_lines(["evidence", *labels], [rows])
    yield "A class's probability is proportional to exp(sum)."
    yield ""


def _place(record_id: str, residue: int | None) -> str:
    return record_id if residue is None else f"{record_id}:{residue}"


def _explanation_lines(
    found: "workbench.Explanation", model: "workbench.Model", screen: int
) -> Iterator[str]:
    actual = "" if found.actual is None else f" (actual {found.actual})"
    yield printable(
        f"Record {_place(found.id, found.residue)}: predicted {found.predicted}{actual}, "
        f"confidence {shown(found.confidence)}"
    )
    votes = ", ".join(f"{label} {share:.1%}" for label, share in found.votes.items())
    yield printable(
        f"Votes of {counted(found.n_voters, 'neighbour')}: {votes}. Decided by: {found.settled_by}."
    )
    if found.unseen:
        yield printable(f"Unseen in training: the value of {', '.join(found.unseen)}.")
    yield ""
    if found.evidence:
        yield from _evidence_lines(found)
    rows = [
        (
            e.position,
            _place(e.id, e.residue),
            e.label,
            n.distance,
            n.raw_distance,
            e.weight,
            e.predictions,
            e.correct,
            n.vote,
        )
        for n, e in ((n, n.exemplar) for n in found.neighbours)
    ]
    yield from table_lines(
        ("#", "id", "label", "distance", "raw", "weight", "predictions", "correct", "vote"), [rows]
    )
    if left_out := found.n_voters - len(rows):
        yield f"... and {left_out:,} more; --neighbours lists them."
    yield ""
    if model.schema.shape is workbench.Shape.TABLE:
        yield from _side_by_side(found, screen)
    else:
        yield from _alignment(found, found.residue is not None, screen)


def _neighbour_rows(all_found: Sequence["workbench.Explanation"]) -> "workbench.Rows":
    rows = [
        {"query": _place(found.id, found.residue), "predicted": found.predicted}
        | {"confidence": found.confidence, "settled_by": found.settled_by}
        | asdict(near.exemplar)
        | {"distance": near.distance, "raw_distance": near.raw_distance, "vote": near.vote}
        | {f"share({name})": share for name, share in zip(found.features, near.shares, strict=True)}
        for found in all_found
        for near in found.neighbours
    ]
    return workbench.Rows.of(rows[0], [list(row.values()) for row in rows])


@command(
    "Predictions",
    "explain tax --record No,Single",
    "explain proteins chains.fa --only 1abc --position 40",
    searches=True,
)
def explain(
    session: Session,
    out: Output,
    options: QueryOptions,
    name: ModelName,
    files: Files = None,
    inline: Inline = None,
    only: Annotated[
        str | None, typer.Option(metavar="ID", help="Explain the record with this id.")
    ] = None,
    position: Position = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="PLACE",
            help="A hit of `pebls scan` in the genome FILE, such as chr1:101-181:-.",
        ),
    ] = None,
    neighbours: Annotated[
        int | None, typer.Option(min=1, help="List at most this many; 12 on a terminal.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="Explain at most this many records.")] = 20,
) -> None:
    """Show why a record gets its class: neighbours, weights, shares and votes.

    JSON is one object for one --record or --only, and a list for whole files.
    """
    model = session.model(name)
    source = source_of(model, files, inline)
    if at is not None:
        if len(files or ()) != 1:
            raise typer.BadParameter("--at needs the one genome FILE that was scanned.")
        source = workbench.scan_window(model, (files or [])[0], at)
    most = neighbours or (12 if out.for_people else model.exemplar_count)
    each = workbench.explain_each(
        model,
        source,
        id=only,
        position=position,
        most=most,
        options=options,
    )
    found = list(islice(each, limit))

    def lines() -> Iterator[str]:
        for number, one in enumerate(found):
            yield from ["", "─" * out.width] if number else []
            yield from _explanation_lines(one, model, out.width)

    single = len(found) == 1 and (inline or only or at)
    out.report(
        asdict(found[0]) if single else [asdict(one) for one in found],
        lines,
        lambda: _neighbour_rows(found),
    )
    if next(each, None) is not None:
        session.note(f"Only the first {limit:,} records are explained; see --limit and --only.")


@command("Predictions", "distance promoters 12 57", "distance tax Yes,Single No,Married")
def distance(
    session: Session,
    out: Output,
    name: ModelName,
    a: Annotated[
        str, typer.Argument(metavar="A", help="An exemplar's position or id, or a record.")
    ],
    b: Annotated[str, typer.Argument(metavar="B", help="The same.")],
    position: Position = None,
) -> None:
    """The distance between two exemplars or records, feature by feature.

    A whole number is a position; write id:7 for the record with that id.
    An exemplar's weight counts, and a record's is 1.
    """
    model = session.model(name)
    found = workbench.distance(
        model, *(workbench.resolve(model, text) for text in (a, b)), position=position
    )
    columns = ("feature", "value_a", "value_b", "cost", "share")
    rows = list(
        zip(found.features, found.values_a, found.values_b, found.costs, found.shares, strict=True)
    )
    totals = {"distance": found.distance, "raw_distance": found.raw_distance}
    totals |= {"weight_a": found.weight_a, "weight_b": found.weight_b}

    def lines() -> Iterator[str]:
        for side, e in (("a", found.exemplar_a), ("b", found.exemplar_b)):
            what = (
                f"position {e.position}, id {_place(e.id, e.residue)}, class {e.label}"
                if e
                else "a record"
            )
            yield printable(f"{side}: {what}")
        yield ""
        yield from table_lines(columns, [rows])
        yield ""
        yield "Distance {}: raw {}, with weights {} and {}.".format(*map(shown, totals.values()))

    out.report(
        asdict(found),
        lines,
        lambda: workbench.Rows.of([*columns, *totals], [(*row, *totals.values()) for row in rows]),
    )
