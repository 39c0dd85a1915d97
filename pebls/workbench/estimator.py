"""`PeblsClassifier`: the engine as a scikit-learn estimator. It needs no store."""

import inspect
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pebls.engine import training
from pebls.engine.classifier import Verdicts
from pebls.engine.encoding import Encoded
from pebls.engine.records import Floats, Records, Schema
from pebls.engine.spelling import Speller
from pebls.engine.threads import threads
from pebls.errors import SettingError
from pebls.formats.arrays import from_python
from pebls.settings import SETTINGS
from pebls.workbench.teaching import make_settings

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("PeblsClassifier needs scikit-learn: pip install scikit-learn") from error

_DEFAULTS = {setting.name: setting.default for setting in SETTINGS} | {
    "nominal": None,
    "n_jobs": None,
}


def _label_text(label: Any) -> str:
    """The prefix keeps labels such as "?" and "" from reading as missing, and keeps their order."""
    return f"={label if isinstance(label, str) else int(label)}"


class PeblsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Nearest neighbours on sequences, nominal values, numbers, or a mix.

    It takes every field of `pebls.Settings` as a keyword. `X` is a list of strings of one length,
    rows, an array or a data frame. Text is nominal and numbers are numeric, unless `nominal`
    names columns (or is "all"). `n_jobs` is the number of threads, by default one a core.

    >>> model = PeblsClassifier(k=1).fit(["TATAAT", "TATGAT", "GCGCGC"], ["yes", "yes", "no"])
    >>> model.predict(["TATAAC", "GCGCGT"]).tolist()
    ['yes', 'no']
    """

    nominal: Any
    n_jobs: int | None

    def __init__(self, **parameters: Any) -> None:
        if unknown := parameters.keys() - _DEFAULTS.keys():
            raise TypeError(f"PeblsClassifier has no parameter {unknown.pop()!r}")
        self.__dict__.update(_DEFAULTS | parameters)

    # scikit-learn finds an estimator's parameters in this signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=d)
            for name, d in _DEFAULTS.items()
        ]
    )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _threads(self) -> Any:
        return threads(self.n_jobs if self.n_jobs and self.n_jobs > 0 else None)

    def _records(self, X: Any, schema: Schema | None) -> Records:
        if not hasattr(X, "columns"):
            # As objects, rows that mix text and numbers keep both.
            X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(
                X, dtype=None, ensure_all_finite=False, ensure_2d=False, ensure_min_features=0
            )
            if X.ndim == 1 and isinstance(X[0], str | dict):
                return from_python(X.tolist(), schema=schema, nominal=self.nominal)
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=schema is None, skip_check_array=True)
        return from_python(X, schema=schema, nominal=self.nominal)

    def _labelled(self, X: Any, y: Any, schema: Schema | None) -> tuple[Records, NDArray[Any]]:
        if y is None:
            raise ValueError("PeblsClassifier requires y to be passed, but the target y is None")
        records, y = self._records(X, schema), column_or_1d(y, warn=True)
        check_classification_targets(check_array(y, dtype=None, ensure_2d=False, input_name="y"))
        if len(y) != len(records):
            raise ValueError(f"X has {len(records)} records and y has {len(y)} labels")
        classes, codes = np.unique(y, return_inverse=True)
        texts = np.array([_label_text(label) for label in classes.tolist()], object)
        return replace(records, labels=texts[codes].tolist()), classes

    def fit(self, X: Any, y: Any) -> Self:
        settings = make_settings(
            **{setting.name: getattr(self, setting.name) for setting in SETTINGS}
        )
        records, classes = self._labelled(X, y, None)
        with self._threads():
            self.model_ = training.train(records, settings)
        self.classes_, self.n_features_in_ = classes, len(self.model_.features)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more records. New classes are welcome, so `classes` is optional."""
        if hasattr(self, "model_"):
            records, seen = self._labelled(X, y, self.model_.records.schema)
            self.classes_ = unique_labels(self.classes_, seen)
            spelt = Speller(self.model_).respell(records)
            with self._threads():
                self.model_ = training.learn(self.model_, replace(spelt, labels=records.labels))
        else:
            self.fit(X, y)
        if classes is not None:
            self.classes_ = unique_labels(self.classes_, classes)
        return self

    def _queries(self, X: Any) -> Encoded:
        check_is_fitted(self)
        return self.model_.encode(
            Speller(self.model_).respell(self._records(X, self.model_.records.schema))
        )

    def _verdicts(self, X: Any, *, probabilities: bool) -> tuple[Verdicts, NDArray[np.intp]]:
        """The engine's verdicts, and where each of its classes stands in `classes_`."""
        queries = self._queries(X)
        places = {_label_text(label): at for at, label in enumerate(self.classes_.tolist())}
        with self._threads():
            verdicts = self.model_.classify(queries, probabilities=probabilities)
        return verdicts, np.array([places[text] for text in self.model_.classes.values])

    def predict(self, X: Any) -> NDArray[Any]:
        verdicts, places = self._verdicts(X, probabilities=False)
        return self.classes_[places[verdicts.classes]]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes, in the order of `classes_`."""
        verdicts, places = self._verdicts(X, probabilities=True)
        shares = np.zeros((len(verdicts.classes), len(self.classes_)))
        shares[:, places] = verdicts.probabilities
        # The winner of a tied vote gets the last bit, so that argmax agrees with predict.
        winners = places[verdicts.classes]
        tied = np.flatnonzero(shares.argmax(axis=1) != winners)
        shares[tied, winners[tied]] = np.nextafter(shares[tied].max(axis=1), 2)
        return shares

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and training rows of exactly `n_neighbors` exemplars a query.

        Ties are cut in order of storing. With no `X`, each training row is a query and is not its
        own neighbour.
        """
        check_is_fitted(self)
        model, own = self.model_, X is None
        k = model.settings.k if n_neighbors is None else n_neighbors
        if not 1 <= k <= len(model.kept) - own:
            raise SettingError(f"n_neighbors is {k}; use 1 to {len(model.kept) - own:,}")
        queries = model.encode(model.records) if own else self._queries(X)
        with self._threads():
            found, scores = model.classifier.nearest_k(queries, replace(model.settings, k=k + own))
        rows, distances = model.places.rows[model.kept[found]], scores ** (1 / model.settings.power)
        if own:
            others = np.argsort(rows == np.arange(len(rows))[:, None], axis=1, kind="stable")[:, :k]
            rows, distances = (
                np.take_along_axis(rows, others, 1),
                np.take_along_axis(distances, others, 1),
            )
        return (distances, rows) if return_distance else rows
