import random
from types import SimpleNamespace

import pytest

import pebls
from pebls.cli.app import run
from pebls.engine.scanning import Scanner

WIDTH = 20
CHUNK = 700
MOTIF = "TTGACAGCTATAATGCCGAC"


def random_text(rng, length, letters="ACGT"):
    return "".join(rng.choices(letters, k=length))


def other_strand(text):
    partners = dict(zip("ACGTNRY", "TGCANYR", strict=True))
    return "".join(partners[letter] for letter in reversed(text))


def write_fasta(path, records, wrap=60):
    lines = []
    for name, text in records.items():
        lines += [f">{name} a note", *(text[at : at + wrap] for at in range(0, len(text), wrap))]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def dna():
    """Plain helpers for sequences, written apart from those of pebls."""
    return SimpleNamespace(random=random_text, other_strand=other_strand, write=write_fasta)


@pytest.fixture(scope="session")
def sites():
    rng = random.Random(1)
    return [
        "".join(rng.choice("ACGT") if rng.random() < 0.45 else letter for letter in MOTIF)
        for _ in range(30)
    ]


@pytest.fixture(scope="session")
def store(tmp_path_factory, sites):
    store, rng = pebls.open_store(tmp_path_factory.mktemp("store") / "pebls.db"), random.Random(2)
    background = [random_text(rng, WIDTH) for _ in range(90)]
    # Copies make one exemplar stand for several among the k nearest.
    sequences = sites + sites[:3] + background + background[:5]
    pebls.import_records(store, sequences, ["site"] * 33 + ["background"] * 95, name="sites")
    return store


@pytest.fixture(scope="session")
def model(store):
    return pebls.train(store, "sites")


@pytest.fixture(scope="session")
def planted(tmp_path_factory, sites):
    """A genome with training sites at both ends of records and across the ends of chunks."""
    rng = random.Random(3)
    records = {"chr1": random_text(rng, 3000), "tiny": "ACGT", "chr2": random_text(rng, 900)}
    records["chr1"] = records["chr1"][:1800] + "N" * 200 + "RY" + records["chr1"][2002:]
    places = [
        ("chr1", 0, "+"),
        ("chr1", CHUNK - 1, "+"),
        ("chr1", 2 * CHUNK - 7, "-"),
        ("chr1", 3 * CHUNK, "+"),
        ("chr1", 3000 - WIDTH, "-"),
        ("chr2", 0, "-"),
        ("chr2", 900 - WIDTH, "+"),
    ]
    for (name, start, strand), site in zip(places, sites, strict=False):
        text, letters = records[name], site if strand == "+" else other_strand(site)
        records[name] = text[:start] + letters + text[start + WIDTH :]
    path = write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", records)
    return SimpleNamespace(path=path, records=records, places=places)


@pytest.fixture(autouse=True)
def chunk_size(monkeypatch):
    """Small chunks, so that small genomes have many. Call it to pick another size."""

    def choose(letters):
        monkeypatch.setattr(Scanner, "chunk_letters", letters)

    choose(CHUNK)
    return choose


@pytest.fixture
def command(store, model, capsys, monkeypatch, tmp_path):
    """Run `pebls` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        code = run([*map(str, words), "--db", str(store.path)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return call
