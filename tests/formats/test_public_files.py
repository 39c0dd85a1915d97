"""Real files, as their makers wrote them, against the counts listed beside them."""

import csv
import re
from collections import Counter
from importlib.resources import files as package_files

import pytest

from pebls.engine.records import Alphabet, Records, Schema, Shape
from pebls.formats.reading import read_dataset, read_queries
from pebls.read_options import ReadOptions

LABELS = {"credit.csv": "default", "mushrooms.csv": "type", "house-votes-84.data": "1"}
NO_DATASET = {"missing.arff", "nodata.arff", "test9.arff"}


def listed(folder, pattern):
    with (folder / "origins.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    found = [(folder / row["file"], re.match(pattern, row["contents"])) for row in rows]
    assert any(match for _, match in found)
    return [(path, match) for path, match in found if match and path.name not in NO_DATASET]


def read(path):
    return read_dataset([path], ReadOptions(label=LABELS.get(path.name))).records


def class_counts(text):
    return {label.strip("'."): int(n) for label, n in re.findall(r"(.+?) (\d+)(?:, |$)", text)}


def test_rows_and_classes(shared_data):
    for path, match in listed(shared_data, r"(\d+) rows, \d+ \w+(?:; ([^;]*))?"):
        records = read(path)
        assert len(records) == int(match[1]), path
        if expected := class_counts(match[2] or ""):
            assert Counter(records.labels) == expected, path


def test_residues_and_states(shared_data):
    for path, match in listed(shared_data, r"(?:\d+ chains, )?(\d+) residues; ([^;]*)"):
        records = read(path)
        assert sum(map(len, records.sequences)) == int(match[1]), path
        assert Counter("".join(records.labels)) == class_counts(match[2]), path


def test_fasta_records_and_lengths(shared_data):
    schema = Schema(Shape.PER_POSITION, alphabet=Alphabet.PROTEIN)
    for path, match in listed(shared_data, r"(\d+) records, length (\d+)-(\d+), (\d+) distinct"):
        found = Records.concatenate(
            read_queries([path], schema, ReadOptions(), note=print)
        ).sequences
        counts = len(found), min(map(len, found)), max(map(len, found)), len(set(found))
        assert counts == tuple(map(int, match.groups())), path


@pytest.mark.parametrize(
    ("training", "test", "count"),
    [
        ("formats/uci/adult.data", "formats/uci/adult-test.csv", 16281),
        ("formats/c45/hypo.data", "formats/c45/hypo.test", 1258),
        ("tables/dimin.train", "tables/dimin.test", 950),
        ("tables/connect4.train.csv", "tables/connect4.test.csv", 6756),
    ],
)
def test_a_test_file_fits_its_training_file(shared_data, training, test, count):
    dataset = read(shared_data / training)
    batches = read_queries([shared_data / test], dataset.schema, ReadOptions(), note=pytest.fail)
    labels = Records.concatenate(batches).labels
    assert (len(labels), set(labels)) == (count, set(dataset.labels))


@pytest.mark.parametrize("name", ["promoters", "splice"])
def test_the_uci_files_equal_the_examples(shared_data, name):
    uci, ours = (
        read(shared_data / f"dna/{name}.data"),
        read(package_files("pebls.data") / f"{name}.csv"),
    )
    pairs = [sorted(zip(r.sequences, r.labels, strict=True)) for r in (uci, ours)]
    assert pairs[0] == pairs[1]


def test_eight_states_reduce_to_the_published_three(shared_data):
    path = shared_data / "formats/csv/TS115_HHblits.csv"
    reduced = read_dataset([path], ReadOptions(label="dssp8", three_states=True)).records
    assert reduced.labels == read(path).labels
