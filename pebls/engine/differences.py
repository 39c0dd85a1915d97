"""Value differences: how far apart two values of a nominal feature are, judged by their classes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.settings import MetricName


def count_values(codes: Ints, labels: Ints, n_values: int, n_classes: int) -> Ints:
    """n(v, c), of shape (n_values, n_classes)."""
    cells = np.multiply(codes, n_classes, dtype=np.intp)
    cells += labels
    return np.bincount(cells, minlength=n_values * n_classes).reshape(n_values, n_classes)


def pooled(counts: Sequence[Ints], reach: int) -> Floats:
    """Each position's counts plus its neighbours', which weigh less and less up to `reach` away.

    >>> pooled(np.array([[[4]], [[0]], [[2]]]), 1).ravel().tolist()
    [4.0, 3.0, 2.0]
    """
    own = np.array(counts)
    total = own * (reach + 1)
    for step in range(1, min(reach + 1, len(own))):
        total[step:] += own[:-step] * (reach + 1 - step)
        total[:-step] += own[step:] * (reach + 1 - step)
    return total / (reach + 1)


def class_shares(counts: Ints | Floats, prior: Floats, smoothing: float) -> Floats:
    """(n(v,c) + M prior(c)) / (n(v) + M) for each value, then the prior for an unseen one.

    >>> class_shares(np.array([[3, 1]]), np.array([0.5, 0.5]), 4).tolist()
    [[0.625, 0.375], [0.5, 0.5]]
    """
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.tile(prior, (len(counts) + 1, 1))
    np.divide(counts + smoothing * prior, totals + smoothing, out=shares[:-1], where=totals > 0)
    return shares


def _jeffrey(p: Floats, q: Floats) -> Floats:
    """(p - q) log2(p / q). Where a share is 0 that is infinite, so |p - q| stands in."""
    both = (p > 0) & (q > 0)
    ratio = np.divide(p, q, out=np.full(both.shape, 2.0), where=both)
    return np.abs((p - q) * np.log2(ratio))


def _jensen_shannon(p: Floats, q: Floats) -> Floats:
    mean = np.where(p + q > 0, (p + q) / 2, 1.0)
    terms = sum(x * np.log2(np.where(x > 0, x / mean, 1.0)) for x in (p, q))
    return np.maximum(terms / 2, 0.0)


_CLASS_TERMS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "mvdm": lambda p, q: np.abs(p - q),
    "jeffrey": _jeffrey,
    "jensen-shannon": _jensen_shannon,
}


@dataclass(frozen=True, eq=False)
class ValueDifferences:
    """The differences of one feature, worked out for the pairs of values that are asked for.

    MVDM (Cost and Salzberg, 1993) is the sum over classes of |share(v1, c) - share(v2, c)|.
    Both share arrays have shape (n_values + 1, n_classes). They are the same array, except in
    leave-one-out, where a query's own value has lost a count.

    Single and Married in the tax example:

    >>> shares = class_shares(np.array([[2, 2], [4, 0]]), np.array([0.7, 0.3]), 0)
    >>> ValueDifferences("mvdm", shares, shares).table().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    metric: MetricName
    query_shares: Floats
    exemplar_shares: Floats

    @property
    def n_codes(self) -> int:
        return len(self.query_shares)

    def between(self, query_codes: Ints, exemplar_codes: Ints) -> Floats:
        """The codes broadcast against each other."""
        differ = query_codes != exemplar_codes
        if self.metric == "overlap":
            return np.asarray(differ, dtype=np.float64)
        term = _CLASS_TERMS[self.metric]
        total = np.zeros(differ.shape)
        for p, q in zip(self.query_shares.T, self.exemplar_shares.T, strict=True):
            total += term(p[query_codes], q[exemplar_codes])
        total *= differ
        return total

    def table(self) -> Floats:
        """All differences between the values seen in training."""
        codes = np.arange(self.n_codes - 1)
        return self.between(codes[:, None], codes)

    def stand_ins(self) -> tuple[Ints, Ints]:
        """One code for each set of values that differ alike from all, and each code's set."""
        if self.metric == "overlap" or self.query_shares is not self.exemplar_shares:
            return np.arange(self.n_codes), np.arange(self.n_codes)
        _, first, sets = np.unique(
            self.query_shares, axis=0, return_index=True, return_inverse=True
        )
        return first, sets.ravel()
