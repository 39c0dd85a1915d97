"""Files and Python data as records that fit a model."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pebls.engine.encoding import Encoded
from pebls.engine.records import Records, Shape
from pebls.engine.spelling import Speller
from pebls.errors import InputError
from pebls.formats import reading
from pebls.read_options import ReadOptions
from pebls.workbench.handles import Model

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Source = Files | Records
"""A path, several paths, or what `records` or `parse_record` gave. `-` is standard input."""

log = logging.getLogger("pebls")


def paths_of(source: Files) -> list[str]:
    several = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(several, Sequence) or not all(
        isinstance(path, str | os.PathLike) for path in several
    ):
        raise InputError(
            "expected a path or a list of paths; for data in memory use "
            "pebls.records(model, data) or pebls.import_records"
        )
    if not several:
        raise InputError("no file was given; name one, or - for standard input")
    return [os.fspath(path) for path in several]


def records(
    model: Model, data: Any, labels: Any = None, *, ids: Any = None, groups: Any = None
) -> Records:
    """Sequences, rows, an array or a data frame, as records for this model."""
    from pebls.formats.arrays import from_python

    return from_python(data, labels, schema=model.schema, ids=ids, groups=groups)


def parse_record(model: Model, *texts: str) -> Records:
    """Typed records: values between commas, name=value pairs or a sequence, with a label or not."""
    parsed = Records.concatenate(reading.parse_record(text, model.schema) for text in texts)
    return (
        replace(parsed, ids=[str(n + 1) for n in range(len(parsed))]) if parsed.numbered else parsed
    )


class Intake:
    """Reads a source for one model, and gathers what the user should know about it.

    A FASTA file's name labels its records only if the model has such a class. `as_label` is
    the label of records that have none of their own.
    """

    def __init__(
        self,
        model: Model,
        options: ReadOptions | None = None,
        *,
        as_label: str | None = None,
    ) -> None:
        self.model, self.options = model, options or ReadOptions()
        self.as_label = as_label
        self.speller = Speller(model.engine)
        self.unseen: Counter[str] = Counter()

    def _read(self, source: Source) -> Iterator[tuple[Records, bool]]:
        """Each batch, and whether its labels are only its file's name."""
        schema = self.model.schema
        if isinstance(source, Records):
            fits = source.schema.shape, source.schema.features, source.schema.length
            if fits != (schema.shape, schema.features, schema.length):
                raise InputError(
                    f"these records do not fit model {self.model.name!r}; "
                    "make them with pebls.records(model, data)"
                )
            yield source, False
            return
        paths = paths_of(source)
        stems = [reading.labels_are_stems(path, self.options, schema) for path in paths]
        groups = (
            [([path], stem) for path, stem in zip(paths, stems, strict=True)]
            if any(stems)
            else [(paths, False)]
        )
        for group, stem in groups:
            for batch in reading.read_queries(group, schema, self.options, note=log.warning):
                yield batch, stem

    def batches(self, source: Source) -> Iterator[Records]:
        for batch, stem in self._read(source):
            if stem and (self.as_label or not self.speller.knows_label(batch.labels[0])):
                batch = replace(batch, labels=[None] * len(batch))
            if self.as_label is not None:
                batch = self._with_label(batch, self.as_label.strip())
            yield self.speller.respell(batch)

    def whole(self, source: Source) -> Records:
        if not (batches := list(self.batches(source))):
            raise InputError("the input holds no records; check the file")
        return Records.concatenate(batches)

    def labelled(self, source: Source) -> Records:
        """The records to learn from or test on."""
        records = self.whole(source)
        if not any(records.labels):
            raise InputError(
                "the records have no labels; give them with --as, --label or --labels, "
                "or name each FASTA file for its class"
            )
        return records

    def _with_label(self, batch: Records, label: str) -> Records:
        for record_id, own in zip(batch.ids, batch.labels, strict=True):
            if own not in (None, label):
                raise InputError(
                    f"record {record_id} is labelled {own!r}, not {label!r}; leave out --as, "
                    "or its own label"
                )
        if batch.schema.shape is Shape.PER_POSITION:
            for sequence in batch.sequences or ():
                if len(sequence) != len(label):
                    raise InputError(
                        f"the label has {len(label):,} letters and the sequence "
                        f"{len(sequence):,}; give one for each, ? where unknown"
                    )
        return replace(batch, labels=[label or None] * len(batch))

    def count_unseen(self, queries: Encoded) -> None:
        self.unseen.update(self.model.engine.metric.encoder.count_unseen(queries))

    def report(self) -> None:
        """Log what was respelled or unknown."""
        if changed := self.speller.changed:
            log.warning(f"Read with the model's spelling: {_examples(changed, 'as')}.")
        if left := self.speller.left:
            log.warning(
                f"Case matters in this model, so these stay unseen: {_examples(left, 'is not')}."
            )
        if total := self.unseen.total():
            where = ", ".join(f"{name} ({count:,})" for name, count in self.unseen.most_common(4))
            more = f" and {len(self.unseen) - 4:,} more" if len(self.unseen) > 4 else ""
            subject = "1 value was" if total == 1 else f"{total:,} values were"
            log.warning(f"{subject} unseen in training, in feature {where}{more}.")


def _examples(pairs: dict[tuple[str, str], str], link: str) -> str:
    shown = [f"{given!r} {link} {known!r} in {name}" for (name, given), known in pairs.items()]
    return "; ".join(shown[:3]) + (f"; and {len(shown) - 3:,} more" if len(shown) > 3 else "")
