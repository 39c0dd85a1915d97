import numpy as np
import pandas as pd
import pytest
from samples import random_rows
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import pebls
from pebls import PeblsClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "settings", [{}, {"vote": "inverse", "power": 2, "exemplar_weights": "off"}]
)
def test_check_estimator(settings):
    check_estimator(PeblsClassifier(**settings))


@pytest.mark.parametrize("power", [1, 2])
def test_on_numbers_it_is_scikit_learns_knn(power):
    X, y = load_wine(return_X_y=True)
    scaled = MinMaxScaler().fit(X[::2]).transform(X)
    ours = PeblsClassifier(k=5, power=power, vote="inverse", exemplar_weights="off").fit(
        X[::2], y[::2]
    )
    theirs = KNeighborsClassifier(5, p=power, weights="distance").fit(scaled[::2], y[::2])
    np.testing.assert_allclose(ours.predict_proba(X[1::2]), theirs.predict_proba(scaled[1::2]))
    np.testing.assert_allclose(ours.kneighbors(X[1::2], 3), theirs.kneighbors(scaled[1::2], 3))
    np.testing.assert_allclose(ours.kneighbors(), theirs.kneighbors())


def test_rows_frames_and_the_store_give_the_same_answers(store):
    rows, labels = random_rows(0, 150, [4, "fine", 6])
    pebls.import_records(store, rows[:100], labels[:100], name="d")
    stored = pebls.train(store, "d", k=4)
    expected = pebls.classify(stored, pebls.records(stored, rows[100:])).predicted
    for X in (rows, pd.DataFrame(rows, columns=list("abc")), np.array(rows, object)):
        model = PeblsClassifier(k=4).fit(X[:100], labels[:100])
        assert model.predict(X[100:]).tolist() == expected
        assert model.classes_[model.predict_proba(X[100:]).argmax(axis=1)].tolist() == expected


def test_partial_fit_takes_new_classes_and_matches_fit():
    rows, labels = random_rows(1, 90, [4, 5, 3])
    labels[-5:] = ["?", "", "A", "a", "A"]
    whole = PeblsClassifier(k=3, exemplar_weights="off").fit(rows, labels)
    stepwise = PeblsClassifier(k=3, exemplar_weights="off")
    for part in (slice(40), slice(40, 88), slice(88, None)):
        stepwise.partial_fit(rows[part], labels[part])
    assert stepwise.classes_.tolist() == sorted(set(labels))
    np.testing.assert_array_equal(stepwise.predict_proba(rows), whole.predict_proba(rows))


def test_sequences_in_a_pipeline_and_a_grid_search():
    promoters = pd.read_csv(pebls.example_path("promoters"))
    lower = FunctionTransformer(lambda sequences: sequences.str.lower())
    grid = {"peblsclassifier__metric": ["overlap", "mvdm"], "peblsclassifier__k": [1, 5]}
    search = GridSearchCV(make_pipeline(lower, PeblsClassifier()), grid, cv=3, error_score="raise")
    search.fit(promoters["sequence"], promoters["label"])
    assert search.best_params_["peblsclassifier__metric"] == "mvdm"
    assert search.best_score_ > 0.85
