"""Matching a query's values and labels to the model's, when only case or spacing differs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pebls.engine.encoding import Vocabulary
from pebls.engine.model import Model
from pebls.engine.records import Nominal, Records, Shape


def _folded(text: str) -> str:
    return "".join(text.casefold().split())


def _spelling_matters(vocabularies: Iterable[Vocabulary]) -> bool:
    """Whether some feature holds values such as `a` and `A`, as phonetic alphabets do."""
    return any(len(set(map(_folded, known.values))) < len(known) for known in vocabularies)


class Speller:
    """Respells records for one model, and remembers what it changed and what it left.

    Both `changed` and `left` map (feature, text as given) to the model's nearest spelling.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.changed: dict[tuple[str, str], str] = {}
        self.left: dict[tuple[str, str], str] = {}

    def _respelled(
        self, name: str, values: Sequence[str], known: Vocabulary, peers: Iterable[Vocabulary]
    ) -> list[str]:
        unseen = [value for value in values if value not in known.index]
        if not unseen:
            return list(values)
        by_fold = {_folded(value): value for value in known.values}
        near = {value: by_fold[_folded(value)] for value in unseen if _folded(value) in by_fold}
        exact_only = bool(near) and _spelling_matters(peers)
        (self.left if exact_only else self.changed).update({(name, v): near[v] for v in near})
        return list(values) if exact_only else [near.get(value, value) for value in values]

    def knows_label(self, label: str | None) -> bool:
        return label is not None and _folded(label) in map(_folded, self.model.classes.values)

    def respell(self, records: Records) -> Records:
        schema, classes = records.schema, self.model.classes
        if schema.shape is not Shape.PER_POSITION:
            given = sorted(label for label in set(records.labels) if label is not None)
            if (spelt := self._respelled(schema.label_name, given, classes, [classes])) != given:
                renamed: dict[str | None, str] = dict(zip(given, spelt, strict=True))
                records = replace(records, labels=[renamed.get(label) for label in records.labels])
        known = self.model.metric.encoder.vocabularies
        columns = [
            column.renamed(self._respelled(feature.name, column.values, known[f], known.values()))
            if isinstance(column, Nominal)
            else column
            for f, (feature, column) in enumerate(
                zip(schema.features, records.columns, strict=True)
            )
        ]
        return replace(records, columns=tuple(columns))
