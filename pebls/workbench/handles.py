"""Stored models, loaded."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from pebls.engine.model import Model as Trained
from pebls.engine.records import Schema
from pebls.engine.threads import Progress
from pebls.errors import ConflictError, StoreError
from pebls.settings import Settings
from pebls.store import catalog, tables
from pebls.store import models as model_rows
from pebls.store.database import Store


@dataclass(frozen=True)
class ModelInfo:
    name: str
    dataset: str
    dataset_checksum: str
    shape: str
    exemplar_count: int
    settings: Settings
    revision: int
    created_at: str


@dataclass(frozen=True, eq=False)
class Model:
    """A model as it was when loaded. It never changes: `learn` and `forget` return a new one."""

    name: str
    store: Store
    stamp: model_rows.Stamp = field(repr=False)
    engine: Trained = field(repr=False)

    @property
    def settings(self) -> Settings:
        return self.engine.settings

    @property
    def schema(self) -> Schema:
        return self.engine.records.schema

    @property
    def dataset(self) -> str:
        return self.stamp.origin.dataset

    @property
    def tuned_for(self) -> str | None:
        """The score that `tune` chose the settings by, if it did."""
        goal = self.stamp.origin.goal
        return goal.score if goal else None

    @property
    def exemplar_count(self) -> int:
        return len(self.engine.kept)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.engine.classes.values

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self.engine.class_counts.tolist(), strict=True))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.engine.features)


def load_model(store: Store, name: str) -> Model:
    with store.read() as connection:
        loaded, stamp = model_rows.load(connection, name)
    return Model(name, store, stamp, loaded)


def models(store: Store) -> list[ModelInfo]:
    """A model whose settings were spoilt by hand is left out, with a warning that names it."""
    with store.read() as connection:
        rows, found = catalog.list_models(connection), []
    for row in rows:
        try:
            settings = model_rows.settings_of(row)
        except StoreError as error:
            logging.getLogger("pebls").warning(f"Not listed: {error}.")
            continue
        facts = row.name, row.dataset, row.dataset_checksum, row.shape, row.exemplar_count
        found.append(ModelInfo(*facts, settings, row.revision, row.created_at))
    return found


def save_model(
    store: Store,
    name: str,
    trained: Trained,
    origin: model_rows.Origin,
    *,
    replace: bool,
    progress: Progress,
) -> Model:
    progress("Storing", 0, 0)
    with store.write() as connection:
        stamp = model_rows.save(connection, name, trained, origin, replace=replace)
        progress("Storing", 1, 1)
    return Model(name, store, stamp, trained)


def change_model(model: Model, change: Callable[[Trained], Trained], progress: Progress) -> Model:
    """Store `change(model)`. It is worked out before taking the lock, and again under the lock
    only if the stored model has moved on meanwhile, so nobody's change is lost."""
    old, stamp = model.engine, model.stamp
    new = change(old)
    progress("Storing", 0, 0)
    with model.store.write() as connection:
        current = model_rows.Stamp.of(catalog.find(connection, tables.model, model.name))
        if current.id != stamp.id:
            raise ConflictError(f"model {model.name!r} was replaced meanwhile; run this again")
        if current != stamp:
            old, stamp = model_rows.load(connection, model.name)
            new = change(old)
        stamp = model_rows.update(connection, stamp, old, new)
        progress("Storing", 1, 1)
    return replace(model, stamp=stamp, engine=new)
