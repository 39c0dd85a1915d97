"""The tables as they are today. The migrations make them; a test shows that the two agree."""

from typing import Any

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from pebls.settings import SETTINGS

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

_TYPES: dict[type, Any] = {int: Integer, float: Float, str: Text, bool: Boolean}


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _entity(name: str, *columns: Any) -> Table:
    """Ids are never reused, so a model that was deleted cannot be mistaken for its successor."""
    return Table(
        name, metadata, Column("id", Integer, primary_key=True), *columns, sqlite_autoincrement=True
    )


def _part(
    name: str, owner: str, keys: dict[str, Any], *columns: Any, clustered: bool = True
) -> Table:
    """Rows that belong to one row of `owner` and go when it does."""
    return Table(
        name,
        metadata,
        Column(
            f"{owner}_id", Integer, ForeignKey(f"{owner}.id", ondelete="CASCADE"), primary_key=True
        ),
        *(Column(key, kind, primary_key=True) for key, kind in keys.items()),
        *columns,
        sqlite_with_rowid=not clustered,
    )


def _named_records() -> list[Column[Any]]:
    return [
        Column("name", Text, nullable=False, unique=True),
        Column("record_set_id", Integer, ForeignKey("record_set.id"), nullable=False),
    ]


record_set = _entity(
    "record_set",
    *_required(Text, "shape", "label_name", "layout"),
    Column("length", Integer),
    Column("alphabet", Text),
)
feature = _part("feature", "record_set", {"position": Integer}, *_required(Text, "name", "kind"))
record = _part(
    "record",
    "record_set",
    {"number": Integer},
    Column("record_id", Text, nullable=False),
    Column("label", Text),
    Column("group_name", Text),
    Column("features", Text, nullable=False),
)
dataset = _entity(
    "dataset", *_named_records(), *_required(Text, "source", "checksum", "created_at")
)
model = _entity(
    "model",
    *_named_records(),
    *_required(Text, "dataset", "dataset_checksum", "version", "created_at"),
    Column("revision", Integer, nullable=False),
    Column("tuned_for", Text),
    Column("tuning_seconds", Float),
    *(Column(s.name, _TYPES[s.kind], nullable=s.default is None) for s in SETTINGS),
)
exemplar = _part(
    "exemplar",
    "model",
    {"position": Integer},
    *_required(
        Integer, "record_number", "letter_offset", "predictions", "correct", "neighbour", "pruned"
    ),
    CheckConstraint("1 <= correct AND correct <= predictions", name="counts"),
)
value_count = _part(
    "value_count",
    "model",
    {"feature": Text, "value": Text, "label": Text},
    *_required(Integer, "count"),
)
value_difference = _part(
    "value_difference",
    "model",
    {"feature": Text, "value_a": Text, "value_b": Text},
    *_required(Float, "distance"),
)
calibration_weight = _part(
    "calibration_weight", "model", {"term": Text, "label": Text}, *_required(Float, "weight")
)
trial = _part(
    "trial",
    "model",
    {"rank": Integer},
    *_required(Float, "score", "brier"),
    *_required(Integer, "judged"),
    *_required(Text, "settings"),
)
evaluation = _entity(
    "evaluation",
    Column("model_id", Integer, ForeignKey("model.id", ondelete="CASCADE"), nullable=False),
    *_required(Integer, "model_revision", "total", "correct"),
    *_required(Float, "accuracy", "baseline"),
    *_required(Text, "method", "source", "checksum", "settings", "scores", "version", "created_at"),
    *(Column(name, Integer) for name in ("folds", "repeats", "seed")),
)
prediction = _part(
    "prediction",
    "evaluation",
    {"number": Integer},
    *_required(Integer, "repeat", "fold", "unit"),
    Column("record_id", Text, nullable=False),
    Column("residue", Integer),
    *_required(Text, "actual", "predicted"),
    *_required(Float, "confidence", "distance"),
    Column("features", Text, nullable=False),
)
packed_record = _part(
    "packed_record",
    "record_set",
    {"block": Integer},
    *_required(LargeBinary, "data"),
    clustered=False,
)
packed_exemplar = _part(
    "packed_exemplar", "model", {"block": Integer}, *_required(LargeBinary, "data"), clustered=False
)
