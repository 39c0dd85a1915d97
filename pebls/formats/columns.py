"""Rows of results, held column by column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebls.engine.text import numerals


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose row i holds `values[codes[i]]`."""

    values: Sequence[Any]
    codes: NDArray[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[Any]:
        return np.fromiter(self.values, object, len(self.values)).take(self.codes).tolist()


Part = list[Any] | Coded | NDArray[Any]
"""One column, or several as an array of floats (n_rows, n_columns)."""


@dataclass(frozen=True, eq=False)
class Columns(Sequence[Sequence[Any]]):
    """A batch of rows. They are put together only for those who look at them one by one."""

    parts: Sequence[Part]

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, which: Any) -> Any:
        return self._rows[which]

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return iter(self._rows)

    @cached_property
    def _rows(self) -> list[tuple[Any, ...]]:
        columns: list[list[Any]] = []
        for part in self.parts:
            if isinstance(part, np.ndarray):
                columns += np.atleast_2d(part.T).tolist()
            else:
                columns.append(part if isinstance(part, list) else part.tolist())
        return list(zip(*columns, strict=True))


def row_numbers(before: int, count: int) -> list[str]:
    """The ids of `count` records that have none, after `before` others."""
    return numerals(np.arange(before + 1, before + count + 1)) if count else []
