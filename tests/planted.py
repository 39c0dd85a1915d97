"""Small datasets with something planted in them."""

import numpy as np
from samples import sequences

import pebls


def motifs(seed, count, *, share=0.3, length=16):
    """DNA in which a `share` of the records hold a blurred TATA at about the same place."""
    rng = np.random.default_rng(seed)
    letters, hits = rng.choice(list("ACGT"), (count, length)), rng.random(count) < share
    for row in np.flatnonzero(hits):
        start = rng.integers(5, 8)
        kept = rng.random(4) < 0.85
        letters[row, start : start + 4][kept] = np.array(list("TATA"))[kept]
    return sequences(list(map("".join, letters)), ["yes" if hit else "no" for hit in hits])


def runs(seed, count, *, states="CEH", length=40):
    """Labels in runs of eight, each of which favours one letter."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(states), size=(count, length // 8)).repeat(8, axis=1)
    letters = np.where(rng.random(codes.shape) < 0.35, codes, rng.integers(8, size=codes.shape))
    texts = np.array(list("ADGKLMSV"))[letters], np.array(list(states))[codes]
    return sequences(*(list(map("".join, text)) for text in texts), per_position=True)


def import_as(store, records, *, name):
    data = records.sequences or list(zip(*(c.tolist() for c in records.columns), strict=True))
    pebls.import_records(store, data, records.labels, name=name, groups=records.groups)
