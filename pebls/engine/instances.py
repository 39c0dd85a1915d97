"""Records of every shape as plain columns of features: one instance a record, or a position."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pebls.engine.records import (
    MISSING,
    PADDING,
    Column,
    Feature,
    Ints,
    Nominal,
    Records,
    Schema,
    Shape,
    code_type,
)
from pebls.settings import DEFAULT_WINDOW, Settings


@dataclass(frozen=True, eq=False)
class Places:
    """Where instances come from: a row of some records, and an offset from 0 in its sequence."""

    rows: Ints
    offsets: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Ints | slice | np.ndarray) -> Places:
        return Places(self.rows[which], self.offsets[which])

    def order(self) -> Ints:
        """The indices that sort the places by row and offset."""
        return np.lexsort((self.offsets, self.rows))


def instance_counts(records: Records) -> Ints:
    """How many instances each record gives."""
    if records.schema.shape is not Shape.PER_POSITION:
        return np.ones(len(records), np.int64)
    return np.fromiter(map(len, records.sequences or ()), np.int64, len(records))


def all_places(records: Records) -> Places:
    counts = instance_counts(records)
    rows = np.repeat(np.arange(len(records), dtype=np.int32), counts)
    offsets = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    return Places(rows, offsets.astype(np.int32))


def labelled_places(records: Records) -> Places:
    places = all_places(records)
    labels = labels_at(records, places)
    known = np.array([label != MISSING for label in labels.values], dtype=bool)
    return places[known[labels.codes]]


def labels_at(records: Records, places: Places) -> Nominal:
    """The label of each instance, `MISSING` where there is none."""
    if records.schema.shape is not Shape.PER_POSITION:
        return Nominal.of([label or MISSING for label in records.labels])[places.rows]
    counts = instance_counts(records)
    pairs = zip(records.labels, counts.tolist(), strict=True)
    text = "".join(label or MISSING * count for label, count in pairs)
    return letters_of(text)[(np.cumsum(counts) - counts)[places.rows] + places.offsets]


def feature_offsets(schema: Schema, settings: Settings) -> range:
    """Where each feature of a sequence starts, counted from the instance's own offset."""
    if schema.shape is Shape.SEQUENCE:
        return range(schema.length or 0)
    half = (settings.window or DEFAULT_WINDOW) // 2
    return range(-half, half + 1)


def features_of(schema: Schema, settings: Settings) -> tuple[Feature, ...]:
    """Positions are named from 1; in a window, by their offset from its centre."""
    if schema.shape is Shape.TABLE:
        return schema.features
    first = 1 if schema.shape is Shape.SEQUENCE else 0
    return tuple(Feature(str(offset + first)) for offset in feature_offsets(schema, settings))


def columns_at(records: Records, places: Places, settings: Settings) -> list[Column]:
    """One column a feature, one row a place."""
    if records.sequences is None:
        return [column[places.rows] for column in records.columns]
    offsets = feature_offsets(records.schema, settings)
    gap = PADDING * (-offsets.start + settings.kmer - 1)
    words = _words_of(gap + gap.join(records.sequences) + gap, settings.kmer)
    spans = np.fromiter(map(len, records.sequences), np.int64, len(records)) + len(gap)
    first = (np.cumsum(spans) - spans + len(gap) + offsets.start)[places.rows] + places.offsets
    return [Nominal(words.values, words.codes[f:].take(first)) for f in range(len(offsets))]


def letters_of(text: str) -> Nominal:
    points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    present = np.zeros(int(points.max(initial=0)) + 1, bool)
    present[points] = True
    alphabet = np.flatnonzero(present).tolist()
    recoding = (np.cumsum(present) - present).astype(code_type(len(alphabet)))
    return Nominal([chr(point) for point in alphabet], recoding.take(points))


def _words_of(text: str, length: int) -> Nominal:
    """The word of `length` letters that starts at each place of `text`."""
    letters = letters_of(text)
    if length == 1:
        return letters
    codes, n_words = letters.codes, len(letters.values)
    for step in range(1, length):
        # Renumbering after each letter keeps the codes small, whatever the alphabet.
        longer = codes[:-1].astype(np.int64) * len(letters.values) + letters.codes[step:]
        distinct, codes = renumber(longer, n_words * len(letters.values))
        n_words = len(distinct)
    example = np.zeros(n_words, np.int64)
    example[codes] = np.arange(len(codes))
    return Nominal([text[start : start + length] for start in example.tolist()], codes)


def renumber(codes: Ints, limit: int) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each code's place among them. All are below `limit`."""
    if limit > 16 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    present = np.zeros(limit, bool)
    present[codes] = True
    distinct = np.flatnonzero(present)
    return distinct, (np.cumsum(present) - present).astype(code_type(len(distinct))).take(codes)
