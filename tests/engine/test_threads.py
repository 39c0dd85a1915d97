import multiprocessing
import threading

import pytest

from pebls.engine.threads import map_chunks, threads

SLOW = 1e9


def squares(total=1000):
    return [
        square
        for _, part in map_chunks(lambda c: [n * n for n in range(total)[c]], total, SLOW, 7)
        for square in part
    ]


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_chunks_come_back_whole_and_in_order(jobs):
    with threads(jobs):
        assert squares() == [n * n for n in range(1000)]


@pytest.mark.parametrize("jobs", [2, 4])
def test_as_many_threads_work_as_were_asked_for(jobs):
    meeting = threading.Barrier(jobs, timeout=20)

    def work(_):
        meeting.wait()
        return threading.get_ident()

    with threads(jobs):
        assert len({thread for _, thread in map_chunks(work, 1000, SLOW, 1000)}) == jobs


def test_quick_work_stays_on_the_calling_thread():
    with threads(4):
        found = list(map_chunks(lambda _: threading.get_ident(), 1000, 1.0, 1000))
    assert found == [(slice(0, 1000), threading.get_ident())]


def test_no_work_outlives_a_failure():
    started, finished = [], []

    def work(chunk):
        if chunk.start == 0:
            raise KeyError
        started.append(chunk.start)
        threading.Event().wait(0.05)
        finished.append(chunk.start)

    with threads(3), pytest.raises(KeyError):
        list(map_chunks(work, 3000, SLOW, 10))
    assert sorted(started) == sorted(finished)
    assert len(started) < 100


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_threads_of_its_own():
    test_as_many_threads_work_as_were_asked_for(2)
    child = multiprocessing.get_context("fork").Process(
        target=test_as_many_threads_work_as_were_asked_for, args=[2]
    )
    child.start()
    child.join(40)
    assert child.exitcode == 0
