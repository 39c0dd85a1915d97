from contextlib import contextmanager
from unittest import mock

import pytest

from pebls.engine.search import searcher


@contextmanager
def _search_path(name):
    with mock.patch.object(searcher, "worth_compiling", return_value=name != "all-pairs"):
        yield


@pytest.fixture(scope="session")
def search_path():
    """`with search_path(name)` makes the engine search that way, whatever the job's size."""
    return _search_path


@pytest.fixture(params=["all-pairs", "scan"])
def each_path(request):
    with _search_path(request.param):
        yield request.param
