"""Hold a finished dataset to the limits, wherever it came from."""

from __future__ import annotations

from pebls.engine.records import Nominal, Records, Shape
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.table import quoted


def check_limits(records: Records, source: str) -> None:
    features = records.schema.features
    if len(features) > limits.MAX_FEATURES:
        raise InputError(
            f"{source}: {len(features):,} features, past the limit of {limits.MAX_FEATURES:,}; "
            "select fewer"
        )
    for feature, column in zip(features, records.columns, strict=True):
        if isinstance(column, Nominal) and len(column.values) > limits.MAX_DISTINCT_VALUES:
            raise InputError(
                f"{source}: {quoted(feature.name)} has {len(column.values):,} different values, "
                f"past the limit of {limits.MAX_DISTINCT_VALUES:,}; leave it out with --ignore"
            )
    classes = set(filter(None, records.labels))
    if records.schema.shape is Shape.PER_POSITION:
        joined = "".join(classes)
        classes = set() if joined.isascii() else set(joined)
    if len(classes) > limits.MAX_CLASSES:
        raise InputError(
            f"{source}: {len(classes):,} classes, past the limit of {limits.MAX_CLASSES:,}; "
            "check which column is the label (--label)"
        )
