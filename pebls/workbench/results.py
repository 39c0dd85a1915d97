"""Rows of results, and writing them out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from pebls.formats import results

Row = Sequence[Any]


@dataclass(frozen=True)
class Rows:
    """A table of results. Where `batches` is a stream, the rows can be gone through only once."""

    columns: tuple[str, ...]
    batches: Iterable[Sequence[Row]]

    @classmethod
    def of(cls, columns: Iterable[str], rows: Sequence[Row]) -> Rows:
        return cls(tuple(columns), [rows])

    @classmethod
    def of_objects(cls, kind: Any, items: Iterable[Any]) -> Rows:
        """One column for each field of the dataclass `kind`."""
        names = [field.name for field in fields(kind)]
        return cls.of(names, [[getattr(item, name) for name in names] for item in items])

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches)

    def dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self]

    def write(self, stream: TextIO, format: str = "tsv") -> int:
        """Write as tsv, csv, json or jsonl, and return the number of rows."""
        return results.write_rows(stream, format, self.columns, self.batches)

    def save(
        self, path: str | os.PathLike[str], *, replace: bool = False, protect: Sequence[Path] = ()
    ) -> int:
        """Write a file in the format that its ending names."""
        format = results.format_of(Path(path))
        with output_file(path, replace=replace, protect=protect) as stream:
            return self.write(stream, "tsv" if format == "table" else format)


def output_file(
    path: str | os.PathLike[str], *, replace: bool = False, protect: Sequence[Path] = ()
) -> AbstractContextManager[TextIO]:
    """A file that appears whole or not at all. A `protect`ed path is never overwritten."""
    return results.output_file(Path(path), replace=replace, protect=protect)
