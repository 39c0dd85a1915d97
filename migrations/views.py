"""The views that people query, and the triggers that keep packed copies from going stale.

They are remade around every upgrade, so changing one needs a new revision, even an empty one.
"""

from sqlalchemy import Connection

from pebls.migrations import EXEMPLAR_BLOCK, RECORD_BLOCK
from pebls.settings import SETTINGS

_FEATURE_COUNT = (
    "coalesce(s.length, nullif((SELECT count(*) FROM feature WHERE record_set_id = s.id), 0))"
)

_LONG, _PIECE = 8192, 256
_PADDING = """replace(hex(zeroblob(m."window" / 2)), '00', '·')"""
_PADDED = f"{_PADDING} || r.features || {_PADDING}"
_PLACE = "e.letter_offset - coalesce(p.start, 0) + 1"
_CUT = f"((size + {_PIECE - 1}) / {2 * _PIECE} * {_PIECE})"
_HALF = f"CASE WHEN later THEN size - {_CUT} ELSE {_CUT} END"
# SQLite reads a whole sequence to take one window of it, and even to seek past it. So in a model
# with a long one, each query first halves the sequences down to short pieces.
_PIECES = f"""
        WITH RECURSIVE piece(model_id, number, record_id, width, start, size, labels, letters) AS (
            SELECT m.id, r.number, r.record_id, m."window", 0, length(r.features), r.label,
                {_PADDED}
            FROM model m CROSS JOIN record r USING (record_set_id)
            WHERE m."window" AND {_LONG} <
                (SELECT max(length(features)) FROM record WHERE record_set_id = m.record_set_id)
            UNION ALL
            SELECT model_id, number, record_id, width, start + later * {_CUT}, {_HALF},
                substr(labels, 1 + later * {_CUT}, {_HALF}),
                substr(letters, 1 + later * {_CUT}, width + {_HALF})
            FROM piece, (SELECT 0 AS later UNION ALL SELECT 1) WHERE size > {_PIECE}
        )"""

VIEWS = {
    "datasets": f"""
        SELECT d.name, s.shape,
            (SELECT count(*) FROM record WHERE record_set_id = s.id) AS record_count,
            {_FEATURE_COUNT} AS feature_count, d.source, d.checksum, d.created_at
        FROM dataset d JOIN record_set s ON s.id = d.record_set_id""",
    "records": """
        SELECT d.name AS dataset, r.number, r.record_id, r.label, r.group_name, r.features
        FROM dataset d JOIN record r USING (record_set_id)""",
    "models": f"""
        SELECT m.name, m.dataset, s.shape,
            (SELECT count(*) FROM exemplar WHERE model_id = m.id AND NOT pruned) AS exemplar_count,
            {", ".join(f'm."{setting.name}"' for setting in SETTINGS)},
            m.tuned_for, m.tuning_seconds, m.dataset_checksum, m.version, m.revision, m.created_at
        FROM model m JOIN record_set s ON s.id = m.record_set_id""",
    "value_counts": """
        SELECT m.name AS model, c.feature, c.value, c.label, c.count
        FROM model m JOIN value_count c ON c.model_id = m.id""",
    "value_differences": """
        SELECT m.name AS model, d.feature, d.value_a, d.value_b, d.distance
        FROM model m JOIN value_difference d ON d.model_id = m.id
        UNION ALL
        SELECT m.name, d.feature, d.value_b, d.value_a, d.distance
        FROM model m JOIN value_difference d ON d.model_id = m.id WHERE d.value_a <> d.value_b""",
    "exemplar_weights": f"""{_PIECES}
        SELECT m.name AS model, e.position, coalesce(p.record_id, r.record_id) AS record_id,
            CASE WHEN m."window" THEN substr(coalesce(p.labels, r.label), {_PLACE}, 1)
            ELSE r.label END AS label,
            CASE WHEN m."window" THEN substr(coalesce(p.letters, {_PADDED}), {_PLACE}, m."window")
            ELSE r.features END AS features,
            e.predictions, e.correct, 1.0 * e.predictions / e.correct AS weight,
            CASE WHEN m."window" THEN e.letter_offset + 1 END AS residue,
            nullif(e.neighbour, 0) AS neighbour
        FROM model m JOIN exemplar e ON e.model_id = m.id
        LEFT JOIN piece p ON p.model_id = m.id AND p.number = e.record_number
            AND p.start = e.letter_offset / {_PIECE} * {_PIECE} AND p.size <= {_PIECE}
        LEFT JOIN record r ON r.record_set_id = m.record_set_id
            AND r.number = CASE WHEN p.start IS NULL THEN e.record_number END
        WHERE NOT e.pruned""",
    "calibration_weights": """
        SELECT m.name AS model, w.term, w.label, w.weight
        FROM model m JOIN calibration_weight w ON w.model_id = m.id""",
    "trials": """
        SELECT m.name AS model, t.rank, m.tuned_for, t.score, t.brier, t.judged, t.settings
        FROM model m JOIN trial t ON t.model_id = m.id""",
    "evaluations": """
        SELECT v.id AS run, m.name AS model, v.method, v.total, v.correct, v.accuracy, v.baseline,
            v.source, v.folds, v.repeats, v.seed, v.settings, v.checksum, v.version, v.created_at
        FROM model m JOIN evaluation v ON v.model_id = m.id""",
    "predictions": """
        SELECT v.id AS run, m.name AS model, p.record_id, p.residue, p.actual, p.predicted,
            p.confidence, p.distance, p.repeat, p.fold, p.features
        FROM model m JOIN evaluation v ON v.model_id = m.id
        JOIN prediction p ON p.evaluation_id = v.id""",
}

