"""Why a prediction was made, and why two instances are as far apart as they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pebls.engine.calibration import Calibration
from pebls.engine.instances import Places
from pebls.engine.model import Model
from pebls.engine.records import Floats, Ints, Records, Shape
from pebls.engine.text import cells_at, instance_texts
from pebls.engine.voting import TIE_RULES, Neighbours, vote, vote_sizes


@dataclass(frozen=True)
class Exemplar:
    """`residue` is the place in its sequence, from 1, where labels are per position."""

    position: int
    id: str
    residue: int | None
    label: str
    predictions: int
    correct: int
    weight: float
    features: str


@dataclass(frozen=True)
class Neighbour:
    """An exemplar as one query sees it.

    `costs` holds u * d^r for each feature, and `shares` the same as parts of 1. `raw_distance`
    is (sum of costs)^(1/r), and `distance` is (weight * sum of costs)^(1/r).
    """

    exemplar: Exemplar
    values: tuple[str, ...]
    costs: list[float]
    shares: list[float]
    raw_distance: float
    distance: float
    vote: float


@dataclass(frozen=True)
class Explanation:
    """`votes` gives each class's share. `neighbours` may list only the nearest of `n_voters`.

    `probabilities` are those shares, unless the model is calibrated. Then `evidence` has a figure
    for each source and class, and a class's probability is proportional to exp(their sum).
    """

    id: str
    residue: int | None
    actual: str | None
    predicted: str
    confidence: float
    distance: float
    settled_by: str
    votes: dict[str, float]
    probabilities: dict[str, float]
    evidence: dict[str, dict[str, float]]
    features: tuple[str, ...]
    values: tuple[str, ...]
    unseen: tuple[str, ...]
    n_voters: int
    neighbours: list[Neighbour]


@dataclass(frozen=True)
class Comparison:
    """Two instances side by side. A record that is not an exemplar has weight 1."""

    exemplar_a: Exemplar | None
    exemplar_b: Exemplar | None
    features: tuple[str, ...]
    values_a: tuple[str, ...]
    values_b: tuple[str, ...]
    costs: list[float]
    shares: list[float]
    weight_a: float
    weight_b: float
    raw_distance: float
    distance: float


@dataclass(frozen=True)
class Subject:
    """One instance: the only place in `places`. It may be an exemplar."""

    records: Records
    places: Places
    exemplar: Exemplar | None = None

    @property
    def weight(self) -> float:
        return self.exemplar.weight if self.exemplar else 1.0


def exemplar_columns(model: Model, indices: Ints) -> dict[str, list[Any]]:
    """The fields of `Exemplar`, a list each."""
    exemplars, places = model.exemplars, model.places[indices]
    per_position = model.records.schema.shape is Shape.PER_POSITION
    return {
        "position": exemplars.position[indices].tolist(),
        "id": [model.records.ids[row] for row in places.rows.tolist()],
        "residue": (places.offsets + 1).tolist() if per_position else [None] * len(indices),
        "label": [model.classes.values[label] for label in model.labels[indices].tolist()],
        "predictions": exemplars.predictions[indices].tolist(),
        "correct": exemplars.correct[indices].tolist(),
        "weight": exemplars.weight[indices].tolist(),
        "features": instance_texts(model.records, places, model.settings),
    }


def describe(model: Model, indices: Ints) -> list[Exemplar]:
    return list(map(Exemplar, *exemplar_columns(model, indices).values()))


def _shares(costs: Floats) -> list[float]:
    shares: list[float] = (costs / (costs.sum() or 1.0)).tolist()
    return shares


def neighbours_of(
    model: Model, subject: Subject, indices: Ints, scores: Floats, votes: Floats
) -> list[Neighbour]:
    query, root = model.encode(subject.records, subject.places), 1 / model.settings.power
    costs = model.metric.costs(
        query[np.zeros(len(indices), np.intp)], model.metric.instances[indices]
    )
    values = cells_at(model.records, model.places[indices], model.settings)
    raw, distances = (costs.sum(axis=1) ** root).tolist(), (scores**root).tolist()
    return [
        Neighbour(
            exemplar,
            values[i],
            costs[i].tolist(),
            _shares(costs[i]),
            raw[i],
            distances[i],
            float(votes[i]),
        )
        for i, exemplar in enumerate(describe(model, indices))
    ]


def _calibrate(
    model: Model, calibration: Calibration, subject: Subject, shares: Floats
) -> tuple[Floats, dict[str, dict[str, float]]]:
    """The probabilities that the subject's `shares` lead to, and the evidence behind them."""
    row, classes = 0, model.classes.values
    if calibration.context:
        whole = model.encode(subject.records.take(subject.places.rows))
        shares = model.poll(whole, probabilities=True).probabilities
        row = int(subject.places.offsets[0])
    votes = model.votes(shares, np.array([len(shares)]))
    account = calibration.account(votes, row, classes)
    return calibration.probabilities(votes)[row], {
        source: dict(zip(classes, part.tolist(), strict=True)) for source, part in account.items()
    }


