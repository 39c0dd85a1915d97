"""Records as users know them: the one type that readers, the store and the engine exchange."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

MISSING = "?"
"""A missing nominal value, and the label of a position that serves only as context."""
PADDING = "·"
"""What lies past the ends of a sequence. No sequence may hold it."""


class Shape(StrEnum):
    TABLE = "table"
    SEQUENCE = "sequence"
    PER_POSITION = "per-position"


class Alphabet(StrEnum):
    """What sequences are made of. DNA (RNA too) and protein are held in upper case."""

    DNA = "dna"
    PROTEIN = "protein"
    TEXT = "text"


@dataclass(frozen=True)
class Feature:
    name: str
    numeric: bool = False


@dataclass(frozen=True)
class Schema:
    """What the records of one dataset have in common.

    `features` describes a table, `length` fixed-length sequences, and `alphabet` both kinds of
    sequence. `layout` is JSON-ready data on how the source file was laid out. Only the readers
    look inside it, to read later files the same way.
    """

    shape: Shape
    features: tuple[Feature, ...] = ()
    length: int | None = None
    alphabet: Alphabet | None = None
    label_name: str = "label"
    layout: dict[str, Any] = field(default_factory=dict, compare=False)


def code_type(n_values: int) -> np.dtype[Any]:
    """The smallest unsigned type that holds the codes 0 to `n_values`."""
    return np.min_scalar_type(n_values)


def recoded(codes: Ints, recoding: Ints) -> Ints:
    """`recoding[codes]`, which bytes can do without numpy first widening every code."""
    if codes.dtype == recoding.dtype == np.uint8:
        table = recoding[:256].tobytes().ljust(256)
        return np.frombuffer(bytearray(codes.data).translate(table), np.uint8)
    return recoding.take(codes)


@dataclass(frozen=True, eq=False)
class Nominal:
    """A column of text: row i holds `values[codes[i]]`. Values are distinct, in any order."""

    values: Sequence[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Sequence[str]) -> Nominal:
        values = list(dict.fromkeys(cells))
        if len(values) == len(cells):
            return cls(values, np.arange(len(values), dtype=code_type(len(values))))
        index = {value: code for code, value in enumerate(values)}
        codes = np.fromiter(map(index.__getitem__, cells), code_type(len(values)), len(cells))
        return cls(values, codes)

    @classmethod
    def concatenate(cls, parts: Sequence[Nominal]) -> Nominal:
        merged = cls.of([value for part in parts for value in part.values])
        recodings = np.split(merged.codes, np.cumsum([len(part.values) for part in parts[:-1]]))
        pieces = [codes.take(part.codes) for codes, part in zip(recodings, parts, strict=True)]
        return cls(merged.values, np.concatenate(pieces))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | slice) -> Nominal:
        return Nominal(self.values, self.codes[rows])

    def tolist(self) -> list[str]:
        cells: list[str] = np.array(self.values, dtype=object).take(self.codes).tolist()
        return cells

    def renamed(self, values: Sequence[str]) -> Nominal:
        """The column with each value replaced by its partner; values that become equal merge."""
        merged = Nominal.of(values)
        if len(merged.values) == len(values):
            return Nominal(merged.values, self.codes.astype(merged.codes.dtype, copy=False))
        return Nominal(merged.values, merged.codes.take(self.codes))


Column = Nominal | Floats
"""One feature of many records. A missing number is NaN; every other number is finite."""


@dataclass(frozen=True, eq=False)
class Records:
    """Records of one shape, column by column.

    A table fills `columns`, in the order of `schema.features`; the other shapes fill `sequences`.
    A label is None where there is none. A per-position label is a string as long as its sequence.
    Ids need not be unique. Records that share a group other than None stay in one fold.
    `numbered` says that the ids are only row numbers.
    """

    schema: Schema
    ids: list[str]
    labels: list[str | None]
    groups: list[str | None] | None = None
    columns: tuple[Column, ...] = ()
    sequences: list[str] | None = None
    numbered: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints | Sequence[int]) -> Records:
        indices = np.asarray(rows, dtype=np.intp)
        picked = indices.tolist()
        return replace(
            self,
            ids=[self.ids[row] for row in picked],
            labels=[self.labels[row] for row in picked],
            groups=None if self.groups is None else [self.groups[row] for row in picked],
            columns=tuple(column[indices] for column in self.columns),
            sequences=None if self.sequences is None else [self.sequences[row] for row in picked],
        )

    @classmethod
    def concatenate(cls, batches: Iterable[Records]) -> Records:
        """Join one or more batches under the schema of the first."""
        parts = list(batches)
        if len(parts) == 1:
            return parts[0]
        groups = chain.from_iterable(part.groups or [None] * len(part) for part in parts)
        sequences = chain.from_iterable(part.sequences or () for part in parts)
        return cls(
            schema=parts[0].schema,
            ids=list(chain.from_iterable(part.ids for part in parts)),
            labels=list(chain.from_iterable(part.labels for part in parts)),
            groups=list(groups) if any(part.groups for part in parts) else None,
            columns=tuple(map(_join, zip(*(part.columns for part in parts), strict=True))),
            sequences=None if parts[0].sequences is None else list(sequences),
            numbered=all(part.numbered for part in parts),
        )


def _join(pieces: Sequence[Any]) -> Column:
    return Nominal.concatenate(pieces) if isinstance(pieces[0], Nominal) else np.concatenate(pieces)
