"""Leave-one-out without retraining, for models with no exemplar weights.

Taking out a record of class c lowers only the class count and, for each feature, n(v, c) of the
record's own value. So one table a feature serves every held-out record of class c: row v holds
the differences from v once it has lost that count.
"""

from dataclasses import replace

import numpy as np

from pebls.engine import feature_weights
from pebls.engine.classifier import Classifier, Verdicts
from pebls.engine.differences import ValueDifferences, class_shares
from pebls.engine.metric import Metric, NominalCost
from pebls.engine.model import Model
from pebls.engine.numbers import extremes
from pebls.engine.records import Bools, Floats, Ints, Nominal, Shape
from pebls.engine.search.space import Candidates, Space
from pebls.engine.threads import Progress, part_of
from pebls.engine.voting import vote


def can_subtract(model: Model) -> Bools:
    """For each exemplar, whether taking it out of the counts equals training without it."""
    settings, records, numbers = model.settings, model.records, model.metric.instances.numbers
    every_record_matters = (
        settings.exemplar_weights != "off"
        or settings.drop_redundant
        or settings.calibrate
        or settings.pool
        or records.schema.shape is Shape.PER_POSITION
        or (numbers.size and settings.scale == "zscore")
        or (numbers.size and settings.feature_weights in feature_weights.MEASURES)
    )
    possible = np.full(len(model.exemplars), not every_record_matters)
    if settings.bins:
        columns = [column for column in records.columns if not isinstance(column, Nominal)]
        numbers = np.stack(columns, axis=1)[model.places.rows]
    # Scaling and bins move when the only holder of an extreme leaves.
    for extreme in extremes(numbers):
        holds = numbers == extreme
        possible &= ~(holds & (holds.sum(axis=0) == 1)).any(axis=1)
    return possible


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
