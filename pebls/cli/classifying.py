"""`classify`."""

from typing import Annotated

import typer

from pebls import workbench
from pebls.cli.commands import Files, Inline, ModelName, QueryOptions, command, source_of
from pebls.cli.output import Output
from pebls.cli.session import Session


@command(
    "Predictions",
    "classify splice candidates.fa -o predictions.tsv",
    "classify tax --record refund=No,status=Single",
    searches=True,
)
def classify(
    session: Session,
    out: Output,
    options: QueryOptions,
    name: ModelName,
    files: Files = None,
    inline: Inline = None,
    per_position: Annotated[
        bool, typer.Option("--per-position", help="A row for each letter of a sequence.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's share of the votes.")
    ] = False,
    min_confidence: Annotated[
        float, typer.Option(help="Predict ? when less sure than this, from 0 to 1.")
    ] = 0.0,
) -> None:
    """Predict the class of each record, in input order."""
    model = session.model(name)
    rows = workbench.classify_stream(
        model,
        source_of(model, files, inline),
        per_position=per_position,
        probabilities=probabilities,
        min_confidence=min_confidence,
        options=options,
        progress=session.progress,
    )
    out.rows(rows)
