"""What a whole column holds, and so what it can be."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property

import numpy as np

from pebls.engine.records import MISSING, Alphabet, Floats, Ints, Nominal
from pebls.formats import limits
from pebls.formats.cells import numbers_of
from pebls.formats.sequences import alphabet_of, unspaced

MAX_CODES = 10
"""So many whole numbers, if most of them repeat, are codes and not amounts."""
_CODES_AMONG_TEXT = 30
_ENOUGH_ROWS = 10
_SAMPLE = 1000


class Kind(Enum):
    EMPTY = auto()
    TEXT = auto()
    CODES = auto()
    WHOLE = auto()
    FRACTIONAL = auto()


class Profile:
    """`cells` are numbers already if the column plainly held measurements."""

    def __init__(self, name: str, cells: Nominal | Floats) -> None:
        self.name = name
        self.cells = cells
        self.text = cells if isinstance(cells, Nominal) else Nominal([], np.zeros(0, np.uint8))

    @cached_property
    def counts(self) -> Ints:
        """Rows that hold each value. A missing value counts none."""
        counts = np.bincount(self.text.codes, minlength=len(self.text.values))
        if MISSING in self.text.values:
            counts[self.text.values.index(MISSING)] = 0
        return counts

    @property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.counts))

    @cached_property
    def sample(self) -> list[str]:
        return [value for value in self.text.values[:_SAMPLE] if value != MISSING]

    @cached_property
    def numbers(self) -> Floats:
        return numbers_of(self.text.values)

    @cached_property
    def kind(self) -> Kind:
        """A few words among many numbers leave a column numeric, so that they are reported."""
        if not isinstance(self.cells, Nominal):
            return Kind.FRACTIONAL
        if not self.filled:
            return Kind.EMPTY
        if np.isfinite(numbers_of(self.sample)).mean() < 0.1:
            return Kind.TEXT
        finite = np.isfinite(self.numbers)
        numbers, rows = self.numbers[finite], int(self.counts[finite].sum())
        words = int(self.counts[np.isinf(self.numbers)].sum())
        placeholders = np.isinf(self.numbers).sum() <= 2 and len(numbers) > _CODES_AMONG_TEXT
        if rows < 3 * words and not placeholders:
            return Kind.TEXT
        if (numbers != np.floor(numbers)).any():
            return Kind.FRACTIONAL
        if re.search(r"\n0\d", "\n" + "\n".join(self.text.values)):
            return Kind.TEXT
        few = len(numbers) <= (_CODES_AMONG_TEXT if words else MAX_CODES)
        if few and rows >= 2 * len(numbers) and np.median(self.counts[finite]) > 1:
            return Kind.TEXT if words else Kind.CODES
        return Kind.WHOLE

    @property
    def numeric(self) -> bool:
        return self.kind in (Kind.WHOLE, Kind.FRACTIONAL)

    @property
    def has_units(self) -> bool:
        """Amounts such as 12%, $5 or 1.5 kg, which are text as they stand."""
        if self.kind is not Kind.TEXT or self.distinct <= MAX_CODES:
            return False
        amount = r"[$€£] ?-?[\d.,]+|-?[\d.,]+ ?[%€]|-?[\d.,]+ [^\W\d]{1,3}|-?\d+\.\d+[^\W\d]{1,3}"
        return all(re.fullmatch(amount, value) for value in self.sample[:100])

    @property
    def nearly_unique(self) -> bool:
        return self.distinct >= 0.95 * self.filled > 0

    @property
    def names_rows(self) -> bool:
        """Text that hardly ever repeats tells records apart, and says nothing of a new one."""
        return self.kind is Kind.TEXT and self.filled >= _ENOUGH_ROWS and self.nearly_unique

    @property
    def counts_rows(self) -> bool:
        """0, 1, 2... or 1, 2, 3..., in any order."""
        if self.kind is not Kind.WHOLE or not _ENOUGH_ROWS <= len(self.text) == self.distinct:
            return False
        return bool(self.numbers.min() in (0, 1) and np.ptp(self.numbers) == self.distinct - 1)

    @property
    def can_be_label(self) -> bool:
        if self.kind is Kind.WHOLE:
            # Classes are numbered without gaps.
            span = np.ptp(self.numbers[np.isfinite(self.numbers)]) + 1
            return bool(span <= self.distinct + 1 and self.distinct < 0.8 * self.filled)
        fits = 2 <= self.distinct <= limits.MAX_CLASSES
        return fits and self.kind in (Kind.TEXT, Kind.CODES) and not self.names_rows

    @property
    def can_be_last_label(self) -> bool:
        """Where a label is expected, small whole numbers or a few repeated ones will do."""
        if not self.numeric or not 2 <= self.distinct <= MAX_CODES or self.counts_rows:
            return self.can_be_label
        finite = np.isfinite(self.numbers)
        small = self.kind is Kind.WHOLE and np.abs(self.numbers[finite]).max() <= MAX_CODES
        repeated = self.filled >= 2 * self.distinct and np.median(self.counts[finite]) > 1
        return bool(small or repeated) or self.can_be_label

    @cached_property
    def sequence_length(self) -> int:
        """The median length if the values read as DNA or protein, else 0."""
        if self.kind is not Kind.TEXT:
            return 0
        sample = [value[:2000] for value in self.sample[:200]]
        letters = unspaced(sample)
        length = sorted(map(len, letters))[len(letters) // 2]
        if length < 20 and sum(len(text) == length for text in letters) < 0.8 * len(letters):
            return 0
        joined = "".join(letters)
        alphabet = alphabet_of(letters)
        if alphabet is Alphabet.DNA:
            return length if length >= 4 and 10 * self.distinct > min(self.filled, 100) else 0
        prose = any(re.search(r"[a-z]{2} ", value) for value in sample)
        peptides = length >= 8 and joined.isupper() and 2 * self.distinct > self.filled
        plain = re.fullmatch(r"[A-Za-z*.-]*", joined) and (
            joined.isupper() or joined.islower() or length >= 40
        )
        fits = alphabet is Alphabet.PROTEIN and plain and not prose and (length >= 20 or peptides)
        return length if fits else 0

    def first_rows(self) -> list[str]:
        return [self.text.values[code] for code in self.text.codes[:2000].tolist()]
