"""What an interactive front end needs: half-typed records, runners-up, and what changed."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from pebls.engine import explanation
from pebls.engine.explanation import Explanation, Neighbour, Subject
from pebls.engine.instances import Places
from pebls.engine.records import MISSING, Records, Shape
from pebls.engine.text import record_texts
from pebls.errors import InputError
from pebls.workbench.handles import Model
from pebls.workbench.sources import Intake, parse_record


@dataclass(frozen=True)
class Draft:
    """A typed record. Its last `lacking` values are not typed yet, and stand as missing."""

    records: Records
    lacking: int = 0


@dataclass(frozen=True)
class Change:
    """One count that learning moved. `before` is None for something new."""

    what: str
    count: str
    before: float | None
    after: float


def draft_record(model: Model, text: str) -> Draft:
    """As `parse_record`, but the start of a sequence or of a list of values is a record too."""
    try:
        return Draft(parse_record(model, text))
    except InputError:
        whole, lacking = _completed(model, text)
        if lacking > 0:
            with suppress(InputError):
                return Draft(parse_record(model, whole), lacking)
        raise


def _completed(model: Model, text: str) -> tuple[str, int]:
    text, schema = text.strip(), model.schema
    if schema.shape is Shape.TABLE:
        text = text.removesuffix(",")
        try:
            cells = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
        except csv.Error:
            return text, 0
        lacking = len(schema.features) - len(cells)
        return text + f",{MISSING}" * lacking, lacking
    letters = text.partition("\n")[2] if text.startswith(">") else text
    typed = sum(not letter.isspace() for letter in letters)
    lacking = (schema.length or 0) - typed if typed and "," not in letters else 0
    return text + MISSING * lacking, lacking


def typed_form(values: Sequence[str]) -> str:
    """The text that `parse_record` reads as a table's record with these values."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(values)
    return text.getvalue()


def some_record(model: Model, chance: Random) -> str:
    """The text of one of the model's records."""
    records = model.engine.records
    return record_texts(records.take([chance.randrange(len(records))]))[0]


def with_runners_up(model: Model, records: Records, why: Explanation, most: int) -> list[Neighbour]:
    """The voters of `why`, which explains the first record, and the next nearest up to `most`."""
    if len(why.neighbours) >= most:
        return why.neighbours
    place = Places(np.array([0]), np.array([(why.residue or 1) - 1]))
    subject = Subject(Intake(model).whole(records), place)
    voters = {voter.exemplar.position for voter in why.neighbours}
    nearest = explanation.nearest_others(model.engine, subject, -1, most)
    others = [replace(n, vote=0.0) for n in nearest if n.exemplar.position not in voters]
    return [*why.neighbours, *others][:most]


def changes(before: Model, after: Model) -> list[Change]:
    """The class counts, exemplar counts and value counts that differ after learning."""
    old = before.class_counts
    classes = [
        Change(f"class {label}", "exemplars", old.get(label), count)
        for label, count in after.class_counts.items()
        if count != old.get(label)
    ]
    return [*classes, *_exemplar_changes(before, after), *_value_changes(before, after)]


def _exemplar_changes(before: Model, after: Model) -> Iterator[Change]:
    old, new = before.engine.exemplars, after.engine.exemplars
    _, was, now = np.intersect1d(old.position, new.position, True, return_indices=True)
    moved = old.predictions[was] != new.predictions[now]
    pairs = zip(
        explanation.describe(before.engine, was[moved]),
        explanation.describe(after.engine, now[moved]),
        strict=True,
    )
    for first, second in pairs if moved.any() else ():
        name = first.id if first.residue is None else f"{first.id}:{first.residue}"
        for count in ("predictions", "correct", "weight"):
            if getattr(first, count) != getattr(second, count):
                yield Change(
                    f"exemplar {name}", count, getattr(first, count), getattr(second, count)
                )


def _value_counts(model: Model) -> dict[tuple[str, str, str], int]:
    metric, names, classes = model.engine.metric, model.features, model.classes
    return {
        (names[f], metric.encoder.vocabularies[f].values[v], classes[c]): int(counts[v, c])
        for f, counts in metric.counts.items()
        for v, c in np.argwhere(counts).tolist()
    }


def _value_changes(before: Model, after: Model) -> Iterator[Change]:
    old = _value_counts(before)
    prefix = "" if after.schema.shape is Shape.TABLE else "position "
    for (feature, value, label), count in _value_counts(after).items():
        if count != (was := old.get((feature, value, label), 0)):
            yield Change(f"{prefix}{feature} = {value}", f"in class {label}", was, count)
