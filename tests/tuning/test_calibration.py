"""Calibration, context and pooled tables, in the engine."""

import math
from dataclasses import replace

import numpy as np
import pytest
from planted import motifs, runs
from samples import random_rows, sequences, table

from pebls.engine import evaluation, held_out
from pebls.engine.calibration import Calibration, Votes, term_names
from pebls.engine.held_out import InnerFolds
from pebls.engine.relatives import in_families
from pebls.engine.scores import score
from pebls.engine.threads import silent, threads
from pebls.engine.training import train
from pebls.errors import SettingError
from pebls.settings import Settings

MANY = Settings(k=100, vote="linear", exemplar_weights="off", smoothing=4)


def scores(settings, training, test):
    return score([evaluation.on_test(train(training, settings), test)])


def test_calibration_undoes_the_lean_of_a_large_k_and_gives_probabilities():
    settings, data = (
        replace(MANY, k=400, vote="majority", kmer=2),
        (motifs(1, 1000, share=0.15), motifs(2, 2000, share=0.15)),
    )
    plain, calibrated = scores(settings, *data), scores(replace(settings, calibrate=True), *data)
    assert calibrated.accuracy > plain.accuracy + 0.03
    assert calibrated.calibration_error < 0.04 < plain.calibration_error


def test_balance_trades_accuracy_for_the_rare_class():
    data = motifs(1, 800, share=0.08), motifs(2, 2000, share=0.08)
    plain, balanced = (scores(replace(MANY, calibrate=True, balance=b), *data) for b in (0, 1))
    assert balanced.balanced_accuracy > plain.balanced_accuracy + 0.05
    assert balanced.accuracy < plain.accuracy


@pytest.mark.parametrize("states", ["CEH", "BCEGHST"])
def test_context_uses_the_votes_of_nearby_positions(states):
    settings = replace(MANY, window=1, calibrate=True)
    data = runs(1, 60, states=states), runs(2, 60, states=states)
    alone, together = scores(settings, *data), scores(replace(settings, context=3), *data)
    assert together.accuracy > alone.accuracy + 0.05


def test_the_fit_agrees_with_scikit_learn():
    linear_model = pytest.importorskip("sklearn.linear_model")
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([2, 2, 2], 9000)
    chances = np.roll(shares, 1, axis=0) * shares**2 * [1, 2, 3]
    labels = (rng.random(9000)[:, None] * chances.sum(1, keepdims=True) > chances.cumsum(1)).sum(1)
    votes = Votes(shares, np.full(900, 10), np.bincount(labels) / len(labels))
    ours = Calibration.fit(votes, np.arange(len(labels)), labels, 1).probabilities(votes)
    columns = np.stack([term[:, 0] for term in list(votes.terms(1))[3:]], axis=1)
    peer = linear_model.LogisticRegression(solver="newton-cholesky").fit(columns, labels)
    assert np.abs(ours - peer.predict_proba(columns)).mean() < 0.004


def test_each_term_is_what_its_name_says():
    shares = np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    votes = Votes(shares, np.array([2, 1]), np.array([0.7, 0.3]))
    terms = dict(zip(term_names(1, "EH"), votes.terms(1), strict=True))
    assert terms["log ratio"][0, 1] == pytest.approx(math.log(0.11 / 0.31))
    assert terms["excess of H at -1"][:, 0] == pytest.approx([0, -0.2, 0])
    assert terms["excess of E at 1"][:, 1] == pytest.approx([-0.1, 0, 0])
    assert terms["excess of E overall"][:, 0] == pytest.approx([0.1 / 22, 0.1 / 22, -0.5 / 21])


def test_one_search_gives_each_voting_what_a_model_without_that_fold_would():
    folds = InnerFolds(table(*random_rows(3, 90, [3, 4, "coarse"])), 0, train)
    votings = [Settings(k=k, vote=v) for k in (1, 4, 20) for v in ("majority", "linear", "inverse")]
    polls = folds.poll(votings, range(90), silent)
    for settings, poll in zip(votings, polls, strict=True):
        for fold in (0, 7):
            model = train(folds.records.take(np.flatnonzero(folds.folds != fold)), settings)
            held = np.flatnonzero(folds.sample_folds == fold)
            expected = model.classify(model.encode(folds.sample.take(held)), probabilities=True)
            assert poll.shares[held] == pytest.approx(expected.probabilities)
            assert poll.winners[held].tolist() == expected.classes.tolist()


