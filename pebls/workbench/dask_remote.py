"""What runs on a Dask cluster's own processes. Nothing here leads to the store.

Everything travels as pickled bytes, in which Dask looks for no tasks or keys of its own.
"""

import asyncio
import pickle
from contextlib import suppress
from functools import cached_property
from typing import Any

from distributed import Scheduler, SchedulerPlugin, WorkerPlugin, get_worker

from pebls.engine.streaming import on_one_thread
from pebls.errors import SettingError
from pebls.version import __version__


class Parcel(WorkerPlugin):
    """What all items of a job share. Dask hands a plugin once to each worker, even a later one."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled, self.version = pickled, __version__

    @cached_property
    def contents(self) -> Any:
        if self.version != __version__:
            raise SettingError(
                f"a worker has pebls {__version__} and this machine {self.version}; "
                "install the same version on all"
            )
        return pickle.loads(self.pickled)


def run(parcel: str, task: bytes) -> bytes:
    plugin = get_worker().plugins[parcel]
    assert isinstance(plugin, Parcel)
    work, item = pickle.loads(task)
    return pickle.dumps(on_one_thread(work, plugin.contents, item), pickle.HIGHEST_PROTOCOL)


class Sweeper(SchedulerPlugin):
    """Clears away a client's parcels when it leaves, however that happens."""

    def __init__(self, client: str) -> None:
        self.client, self.name = client, f"pebls-{client}"

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            # The event loop holds its tasks only weakly.
            self._sweeping = asyncio.create_task(self._sweep(scheduler))

    async def _sweep(self, scheduler: Scheduler) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(self.name)]:
            with suppress(OSError):
                await scheduler.unregister_worker_plugin(None, name)
        scheduler.remove_plugin(self.name)
