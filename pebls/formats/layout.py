"""How a dataset's file was laid out, kept in `Schema.layout` so that queries read the same way."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pebls.engine.records import Nominal, Records, Schema, Shape
from pebls.formats.table import folded

FEATURES_DESCRIBED = 20
_VALUES_KEPT = 50
_CLASSES_KEPT = 100


@dataclass(frozen=True)
class Layout:
    """Columns go by name. `named` is false if those names were made up, for want of a header.

    `classes` holds some of the labels, to recognise a column of them. `codes` gives the ending of
    whole numbers in each nominal column of them, and `uracil` says whether T is written U.
    `values` and `ranges` do for the first features what `classes` does for the label.
    `also_values` holds the folded names of columns that are a value somewhere too.
    """

    columns: list[str] = field(default_factory=list)
    named: bool = True
    label: str | None = None
    id: str | None = None
    group: str | None = None
    sequence: str | None = None
    missing: list[str] = field(default_factory=list)
    three_states: bool = False
    classes: list[str] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)
    uracil: bool | None = None
    label_pattern: str | None = None
    values: dict[str, list[str]] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    also_values: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, schema: Schema) -> Layout:
        """Data from Python had no file: its features come first, then its label."""
        if schema.layout.get("columns"):
            return cls(**schema.layout)
        sequence = None if schema.shape is Shape.TABLE else "sequence"
        names = [sequence] if sequence else [feature.name for feature in schema.features]
        label = schema.label_name
        while label in names:
            label += "_"
        assumed = {"columns": [*names, label], "label": label, "sequence": sequence}
        return cls(**{**schema.layout, **assumed})


def contents_of(records: Records, names: list[str]) -> dict[str, Any]:
    """The fields of a layout that tell what the columns, called `names`, hold."""
    whole = records.schema.shape is not Shape.PER_POSITION
    classes = sorted(filter(None, set(records.labels))) if whole else []
    values, ranges = {}, {}
    for feature, column in zip(records.schema.features[:FEATURES_DESCRIBED], records.columns):  # noqa: B905
        if isinstance(column, Nominal):
            values[feature.name] = list(column.values[:_VALUES_KEPT])
        elif not np.isnan(column).all():
            ranges[feature.name] = [float(np.nanmin(column)), float(np.nanmax(column))]
    texts = set(classes).union(*(c.values for c in records.columns if isinstance(c, Nominal)))
    return {
        "classes": classes[:_CLASSES_KEPT],
        "values": values,
        "ranges": ranges,
        "also_values": sorted(set(map(folded, names)).intersection(map(folded, texts))),
    }
