"""The settings worth trying on data of a given shape."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pebls.engine.instances import letters_of
from pebls.engine.records import Records, Shape
from pebls.settings import Settings, Vote

ROUGH_KS = (1, 3, 10, 30, 100, 300)
FINE_KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500)
FEW_VOTERS = 30
"""Past this many, distances are so alike that only the linear vote tells them apart."""
MOST_WORDS = 500
"""Larger tables make a search several times slower."""


@dataclass(frozen=True)
class Axis:
    """One setting's values. If they are `ordered`, only those next to the best are tried.

    The search `returns` to a setting whose best value tends to move with the others.
    """

    name: str
    values: tuple[Any, ...]
    ordered: bool = False
    returns: bool = False

    def around(self, settings: Settings) -> list[Settings]:
        here = self.values.index(getattr(settings, self.name))
        steps = (here + 1, here - 1) if self.ordered else range(len(self.values))
        places = (at for at in steps if at != here and 0 <= at < len(self.values))
        return [replace(settings, **{self.name: self.values[at]}) for at in places]


def axes(records: Records, n_instances: int) -> list[Axis]:
    """Those that tend to matter most come first."""
    power = Axis("power", (0.5, 1, 2), ordered=True)
    smoothing = Axis("smoothing", (0, 4, 30, 200), ordered=True, returns=True)
    weights = Axis("exemplar_weights", ("off", "used-correct"))
    metric = Axis("metric", ("mvdm", "overlap"))
    if records.sequences is None:
        numeric = [feature.numeric for feature in records.schema.features]
        features = Axis("feature_weights", ("none", "gain-ratio", "info-gain"), returns=True)
        numbers = [Axis("bins", (None, 10)), Axis("scale", ("minmax", "zscore"))]
        symbols = [] if all(numeric) else [metric, smoothing]
        return [features, *symbols, *(numbers if any(numeric) else []), power, weights]
    kmer = Axis("kmer", _word_lengths(records.sequences, n_instances), ordered=True, returns=True)
    if records.schema.shape is Shape.SEQUENCE:
        pool = Axis("pool", (0, 2, 5), ordered=True)
        features = Axis("feature_weights", ("none", "gain-ratio"))
        return [kmer, pool, power, smoothing, features, metric, weights]
    window = Axis("window", (1, 3, 5, 7, 11, 17, 25, 41), ordered=True, returns=True)
    features = Axis("feature_weights", ("none", "triangle", "gain-ratio"))
    return [window, power, features, smoothing, kmer, metric, weights]


def _word_lengths(sequences: list[str], n_instances: int) -> tuple[int, ...]:
    """The lengths at which there are not far more words than instances to count them in."""
    shares = np.bincount(letters_of("".join(sequences[:1000])).codes)
    letters = max(2, int(np.sum(shares > shares.sum() / 200)))
    return (1, *(k for k in range(2, 7) if letters**k <= min(MOST_WORDS, 3 * n_instances)))


def rough_votings(settings: Settings, most: int, near: int | None) -> list[Settings]:
    """A few ways of voting, with k at most `most` and not far from `near`."""
    ks = [k for k in ROUGH_KS if k <= most and (near is None or near / 11 < k < max(4 * near, 11))]
    return _votings(settings, ks, ("inverse-square",))


def fine_votings(settings: Settings, most: int) -> list[Settings]:
    ks = [k for k in FINE_KS if k <= most and settings.k / 3.1 < k < 3.1 * settings.k]
    return _votings(settings, ks, ("majority", "inverse", "inverse-square"))


def _votings(settings: Settings, ks: list[int], others: tuple[Vote, ...]) -> list[Settings]:
    def votes(k: int) -> tuple[Vote, ...]:
        return ("majority",) if k == 1 else (*(others if k <= FEW_VOTERS else ()), "linear")

    plain = settings.uncalibrated()
    return [replace(plain, k=k, vote=vote) for k in ks for vote in votes(k)]
