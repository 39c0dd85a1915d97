import csv
import io
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebls.engine.text import numerals
from pebls.errors import ConflictError, OutputError, SettingError
from pebls.formats import results
from pebls.formats.columns import Coded, Columns
from pebls.formats.results import format_of, output_file, write_rows

TEXT = st.text(st.sampled_from('ab1 \t\n\r",;%=+-@\\é{'), max_size=5)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
ROW = st.tuples(TEXT, st.integers(), FLOATS, st.none() | st.booleans() | TEXT | st.integers(0, 1))
BATCHES = st.lists(st.lists(ROW, max_size=6), max_size=3)
NAMES = ["a%s", 'b"', "c\t", "d"]


def written(format, columns, batches):
    stream = io.StringIO(newline="")
    assert write_rows(stream, format, columns, batches) == sum(map(len, batches))
    return stream.getvalue()


@given(BATCHES)
def test_json_is_exact(batches):
    objects = [dict(zip(NAMES, row, strict=True)) for batch in batches for row in batch]
    assert repr(json.loads(written("json", NAMES, batches))) == repr(objects)
    lines = written("jsonl", NAMES, batches).split("\n")[:-1]
    assert repr(list(map(json.loads, lines))) == repr(objects)


@given(BATCHES)
def test_tsv_is_exact(batches):
    header, *rows = csv.reader(io.StringIO(written("tsv", NAMES, batches), newline=""), "excel-tab")
    assert header == NAMES
    expected = [row[:3] for batch in batches for row in batch]
    assert [(text, int(whole), float(real)) for text, whole, real, _ in rows] == expected


def test_numbers_are_spelled_as_python_spells_them():
    random = np.random.default_rng(0)
    edges = np.array([float(f"1e{power}") for power in range(-12, 24)])
    numbers = np.concatenate(
        [
            np.frombuffer(random.bytes(80_000)),
            random.normal(size=20_000) * 10.0 ** random.integers(-6, 18, 20_000),
            *(edges, np.nextafter(edges, 0), -edges, 2.0 ** np.arange(-60, 60)),
            [0.0, -0.0, np.inf, np.nan],
        ]
    )
    assert numerals(numbers) == list(map(repr, numbers.tolist()))


@pytest.mark.parametrize("format", ["tsv", "csv", "json", "jsonl"])
@pytest.mark.parametrize("n_rows", [1, 2500])
def test_columns_are_written_as_their_rows_would_be_one_by_one(format, n_rows, monkeypatch):
    monkeypatch.setattr(results, "_ROWS_AT_ONCE", 700)
    random = np.random.default_rng(0)
    few = np.array([0.0, -0.0, 0.5, 1e-7, np.nan, np.inf])
    batch = Columns(
        [
            [f"r{row}" for row in range(n_rows)],
            Coded(["=a", None, 'b,"\n'], random.integers(3, size=n_rows)),
            random.integers(9, size=n_rows, dtype=np.int32),
            random.normal(size=n_rows),
            random.choice(few, (n_rows, 2)),
            random.normal(size=(3, n_rows)).T,
        ]
    )
    names = list("abcdefghi")
    assert written(format, names, [batch]) == written(format, names, [[row] for row in batch])


def test_special_values():
    rows = [[(float("nan"), None, True, b"\x01\xff", np.float64(0.1))]]
    assert written("tsv", list("abcde"), rows) == "a\tb\tc\td\te\n\t\ttrue\t01ff\t0.1\n"
    expected = {"a": None, "b": None, "c": True, "d": "01ff", "e": 0.1}
    assert json.loads(written("json", list("abcde"), rows)) == [expected]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "--HH", "="])
def test_csv_guards_formulas(text):
    rows = list(csv.reader(io.StringIO(written("csv", [text], [[(text,)]]))))
    assert rows == [[f"'{text}"]] * 2


def test_csv_leaves_numbers_and_lone_signs():
    rows = [[("+", "-", "-1.5e3", -2, -0.5, "a;=1")]]
    assert written("csv", list("abcdef"), rows).split("\n")[1] == '+,-,-1.5e3,-2,-0.5,"a;=1"'


def test_the_format_comes_from_the_ending():
    assert [format_of(name) for name in ("a.CSV", "a.b.jsonl")] == ["csv", "jsonl"]
    with pytest.raises(SettingError, match="--format"):
        format_of("a.xlsx")


def write(path, text="new", **options):
    with output_file(path, **options) as stream:
        stream.write(text)


def test_a_file_is_replaced_only_when_asked_and_keeps_its_mode(tmp_path):
    write(path := tmp_path / "out.tsv", "old")
    path.chmod(0o600)
    with pytest.raises(ConflictError, match="--replace"):
        write(path)
    assert path.read_text() == "old"
    write(path, replace=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_failure_leaves_things_as_they_were(tmp_path):
    def fail(path):
        with output_file(path, replace=True) as stream:
            stream.write("half")
            raise KeyboardInterrupt

    write(old := tmp_path / "old.tsv", "old")
    for path in (old, tmp_path / "new.tsv"):
        with pytest.raises(KeyboardInterrupt):
            fail(path)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_a_protected_file_is_refused_through_links(tmp_path):
    write(store := tmp_path / "pebls.db", "store")
    (tmp_path / "soft").symlink_to(store)
    (tmp_path / "hard").hardlink_to(store)
    for name in ("pebls.db", "soft", "hard"):
        with pytest.raises(ConflictError, match="the store or an input"):
            write(tmp_path / name, replace=True, protect=[store])
    assert store.read_text() == "store"


def test_devices_and_pipes_are_written_in_place(tmp_path):
    write(os.devnull)
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write, args=[pipe])
    writer.start()
    assert pipe.read_text() == "new"
    writer.join()
    assert pipe.is_fifo()


def test_dev_stdout_appends_to_what_the_shell_opened(tmp_path):
    program = (
        "from pebls.formats.results import *\nwith output_file('/dev/stdout') as s: s.write('b')"
    )
    write(log := tmp_path / "log", "a")
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-c", program], stdout=stream, check=True)
    assert log.read_text() == "ab"


def test_failures_of_the_system(tmp_path):
    for path, message in (
        (tmp_path / "no" / "a.tsv", "folder does not"),
        (tmp_path, "is a folder"),
    ):
        with pytest.raises(OutputError, match=message):
            write(path)
