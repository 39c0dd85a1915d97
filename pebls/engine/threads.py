"""Chunked work on threads, and how long work reports its progress."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

from pebls.errors import SettingError

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with a stage, the units done and their total (0 if unknown). It may raise to cancel."""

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


def map_chunks(work: Callable[[slice], T], total: int, largest: int) -> Iterator[tuple[slice, T]]:
    """Apply `work` to even chunks of `range(total)`, none above `largest`, and yield in order."""
    workers = min(thread_count(), max(1, total // min(largest, 16)))
    chunks = even_chunks(total, -(-total // (largest * workers)) * workers)
    if workers == 1:
        yield from zip(chunks, map(work, chunks), strict=True)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        yield from zip(chunks, pool.map(work, chunks), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
