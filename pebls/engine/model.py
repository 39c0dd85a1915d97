"""A trained model: its settings, records and exemplars. All else is worked out from those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pebls.engine.calibration import Calibration, Votes
from pebls.engine.classifier import Classifier, Verdicts
from pebls.engine.encoding import Encoded, Encoder, Vocabulary
from pebls.engine.instances import (
    Places,
    all_places,
    columns_at,
    features_of,
    instance_counts,
    labels_at,
)
from pebls.engine.metric import Metric
from pebls.engine.records import Bools, Feature, Floats, Ints, Nominal, Records
from pebls.engine.search.space import Space
from pebls.engine.threads import Progress, silent
from pebls.errors import NotFoundError
from pebls.settings import Settings


@dataclass(frozen=True, eq=False)
class Exemplars:
    """One entry for each labelled instance of a model's records, in order of storing.

    Positions and record numbers start at 1 and outlast the forgetting of others. `neighbour` is
    the position of the exemplar that classified this one in training, or 0. A `pruned` exemplar
    still counts in the tables but is never a neighbour.
    """

    position: Ints
    record: Ints
    offset: Ints
    predictions: Ints
    correct: Ints
    neighbour: Ints
    pruned: Ints

    def __len__(self) -> int:
        return len(self.position)

    def matrix(self) -> Ints:
        """Shape (n_exemplars, 7), in the order of the fields."""
        return np.stack([getattr(self, f.name) for f in fields(self)], axis=1, dtype=np.int32)

    @classmethod
    def of(cls, matrix: Ints) -> Exemplars:
        return cls(*matrix.T.copy())

    @cached_property
    def weight(self) -> Floats:
        return self.predictions / self.correct


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    records: Records
    record_numbers: Ints
    exemplars: Exemplars
    calibration: Calibration | None = None

    @cached_property
    def places(self) -> Places:
        row_of = np.zeros(int(self.record_numbers[-1]) + 1, np.int32)
        row_of[self.record_numbers] = np.arange(len(self.records))
        return Places(row_of.take(self.exemplars.record), self.exemplars.offset)

    @cached_property
    def _label_column(self) -> Nominal:
        return labels_at(self.records, self.places)

    @cached_property
    def classes(self) -> Vocabulary:
        return Vocabulary.of(self._label_column)

    @cached_property
    def labels(self) -> Ints:
        return self.classes.encode(self._label_column)

    @cached_property
    def class_counts(self) -> Ints:
        return np.bincount(self.labels)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(self.records.schema, self.settings)

    @cached_property
    def metric(self) -> Metric:
        columns = columns_at(self.records, self.places, self.settings)
        encoder = Encoder.fit(self.features, columns, self.settings)
        return Metric(
            self.settings, encoder, encoder.encode(columns), self.labels, self.class_counts
        )

    @cached_property
    def space(self) -> Space:
        return Space(self.metric.nominal_costs, self.metric.numeric_costs)

    @cached_property
    def kept(self) -> Ints:
        """The indices of the exemplars that can be neighbours."""
        return np.flatnonzero(self.exemplars.pruned == 0)

    @cached_property
    def classifier(self) -> Classifier:
        kept = self.kept if len(self.kept) < len(self.exemplars) else slice(None)
        points = self.space.points(self.metric.instances[kept])
        return Classifier(self.space, points, self.exemplars.weight[kept], self.labels[kept])

    def indices_of(self, positions: Sequence[int]) -> Ints:
        known = self.exemplars.position
        wanted = np.array([p if 0 < p <= int(known[-1]) else 0 for p in positions], np.int32)
        indices = np.searchsorted(known, wanted)
        if len(absent := np.flatnonzero(known[indices] != wanted)):
            raise NotFoundError(
                f"no exemplar has position {positions[absent[0]]}; `pebls exemplars` lists them"
            )
        return indices

    def only(self, which: Ints | Bools) -> Model:
        """The model with just these exemplars, their counts unchanged."""
        return replace(self, exemplars=Exemplars.of(self.exemplars.matrix()[which]))

    def encode(self, records: Records, places: Places | None = None) -> Encoded:
        """The instances of `records` (all, or those at `places`) in this model's codes."""
        if places is None and records.sequences is None:
            return self.metric.encoder.encode(records.columns)
        places = all_places(records) if places is None else places
        return self.metric.encoder.encode(columns_at(records, places, self.settings))

    def classify(
        self,
        queries: Encoded,
        *,
        lengths: Ints | None = None,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> Verdicts:
        """A model with context needs whole sequences, one after another, and their `lengths`."""
        if self.calibration is None:
            return self.poll(queries, probabilities=probabilities, progress=progress)
        if lengths is None and self.settings.context:
            raise ValueError("a model with context classifies whole sequences; give their lengths")
        polled = self.poll(queries, probabilities=True, progress=progress)
        chances = self.calibration.probabilities(self.votes(polled.probabilities, lengths))
        kept = chances if probabilities else np.empty((len(chances), 0))
        return Verdicts(chances.argmax(axis=1), chances.max(axis=1), polled.distance, kept)

    def classify_at(
        self,
        records: Records,
        places: Places,
        *,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> Verdicts:
        """The verdicts on some instances, for which the others still serve as context."""
        if not self.settings.context:
            queries = self.encode(records, places)
            return self.classify(queries, probabilities=probabilities, progress=progress)
        lengths = instance_counts(records)
        verdicts = self.classify(
            self.encode(records), lengths=lengths, probabilities=probabilities, progress=progress
        )
        return verdicts[(np.cumsum(lengths) - lengths)[places.rows] + places.offsets]

    def poll(
        self, queries: Encoded, *, probabilities: bool = False, progress: Progress = silent
    ) -> Verdicts:
        """The verdicts of the neighbours' votes, before any calibration."""
        return self.classifier.classify(
            queries,
            self.class_counts,
            self.settings,
            probabilities=probabilities,
            progress=progress,
        )

    def votes(self, shares: Floats, lengths: Ints | None = None) -> Votes:
        lengths = np.ones(len(shares), np.int64) if lengths is None else lengths
        return Votes(shares, lengths, self.class_counts / len(self.labels))
