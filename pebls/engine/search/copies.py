"""Finding identical rows, so that the search handles each only once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import Ints

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 16_384


def _words(arrays: tuple[NDArray[Any], ...], rows: Ints | slice) -> NDArray[np.uint64]:
    """The bytes of each row of all the arrays, side by side, as (n_rows, n_words)."""
    parts = [np.ascontiguousarray(array[rows]) for array in arrays if array.size]
    parts = [part.reshape(len(part), -1).view(np.uint8) for part in parts]
    padding = np.zeros((len(parts[0]), -sum(part.shape[1] for part in parts) % 8), np.uint8)
    return np.hstack([*parts, padding]).view(np.uint64)


def _blocks(total: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, total, _BLOCK))


def first_copies(*arrays: NDArray[Any]) -> Ints:
    """For each row, the earliest one that is the same in every array.

    Rows are matched by a hash and then compared, so a collision can only miss a copy.

    >>> first_copies(np.array([7, 8, 7, 7]), np.array([1.0, 1.0, 2.0, 1.0])).tolist()
    [0, 1, 2, 0]
    """
    total = len(arrays[0])
    keys = np.zeros(total, np.uint64)
    for block in _blocks(total):
        hashes = keys[block]
        for word in _words(arrays, block).T:
            hashes ^= word
            hashes *= _MIXER
            hashes ^= hashes >> np.uint64(29)
            hashes *= _MIXER
    # With the row number in its low bits, one plain sort also puts the earliest copy first.
    low_bits = np.uint64(2 ** total.bit_length() - 1)
    keys = np.sort(keys & ~low_bits | np.arange(total, dtype=np.uint64))
    order = (keys & low_bits).astype(np.int64)
    later = np.flatnonzero((keys[1:] ^ keys[:-1]) <= low_bits) + 1
    leaders = np.arange(total)
    leaders[later] = 0
    rows, guesses = order[later], order[np.maximum.accumulate(leaders)[later]]
    first = np.arange(total)
    for block in _blocks(len(rows)):
        same = (_words(arrays, rows[block]) == _words(arrays, guesses[block])).all(axis=1)
        first[rows[block][same]] = guesses[block][same]
    return first
