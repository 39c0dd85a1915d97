"""Work on an endless stream of items: in order, and with few of them in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pebls.engine.spreading import Item, Result, Shared, active_cluster
from pebls.engine.threads import thread_count, threads

Ticket = TypeVar("Ticket")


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
