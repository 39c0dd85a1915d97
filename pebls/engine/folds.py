"""Seeded, stratified folds that never part a sequence or a group."""

import numpy as np

from pebls.engine.differences import count_values
from pebls.engine.encoding import Vocabulary
from pebls.engine.instances import labelled_places, labels_at
from pebls.engine.records import Ints, Records
from pebls.errors import SettingError


def units_of(records: Records) -> Ints:
    """Each record's unit, from 0 in order of appearance: its group, or else the record itself."""
    if records.groups is None:
        return np.arange(len(records))
    numbers: dict[str | int, int] = {}
    keys = (row if group is None else group for row, group in enumerate(records.groups))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def assign_folds(records: Records, n_folds: int, seed: int) -> Ints:
    """The fold of each record, from 0."""
    units, places = units_of(records), labelled_places(records)
    n_units = int(units.max()) + 1
    if not 2 <= n_folds <= n_units:
        what = "records" if n_units == len(records) else "groups"
        raise SettingError(
            f"--folds is {n_folds}, with {n_units:,} {what}; use 2 or more, "
            "and at most one for each"
        )
    column = labels_at(records, places)
    classes = Vocabulary.of(column)
    labels = classes.encode(column)
    order = np.random.RandomState(seed % 2**32).permutation(n_units)
    folds = np.empty(n_units, np.int64)
    if n_units == len(places):
        folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(n_units) % n_folds
    else:
        counts = count_values(units[places.rows], labels, n_units, len(classes))
        folds[order] = _balanced(counts[order], n_folds)
    return folds[units]


def _balanced(counts: Ints, n_folds: int) -> Ints:
    """Give each unit in turn to the fold that has least of its classes."""
    shares = counts / counts.sum(axis=0)
    held = np.zeros((n_folds, counts.shape[1]))
    folds = np.empty(len(counts), np.int64)
    # Large units go first, so that small ones can even out the rest. Sorting only by the
    # order of magnitude leaves the seed its say.
    for unit in np.argsort(-np.log2(counts.sum(axis=1) + 1).astype(int), kind="stable"):
        folds[unit] = np.lexsort((held.sum(axis=1), (held * shares[unit]).sum(axis=1)))[0]
        held[folds[unit]] += shares[unit]
    return folds
