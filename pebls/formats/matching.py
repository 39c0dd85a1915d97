"""Find a model's columns in a table of queries, and turn its cells into the model's records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pebls.engine.records import Column, Nominal, Records, Schema, Shape
from pebls.errors import InputError
from pebls.formats import sequences as letters
from pebls.formats.cells import (
    as_numbers,
    as_text,
    is_blank,
    optional_text,
    respelled,
    stripped,
    values_of,
)
from pebls.formats.columns import row_numbers
from pebls.formats.layout import Layout
from pebls.formats.positions import arrange
from pebls.formats.table import (
    ID_NAMES,
    LABEL_NAMES,
    SEQUENCE_NAMES,
    Batch,
    Cells,
    Table,
    default_name,
    first_named,
    folded,
    listed,
    position_of,
)

_SAMPLE = 200


@dataclass
class Match:
    """Where the features, in the model's order, and the other roles stand in the input."""

    schema: Schema
    layout: Layout
    roles: dict[str, int] = field(default_factory=dict)
    features: list[int] = field(default_factory=list)

    def find(self, table: Table, first: Batch, free: list[int]) -> None:
        """Fill in what `roles` leaves open, from the `free` columns."""
        if self.schema.shape is not Shape.TABLE:
            self._find_sequence(table, first, free)
        elif table.sequences_only:
            raise InputError(f"{table.source}: holds sequences, but the model takes a table")
        elif table.names is None or not self._find_features(table, free):
            arrangement = arrange(table, first, free, self.schema, self.layout, self.roles)
            self.features = arrangement.features
            self.roles.update(arrangement.roles | self.roles)
        if table.names is not None:
            for role, usual in (("label", LABEL_NAMES), ("id", ID_NAMES), ("group", ())):
                own = getattr(self.layout, role)
                found = first_named([own, *usual] if own else usual, table.names, self.unused(free))
                if found is not None:
                    self.roles.setdefault(role, found)
            # Data frames write their row names first, under no name.
            if table.names[0] == default_name(0) and 0 in self.unused(free):
                self.roles.setdefault("id", 0)
        if self.layout.group and self.layout.group == self.layout.id and "id" in self.roles:
            self.roles.setdefault("group", self.roles["id"])

    def unused(self, free: list[int]) -> list[int]:
        used = {*self.features, *self.roles.values()}
        return [position for position in free if position not in used]

    def _find_features(self, table: Table, free: list[int]) -> bool:
        names = table.all_names()
        exact = {names[position]: position for position in free}
        wanted = [feature.name for feature in self.schema.features]
        loose = {folded(name): exact[name] for name in sorted(exact.keys() - set(wanted))}
        found = [exact.get(name, loose.get(folded(name))) for name in wanted]
        absent = [name for name, position in zip(wanted, found, strict=True) if position is None]
        if absent and not self.layout.named:
            return False
        for name in absent:
            if (position := position_of(name, names)) is not None:
                role = next((role for role, at in self.roles.items() if at == position), "ignore")
                raise InputError(
                    f"{table.source}: --{role} takes the column {listed([name])}, which the model "
                    "needs as a feature; leave it in"
                )
        if absent:
            raise InputError(
                f"{table.source}: has no column {listed(absent)}, which the model needs; "
                f"it has {listed(names)}"
            )
        self.features = [position for position in found if position is not None]
        return True

    def _share_of_classes(self, cells: Cells) -> float:
        sample = [value.strip() for value in values_of(cells)[:_SAMPLE]]
        known = {*self.layout.classes, "", "?"}
        return sum(value in known or value.rstrip(".") in known for value in sample) / len(sample)

    def _find_sequence(self, table: Table, first: Batch, free: list[int]) -> None:
        if not free and "sequence" not in self.roles:
            raise InputError(f"{table.source}: no column holds a sequence; name it with --sequence")
        if "sequence" not in self.roles and self._find_letters(first, free):
            return
        samples = {p: letters.unspaced(stripped(first.columns[p])[:_SAMPLE]) for p in free[:50]}
        if "sequence" not in self.roles:
            wanted = [self.layout.sequence or "sequence", *SEQUENCE_NAMES]
            named = first_named(wanted, table.names, free) if table.names else None
            likeliest = max(samples, key=lambda position: self._likeness(samples[position]))
            self.roles["sequence"] = likeliest if named is None else named
        if table.sequences_only:
            return
        sequences = letters.unspaced(stripped(first.columns[self.roles["sequence"]])[:_SAMPLE])
        others = [position for position in self.unused(free) if position in samples]
        if table.names is None or not self.layout.named:
            self._place_others(
                first, sequences, {position: samples[position] for position in others}
            )

    def _find_letters(self, first: Batch, free: list[int]) -> bool:
        """A sequence may also come as one letter a column, with a label before or after."""
        length = self.schema.length or 0
        if not 4 <= length <= len(free):
            return False
        samples = {p: values_of(first.columns[p])[:_SAMPLE] for p in free}
        single = [p for p in free if all(len(value.strip()) == 1 for value in samples[p])]
        shares = {p: self._share_of_classes(first.columns[p]) for p in (free[-1], free[0])}
        label = max(shares, key=shares.__getitem__)
        if len(single) == length + 1 and label in single and shares[label] >= 0.5:
            single.remove(label)
        if len(single) != length:
            return False
        self.features = single
        if label not in single and shares[label] >= 0.5:
            self.roles.setdefault("label", label)
        return True

    def _likeness(self, sample: list[str]) -> tuple[bool, bool, int]:
        length = sorted(map(len, sample))[len(sample) // 2]
        text = "".join(sample)[:1000]
        return length == self.schema.length, sum(map(str.isalpha, text)) > 0.7 * len(text), length

    def _place_others(
        self, first: Batch, sequences: list[str], others: dict[int, list[str]]
    ) -> None:
        """Without names, the columns beside a sequence are known by their place or their values."""
        columns = self.layout.columns
        alike = len(first.columns) == len(columns) > 2
        if alike and columns[self.roles["sequence"]] == self.layout.sequence:
            for role in ("label", "id", "group"):
                name = getattr(self.layout, role)
                if name is not None and columns.index(name) in others:
                    self.roles.setdefault(role, columns.index(name))
            return
        for position, sample in others.items():
            if self.schema.shape is Shape.PER_POSITION:
                is_label = list(map(len, sample)) == list(map(len, sequences))
            else:
                is_label = self._share_of_classes(first.columns[position]) >= 0.5
            if is_label or (len(others) == 1 and position > self.roles["sequence"]):
                self.roles.setdefault("label", position)
        if rest := self.unused(list(others)):
            self.roles.setdefault("id", rest[0])

    def ids(self, batch: Batch, n_rows: int, before: int) -> list[str]:
        """A record without an id goes by its number, counting the `before` that came earlier."""
        ids = stripped(batch.columns[self.roles["id"]]) if "id" in self.roles else batch.ids
        if ids is None:
            return row_numbers(before, n_rows)
        return ids if all(ids) else [name or str(n) for n, name in enumerate(ids, before + 1)]

    def records(self, batch: Batch, ids: list[str], labels: Cells | None = None) -> Records:
        """`labels` stand in for those of the batch."""
        schema, layout = self.schema, self.layout
        if labels is None and "label" in self.roles:
            labels = batch.columns[self.roles["label"]]
        groups = None
        if "group" in self.roles:
            groups = optional_text(as_text(batch.columns[self.roles["group"]], layout.missing))
        named = batch.columns[self.roles["id"]] if "id" in self.roles else batch.ids or ()
        bare = Records(schema, ids, [], groups, numbered=is_blank(named))
        if schema.shape is Shape.TABLE:
            columns = tuple(self._feature(batch, index) for index in range(len(self.features)))
            return replace(bare, labels=self._labels(labels, len(ids)), columns=columns)
        parts = [stripped(batch.columns[at]) for at in self.features or [self.roles["sequence"]]]
        texts = list(map("".join, zip(*parts, strict=True))) if self.features else parts[0]
        sequences = letters.conforming(texts, schema, batch.place, layout.uracil)
        if schema.shape is Shape.PER_POSITION and labels is not None:
            given = [None if text.strip() in ("", "?") else text for text in _as_typed(labels)]
            states = letters.position_labels(
                sequences, given, batch.place, layout.missing, layout.three_states
            )
            return replace(bare, labels=states, sequences=sequences)
        return replace(bare, labels=self._labels(labels, len(ids)), sequences=sequences)

    def _feature(self, batch: Batch, index: int) -> Column:
        feature, cells = self.schema.features[index], batch.columns[self.features[index]]
        if feature.numeric:
            return as_numbers(cells, feature.name, batch.place, self.layout.missing)
        return self._text(cells, feature.name)

    def _text(self, cells: Cells, name: str | None) -> Nominal:
        column = as_text(cells, self.layout.missing)
        ending = self.layout.codes.get(name or "")
        return column if ending is None else respelled(column, ending)

    def _labels(self, cells: Cells | None, n_rows: int) -> list[str | None]:
        if cells is None:
            return [None] * n_rows
        column, known = self._text(cells, self.layout.label), set(self.layout.classes)
        undotted = [
            v[:-1] if v[-1] == "." and v not in known and v[:-1] in known else v
            for v in column.values
        ]
        return optional_text(column.renamed(undotted))


def _as_typed(cells: Cells) -> Sequence[str]:
    return cells.tolist() if isinstance(cells, Nominal) else cells
