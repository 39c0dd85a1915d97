"""Figures worked out by hand, published, or given by TiMBL."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from samples import random_rows

import pebls

STARS = [(4700, 1.5e30), (11000, 3.5e30), (46000, 7.5e31), (12000, 5.0e31)]
STARS += [(20000, 7.0e29), (13000, 2.0e30), (8500, 8.5e29), (34000, 1.5e31)]
STAR_CLASSES = ["light", "light", "heavy", "heavy", "light", "light", "light", "heavy"]

needs_timbl = pytest.mark.skipif(
    not shutil.which("timbl"), reason="needs TiMBL: apt-get install timbl"
)


def test_tax_value_differences(store):
    pebls.import_example(store, "tax")
    pebls.train(store, "tax")
    rows = pebls.sql(store, "SELECT value_a, value_b, distance FROM value_differences")
    found = {(a, b): distance for a, b, distance in rows}
    expected = {("Single", "Married"): 1, ("Single", "Divorced"): 0, ("Married", "Divorced"): 1}
    for (a, b), distance in (expected | {("Yes", "No"): 6 / 7}).items():
        assert found[a, b] == found[b, a] == pytest.approx(distance)


@pytest.mark.parametrize(("power", "correct"), [(1, 96), (2, 100)])
def test_promoters_leaving_one_out(store, power, correct):
    pebls.import_example(store, "promoters")
    model = pebls.train(store, "promoters", exemplar_weights="off", power=power)
    scores = pebls.evaluate(model, leave_one_out=True).scores
    assert (scores.correct, scores.total) == (correct, 106)


@pytest.mark.parametrize(
    ("scale", "temperatures", "weights"),
    [
        ("minmax", [0, 0.1525, 0.7094], [0.0108, 0.0377, 0.1925]),
        ("zscore", [-0.9802, -0.5375, 1.0786], [-0.6029, -0.5322, -0.1260]),
    ],
)
def test_stars(store, scale, temperatures, weights):
    pebls.import_records(store, np.array(STARS), STAR_CLASSES, name="stars")
    model = pebls.train(store, "stars", scale=scale, exemplar_weights="off", shuffle=False, power=2)
    for f, (summary, expected) in enumerate(
        zip(pebls.feature_summaries(model), [temperatures, weights], strict=True)
    ):
        scaled = [(STARS[star][f] - summary.centre) * summary.factor for star in (0, 1, 7)]
        assert scaled == pytest.approx(expected, abs=5e-5)
    euclidean = np.hypot(temperatures[2] - temperatures[0], weights[2] - weights[0])
    assert pebls.distance(model, 1, 8).distance == pytest.approx(euclidean, abs=2e-4)


def timbl_distances(folder, rows, labels, queries, *options):
    (folder / "train").write_text(
        "".join(f"{','.join(r)},{c}\n" for r, c in zip(rows, labels, strict=True))
    )
    (folder / "test").write_text("".join(f"{','.join(row)},{labels[0]}\n" for row in queries))
    command = ["timbl", "-f", "train", "-t", "test", "-o", "out", "-k1", "+vdi", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return [float(re.split(r"\s+", line)[-1]) for line in (folder / "out").read_text().splitlines()]


@needs_timbl
@pytest.mark.parametrize(
    ("options", "settings", "factor"),
    [
        ("-mM -w0", {}, 2),
        ("-mM -w1", {"feature_weights": "gain-ratio"}, 2),
        ("-mO -w2", {"metric": "overlap", "feature_weights": "info-gain"}, 1),
        ("-mO -w3", {"metric": "overlap", "feature_weights": "chi-square"}, 1),
        ("-mO -w4", {"metric": "overlap", "feature_weights": "shared-variance"}, 1),
        ("-mJ -w0", {"metric": "jeffrey"}, 2),
        ("-mS -w0", {"metric": "jensen-shannon"}, 1),
    ],
)
def test_nearest_distances_agree_with_timbl(store, tmp_path, options, settings, factor):
    rows, labels = random_rows(4, 700, [3, 4, 5, 6, 7, 8, 4, 4])
    pebls.import_records(store, rows[:600], labels[:600], name="d")
    model = pebls.train(store, "d", exemplar_weights="off", **settings)
    ours = pebls.classify(model, pebls.records(model, rows[600:])).distance
    theirs = timbl_distances(tmp_path, rows[:600], labels[:600], rows[600:], *options.split())
    assert ours.max() > 0
    assert ours == pytest.approx(factor * np.array(theirs), rel=1e-5, abs=1e-6)


@needs_timbl
def test_splice_distances_agree_with_timbl(store, tmp_path):
    records = pebls.import_example(store, "splice").records
    texts, labels = records.sequences[100:], records.labels[100:]
    queries = [text for text in records.sequences[:100] if set(text) <= set("ACGT")]
    pebls.import_records(store, texts, labels, name="d")
    model = pebls.train(store, "d", exemplar_weights="off")
    theirs = timbl_distances(tmp_path, texts, labels, queries, "-mM", "-w0")
    assert pebls.classify(model, pebls.records(model, queries)).distance == pytest.approx(
        2 * np.array(theirs), abs=1e-5
    )
