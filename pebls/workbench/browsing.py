"""Looking through a model's exemplars."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from pebls.engine import explanation
from pebls.engine.explanation import Exemplar, Neighbour
from pebls.engine.instances import instance_counts
from pebls.engine.records import Alphabet, Bools, Floats, Ints, Nominal, Records, Shape
from pebls.engine.rules import TOLERANCE
from pebls.engine.text import cells_at, number_text
from pebls.errors import NotFoundError
from pebls.workbench.explaining import exemplar_subject
from pebls.workbench.handles import Model
from pebls.workbench.results import Row, Rows

SortKey = Literal["position", "id", "label", "predictions", "correct", "weight"]


@dataclass(frozen=True, eq=False)
class ExemplarList:
    """Chosen exemplars in order. Only those that are asked for are turned into text."""

    model: Model
    indices: Ints

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, span: slice) -> list[Exemplar]:
        return explanation.describe(self.model.engine, self.indices[span])

    def __iter__(self) -> Iterator[Exemplar]:
        for start in range(0, len(self), 20_000):
            yield from self[start : start + 20_000]

    @property
    def positions(self) -> list[int]:
        positions: list[int] = self.model.engine.exemplars.position[self.indices].tolist()
        return positions

    def head(self, count: int) -> "ExemplarList":
        return replace(self, indices=self.indices[:count])

    def rows(self) -> Rows:
        per_position = self.model.schema.shape is Shape.PER_POSITION
        names = [f.name for f in fields(Exemplar) if per_position or f.name != "residue"]

        def batches() -> Iterator[list[Row]]:
            for start in range(0, len(self), 20_000):
                columns = explanation.exemplar_columns(
                    self.model.engine, self.indices[start : start + 20_000]
                )
                yield list(zip(*(columns[name] for name in names), strict=True))

        return Rows(tuple(names), batches())


@dataclass(frozen=True)
class ExemplarDetail:
    """An exemplar with its whole record, the exemplar that classified it in training (`judge`),
    the records that it classified itself, and the exemplars now nearest to it."""

    exemplar: Exemplar
    values: tuple[str, ...]
    sequence: str | None
    sequence_labels: str | None
    judge: Exemplar | None
    helped: ExemplarList
    misled: ExemplarList
    neighbours: list[Neighbour]


def _holding_value(records: Records, motif: str) -> Bools:
    names = [feature.name for feature in records.schema.features]
    name, _, value = (part.strip() for part in motif.partition("="))
    name, value = (name, value) if name in names else ("", motif)
    found = np.zeros(len(records), bool)
    for column in (c for n, c in zip(names, records.columns, strict=True) if name in ("", n)):
        if not isinstance(column, Nominal):
            numbers, codes = np.unique(column, return_inverse=True)
            column = Nominal([number_text(number) for number in numbers.tolist()], codes)
        found |= np.array([each == value for each in column.values])[column.codes]
    return found


def _holding_motif(model: Model, motif: str) -> Bools:
    records, places = model.engine.records, model.engine.places
    if records.sequences is None:
        return _holding_value(records, motif)[places.rows]
    motif = motif if records.schema.alphabet in (None, Alphabet.TEXT) else motif.upper()
    pattern = re.compile("(?=" + ".".join(map(re.escape, motif.split("."))) + ")")
    if model.settings.window is None:
        return np.array([pattern.search(text) is not None for text in records.sequences])[
            places.rows
        ]
    text, half = "\n".join(records.sequences), model.settings.window // 2
    matches = np.zeros(len(text) + 1, np.int32)
    matches[[match.start() + 1 for match in pattern.finditer(text)]] = 1
    before, lengths = np.cumsum(matches), instance_counts(records)
    starts = (np.cumsum(lengths + 1) - lengths - 1)[places.rows]
    first = np.maximum(places.offsets - half, 0)
    last = np.minimum(places.offsets + half + 1, lengths[places.rows]) - len(motif)
    within: Bools = before[starts + np.maximum(last + 1, first)] > before[starts + first]
    return within


def _natural(text: str) -> list[str]:
    """A sort key under which p2 comes before p10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _sort_keys(model: Model, sort: SortKey) -> Ints | Floats:
    engine = model.engine
    if sort == "label":
        return engine.labels.astype(np.int32)
    if sort == "id":
        ids = engine.records.ids
        ranks = np.argsort(sorted(range(len(ids)), key=lambda row: _natural(ids[row])))
        return ranks[engine.places.rows] * 2**32 + engine.places.offsets
    keys: Ints | Floats = getattr(engine.exemplars, sort)
    return keys


def exemplars(
    model: Model,
    *,
    label: str | None = None,
    id: str | None = None,
    motif: str | None = None,
    min_weight: float | None = None,
    max_weight: float | None = None,
    min_uses: int | None = None,
    max_uses: int | None = None,
    sort: SortKey = "position",
    descending: bool = False,
) -> ExemplarList:
    """The exemplars that pass every filter.

    `id` is any part of the record's id. `motif` is letters, with `.` for any one; in a table it
    is a value, or `feature=value`. Uses are the `predictions` count.
    """
    engine = model.engine
    chosen = engine.exemplars.pruned == 0
    if label is not None:
        if label not in model.classes:
            raise NotFoundError(
                f"model {model.name!r} has no class {label!r}; "
                f"it has {', '.join(model.classes[:12])}"
            )
        chosen &= engine.labels == engine.classes.index[label]
    if id:
        part = id.casefold()
        chosen &= np.array([part in each.casefold() for each in engine.records.ids])[
            engine.places.rows
        ]
    if motif:
        chosen &= _holding_motif(model, motif)
    for figures, low, high in (
        (engine.exemplars.weight, min_weight, max_weight),
        (engine.exemplars.predictions, min_uses, max_uses),
    ):
        if low is not None:
            chosen &= figures >= low - TOLERANCE
        if high is not None:
            chosen &= figures <= high + TOLERANCE
    indices = np.flatnonzero(chosen)
    keys = _sort_keys(model, sort)[indices]
    return ExemplarList(model, indices[np.argsort(-keys if descending else keys, kind="stable")])


def exemplar_detail(model: Model, position: int, *, most: int = 10) -> ExemplarDetail:
    engine, subject = model.engine, exemplar_subject(model, position)
    index = engine.indices_of([position])
    row = int(subject.places.rows[0])
    judged = np.flatnonzero(engine.exemplars.neighbour == position)
    agree = engine.labels[judged] == engine.labels[index]
    judges = explanation.describe(
        engine, np.flatnonzero(engine.exemplars.position == engine.exemplars.neighbour[index])
    )
    return ExemplarDetail(
        exemplar=explanation.describe(engine, index)[0],
        values=cells_at(engine.records, subject.places, engine.settings)[0],
        sequence=engine.records.sequences[row] if engine.records.sequences else None,
        sequence_labels=engine.records.labels[row]
        if model.schema.shape is Shape.PER_POSITION
        else None,
        judge=judges[0] if judges else None,
        helped=ExemplarList(model, judged[agree]),
        misled=ExemplarList(model, judged[~agree]),
        neighbours=explanation.nearest_others(engine, subject, int(index[0]), most),
    )


def weight_counts(model: Model) -> dict[float, int]:
    """How many exemplars have each weight, lightest first."""
    weights, counts = np.unique(
        model.engine.exemplars.weight[model.engine.kept], return_counts=True
    )
    return dict(zip(weights.tolist(), counts.tolist(), strict=True))
