"""One scan: the genome's chunks on their way to the scanner, and the findings on their way back."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from pebls.engine.scanning import HIT, SCORE_UNIT, Findings, Hits, Scanner, best_of
from pebls.engine.streaming import map_stream
from pebls.engine.text import checksum
from pebls.engine.threads import Progress
from pebls.engine.windows import Chunk
from pebls.errors import InputError
from pebls.formats.genome import Genome, Reader
from pebls.formats.journal import Journal
from pebls.formats.regions import spans_of
from pebls.version import __version__

log = logging.getLogger("pebls")

_SCORE_BIN = 100


class Job:
    def __init__(
        self, scanner: Scanner, genome: Genome, regions: Sequence[str], progress: Progress
    ) -> None:
        self.scanner, self.genome, self.progress = scanner, genome, progress
        self.contents = genome.survey(progress)
        self.names = list(self.contents.lengths)
        self.spans = spans_of(regions, self.contents.lengths, genome.name)
        counts = list(map(scanner.grid.count, self.spans))
        self.windows = sum(counts) * len(scanner.sieve.reversals)
        what = "region" if regions else "record"
        window = f"the model's window of {scanner.grid.width:,} letters"
        if not self.windows:
            raise InputError(f"{genome.name}: no {what} is as long as {window}; scan a longer one")
        if short := counts.count(0):
            log.warning(f"Left out {short:,} of {len(counts):,} {what}s, shorter than {window}.")

    def fingerprint(self) -> str:
        """All that decides what each chunk gives."""
        scanner, model = self.scanner, self.scanner.model
        exemplars = zlib.crc32(model.exemplars.matrix().tobytes())
        spans = zlib.crc32(np.array(self.spans, "<i8").tobytes())
        calibration = model.calibration and zlib.crc32(model.calibration.weights.tobytes())
        trained = checksum(model.records), exemplars, calibration, model.settings
        cut = self.contents.checksum, spans, scanner.chunk_letters
        return repr((__version__, trained, cut, scanner.sieve))

    def _chunks(self, skip: int) -> Iterator[Chunk]:
        reader, scanner = Reader(self.genome), self.scanner
        for stretches in islice(scanner.grid.cut(self.spans, scanner.chunk_letters), skip, None):
            texts = [reader.read(self.names[each.record], *each[1:3]) for each in stretches]
            if None in texts:
                raise InputError(f"{self.genome.name}: changed during the scan; run it again")
            yield Chunk(np.array(stretches, np.int64), "".join(filter(None, texts)))

    def findings(self, chunks_done: int = 0, done: int = 0) -> Generator[Findings, None, None]:
        """Scan what is left after some chunks, which covered `done` windows."""
        # Counting only what is left keeps the estimate of the time left true after a resume.
        left, done = self.windows - done, 0
        self.progress("Scanning", 0, left)
        stream = map_stream(Scanner.scan, self.scanner, self._chunks(chunks_done))
        with closing(stream):
            for findings in stream:
                yield findings
                done += findings.scored + findings.skipped
                self.progress("Scanning", done, left)

    def finish(self, journal: Journal) -> None:
        """Scan the chunks that the journal lacks."""
        chunks, done = journal.tally()
        if chunks:
            log.info(f"Resuming an interrupted scan, {done / self.windows:.0%} of which is done.")
        with closing(self.findings(chunks, done)) as stream:
            for findings in stream:
                journal.add(findings)

    def replayed(self, journal: Journal) -> Iterator[Findings]:
        done = 0
        for findings in journal:
            self.progress("Writing", done, self.windows)
            yield findings
            done += findings.scored + findings.skipped


class Tally:
    """Counts findings as they pass, and lets through all their hits or the `top` best."""

    def __init__(self, top: int | None) -> None:
        self.top = top
        self.scored = self.skipped = self.flagged = self.found = 0
        self._by_score = np.zeros(2 * SCORE_UNIT // _SCORE_BIN + 1, np.int64)

    @property
    def kept(self) -> int:
        return min(self.found, self.top or self.found)

    def hits(self, stream: Iterable[Findings]) -> Iterator[Hits]:
        held, n_held = [np.empty(0, HIT)], 0
        for findings in stream:
            self._count(findings)
            if self.top is None:
                yield findings.hits
                continue
            held.append(findings.hits)
            n_held += len(findings.hits)
            if n_held > 2 * self.top:
                held, n_held = [best_of(np.concatenate(held), self.top)], self.top
        if self.top is not None:
            yield best_of(np.concatenate(held), self.top)

    def _count(self, findings: Findings) -> None:
        self.scored += findings.scored
        self.skipped += findings.skipped
        self.flagged += findings.flagged
        self.found += len(findings.hits)
        bins = (findings.hits["score"] + SCORE_UNIT) // _SCORE_BIN
        self._by_score += np.bincount(bins, minlength=len(self._by_score))

    def cutoffs(self) -> dict[float, int]:
        """The scores that about a tenth and a hundredth of the hits reach, and how many do."""
        reaching = np.cumsum(self._by_score[::-1])
        ranks = (np.searchsorted(reaching, self.found // part) for part in (10, 100))
        return {
            (SCORE_UNIT - int(rank) * _SCORE_BIN) / SCORE_UNIT: int(reaching[rank])
            for rank in ranks
            if 0 < reaching[rank] < self.found
        }
