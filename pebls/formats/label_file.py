"""Labels that come from a second file, by record id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pebls.errors import InputError
from pebls.formats.cells import stripped
from pebls.formats.layout import Layout
from pebls.formats.opening import open_table
from pebls.formats.table import ID_NAMES, LABEL_NAMES, Table, first_named, quoted
from pebls.read_options import ReadOptions


@dataclass(frozen=True)
class LabelFile:
    """A repeated id keeps all its labels, in order, for records that repeat it as often."""

    name: str
    per_position: bool
    by_id: dict[str, list[str]]

    @classmethod
    def read(cls, path: str) -> LabelFile:
        with open_table(path, ReadOptions(), Layout()) as table:
            key, label = _columns(table)
            by_id: dict[str, list[str]] = {}
            for batch in table.batches:
                cells = batch.columns[label]
                # A space is DSSP's mark for a loop, so it stays.
                labels = (
                    list(cells)
                    if table.sequences_only and isinstance(cells, list)
                    else stripped(cells)
                )
                for name, text in zip(stripped(batch.columns[key]), labels, strict=True):
                    by_id.setdefault(name.removeprefix(">"), []).append(text)
        return cls(table.source, table.sequences_only, by_id)

    def look_up(self, ids: Sequence[str]) -> list[str]:
        """The label of each id, or an empty one."""
        return [self._take(name) for name in ids]

    def _take(self, name: str) -> str:
        labels = self.by_id.get(name, [""])
        if not self.per_position and len(set(labels)) > 1:
            raise InputError(f"{self.name}: the id {quoted(name)} has different labels; keep one")
        return labels.pop(0) if self.per_position and len(labels) > 1 else labels[0]


def _columns(table: Table) -> tuple[int, int]:
    if table.sequences_only:
        return 0, 1
    if table.width < 2:
        raise InputError(f"{table.source}: has one column; --labels needs ids and their labels")
    names = table.all_names()
    label = first_named(LABEL_NAMES, names, range(table.width))
    others = [position for position in range(table.width) if position != label]
    key = first_named(ID_NAMES, names, others)
    key = others[0] if key is None else key
    return key, max(set(others) - {key}) if label is None else label
