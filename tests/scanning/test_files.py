"""Genomes as people save them, and tracks as other programs read them."""

import gzip
import io
import json
import random
import shutil
import subprocess
import sys
import tracemalloc
from itertools import pairwise
from urllib.parse import unquote

import pytest

import pebls
from pebls.formats import genome, source

TWINS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: b"".join(
        gzip.compress(part.encode()) for part in (text[:999], text[999:])
    ),
    "soft-masked": lambda text: text.lower().encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "one line a record": lambda text: (
        text.replace("\n", "").replace("note", "note\n").replace(">", "\n>").encode()
    ),
    "joined without line feeds": lambda text: text.replace("\n>", ">").rstrip().encode(),
    "blank lines and spaces": lambda text: text.replace("\n", " \n\n").replace(">", "> ").encode(),
    "comments": lambda text: ("My genome\n" + text.replace("note", "#1\n; a > b")).encode(),
    "rna": lambda text: text.replace("T", "U").encode(),
}


@pytest.fixture
def hits(model, planted):
    return pebls.scan(model, planted.path).hits


def read_in_blocks_of(monkeypatch, size):
    monkeypatch.setattr(source, "BLOCK_SIZE", size)
    monkeypatch.setattr(genome, "BLOCK_SIZE", size)


@pytest.mark.parametrize("twin", TWINS)
def test_a_file_as_people_save_it_gives_the_same(model, planted, hits, tmp_path, monkeypatch, twin):
    path = tmp_path / "twin.fa"
    path.write_bytes(TWINS[twin](planted.path.read_text()))
    assert pebls.scan(model, path).hits == hits
    read_in_blocks_of(monkeypatch, 64)
    assert pebls.scan(model, path).hits == hits


def test_text_may_be_cut_anywhere(model, tmp_path, monkeypatch):
    text = ">a one\nAC\n;x\nGT\n\n>b\n>c\nTT>d\nG!"
    (tmp_path / "g.fa").write_text(text)
    for cut in range(len(text)):
        parts = [text[:cut], text[cut : cut + 1], text[cut + 1 :]]
        monkeypatch.setattr(source.Source, "decoded", lambda _, parts=parts: iter(parts))
        with genome.open_genome(tmp_path / "g.fa", model.schema) as opened:
            reader = genome.Reader(opened)
            assert (reader.read("a", 1, 4), reader.read("c", 0, 2)) == ("CGT", "TT")
            with pytest.raises(pebls.InputError, match=r"g\.fa:9: '!'"):
                opened.survey()


def test_standard_input(command, planted, monkeypatch):
    packed = io.BytesIO(gzip.compress(planted.path.read_bytes()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(packed))
    piped = command("scan", "sites", "-")
    assert piped.out == command("scan", "sites", planted.path).out != ""


def test_memory_does_not_grow_with_a_line(model, dna, tmp_path, monkeypatch, chunk_size):
    read_in_blocks_of(monkeypatch, 10_000)
    chunk_size(10_000)
    unit, peaks = dna.random(random.Random(5), 10_000), []
    for copies in 20, 20, 200:
        path = dna.write(tmp_path / "g.fa", {"chr": unit * copies}, wrap=10**9)
        tracemalloc.start()
        with pebls.threads(1):
            pebls.scan(model, path, tmp_path / "hits.bed", step=500, replace=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000


def table(text):
    return [line.split("\t") for line in text.splitlines()]


def test_bed(command, planted, hits, tmp_path):
    assert command("scan", "sites", planted.path, "--class", "site", "-o", "hits.bed").code == 0
    assert table((tmp_path / "hits.bed").read_text()) == [
        [h.record, str(h.start), str(h.end), h.name, str(round(h.score * 1e6) // 1000), h.strand]
        for h in hits
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["hits.bed"]


def test_gff3_counts_from_one(command, planted, hits, tmp_path):
    command("scan", "sites", planted.path, "-o", "hits.gff3")
    [head], *rows = table((tmp_path / "hits.gff3").read_text())
    assert head == "##gff-version 3"
    assert rows == [
        [
            *(h.record, "pebls", "sequence_feature", str(h.start + 1), str(h.end)),
            *(f"{h.score:.6f}", h.strand, ".", f"ID={h.name};Name=site;confidence=1.000000"),
        ]
        for h in hits
    ]


def test_odd_names_stay_text(command, model, sites, dna, tmp_path):
    name = "=é;x=1,%:5-9"
    path = dna.write(tmp_path / "g.fa", {name: sites[0]})
    words = "scan", "sites", path, "--strand", "+", "--region", name, "--format"
    row = table(command(*words, "gff3").out)[1]
    attributes = dict(pair.split("=") for pair in row[8].split(";"))
    assert (unquote(row[0]), unquote(attributes["ID"])) == (name, f"{name}:1-20:+")
    assert json.loads(command(*words, "json").out)[0]["record"] == name
    assert command(*words, "csv").out.splitlines()[1].startswith("\"'=")
    assert pebls.scan_window(model, path, f"{name}:1-20:+").sequences == sites[:1]


@pytest.mark.parametrize(
    "options", [[], ["--step", 7], ["--step", 50], ["--min-score", 0, "--no-merge"], ["--top", 9]]
)
def test_a_bedgraph_is_sorted_and_never_overlaps(command, planted, options):
    rows = table(command("scan", "sites", planted.path, "--format", "bedgraph", *options).out)
    assert len(rows) >= 9
    assert all(0 <= int(row[1]) < int(row[2]) <= len(planted.records[row[0]]) for row in rows)
    assert all(a[0] < b[0] or int(a[2]) <= int(b[1]) for a, b in pairwise(rows))
    assert int(rows[0][1]) <= 9 < int(rows[0][2])
    assert rows[0][3] == "1.000000"


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
@pytest.mark.parametrize("ending", ["bed", "gff3"])
def test_bedtools_returns_the_windows_that_were_scored(command, model, planted, hits, ending):
    shutil.copy(planted.path, "g.fa")
    command("scan", "sites", "g.fa", "-o", f"hits.{ending}")
    words = ["bedtools", "getfasta", "-s", "-tab", "-fi", "g.fa", "-bed", f"hits.{ending}"]
    rows = table(subprocess.run(words, capture_output=True, text=True, check=True).stdout)
    windows = [window for _, window in rows]
    assert windows == [pebls.scan_window(model, "g.fa", hit.name).sequences[0] for hit in hits]
    assert set(pebls.classify(model, pebls.records(model, windows)).predicted) == {"site"}
    assert pebls.scan_window(model, "g.fa", rows[-1][0]).ids == [hits[-1].name]
