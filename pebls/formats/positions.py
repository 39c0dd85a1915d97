"""Which of a model's columns are which, in queries that do not name them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from pebls.engine.records import Feature, Schema
from pebls.errors import InputError
from pebls.formats.cells import NO_NUMBER, is_blank, number_of, stripped
from pebls.formats.layout import FEATURES_DESCRIBED, Layout
from pebls.formats.table import ID_NAMES, LABEL_NAMES, Batch, Table, folded, listed
from pebls.wording import counted

_SAMPLE = 200
_CLEAR_LEAD = 0.25
_TENFOLD = math.log(10)


@dataclass
class Arrangement:
    """Positions of the features, in the model's order, and of the other roles."""

    features: list[int]
    roles: dict[str, int]


def arrange(
    table: Table,
    first: Batch,
    free: list[int],
    schema: Schema,
    layout: Layout,
    given: Collection[str],
) -> Arrangement:
    """Share out the `free` columns. The roles in `given` have their columns already."""
    names = [feature.name for feature in schema.features]
    label = layout.label or schema.label_name
    roles = {"label": label, "id": layout.id, "group": layout.group}
    placed = {roles.get(role) for role in given}
    orders = [layout.columns, names, [*names, label]]
    if not table.typed:
        orders += [[name for name in layout.columns if name != out] for out in (label, layout.id)]
        needed = {*names, *roles.values()}
        orders.append([name for name in layout.columns if name in needed])
    orders = [[name for name in order if name not in placed] for order in orders]
    columns = free if len(free) in map(len, orders) else _without_margins(first, free)
    fitting: list[Arrangement] = []
    for order in (order for order in orders if len(order) == len(columns)):
        at = dict(zip(order, columns, strict=True))
        found = {role: at[name] for role, name in roles.items() if name in at}
        if (arrangement := Arrangement([at[name] for name in names], found)) not in fitting:
            fitting.append(arrangement)
    if not fitting:
        raise InputError(
            f"{first.place(0)}: {counted(len(free), 'value')}, expected {len(names)} "
            f"({listed(names, 5)}) with or without the label; check the columns"
        )
    evidence = _Evidence(table, first, schema, layout)
    return evidence.choose(fitting, as_dataset=len(columns) == len(orders[0]))


def _without_margins(first: Batch, free: list[int]) -> list[int]:
    filled = [position for position in free if not is_blank(first.columns[position])]
    return [position for position in free if filled and filled[0] <= position <= filled[-1]]


@dataclass
class _Evidence:
    table: Table
    first: Batch
    schema: Schema
    layout: Layout

    def choose(self, fitting: list[Arrangement], as_dataset: bool) -> Arrangement:
        """With `as_dataset`, the first is the dataset's own, which stands unless it fits worse."""
        if len(fitting) == 1:
            return fitting[0]
        fits = list(map(self._fit, fitting))
        best = [a for a, fit in zip(fitting, fits, strict=True) if fit > max(fits) - _CLEAR_LEAD]
        if len(best) == 1 or (as_dataset and best[0] is fitting[0]):
            return best[0]
        raise InputError(
            f"{self.first.place(0)}: the values do not show whether a column is the id or the "
            "label; name it with --id or --label, or add a header"
        )

    def _fit(self, arrangement: Arrangement) -> float:
        described = zip(self.schema.features[:FEATURES_DESCRIBED], arrangement.features)  # noqa: B905
        fit = sum(self._feature_fit(feature, position) for feature, position in described)
        if (label := arrangement.roles.get("label")) is not None:
            # A class may be new, so only its kind can speak against it.
            classes, kinds = self.layout.classes, set(map(_kind, self.layout.classes))
            fit += self._mean(label, lambda v: v in classes or v.rstrip(".") in classes) / 2
            fit -= self._mean(label, lambda v: bool(kinds) and _kind(v) not in kinds) / 2
            fit += self._is_called(label, LABEL_NAMES)
        if (key := arrangement.roles.get("id")) is not None:
            fit += self._is_called(key, ID_NAMES)
            fit -= self._mean(key, lambda value: _kind(value) == "fraction")
        return fit

    def _feature_fit(self, feature: Feature, position: int) -> float:
        """0 if the column holds what the feature held, and less the stranger it is."""
        if not feature.numeric:
            known = set(map(_plain, self.layout.values.get(feature.name, ())))
            return -self._mean(position, lambda value: bool(known) and _plain(value) not in known)
        low, high = map(math.asinh, self.layout.ranges.get(feature.name, (-math.inf, math.inf)))

        def strangeness(value: str) -> float:
            size = math.asinh(_number(value))
            return 2 if math.isinf(size) else not low - _TENFOLD <= size <= high + _TENFOLD

        return -self._mean(position, strangeness)

    def _mean(self, position: int, measure: Callable[[str], float]) -> float:
        """Over the column's first cells, less the missing ones."""
        cells = stripped(self.first.columns[position][:_SAMPLE])
        present = [c for c in cells if c.lower() not in NO_NUMBER and c not in self.layout.missing]
        return sum(map(measure, present)) / max(1, len(present))

    def _is_called(self, position: int, names: Collection[str]) -> bool:
        return folded(self.table.all_names()[position]) in names


def _plain(value: str) -> str:
    return folded(value).removesuffix(".0")


def _number(value: str) -> float:
    """The decimal mark is not known yet, and either will do for a rough size."""
    return number_of(value.replace(",", "" if "." in value else "."))


def _kind(value: str) -> str:
    number = _number(value)
    return "word" if not math.isfinite(number) else "fraction" if number % 1 else "whole"
