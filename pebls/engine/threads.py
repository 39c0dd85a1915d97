"""Chunked work on threads, and how long work reports its progress."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from pebls.errors import SettingError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with a stage, the units done and their total (0 if unknown). It may raise to cancel."""

THREAD_NS = 7e5
"""Less work than this does not pay for another thread."""

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def silent(stage: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def part_of(progress: Progress, stage: str, before: float, size: float, total: int) -> Progress:
    """Report a step's own progress as `size` units of a larger job, after `before` units."""

    def report(_: str, done: int, of: int) -> None:
        progress(stage, round(before + size * done / max(of, 1)), total)

    return report


@contextmanager
def threads(jobs: int | None) -> Iterator[None]:
    """Search with `jobs` threads inside the block. None means one for each core."""
    if jobs is not None and jobs < 1:
        raise SettingError(f"--jobs is {jobs}; use 1 or more")
    token = _limit.set(jobs)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    # A batch scheduler grants fewer cores than the machine has, and only the affinity shows it.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or cores or 1


def even_chunks(total: int, count: int) -> list[slice]:
    edges = [total * i // max(count, 1) for i in range(count + 1)]
    return [slice(a, b) for a, b in pairwise(edges) if a < b]


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Kept, as starting a thread takes as long as many a search. A forked process needs its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(count, "pebls")


def map_chunks(
    work: Callable[[slice], T], total: int, each_ns: float, largest: int
) -> Iterator[tuple[slice, T]]:
    """Apply `work` to even chunks of `range(total)`, and yield them in order.

    No chunk is above `largest`. An item should take about `each_ns` nanoseconds.
    """
    workers = min(
        thread_count(), max(1, min(total // min(largest, 16), int(total * each_ns / THREAD_NS)))
    )
    chunks = even_chunks(total, -(-total // (largest * workers)) * workers)
    if workers == 1:
        yield from zip(chunks, map(work, chunks), strict=True)
        return
    pool = _helpers(thread_count() - 1, os.getpid())
    futures = [pool.submit(work, chunk) for chunk in chunks[1:]]
    try:
        yield chunks[0], work(chunks[0])
        untried, ours = iter(enumerate(futures, 1)), {}
        for number, future in enumerate(futures, 1):
            # Rather than wait for a helper, take over a chunk that none has started.
            while not future.done() and (other := next(untried, None)):
                if other[1].cancel():
                    ours[other[0]] = work(chunks[other[0]])
            yield chunks[number], ours.pop(number) if number in ours else future.result()
    finally:
        for future in [future for future in futures if not future.cancel()]:
            future.exception()


@contextmanager
def background(size: int, threads_each: int) -> Iterator[Callable[..., Future[Any]]]:
    """Gives `start(work, item)`, which runs `work(item, progress)` on one of `size` threads.

    Leaving the block stops the work at its next report of progress, and waits for that.
    """
    from concurrent.futures import CancelledError, ThreadPoolExecutor

    pool, left = ThreadPoolExecutor(size), False

    def stop_if_left(stage: str, done: int, total: int) -> None:
        if left:
            raise CancelledError

    def run(work: Callable[[Any, Progress], Any], item: object) -> Any:
        with threads(threads_each):
            return work(item, stop_if_left)

    try:
        yield lambda work, item: pool.submit(run, work, item)
    finally:
        left = True
        pool.shutdown(cancel_futures=True)
