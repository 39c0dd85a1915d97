"""Datasets, models, their counts and tables, and evaluations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "int": sa.Integer,
    "real": sa.Float,
    "text": sa.Text,
    "bool": sa.Boolean,
    "blob": sa.LargeBinary,
}


def _columns(declared: str) -> list[sa.Column[Any]]:
    """Columns from words such as `name:text`. A `?` after the type allows NULL."""
    pairs = (word.split(":") for word in declared.split())
    return [
        sa.Column(name, _TYPES[kind.rstrip("?")], nullable=kind.endswith("?"))
        for name, kind in pairs
    ]


def _owned_by(table: str, owner: str, ondelete: str | None = "CASCADE") -> sa.Constraint:
    name = f"fk_{table}_{owner}_id"
    return sa.ForeignKeyConstraint([f"{owner}_id"], [f"{owner}.id"], name=name, ondelete=ondelete)


def _entity(name: str, declared: str, *constraints: sa.Constraint) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    op.create_table(
        name, *_columns(f"id:int {declared}"), key, *constraints, sqlite_autoincrement=True
    )


def _named(name: str, declared: str) -> None:
    unique = sa.UniqueConstraint("name", name=f"uq_{name}_name")
    _entity(
        name, f"name:text record_set_id:int {declared}", unique, _owned_by(name, "record_set", None)
    )


def _part(name: str, owner: str, keys: str, declared: str, *constraints: sa.Constraint) -> None:
    key_columns = _columns(f"{owner}_id:int {keys}")
    op.create_table(
        name,
        *key_columns,
        *_columns(declared),
        sa.PrimaryKeyConstraint(*(column.name for column in key_columns), name=f"pk_{name}"),
        _owned_by(name, owner),
        *constraints,
        sqlite_with_rowid="blob" in declared,
    )


def upgrade() -> None:
    _entity("record_set", "shape:text label_name:text layout:text length:int? alphabet:text?")
    _part("feature", "record_set", "position:int", "name:text kind:text")
    _part(
        "record",
        "record_set",
        "number:int",
        "record_id:text label:text? group_name:text? features:text",
    )
    _named("dataset", "source:text checksum:text created_at:text")
    _named(
        "model",
        """dataset:text dataset_checksum:text version:text created_at:text revision:int
        tuned_for:text? tuning_seconds:real?
        k:int power:real metric:text exemplar_weights:text feature_weights:text vote:text decay:real
        smoothing:real scale:text bins:int? window:int? kmer:int pool:int
        calibrate:bool balance:bool context:int seed:int shuffle:bool
        max_weight:real? drop_redundant:bool""",
    )
    _part(
        "exemplar",
        "model",
        "position:int",
        "record_number:int letter_offset:int predictions:int correct:int neighbour:int pruned:int",
        sa.CheckConstraint("1 <= correct AND correct <= predictions", name="ck_exemplar_counts"),
    )
    _part("value_count", "model", "feature:text value:text label:text", "count:int")
    _part("value_difference", "model", "feature:text value_a:text value_b:text", "distance:real")
    _part("calibration_weight", "model", "term:text label:text", "weight:real")
    _part("trial", "model", "rank:int", "score:real brier:real judged:int settings:text")
    _entity(
        "evaluation",
        """model_id:int model_revision:int total:int correct:int accuracy:real baseline:real
        method:text source:text checksum:text settings:text scores:text version:text
        created_at:text folds:int? repeats:int? seed:int?""",
        _owned_by("evaluation", "model"),
    )
    _part(
        "prediction",
        "evaluation",
        "number:int",
        """repeat:int fold:int unit:int record_id:text residue:int? actual:text predicted:text
        confidence:real distance:real features:text""",
    )
    _part("packed_record", "record_set", "block:int", "data:blob")
    _part("packed_exemplar", "model", "block:int", "data:blob")
