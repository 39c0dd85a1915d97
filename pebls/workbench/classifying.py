"""Predicting the classes of new records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from pebls.engine.classifier import Verdicts
from pebls.engine.encoding import Encoded
from pebls.engine.instances import all_places, instance_counts, labels_at, letters_of
from pebls.engine.records import MISSING, Floats, Records, Shape
from pebls.engine.rules import TOLERANCE
from pebls.engine.streaming import map_overlapping
from pebls.engine.text import words_of_letters
from pebls.engine.threads import Progress, silent
from pebls.errors import InputError, SettingError
from pebls.formats.columns import Coded, Columns, Part
from pebls.read_options import ReadOptions
from pebls.workbench.handles import Model
from pebls.workbench.results import Rows
from pebls.workbench.sources import Intake, Source, paths_of

BATCH_INSTANCES = 200_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One prediction for each record, in order. `?` stands where the model abstained.

    Under per-position labels a prediction is a string, and the figures are means over it;
    `verdicts` then has the figures of each position.
    """

    records: Records
    classes: tuple[str, ...]
    verdicts: Verdicts
    min_confidence: float

    @property
    def ids(self) -> list[str]:
        return self.records.ids

    @property
    def actual(self) -> list[str | None]:
        return self.records.labels

    @property
    def _per_position(self) -> bool:
        return self.records.schema.shape is Shape.PER_POSITION

    def _labels(self) -> Coded:
        sure = self.verdicts.confidence * (1 + TOLERANCE) >= self.min_confidence
        codes = np.where(sure, self.verdicts.classes, len(self.classes))
        return Coded([*self.classes, MISSING], codes)

    @cached_property
    def predicted(self) -> list[str]:
        labels = self._labels()
        if not self._per_position:
            return labels.tolist()
        return words_of_letters(labels.values, labels.codes, instance_counts(self.records))

    def _by_record(self, figures: Floats) -> Floats:
        if not self._per_position:
            return figures
        counts = instance_counts(self.records)
        means: Floats = (np.add.reduceat(figures, np.cumsum(counts) - counts).T / counts).T
        return means

    @property
    def confidence(self) -> Floats:
        """The predicted class's share of the votes, or its probability under calibration."""
        return self._by_record(self.verdicts.confidence)

    @property
    def distance(self) -> Floats:
        """The distance to the nearest exemplar."""
        return self._by_record(self.verdicts.distance)

    @property
    def probabilities(self) -> Floats:
        """The same for each class, (n_records, n_classes), if they were asked for."""
        return self._by_record(self.verdicts.probabilities)

    def rows(self, *, per_position: bool = False, actual: bool | None = None) -> Rows:
        """As `pebls classify` prints them. `actual` forces that column in or out."""
        columns = self._position_columns() if per_position else self._record_columns()
        if not (any(self.actual) if actual is None else actual):
            del columns["actual"]
        names, parts = list(columns), list(columns.values())
        if self.verdicts.probabilities.shape[1]:
            names += [f"p({name})" for name in self.classes]
            parts.append(self.verdicts.probabilities if per_position else self.probabilities)
        return Rows.of(names, Columns(parts))

    def _record_columns(self) -> dict[str, Part]:
        return {
            "id": self.ids,
            "predicted": self.predicted if self._per_position else self._labels(),
            "confidence": self.confidence,
            "distance": self.distance,
            "actual": self.actual,
        }

    def _position_columns(self) -> dict[str, Part]:
        places = all_places(self.records)
        letters = letters_of("".join(self.records.sequences or ()))
        labels = labels_at(self.records, places)
        return {
            "id": Coded(self.ids, places.rows),
            "position": places.offsets + 1,
            "letter": Coded(letters.values, letters.codes),
            "predicted": self._labels(),
            "confidence": self.verdicts.confidence,
            "distance": self.verdicts.distance,
            "actual": Coded([None if v == MISSING else v for v in labels.values], labels.codes),
        }


def _encoded(intake: Intake, records: Records) -> tuple[Records, Encoded]:
    queries = intake.model.engine.encode(records)
    intake.count_unseen(queries)
    return records, queries


def _predictor(
    model: Model, min_confidence: float, probabilities: bool
) -> Callable[[tuple[Records, Encoded], Progress], Predictions]:
    if not 0 <= min_confidence <= 1:
        raise SettingError(f"--min-confidence is {min_confidence:g}; use a share from 0 to 1")

    def predict(batch: tuple[Records, Encoded], progress: Progress) -> Predictions:
        records, queries = batch
        lengths = instance_counts(records)
        verdicts = model.engine.classify(
            queries, lengths=lengths, probabilities=probabilities, progress=progress
        )
        return Predictions(records, model.classes, verdicts, min_confidence)

    return predict


def classify(
    model: Model,
    source: Source,
    *,
    min_confidence: float = 0,
    probabilities: bool = False,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Predictions:
    """Classify every record. Below `min_confidence` the model abstains."""
    intake, predict = Intake(model, options), _predictor(model, min_confidence, probabilities)
    predictions = predict(_encoded(intake, intake.whole(source)), progress)
    intake.report()
    return predictions


def _cut(records: Records) -> Iterator[Records]:
    """Pieces small enough that a row for each position fits in little memory."""
    pieces = np.cumsum(instance_counts(records)) // BATCH_INSTANCES
    if pieces[-1] == 0:
        return iter([records])
    return map(records.take, np.split(np.arange(len(records)), np.flatnonzero(np.diff(pieces)) + 1))


def _later_file_has_labels(model: Model, source: Source, options: ReadOptions | None) -> bool:
    later = [] if isinstance(source, Records) else paths_of(source)[1:]
    heads = (
        next(Intake(model, options).batches(path), None) for path in later if Path(path).is_file()
    )
    return any(head is not None and any(head.labels) for head in heads)


def _on_disk(source: Source) -> bool:
    """Reading ahead in a pipe could hold back finished results for as long as it stays silent."""
    paths = ["-"] if isinstance(source, Records) else paths_of(source)
    return all(path != "-" and Path(path).is_file() for path in paths)


def classify_stream(
    model: Model,
    source: Source,
    *,
    per_position: bool = False,
    min_confidence: float = 0,
    probabilities: bool = False,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Rows:
    """As `classify(...).rows()`, but made as the rows are used, so any input fits in memory."""
    if per_position and model.schema.shape is not Shape.PER_POSITION:
        raise SettingError(
            f"model {model.name!r} gives one label a record; leave out --per-position"
        )
    intake, predict = Intake(model, options), _predictor(model, min_confidence, probabilities)

    def tables() -> Iterator[Rows]:
        actual, before = None, 0

        def report(stage: str, done: int, total: int) -> None:
            progress(f"{stage} ({before:,} records done)" if before else stage, done, total)

        pieces = chain.from_iterable(map(_cut, intake.batches(source)))
        batches = (_encoded(intake, records) for records in pieces)
        for predictions in map_overlapping(predict, batches, report, ahead=_on_disk(source)):
            if actual is None:
                actual = any(predictions.actual) or _later_file_has_labels(model, source, options)
            yield predictions.rows(per_position=per_position, actual=actual)
            before += len(predictions.records)
            report("Classifying", 0, 0)
        intake.report()

    stream = tables()
    if (first := next(stream, None)) is None:
        raise InputError("the input holds no records; check the file")
    return Rows(
        first.columns, chain(first.batches, chain.from_iterable(rows.batches for rows in stream))
    )
