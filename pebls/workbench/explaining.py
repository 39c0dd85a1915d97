"""Explaining a prediction or a distance."""

from collections.abc import Iterator

import numpy as np

from pebls.engine import explanation
from pebls.engine.explanation import Comparison, Explanation, Subject
from pebls.engine.instances import Places, labels_at
from pebls.engine.records import MISSING, Records, Shape
from pebls.errors import NotFoundError, SettingError
from pebls.read_options import ReadOptions
from pebls.workbench.handles import Model
from pebls.workbench.sources import Intake, Source, parse_record
from pebls.workbench.teaching import positions_of


def _subject(records: Records, row: int, position: int | None) -> Subject:
    offset = 0
    if records.schema.shape is Shape.PER_POSITION:
        length = len((records.sequences or [])[row])
        if position is None or not 1 <= position <= length:
            raise SettingError(
                f"sequence {records.ids[row]!r} has a prediction for each letter; "
                f"pick one with --position, from 1 to {length:,}"
            )
        offset = position - 1
    elif position is not None:
        raise SettingError("this model gives one label a record; leave out --position")
    return Subject(records.take([row]), Places(np.array([0]), np.array([offset])))


def explain_each(
    model: Model,
    source: Source,
    *,
    id: str | None = None,
    position: int | None = None,
    most: int = 50,
    options: ReadOptions | None = None,
) -> Iterator[Explanation]:
    """Explain every record, or those with one `id`, listing at most `most` neighbours each.

    Under per-position labels, `position` picks the letter, counting from 1.
    """
    intake, found = Intake(model, options), False
    for records in intake.batches(source):
        for row in (row for row, each in enumerate(records.ids) if id in (None, each)):
            subject, found = _subject(records, row, position), True
            [label] = labels_at(subject.records, subject.places).tolist()
            yield explanation.explain(
                model.engine, subject, None if label == MISSING else label, most
            )
    if not found:
        raise NotFoundError(f"no record has the id {id!r}; `pebls classify` shows the ids")
    intake.report()


def explain(
    model: Model,
    source: Source,
    *,
    id: str | None = None,
    position: int | None = None,
    most: int = 50,
    options: ReadOptions | None = None,
) -> Explanation:
    """Explain the first record of `source`, or the first with this `id`."""
    return next(explain_each(model, source, id=id, position=position, most=most, options=options))


def exemplar_subject(model: Model, position: int) -> Subject:
    engine = model.engine
    index = engine.indices_of([position])
    return Subject(engine.records, engine.places[index], explanation.describe(engine, index)[0])


def resolve(model: Model, text: str) -> int | Records:
    """What a user means by `text`: an exemplar's position, its record's id, or a typed record.

    `id:7` is the record with id 7, and `1abc:40` the 40th letter of sequence 1abc.
    """
    if text.isdecimal() and len(text) < 11 and len(text) != model.schema.length:
        return int(text)
    name, known = text.removeprefix("id:"), model.engine.records.ids
    head, _, residue = name.rpartition(":")
    if name in known or (text.startswith("id:") and head not in known):
        found = positions_of(model, [name])
    elif head in known and residue.isdecimal():
        found = positions_of(model, [head])
        offsets = model.engine.exemplars.offset[model.engine.indices_of(found)].tolist()
        found = [p for p, offset in zip(found, offsets, strict=True) if offset + 1 == int(residue)]
    else:
        return parse_record(model, text)
    if len(found) != 1:
        raise NotFoundError(
            f"{text!r} fits {len(found):,} exemplars; give a position from `pebls exemplars`, "
            "or ID:RESIDUE"
        )
    return found[0]


def distance(
    model: Model, a: int | Records, b: int | Records, *, position: int | None = None
) -> Comparison:
    """The distance between two exemplars, given by position, or records, feature by feature.

    Under per-position labels, `position` picks the letter of a record; it defaults to the middle.
    """
    intake = Intake(model)

    def subject(given: int | Records) -> Subject:
        if not isinstance(given, Records):
            return exemplar_subject(model, given)
        records, middle = intake.whole(given), None
        if model.schema.shape is Shape.PER_POSITION:
            middle = len((records.sequences or [])[0]) // 2 + 1
        return _subject(records, 0, middle if position is None else position)

    comparison = explanation.compare(model.engine, subject(a), subject(b))
    intake.report()
    return comparison
