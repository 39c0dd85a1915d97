import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import Reference
from samples import cases, random_rows, sequences, table
from scipy import stats
from sklearn import metrics

from pebls.engine import evaluation, scores
from pebls.engine.folds import assign_folds, map_folds
from pebls.engine.threads import threads
from pebls.engine.training import forget, train
from pebls.errors import SettingError
from pebls.settings import Settings


def predicted(outcomes):
    return [outcomes.classes.values[code] for code in outcomes.verdicts.classes]


def accuracy(outcomes):
    return np.mean(outcomes.actual == outcomes.verdicts.classes)


def assert_same(quick, slow):
    assert predicted(quick) == predicted(slow)
    for name in ("distance", "confidence", "probabilities"):
        ours, theirs = (getattr(each.verdicts, name) for each in (quick, slow))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(quick.copied, slow.copied)


def assert_equals_retraining(model):
    slow = evaluation.leaving_one_out(model, evaluation.trainer_like(model))
    assert_same(evaluation.leaving_one_out(model), slow)


@given(cases(most_rows=16, exemplar_weights="off"))
def test_leave_one_out_equals_the_reference_trained_without_the_record(each_path, case):
    rows, labels, _, settings = case
    outcomes = evaluation.leaving_one_out(
        train(table(rows, labels), replace(settings, shuffle=True))
    )
    for i, row in enumerate(rows):
        others = Reference(rows[:i] + rows[i + 1 :], labels[:i] + labels[i + 1 :], settings)
        label, confidence, distance = others.classify(row)
        assert predicted(outcomes)[i] == label
        assert outcomes.verdicts.confidence[i] == pytest.approx(confidence)
        assert outcomes.verdicts.distance[i] == pytest.approx(distance, abs=1e-12)


@pytest.mark.parametrize(
    ("kinds", "options"),
    [(["fine", 3, "coarse"], {"bins": 4, "k": 3}), ([900, 3], {"smoothing": 1}), ([2, 3], {})],
)
def test_the_leave_one_out_shortcut_equals_retraining(kinds, options):
    size = 450 if 900 in kinds else 60
    model = train(table(*random_rows(3, size, kinds)), Settings(exemplar_weights="off", **options))
    assert_equals_retraining(model)


@given(cases(most_rows=20, exemplar_weights="off", k=1), st.data())
def test_subtracting_a_group_equals_retraining(each_path, case, data):
    rows, labels, _, settings = case
    groups = ["a", "b", *(data.draw(st.sampled_from(["a", "b", "c", None])) for _ in rows[2:])]
    changes = {
        "shuffle": True,
        "k": data.draw(st.integers(1, min(groups.count("a"), groups.count("b")))),
    }
    if any(isinstance(cell, float) for cell in rows[0]):
        changes["bins"] = data.draw(st.sampled_from([None, 3]))
        changes["feature_weights"] = data.draw(st.sampled_from(["none", "gain-ratio"]))
    assert_equals_retraining(train(table(rows, labels, groups), replace(settings, **changes)))


@pytest.mark.parametrize(
    "options",
    [
        {"window": 1, "k": 3},
        {"window": 5, "feature_weights": "gain-ratio", "smoothing": 2},
        {"window": 3, "kmer": 3, "k": 4, "vote": "inverse"},
        {"window": 5, "pool": 2, "metric": "jeffrey"},
    ],
)
def test_subtracting_a_sequence_equals_retraining(each_path, monkeypatch, options):
    rng, lengths = np.random.default_rng(0), [1, 90, 7, 120, 60, 150]
    texts, states = (
        ["".join(rng.choice(list(letters), n)) for n in lengths]
        for letters in ("ACDEFGHIK", "HEC?")
    )
    # A twin, then a letter and a class that only one sequence has.
    records = sequences([*texts, texts[2], "WWAC"], [*states, states[2], "TTHC"], per_position=True)
    model = forget(train(records, Settings(exemplar_weights="off", **options)), np.array([3, 50]))
    assert_equals_retraining(model)
    monkeypatch.setattr(evaluation, "train", None)
    assert len(evaluation.leaving_one_out(model).actual) == len(model.exemplars)


def test_a_group_that_leaves_fewer_than_k_is_refused():
    records = table(*random_rows(0, 8, [3]), list("aaaaaabb"))
    with pytest.raises(SettingError, match="without fold 1, k is 3"):
        evaluation.leaving_one_out(train(records, Settings(exemplar_weights="off", k=3)))


def test_cancelling_stops_the_folds_that_are_under_way():
    reports = {}

    def endless(fold, progress):
        for reports[fold] in range(2000):
            progress("", 0, 1)
            time.sleep(0.005)

    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(map_folds(endless, [(fold, cancel) for fold in range(4)], 2))
    assert max(reports.values()) < 1999


def test_folds_side_by_side_equal_folds_in_turn():
    model = train(table(*random_rows(4, 300, [4, 5, "fine"])), Settings(k=3))
    with threads(3):
        together = evaluation.in_folds(model, 7, 0)
    assert_same(together, evaluation.in_folds(model, 7, 0, evaluation.trainer_like(model)))


