"""Finding the values that repeat in a column, so that each is read or written only once."""

from __future__ import annotations

from itertools import count

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import Ints, code_type

Words = NDArray[np.uint64]
"""The bytes of each row, as (n_rows, n_words)."""

_MIXER = 0x9E3779B97F4A7C15


def distinct_rows(words: Words) -> tuple[Ints, Ints]:
    """Where each different row first stands, in order, and each row's place among those."""
    rows = np.arange(len(words))
    first = _first_in_slot(words, 0)
    left = _differing(words, words.take(first, axis=0))
    for attempt in count(1):
        if not len(left):
            break
        first[left] = left[_first_in_slot(words[left], attempt)]
        left = left[_differing(words[left], words[first[left]])]
    firsts = np.flatnonzero(first == rows)
    places = np.empty(len(words), code_type(len(firsts)))
    places[firsts] = rows[: len(firsts)]
    return firsts, places.take(first)


def _first_in_slot(words: Words, attempt: int) -> Ints:
    """For each row, the earliest with the same hash. Every `attempt` hashes another way."""
    bits = len(words).bit_length() + 1
    mixers = np.full(words.shape[1], pow(_MIXER, 2 * attempt + 1, 2**64), np.uint64).cumprod()
    slots = (words @ mixers >> np.uint64(64 - bits)).view(np.int64)
    table = np.full(2**bits, len(words))
    np.minimum.at(table, slots, np.arange(len(words)))
    return table.take(slots)


def _differing(ours: Words, theirs: Words) -> Ints:
    unequal = ours != theirs
    return np.flatnonzero(unequal.any(axis=1) if unequal.any() else False)
