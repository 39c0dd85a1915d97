"""Finding related sequences, so that one never vouches for another across a fold's edge.

Two sequences are related if, at one alignment without gaps, they share more words than chance
would give to any pair in the dataset.
"""

import math
from dataclasses import replace

import numpy as np

from pebls.engine.folds import units_of
from pebls.engine.instances import letters_of
from pebls.engine.records import Floats, Ints, Records

CHANCE_MATCHES = 1_000_000
CHANCE_REPEATS = 6
"""Words are long enough for chance to give no more matches in all, or repeats of one word."""
PARTNERS = 16
"""Each occurrence of a word is matched with this many later ones at most."""
MOST_MATCHES = 3_000_000
FALSE_LINKS = 0.01
"""How many pairs in a dataset of random sequences may pass for related."""
LARGEST_FAMILY = 0.1
"""A family stops growing at this share of the letters, or folds could not be even."""


def in_families(records: Records) -> Records:
    """The records, with related sequences in one group. The user's groups stay whole."""
    if records.sequences is None:
        return records
    units = units_of(records)
    lengths = np.fromiter(map(len, records.sequences), np.int64, len(records))
    sizes, largest = np.bincount(units, lengths), LARGEST_FAMILY * lengths.sum()
    parents = list(range(len(sizes)))

    def head(unit: int) -> int:
        while parents[unit] != unit:
            parents[unit] = parents[parents[unit]]
            unit = parents[unit]
        return unit

    for pair in units[related_pairs(records.sequences, lengths)].tolist():
        a, b = map(head, pair)
        if a != b and sizes[a] + sizes[b] <= largest:
            parents[b] = a
            sizes[a] += sizes[b]
    return replace(records, groups=[str(head(unit)) for unit in units.tolist()])


def related_pairs(sequences: list[str], lengths: Ints) -> Ints:
    """Rows of related sequences, of shape (n_pairs, 2), the most alike first."""
    letters = letters_of("".join(sequences)).codes
    shares = np.bincount(letters) / len(letters)
    rarity = -math.log(shares @ shares)
    if rarity < 0.1:  # nearly all letters are the same one, so every word matches
        return np.empty((0, 2), np.int64)
    n_words = max(len(letters) ** 2 / CHANCE_MATCHES, len(letters) / CHANCE_REPEATS)
    word = max(2, math.ceil(math.log(n_words) / rarity))
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    ours, theirs = _matches(letters, owners, word)
    a, b, shift = owners[ours], owners[theirs], theirs - ours
    order = np.lexsort((ours, shift, b, a))
    a, b, shift, ours = a[order], b[order], shift[order], ours[order]
    first = np.ones(len(a), bool)
    first[1:] = (np.diff(a) != 0) | (np.diff(b) != 0) | (np.diff(shift) != 0)
    fresh = np.where(first, word, np.minimum(np.diff(ours, prepend=0), word))
    alignments, a, b = np.cumsum(first) - 1, a[first], b[first]
    surprise = _surprise(
        np.bincount(alignments, fresh * rarity).astype(np.float64),
        np.bincount(alignments[fresh == word]),
        np.minimum(lengths[a], lengths[b]),
    )
    # There are about as many alignments as letters times sequences.
    sure = np.flatnonzero(surprise > math.log(len(letters) * len(lengths) / FALSE_LINKS))
    return np.stack([a, b], axis=1)[sure[np.argsort(-surprise[sure], kind="stable")]]


def _surprise(rarity: Floats, stretches: Ints, room: Ints) -> Floats:
    """Minus the log of the chance that so many matching stretches fall somewhere in `room`."""
    log_factorials = np.cumsum(np.log(np.arange(1, stretches.max(initial=0) + 1)))
    return rarity - stretches * np.log(room) + log_factorials[stretches - 1]


def _matches(letters: Ints, owners: Ints, word: int) -> tuple[Ints, Ints]:
    """Pairs of places, in two different sequences, at which the same word starts."""
    count = max(len(letters) - word + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for step in range(word):
        hashes *= np.uint64(1_000_003)
        hashes += letters[step : step + count].astype(np.uint64)
    starts = np.flatnonzero(owners[:count] == owners[word - 1 :])
    starts = starts[np.argsort(hashes[starts], kind="stable")]
    hashes, found = hashes[starts], []
    at = np.arange(len(starts))
    for gap in range(1, PARTNERS + 1):
        at = at[at + gap < len(starts)]
        at = at[hashes[at] == hashes[at + gap]]
        pairs = np.stack([starts[at], starts[at + gap]])
        found.append(pairs[:, owners[pairs[0]] != owners[pairs[1]]])
        if sum(each.shape[1] for each in found) > MOST_MATCHES:
            break
    ours, theirs = np.concatenate(found, axis=1)
    return ours, theirs
