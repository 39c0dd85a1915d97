"""Every search path must do what the slow, obvious reference does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import Reference, windows
from samples import cases, random_rows, sequences, table

from pebls.engine.threads import threads
from pebls.engine.training import forget, learn, train
from pebls.settings import Settings


def counts_of(model):
    return np.stack([model.exemplars.predictions, model.exemplars.correct], axis=1).tolist()


def assert_same_answers(model, encoded, reference, queries):
    verdicts = model.classify(encoded)
    nearest = model.classifier.nearest_exemplars(encoded, model.settings)
    for q, row in enumerate(queries):
        label, confidence, distance = reference.classify(row)
        assert model.classes.values[verdicts.classes[q]] == label
        assert verdicts.confidence[q] == pytest.approx(confidence)
        assert verdicts.distance[q] == pytest.approx(distance, abs=1e-12)
        exemplars, scores = nearest[q]
        found = dict(zip(exemplars.tolist(), scores ** (1 / model.settings.power), strict=True))
        assert found == pytest.approx(reference.neighbours(row), abs=1e-12)


@given(cases())
def test_counts_neighbours_and_votes(each_path, case):
    rows, labels, queries, settings = case
    model, reference = train(table(rows, labels), settings), Reference(rows, labels, settings)
    assert counts_of(model) == reference.counts
    assert_same_answers(model, model.encode(table(queries)), reference, queries)


@given(cases(k=1), st.data())
def test_learning_carries_the_pass_on_under_the_new_tables(each_path, case, data):
    rows, labels, queries, settings = case
    cut = data.draw(st.integers(1, len(rows) - 1))
    first = train(table(rows[:cut], labels[:cut]), settings)
    before = counts_of(first)
    model = learn(first, table(rows[cut:], labels[cut:]))
    reference = Reference(rows, labels, settings, counts=before)
    assert counts_of(model) == reference.counts
    assert counts_of(first) == before
    assert_same_answers(model, model.encode(table(queries)), reference, queries)


@given(cases(k=1))
def test_forgetting_what_was_learned_restores_the_model(case):
    rows, labels, queries, settings = case
    model = train(table(rows, labels), settings)
    grown = learn(model, table(queries, ["new", *labels[:1] * (len(queries) - 1)]))
    back = forget(grown, np.arange(len(rows), len(grown.exemplars)))
    assert back.exemplars.matrix().tolist() == model.exemplars.matrix().tolist()
    assert back.classes == model.classes
    assert all(np.array_equal(back.metric.counts[f], n) for f, n in model.metric.counts.items())


@given(
    st.lists(st.text("ABé", min_size=1, max_size=9), min_size=2, max_size=5),
    st.sampled_from([1, 3, 7]),
    st.integers(1, 3),
    st.randoms(),
)
def test_windows_with_padding_kmers_and_context_positions(each_path, texts, width, kmer, random):
    states = ["H" + "".join(random.choice("HE?") for _ in text[1:]) for text in texts]
    settings = Settings(window=width, kmer=kmer, shuffle=False)
    model = train(sequences(texts, states, per_position=True), settings)
    everything = [window for text in texts for window in windows(text, width, kmer)]
    labelled = [pair for pair in zip(everything, "".join(states), strict=True) if pair[1] != "?"]
    reference = Reference(*zip(*labelled, strict=True), settings)
    assert counts_of(model) == reference.counts
    encoded = model.encode(sequences(["BAXA"], per_position=True))
    assert_same_answers(model, encoded, reference, windows("BAXA", width, kmer))


LARGE = {
    "dna": ([4] * 30, {}),
    "inherit": ([4] * 30, {"exemplar_weights": "inherit", "k": 40, "vote": "inverse"}),
    "many columns": ([9] * 90, {"power": 2, "k": 3}),
    "copies": ([2, 3, 4], {"k": 5}),
    "all tied": ([3000], {"metric": "overlap"}),
    "overlap": ([3] * 8, {"metric": "overlap", "exemplar_weights": "inherit"}),
    "wide": ([900, 100, 5], {"smoothing": 1, "k": 4, "vote": "linear"}),
    "numbers": (["fine"] * 3, {"power": 2, "k": 2}),
    "too many columns for bytes": ([9] * 410, {"k": 2}),
    "numbers and one symbol": ([5] + ["fine"] * 40, {"power": 2, "exemplar_weights": "inherit"}),
    "many numbers": (["fine"] * 85, {"scale": "zscore"}),
    "mixed": (["fine", "coarse", 5, 30, "coarse"], {"power": 3, "feature_weights": "gain-ratio"}),
}


@pytest.mark.parametrize("name", LARGE)
def test_compiled_paths_match_all_pairs_bit_for_bit_over_many_tiles(search_path, each_path, name):
    kinds, options = LARGE[name]
    rows, labels = random_rows(7, 3000, kinds)

    def run():
        model = train(table(rows[:2500], labels[:2500]), Settings(**options))
        verdicts = model.classify(model.encode(table(rows[2400:])), probabilities=True)
        return model.exemplars.matrix(), verdicts.classes, verdicts.distance, verdicts.probabilities

    with search_path("all-pairs"), threads(1):
        expected = run()
    with threads(3):
        for ours, theirs in zip(run(), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@given(cases(exemplar_weights="off"), st.randoms())
def test_row_order_column_order_and_batch_size_change_nothing(case, random):
    rows, labels, queries, settings = case
    model = train(table(rows, labels), settings)
    expected = model.classify(model.encode(table(queries)))
    order = random.sample(range(len(rows[0])), len(rows[0]))
    names = [f"f{f}" for f in order]
    moved = [[row[f] for f in order] for row in rows]
    other = train(table(moved, labels, names=names), replace(settings, shuffle=True, seed=5))
    for q, row in enumerate(queries):
        alone = other.classify(other.encode(table([[row[f] for f in order]], names=names)))
        assert alone.classes[0] == expected.classes[q]
        assert alone.distance[0] == pytest.approx(expected.distance[q], rel=1e-12)


def test_a_large_offset_does_not_hide_the_nearest_number(each_path):
    rows = [(1e9 + step * 1e-3, 7.5e31) for step in range(300)]
    settings = Settings(power=2, scale="none", exemplar_weights="off")
    model = train(table(rows, [str(step) for step in range(300)]), settings)
    verdicts = model.classify(model.encode(table([(1e9 + 0.1234, 7.5e31)])))
    assert model.classes.values[verdicts.classes[0]] == "123"


@pytest.mark.parametrize("kinds", [[4] * 24, [3] * 7, ["fine", "coarse", 6]])
@pytest.mark.parametrize("sort", [False, True])
def test_large_k_is_exact_even_where_a_sample_misleads(search_path, kinds, sort):
    rows, labels = random_rows(1, 12_200, kinds)
    training = sorted(rows[200:], key=str) if sort else rows[200:]
    settings = Settings(k=40, vote="inverse", exemplar_weights="off", shuffle=False)
    model = train(table(training, labels[200:]), settings)
    found = []
    for path in ("all-pairs", "scan", "tree"):
        with search_path(path):
            found.append(
                model.classifier.nearest_exemplars(model.encode(table(rows[:200])), settings)
            )
    np.testing.assert_equal(found[1], found[0])
    np.testing.assert_equal(found[2], found[0])


@pytest.mark.parametrize(("kinds", "wanted"), [(["fine"] * 4, True), ([4] * 60, False)])
def test_the_tree_is_chosen_only_where_it_skips_most_exemplars(kinds, wanted):
    rows, labels = random_rows(1, 30_000, kinds)
    model = train(table(rows, labels), Settings(exemplar_weights="off"))
    chooser = model.classifier.searcher._chooser
    queries = model.space.points(model.encode(table(random_rows(2, 48, kinds)[0])))
    assert chooser.choose(1, lambda _: queries, 1)[0] is None
    assert (chooser.choose(1_000_000, lambda _: queries, 1)[0] is not None) == wanted
