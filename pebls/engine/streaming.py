"""Work on an endless stream of items: in order, and with few of them in memory."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from pebls.engine.spreading import Item, Result, Shared, active_cluster
from pebls.engine.threads import Progress, thread_count, threads

Ticket = TypeVar("Ticket")

QUICK = 3.0
"""Work is quick if it takes less than so many times as long as all else that an item needs."""
_QUICK_IN_A_ROW = 3


def in_order(
    start: Callable[[Item], Ticket],
    finish: Callable[[Ticket], Result],
    items: Iterable[Item],
    slots: Callable[[], int],
) -> Generator[Result, None, None]:
    """Finish each item in turn, having started enough later ones to keep all `slots` busy."""
    pending: deque[Ticket] = deque()
    for item in items:
        pending.append(start(item))
        while len(pending) > 2 * slots():
            yield finish(pending.popleft())
    while pending:
        yield finish(pending.popleft())


def on_one_thread(work: Callable[[Shared, Item], Result], shared: Shared, item: Item) -> Result:
    """Items run side by side already, so threads within one would only crowd the cores."""
    with threads(1):
        return work(shared, item)


def map_stream(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
) -> Generator[Result, None, None]:
    """Yield `work(shared, item)` in order, from the cluster in force or else from threads."""
    if cluster := active_cluster():
        yield from cluster.map(work, shared, items)
        return
    count = thread_count()
    pool = ThreadPoolExecutor(count)
    try:
        yield from in_order(
            lambda item: pool.submit(on_one_thread, work, shared, item),
            lambda future: future.result(),
            items,
            lambda: count,
        )
    finally:
        pool.shutdown(cancel_futures=True)


def map_overlapping(
    work: Callable[[Item, Progress], Result],
    items: Iterable[Item],
    progress: Progress,
    *,
    ahead: bool,
) -> Generator[Result, None, None]:
    """Yield `work(item, progress)` in order. If items may be fetched `ahead`, work that proves
    quick moves to the background, so that no core idles while this thread reads and writes.

    An error in fetching comes after the results of all earlier items, as it would in a loop.
    Work in the background does not call `progress`.
    """
    items, quick, end = iter(items), 0, time.perf_counter()
    for item in items:
        start = time.perf_counter()
        result = work(item, progress)
        between, end = start - end, time.perf_counter()
        quick = quick + 1 if end - start < QUICK * between else 0
        yield result
        if ahead and quick >= _QUICK_IN_A_ROW and thread_count() > 1 and not active_cluster():
            break
    else:
        return
    yield from _in_background(work, items, thread_count() // 2)


def _in_background(
    work: Callable[[Item, Progress], Result], items: Iterator[Item], threads_each: int
) -> Generator[Result, None, None]:
    pool, stopped = ThreadPoolExecutor(2), Event()

    def check(stage: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError

    def run(item: Item) -> Result:
        with threads(threads_each):
            return work(item, check)

    def started() -> Iterator[Future[Result]]:
        try:
            yield from (pool.submit(run, item) for item in items)
        except Exception as error:
            failure: Future[Result] = Future()
            failure.set_exception(error)
            yield failure

    try:
        yield from in_order(lambda future: future, Future.result, started(), lambda: 1)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
