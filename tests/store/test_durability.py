"""Real processes, killed, starved of disk and racing each other."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from samples import random_rows

import pebls

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses fork, signals and limits")

KILLS = int(os.environ.get("PEBLS_KILLS", "8"))
JOBS = {
    "import": "import more.csv --name base --replace",
    "train": "train base --replace --exemplar-weights off --smoothing 1",
    "learn": "learn base more.csv",
    "upgrade": "models",
}

# Loads the program once, then runs each line of input in a child, so that many tries are cheap.
LAUNCHER = """
import contextlib, os, resource, signal, sys
from pathlib import Path
import later_revision, pebls.workbench.teaching, pebls.formats.dataset, pebls.formats.queries
from pebls.cli.app import run

signal.signal(signal.SIGINT, signal.default_int_handler)
for line in sys.stdin:
    limit, *words = line.split()
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), -1))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        later = later_revision.with_later_revision(Path(os.environ["SCRATCH"]))
        try:
            with later if words == ["models"] else contextlib.nullcontext():
                os._exit(run(words))
        except KeyboardInterrupt:
            os._exit(130)
        finally:
            os._exit(99)
    print(child, flush=True)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    print("ended", flush=True)
    sys.stdin.readline()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


class Launcher:
    def __init__(self, process):
        self.process = process

    def run(self, line, *, sign=None, delay=0.0, limit=-1):
        """Run on a fresh copy of the store. The signal comes `delay` after it starts to write."""
        Path("pebls.db-journal").unlink(missing_ok=True)
        shutil.copy("start.db", "pebls.db")
        print(limit, line, file=self.process.stdin, flush=True)
        child = int(self.process.stdout.readline())
        deadline = time.monotonic() + 30
        while (
            not Path("pebls.db-journal").exists()
            and sign is not None
            and time.monotonic() < deadline
        ):
            time.sleep(0.0002)
        started = time.monotonic()
        if sign:
            time.sleep(delay)
            os.kill(child, sign)
        self.process.stdout.readline()
        self.writing_time = time.monotonic() - started
        print(file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


def write_table(name, seed, size):
    rows, labels = random_rows(seed, size, [4, 5, 6, 7, 150])
    lines = [",".join([*row, label]) for row, label in zip(rows, labels, strict=True)]
    Path(name).write_text("\n".join(["a,b,c,d,e,class", *lines]))


def environment(tmp_path):
    return os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "SCRATCH": str(tmp_path),
        "OPENBLAS_NUM_THREADS": "1",
    }


@pytest.fixture
def launcher(cli, tmp_path):
    write_table("base.csv", 0, 3000)
    write_table("more.csv", 1, 4000)
    cli("import base.csv --db start.db")
    cli("train base --db start.db")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHER], text=True, env=environment(tmp_path), **pipes
    ) as process:
        yield Launcher(process)


def state(path="pebls.db"):
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        names = (
            "alembic_version",
            "record",
            "exemplar",
            "value_count",
            "value_difference",
            "packed_exemplar",
            "packed_record",
        )
        return hash(tuple(tuple(connection.execute(f"SELECT * FROM {name}")) for name in names))


@pytest.mark.parametrize("job", JOBS)
def test_a_kill_or_ctrl_c_leaves_the_state_before_or_after(launcher, job):
    assert launcher.run(JOBS[job], sign=0) == 0
    before, after, span = state("start.db"), state(), launcher.writing_time
    assert before != after
    rng, seen = random.Random(0), []
    for attempt in range(KILLS):
        sign = signal.SIGINT if attempt % 2 == 1 else signal.SIGKILL
        code = launcher.run(JOBS[job], sign=sign, delay=rng.uniform(0, span) * (attempt > 0))
        assert code in (0, 130, -signal.SIGKILL)
        seen.append(state())
        assert seen[-1] in ((after,) if code == 0 else (before, after))
    assert before in seen


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk_leaves_the_state_before(launcher, job):
    size = Path("start.db").stat().st_size
    for limit in (3000, size // 3):
        assert launcher.run(JOBS[job], limit=limit) == 1
        assert state() == state("start.db")
    assert not list(Path().glob("*.partial"))


LEARNER = """
import sys, pebls
store = pebls.open_store()
for turn in range(3):
    model = pebls.load_model(store, "tax")
    pebls.learn(model, pebls.parse_record(model, f"No,v{sys.argv[1]}-{turn},Yes", "Yes,Single,No"))
"""


def test_eight_processes_learn_at_once_while_others_read(cli):
    cli("import --example tax")
    cli("train tax")
    learners = [
        subprocess.Popen([sys.executable, "-c", LEARNER, str(n)], stderr=subprocess.PIPE)
        for n in range(8)
    ]
    while any(learner.poll() is None for learner in learners):
        cli("classify tax --record No,Single")
        cli("backup live.db --replace")
        cli("check --db live.db")
    assert [(each.returncode, each.communicate()[1]) for each in learners] == [(0, b"")] * 8
    [totals] = cli(
        "sql 'SELECT count(*) AS n, sum(predictions) AS uses FROM exemplar_weights'"
    ).rows()
    assert totals == {"n": "58", "uses": str(58 + 57)}
    assert cli("sql 'SELECT sum(count) AS n FROM value_counts'").rows() == [{"n": "116"}]
    cli("check")


def test_two_processes_may_create_the_store_at_once(cli):
    command = [sys.executable, "-m", "pebls", "import", "--example", "tax", "--name"]
    racers = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert len(cli("datasets").rows()) == 2


def test_a_lock_that_outlasts_the_wait_is_named(store):
    pebls.import_example(store, "tax")
    with closing(sqlite3.connect(store.path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(pebls.StoreError, match="kept it locked"):
            pebls.datasets(pebls.open_store(store.path, wait=0))


def test_a_cancelled_job_stores_nothing(store):
    def cancel_at_the_last_moment(stage, done, total):
        if stage == "Storing" and done:
            raise pebls.Cancelled

    pebls.import_example(store, "tax")
    model, before = pebls.train(store, "tax"), store.path.read_bytes()
    jobs = [
        lambda progress: pebls.train(store, "tax", replace=True, progress=progress),
        lambda progress: pebls.forget(model, [1], progress=progress),
        lambda progress: pebls.evaluate(model, folds=2, progress=progress),
    ]
    for job in jobs:
        with pytest.raises(pebls.Cancelled):
            job(cancel_at_the_last_moment)
        assert store.path.read_bytes() == before


def test_a_read_only_store_can_be_browsed_and_classified_with(cli, monkeypatch):
    cli("import --example tax")
    cli("train tax")
    # File permissions mean nothing to root; this is the mode that SQLite falls back to.
    monkeypatch.setattr(
        pebls.Store,
        "connect",
        lambda _: sqlite3.connect("file:pebls.db?mode=ro", uri=True, isolation_level=None),
    )
    for line in ("exemplars tax", "tables tax", "classify tax --record No,Single", "models"):
        assert cli(line).rows()
    assert "not stored" in cli("evaluate tax --folds 2").err
    assert "read-only" in cli("learn tax --record No,Single,No", code=1).err
