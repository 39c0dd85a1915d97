"""Builders of records for the tests."""

import numpy as np
from hypothesis import strategies as st

from pebls.engine.records import Feature, Nominal, Records, Schema, Shape
from pebls.settings import Settings


def _ids(items):
    return [str(number) for number in range(1, len(items) + 1)]


def table(rows, labels=None, groups=None, names=None):
    columns = list(zip(*rows, strict=True))
    names = names or [f"f{f}" for f in range(len(columns))]
    features = tuple(
        Feature(name, isinstance(c[0], float)) for name, c in zip(names, columns, strict=True)
    )
    return Records(
        Schema(Shape.TABLE, features),
        _ids(rows),
        list(labels or [None] * len(rows)),
        groups,
        tuple(
            np.array(c) if f.numeric else Nominal.of(c)
            for f, c in zip(features, columns, strict=True)
        ),
    )


def sequences(texts, labels=None, *, per_position=False):
    schema = (
        Schema(Shape.PER_POSITION) if per_position else Schema(Shape.SEQUENCE, length=len(texts[0]))
    )
    return Records(schema, _ids(texts), list(labels or [None] * len(texts)), sequences=list(texts))


def random_rows(seed, n_rows, kinds, n_classes=3):
    """Rows and loosely related labels. A kind is a count of values, "coarse" or "fine" numbers."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(n_classes, size=n_rows)
    columns = []
    for kind in kinds:
        if isinstance(kind, int):
            codes = (rng.integers(kind, size=n_rows) * (rng.random(n_rows) < 0.7) + classes) % kind
            columns.append([f"v{code}" for code in codes])
        else:
            numbers = (
                rng.integers(4, size=n_rows) * 0.5 if kind == "coarse" else rng.normal(classes)
            )
            columns.append(np.where(rng.random(n_rows) < 0.05, np.nan, numbers).tolist())
    return list(zip(*columns, strict=True)), [f"c{label}" for label in classes]


@st.composite
def cases(draw, most_rows=40, **fixed):
    """Training rows, labels, queries and settings, with many ties, copies and unseen values."""
    kinds = draw(
        st.lists(st.sampled_from([1, 2, 2, 3, 5, 12, "coarse", "fine"]), min_size=1, max_size=5)
    )
    n_rows = draw(st.integers(2, most_rows))
    rows, labels = random_rows(
        draw(st.integers(0, 10**6)), n_rows + 8, kinds, draw(st.integers(1, 4))
    )
    nominal = all(isinstance(kind, int) for kind in kinds)
    choices = {
        "k": range(1, min(n_rows, 7)),
        "power": [1, 1, 2, 1.5],
        "metric": ["mvdm", "mvdm", "overlap", "jeffrey", "jensen-shannon"],
        "exemplar_weights": ["used-correct", "inherit", "off"],
        "vote": ["majority", "inverse", "inverse-square", "linear", "exponential"],
        "smoothing": [0, 0, 2.5],
        "scale": ["minmax", "zscore", "none"]
        + ["unit"] * ("fine" in kinds and "coarse" not in kinds),
        "feature_weights": ["none"] * 3
        + ["gain-ratio", "info-gain", "chi-square", "shared-variance"] * nominal,
    }
    chosen = {name: draw(st.sampled_from(options)) for name, options in choices.items()}
    return (
        rows[:n_rows],
        labels[:n_rows],
        rows[n_rows - 2 :],
        Settings(shuffle=False, **chosen | fixed),
    )
