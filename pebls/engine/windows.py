"""Long sequences as chunks of windows. Positions count from 0, and an end is one past the last."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pebls.engine.encoding import Encoded, Vocabulary
from pebls.engine.instances import Places, columns_at, letters_of
from pebls.engine.model import Model
from pebls.engine.records import PADDING, Alphabet, Bools, Ints, Nominal, Records

_KNOWN = {Alphabet.DNA: "ACGTU", Alphabet.PROTEIN: "ACDEFGHIKLMNOPQRSTUVWY"}


def reverse_complement(text: str, *, uracil: bool = False) -> str:
    """The other strand of upper-case nucleotides, ambiguity codes included.

    >>> reverse_complement("AACRN")
    'NYGTT'
    """
    partners = ("U" if uracil else "T") + "GCAAYRMKVHDB"
    return text.translate(str.maketrans("ACGTURYKMBDHV", partners))[::-1]


class Span(NamedTuple):
    """A part of one record, which goes by its number in the genome."""

    record: int
    start: int
    end: int


class Stretch(NamedTuple):
    """A chunk's letters from one record. It answers for the windows that start from `own_start`
    to before `own_end`. The rest overlap those, and are scored only to merge with them."""

    record: int
    start: int
    end: int
    own_start: int
    own_end: int


class Chunk(NamedTuple):
    """Stretches, one a row, and their letters end to end."""

    stretches: Ints
    text: str


class Windows(NamedTuple):
    """For each window of a chunk: its offset in the text, its place, and whether it is own."""

    offsets: Ints
    records: Ints
    starts: Ints
    own: Bools


@dataclass(frozen=True)
class Grid:
    """Windows of `width` letters, one every `step` from the start of a span."""

    width: int
    step: int

    def count(self, span: Span) -> int:
        return max(0, (span.end - span.start - self.width) // self.step + 1)

    def cut(self, spans: Iterable[Span], letters: int) -> Iterator[list[Stretch]]:
        """Chunks of about `letters` each. Short spans share a chunk."""
        chunk: list[Stretch] = []
        room, context = letters, (self.width - 1) // self.step
        for span in spans:
            done, count = 0, self.count(span)
            while done < count:
                stop = min(count, done + -(-room // self.step))
                edges = max(0, done - context), min(count, stop + context) - 1, done, stop
                first, last, *own = (span.start + edge * self.step for edge in edges)
                chunk.append(Stretch(span.record, first, last + self.width, *own))
                room -= (stop - done) * self.step + self.width
                done = stop
                if room <= 0:
                    yield chunk
                    chunk, room = [], letters
        if chunk:
            yield chunk

    def windows(self, chunk: Chunk) -> Windows:
        record, start, end, own_start, own_end = chunk.stretches.T
        counts = (end - start - self.width) // self.step + 1

        def each(values: Ints) -> Ints:
            return np.repeat(values, counts)

        within = (np.arange(counts.sum()) - each(np.cumsum(counts) - counts)) * self.step
        starts, lengths = within + each(start), end - start
        own = (starts >= each(own_start)) & (starts < each(own_end))
        return Windows(within + each(np.cumsum(lengths) - lengths), each(record), starts, own)


def mostly_unknown(text: str, offsets: Ints, width: int, alphabet: Alphabet | None) -> Bools:
    """Which windows are more than half N, X, gaps and other letters that name no one residue."""
    letters = letters_of(text)
    known = _KNOWN.get(alphabet or Alphabet.TEXT)
    unknown = np.array([known is not None and letter not in known for letter in letters.values])
    if not unknown.any():
        return np.zeros(len(offsets), bool)
    before = np.concatenate([[0], np.cumsum(unknown.take(letters.codes))])
    return 2 * (before[offsets + width] - before[offsets]) > width


class EncodedText:
    """A text whose windows read as `Model.encode` gives them when each is a record of its own.

    Features with the same vocabulary share one array, and a run of windows is a view of it.
    """

    def __init__(self, model: Model, text: str) -> None:
        kmer, width = model.settings.kmer, len(model.features)
        single = Records(replace(model.records.schema, length=1), [""], [None], sequences=[text])
        everywhere = Places(np.zeros(len(text), np.intp), np.arange(len(text)))
        [words] = columns_at(single, everywhere, model.settings)
        assert isinstance(words, Nominal)
        shared: dict[tuple[Vocabulary, int], Ints] = {}
        self._codes = []
        for f, vocabulary in model.metric.encoder.vocabularies.items():
            # A word stops at the end of its window, though the text goes on.
            key = vocabulary, min(kmer, width - f)
            if key not in shared:
                cut = [word[: key[1]].ljust(kmer, PADDING) for word in words.values]
                shared[key] = vocabulary.encode(words.renamed(cut))
            self._codes.append(shared[key][f:])

    def at(self, offsets: Ints) -> Encoded:
        """The windows at one or more rising offsets."""
        first, last = int(offsets[0]), int(offsets[-1])
        rows = slice(first, last + 1) if last - first + 1 == len(offsets) else offsets
        return Encoded(tuple(codes[rows] for codes in self._codes), np.empty((len(offsets), 0)))
