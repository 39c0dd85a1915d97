"""Sliding a model along a genome to find the sites of one class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TextIO

from pebls.engine.records import Alphabet, Records
from pebls.engine.scanning import Findings, Scanner
from pebls.engine.threads import Progress, silent
from pebls.engine.windows import reverse_complement
from pebls.errors import Cancelled, SettingError
from pebls.formats import results
from pebls.formats.genome import Reader, open_genome
from pebls.formats.journal import open_journal
from pebls.formats.regions import length_of, parse_window, place_name
from pebls.formats.tracks import Track, format_for
from pebls.workbench.handles import Model
from pebls.workbench.scan_checks import Narrowing, reversals_of, window_width
from pebls.workbench.scan_jobs import Job, Tally


class Hit(NamedTuple):
    """A window of the class. As in BED, `start` counts from 0 and `end` is one past the last
    letter, on the forward strand. `name` counts from 1, and is what `scan_window` takes.

    `score`, from -1 to 1, is by what share the class's exemplars are nearer than the others.
    """

    record: str
    start: int
    end: int
    name: str
    score: float
    strand: str
    confidence: float


@dataclass(frozen=True)
class ScanSummary:
    """Of the windows `scored`, some were `flagged`. Merging left `found`, and `top` left `kept`.

    Mostly unknown windows are `skipped`. `cutoffs` maps a few values of `min_score` to the number
    of hits that each leaves. In a bedGraph of `every_window`, `found` and `kept` count its lines.
    `hits` is filled only when the scan has no output.
    """

    label: str
    scored: int
    skipped: int
    flagged: int
    found: int
    kept: int
    every_window: bool
    cutoffs: dict[float, int]
    hits: list[Hit] = field(repr=False)

    @property
    def share_flagged(self) -> float:
        return self.flagged / self.scored if self.scored else 0.0


@dataclass(frozen=True)
class _File:
    path: Path
    replace: bool
    protect: Sequence[Path]

    def __post_init__(self) -> None:
        # Meet any refusal now. Holding the file open would leave litter after a killed scan.
        if not results.is_stream(self.path):
            with suppress(Cancelled), self._opened():
                raise Cancelled

    def _opened(self) -> AbstractContextManager[TextIO]:
        return results.output_file(self.path, replace=self.replace, protect=self.protect)

    def write(self, job: Job, write: Callable[[TextIO, Iterable[Findings]], None]) -> None:
        if results.is_stream(self.path):
            with self._opened() as stream, closing(job.findings()) as findings:
                write(stream, findings)
            return
        with open_journal(self.path, job.fingerprint(), replace=self.replace) as journal:
            job.finish(journal)
            with self._opened() as stream:
                write(stream, job.replayed(journal))


def _run(job: Job, output: _File | TextIO | None, format: str, top: int | None) -> ScanSummary:
    model, sieve, tally = job.scanner.model, job.scanner.sieve, Tally(top)
    label, stranded = model.classes.values[sieve.target], job.genome.alphabet is Alphabet.DNA
    track, hits = Track(job.names, job.scanner.grid, label, stranded), []

    def write(stream: TextIO, findings: Iterable[Findings]) -> None:
        track.write(stream, format, tally.hits(findings))

    if isinstance(output, _File):
        output.write(job, write)
    else:
        with closing(job.findings()) as findings:
            if output is None:
                hits = [Hit(*row) for batch in tally.hits(findings) for row in track.rows(batch)]
            else:
                write(output, findings)
    counts = tally.scored, tally.skipped, tally.flagged, tally.found, tally.kept
    cutoffs = {} if sieve.every_window else tally.cutoffs()
    return ScanSummary(label, *counts, sieve.every_window, cutoffs, hits)


def scan(
    model: Model,
    genome: str | os.PathLike[str],
    output: str | os.PathLike[str] | TextIO | None = None,
    *,
    label: str | None = None,
    format: str | None = None,
    min_confidence: float = 0,
    min_score: float | None = None,
    top: int | None = None,
    step: int = 1,
    strand: str | None = None,
    regions: str | Sequence[str] = (),
    merge: bool = True,
    replace: bool = False,
    progress: Progress = silent,
) -> ScanSummary:
    """Find the windows of a FASTA file that `classify` would give the class `label`.

    Hits go to `output`, a path or a stream, or else into the summary. A scan to a file appears
    whole or not at all, and if interrupted goes on from there when called again.
    """
    path = Path(output) if isinstance(output, str | os.PathLike) else None
    format = format_for(path, format)
    narrowing = Narrowing(min_confidence, min_score, top, step, strand, merge)
    scanner = Scanner(model.engine, narrowing.sieve(model, label, format))
    inputs = [model.store.path, Path("/dev/stdin" if genome == "-" else genome)]
    to = _File(Path(output), replace, inputs) if isinstance(output, str | os.PathLike) else output
    with open_genome(Path(genome), model.schema) as opened:
        job = Job(scanner, opened, [regions] if isinstance(regions, str) else regions, progress)
        return _run(job, to, format, top)


def scan_window(model: Model, genome: str | os.PathLike[str], place: str) -> Records:
    """The window that a scan scored at `place`, as a record to explain or classify.

    `place` is a hit's name, such as `chr1:101-181:-`. It counts from 1 and includes both ends,
    so its first number is one more than the start in BED.
    """
    record, start, end, reverse = parse_window(place, window_width(model))
    reversals_of(model, "-" if reverse else "+")
    with open_genome(Path(genome), model.schema) as opened:
        letters = Reader(opened).read(record, start, end)
        if letters is None:
            length = length_of(record, opened.survey().lengths, opened.name)
            raise SettingError(f"--at {place}: {record} ends at {length:,}; give a place within it")
    if reverse:
        letters = reverse_complement(letters, uracil=bool(opened.uracil))
    strand = "+-"[reverse] if model.schema.alphabet is Alphabet.DNA else "."
    return Records(
        model.schema, [place_name(record, start, end, strand)], [None], sequences=[letters]
    )
