"""Whole columns to the records of a new dataset, with an account of each decision."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from pebls.engine.records import (
    MISSING,
    Alphabet,
    Column,
    Feature,
    Nominal,
    Records,
    Schema,
    Shape,
)
from pebls.errors import InputError, SettingError
from pebls.formats import sequences as letters
from pebls.formats.cells import (
    as_numbers,
    as_text,
    code_ending,
    optional_text,
    without_missing_numbers,
)
from pebls.formats.checks import check_limits
from pebls.formats.columns import row_numbers
from pebls.formats.gathering import NOMINAL_REMEDY, Gathered, gather
from pebls.formats.label_file import LabelFile
from pebls.formats.layout import Layout, contents_of
from pebls.formats.profile import Kind
from pebls.formats.roles import infer_roles
from pebls.formats.table import listed, quoted
from pebls.read_options import ReadOptions
from pebls.wording import counted

_Choice = TypeVar("_Choice", bound=StrEnum)
_NO_STATES = "--three-states needs a label for each position"


def _choice(kind: type[_Choice], given: str | None, flag: str) -> _Choice | None:
    try:
        return None if given is None else kind(given.lower())
    except ValueError:
        raise SettingError(f"{flag} {given}: give one of {', '.join(kind)}") from None


def build_dataset(paths: Sequence[str | Path], options: ReadOptions) -> DatasetBuilder:
    shape = _choice(Shape, options.shape, "--shape")
    _choice(Alphabet, options.alphabet, "--alphabet")
    options = replace(options, shape=shape)
    return DatasetBuilder(gather(paths, options))


class DatasetBuilder:
    """Makes `records`, and fills `decisions` and `notes` on the way."""

    def __init__(self, gathered: Gathered) -> None:
        self.gathered, self.options = gathered, gathered.options
        self.table, self.roles = gathered.table, gathered.roles
        self.decisions, self.notes = gathered.decisions, list[str]()
        self.profiles = gathered.profiles()
        self.codes: dict[str, str] = {}
        self.uracil: bool | None = None
        self.label_file = LabelFile.read(self.options.labels) if self.options.labels else None
        self._check_options()
        infer_roles(self.table, self.profiles, self.roles, self.options)
        ids = self._ids()
        records = Records(Schema(Shape.TABLE), ids, self._labels(ids), self._groups())
        records = self._sequences(records) if "sequence" in self.roles.of else self._table(records)
        self._report_ignored()
        check_limits(records, self.table.source)
        self.records = replace(records, schema=self._laid_out(records))

    def _check_options(self) -> None:
        if self.options.label_pattern and self.options.labels:
            raise SettingError("--label-pattern and --labels both give the labels; pass one")
        if self.options.label_pattern and not self.table.sequences_only:
            raise SettingError("--label-pattern reads FASTA headers; for a table, use --label")
        if self.options.shape == Shape.TABLE and "sequence" in self.roles.of:
            raise SettingError(f"--shape table: {self.table.source} holds sequences; leave it out")

    def _column(self, role: str) -> Nominal | None:
        position = self.roles.of.get(role)
        if position is None:
            return None
        if not self.table.sequences_only:
            name = self.profiles[position].name
            column = f"column {position + 1}" + (f", {quoted(name)}" if self.table.names else "")
            self.decisions.append((role, f"{column} ({self.roles.reasons[position]})"))
        return self.profiles[position].text

    def _ids(self) -> list[str]:
        column = self._column("id")
        given = [name for batch in self.gathered.batches for name in batch.ids or ()]
        if column is None and len(given) == self.gathered.n_rows:
            self.decisions.append(("id", "what follows the bar at the end of each row"))
            return given
        if column is None:
            self.decisions.append(("id", "none; records are numbered from 1"))
            return row_numbers(0, self.gathered.n_rows)
        if self.table.sequences_only:
            self.decisions.append(("id", "the first word of each header"))
        ids = column.tolist()
        if MISSING in column.values:
            ids = [str(row) if name == MISSING else name for row, name in enumerate(ids, 1)]
        elif repeats := len(ids) - len(column.values):
            self.notes.append(f"{counted(repeats, 'record')} with an id already used; all are kept")
        return ids

    def _groups(self) -> list[str | None] | None:
        column = self._column("group")
        return None if column is None else optional_text(column)

    def _labels(self, ids: list[str]) -> list[str | None]:
        if self.label_file is not None:
            return self._labels_from(self.label_file, ids)
        column = self._column("label")
        if column is None:
            self.decisions.append(("labels from", "the name of each file"))
            return [stem for stem, rows in self.gathered.stems for _ in range(rows)]
        profile = self.profiles[self.roles.of["label"]]
        if profile.kind in (Kind.CODES, Kind.WHOLE) and not self.table.marked("label"):
            column = self._coded(profile.name, column)
        if self.options.label_pattern and not profile.filled:
            raise InputError(f"{self.table.source}: no header matches --label-pattern; check it")
        return optional_text(column)

    def _labels_from(self, file: LabelFile, ids: list[str]) -> list[str | None]:
        found = file.look_up(ids)
        if not any(found):
            raise InputError(
                f"{file.name}: has none of the ids of {self.table.source}, such as "
                f"{quoted(ids[0])}; make the ids agree"
            )
        self.decisions[:] = [
            decision for decision in self.decisions if decision[0] != "labels from"
        ]
        self.decisions.append(("labels from", f"{file.name}, by id"))
        if file.per_position:
            return [label or None for label in found]
        return optional_text(as_text(found, self.options.missing_marks))

    def _coded(self, name: str, column: Nominal) -> Nominal:
        column = without_missing_numbers(column)
        if (ending := code_ending(column.values)) is not None:
            self.codes[name] = ending
        return column

    def _table(self, records: Records) -> Records:
        positions = self.roles.free(self.table.width)
        if not positions:
            raise InputError(
                f"{self.table.source}: no column is left as a feature; check the delimiter "
                "(--delimiter), or name features with --nominal or --sequence"
            )
        if self.options.three_states:
            raise SettingError(
                f"{_NO_STATES}; pass --sequence COL and --shape per-position, or leave it out"
            )
        columns = tuple(map(self._feature, positions))
        features = tuple(
            Feature(self.profiles[position].name, numeric=not isinstance(column, Nominal))
            for position, column in zip(positions, columns, strict=True)
        )
        for numeric, kind in ((False, "nominal"), (True, "numeric")):
            if names := [feature.name for feature in features if feature.numeric == numeric]:
                self.decisions.append(("features", f"{len(names):,} {kind}: {listed(names)}"))
        if codes := [feature.name for feature in features if feature.name in self.codes]:
            advice = "hold a few whole numbers, read as nominal (--numeric changes that)"
            self.decisions.append(("codes", f"{listed(codes, 4)}: {advice}"))
        self._note_units()
        self._note_doubtful_label(positions)
        self._note_near_duplicates(records.labels)
        return replace(records, schema=Schema(Shape.TABLE, features), columns=columns)

    def _feature(self, position: int) -> Column:
        profile, options = self.profiles[position], self.options
        if not isinstance(profile.cells, Nominal):
            return profile.cells
        if position in self.roles.nominal or position in self.roles.numeric:
            numeric = position in self.roles.numeric
        elif "all" in (options.nominal, options.numeric):
            numeric = options.numeric == "all"
        elif position in self.table.declared:
            numeric = self.table.declared[position] == "numeric"
        elif profile.kind is Kind.CODES:
            return self._coded(profile.name, profile.cells)
        else:
            numeric = profile.numeric
        if not numeric:
            return profile.cells
        place = self.gathered.place
        return as_numbers(profile.cells, profile.name, place, options.missing_marks, NOMINAL_REMEDY)

    def _sequences(self, records: Records) -> Records:
        column, options, place = self._column("sequence"), self.options, self.gathered.place
        assert column is not None
        texts = letters.unspaced(column.tolist())
        marks = self.table.marks.get(self.roles.of["sequence"], set())
        alphabet = _choice(Alphabet, options.alphabet, "--alphabet")
        alphabet = alphabet or next((a for a in Alphabet if a in marks), None)
        alphabet = alphabet or letters.alphabet_of(texts)
        sequences = letters.clean_sequences(texts, alphabet, place)
        self.uracil = letters.uracil_of(sequences, alphabet)
        sequences = letters.clean_sequences(sequences, alphabet, place, self.uracil)
        kind = "DNA" if alphabet is Alphabet.DNA else alphabet.value
        if self._per_position(sequences, records.labels):
            missing = options.missing_marks
            labels = letters.position_labels(
                sequences, records.labels, place, missing, options.three_states
            )
            schema = Schema(Shape.PER_POSITION, alphabet=alphabet)
            found = f"{sum(map(len, sequences)):,} letters of {kind}, with a label for each"
        elif options.three_states:
            raise SettingError(f"{_NO_STATES}; pass --shape per-position, or leave it out")
        else:
            labels, length = records.labels, letters.common_length(sequences, place)
            schema = Schema(Shape.SEQUENCE, length=length, alphabet=alphabet)
            found = f"{counted(length, 'position')} of {kind}"
            self._note_near_duplicates(labels)
            self._note_long_labels(labels, length)
        self.decisions.append(("features", found))
        return replace(records, schema=schema, labels=labels, sequences=sequences)

    def _per_position(self, sequences: list[str], labels: list[str | None]) -> bool:
        if self.options.shape:
            return self.options.shape == Shape.PER_POSITION
        if self.label_file is not None:
            return self.label_file.per_position or letters.label_each_position(sequences, labels)
        marks = self.table.marks.get(self.roles.of.get("label", -1), set())
        if marks and not self.options.label_pattern and "label" in marks:
            return "per-position" in marks
        return letters.label_each_position(sequences, labels)

    def _report_ignored(self) -> None:
        by_reason: dict[str, list[str]] = {}
        for position in sorted(self.roles.ignored):
            reason = self.roles.reasons[position]
            by_reason.setdefault(reason, []).append(self.profiles[position].name)
        self.decisions += [("ignored", f"{listed(v)} ({why})") for why, v in by_reason.items()]

    def _note_long_labels(self, labels: list[str | None], length: int) -> None:
        if not self.options.shape and set(map(len, filter(None, set(labels)))) == {length} != {1}:
            self.notes.append(
                "each label is as long as its sequence, and is read as one class; "
                "for a class at each position, pass --shape per-position"
            )

    def _note_units(self) -> None:
        asked = self.roles.nominal
        if names := [
            p.name for at, p in enumerate(self.profiles) if at not in asked and p.has_units
        ]:
            self.notes.append(
                f"{listed(names)}: amounts with a unit are text; remove it for numbers"
            )

    def _note_doubtful_label(self, features: list[int]) -> None:
        """As in the UCI votes: the first column alone has values of its own."""
        label = self.roles.of.get("label")
        if (
            label is None
            or not self.roles.reasons[label].startswith("the last")
            or len(features) < 5
        ):
            return
        first, *others = (set(self.profiles[position].sample) for position in features)
        classes = set(self.profiles[label].sample)
        alike = all(values and values <= classes for values in others)
        if alike and not first & classes and self.profiles[features[0]].can_be_label:
            self.notes.append(
                f"the label has the same values as the features, unlike column {features[0] + 1}; "
                f"if that is the label, pass --label {features[0] + 1}"
            )

    def _note_near_duplicates(self, labels: list[str | None]) -> None:
        seen: dict[str, str] = {}
        for label in sorted(filter(None, set(labels))):
            plain = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
            if len(plain) > 1 and seen.setdefault(plain, label) != label:
                self.notes.append(
                    f"the labels {quoted(seen[plain])} and {quoted(label)} differ only in case, "
                    "spacing or a dot, and are kept as two classes"
                )
                return

    def _laid_out(self, records: Records) -> Schema:
        names = self.table.all_names()
        named = {role: names[position] for role, position in self.roles.of.items()}
        layout = Layout(
            columns=names,
            named=self.table.names is not None,
            label=named.get("label"),
            id=named.get("id"),
            group=named.get("group"),
            sequence=named.get("sequence"),
            missing=self.options.missing_marks,
            three_states=self.options.three_states,
            codes=self.codes,
            uracil=self.uracil,
            label_pattern=self.options.label_pattern,
            **contents_of(records, names),
        )
        label_name = named.get("label", "label") if layout.named else "label"
        return replace(records.schema, label_name=label_name, layout=asdict(layout))
