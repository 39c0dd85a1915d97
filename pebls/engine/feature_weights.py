"""Feature weights: how much each feature tells of the class."""

from collections.abc import Callable, Sequence

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.errors import SettingError

NUMERIC_BINS = 20
"""Numeric features are cut into this many bins to be weighed."""


def entropy(counts: Ints) -> float:
    """In bits."""
    shares = counts[counts > 0] / counts.sum()
    return float(-np.sum(shares * np.log2(shares)))


def information_gain(counts: Ints) -> float:
    """H(class) - H(class | value), from counts of shape (n_values, n_classes).

    >>> information_gain(np.array([[4, 0], [0, 4]]))
    1.0
    """
    gain = entropy(counts.sum(axis=0)) + entropy(counts.sum(axis=1)) - entropy(counts)
    # A feature that tells nothing must weigh exactly 0, or rounding noise would break ties.
    return gain if gain > 1e-13 else 0.0


def gain_ratio(counts: Ints) -> float:
    gain = information_gain(counts)
    return gain / entropy(counts.sum(axis=1)) if gain else 0.0


def chi_square(counts: Ints) -> float:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    possible = expected > 0
    return float(np.sum((counts - expected)[possible] ** 2 / expected[possible]))


def shared_variance(counts: Ints) -> float:
    """Chi-square scaled to lie from 0 to 1: the square of Cramér's V."""
    smaller = min(np.count_nonzero(counts.sum(axis=0)), np.count_nonzero(counts.sum(axis=1)))
    return chi_square(counts) / float(counts.sum() * (smaller - 1)) if smaller > 1 else 0.0


MEASURES: dict[str, Callable[[Ints], float]] = {
    "gain-ratio": gain_ratio,
    "info-gain": information_gain,
    "chi-square": chi_square,
    "shared-variance": shared_variance,
}


def triangle(n_features: int) -> Floats:
    """1 at the centre, falling evenly towards 0 just past each end.

    >>> triangle(3).tolist()
    [0.5, 1.0, 0.5]
    """
    centre = (n_features - 1) / 2
    return 1 - np.abs(np.arange(n_features) - centre) / (centre + 1)


def by_name(weights: dict[str, float], names: Sequence[str]) -> Floats:
    """The user's own weights in feature order. A feature left out weighs 1."""
    if unknown := sorted(weights.keys() - set(names)):
        raise SettingError(
            f"--feature-weights names {unknown[0]!r}, which is no feature; "
            f"the features run from {names[0]!r} to {names[-1]!r}"
        )
    return np.array([weights.get(name, 1.0) for name in names])
