"""Real schedulers and workers, each a process of its own on 127.0.0.1."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import weakref
from collections import Counter
from contextlib import closing
from itertools import count

import pytest

import pebls
from pebls.engine import classifier
from pebls.engine.spreading import active_cluster

distributed = pytest.importorskip("distributed")
from pebls.workbench import dask_client  # noqa: E402

# Even without its dashboard, Dask serves HTTP, and by default to every network.
LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("the cluster never got there")


class Processes:
    def __init__(self, folder):
        self.folder, self.workers, file = folder, [], folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        try:
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = distributed.Client(self.address, set_as_default=False, timeout=2)
        except BaseException:
            self.scheduler.kill()
            raise

    def start(self, *words):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *LOCAL],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
        )

    def fill(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = "--no-nanny", "--nthreads", "1", "--local-directory", self.folder
        while len(self.workers) < 2:
            self.workers.append(self.start("worker", self.address, *options))
        wait_until(lambda: len(self.client.nthreads()) == 2)

    def parcels(self):
        names = self.client.run(lambda dask_worker: list(dask_worker.plugins))
        return {name for each in names.values() for name in each if name.startswith("pebls")}

    def close(self):
        self.client.close()
        for process in *self.workers, self.scheduler:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with closing(Processes(tmp_path_factory.mktemp("cluster"))) as processes:
        yield processes


@pytest.fixture
def cluster(processes):
    processes.fill()
    return processes


@pytest.fixture
def workers(cluster):
    with pebls.cluster(cluster.address):
        yield active_cluster()


def without_stamps(text):
    """Each evaluation is stored as a new run, with its own number and times."""
    return re.sub(r'"(run|seconds|created_at)": .*', "", text)


def tasks_run(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "line",
    [
        "scan sites GENOME",
        "scan sites GENOME --format bedgraph",
        "classify sites q.fa --probabilities",
        "evaluate sites --test q.fa --as site --errors",
        "evaluate sites --folds 4 --format json",
        "evaluate sites --leave-one-out --errors",
    ],
)
def test_output_is_byte_for_byte_the_local_one(
    command, cluster, planted, dna, tmp_path, monkeypatch, line
):
    monkeypatch.setattr(classifier, "CLUSTER_CHUNK", 50)
    text = planted.records["chr2"]
    dna.write(tmp_path / "q.fa", {f"q{at}": text[at : at + 20] for at in range(300)})
    words = [planted.path if word == "GENOME" else word for word in line.split()]
    local, before = command(*words), tasks_run(cluster)
    remote = command(*words, "--scheduler", cluster.address)
    assert (remote.code, without_stamps(remote.out)) == (0, without_stamps(local.out))
    assert local.out
    assert tasks_run(cluster) > before
    loaded = cluster.client.run(lambda: "pebls.store" in sys.modules)
    assert not any(loaded.values())


def test_tuning_chooses_as_it_does_locally(cluster, store):
    pebls.import_records(store, [[n % 3, n % 5] for n in range(24)], list("aab" * 8), name="few")
    local, before = pebls.tune(store, "few", name="here"), tasks_run(cluster)
    with pebls.cluster(cluster.address):
        remote = pebls.tune(store, "few", name="there")
    assert pebls.trials(remote.model) == pebls.trials(local.model) != []
    assert tasks_run(cluster) > before


def test_shared_goes_once_and_is_let_go(cluster, workers, tmp_path):
    log = tmp_path / "log"

    class Shared:
        def __getstate__(self):
            with log.open("a") as file:
                print("sent", file=file)
            return {"factor": 3}

        def __setstate__(self, state):
            self.__dict__.update(state)
            with log.open("a") as file:
                print(os.getpid(), file=file)

    def work(shared, item):
        time.sleep(0.02 * (item % 3))
        return shared.factor * item

    shared = Shared()
    for _ in range(2):
        assert list(workers.map(work, shared, range(12))) == list(range(0, 36, 3))
    pids = [str(worker.pid) for worker in cluster.workers]
    assert Counter(log.read_text().split()) == Counter(["sent", *pids])
    first, alive, plan = cluster.parcels(), weakref.ref(shared), (1, 2)
    del shared
    assert alive() is None
    assert list(workers.map(lambda plan, at: plan[at], plan, [1, 0])) == [2, 1]
    second = cluster.parcels()
    assert list(workers.map(lambda plan, at: plan[at], plan, [0])) == [1]
    assert cluster.parcels() == second
    assert (len(second), first & second) == (1, set())


def test_few_items_are_in_flight(workers):
    items = count()
    results = workers.map(lambda _, item: item, None, items)
    assert [next(results) for _ in range(10)] == list(range(10))
    assert 10 < next(items) <= 10 + 4


def test_leaving_clears_the_cluster(cluster, model, planted):
    with pebls.cluster(cluster.address):
        pebls.scan(model, planted.path)
        assert cluster.parcels()
    wait_until(lambda: not cluster.parcels())
    held = cluster.client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.worker_plugins, *dask_scheduler.plugins]
    )
    assert not [name for name in held if name.startswith("pebls")]


def test_an_error_on_a_worker_is_one_line(command, cluster, monkeypatch):
    def refuse(plan, fold, progress):
        raise pebls.InputError(f"refused in process {os.getpid()}")

    monkeypatch.setattr("pebls.engine.evaluation._judge_fold", refuse)
    result = command("evaluate", "sites", "--folds", 3, "--scheduler", cluster.address)
    assert result.code == 1
    assert result.err in [f"pebls: refused in process {each.pid}\n" for each in cluster.workers]


@pytest.mark.parametrize("n_killed", [1, 2])
def test_killed_workers_change_nothing(cluster, model, planted, chunk_size, tmp_path, n_killed):
    chunk_size(150)
    victims = cluster.workers[:n_killed]

    def kill_midway(stage, done, total):
        if stage == "Scanning" and done > total / 3 and victims:
            while victims:
                victims[-1].kill()
                victims.pop().wait()
            if n_killed == 2:
                cluster.fill()

    pebls.scan(model, planted.path, tmp_path / "local.bed")
    with pebls.cluster(cluster.address):
        pebls.scan(model, planted.path, tmp_path / "remote.bed", progress=kill_midway)
    assert not victims
    assert (tmp_path / "remote.bed").read_bytes() == (tmp_path / "local.bed").read_bytes()


def test_a_scheduler_without_workers_and_then_gone(model, planted, tmp_path, monkeypatch, caplog):
    for name in "WORKER_SECONDS", "POLL_SECONDS":
        monkeypatch.setattr(dask_client, name, 0.1)
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 1)
    with closing(Processes(tmp_path)) as alone, pebls.cluster(alone.address):
        alone.client.close()
        with pytest.raises(pebls.PeblsError, match="no worker came"):
            pebls.scan(model, planted.path)
        assert "has no worker; waiting" in caplog.text
        alone.scheduler.kill()
        alone.scheduler.wait()
        with pytest.raises(pebls.PeblsError, match="connection was lost"):
            pebls.scan(model, planted.path)


def test_an_unreachable_scheduler(command, planted, monkeypatch):
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 0.3)
    with socket.socket() as released:
        released.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{released.getsockname()[1]}"
    result = command("scan", "sites", planted.path, "--scheduler", address)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert f"--scheduler {address}: no Dask scheduler answers there" in result.err


def test_a_port_that_is_no_scheduler(command, cluster, planted, monkeypatch):
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address in f"127.0.0.1:{silent.getsockname()[1]}", min(cluster.client.nthreads()):
            result = command("scan", "sites", planted.path, "--scheduler", address)
            assert (result.code, result.err.count("\n")) == (1, 1)
            assert "no Dask scheduler answers there" in result.err


@pytest.mark.parametrize("address", [" ", "127.0.0.1:port"])
def test_a_malformed_address(command, planted, address):
    result = command("scan", "sites", planted.path, "--scheduler", address)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "such as tcp://127.0.0.1:8786" in result.err


def test_without_dask(command, planted, processes, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = command("scan", "sites", planted.path, "--scheduler", processes.address)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "pebls[cluster]" in result.err
