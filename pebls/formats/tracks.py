"""Hits as BED6, GFF3 or bedGraph. A track can have a line a base, so numpy writes the text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import Ints
from pebls.engine.scanning import SCORE_UNIT, Hits
from pebls.engine.windows import Grid
from pebls.errors import SettingError
from pebls.formats.regions import place_name
from pebls.formats.results import write_rows

TRACKS = ("bed", "gff3", "bedgraph")
FORMATS = (*TRACKS, "tsv", "csv", "json", "jsonl")
COLUMNS = ("record", "start", "end", "name", "score", "strand", "confidence")
_ENDINGS = {f".{name}": name for name in FORMATS} | {".gff": "gff3", ".bg": "bedgraph"}
_ENDINGS |= {".bdg": "bedgraph"}
_BATCH = 16_384

Field = NDArray[np.uint8]
"""Text of shape (n_lines, n_bytes), in which a zero byte stands for nothing."""
HitRow = tuple[str, int, int, str, float, str, float]


def format_for(path: Path | None, named: str | None) -> str:
    if named is not None and named not in FORMATS:
        raise SettingError(f"--format {named}: give one of {', '.join(FORMATS)}")
    if path is not None and path.suffix.lower() in (".gz", ".bgz"):
        raise SettingError(
            f"{path}: hits are written as plain text; drop the {path.suffix}, and pack it later"
        )
    if named or path is None:
        return named or "bed"
    if path.suffix.lower() not in _ENDINGS:
        raise SettingError(
            f"{path}: its ending names no format; end it in .bed, .gff3, .bedgraph or .tsv, "
            "or pass --format"
        )
    return _ENDINGS[path.suffix.lower()]


def _digits(numbers: Ints, least: int = 1) -> Field:
    """Numbers from 0 up, with leading zeros up to `least` digits."""
    count = max(least, len(str(numbers.max())))
    field = np.empty((count, len(numbers)), np.uint8)
    for place in range(count):
        rest = numbers // 10
        digits = numbers - 10 * rest + ord("0")
        field[-1 - place] = digits if place < least else digits * (numbers > 0)
        numbers = rest
    return field.T


def _chosen(texts: Sequence[str], choices: NDArray[np.generic]) -> Field:
    table = np.array([text.encode() for text in texts], np.bytes_)
    return table.view(np.uint8).reshape(len(texts), -1).take(choices.astype(np.intp), axis=0)


def _decimal(millionths: Ints) -> list[Field | str]:
    whole, fraction = np.divmod(np.abs(millionths), SCORE_UNIT)
    return [_chosen(["", "-"], millionths < 0), _digits(whole), ".", _digits(fraction, 6)]


def _joined(fields: Sequence[Field | str], n_lines: int) -> str:
    arrays = (np.frombuffer(f.encode(), np.uint8) if isinstance(f, str) else f for f in fields)
    lines = np.hstack([np.broadcast_to(array, (n_lines, array.shape[-1])) for array in arrays])
    return lines.tobytes().replace(b"\0", b"").decode()


def _escaped(text: str) -> str:
    """GFF3 allows few characters in a record's name, and reserves several in attributes."""
    return quote(text, safe=".:^*$@!+_?-|").replace("~", "%7E")


@dataclass(frozen=True)
class Track:
    """What it takes to write hits. Only nucleotides are `stranded`."""

    names: Sequence[str]
    grid: Grid
    label: str
    stranded: bool

    def write(self, stream: TextIO, format: str, batches: Iterable[Hits]) -> None:
        if format not in TRACKS:
            write_rows(stream, format, COLUMNS, map(self.rows, _cut(batches)))
            return
        fields = {"bed": self._bed, "gff3": self._gff3, "bedgraph": self._bedgraph}[format]
        stream.write("##gff-version 3\n" if format == "gff3" else "")
        for hits in _cut(batches):
            stream.write(_joined([*fields(hits), "\n"], len(hits)))

    def rows(self, hits: Hits) -> list[HitRow]:
        """The values of `COLUMNS`."""
        rows = []
        for number, start, reverse, score, confidence in hits.tolist():
            record, end = self.names[number], start + self.grid.width
            strand = self._strands[reverse]
            name = place_name(record, start, end, strand)
            rows.append((record, start, end, name, score / SCORE_UNIT, strand, confidence))
        return rows

    @property
    def _strands(self) -> str:
        return "+-" if self.stranded else "."

    def _records(self, hits: Hits, *, escaped: bool = False) -> Field:
        numbers, choices = np.unique(hits["record"], return_inverse=True)
        names = [self.names[number] for number in numbers.tolist()]
        return _chosen(list(map(_escaped, names)) if escaped else names, choices)

    def _place(self, records: Field, hits: Hits) -> tuple[Field, Field, Field, list[Field | str]]:
        """The first and last position from 1, the strand, and the name that they make."""
        first, last = _digits(hits["start"] + 1), _digits(hits["start"] + self.grid.width)
        strands = _chosen(self._strands, hits["reverse"])
        name: list[Field | str] = [records, ":", first, "-", last, ":", strands]
        return first, last, strands, name if self.stranded else name[:-2]

    def _bed(self, hits: Hits) -> list[Field | str]:
        records = self._records(hits)
        _, last, strands, name = self._place(records, hits)
        # Genome browsers take only whole scores from 0 to 1000.
        scores = _digits(np.maximum(hits["score"], 0) // (SCORE_UNIT // 1000))
        start = _digits(hits["start"])
        return [records, "\t", start, "\t", last, "\t", *name, "\t", scores, "\t", strands]

    def _gff3(self, hits: Hits) -> list[Field | str]:
        records = self._records(hits, escaped=True)
        first, last, strands, name = self._place(records, hits)
        confidence = np.rint(hits["confidence"] * SCORE_UNIT).astype(np.int32)
        return [
            *(records, "\tpebls\tsequence_feature\t", first, "\t", last, "\t"),
            *(*_decimal(hits["score"]), "\t", strands, "\t.\tID=", *name),
            *(f";Name={_escaped(self.label)};confidence=", *_decimal(confidence)),
        ]

    def _bedgraph(self, hits: Hits) -> list[Field | str]:
        # Intervals may not overlap, so each covers only the middle of its window.
        length = min(self.grid.step, self.grid.width)
        starts = hits["start"] + (self.grid.width - length) // 2
        interval: list[Field | str] = [_digits(starts), "\t", _digits(starts + length)]
        return [self._records(hits), "\t", *interval, "\t", *_decimal(hits["score"])]


def _cut(batches: Iterable[Hits]) -> Iterator[Hits]:
    return (hits[at : at + _BATCH] for hits in batches for at in range(0, len(hits), _BATCH))
