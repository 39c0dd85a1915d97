"""Records, exemplars and neighbours as tables, whatever the shape of the data."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.grid import Cell, Column, Table
from pebls.tui.words import MUTED, figure, line, plain
from pebls.workbench.overviews import typed_form

MOST_FEATURES = 100
MOST_LETTERS = 1000


def name_of(exemplar: wb.Exemplar) -> str:
    return exemplar.id if exemplar.residue is None else f"{exemplar.id}:{exemplar.residue}"


def weight_text(weight: float) -> str:
    return figure(weight, 4)


def values_of(text: str) -> list[str]:
    """A table's record, from the JSON array that the workbench gives."""
    cells = json.loads(text, parse_float=lambda number: number.removesuffix(".0"), parse_int=str)
    return [wb.MISSING if cell is None else cell for cell in cells]


def as_typed(schema: wb.Schema, text: str) -> str:
    """A record's text as a person would type it."""
    return typed_form(values_of(text)) if schema.shape is wb.Shape.TABLE else text


def stored_form(schema: wb.Schema, values: Sequence[str]) -> str:
    """The values of a record's features as an exemplar's text. A k-mer gives its first letter."""
    if schema.shape is wb.Shape.TABLE:
        return json.dumps(values)
    return "".join(value[:1] for value in values)


class Features:
    """The columns that show a record itself: one for a sequence, or one a feature."""

    def __init__(self, schema: wb.Schema, centre: int | None = None) -> None:
        self.schema, self.centre = schema, centre

    @classmethod
    def of(cls, model: wb.Model) -> "Features":
        return cls(model.schema, paint.centre_of(model))

    @property
    def columns(self) -> list[Column]:
        if self.schema.shape is not wb.Shape.TABLE:
            return [Column("Sequence" if self.centre is None else "Window", widest=MOST_LETTERS)]
        shown = self.schema.features[:MOST_FEATURES]
        more = len(self.schema.features) - len(shown)
        columns = [Column(feature.name, feature.numeric, widest=20) for feature in shown]
        return [*columns, Column(f"and {more:,} more")] if more else columns

    def gap(self, *, tight: bool) -> int:
        return 1 if tight and self.schema.shape is not wb.Shape.TABLE else 2

    def cells(self, text: str, like: str = "") -> Sequence[Cell]:
        """The cells of a record's text. What it shares with the record `like` fades."""
        if self.schema.shape is not wb.Shape.TABLE:
            shown = text[: MOST_LETTERS + 1]
            return [paint.letters(shown, self.schema.alphabet, centre=self.centre, like=like)]
        values, others = values_of(text)[:MOST_FEATURES], values_of(like) if like else []
        return [
            plain(value, "$faint" if others[f : f + 1] == [value] else "")
            for f, value in enumerate(values)
        ]


def exemplar_table(model: wb.Model, found: wb.ExemplarList, empty: str, *, tight: bool) -> Table:
    """`tight` shortens the titles, to leave more of a narrow screen to the records."""
    features, classes = Features.of(model), model.classes

    def cells(exemplar: wb.Exemplar) -> list[Cell]:
        return [
            plain(f"{exemplar.position:,}", MUTED),
            name_of(exemplar),
            paint.class_name(exemplar.label, classes),
            f"{exemplar.predictions:,}",
            f"{exemplar.correct:,}",
            plain(weight_text(exemplar.weight), "bold $warning" if exemplar.weight >= 2 else ""),
            *features.cells(exemplar.features),
        ]

    columns = [
        Column("#", True, key="position"),
        Column("Id", widest=14 if tight else 32, key="id", keep_end=True),
        Column("Class", widest=12 if tight else 24, key="label"),
        Column("Pred." if tight else "Predictions", True, key="predictions"),
        Column("Corr." if tight else "Correct", True, key="correct"),
        Column("Weight", True, key="weight"),
        *features.columns,
    ]
    return Table(columns, found, cells, found.rows, empty, gap=features.gap(tight=tight))


