"""Looking at what a model has learned about its features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pebls.engine.records import Floats, Ints
from pebls.errors import NotFoundError
from pebls.store.value_tables import MOST_TABLED_VALUES
from pebls.workbench.handles import Model
from pebls.workbench.results import Row, Rows


@dataclass(frozen=True, eq=False)
class ValueTable:
    """One nominal feature: `counts` is (n_values, n_classes), `differences` (n_values, n_values).

    A feature with very many values shows its commonest, and `left_out` counts the rest.
    """

    feature: str
    values: tuple[str, ...]
    classes: tuple[str, ...]
    counts: Ints
    differences: Floats
    left_out: int


@dataclass(frozen=True)
class FeatureSummary:
    """`information` is the gain about the class in bits, and `weight` the model's own u."""

    feature: str
    kind: str
    values: int | None
    information: float
    weight: float
    centre: float | None
    factor: float | None


def feature_summaries(model: Model) -> list[FeatureSummary]:
    """How well each feature separates the classes. A number is scaled as (x - centre) * factor."""
    metric = model.engine.metric
    gains, weights = metric.measure("info-gain").tolist(), metric.feature_weights.tolist()
    scales = zip(metric.scaling.centre.tolist(), metric.scaling.factor.tolist(), strict=True)
    numeric = dict(zip(metric.encoder.numeric, scales, strict=True))
    return [
        FeatureSummary(name, "numeric", None, gains[f], weights[f], *numeric[f])
        if f in numeric
        else FeatureSummary(
            name, "nominal", len(metric.counts[f]), gains[f], weights[f], None, None
        )
        for f, name in enumerate(model.features)
    ]


def value_tables(
    model: Model, features: Sequence[str] = (), *, most: int = MOST_TABLED_VALUES
) -> Iterator[ValueTable]:
    """The tables of the named features, or of every nominal one, for up to `most` values each."""
    metric, names = model.engine.metric, model.features
    nominal = {names[f]: f for f in metric.counts}
    if not nominal:
        raise NotFoundError(
            f"model {model.name!r} has only numeric features; see --summary, or train with --bins"
        )
    if absent := [name for name in features if name not in nominal]:
        shown = (
            list(nominal) if len(nominal) <= 8 else [*list(nominal)[:4], "...", list(nominal)[-1]]
        )
        raise NotFoundError(
            f"model {model.name!r} has no nominal feature {absent[0]!r}; it has {', '.join(shown)}"
        )

    def table(name: str) -> ValueTable:
        f = nominal[name]
        counts, known = metric.counts[f], metric.encoder.vocabularies[f].values
        codes = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:most])
        differences = metric.differences[f].between(codes[:, None], codes)
        values = tuple(known[code] for code in codes.tolist())
        return ValueTable(
            name, values, model.classes, counts[codes], differences, len(known) - len(codes)
        )

    return map(table, features or nominal)


def difference_rows(tables: Iterator[ValueTable]) -> Rows:
    def rows(table: ValueTable) -> list[Row]:
        lines = zip(table.values, table.differences.tolist(), strict=True)
        return [
            (table.feature, a, b, d)
            for a, line in lines
            for b, d in zip(table.values, line, strict=True)
        ]

    return Rows(("feature", "value_a", "value_b", "distance"), map(rows, tables))


def count_rows(tables: Iterator[ValueTable]) -> Rows:
    def rows(table: ValueTable) -> list[Row]:
        lines = zip(table.values, table.counts.tolist(), strict=True)
        return [
            (table.feature, v, c, n)
            for v, line in lines
            for c, n in zip(table.classes, line, strict=True)
            if n
        ]

    return Rows(("feature", "value", "label", "count"), map(rows, tables))
