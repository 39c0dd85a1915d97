"""Seeded, stratified folds that never part a sequence or a group, and working through them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pebls.engine.differences import count_values
from pebls.engine.encoding import Vocabulary
from pebls.engine.instances import labelled_places, labels_at
from pebls.engine.records import Ints, Records
from pebls.engine.spreading import active_cluster
from pebls.engine.threads import Progress, background, thread_count
from pebls.errors import SettingError

T = TypeVar("T")

SMALL_CELLS = 4_000_000
SMALL_WORK = 300_000_000_000
"""A fold with fewer values and fewer look-ups than these is light, and takes about a second."""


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


def folds_abreast(n_instances: int, n_features: int, n_queries: int) -> int:
    """How many folds to run at once. Small ones get more from a thread each than from sharing."""
    cells = n_instances * n_features
    small = cells < SMALL_CELLS and cells * n_queries < SMALL_WORK
    return thread_count() if small and not active_cluster() else 1


def map_folds(
    work: Callable[[int, Progress], T], folds: Sequence[tuple[int, Progress]], abreast: int
) -> Iterator[T]:
    """Yield `work(fold, progress)` in order. Progress is reported from this thread alone."""
    if min(abreast, len(folds)) > 1:
        yield from _side_by_side(work, folds, abreast)
        return
    for fold, progress in folds:
        progress("", 0, 1)
        yield work(fold, progress)


def _side_by_side(
    work: Callable[[int, Progress], T], folds: Sequence[tuple[int, Progress]], abreast: int
) -> Iterator[T]:
    from concurrent.futures import wait

    with background(abreast, 1) as start:
        futures = [start(work, fold) for fold, _ in folds]
        for future, (_, progress) in zip(futures, folds, strict=True):
            # Reporting while waiting gives a deadline or a Cancel button its say.
            while wait([future], timeout=0.1).not_done:
                progress("", 0, 1)
            progress("", 1, 1)
            yield future.result()
