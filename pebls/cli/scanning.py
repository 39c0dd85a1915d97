"""`scan`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from pebls import workbench
from pebls.cli.commands import ModelName, Replace, command
from pebls.cli.session import Session
from pebls.wording import counted

_NARROWING = "Narrowing"
MANY_HITS = 100
"""From this many hits on, the summary says how to get fewer."""

Genome = Annotated[
    str, typer.Argument(metavar="GENOME", help="FASTA, gzipped or not; - is standard input.")
]
Label = Annotated[
    str | None,
    typer.Option("--class", metavar="LABEL", help="What to look for; the rarer of two if unset."),
]
OutputFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here, in the format of its ending. Such a scan can be resumed.",
    ),
]
Format = Annotated[
    Literal["bed", "gff3", "bedgraph", "tsv", "csv", "json", "jsonl"] | None,
    typer.Option(help="If unset: by the ending of -o, else bed."),
]
MinConfidence = Annotated[
    float,
    typer.Option(help="The least confidence of a hit, from 0 to 1.", rich_help_panel=_NARROWING),
]
MinScore = Annotated[
    float | None,
    typer.Option(help="The least score of a hit, from -1 to 1.", rich_help_panel=_NARROWING),
]
Top = Annotated[
    int | None,
    typer.Option(metavar="N", help="Keep the N best hits.", rich_help_panel=_NARROWING),
]
Step = Annotated[
    int, typer.Option(metavar="N", help="Try every Nth window.", rich_help_panel=_NARROWING)
]
Strand = Annotated[
    str | None,
    typer.Option(metavar="both|+|-", help="Both if unset, for DNA.", rich_help_panel=_NARROWING),
]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="NAME[:FIRST-LAST]",
        help="Scan only here, counting from 1. May be repeated.",
        rich_help_panel=_NARROWING,
    ),
]
Merge = Annotated[
    bool,
    typer.Option(
        help="Of hits that overlap on a strand, keep the best.", rich_help_panel=_NARROWING
    ),
]


@command(
    "Predictions",
    "scan ecoli genome.fna.gz --class promoter --top 2000 -o promoters.bed",
    "scan ecoli genome.fna.gz --region chr1:1-50000 -o scores.bedgraph",
    searches=True,
)
def scan(
    session: Session,
    name: ModelName,
    genome: Genome,
    label: Label = None,
    output: OutputFile = None,
    format: Format = None,
    replace: Replace = False,
    min_confidence: MinConfidence = 0.0,
    min_score: MinScore = None,
    top: Top = None,
    step: Step = 1,
    strand: Strand = None,
    regions: Regions = None,
    merge: Merge = True,
) -> None:
    """Slide a model along a genome and list the sites of one class.

    A hit's score is by what share the class's exemplars are nearer than all others.
    """
    to_file = output is not None and str(output) != "-"
    summary = workbench.scan(
        session.model(name),
        genome,
        output if to_file else sys.stdout,
        label=label,
        format=format,
        min_confidence=min_confidence,
        min_score=min_score,
        top=top,
        step=step,
        strand=strand,
        regions=regions or (),
        merge=merge,
        replace=replace,
        progress=session.progress if to_file or not sys.stdout.isatty() else _no_bar,
    )
    _report(session, summary, merge)


def _no_bar(stage: str, done: int, total: int) -> None:
    """A bar would be drawn over the hits."""


def _report(session: Session, summary: "workbench.ScanSummary", merge: bool) -> None:
    session.end_progress()
    sys.stdout.flush()
    for line in _summary_lines(summary, merge):
        session.note(line)


def _summary_lines(summary: "workbench.ScanSummary", merge: bool) -> Iterator[str]:
    share = f"{100 * summary.share_flagged:.3g}%"
    windows = counted(summary.scored, "window")
    yield f"Flagged {summary.flagged:,} of {windows} ({share}) as {summary.label}."
    if summary.skipped:
        yield f"Skipped {counted(summary.skipped, 'window')} of mostly unknown letters."
    if summary.every_window:
        yield f"Wrote {counted(summary.kept, 'score')}, flagged or not."
        return
    best = f"the best {summary.kept:,} of " if summary.kept < summary.found else ""
    # Without merging, only a bedGraph has fewer hits than were flagged.
    reason = ", after merging overlaps" if merge else ", of the better strand at each place"
    fewer = reason if summary.found < summary.flagged else ""
    yield f"Wrote {best}{counted(summary.found, 'hit')}{fewer}."
    if summary.kept == summary.found >= MANY_HITS:
        ways = [f"--min-score {score:g} keeps {n:,}" for score, n in summary.cutoffs.items()]
        yield f"To narrow it: {'; '.join([*ways, '--top N keeps the N best'])}."
