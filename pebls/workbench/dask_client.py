"""A Dask client behind the engine's `Cluster` protocol."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import pickle
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, Security, rpc

from pebls.engine.spreading import Item, Result, Shared
from pebls.engine.streaming import in_order
from pebls.errors import PeblsError, SettingError
from pebls.workbench.dask_remote import Parcel, Sweeper, run

log = logging.getLogger("pebls")

CONNECT_SECONDS = 4.0
POLL_SECONDS = 1.0
WORKER_SECONDS = 120.0
"""How long a job waits on a cluster that has no worker."""


@dataclass
class _Sent:
    """A parcel on the workers. `owner` gives its object while that lives. A tuple cannot be
    watched in that way, so it is known by `digest` and kept until something else is sent."""

    name: str
    owner: Callable[[], object]
    digest: bytes
    users: int = 0


class DaskCluster:
    def __init__(self, client: Client, address: str, prefix: str) -> None:
        self._client, self._address, self._prefix = client, address, prefix
        self._sent: list[_Sent] = []
        self._numbers = count()
        self._threads, self._counted_at = 0, -POLL_SECONDS

    def map(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        sent = self._deliver(shared)
        sent.users += 1
        try:
            # A future that is dropped is cancelled, so leaving early stops the rest.
            start = partial(self._start, sent.name, work)
            yield from in_order(start, self._finish, items, lambda: self._thread_count() or 1)
        finally:
            sent.users -= 1

    def _deliver(self, shared: object) -> _Sent:
        for sent in self._sent:
            if shared is not None and sent.owner() is shared:
                return sent
        pickled = cloudpickle.dumps(shared)
        try:
            owner, digest = weakref.ref(shared), b""
        except TypeError:
            owner, digest = lambda: None, hashlib.sha256(pickled).digest()  # type: ignore[assignment]
        if same := [sent for sent in self._sent if digest and sent.digest == digest]:
            return same[0]
        self._withdraw_unused()
        sent = _Sent(f"{self._prefix}-{next(self._numbers)}", owner, digest)
        with _explained(self._client, self._address):
            try:
                self._client.register_plugin(Parcel(pickled), sent.name)
            except OSError:
                # A worker died as the parcel went round. By now the scheduler knows.
                self._client.register_plugin(Parcel(pickled), sent.name)
        self._sent.append(sent)
        return sent

    def _withdraw_unused(self) -> None:
        for sent in [sent for sent in self._sent if not sent.users and sent.owner() is None]:
            self._sent.remove(sent)
            with _explained(self._client, self._address), suppress(OSError):
                self._client.unregister_worker_plugin(sent.name)

    def _thread_count(self) -> int:
        if time.monotonic() - self._counted_at >= POLL_SECONDS:
            with _explained(self._client, self._address):
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads

    def _start(self, parcel: str, work: Callable[..., Any], item: object) -> Future[bytes]:
        task = cloudpickle.dumps((work, item))
        with _explained(self._client, self._address), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # The earliest item goes first, also when it is run again after a worker's death.
            return self._client.submit(run, parcel, task, pure=False, priority=-next(self._numbers))

    def _finish(self, future: Future[bytes]) -> Any:
        deserted_since = None
        while True:
            with _explained(self._client, self._address), suppress(TimeoutError):
                return pickle.loads(future.result(POLL_SECONDS))
            if self._thread_count():
                deserted_since = None
            elif deserted_since is None:
                deserted_since = time.monotonic()
                log.warning(f"The scheduler at {self._address} has no worker; waiting for one.")
            elif time.monotonic() - deserted_since > WORKER_SECONDS:
                raise PeblsError(
                    f"--scheduler {self._address}: no worker came in {WORKER_SECONDS:g} seconds; "
                    f"start one with `dask worker {self._address}`"
                )


@contextmanager
def _explained(client: Client, address: str) -> Iterator[None]:
    """Turn what can go wrong with a cluster into one line. A worker's PeblsError is one already."""
    try:
        yield
    except KilledWorker:
        raise PeblsError(
            f"--scheduler {address}: one chunk brought down several workers; "
            "give them more memory, or fewer threads"
        ) from None
    except ImportError as error:
        raise PeblsError(
            f"--scheduler {address}: {error} on the cluster; "
            "install the same pebls and Dask for the scheduler and every worker"
        ) from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise PeblsError(
            f"--scheduler {address}: the connection was lost; check it, and run this again"
        ) from error


async def _greet(address: str) -> None:
    """`Client` would wait for ever on a port that accepts a connection and then says nothing."""
    security = Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_SECONDS), rpc(address, connection_args=security) as peer:
        if (await peer.identity())["type"] != "Scheduler":
            raise ConnectionError("this is another part of a cluster")


def _connect(address: str) -> Client:
    try:
        # A notebook's own thread has an event loop running already.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _greet(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise SettingError(
            f"--scheduler {address}: is no address; give one such as tcp://127.0.0.1:8786"
        ) from None
    except Exception as error:
        # Whatever else listens on the port answers in ways that Dask has no one error for.
        raise PeblsError(
            f"--scheduler {address}: no Dask scheduler answers there; "
            "start one with `dask scheduler`, and give the address that it prints"
        ) from error


@contextmanager
def connected(address: str) -> Iterator[DaskCluster]:
    if not address.strip():
        raise SettingError("--scheduler is empty; give an address such as tcp://127.0.0.1:8786")
    with ExitStack() as stack:
        # Dask logs tracebacks for troubles that it overcomes, and for those reported here.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        client = _connect(address.strip())
        stack.callback(_leave, client)
        sweeper = Sweeper(client.id)
        with _explained(client, address):
            client.register_plugin(sweeper)
        yield DaskCluster(client, address, sweeper.name)


def _leave(client: Client) -> None:
    with suppress(OSError):
        client.close()
