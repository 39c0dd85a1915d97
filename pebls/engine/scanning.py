"""Scanning one chunk of a genome. The result never depends on where the chunks were cut."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebls.engine.margins import Margins
from pebls.engine.model import Model
from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.rules import TOLERANCE
from pebls.engine.windows import (
    Chunk,
    EncodedText,
    Grid,
    Windows,
    mostly_unknown,
    reverse_complement,
)

SCORE_UNIT = 1_000_000
"""A score is a margin in millionths, so that what is printed is exactly what is compared."""
NO_SCORE = -SCORE_UNIT - 1

HIT = np.dtype(
    [("record", "<u4"), ("start", "<i8"), ("reverse", "?"), ("score", "<i4"), ("confidence", "<f8")]
)
Hits = NDArray[Any]
"""Rows of `HIT`, by record, start and strand. Starts are on the forward strand."""

CHUNK_WORK = 4e10
"""Windows times exemplars times features, on one strand: under a second for a thread."""
MOST_WINDOWS = 2**17
MOST_LETTERS = 2**21
BATCH_CELLS = 2**24


@dataclass(frozen=True)
class Sieve:
    """What a scan looks for. `reversals` has False for the forward strand, True for the other.

    `every_window` keeps the windows that are no hits as well. `one_a_place` keeps only the
    better strand where both have a window at the same start.
    """

    target: int
    step: int
    reversals: tuple[bool, ...]
    uracil: bool
    min_confidence: float
    min_score: int
    merge: bool
    every_window: bool
    one_a_place: bool


class Findings(NamedTuple):
    """The windows of a chunk that were kept, and how many were scored, skipped and flagged."""

    hits: Hits
    scored: int
    skipped: int
    flagged: int


class _Judged(NamedTuple):
    flagged: Bools
    scores: Ints
    confidence: Floats


class Scanner:
    """All that a worker needs, beside the chunks."""

    def __init__(self, model: Model, sieve: Sieve) -> None:
        self.model, self.sieve = model, sieve
        self.grid = Grid(len(model.features), sieve.step)
        self.margins = Margins(model, sieve.target)

    @property
    def chunk_letters(self) -> int:
        windows = int(CHUNK_WORK / (len(self.model.kept) * self.grid.width))
        letters = min(min(windows, MOST_WINDOWS) * self.grid.step, MOST_LETTERS)
        # Each chunk also scores the windows that overlap its ends.
        return max(letters, 32 * self.grid.width)

    def scan(self, chunk: Chunk) -> Findings:
        windows, sieve = self.grid.windows(chunk), self.sieve
        alphabet = self.model.records.schema.alphabet
        unknown = mostly_unknown(chunk.text, windows.offsets, self.grid.width, alphabet)
        skipped = int(np.count_nonzero(unknown & windows.own)) * len(sieve.reversals)
        windows = Windows._make(column[~unknown] for column in windows)
        strands = [self._strand(chunk.text, windows, reverse) for reverse in sieve.reversals]
        hits = np.concatenate([hits for hits, _ in strands])
        scored = int(np.count_nonzero(windows.own)) * len(sieve.reversals)
        flagged = sum(count for _, count in strands)
        return Findings(_sorted(hits, sieve.one_a_place), scored, skipped, flagged)

    def _strand(self, text: str, windows: Windows, reverse: bool) -> tuple[Hits, int]:
        """The windows to keep, and how many were flagged."""
        width, sieve = self.grid.width, self.sieve
        if reverse:
            other = reverse_complement(text, uracil=sieve.uracil)
            backwards = self._judge(other, len(text) - width - windows.offsets[::-1])
            flagged, scores, confidence = _Judged._make(each[::-1] for each in backwards)
        else:
            flagged, scores, confidence = self._judge(text, windows.offsets)
        kept = np.arange(len(scores)) if sieve.every_window else np.flatnonzero(flagged)
        if sieve.merge and len(kept):
            kept = kept[unbeaten(windows.offsets[kept], scores[kept], width)]
        kept = kept[windows.own[kept]]
        hits = np.empty(len(kept), HIT)
        hits["record"], hits["start"] = windows.records[kept], windows.starts[kept]
        hits["reverse"], hits["score"], hits["confidence"] = reverse, scores[kept], confidence[kept]
        return hits, int(np.count_nonzero(flagged & windows.own))

    def _judge(self, text: str, offsets: Ints) -> _Judged:
        sieve, encoded, size = self.sieve, EncodedText(self.model, text), len(offsets)
        flagged, confidence = np.zeros(size, bool), np.zeros(size)
        scores = np.full(size, NO_SCORE, np.int32)
        batch = BATCH_CELLS // self.grid.width
        for part in (slice(start, start + batch) for start in range(0, size, batch)):
            queries = encoded.at(offsets[part])
            verdicts = self.model.classify(queries)
            sure = verdicts.confidence * (1 + TOLERANCE) >= sieve.min_confidence
            flagged[part] = sure & (verdicts.classes == sieve.target)
            confidence[part] = verdicts.confidence
            rows = np.flatnonzero(flagged[part] | sieve.every_window)
            margins = self.margins.of(queries, verdicts, rows)
            scores[part.start + rows] = np.rint(margins * SCORE_UNIT)
        return _Judged(flagged & (scores >= sieve.min_score), scores, confidence)


def unbeaten(offsets: Ints, scores: Ints, width: int) -> Bools:
    """Which windows overlap none that scores higher. Of equals, the leftmost wins.

    >>> unbeaten(np.array([0, 2, 4, 7, 8]), np.array([5, 9, 5, 3, 3]), 3).tolist()
    [False, True, False, True, False]
    """
    reach = width - 1
    if not reach:
        return np.ones(len(offsets), bool)
    best = np.full(int(offsets[-1]) + 2 * reach + 1, NO_SCORE, np.int32)
    best[offsets + reach] = scores
    # By doubling, each entry becomes the best of the `reach` places from there on.
    covered = 1
    while covered < reach:
        shift = min(covered, reach - covered)
        best = np.maximum(best[:-shift], best[shift:])
        covered += shift
    return (scores > best[offsets]) & (scores >= best[offsets + width])


def _sorted(hits: Hits, one_a_place: bool) -> Hits:
    within_place = -hits["score"] if one_a_place else hits["reverse"]
    hits = hits.take(np.lexsort((within_place, hits["start"], hits["record"])))
    if one_a_place and len(hits):
        moved = (np.diff(hits["start"]) != 0) | (np.diff(hits["record"]) != 0)
        return hits.compress(np.concatenate([[True], moved]))
    return hits


def best_of(hits: Hits, count: int) -> Hits:
    """The `count` highest scores, still in the genome's order. Of equals, the earlier stay."""
    return hits.take(np.sort(np.argsort(-hits["score"], kind="stable")[:count]))
