"""The one way out for results, in every format."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from pebls import workbench
from pebls.cli.session import Session
from pebls.cli.terminal import printable, table_lines

if TYPE_CHECKING:
    from rich.text import Text


class Output:
    """A file is opened before the work starts, so that a refusal comes first, and it appears
    only if the command succeeds."""

    def __init__(
        self,
        session: Session,
        format: str | None,
        path: Path | None,
        *,
        replace: bool,
        inputs: Sequence[Path],
    ) -> None:
        self.session, self.replace = session, replace
        self._stack = ExitStack()
        self.stream: TextIO = sys.stdout
        if path is None or str(path) == "-":
            self.format = format or ("table" if sys.stdout.isatty() else "tsv")
        else:
            self.format = format or workbench.format_of(path)
            file = workbench.output_file(
                path, replace=replace, protect=[session.store.path, *inputs]
            )
            self.stream = self._stack.enter_context(file)

    def __enter__(self) -> Output:
        return self

    def __exit__(self, *failure: Any) -> bool | None:
        return self._stack.__exit__(*failure)

    def keep(self) -> None:
        """Finish the file now, though the command is about to fail."""
        self._stack.close()

    @property
    def for_people(self) -> bool:
        return self.format == "table"

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns if self.stream.isatty() else 100

    def _before_writing(self) -> None:
        if self.stream.isatty():
            self.session.end_progress()

    def lines(self, lines: Iterable[str | Text]) -> None:
        """Plain lines, or styled ones, whose colours show only on a terminal."""
        for line in lines:
            self._before_writing()
            if isinstance(line, str) or not self.stream.isatty():
                print(line, file=self.stream)
            else:
                from rich.console import Console

                Console(file=self.stream, highlight=False).print(line, soft_wrap=True)

    def rows(self, rows: workbench.Rows) -> None:
        if self.for_people:
            self.lines(
                table_lines(
                    rows.columns, rows.batches, self.width if self.stream.isatty() else None
                )
            )
        else:
            self._before_writing()
            rows.write(self.stream, self.format)

    def report(
        self,
        facts: dict[str, Any] | list[dict[str, Any]],
        lines: Callable[[], Iterable[str | Text]] | str,
        rows: Callable[[], workbench.Rows] | None = None,
    ) -> None:
        """A result that is more than a table: `lines` for people, `facts` as JSON, and for tsv
        and csv either `rows` or the facts that fit in a cell."""
        several = facts if isinstance(facts, list) else [facts]
        if self.for_people:
            self.lines([printable(lines)] if isinstance(lines, str) else lines())
        elif self.format == "json":
            self.lines([json.dumps(facts, indent=2, ensure_ascii=False)])
        elif self.format == "jsonl":
            self.lines(json.dumps(each, ensure_ascii=False) for each in several)
        elif rows is not None:
            self.rows(rows())
        else:
            flat = [
                name
                for name, value in several[0].items()
                if not isinstance(value, list | tuple | dict)
            ]
            self.rows(workbench.Rows.of(flat, [[each[name] for name in flat] for each in several]))
