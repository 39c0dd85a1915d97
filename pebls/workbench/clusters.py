"""Running scans, searches and folds on a Dask cluster that is already up."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from pebls.engine.spreading import spread_over
from pebls.errors import SettingError


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Inside the block, `scan`, `classify`, `evaluate` and `tune` run on the workers of the
    scheduler at `address`, such as `tcp://127.0.0.1:8786`. The results are those of a local run.
    """
    if find_spec("distributed") is None:
        raise SettingError(
            "--scheduler needs Dask, which is not installed; install the extra, pebls[cluster]"
        )
    from pebls.workbench.dask_client import connected

    with connected(address) as workers, spread_over(workers):
        yield
