"""What every command has: the store, and notes and progress on standard error."""

from __future__ import annotations

import logging
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pebls import workbench
from pebls.cli.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_DELAY = 0.4
"""Seconds that a job runs before it gets a bar."""


class Session(logging.Handler):
    def __init__(self, db: Path | None, *, quiet: bool) -> None:
        super().__init__()
        self.db, self.quiet = db, quiet
        self._bar: Progress | None = None
        self._since = time.monotonic()
        self._shown = 0, 0

    def __enter__(self) -> Session:
        logging.getLogger("pebls").addHandler(self)
        logging.getLogger("pebls").setLevel(logging.INFO)
        return self

    def __exit__(self, *_: object) -> None:
        self.end_progress()
        logging.getLogger("pebls").removeHandler(self)

    @cached_property
    def store(self) -> workbench.Store:
        return workbench.open_store(self.db)

    def model(self, name: str) -> workbench.Model:
        return workbench.load_model(self.store, name)

    def emit(self, record: logging.LogRecord) -> None:
        self.note(record.getMessage())

    def note(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._bar is None:
            if self.quiet or time.monotonic() - self._since < BAR_DELAY or not sys.stderr.isatty():
                return
            self._bar = _new_bar()
        # A new stage gets a new task, so that its time left is its own.
        if not self._bar.task_ids or total != self._shown[1] or done < self._shown[0]:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(stage, total=total or None)
        self._bar.update(self._bar.task_ids[0], description=stage, completed=done)
        self._shown = done, total

    def end_progress(self) -> None:
        """Clear the bar, so that results can be printed."""
        if self._bar is not None:
            self._bar.stop()
        self._bar, self._since = None, time.monotonic()


def _new_bar() -> Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.start()
    return bar
