"""`demo` and `tui`."""

import shlex
from collections.abc import Iterator
from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import command
from pebls.cli.session import Session
from pebls.cli.terminal import printable, table_lines
from pebls.wording import counted

NEXT = (
    ("tui promoters", "browse exemplars, weights and tables"),
    ("tables tax", "value differences, small enough to check by hand"),
    ("explain tax --record No,Single", "why a record gets its class"),
    ("exemplars splice --sort weight", "the least reliable exemplars"),
    ("tune splice --name tuned", "search for better settings"),
    ('sql "SELECT * FROM evaluations"', "query the store"),
    ("import --help", "bring your own data"),
)


def _tour(session: Session) -> Iterator[str]:
    stops = {}
    for example, about in workbench.EXAMPLES.items():
        yield f"{example}: {about}"
        stop = stops[example] = workbench.demonstrate(
            session.store, example, progress=session.progress
        )
        model, run = stop.model, stop.run
        method = f"{run.folds} folds" if run.folds else run.method
        yield (
            f"  {'found' if stop.reused else 'imported and trained'} {model.name!r}: "
            f"{counted(model.exemplar_count, 'exemplar')}"
        )
        yield (
            f"  {method}: {run.scores.accuracy:.1%} right; "
            f"always answering {run.scores.baseline_label!r} gets {run.scores.baseline:.1%}"
        )
    model = stops["promoters"].model
    yield ""
    yield "Classifying two made-up sequences, one with the TTGACA and TATAAT boxes of a promoter:"
    with_boxes = "GCAAAAAAATAATCTTGACAATTAATCATCGGCTCGTATAATGTGTGGAATTGTGAG"
    without = "GCTGCGCGTCGACGCCCTGGAAGGCGTGGCTGCCGAGATCCGCGAGCTGCGCGGTCT"
    queries = workbench.records(model, [with_boxes, without], ids=["with boxes", "without"])
    rows = workbench.classify(model, queries).rows()
    yield from (f"  {line}" for line in table_lines(rows.columns, rows.batches))
    yield ""
    yield f"All this is in {session.store.path}. Try next:"
    db = f" --db {shlex.quote(str(session.db))}" if session.db else ""
    for words, purpose in NEXT:
        for example, stop in stops.items():
            words = words.replace(f" {example}", f" {stop.model.name}")
        yield f"  pebls {words + db:<32}  # {purpose}"


@command("Start here", "demo", searches=True)
def demo(session: Session) -> None:
    """Import, train, evaluate and classify on the example data."""
    for line in _tour(session):
        session.end_progress()
        print(printable(line), flush=True)


@command("Start here", "tui promoters")
def tui(
    session: Session,
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="The model to open first.")
    ] = None,
) -> None:
    """Open the terminal workbench."""
    from pebls.tui import run

    session.quiet = True
    run(session.db, model)
