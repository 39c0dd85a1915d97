"""What `pebls scan` says, what it refuses, and how it resumes."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import pebls
from pebls.engine.scanning import Scanner


@pytest.fixture
def scanned_chunks(monkeypatch):
    chunks, scan = [], Scanner.scan
    monkeypatch.setattr(Scanner, "scan", lambda *given: chunks.append(given[1]) or scan(*given))
    return chunks


def assert_refused(result, cause):
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert cause in result.err


def test_the_summary_gives_the_share_flagged_and_ways_to_narrow(command, model, planted):
    summary = pebls.scan(model, planted.path, merge=False)
    said = command("scan", "sites", planted.path, "--no-merge").err
    assert f"of {summary.scored:,} windows ({summary.share_flagged * 100:.3g}%) as site" in said
    assert f"--min-score {min(summary.cutoffs)} keeps {max(summary.cutoffs.values())}" in said
    assert "Left out 1 of 3 records" in said
    assert command("scan", "sites", planted.path, "--quiet").err == ""


def test_explain_opens_a_hit(command, planted):
    name = command("scan", "sites", planted.path, "--strand", "-", "--top", 1).out.split()[3]
    result = command("explain", "sites", planted.path, "--at", name, "--format", "json")
    explained = json.loads(result.out)
    explained = explained[0] if isinstance(explained, list) else explained
    assert (explained["id"], explained["predicted"]) == ("chr1:1394-1413:-", "site")


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("chr1:699-719:+", "from BED, whose starts count from 0; places count from 1, so give"),
        ("chr1:0-19", "such as chr1:1-20"),
        ("chr1:5-9:-", "such as chr1:5-24:-"),
        ("chr1", "is no place"),
        ("chr1:2982-3001:+", "chr1 ends at 3,000"),
        ("chr2:882-901:+", "chr2 ends at 900"),
        ("Chr2:1-20:+", "no record named 'Chr2'; use one such as chr2"),
    ],
)
def test_a_bad_place(command, planted, place, cause):
    assert_refused(command("explain", "sites", planted.path, "--at", place), cause)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--class promoter", "no class 'promoter'; use one of 'background', 'site'"),
        ("--min-confidence 90", "from 0 to 1"),
        ("--min-confidence nan", "from 0 to 1"),
        ("--min-score 300", "BED shows scores times 1000"),
        ("--top 0", "use 1 or more"),
        ("--step 0", "--step is 0"),
        ("--strand up", "give both, + or -"),
        ("--region chrX", "no record named 'chrX'"),
        ("--region chr1:0-50", "runs from 1 to 3,000"),
        ("--region chr1:90-50", "runs from 1 to 3,000"),
        ("--region chr1:50", "is no range"),
        ("--region chr1:1-19", "no region is as long as"),
        ("-o hits.bam", "its ending names no format"),
        ("-o hits.bed.gz", "drop the .gz"),
        ("-o hits.bed.gz --format bed", "drop the .gz"),
        ("-o nowhere/hits.bed", "folder does not exist"),
    ],
)
def test_bad_options_stop_it_first(command, planted, scanned_chunks, tmp_path, options, cause):
    assert_refused(command("scan", "sites", planted.path, *options.split()), cause)
    assert (scanned_chunks, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line that starts with >"),
        ("@read\n" + "ACGT" * 9 + "\n+\n", "g.fa:2: a sequence before the first >"),
        (">a\n" + "ACGT\n" * 900 + "MKLE\n", "g.fa:902: 'L' is no letter"),
        (">a 1\nACGT\n>a 2\nACGT\n", "g.fa:3: a second record is named 'a'"),
        (">\nACGT\n", "g.fa:1: the record has no usable name"),
        (">a\x1b[2J\nACGT\n", "no usable name"),
        (">a\nACGT\n", "no record is as long as the model's window of 20"),
    ],
    ids=range(7),
)
def test_a_bad_genome_stops_it_first(command, scanned_chunks, tmp_path, text, cause):
    (tmp_path / "g.fa").write_text(text)
    assert_refused(command("scan", "sites", "g.fa"), cause)
    assert scanned_chunks == []


@pytest.mark.parametrize(
    ("data", "labels", "cause"),
    [
        ([[1.0], [2.0]], ["a", "b"], "is for a table"),
        (["ACGTACGT", "ACGTA"], ["aabbaabb", "aabba"], "labels every position"),
        (["ACGT", "AAAA"], ["a", "a"], "knows only 'a'"),
        (["ACGT", "AAAA"], ["a", "b"], "with --class: one of 'a', 'b'"),
    ],
)
def test_the_model_is_checked_before_the_genome(command, store, data, labels, cause):
    pebls.import_records(store, data, labels, name="unfit", replace=True)
    pebls.train(store, "unfit", replace=True)
    assert_refused(command("scan", "unfit", "absent.fa"), cause)


def test_no_file_is_overwritten(command, planted, scanned_chunks, tmp_path):
    words = "scan", "sites", planted.path, "--region", "chr1", "-o"
    (tmp_path / "old.bed").write_text("mine")
    assert_refused(command(*words, "old.bed"), "pass --replace")
    assert_refused(command(*words, planted.path, "--format", "bed", "--replace"), "an input")
    (tmp_path / "a.bed.unfinished").write_text("my notes")
    with closing(sqlite3.connect(tmp_path / "b.bed.unfinished")) as database:
        database.execute("CREATE TABLE chunk (mine)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert_refused(command(*words, "a.bed", "--replace"), "is in the way")
    assert_refused(command(*words, "b.bed", "--replace"), "is in the way")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert scanned_chunks == []


def interrupt(model, genome, path, at="Scanning", **options):
    def progress(stage, done, total):
        if stage == at and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pebls.scan(model, genome, path, progress=progress, **options)


@pytest.mark.parametrize("stage", ["Scanning", "Writing"])
@pytest.mark.parametrize(("name", "top"), [("h.bed", None), ("h.gff3", 9), ("h.bedgraph", None)])
def test_an_interrupted_scan_resumes(model, planted, scanned_chunks, tmp_path, name, top, stage):
    path = tmp_path / name
    whole, text = pebls.scan(model, planted.path, path, top=top), path.read_bytes()
    n_chunks = len(scanned_chunks)
    path.unlink()
    interrupt(model, planted.path, path, stage, top=top)
    assert [each.name for each in tmp_path.iterdir()] == [f"{name}.unfinished"]
    scanned_chunks.clear()
    assert pebls.scan(model, planted.path, path, top=top) == whole
    assert len(scanned_chunks) <= n_chunks / 2
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (text, [path])


KILLED = """
import os, sys, pebls
from pebls.engine.scanning import Scanner
Scanner.chunk_letters = 700
model = pebls.load_model(pebls.open_store(sys.argv[1]), "sites")
pebls.scan(model, sys.argv[2], "h.bed", progress=lambda _, done, of: done > of / 2 and os._exit(9))
"""


def test_a_killed_scan_resumes(command, store, planted, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, store.path, planted.path]).returncode == 9
    assert "Resuming" in command("scan", "sites", planted.path, "-o", "h.bed").err
    assert (tmp_path / "h.bed").read_text() == command("scan", "sites", planted.path).out
    assert [path.name for path in tmp_path.iterdir()] == ["h.bed"]


def test_only_the_same_scan_resumes(store, model, planted, dna, tmp_path):
    path, other = tmp_path / "h.bed", pebls.train(store, "sites", name="k3", k=3)
    edited = dna.write(tmp_path / "g.fa", planted.records | {"tiny": "ACGA"})
    interrupt(model, planted.path, path)
    for given, options in [
        ((other, planted.path), {}),
        ((model, edited), {}),
        ((model, planted.path), {"min_score": 0.1}),
        ((model, planted.path), {"regions": "chr1"}),
    ]:
        with pytest.raises(pebls.ConflictError, match="another model, genome or options"):
            pebls.scan(*given, path, **options)
    afresh = pebls.scan(other, planted.path, path, replace=True)
    assert afresh.flagged == pebls.scan(other, planted.path).flagged


def test_two_scans_cannot_share_an_output(model, planted, tmp_path):
    def start_another(stage, done, total):
        if done:
            pebls.scan(model, planted.path, tmp_path / "h.bed")

    with pytest.raises(pebls.ConflictError, match="another scan is writing it"):
        pebls.scan(model, planted.path, tmp_path / "h.bed", progress=start_another)


def test_the_summary_speaks_of_merging_only_if_it_merged(command, planted):
    words = "scan", "sites", planted.path, "--class", "background", "--format", "bedgraph"
    assert "after merging overlaps" in command(*words, "--top", 3).err
    unmerged = command(*words, "--top", 3, "--no-merge").err
    assert "of the better strand at each place" in unmerged
    assert "merging" not in unmerged


@pytest.mark.parametrize("opening", ["", "N" * 10_000, "X" * 2000, "CCCTAA" * 500], ids=len)
def test_a_protein_model_refuses_dna_however_it_opens(tmp_path, dna, opening):
    rng, amino_acids = random.Random(4), "ACDEFGHIKLMNPQRSTVWY"
    store = pebls.open_store(tmp_path / "peptides.db")
    peptides = [dna.random(rng, 13, amino_acids) for _ in range(30)]
    pebls.import_records(store, peptides, ["site"] * 10 + ["other"] * 20, name="peptides")
    model = pebls.train(store, "peptides")
    genome = dna.write(tmp_path / "dna.fa", {"chr1": opening + dna.random(rng, 2000)})
    with pytest.raises(pebls.InputError, match="holds DNA"):
        pebls.scan(model, genome)
    protein = dna.write(
        tmp_path / "protein.fa", {"p": opening + dna.random(rng, 2000, amino_acids)}
    )
    assert pebls.scan(model, protein).scored >= 1988
