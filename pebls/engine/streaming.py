"""Work on an endless stream of items: in order, and with few of them in memory."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pebls.engine.spreading import Item, Result, Shared, active_cluster
from pebls.engine.threads import Progress, background, thread_count, threads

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
    with background(2, thread_count() // 2) as submit:
        futures = _with_failure_last(submit(work, item) for item in items)
        yield from in_order(lambda future: future, Future.result, futures, lambda: 1)


def _with_failure_last(futures: Iterator[Future[Result]]) -> Iterator[Future[Result]]:
    try:
        yield from futures
    except Exception as error:
        failure: Future[Result] = Future()
        failure.set_exception(error)
        yield failure
