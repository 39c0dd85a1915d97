"""`tune`, from the command line and from Python."""

import itertools
import shlex
from types import SimpleNamespace

import numpy as np
import pytest
from planted import import_as, motifs, runs
from samples import random_rows, sequences, table

import pebls
from pebls.engine import encoding, evaluation, tuning
from pebls.engine.scores import score
from pebls.engine.training import train
from pebls.settings import Goal, Settings


@pytest.fixture
def noisy(store):
    import_as(store, table(*random_rows(1, 60, [3, 5, 4])), name="d")
    return store


def on_test(model, records):
    return score([evaluation.on_test(model, records)])


def test_tuning_beats_the_defaults_on_fresh_records():
    training, test = motifs(1, 400, length=40), motifs(2, 2000, length=40)
    tuned = tuning.tune(training, Goal())
    assert (
        on_test(tuned, test).accuracy > on_test(train(training, Settings()), test).accuracy + 0.05
    )
    assert tuned.settings.kmer > 1


def test_the_score_decides_what_is_tuned_for():
    rng = np.random.default_rng(0)
    rare = rng.random(3000) < 0.1
    data = table(rng.normal(rare)[:, None].tolist(), ["r" if each else "c" for each in rare])
    training, test = data.take(range(600)), data.take(range(600, 3000))
    plain, balanced = (
        on_test(tuning.tune(training, Goal(s)), test) for s in ("accuracy", "balanced")
    )
    assert balanced.balanced_accuracy > plain.balanced_accuracy + 0.08
    assert plain.accuracy > balanced.accuracy + 0.08


@pytest.mark.parametrize("shape", ["sequence", "per-position"])
def test_the_train_line_gives_the_same_model(cli, store, shape):
    data = motifs(1, 150) if shape == "sequence" else runs(1, 30)
    import_as(store, data, name="my data")
    report = cli("tune 'my data' --name m --format json").json()
    assert report["settings"]["calibrate"]
    cli(shlex.join(shlex.split(report["train"])[1:]))
    tuned, again = (
        pebls.classify(pebls.load_model(store, name), data, probabilities=True).verdicts
        for name in ("m", "m-again")
    )
    assert tuned.probabilities == pytest.approx(again.probabilities, abs=1e-9)
    stored = cli("sql 'SELECT score FROM trials ORDER BY rank'").rows()
    assert [float(row["score"]) for row in stored] == [each["score"] for each in report["trials"]]
    cli("check")


def test_the_report_sets_the_winner_beside_the_defaults(cli, noisy):
    lines = cli("tune d --name m --format table").out.splitlines()
    assert sum("(the defaults)" in line for line in lines) == 1
    assert lines[-1].startswith("pebls train d --name m-again ")
    assert "--replace" in cli("tune d --name m", code=1).err


def test_the_result_is_the_same_on_any_number_of_threads(noisy):
    with pebls.threads(1):
        one = pebls.tune(noisy, "d", name="a")
    with pebls.threads(3):
        three = pebls.tune(noisy, "d", name="b")
    assert one.trials == three.trials == pebls.trials(three.model)
    assert one.trials[0].settings == one.model.settings


def stopping_at(candidate, signal):
    def progress(stage, done, total):
        if stage.startswith(f"Candidate {candidate}"):
            raise signal

    return progress


@pytest.mark.parametrize("signal", [KeyboardInterrupt, pebls.StopTuning])
def test_an_interruption_keeps_the_best_so_far(noisy, signal):
    tuned = pebls.tune(noisy, "d", name="m", progress=stopping_at(3, signal))
    assert tuned.interrupted
    assert len(tuned.trials) <= 3
    assert pebls.load_model(noisy, "m").settings == tuned.trials[0].settings
    assert pebls.check(noisy) == []


@pytest.mark.parametrize(("at", "signal"), [(1, KeyboardInterrupt), (3, pebls.Cancelled)])
def test_cancelling_or_stopping_before_any_trial_stores_nothing(noisy, at, signal):
    with pytest.raises(signal):
        pebls.tune(noisy, "d", name="m", progress=stopping_at(at, signal))
    assert pebls.models(noisy) == []


