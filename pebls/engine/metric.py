"""The record distance: what each feature costs, learned from labelled instances.

The *cost* of a feature is u * d^r, the *score* of a pair is the exemplar's weight times the sum
of its costs, and the *distance* is score^(1/r). The search ranks by score.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pebls.engine import feature_weights
from pebls.engine.differences import ValueDifferences, class_shares, count_values, pooled
from pebls.engine.encoding import Encoded, Encoder
from pebls.engine.numbers import Bins, Scaling
from pebls.engine.records import Floats, Ints
from pebls.errors import InputError
from pebls.settings import Settings

MOST_COUNTS = 200_000_000
"""Values of all features times classes. Each takes 16 bytes."""


@dataclass(frozen=True, eq=False)
class NominalCost:
    """`weights` holds u for each query code, as leaving a record out moves u by its value."""

    name: str
    differences: ValueDifferences
    weights: Floats
    power: float

    def between(self, query_codes: Ints, exemplar_codes: Ints) -> Floats:
        differences = self.differences.between(query_codes, exemplar_codes)
        return self.weights[query_codes] * differences**self.power


@dataclass(frozen=True, eq=False)
class NumericCosts:
    """The scaling of every numeric feature, with u^(1/r) folded in."""

    factors: Floats
    spreads: Floats
    power: float

    def of_gaps(self, slot: int, gaps: Floats) -> Floats:
        """The cost of each raw difference; NaN means that a number is missing."""
        with np.errstate(over="ignore"):
            scaled = np.abs(gaps) * self.factors[slot]
            scaled[np.isnan(scaled)] = self.spreads[slot]
            return scaled**self.power


@dataclass(frozen=True, eq=False)
class Metric:
    """Everything that the distance learns from the training instances."""

    settings: Settings
    encoder: Encoder
    instances: Encoded
    labels: Ints
    class_counts: Ints
    known_counts: dict[int, Ints] | None = None

    @property
    def n_classes(self) -> int:
        return len(self.class_counts)

    def without(self, rows: Ints) -> Metric:
        """What the other instances teach, in the same codes and bins. It keeps only their numbers.

        A value that is left with no count differs from the rest as an unseen one does.
        """
        gone = replace(self, instances=self.instances[rows], labels=self.labels[rows])
        return Metric(
            self.settings,
            self.encoder,
            Encoded((), np.delete(self.instances.numbers, rows, axis=0)),
            np.delete(self.labels, rows),
            self.class_counts - np.bincount(gone.labels, minlength=self.n_classes),
            {f: counts - gone.counts[f] for f, counts in self.counts.items()},
        )

    @cached_property
    def counts(self) -> dict[int, Ints]:
        """n(v, c) for each nominal feature."""
        if self.known_counts is not None:
            return self.known_counts
        n_values = sum(map(len, self.encoder.vocabularies.values()))
        if n_values * self.n_classes > MOST_COUNTS:
            raise InputError(
                f"{n_values:,} values by {self.n_classes:,} classes is more than the limit of "
                f"{MOST_COUNTS:,} counts; --ignore the features with most values, or lower --kmer"
            )
        pairs = zip(self.encoder.vocabularies.items(), self.instances.codes, strict=True)
        return {f: count_values(c, self.labels, len(v), self.n_classes) for (f, v), c in pairs}

    @cached_property
    def differences(self) -> dict[int, ValueDifferences]:
        prior = self.class_counts / len(self.labels)
        own, reach = list(self.counts.values()), self.settings.pool
        counts = zip(self.counts, pooled(own, reach) if reach else own, strict=True)
        shares = {f: class_shares(n, prior, self.settings.smoothing) for f, n in counts}
        return {f: ValueDifferences(self.settings.metric, s, s) for f, s in shares.items()}

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.fit(self.instances.numbers, self.settings.scale)

    def measure(self, name: str) -> Floats:
        """One of `feature_weights.MEASURES` for every feature."""
        counts = dict(self.counts)
        for f, numbers in zip(self.encoder.numeric, self.instances.numbers.T, strict=True):
            bins = Bins.fit(numbers, feature_weights.NUMERIC_BINS)
            n_codes = len(bins.cuts) + 2
            counts[f] = count_values(bins.codes(numbers), self.labels, n_codes, self.n_classes)
        return np.array([feature_weights.MEASURES[name](counts[f]) for f in sorted(counts)])

    @cached_property
    def feature_weights(self) -> Floats:
        names = [feature.name for feature in self.encoder.features]
        method = self.settings.feature_weights
        if method in feature_weights.MEASURES:
            return self.measure(method)
        if method == "triangle":
            return feature_weights.triangle(len(names))
        return feature_weights.by_name(self.settings.own_feature_weights() or {}, names)

    @cached_property
    def nominal_costs(self) -> tuple[NominalCost, ...]:
        return tuple(
            NominalCost(
                self.encoder.features[f].name,
                differences,
                np.full(differences.n_codes, self.feature_weights[f]),
                self.settings.power,
            )
            for f, differences in self.differences.items()
        )

    @cached_property
    def numeric_costs(self) -> NumericCosts:
        power = self.settings.power
        roots = self.feature_weights[list(self.encoder.numeric)] ** (1 / power)
        return NumericCosts(self.scaling.factor * roots, self.scaling.spread * roots, power)

    def costs(self, queries: Encoded, exemplars: Encoded) -> Floats:
        """Each feature's cost for pairs of rows, of shape (n_pairs, n_features)."""
        costs = np.empty((len(queries), len(self.encoder.features)))
        for slot, f in enumerate(self.encoder.vocabularies):
            costs[:, f] = self.nominal_costs[slot].between(
                queries.codes[slot], exemplars.codes[slot]
            )
        for slot, f in enumerate(self.encoder.numeric):
            gaps = queries.numbers[:, slot] - exemplars.numbers[:, slot]
            costs[:, f] = self.numeric_costs.of_gaps(slot, gaps)
        return costs