@pytest.mark.parametrize("method", ["test", "folds", "leave-one-out"])
@pytest.mark.parametrize(
    "options",
    [{"exemplar_weights": "off", "feature_weights": "gain-ratio"}, {}, {"drop_redundant": True}],
)
def test_random_labels_score_chance(method, options):
    # Many rare values: tables shared with the held-out record would all but name its label.
    rng = np.random.default_rng(1)
    rows = [tuple(map(str, row)) for row in rng.integers(60, size=(300, 8))]
    labels = rng.choice(["a", "b"], size=300).tolist()
    model = train(table(rows[:150], labels[:150]), Settings(**options))
    outcomes = {
        "test": lambda: evaluation.on_test(model, table(rows[150:], labels[150:])),
        "folds": lambda: evaluation.in_folds(model, 10, 0, evaluation.trainer_like(model)),
        "leave-one-out": lambda: evaluation.leaving_one_out(model),
    }[method]()
    assert 0.36 < accuracy(outcomes) < 0.64


def test_a_group_never_judges_itself():
    rng = np.random.default_rng(2)
    rows = [tuple(map(str, row)) for row in rng.integers(4, size=(80, 12))] * 3
    labels = rng.choice(["a", "b"], size=80).tolist() * 3
    settings = Settings(exemplar_weights="off")
    loose = train(table(rows, labels), settings)
    grouped = train(table(rows, labels, [str(i % 80) for i in range(240)]), settings)
    assert accuracy(evaluation.leaving_one_out(loose)) == 1
    assert evaluation.leaving_one_out(loose).copied.all()
    for outcomes in (
        evaluation.leaving_one_out(grouped),
        evaluation.in_folds(grouped, 5, 0, evaluation.trainer_like(grouped)),
    ):
        assert accuracy(outcomes) < 0.7
        assert not outcomes.copied.any()


def test_the_windows_of_a_sequence_stay_in_one_fold():
    texts = ["ACDEFGHIK", "KLMNPQ", "RSTVWYAC", "AAAAC"]
    states = ["HHHEEECCC", "CC?HHH", "EEEECCCC", "HHHHC"]
    model = train(sequences(texts, states, per_position=True), Settings(window=3))
    outcomes = evaluation.in_folds(model, 2, 0, evaluation.trainer_like(model))
    assert len(outcomes.actual) == 27
    assert len(set(zip(outcomes.places.rows, outcomes.folds, strict=True))) == 4
    assert set(outcomes.folds) == {0, 1}


@given(st.integers(2, 10), st.integers(0, 1000))
def test_folds_are_stratified_and_seeded(n_folds, seed):
    records = table(*random_rows(seed, 60, [3]))
    folds = assign_folds(records, n_folds, seed)
    assert np.ptp(np.bincount(folds)) <= 1
    for label in set(records.labels):
        assert np.ptp(np.bincount(folds[np.array(records.labels) == label], minlength=n_folds)) <= 1
    assert np.array_equal(folds, assign_folds(records, n_folds, seed))
    assert not np.array_equal(folds, assign_folds(records, n_folds, seed + 1))


def test_groups_are_spread_evenly_by_class():
    rows, labels = random_rows(0, 600, [3])
    records = table(rows, labels, [str(i // 6) for i in range(600)])
    folds = assign_folds(records, 5, 0)
    for label in set(labels):
        assert np.ptp(np.bincount(folds[np.array(labels) == label])) <= 5
    with pytest.raises(SettingError, match="100 groups"):
        assign_folds(records, 101, 0)


def test_scores_agree_with_scikit_learn_and_scipy():
    model = train(table(*random_rows(5, 200, [4, 5, "fine"])), Settings(k=7, vote="inverse"))
    outcomes = evaluation.in_folds(model, 5, 0, evaluation.trainer_like(model))
    ours, actual, guessed = scores.score([outcomes]), outcomes.actual, outcomes.verdicts.classes
    assert ours.confusion == metrics.confusion_matrix(actual, guessed).tolist()
    assert ours.mcc == pytest.approx(metrics.matthews_corrcoef(actual, guessed))
    assert ours.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(actual, guessed))
    area = metrics.roc_auc_score(
        actual, outcomes.verdicts.probabilities.round(12), multi_class="ovr"
    )
    assert ours.auc == pytest.approx(area)
    by_class = [(c.precision, c.recall, c.f1, c.support) for c in ours.classes]
    np.testing.assert_allclose(
        by_class,
        np.transpose(metrics.precision_recall_fscore_support(actual, guessed, average=None)),
    )
    wilson = stats.binomtest(ours.correct, ours.total).proportion_ci(method="wilson")
    assert (ours.accuracy_low, ours.accuracy_high) == pytest.approx(tuple(wilson))
    assert ours.baseline == np.bincount(actual).max() / 200
    # The same predictions again are no new evidence.
    assert scores.score([outcomes] * 3).accuracy_low == pytest.approx(ours.accuracy_low)


@pytest.mark.parametrize(("wins", "losses"), [(0, 5), (12, 30), (7, 7), (5000, 5200)])
def test_the_paired_test_agrees_with_scipy(wins, losses):
    assert scores.sign_test(wins, losses) == pytest.approx(
        stats.binomtest(wins, wins + losses).pvalue
    )


def test_a_long_evaluation_states_its_expected_time(caplog, monkeypatch):
    clock = iter(range(0, 10**6, 2))
    monkeypatch.setattr(evaluation.time, "monotonic", lambda: next(clock))
    with caplog.at_level("INFO", "pebls"), threads(1):
        evaluation.leaving_one_out(train(table(*random_rows(0, 20, [3, 3])), Settings()))
    assert caplog.messages == ["This trains 20 models and will take about 34 seconds."]
