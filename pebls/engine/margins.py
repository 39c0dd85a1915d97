"""How clearly a query belongs to one class: a figure that ranks finely where votes cannot.

    margin = (rival - own) / max(rival, own)

`own` is the mean distance to the k nearest exemplars of the class, and `rival` that to the k
nearest of all other classes. It runs from -1 to 1, and is 0 where both distances are.
"""

import numpy as np

from pebls.engine.classifier import Classifier, Verdicts
from pebls.engine.encoding import Encoded
from pebls.engine.model import Model
from pebls.engine.records import Floats, Ints
from pebls.engine.rules import ZERO
from pebls.engine.search.space import Candidates

_OWN, _RIVAL = 0, 1


class Margins:
    """For a model that keeps exemplars both in the class `target` and out of it."""

    def __init__(self, model: Model, target: int) -> None:
        inside = model.labels[model.kept] == target
        parts = model.kept[inside], model.kept[~inside]
        self.sides = [_classifier_over(model, part) for part in parts]
        self.target, self.power = target, model.settings.power
        # A side with fewer than k exemplars would otherwise average over nearer ranks.
        self.k = min(model.settings.k, *map(len, parts))

    def of(self, queries: Encoded, verdicts: Verdicts, rows: Ints) -> Floats:
        """The margins of some rows of the queries, given the model's verdicts on all of them."""
        distances = np.full((2, len(rows)), np.nan)
        if self.k == 1:
            # The verdict holds the smaller distance, so searching the side that lost is enough.
            won, nearest = verdicts.classes[rows] == self.target, verdicts.distance[rows]
            for side, lost in (_OWN, ~won), (_RIVAL, won):
                distances[side, lost] = self._mean_distances(side, queries[rows[lost]])
                farther = distances[side] > nearest
                distances[1 - side, farther] = nearest[farther]
        for side in _OWN, _RIVAL:
            unknown = np.isnan(distances[side])
            distances[side, unknown] = self._mean_distances(side, queries[rows[unknown]])
        own, rival = distances
        larger = np.maximum(own, rival)
        return np.divide(rival - own, larger, out=np.zeros(len(rows)), where=larger >= ZERO)

    def _mean_distances(self, side: int, queries: Encoded) -> Floats:
        classifier, means = self.sides[side], np.empty(len(queries))

        def receive(found: Candidates) -> None:
            near = classifier.neighbours(found)
            before = np.cumsum(near.copies) - near.copies
            ranks = before - before[near.first][near.queries]
            counted = np.clip(self.k - ranks, 0, near.copies)
            sums = np.bincount(near.queries, counted * near.scores ** (1 / self.power))
            means[found.rows] = sums / self.k

        if len(queries):
            classifier.search(queries, self.k, receive)
        return means


def _classifier_over(model: Model, exemplars: Ints) -> Classifier:
    points = model.space.points(model.metric.instances[exemplars])
    weights, labels = model.exemplars.weight[exemplars], model.labels[exemplars]
    return Classifier(model.space, points, weights, labels)
