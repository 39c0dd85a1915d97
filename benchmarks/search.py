"""Queries a second through `pebls.classify`, beside the fastest peer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import peers
from measuring import print_table, quickest, require, seconds_of, times
from workloads import queries_for, size_of, trained

import pebls
from pebls.engine import training
from pebls.engine.search.all_pairs import cost_sums

# TiMBL halves value differences but not numeric ones; this weighting asks it the same question.
ADULT = {
    "feature_weights": dict.fromkeys(
        ("age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"), 2
    )
}
# scikit-learn goes first: once faiss has loaded its own threads, scikit-learn runs at half speed.
CONTESTS = (
    ("4 numbers", {"power": 2}, [partial(peers.scikit_learn, most=20_000)]),
    ("12 numbers", {"power": 2}, [partial(peers.scikit_learn, most=8000)]),
    ("64 numbers", {"power": 2}, [partial(peers.scikit_learn, most=4000)]),
    ("64 numbers", {"power": 1}, [partial(peers.scikit_learn, most=1000)]),
    ("784 numbers", {"power": 2}, [partial(peers.scikit_learn, most=3000)]),
    ("784 numbers", {"power": 1}, [partial(peers.scikit_learn, most=200)]),
    ("proteins", {}, [partial(peers.faiss_flat, most=600)]),
    ("human promoters", {}, [partial(peers.faiss_flat, most=6000)]),
    ("NETtalk", {}, [peers.timbl]),
    ("connect-4", {}, [peers.timbl]),
    ("adult", ADULT, [partial(peers.timbl, most=1500), partial(peers.faiss_flat, most=17_000)]),
    ("dimin", {}, [peers.timbl, partial(peers.faiss_flat, most=1000)]),
    ("Qian-Sejnowski", {}, [partial(peers.faiss_flat, most=4000)]),
)
VARIANTS = {
    "weights on": {"exemplar_weights": "used-correct"},
    "k = 50": {"k": 50},
    "power 2": {"power": 2},
    "gain ratio": {"feature_weights": "gain-ratio"},
    "overlap": {"metric": "overlap"},
    "Jeffrey": {"metric": "jeffrey"},
}


def _check_against_all_pairs(
    model: pebls.Model, queries: pebls.Records, found: pebls.Predictions
) -> None:
    engine = model.engine
    sample = engine.space.points(engine.encode(queries)[:12])
    scores = (
        cost_sums(engine.space, sample, engine.space.points(engine.metric.instances))
        * engine.exemplars.weight
    )
    nearest = scores.min(axis=1) ** (1 / model.settings.power)
    require(
        np.allclose(found.verdicts.distance[:12], nearest, rtol=1e-12),
        f"{model.name}: not the all-pairs distances",
    )


def rate(model: pebls.Model, queries: pebls.Records) -> tuple[float, float, pebls.Predictions]:
    """Queries a second on a model's first call, which builds what it needs, and at best after."""
    pebls.classify(pebls.load_model(model.store, model.name), queries)  # loads the compiled loops
    fresh, found = pebls.load_model(model.store, model.name), []
    first = seconds_of(lambda: found.append(pebls.classify(fresh, queries)))
    best = quickest(lambda: pebls.classify(fresh, queries).predicted)
    _check_against_all_pairs(fresh, queries, found[0])
    count = len(found[0].verdicts.classes)
    return count / first, count / best, found[0]


def _contests(only: str) -> Iterator[tuple[object, ...]]:
    for name, settings, rivals in (each for each in CONTESTS if only in each[0]):
        model = trained(name, **settings)
        queries = queries_for(model)
        first, ours, found = rate(model, queries)
        theirs = [rival(model, queries) for rival in rivals]
        encoded = model.engine.encode(queries)
        sizes = map(len, model.engine.metric.encoder.vocabularies.values())
        # TiMBL puts an unseen value at the greatest distance, so those queries are left out.
        seen = np.all([np.ones(len(encoded), bool), *map(np.less, encoded.codes, sizes)], axis=0)
        for each in theirs:
            same = np.isclose(
                found.verdicts.distance[: len(each.distances)], each.distances, rtol=1e-4, atol=1e-5
            )
            require(
                same[seen[: len(same)]].all(),
                f"{name}: {np.sum(~same)} nearest distances are not {each.peer}'s",
            )
        best = max(theirs, key=lambda each: each.rate)
        work = size_of(model) + {2: ", Euclidean", 1: ", Manhattan"}.get(settings.get("power"), "")
        yield work, first, ours, best.peer, best.rate, times(ours / best.rate)


def search(only: str = "") -> None:
    print_table(
        ("work", "first call", "pebls", "fastest peer", "its rate", "ratio"), _contests(only)
    )


def _variants(only: str) -> Iterator[list[object]]:
    for name in (name for name in ("proteins", "human promoters", "connect-4") if only in name):
        model = trained(name)
        queries = queries_for(model)
        queries = queries.take(range(150)) if name == "proteins" else queries
        plain = rate(model, queries)[1]
        costs = [
            plain / rate(trained(name, **settings), queries)[1] for settings in VARIANTS.values()
        ]
        yield [name, *map(times, costs)]


def variants(only: str = "") -> None:
    """Each variant's time over the plain search's."""
    print_table(("data", *VARIANTS), _variants(only))


def _threads(only: str) -> Iterator[list[object]]:
    names = ("proteins", "human promoters", "NETtalk", "connect-4", "adult", "4 numbers")
    for name in (name for name in names if only in name):
        model = trained(name)
        few = queries_for(model)
        few = few.take(range(30)) if name == "proteins" else few
        row: list[object] = [name]
        for queries in (few, pebls.Records.concatenate([few] * 10)):
            _, both, found = rate(model, queries)
            with pebls.threads(1):
                alone = rate(model, queries)[1]
            row += [len(found.verdicts.classes), times(both / alone)]
        yield row


def threads(only: str = "") -> None:
    """What a second thread gains on a call, and on one ten times as large."""
    print_table(("data", *("queries", "2 threads over 1") * 2), _threads(only))


def _training(only: str) -> Iterator[tuple[object, ...]]:
    names = ("proteins", "human promoters", "NETtalk", "connect-4", "4 numbers", "784 numbers")
    for name in (name for name in names if only in name):
        model = trained(name)
        size, plain = model.exemplar_count, rate(model, queries_for(model))[1]
        weighted = replace(model.settings, exemplar_weights="used-correct")
        training.train(model.engine.records.take(range(2000)), weighted)  # loads the compiled loops
        seconds = seconds_of(partial(training.train, model.engine.records, weighted))
        yield size_of(model), seconds, size / 2 / plain, times(seconds / (size / 2 / plain))


def weights(only: str = "") -> None:
    """Training with exemplar weights, beside classifying as many pairs."""
    print_table(("data", "training, s", "searching n^2/2 pairs, s", "ratio"), _training(only))