_UNPACK = {
    "exemplar": "DELETE FROM packed_exemplar WHERE model_id = {0}.model_id"
    f" AND block = {{0}}.position / {EXEMPLAR_BLOCK};",
    "record": "DELETE FROM packed_record WHERE record_set_id = {0}.record_set_id"
    f" AND block = {{0}}.number / {RECORD_BLOCK};",
    "feature": "DELETE FROM packed_record WHERE record_set_id = {0}.record_set_id;",
}
_EVENTS = {"insert": ["NEW"], "update": ["OLD", "NEW"], "delete": ["OLD"]}

TRIGGERS = {
    f"{table}_{event}": f"AFTER {event.upper()} ON {table} BEGIN "
    f"{' '.join(map(unpack.format, rows))} END"
    for table, unpack in _UNPACK.items()
    for event, rows in _EVENTS.items()
} | {
    "exemplar_weights_update": """INSTEAD OF UPDATE OF predictions, correct ON exemplar_weights
    BEGIN
        UPDATE exemplar SET predictions = NEW.predictions, correct = NEW.correct
        WHERE model_id = (SELECT id FROM model WHERE name = OLD.model) AND position = OLD.position;
    END"""
}


def drop_all(connection: Connection) -> list[str]:
    """Drop every view and trigger. Returns the SQL of those that the user added."""
    query = "SELECT type, name, sql FROM sqlite_master WHERE type IN ('view', 'trigger')"
    found = connection.exec_driver_sql(query).all()
    quote = connection.dialect.identifier_preparer.quote_identifier
    for kind, name, _ in found:
        connection.exec_driver_sql(f"DROP {kind} IF EXISTS {quote(name)}")
    return [sql for _, name, sql in found if name not in VIEWS | TRIGGERS]


def create_all(connection: Connection, theirs: list[str]) -> None:
    views = (f"CREATE VIEW {name} AS {sql}" for name, sql in VIEWS.items())
    triggers = (f"CREATE TRIGGER {name} {sql}" for name, sql in TRIGGERS.items())
    for statement in (*views, *triggers, *theirs):
        connection.exec_driver_sql(statement)
