"""Leave-one-out without retraining, for models with no exemplar weights.

A *unit* is what is held out: a record, a sequence or a group. The tables without it come from
subtracting its counts.

Single records need less still. Taking out one of class c lowers only the class count and, for each
feature, n(v, c) of its own value. So one table a feature serves every held-out record of class c:
row v holds the differences from v once it has lost that count.
"""

from dataclasses import replace

import numpy as np

from pebls.engine import feature_weights
from pebls.engine.classifier import Classifier, Verdicts
from pebls.engine.differences import ValueDifferences, class_shares
from pebls.engine.encoding import Encoded
from pebls.engine.metric import Metric, NominalCost
from pebls.engine.model import Model
from pebls.engine.numbers import extremes
from pebls.engine.records import Bools, Floats, Ints, Nominal
from pebls.engine.search.copies import first_copies
from pebls.engine.search.searcher import Searcher
from pebls.engine.search.space import Candidates, Space
from pebls.engine.threads import Progress, part_of
from pebls.engine.voting import Neighbours, vote


def first_equals(instances: Encoded, *more: Ints) -> Ints:
    """For each instance, the earliest that has the same features and the same of `more`."""
    # Equal numbers need equal bytes: NaN has many spellings, and 0 has two.
    numbers = np.nan_to_num(instances.numbers, nan=np.inf) + 0.0
    codes = [np.stack(instances.codes, axis=1)] if instances.codes else []
    return first_copies(numbers, *codes, *more)


def copied_elsewhere(instances: Encoded, units: Ints) -> Bools:
    """Which instances have an exact copy in another unit."""
    first = first_equals(instances)
    return np.bincount(first, units != units[first])[first] > 0


def _only_holders(numbers: Floats, units: Ints) -> Ints:
    """The units that alone hold some feature's least or greatest number."""
    holders = (units[holds] for extreme in extremes(numbers) for holds in (numbers == extreme).T)
    return np.array([each[0] for each in holders if len(each) and np.ptp(each) == 0], np.int64)


def can_subtract(model: Model, units: Ints) -> Bools:
    """For each exemplar, whether taking its unit out of the counts equals training without it."""
    settings, records = model.settings, model.records
    every_record_matters = (
        settings.exemplar_weights != "off"
        or settings.drop_redundant
        or settings.calibrate
        or (model.metric.encoder.numeric and settings.scale == "zscore")
    )
    if every_record_matters:
        return np.zeros(len(units), bool)
    possible = len(units) - np.bincount(units) >= settings.k
    if settings.bins:
        columns = [column for column in records.columns if not isinstance(column, Nominal)]
        possible[_only_holders(np.stack(columns, axis=1)[model.places.rows], units)] = False
    return possible[units]


def can_share_tables(model: Model, units: Ints) -> Bools:
    """For each exemplar, whether it leaves alone and moves nothing but its own values' counts."""
    settings, numbers = model.settings, model.metric.instances.numbers
    if settings.pool or (numbers.size and settings.feature_weights in feature_weights.MEASURES):
        return np.zeros(len(units), bool)
    possible = np.bincount(units) == 1
    possible[_only_holders(numbers, units)] = False
    return possible[units]


def _weights_without(counts: Ints, label: int, method: str) -> Floats:
    """The feature's weight after each value in turn has lost one count of `label`."""
    weights, known = np.zeros(len(counts) + 1), {}
    for value in np.flatnonzero(counts[:, label]):
        if (key := counts[value].tobytes()) not in known:
            fewer = counts.copy()
            fewer[value, label] -= 1
            known[key] = feature_weights.MEASURES[method](fewer)
        weights[value] = known[key]
    return weights


def _costs_without(metric: Metric, label: int, class_counts: Ints) -> list[NominalCost]:
    settings, prior, costs = metric.settings, class_counts / class_counts.sum(), []
    for counts, cost in zip(metric.counts.values(), metric.nominal_costs, strict=True):
        fewer = counts.copy()
        fewer[:, label] = np.maximum(fewer[:, label] - 1, 0)
        shares = (class_shares(n, prior, settings.smoothing) for n in (fewer, counts))
        cost = replace(cost, differences=ValueDifferences(settings.metric, *shares))
        if settings.feature_weights in feature_weights.MEASURES:
            cost = replace(cost, weights=_weights_without(counts, label, settings.feature_weights))
        costs.append(cost)
    return costs


def _classify_class(model: Model, indices: Ints, verdicts: Verdicts, progress: Progress) -> None:
    metric, label = model.metric, int(model.labels[indices[0]])
    class_counts = metric.class_counts - (np.arange(metric.n_classes) == label)
    space = Space(_costs_without(metric, label, class_counts), metric.numeric_costs)
    points = space.points(metric.instances)
    classifier = Classifier(space, points, np.ones(points.size), model.labels)

    def receive(found: Candidates) -> None:
        held_out, neighbours = indices[found.rows], classifier.neighbours(found)
        others = neighbours.copies - (
            found.exemplars == classifier.kind_of[held_out][found.queries]
        )
        neighbours = replace(neighbours, copies=others)[others > 0]
        verdicts.fill(held_out, vote(neighbours, class_counts, model.settings))

    classifier.search(metric.instances[indices], model.settings.k + 1, receive, progress)


def classify_each_without_itself(model: Model, which: Bools, progress: Progress) -> Verdicts:
    """A verdict for every exemplar, filled in where `which` is true."""
    verdicts, done = Verdicts.blank(len(which), len(model.classes)), 0
    for label in np.unique(model.labels[which]):
        indices = np.flatnonzero(which & (model.labels == label))
        step = part_of(progress, "Leaving one out", done, len(indices), len(which))
        _classify_class(model, indices, verdicts, step)
        done += len(indices)
    return verdicts


class WithoutUnits:
    """Classifies the exemplars of a unit by those of all the others."""

    def __init__(self, model: Model, units: Ints) -> None:
        self.metric, self.units, self.places = model.metric, units, model.places
        first = first_equals(self.metric.instances, model.labels)
        leaders, self.kind_of, self.copies = np.unique(
            first, return_inverse=True, return_counts=True
        )
        self.kinds, self.labels = self.metric.instances[leaders], model.labels[leaders]

    def classify(self, unit: int, progress: Progress) -> Verdicts:
        """The verdicts are in the order of the records."""
        own = np.flatnonzero(self.units == unit)
        own = own[self.places[own].order()]
        metric, queries = self.metric.without(own), self.metric.instances[own]
        space = Space(metric.nominal_costs, metric.numeric_costs)
        copies = self.copies.copy()
        np.subtract.at(copies, self.kind_of[own], 1)
        left = np.flatnonzero(copies)
        searcher = Searcher(space, space.points(self.kinds).take(left), np.ones(len(left)))
        verdicts = Verdicts.blank(len(own), metric.n_classes)

        def receive(found: Candidates) -> None:
            kinds = left[found.exemplars]
            near = Neighbours(found.queries, found.scores, self.labels[kinds], copies[kinds])
            verdicts.fill(found.rows, vote(near, metric.class_counts, metric.settings))

        searcher.search(queries, metric.settings.k, receive, progress)
        return verdicts
