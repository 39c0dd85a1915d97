import io
import math
import threading

import pytest

import pebls
from pebls.engine import streaming
from pebls.engine.threads import silent, threads
from pebls.errors import InputError
from pebls.formats import queries
from pebls.workbench.classifying import classify_stream


@pytest.fixture(autouse=True)
def all_work_is_quick(monkeypatch):
    monkeypatch.setattr(streaming, "QUICK", math.inf)
    with threads(2):
        yield


def where(item, progress):
    return item, threading.current_thread() is threading.main_thread()


def test_results_come_in_order_from_few_items_and_before_a_late_error():
    fetched, results = [], []

    def items():
        for item in range(20):
            fetched.append(item)
            assert len(fetched) - len(results) <= 3
            yield item
        raise InputError("late")

    def use():
        for result in streaming.map_overlapping(where, items(), silent, ahead=True):
            results.append(result)

    with pytest.raises(InputError, match="late"):
        use()
    assert results == [(item, item < 3) for item in range(20)]


@pytest.mark.parametrize(
    ("jobs", "ahead", "quick"), [(1, True, 1e9), (2, False, 1e9), (2, True, 0)]
)
def test_one_job_pipes_and_slow_work_stay_in_this_thread(monkeypatch, jobs, ahead, quick):
    monkeypatch.setattr(streaming, "QUICK", quick)
    with threads(jobs):
        results = list(streaming.map_overlapping(where, range(9), silent, ahead=ahead))
    assert results == [(item, True) for item in range(9)]


def test_an_interrupt_stops_the_work_in_the_background():
    running, finished = threading.Event(), []

    def work(item, progress):
        if item == 3:
            running.set()
            for _ in range(1000):
                progress("Working", 0, 0)
                threading.Event().wait(0.005)
        finished.append(item)

    def items():
        yield from range(4)
        running.wait(5)
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        list(streaming.map_overlapping(work, items(), silent, ahead=True))
    assert (finished, threading.active_count()) == ([0, 1, 2], before)


def test_a_streamed_file_gives_the_rows_of_a_single_call(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_RECORDS", 7)
    store = pebls.open_store(tmp_path / "pebls.db")
    records = pebls.import_example(store, "promoters").records
    model = pebls.train(store, "promoters")
    pebls.export(store, records, path := tmp_path / "queries.csv")
    classify_stream(model, path, probabilities=True).write(streamed := io.StringIO())
    pebls.classify(model, records, probabilities=True).rows().write(whole := io.StringIO())
    assert streamed.getvalue() == whole.getvalue()
