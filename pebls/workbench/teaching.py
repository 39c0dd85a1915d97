"""Making and changing stored models: train, learn, forget and prune."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any

import numpy as np

from pebls.engine import training
from pebls.engine.instances import features_of, labelled_places, labels_at
from pebls.engine.records import MISSING, Nominal, Records, Schema, Shape
from pebls.engine.text import checksum
from pebls.engine.threads import Progress, silent
from pebls.errors import InputError, NotFoundError, SettingError
from pebls.read_options import ReadOptions
from pebls.settings import FEATURE_WEIGHTS, Settings
from pebls.store import tables
from pebls.store.database import Store
from pebls.store.models import Origin
from pebls.workbench.handles import Model, change_model, save_model
from pebls.workbench.importing import load_dataset
from pebls.workbench.opening import check_new_name
from pebls.workbench.sources import Intake, Source

log = logging.getLogger("pebls")


@dataclass(frozen=True)
class Learned:
    """The model afterwards. `right_before` of the `added` were predicted rightly beforehand."""

    model: Model
    added: int
    right_before: int
    new_classes: tuple[str, ...]
    new_values: int


def make_settings(
    base: Settings | None = None, schema: Schema | None = None, /, **changes: Any
) -> Settings:
    """Settings from keywords. `feature_weights` may also be a mapping, or the path of a file."""
    weights = changes.get("feature_weights", "none")
    named = isinstance(weights, str) and (weights in FEATURE_WEIGHTS or weights.startswith("{"))
    if not named and not isinstance(weights, Mapping) and os.path.exists(weights):  # noqa: PTH110
        from pebls.formats.weights import read_feature_weights

        plain = make_settings(base, **changes | {"feature_weights": "none"})
        names = [feature.name for feature in features_of(schema, plain)] if schema else []
        weights = read_feature_weights(Path(weights), names)
    if isinstance(weights, Mapping):
        changes["feature_weights"] = json.dumps(
            {str(name): float(u) for name, u in weights.items()}
        )
    return replaced(base or Settings(), **changes)


def note_unlabelled(records: Records) -> None:
    if left_out := sum(label in (None, MISSING) for label in records.labels):
        log.warning(f"{left_out:,} of {len(records):,} records have no label and were left out.")


def train(
    store: Store,
    dataset: str,
    settings: Settings | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
    progress: Progress = silent,
    **changes: Any,
) -> Model:
    """Train on a dataset and store the model, under the dataset's name unless another is given.

    Any field of `Settings` may be given as a keyword.
    """
    name = dataset if name is None else name
    check_new_name(store, tables.model, name, replace=replace)
    progress("Loading", 0, 0)
    records = load_dataset(store, dataset)
    trained = training.train(records, make_settings(settings, records.schema, **changes), progress)
    note_unlabelled(records)
    origin = Origin(dataset, checksum(records))
    return save_model(store, name, trained, origin, replace=replace, progress=progress)


def _refuse_swapped_label(model: Model, records: Records) -> None:
    """New classes that are all values of one feature mean columns out of order."""
    given = {label for label in records.labels if label}
    if model.schema.shape is not Shape.TABLE or not given.isdisjoint(model.classes):
        return
    encoder = model.engine.metric.encoder
    for f, known in encoder.vocabularies.items():
        column = records.columns[f]
        if (
            given <= known.index.keys()
            and isinstance(column, Nominal)
            and known.index.keys().isdisjoint(column.tolist())
        ):
            raise InputError(
                f"{min(given)!r} is a value of {model.features[f]!r} and no class; "
                "check the order of the columns, or confirm the class with --as"
            )


def learn(
    model: Model,
    source: Source,
    *,
    as_label: str | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Learned:
    """Add labelled records to a stored model. `as_label` labels those that have none."""
    intake = Intake(model, options, as_label=as_label)
    records, before = intake.labelled(source), model.engine
    if as_label is None:
        _refuse_swapped_label(model, records)
    places = labelled_places(records)
    guesses = before.classify_at(records, places, progress=progress).classes
    right = int(np.sum(guesses == before.classes.encode(labels_at(records, places))))
    after = change_model(
        model, lambda current: training.learn(current, records, progress), progress
    )
    intake.report()
    note_unlabelled(records)
    sizes = [sum(map(len, m.metric.encoder.vocabularies.values())) for m in (before, after.engine)]
    new_classes = tuple(label for label in after.classes if label not in model.classes)
    return Learned(after, len(places), right, new_classes, max(0, sizes[1] - sizes[0]))


def positions_of(model: Model, ids: Iterable[str] = (), positions: Iterable[int] = ()) -> list[int]:
    """The positions of the exemplars that have one of these record ids or positions."""
    engine, wanted = model.engine, set(ids)
    if absent := sorted(wanted.difference(engine.records.ids)):
        raise NotFoundError(
            f"model {model.name!r} has no record with id {absent[0]!r}; "
            "`pebls exemplars` lists them"
        )
    chosen = np.array([each in wanted for each in engine.records.ids])[engine.places.rows]
    chosen[engine.indices_of(list(positions))] = True
    return engine.exemplars.position[chosen].tolist()


def forget(model: Model, positions: Iterable[int], *, progress: Progress = silent) -> Model:
    """Remove exemplars and their share of the counts. The others keep their positions."""
    chosen = list(positions)
    return change_model(
        model,
        lambda current: training.forget(current, current.indices_of(chosen), progress),
        progress,
    )


def prune(
    model: Model,
    *,
    name: str,
    max_weight: float | None = None,
    drop_redundant: bool = False,
    replace: bool = False,
    progress: Progress = silent,
) -> Model:
    """Store a smaller model, without unreliable or redundant exemplars. The tables stay whole."""
    if max_weight is None and not drop_redundant:
        raise SettingError("say what to drop: --max-weight W, --redundant, or both")
    if not drop_redundant and model.settings.exemplar_weights == "off":
        log.warning(f"Model {model.name!r} has no exemplar weights to prune by; see --redundant.")
    bounds = [bound for bound in (max_weight, model.settings.max_weight) if bound is not None]
    redundant = drop_redundant or model.settings.drop_redundant
    settings = replaced(
        model.settings, max_weight=min(bounds, default=None), drop_redundant=redundant
    )
    check_new_name(model.store, tables.model, name, replace=replace)
    smaller = training.prune(model.engine, settings, progress)
    if drop_redundant and settings.k > 1:
        log.warning(
            f"--redundant keeps what one neighbour needs, and this model asks {settings.k}; "
            "evaluate the smaller one before you rely on it."
        )
    return save_model(
        model.store, name, smaller, model.stamp.origin, replace=replace, progress=progress
    )
