"""Bounds may be loose, but must never hide a neighbour, however awkward the numbers."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest

from pebls.engine.search import grid_sweep, routes, scan
from pebls.engine.threads import threads
from pebls.engine.training import train
from pebls.formats.arrays import from_python
from pebls.settings import Settings


def with_gaps(points, random):
    points[random.random(points.shape) < 0.2 / points.shape[1]] = np.nan
    return points


def far_queries_beside_gaps(points, random):
    points[-60:] *= 30
    return with_gaps(points, random)


SHAPES = {
    "normal": lambda points, _: points,
    "heavy tails": lambda points, _: np.exp(4 * points),
    "a few far out": lambda points, random: points * random.choice([1] * 30 + [1e4], (900, 1)),
    "a far cluster": lambda points, random: points + random.choice([0] * 8 + [15, 40], (900, 1)),
    "tight clusters": lambda points, random: 1e-5 * points + points[random.integers(0, 5, 900)],
    "whole numbers": lambda points, _: points.round(),
    "mostly zero": lambda points, _: np.where(points > 2.5, points, 0),
    "corners": lambda points, _: np.sign(points),
    "offset": lambda points, _: 1e12 + points,
    "huge": lambda points, _: 1e140 * points,
    "tiny": lambda points, _: 1e-200 * points,
    "gaps": with_gaps,
    "far queries beside gaps": far_queries_beside_gaps,
}


def answers(points, settings):
    records = from_python(points[:-120], np.arange(len(points) - 120) % 3)
    model = train(records, settings)
    queries = model.encode(from_python(points[-125:], schema=records.schema))
    return model.exemplars.matrix(), model.classifier.nearest_exemplars(queries, settings)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("width", "power", "k"), [(1, 1, 1), (3, 2, 20), (45, 1, 17), (40, 2, 2)])
def test_the_grid_finds_what_all_pairs_do(search_path, shape, width, power, k):
    random = np.random.default_rng(width)
    points = SHAPES[shape](random.normal(size=(900, width)), random)
    settings = Settings(power=power, k=k, scale="none" if k < 20 else "minmax")
    with search_path("all-pairs"):
        expected = answers(points, settings)
    with (
        search_path("scan"),
        mock.patch.object(grid_sweep, "sweep", wraps=grid_sweep.sweep) as swept,
    ):
        np.testing.assert_equal(answers(points, settings), expected)
    assert swept.called


@pytest.mark.parametrize("power", [2, 3])
def test_a_guess_that_proves_too_low_loses_no_neighbour(search_path, power):
    points = np.random.default_rng(0).normal(size=(900, 5))
    settings = Settings(power=power, k=30, exemplar_weights="off")
    with search_path("all-pairs"):
        expected = answers(points, settings)

    def rash(n_exemplars, k):
        route = routes.certain(n_exemplars, k)
        route.ranks[:3] = 1, 7, 12
        return route

    with search_path("scan"), mock.patch.object(routes, "guessing", side_effect=rash) as guess:
        np.testing.assert_equal(answers(points, settings), expected)
    assert guess.called


def misses_and_scans(search_path, points, queries):
    """How many pairs the grid lets through in vain, and how many queries the scan takes."""
    records = from_python(points, np.arange(len(points)) % 3)
    model = train(records, Settings(power=2, scale="none", exemplar_weights="off"))
    encoded, misses, sweep = (
        model.encode(from_python(queries, schema=records.schema)),
        [],
        grid_sweep.sweep,
    )
    with search_path("all-pairs"):
        expected = model.classify(encoded).distance
    with (
        search_path("scan"),
        threads(1),
        mock.patch.object(grid_sweep, "sweep", lambda *a: misses.append(sweep(*a)) or misses[-1]),
        mock.patch.object(scan, "sweep", wraps=scan.sweep) as scanned,
    ):
        assert model.classify(encoded).distance.tolist() == expected.tolist()
    return sum(misses) / len(queries), sum(len(c.args[1].limits) for c in scanned.call_args_list)


def test_the_scan_takes_only_the_queries_that_the_grid_cannot_bound(search_path):
    points = np.random.default_rng(0).normal(size=(5400, 16))
    points[-30:, 0], points[-60:-30, 1] = np.nan, 999
    misses, scanned = misses_and_scans(search_path, points[:5000], points[5000:])
    assert (misses < 100, scanned) == (True, 60)


def test_the_scan_takes_over_where_one_feature_dwarfs_the_rest(search_path):
    points = np.random.default_rng(0).normal(size=(5400, 16))
    points[:, 0] = np.arange(5400) % 3 * 1e6
    misses, scanned = misses_and_scans(search_path, points[:5000], points[5000:])
    assert (misses < 100, scanned) == (True, 400)


@pytest.mark.parametrize("power", [2, 3])
def test_memory_does_not_grow_with_hits_times_features(search_path, power):
    points = np.random.default_rng(0).normal(size=(600, 300))
    records = from_python(points, np.arange(600) % 3)
    model = train(records, Settings(power=power, k=100, exemplar_weights="off"))
    queries = model.encode(records)[:200]
    with search_path("tree"):
        model.classify(queries[:1])
        tracemalloc.start()
        model.classify(queries)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 200 * 100 * 300 * 8 / 2