@pytest.mark.parametrize("changes", [{"calibrate": True}, {"pool": 2}])
def test_leave_one_out_equals_training_without_each_record(changes):
    model = train(motifs(4, 24), replace(MANY, k=5, **changes))
    quick = evaluation.leaving_one_out(model).verdicts
    slow = evaluation.leaving_one_out(model, evaluation.trainer_like(model)).verdicts
    assert quick.probabilities == pytest.approx(slow.probabilities)


def test_inner_folds_side_by_side_give_the_same_calibration():
    def weights(jobs):
        with threads(jobs):
            return train(runs(1, 20), replace(MANY, window=3, context=2)).calibration.weights

    assert weights(3).tolist() == weights(1).tolist()


def test_random_labels_get_no_confidence_and_score_chance():
    rows, _ = random_rows(5, 400, [40] * 12)
    labels = np.random.default_rng(6).choice(["a", "b"], 400).tolist()
    model = train(table(rows, labels), replace(MANY, k=15, smoothing=0, calibrate=True))
    found = evaluation.in_folds(model, 4, 0, evaluation.trainer_like(model))
    assert 0.42 < score([found]).accuracy < 0.58
    assert model.classify(model.metric.instances).confidence.mean() < 0.62


def test_a_verdict_with_context_depends_on_its_own_sequence_alone():
    model, test = train(runs(1, 20), replace(MANY, window=3, context=2)), runs(2, 3)
    with threads(1):
        together = evaluation.on_test(model, test).verdicts.probabilities
    half_known = replace(test.take([1]), labels=["?" * 20 + test.labels[1][20:]])
    alone = evaluation.on_test(model, half_known).verdicts.probabilities
    assert alone == pytest.approx(together[60:80], abs=1e-12)


def test_very_long_sequences_are_sampled_from_their_first_label(monkeypatch):
    monkeypatch.setattr(held_out, "LONGEST_SEQUENCE", 10)
    data = runs(1, 6)
    folds = InnerFolds(
        replace(data, labels=["?" * 25 + each[25:] for each in data.labels]), 0, train
    )
    assert sorted(folds.sample.sequences) == sorted(each[25:35] for each in data.sequences)
    assert len(folds.labelled(6)) == 60


@pytest.mark.parametrize(("letters", "changed"), [("ACDEFGHIKLMNPQRSTVWY", 0.4), ("ACGT", 0.1)])
def test_relatives_share_a_fold_and_strangers_are_left_apart(letters, changed):
    rng = np.random.default_rng(0)
    founders, mutations = rng.choice(list(letters), (2, 40, 200))
    heirs = np.where(rng.random((40, 200)) < changed, mutations, founders)[:, 13:]
    texts = list(map("".join, [*founders, *heirs]))
    records = sequences(texts, [("H" * 90).ljust(len(t), "C") for t in texts], per_position=True)
    assert len(set(in_families(records).groups)) == 40
    folds = InnerFolds(records, 0, train).folds
    assert folds[:40].tolist() == folds[40:].tolist()
    grouped = in_families(replace(records, groups=["g", "g"] + [None] * 78)).groups
    assert grouped[0] == grouped[1] == grouped[40] == grouped[41] != grouped[2]


def test_a_pooled_table_by_hand():
    data = sequences(["AC", "AC", "CG", "GA"], ["x", "x", "y", "y"])
    metric = train(data, Settings(pool=1)).metric
    # At position 1, A is x twice and y half a time, C is x twice a half and y once, G only y.
    assert metric.differences[0].table()[0] == pytest.approx([0, 0.6, 1.6])
    assert metric.counts[0].tolist() == [[2, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("records", "changes", "message"),
    [
        (table([("a",), ("b",)], "xy"), {"pool": 1}, "--pool needs sequences"),
        (sequences(["AC", "CA"], "xy"), {"context": 1}, "--context needs a label for each"),
        (sequences(["AC"], ["HC"], per_position=True), {"context": 1}, "only one"),
        (table([("a",)] * 700, map(str, range(700))), {"calibrate": True}, "700 classes"),
    ],
)
def test_settings_that_cannot_work_are_refused(records, changes, message):
    with pytest.raises(SettingError, match=message):
        train(records, Settings(**changes))
