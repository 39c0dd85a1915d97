"""From shares of the votes to probabilities.

A class's *evidence* is a weighted sum of terms made from shares of the votes, and its probability
is proportional to exp(evidence). The weights are those of a multinomial logistic regression on
held-out votes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pebls.engine.records import Floats, Ints

FLOOR = 0.01
"""Added to a share before its logarithm is taken, since a class may get no vote."""
SHORT_SEQUENCE = 20
"""A sequence's mean is taken as if it had this many more positions, which tell nothing."""
FEW_CLASSES = 5
"""Up to this many classes, each takes context from the votes for all; past it, from its own."""
MOST_WEIGHTS = 2_000
FITTING_CELLS = 12_000_000

_KINDS = ("log ratio", "excess")
_PULL_TO_VOTES = 0.3
_PULL_TOGETHER = 1.0
_PULL_TO_PRIOR = 1.0


def term_names(context: int, classes: Sequence[str]) -> list[str]:
    """In the order of `Votes.terms`.

    >>> term_names(0, "EH")
    ['base', 'log ratio', 'excess']
    >>> term_names(1, "EH")[3:7]
    ['log ratio of E at -1', 'log ratio of H at -1', 'log ratio of E at 0', 'log ratio of H at 0']
    """
    return [name for name, _ in _terms(context, classes)]


def _terms(context: int, classes: Sequence[str]) -> list[tuple[str, str]]:
    """Each term's name, and the votes that it is made from."""
    terms = [("base", "base"), *((kind, "votes") for kind in _KINDS)]
    if context:
        places = [*(f"at {offset}" for offset in range(-context, context + 1)), "overall"]
        whose = [f" of {c}" for c in classes] if len(classes) <= FEW_CLASSES else [""]
        terms += [
            (f"{kind}{c} {place}", f"votes {place}".removesuffix(" at 0"))
            for kind in _KINDS
            for place in places
            for c in whose
        ]
    return terms


def weight_count(context: int, classes: Sequence[str]) -> int:
    return len(term_names(context, classes)) * len(classes)


@dataclass(frozen=True, eq=False)
class Votes:
    """`shares` (n_instances, n_classes) of whole records, each `lengths` instances long.

    `prior` is each class's share of the training instances.
    """

    shares: Floats
    lengths: Ints
    prior: Floats

    def terms(self, context: int) -> Iterator[Floats]:
        """1, then log((share + FLOOR) / (prior + FLOOR)), then share - prior.

        With `context`, each also at nearby positions (0 past the ends) and as a sequence's mean.
        """
        kinds = np.log((self.shares + FLOOR) / (self.prior + FLOOR)), self.shares - self.prior
        yield np.ones_like(self.shares)
        yield from kinds
        for term in (term for kind in kinds if context for term in self._around(kind, context)):
            if len(self.prior) <= FEW_CLASSES:
                yield from (np.broadcast_to(column[:, None], term.shape) for column in term.T)
            else:
                yield term

    def _around(self, term: Floats, context: int) -> Iterator[Floats]:
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        for offset in range(-context, context + 1):
            there = np.arange(len(term)) + offset
            inside = (there >= 0) & (there < len(term))
            inside &= owners.take(there, mode="clip") == owners
            yield term.take(there, axis=0, mode="clip") * inside[:, None]
        sums = np.add.reduceat(term, np.cumsum(self.lengths) - self.lengths)
        yield (sums / (self.lengths[:, None] + SHORT_SEQUENCE))[owners]


@dataclass(frozen=True, eq=False)
class Calibration:
    """`weights` has shape (n_terms, n_classes)."""

    context: int
    weights: Floats

    @classmethod
    def fit(cls, votes: Votes, rows: Ints, labels: Ints, context: int) -> Calibration:
        """Learn from the instances at `rows`, whose classes are `labels`."""
        # With nothing to learn from, these weights give back the shares of the votes.
        start = np.zeros((sum(1 for _ in votes.terms(context)), len(votes.prior)))
        start[0], start[1] = np.log(votes.prior + FLOOR), 1
        step = len(rows) * start.size // FITTING_CELLS + 1
        terms = np.stack([term[rows[::step]].T for term in votes.terms(context)], axis=1)
        return cls(context, _regress(terms, labels[::step], start.T).T)

    def balanced(self, prior: Floats) -> Calibration:
        """The same, had all classes been equally common."""
        weights = self.weights.copy()
        weights[0] -= np.log(prior)
        return Calibration(self.context, weights)

    def evidence(self, votes: Votes) -> Iterator[Floats]:
        """What each term adds to the evidence for each instance and class."""
        return map(np.multiply, votes.terms(self.context), self.weights)

    def account(self, votes: Votes, row: int, classes: Sequence[str]) -> dict[str, Floats]:
        """The evidence for each class at one instance, by the votes that it comes from."""
        sums: dict[str, Floats] = {}
        for (_, source), part in zip(
            _terms(self.context, classes), self.evidence(votes), strict=True
        ):
            sums[source] = sums.get(source, 0.0) + part[row]
        return sums

    def probabilities(self, votes: Votes) -> Floats:
        return _softmax(sum(self.evidence(votes), np.zeros_like(votes.shares)).T).T


def _softmax(evidence: Floats) -> Floats:
    """Classes lie along the first axis."""
    odds = np.exp(evidence - evidence.max(axis=0))
    return odds / odds.sum(axis=0)


def _penalty(n_classes: int, n_terms: int) -> Floats:
    """A rare class has little to learn from, so its weights are drawn towards the others'."""
    alike = np.full((n_classes, n_classes), 1 / n_classes)
    same = np.eye(n_classes)
    base = np.diag(np.arange(n_terms) == 0)
    slopes = _PULL_TO_VOTES / n_classes * alike + _PULL_TOGETHER * (same - alike)
    return np.kron(slopes, np.eye(n_terms) - base) + np.kron(_PULL_TO_PRIOR * same, base)


def _regress(terms: Floats, labels: Ints, start: Floats) -> Floats:
    """Newton's method on the penalised log loss. `terms` is (n_classes, n_terms, n_instances)."""
    n_classes, n_terms, size = terms.shape
    penalty, truth = _penalty(n_classes, n_terms), labels == np.arange(n_classes)[:, None]

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        chances, moved = _softmax((weights[:, None] @ terms)[:, 0]), (weights - start).ravel()
        misfit = -np.log(chances[labels, np.arange(size)] + 1e-300).sum()
        return misfit + moved @ penalty @ moved / 2, chances

    weights, (loss, chances) = start, loss_at(start)
    for _ in range(50):
        gradient = (terms @ (chances - truth)[:, :, None]).ravel()
        gradient += penalty @ (weights - start).ravel()
        step = np.linalg.solve(_curvature(terms, chances) + penalty, gradient)
        if gradient @ step < 1e-6:
            return weights - step.reshape(start.shape)
        while (tried := loss_at(weights - step.reshape(start.shape)))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step.reshape(start.shape), tried
    return weights


def _curvature(terms: Floats, chances: Floats) -> Floats:
    n_classes, n_terms, size = terms.shape
    weighted = terms * chances[:, None]
    flat = weighted.reshape(n_classes * n_terms, size)
    curvature = -(flat @ flat.T).reshape(n_classes, n_terms, n_classes, n_terms)
    each = np.arange(n_classes)
    curvature[each, :, each] += weighted @ terms.transpose(0, 2, 1)
    return curvature.reshape(len(flat), len(flat))
