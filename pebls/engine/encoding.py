"""Text to small integers, once, at the boundary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pebls.engine.numbers import Bins, to_unit_length
from pebls.engine.records import Column, Feature, Floats, Ints, Nominal, code_type, recoded
from pebls.errors import SettingError
from pebls.settings import Settings

MOST_POOLED = 5_000_000


@dataclass(frozen=True)
class Vocabulary:
    """The values seen in training, in sort order. Any other value gets the code `len(self)`."""

    values: tuple[str, ...]

    @classmethod
    def of(cls, column: Nominal) -> Vocabulary:
        used = np.flatnonzero(np.bincount(column.codes)).tolist()
        return cls(tuple(sorted(column.values[code] for code in used)))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def index(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    def encode(self, column: Nominal) -> Ints:
        unseen, index = len(self), self.index
        recoding = [index.get(value, unseen) for value in column.values]
        return recoded(column.codes, np.array(recoding, code_type(unseen)))


def _shared_vocabulary(positions: Sequence[Nominal]) -> Vocabulary:
    """The words at any position of some sequences, whose columns all code words alike."""
    words = positions[0].values
    seen = np.zeros(len(words), bool)
    for column in positions:
        seen[column.codes] = True
    if (count := np.count_nonzero(seen)) * len(positions) > MOST_POOLED:
        raise SettingError(
            f"--pool would count {count:,} words at each of {len(positions):,} positions; "
            "lower --kmer"
        )
    return Vocabulary.of(Nominal(words, np.flatnonzero(seen)))


@dataclass(frozen=True, eq=False)
class Encoded:
    """Instances as arrays: codes (n_instances,) a nominal feature, and (n_instances, n_numeric)."""

    codes: tuple[Ints, ...]
    numbers: Floats

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Ints | slice | np.ndarray) -> Encoded:
        return Encoded(tuple(codes[rows] for codes in self.codes), self.numbers[rows])


@dataclass(frozen=True, eq=False)
class Encoder:
    """What training saw of each feature. Keys and `numeric` are places in `features`."""

    features: tuple[Feature, ...]
    vocabularies: dict[int, Vocabulary]
    bins: dict[int, Bins]
    numeric: tuple[int, ...]
    unit_length: bool

    @classmethod
    def fit(
        cls, features: tuple[Feature, ...], columns: Sequence[Column], settings: Settings
    ) -> Encoder:
        if settings.pool:
            shared = _shared_vocabulary([c for c in columns if isinstance(c, Nominal)])
            return cls(features, dict.fromkeys(range(len(features)), shared), {}, (), False)
        vocabularies, bins = {}, {}
        for f, column in enumerate(columns):
            if isinstance(column, Nominal):
                vocabularies[f] = Vocabulary.of(column)
            elif settings.bins:
                bins[f] = Bins.fit(column, settings.bins)
                vocabularies[f] = Vocabulary.of(bins[f].apply(column))
        numeric = tuple(f for f in range(len(features)) if f not in vocabularies)
        return cls(features, vocabularies, bins, numeric, settings.scale == "unit")

    def nominal(self, f: int, column: Column) -> Nominal:
        return column if isinstance(column, Nominal) else self.bins[f].apply(column)

    def encode(self, columns: Sequence[Column]) -> Encoded:
        codes = [v.encode(self.nominal(f, columns[f])) for f, v in self.vocabularies.items()]
        numbers = np.empty((len(columns[0]), len(self.numeric)))
        for slot, f in enumerate(self.numeric):
            numbers[:, slot] = np.asarray(columns[f])
        return Encoded(tuple(codes), to_unit_length(numbers) if self.unit_length else numbers)

    def count_unseen(self, instances: Encoded) -> dict[str, int]:
        """How many values training never saw, for each feature that has some."""
        counts = {
            self.features[f].name: int(np.count_nonzero(codes == len(vocabulary)))
            for (f, vocabulary), codes in zip(
                self.vocabularies.items(), instances.codes, strict=True
            )
        }
        return {name: count for name, count in counts.items() if count}