def neighbour_table(
    model: wb.Model, neighbours: Sequence[wb.Neighbour], subject: str, name: str, *, tight: bool
) -> Table:
    """Neighbours aligned under the text of their `subject`."""
    features, votes = Features.of(model), sum(neighbour.vote for neighbour in neighbours)
    columns = [
        Column("Id", widest=10 if tight else 32, keep_end=True),
        Column("Class", widest=12 if tight else 24),
        Column("Dist." if tight else "Distance", True),
        *([] if tight else [Column("Weight", True)]),
        *([Column("Vote", True)] if votes else []),
    ]

    def cells(neighbour: wb.Neighbour) -> list[Cell]:
        exemplar = neighbour.exemplar
        vote = figure(neighbour.vote).removesuffix(".00") if neighbour.vote else plain("-", MUTED)
        return [
            name_of(exemplar),
            paint.class_name(exemplar.label, model.classes),
            figure(neighbour.distance),
            *([] if tight else [weight_text(exemplar.weight)]),
            *([vote] if votes else []),
            *features.cells(exemplar.features, subject),
        ]

    pinned: list[Cell] = [plain(name, "italic $accent"), *[""] * (len(columns) - 1)]
    return Table(
        [*columns, *features.columns],
        neighbours,
        cells,
        lambda: _neighbour_rows(neighbours),
        "There is no other exemplar.",
        pinned=[*pinned, *features.cells(subject)],
        gap=features.gap(tight=tight),
    )


def _neighbour_rows(neighbours: Sequence[wb.Neighbour]) -> wb.Rows:
    exemplars = wb.Rows.of_objects(wb.Exemplar, [each.exemplar for each in neighbours])
    rows = [(*row, n.distance, n.vote) for row, n in zip(exemplars, neighbours, strict=True)]
    return wb.Rows.of([*exemplars.columns, "distance", "vote"], rows)


def record_table(records: wb.Records, classes: Sequence[str]) -> Table:
    """Records as they were read, before any model."""
    features = Features(records.schema)
    per_position = records.schema.shape is wb.Shape.PER_POSITION

    def cells(row: int) -> list[Cell]:
        label, [text] = records.labels[row] or wb.MISSING, wb.record_texts(records.take([row]))
        if not per_position:
            return [records.ids[row], paint.class_name(label, classes), *features.cells(text)]
        start = [(letter, paint.class_style(letter, classes)) for letter in label[:25]]
        return [records.ids[row], f"{len(text):,}", line(*start), *features.cells(text)]

    def rows() -> wb.Rows:
        found = zip(records.ids, records.labels, wb.record_texts(records), strict=True)
        return wb.Rows.of(("id", "label", "features"), list(found))

    middle = [Column("Length", True), Column("Labels", widest=24)] if per_position else []
    columns = [
        Column("Id", widest=20, keep_end=True),
        *(middle or [Column("Class")]),
        *features.columns,
    ]
    return Table(columns, range(len(records)), cells, rows)


def _cell(value: Any) -> Cell:
    if value is None:
        return plain("null", f"italic {MUTED}")
    if isinstance(value, bytes):
        return plain(f"{len(value):,} bytes", f"italic {MUTED}")
    return f"{value:.6g}" if isinstance(value, float) else str(value)[: MOST_LETTERS + 1]


def plain_table(names: Sequence[str], rows: Sequence[Sequence[Any]], empty: str = "") -> Table:
    """Any rows, with numbers to the right."""
    columns = [
        Column(name, any(isinstance(row[c], int | float) for row in rows[:20]), widest=64)
        for c, name in enumerate(names)
    ]
    columns[-1:] = [replace(last, widest=MOST_LETTERS) for last in columns[-1:]]
    return Table(
        columns, rows, lambda row: [*map(_cell, row)], lambda: wb.Rows.of(names, rows), empty
    )
