"""Rows of results, held column by column, and the spelling of whole columns of numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray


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


def numerals(numbers: NDArray[Any], spell: Callable[[float], str] = repr) -> list[str]:
    """The `repr` of each of one or more numbers. `spell` writes the tiny, huge and not finite."""
    numbers = np.ascontiguousarray(numbers)
    texts = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode().split(",")
    if numbers.dtype.kind == "f":
        # orjson has Python's digits, but its own way with exponents.
        sizes = np.abs(numbers)
        odd = np.flatnonzero(~((sizes >= 1e-4) & (sizes < 1e16) | (sizes == 0)))
        for row, text in zip(odd.tolist(), map(spell, numbers[odd].tolist()), strict=True):
            texts[row] = text
    return texts


def row_numbers(before: int, count: int) -> list[str]:
    """The ids of `count` records that have none, after `before` others."""
    return numerals(np.arange(before + 1, before + count + 1)) if count else []
