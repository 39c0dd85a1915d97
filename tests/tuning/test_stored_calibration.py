"""Calibrated models through the store: classify, explain, learn, forget, prune and check."""

import math

import numpy as np
import pytest
from planted import import_as, motifs, runs

import pebls
from pebls.engine.records import Records

COMMON = {"k": 9, "vote": "linear", "exemplar_weights": "off"}


@pytest.fixture(params=["pooled", "context"])
def case(request, store):
    """A stored model, the records it was trained on, and three more."""
    if request.param == "pooled":
        data, settings = motifs(1, 83), {"kmer": 2, "pool": 2, "balance": True}
    else:
        data, settings = runs(1, 15), {"window": 5, "context": 2}
    first, rest = data.take(range(len(data) - 3)), data.take(range(len(data) - 3, len(data)))
    import_as(store, first, name="d")
    pebls.train(store, "d", name="m", **COMMON, **settings)
    return pebls.load_model(store, "m"), first, rest


def chances(model, records):
    return pebls.classify(model, records, probabilities=True).verdicts.probabilities


def trained_on(model, records):
    import_as(model.store, records, name="other")
    return pebls.train(model.store, "other", model.settings)


def test_explain_adds_up_to_what_classify_says(case):
    model, _, rest = case
    position = 7 if model.settings.context else None
    found = pebls.explain(model, rest.take([1]), position=position)
    expected = chances(model, rest)[40 + 6 if position else 1]
    odds = [math.exp(sum(part[c] for part in found.evidence.values())) for c in model.classes]
    assert np.divide(odds, sum(odds)) == pytest.approx(expected)
    assert [found.probabilities[c] for c in model.classes] == pytest.approx(expected)
    assert found.predicted == model.classes[expected.argmax()]
    assert found.confidence == pytest.approx(expected.max())
    total = sum(near.vote for near in found.neighbours)
    for label, share in found.votes.items():
        cast = sum(near.vote for near in found.neighbours if near.exemplar.label == label)
        assert cast / total == pytest.approx(share)


def test_learning_gives_the_model_of_training_on_everything(case):
    model, first, rest = case
    pebls.learn(model, rest)
    learned = pebls.load_model(model.store, "m")
    whole = trained_on(model, Records.concatenate([first, rest]))
    assert chances(learned, first) == pytest.approx(chances(whole, first))
    assert pebls.check(model.store) == []


def test_a_forgotten_record_leaves_no_trace_in_the_calibration(case):
    model, first, rest = case
    pebls.forget(model, pebls.positions_of(model, ["1"]))
    without = trained_on(model, first.take(range(1, len(first))))
    assert chances(pebls.load_model(model.store, "m"), rest) == pytest.approx(
        chances(without, rest)
    )
    assert pebls.check(model.store) == []


def test_a_pruned_model_is_calibrated_for_what_it_keeps(case):
    model, _, _ = case
    small = pebls.prune(model, name="small", drop_redundant=True)
    assert not np.allclose(small.engine.calibration.weights, model.engine.calibration.weights)
    assert pebls.check(model.store) == []


def test_the_stored_weights_are_the_ones_used_and_check_restores_them(case):
    model, _, rest = case
    store, before = model.store, chances(model, rest)
    edit = "UPDATE calibration_weight SET weight = 50 WHERE term = 'base' AND label = '{}'"
    pebls.sql(store, edit.format(model.classes[0]), write=True)
    assert chances(pebls.load_model(store, "m"), rest)[:, 0] == pytest.approx(1)
    assert "calibration_weights differ" in pebls.check(store)[0].found
    pebls.sql(store, "DELETE FROM calibration_weight WHERE term = 'excess'", write=True)
    with pytest.raises(pebls.StoreError, match="check --repair"):
        pebls.load_model(store, "m")
    pebls.check(store, repair=True)
    assert chances(pebls.load_model(store, "m"), rest) == pytest.approx(before)
