import csv
import io
import json
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import pebls
from pebls.cli.app import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of large public datasets, which the project may not redistribute."""
    folder = Path(os.environ.get("PEBLS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public datasets: point PEBLS_DATA at their folder")
    return folder


@pytest.fixture
def store(tmp_path):
    return pebls.open_store(tmp_path / "pebls.db")


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """`cli("train tax -k 3")` runs a command in an empty folder; it must exit with `code`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PEBLS_DB", raising=False)

    def call(line, *more, code=0, stdin=""):
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
        )
        result = Result(run([*shlex.split(line), *map(str, more)]), *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return call
