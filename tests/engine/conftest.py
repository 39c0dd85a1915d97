from contextlib import contextmanager
from unittest import mock

import pytest

from pebls.engine.search import choosing, searcher


@contextmanager
def _search_path(name):
    def choose(chooser, n_queries, sample, k):
        return chooser.tree if name == "tree" and chooser.tree_fits else None, 1e5

    with (
        mock.patch.object(searcher, "worth_compiling", return_value=name != "all-pairs"),
        mock.patch.object(choosing.Chooser, "choose", choose),
    ):
        yield


@pytest.fixture(scope="session")
def search_path():
    """`with search_path(name)` makes the engine search that way, whatever the job's size."""
    return _search_path


@pytest.fixture(params=["all-pairs", "scan", "tree"])
def each_path(request):
    with _search_path(request.param):
        yield request.param
