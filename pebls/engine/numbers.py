"""Numeric features: scaling and binning, both fitted on training records alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pebls.engine.records import MISSING, Bools, Floats, Ints, Nominal, code_type
from pebls.settings import Scale


def _down_the_rows(function: np.ufunc, rows: Any, initial: Any) -> Any:
    """numpy is slow to reduce many narrow rows, so they are first laid side by side."""
    whole, shape = len(rows) - len(rows) % 256, rows.shape[1:]
    folded = function.reduce(rows[:whole].reshape(whole // 256, 256, *shape), initial=initial)
    return function.reduce(np.concatenate([folded, rows[whole:]]))


def incomplete(numbers: Floats) -> Bools:
    """For each column, whether a number is missing from it."""
    return _down_the_rows(np.logical_or, np.isnan(numbers), False)


def extremes(numbers: Floats) -> tuple[Floats, Floats]:
    """Least and greatest along the first axis, missing numbers aside; 0 where all are missing."""
    low, high = (_down_the_rows(pick, numbers, np.nan) for pick in (np.fmin, np.fmax))
    return np.nan_to_num(low), np.nan_to_num(high)


def to_unit_length(numbers: Floats) -> Floats:
    """Scale each row of (n_instances, n_numeric) to length 1. A row of zeros stays as it is."""
    lengths = np.hypot.reduce(np.nan_to_num(numbers), axis=1, initial=0.0, keepdims=True)
    scaled: Floats = numbers / np.where(lengths > 0, lengths, 1.0)
    return scaled


@dataclass(frozen=True, eq=False)
class Scaling:
    """A scaled number is `(x - centre) * factor`; `spread` is the scaled training range.

    Distances multiply the raw |a - b| by `factor`, as scaling first would lose digits to the
    centre. A constant feature has factor 0.
    """

    centre: Floats
    factor: Floats
    spread: Floats

    @classmethod
    def fit(cls, numbers: Floats, scale: Scale) -> Scaling:
        low, high = extremes(numbers)
        span = np.where(high > low, high - low, 1.0)
        centre, unit = np.zeros_like(low), np.ones_like(low)
        if scale == "minmax":
            centre, unit = low, span
        elif scale == "zscore":
            # Working within 0 to 1 keeps the squares of huge numbers finite.
            within = (numbers - low) / span
            known = np.sum(~np.isnan(numbers), axis=0)
            mean = np.nansum(within, axis=0) / np.maximum(known, 1)
            variance = np.nansum((within - mean) ** 2, axis=0) / np.maximum(known - 1, 1)
            centre, unit = low + mean * span, np.sqrt(variance) * span
        factor = np.divide(1.0, unit, out=np.zeros_like(unit), where=high > low)
        return cls(centre, factor, (high - low) * factor)

    def apply(self, numbers: Floats) -> Floats:
        return (numbers - self.centre) * self.factor


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins of equal width over the training range. The outer two are open-ended."""

    cuts: Floats

    @classmethod
    def fit(cls, numbers: Floats, n_bins: int) -> Bins:
        low, high = extremes(numbers)
        cuts = low + (high - low) * np.arange(1, n_bins) / n_bins if high > low else np.empty(0)
        # Rounding puts a cut at 0.3 rather than 0.30000000000000004, where its name says it is.
        return cls(np.unique([float(f"{cut:.15g}") for cut in cuts.tolist()]))

    def codes(self, numbers: Floats) -> Ints:
        """Each number's bin from 0; a missing number gets the code after the last bin's."""
        codes = np.searchsorted(self.cuts, numbers, side="right")
        codes[np.isnan(numbers)] = len(self.cuts) + 1
        return codes.astype(code_type(len(self.cuts) + 1))

    def apply(self, numbers: Floats) -> Nominal:
        edges = ["-inf", *(f"{cut:.15g}" for cut in self.cuts.tolist()), "inf"]
        names = [f"[{edges[i]}, {edges[i + 1]})" for i in range(len(edges) - 1)]
        return Nominal([*names, MISSING], self.codes(numbers))