def test_only_a_time_limit_lets_the_clock_cut_the_search(noisy, monkeypatch):
    whole = pebls.tune(noisy, "d", name="a").trials
    monkeypatch.setattr(tuning, "time", SimpleNamespace(monotonic=itertools.count(0, 60).__next__))
    assert pebls.tune(noisy, "d", name="b").trials == whole
    assert len(pebls.tune(noisy, "d", name="c", seconds=1).trials) <= 2


def test_random_labels_score_chance_because_each_fold_is_tuned_again(store, monkeypatch):
    rows, _ = random_rows(2, 240, [30] * 8)
    labels = np.random.default_rng(3).choice(["a", "b"], 240).tolist()
    import_as(store, table(rows, labels), name="d")
    pebls.tune(store, "d", name="m", score="mcc")
    seen, real = [], tuning.tune

    def watched(records, goal, *rest):
        seen.append((len(records), goal))
        return real(records, goal, *rest)

    monkeypatch.setattr(tuning, "tune", watched)
    run = pebls.evaluate(pebls.load_model(store, "m"), folds=3)
    assert seen == [(160, Goal("mcc"))] * 3
    assert 0.4 < run.scores.accuracy < 0.6


def test_leave_one_out_tunes_again_even_after_pruning(store, monkeypatch):
    import_as(store, table([("a",), ("b",)] * 4, "xy" * 4), name="d")
    small = pebls.prune(pebls.tune(store, "d", name="m").model, name="s", max_weight=5)
    made, real = [], tuning.tune_like
    monkeypatch.setattr(tuning, "tune_like", lambda *given: made.append(real(*given)) or made[-1])
    assert pebls.evaluate(small, leave_one_out=True).scores.correct == 8
    assert [(len(each.records), each.settings.max_weight) for each in made] == [(7, 5)] * 8


def test_copies_of_a_sequence_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    texts = list(map("".join, rng.choice(list("ACGT"), (100, 40))))
    tuner = tuning.Tuner(sequences(texts * 2, rng.choice(["a", "b"], 100).tolist() * 2), Goal())
    tuner.search()
    assert max(trial.score for trial in tuner.trials) < 0.7


def test_a_candidate_past_a_limit_is_skipped(monkeypatch):
    monkeypatch.setattr(encoding, "MOST_POOLED", 1)
    data = motifs(1, 20, length=12)
    with pytest.raises(pebls.SettingError, match="lower --kmer"):
        train(data, Settings(pool=2))
    assert tuning.tune(data, Goal()).settings.pool == 0


def test_evaluate_points_to_tune_only_for_a_weak_model(cli, store):
    rows, _ = random_rows(2, 100, [3, 4])
    import_as(store, table(rows, ["a", "a", "a", "b"] * 25), name="weak")
    import_as(store, table(rows, [row[0] for row in rows]), name="strong")
    cli("train weak"), cli("train strong")
    assert "pebls tune weak --name weak-tuned" in cli("evaluate weak").err
    assert "tune" not in cli("evaluate strong").err


@pytest.mark.parametrize(
    "records",
    [
        table([("a",), ("b",), ("a",), ("c",)], "xxxy"),
        table([(1.0,), (2.0,), (float("nan"),), (4.0,), (5.0,)], ["w", "x", "y", "z", None]),
        sequences(["A", "C", "A", "C"], "xyxy"),
        sequences(["AAAA"] * 6, "xyxyxy"),
        sequences(["A", "CG", "ACGT", "TT"], ["H", "?C", "HHC?", "CC"], per_position=True),
    ],
)
def test_tiny_and_degenerate_datasets_give_a_sound_model(store, records):
    import_as(store, records, name="d")
    model = pebls.tune(store, "d").model
    assert np.isfinite(pebls.classify(model, model.engine.records).confidence).all()
    assert pebls.check(store) == []


def test_what_cannot_be_tuned_is_refused(cli, store):
    import_as(store, table([("a",)] * 6, "xyxyxy", groups=list("ppqqrr")), name="d")
    assert "needs 4 with labels where there are 3" in cli("tune d", code=1).err
    assert "above 0" in cli("tune d --time 0", code=1).err
    with pytest.raises(pebls.SettingError, match="accuracy, balanced, mcc"):
        pebls.tune(store, "d", score="f1")
