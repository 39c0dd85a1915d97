"""Slow calls on a thread, so that the screen stays live, and the notes that they log."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from textual.css.query import NoMatches
from textual.widget import Widget

from pebls import workbench as wb
from pebls.errors import Cancelled
from pebls.tui.words import problem, safe

T = TypeVar("T")

_gathered: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@dataclass
class _Call:
    work: Callable[[wb.Progress], Any]
    then: Callable[[Any], object]
    failed: Callable[[Exception], object]
    stopped: bool = False
    status: tuple[str, int, int] = ("Working", 0, 0)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.stopped:
            raise Cancelled("Cancelled; nothing was changed.")
        self.status = stage, done, total


class Background:
    """Runs one call at a time for a widget. A newer call stops the older and discards its result.

    So holding a key down never piles up threads, and an old answer never replaces a new one.
    """

    def __init__(self, owner: Widget) -> None:
        self._owner = owner
        self._latest: _Call | None = None
        self.busy = False

    def run(
        self,
        work: Callable[[wb.Progress], T],
        then: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Call `work(progress)` on a thread, then `then` or `failed` on the screen's own."""
        self.drop()
        self._latest = _Call(work, then, failed or self._toast)
        if not self.busy:
            self.busy = True
            self._owner.run_worker(self._drain())

    def cancel(self) -> None:
        """Ask the call to stop. It still reports how it ended, as it may be too late to stop."""
        if self._latest:
            self._latest.stopped = True

    def drop(self) -> None:
        """Stop the call and hear no more of it."""
        self.cancel()
        self._latest = None

    @property
    def status(self) -> tuple[str, int, int] | None:
        """The stage, units done and total that the running call last reported."""
        return self._latest.status if self._latest else None

    def _toast(self, error: Exception) -> None:
        self._owner.notify(problem(error), severity="error", timeout=10, markup=False)

    async def _drain(self) -> None:
        try:
            while call := self._latest:
                try:
                    outcome, report = await asyncio.to_thread(call.work, call.progress), call.then
                except Exception as error:  # whatever a job does wrong, the screen goes on
                    outcome, report = error, call.failed
                if call is self._latest and self._owner.is_running:
                    self._latest = None
                    # A widget that is closing loses its parts before it stops running.
                    with suppress(NoMatches):
                        report(outcome)
                elif call is self._latest:
                    break
        finally:
            self.drop()
            self.busy = False


class _Notes(logging.Handler):
    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        note, gathered = safe(record.getMessage()), _gathered.get()
        if gathered is None or record.levelno < logging.WARNING:
            self._show(note)
        elif note not in gathered:
            gathered.append(note)


@contextmanager
def showing_notes(show: Callable[[str], object]) -> Iterator[None]:
    """Send the workbench's notes to `show` alone: on stderr they would tear the screen."""
    log = logging.getLogger("pebls")
    handlers, level, propagate = log.handlers, log.level, log.propagate
    log.handlers, log.propagate = [_Notes(show)], False
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.handlers, log.propagate = handlers, propagate
        log.setLevel(level)


@contextmanager
def gathering_notes() -> Iterator[list[str]]:
    """Collect this thread's warnings, for a pane that shows them in place rather than as toasts."""
    notes: list[str] = []
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)
