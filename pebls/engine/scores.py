"""Figures of merit, from the outcomes of an evaluation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pebls.engine.differences import count_values
from pebls.engine.evaluation import Outcomes
from pebls.engine.records import Bools, Floats, Ints

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class ClassScores:
    """A figure is None where it would divide by zero."""

    label: str
    support: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None


@dataclass(frozen=True)
class Scores:
    """Counts cover all repeats. `confusion[actual][predicted]` follows the order of `classes`."""

    total: int
    correct: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    accuracy_by_repeat: list[float]
    baseline: float
    baseline_label: str
    balanced_accuracy: float
    mcc: float
    auc: float | None
    calibration_error: float
    exact_copies: int
    classes: list[ClassScores]
    confusion: list[list[int]]


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def balanced_accuracy(confusion: Ints) -> float:
    support = confusion.sum(axis=1)
    return float(np.mean(confusion.diagonal()[support > 0] / support[support > 0]))


def matthews(confusion: Ints) -> float:
    """Matthews' correlation, in Gorodkin's form for any number of classes."""
    actual, predicted = confusion.sum(axis=1, dtype=float), confusion.sum(axis=0, dtype=float)
    n = actual.sum()
    spread = math.sqrt((n * n - actual @ actual) * (n * n - predicted @ predicted))
    return _ratio(confusion.trace() * n - actual @ predicted, spread) or 0.0


def area_under_roc(probabilities: Floats, positive: Bools) -> float | None:
    """The chance that a positive outranks a negative, a tie counting half."""
    _, ranks = np.unique(probabilities.round(12), return_inverse=True)
    ours, theirs = np.bincount(ranks, positive), np.bincount(ranks, ~positive)
    return _ratio(np.sum(ours * (np.cumsum(theirs) - theirs / 2)), ours.sum() * theirs.sum())


def calibration_error(confidence: Floats, right: Bools) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def interval(right: Bools, units: Ints, n_instances: int) -> tuple[float, float]:
    """Wilson's 95% interval, on the sample size that the units are worth.

    The positions of one sequence, the records of one group and the repeats of one record are
    not independent, so counting each as a sample would promise too much.
    """
    p = float(right.mean())
    variance = float(np.sum(np.bincount(units, right - p) ** 2)) / len(right) ** 2
    n = min(p * (1 - p) / variance, n_instances) if variance > 1e-30 else len(np.unique(units))
    centre, scale = p + Z_95**2 / (2 * n), 1 + Z_95**2 / n
    margin = Z_95 * math.sqrt(p * (1 - p) / n + Z_95**2 / (4 * n * n))
    return max(0.0, (centre - margin) / scale), min(1.0, (centre + margin) / scale)


def _class_scores(
    labels: Sequence[str], confusion: Ints, actual: Ints, probabilities: Floats
) -> list[ClassScores]:
    hits, support, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return [
        ClassScores(
            label,
            int(support[c]),
            precision=_ratio(hits[c], chosen[c]),
            recall=_ratio(hits[c], support[c]),
            f1=_ratio(2 * hits[c], support[c] + chosen[c]),
            auc=area_under_roc(probabilities[:, c], actual == c),
        )
        for c, label in enumerate(labels)
    ]


def score(repeats: Sequence[Outcomes]) -> Scores:
    first, labels = repeats[0], repeats[0].classes.values
    actual = np.tile(first.actual, len(repeats))
    predicted = np.concatenate([each.verdicts.classes for each in repeats])
    confidence = np.concatenate([each.verdicts.confidence for each in repeats])
    probabilities = np.concatenate([each.verdicts.probabilities for each in repeats])
    right = actual == predicted
    confusion = count_values(actual, predicted, len(labels), len(labels))
    classes = _class_scores(labels, confusion, actual, probabilities)
    areas = [each.auc for each in classes if each.auc is not None]
    low, high = interval(right, np.tile(first.units, len(repeats)), len(first.actual))
    return Scores(
        total=len(right),
        correct=int(right.sum()),
        accuracy=float(right.mean()),
        accuracy_low=low,
        accuracy_high=high,
        accuracy_by_repeat=right.reshape(len(repeats), -1).mean(axis=1).tolist(),
        baseline=float(np.mean(actual == first.majority)),
        baseline_label=labels[first.majority],
        balanced_accuracy=balanced_accuracy(confusion),
        mcc=matthews(confusion),
        auc=_ratio(sum(areas), len(areas)),
        calibration_error=calibration_error(confidence, right),
        exact_copies=sum(int(each.copied.sum()) for each in repeats),
        classes=classes,
        confusion=confusion.tolist(),
    )


def sign_test(wins: int, losses: int) -> float:
    """The two-sided exact p-value. On single records this is McNemar's exact test.

    >>> round(sign_test(9, 1), 4)
    0.0215
    """
    n, lgamma = wins + losses, math.lgamma
    logs = (lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) for i in range(min(wins, losses) + 1))
    return min(1.0, 2 * sum(math.exp(log - n * math.log(2)) for log in logs))
