"""How a dataset's file was laid out, kept in `Schema.layout` so that queries read the same way."""

from __future__ import annotations

from dataclasses import dataclass, field

from pebls.engine.records import Schema, Shape


@dataclass(frozen=True)
class Layout:
    """Columns go by name. `named` is false if those names were made up, for want of a header.

    `classes` holds some of the labels, to recognise a column of them. `codes` gives the ending of
    whole numbers in each nominal column of them, and `uracil` says whether T is written U.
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
