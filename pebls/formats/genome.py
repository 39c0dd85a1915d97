"""FASTA of any size, in pieces: neither a record nor a line is ever held whole."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pebls.engine.records import Alphabet, Schema
from pebls.engine.threads import Progress, silent
from pebls.errors import InputError
from pebls.formats.fasta import first_word
from pebls.formats.layout import Layout
from pebls.formats.sequences import alphabet_of, clean_sequences, unspaced
from pebls.formats.source import BLOCK_SIZE, open_source, rewound

MAX_NAME = 255
"""Characters in a record's name, which is as many as BED allows."""

# A header need not start its line: joining files that lack a last line feed leaves it so.
_NOT_LETTERS = re.compile(r"(>[^\n]*|\n[ \t]*[;#`][^\n]*)")
_LEAST_SAMPLE, _SAMPLE = 1000, 100_000


class Piece(NamedTuple):
    """Some letters of a record, as the model spells them. A piece without any opens the record."""

    name: str
    letters: str
    line: int


@dataclass(frozen=True)
class Contents:
    """The length of each record, in order, and a CRC-32 of all names and letters."""

    lengths: dict[str, int]
    checksum: int


class Genome:
    """A file that can be gone through several times, read for a model with this `schema`."""

    def __init__(self, path: str | Path, schema: Schema) -> None:
        self.alphabet, self.uracil = schema.alphabet, Layout.of(schema).uracil
        with ExitStack() as stack:
            self._source = stack.enter_context(open_source(path))
            self._stream = rewound(self._source, stack)
            # Closed by `close`, so that a failure to write is never taken for one to read.
            self._stack = stack.pop_all()
        self.name = self._source.name

    def close(self) -> None:
        self._stack.close()

    def _parts(self) -> Iterator[tuple[int, str]]:
        """Whole headers, and the text between them in pieces, each with the line it starts on."""
        self._stream.seek(0)
        source = replace(self._source, start=self._stream.read(BLOCK_SIZE), rest=self._stream)
        line, held = 0, "\n"
        for text in chain(source.decoded(), "\n"):
            text = held + text.replace("\ufeff", "")
            marked = any(mark in text for mark in ">;#`")
            parts = _NOT_LETTERS.split(text) if marked else [text]
            held = "\n" if text.endswith("\n") else ""
            if len(parts) > 1 and not parts[-1]:
                held, parts = parts[-2], parts[:-2]
            elif held:
                parts[-1] = parts[-1][:-1]
            if len(held) > BLOCK_SIZE:
                raise InputError(f"{self.name}:{line or 1}: a header never ends; check the file")
            for index, part in enumerate(parts):
                if index % 2 == 0 or part.startswith(">"):
                    yield line, part
                line += part.count("\n")

    def pieces(self) -> Iterator[Piece]:
        name = None
        for line, part in self._parts():
            if part.startswith(">"):
                name = self._name_in(part[1:], line)
                yield Piece(name, "", line)
            elif name is None:
                if stray := re.search(r"(?m)^[A-Za-z]{20,}$", part):
                    line += part.count("\n", 0, stray.start())
                    raise InputError(
                        f"{self.name}:{line}: a sequence before the first > line; "
                        "a genome must be FASTA"
                    )
            elif letters := self._letters_in(part, line):
                yield Piece(name, letters, line)
        if name is None:
            raise InputError(f"{self.name}: has no line that starts with >; check that it is FASTA")

    def _name_in(self, header: str, line: int) -> str:
        name = first_word(header)
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            raise InputError(
                f"{self.name}:{line}: the record has no usable name; "
                f"put a word of up to {MAX_NAME} printable characters after the >"
            )
        return name

    def _cleaned(self, letters: str) -> str | None:
        try:
            # The A keeps a piece that is empty, or a lone ?, from looking like an empty record.
            return clean_sequences([f"A{letters}"], self.alphabet, str, self.uracil)[0][1:]
        except InputError:
            return None

    def _letters_in(self, part: str, line: int) -> str:
        [letters] = unspaced([part])
        if (cleaned := self._cleaned(letters)) is not None:
            return cleaned
        at = min(part.index(letter) for letter in set(letters) if self._cleaned(letter) is None)
        line += part.count("\n", 0, at)
        raise InputError(
            f"{self.name}:{line}: {part[at]!r} is no letter of the model's alphabet "
            f"({self.alphabet}); mend it, or scan with a model for this kind of sequence"
        )

    def survey(self, progress: Progress = silent) -> Contents:
        """Check the whole file, so that no fault in it can stop a scan hours in."""
        lengths: dict[str, int] = {}
        checksum, sample = 0, ""
        for name, letters, line in self.pieces():
            if not letters and name in lengths:
                raise InputError(
                    f"{self.name}:{line}: a second record is named {name!r}; "
                    "hits are placed by name, so give each record its own first word"
                )
            lengths[name] = lengths.get(name, 0) + len(letters)
            checksum = zlib.crc32((letters or f">{name}\n").encode(), checksum)
            if len(sample) < _SAMPLE:
                # Chromosomes open with thousands of Ns, or with X where they are masked.
                sample += re.sub("[NX]+", "", letters)[:_SAMPLE]
            progress("Checking the genome", 0, 0)
        if self.alphabet is Alphabet.PROTEIN and _is_dna(sample):
            raise InputError(
                f"{self.name}: holds DNA, and the model is for protein; translate it first"
            )
        return Contents(lengths, checksum)


def _is_dna(sample: str) -> bool:
    # A short or repetitive peptide can be all A, C, G and T by chance.
    varied = len(sample) >= _LEAST_SAMPLE and set("ACG") <= set(sample)
    parts = [sample[at : at + _LEAST_SAMPLE] for at in range(0, len(sample), _LEAST_SAMPLE)]
    return varied and alphabet_of(parts) is Alphabet.DNA


def open_genome(path: str | Path, schema: Schema) -> closing[Genome]:
    return closing(Genome(path, schema))


class Reader:
    """One pass through a genome. Each read starts no earlier than the one before it."""

    def __init__(self, genome: Genome) -> None:
        self._pieces = genome.pieces()
        self._name, self._start, self._held = "", 0, ""

    def read(self, name: str, start: int, end: int) -> str | None:
        """Letters `start` to before `end`, from 0. None, which ends the pass, if there are none."""
        while self._name != name or self._start + len(self._held) < end:
            piece = next(self._pieces, None)
            if piece is None or (self._name == name != piece.name):
                return None
            if piece.name != self._name:
                self._name, self._start, self._held = piece.name, 0, ""
            passed = len(self._held)
            if self._name == name:
                passed = min(passed, start - self._start)
            self._start, self._held = self._start + passed, self._held[passed:] + piece.letters
        return self._held[start - self._start : end - self._start]