def _ranked(classes: tuple[str, ...], shares: Floats, first: int) -> dict[str, float]:
    order = sorted(np.flatnonzero(shares).tolist(), key=lambda c: (c != first, -shares[c]))
    return {classes[c]: float(shares[c]) for c in order}


def explain(model: Model, subject: Subject, actual: str | None, most: int) -> Explanation:
    settings, query = model.settings, model.encode(subject.records, subject.places)
    [(found, scores)] = model.classifier.nearest_exemplars(query, settings)
    indices = model.kept[found]
    voting = Neighbours(np.zeros_like(found), scores, model.labels[indices], np.ones_like(found))
    ballot, sizes = vote(voting, model.metric.class_counts, settings), vote_sizes(voting, settings)
    classes, winner, chances = model.classes.values, int(ballot.winners[0]), ballot.probabilities[0]
    evidence: dict[str, dict[str, float]] = {}
    if model.calibration:
        chances, evidence = _calibrate(model, model.calibration, subject, ballot.probabilities)
        winner = int(chances.argmax())
    per_position = model.records.schema.shape is Shape.PER_POSITION
    return Explanation(
        id=subject.records.ids[int(subject.places.rows[0])],
        residue=int(subject.places.offsets[0]) + 1 if per_position else None,
        actual=actual,
        predicted=classes[winner],
        confidence=float(chances[winner]),
        distance=float(ballot.nearest[0]),
        settled_by="calibrated votes" if evidence else TIE_RULES[int(ballot.settled_by[0])],
        votes=_ranked(classes, ballot.probabilities[0], int(ballot.winners[0])),
        probabilities=_ranked(classes, chances, winner),
        evidence=evidence,
        features=tuple(feature.name for feature in model.metric.encoder.features),
        values=cells_at(subject.records, subject.places, settings)[0],
        unseen=tuple(model.metric.encoder.count_unseen(query)),
        n_voters=len(indices),
        neighbours=neighbours_of(model, subject, indices[:most], scores[:most], sizes[:most]),
    )


def nearest_others(model: Model, subject: Subject, index: int, most: int) -> list[Neighbour]:
    """The exemplars nearest to exemplar `index`, were it a query."""
    query, wider = (
        model.encode(subject.records, subject.places),
        replace(model.settings, k=most + 1),
    )
    [(found, scores)] = model.classifier.nearest_exemplars(query, wider, most + 1)
    others = np.flatnonzero(model.kept[found] != index)[:most]
    return neighbours_of(model, subject, model.kept[found[others]], scores[others], np.zeros(most))


def compare(model: Model, a: Subject, b: Subject) -> Comparison:
    values_a, values_b = (cells_at(each.records, each.places, model.settings)[0] for each in (a, b))
    encoded_a, encoded_b = (model.encode(each.records, each.places) for each in (a, b))
    costs, root = model.metric.costs(encoded_a, encoded_b)[0], 1 / model.settings.power
    if model.settings.metric == "overlap":
        # All unseen values share one code, but under overlap two of them still differ.
        for f in model.metric.encoder.vocabularies.keys() - model.metric.encoder.bins.keys():
            costs[f] = model.metric.feature_weights[f] * (values_a[f] != values_b[f])
    return Comparison(
        a.exemplar,
        b.exemplar,
        tuple(feature.name for feature in model.metric.encoder.features),
        values_a,
        values_b,
        costs.tolist(),
        _shares(costs),
        a.weight,
        b.weight,
        raw_distance=float(costs.sum() ** root),
        distance=float((a.weight * b.weight * costs.sum()) ** root),
    )
