"""The tie rule and the counting rule.

Small jobs call these as they are and large ones compile them, so they keep to what numba accepts.
"""

from typing import Any, NamedTuple

import numpy as np

from pebls.engine.records import Floats, Ints

TOLERANCE = 1e-9
"""Distances, and tallies of votes, tie when they agree this closely, relative to their size."""
ZERO = 1e-12
"""Distances below this are 0."""


class Ties(NamedTuple):
    """The tie rule, restated for scores, which are distances to the power r."""

    growth: float
    floor: float


def ties_at(power: float) -> Ties:
    return Ties((1 + TOLERANCE) ** power, ZERO**power)


def reach(score: Any, ties: Ties) -> Any:
    """The largest score that ties with `score`, which is a number or an array."""
    return np.maximum(score * ties.growth, ties.floor)


class Ledger(NamedTuple):
    """The training pass's arrays, one entry an exemplar in order of storing.

    `neighbours` is the index of the exemplar that classified each one, or -1.
    """

    labels: Ints
    predictions: Ints
    correct: Ints
    weights: Floats
    neighbours: Ints
    inherit: bool


def count_prediction(ledger: Ledger, record: int, neighbour: int) -> None:
    """Count `neighbour`'s prediction of `record`, and give the record its own first counts."""
    ledger.neighbours[record] = neighbour
    ledger.predictions[neighbour] += 1
    if ledger.labels[neighbour] == ledger.labels[record]:
        ledger.correct[neighbour] += 1
    ledger.weights[neighbour] = ledger.predictions[neighbour] / ledger.correct[neighbour]
    if ledger.inherit:
        ledger.predictions[record] = ledger.predictions[neighbour]
        ledger.correct[record] = ledger.correct[neighbour]
        ledger.weights[record] = ledger.weights[neighbour]
