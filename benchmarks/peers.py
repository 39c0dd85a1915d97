"""TiMBL, faiss and scikit-learn, each set to answer the same question as a pebls model."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import quickest, seconds_of

import pebls
from pebls.engine.instances import all_places, labels_at
from pebls.engine.text import cells_at


class Answers(NamedTuple):
    """Queries a second, and the nearest distance of the first queries, on our scale."""

    peer: str
    rate: float
    distances: np.ndarray


def write_columns(
    path: str, model: pebls.Model, records: pebls.Records, most: int | None = None
) -> int:
    """One instance a line, as TiMBL reads them."""
    places = all_places(records)[:most]
    rows = zip(
        cells_at(records, places, model.settings), labels_at(records, places).tolist(), strict=True
    )
    Path(path).write_text("".join(f"{' '.join(cells)} {label}\n" for cells, label in rows))
    return len(places)


def timbl_options(model: pebls.Model) -> list[str]:
    numeric = [str(f) for f, feature in enumerate(model.schema.features, 1) if feature.numeric]
    metric = f"-mM:N{','.join(numeric)}" if numeric else "-mM"
    return ["timbl", "-f", "timbl.train", "-F", "Columns", metric, "-w0", "-k1", "-o", "timbl.out"]


def timbl(model: pebls.Model, queries: pebls.Records, most: int | None = None) -> Answers:
    """The rate is TiMBL's own figure for its test phase, the best of three runs."""
    write_columns("timbl.train", model, model.engine.records)
    write_columns("timbl.test", model, queries, most)
    words = [*timbl_options(model), "-t", "timbl.test", "--clones=2"]

    def rate(*more: str) -> float:
        log = subprocess.run([*words, *more], capture_output=True, text=True, check=True)
        return float(re.findall(r"\(([\d.]+) p/s\)", log.stdout + log.stderr)[-1])

    best = max(rate(), rate(), rate("+vdi"))
    halves = np.array(
        [float(line.split()[-1]) for line in Path("timbl.out").read_text().splitlines()]
    )
    return Answers("TiMBL", best, 2 * halves)


def _vectors(model: pebls.Model, instances: object) -> np.ndarray:
    """Points whose L1 distance is the model's. Two classes need only one share a feature."""
    metric = model.engine.metric
    parts = []
    for (f, differences), codes in zip(metric.differences.items(), instances.codes, strict=True):
        shares = differences.query_shares * metric.feature_weights[f]
        parts.append((2 * shares[:, :1] if metric.n_classes == 2 else shares).astype("f4")[codes])
    numbers = (
        metric.scaling.apply(instances.numbers)
        * metric.feature_weights[list(metric.encoder.numeric)]
    )
    return np.hstack([*parts, numbers.astype("f4")])


def faiss_flat(model: pebls.Model, queries: pebls.Records, most: int) -> Answers:
    import faiss

    points = _vectors(model, model.engine.metric.instances)
    sample = _vectors(model, model.engine.encode(queries)[:most])
    index = faiss.IndexFlat(points.shape[1], faiss.METRIC_L1)
    index.add(points)
    found = []
    seconds = quickest(lambda: found.append(index.search(sample, 1)[0][:, 0]))
    return Answers("faiss", len(sample) / seconds, found[0])


def scikit_learn(model: pebls.Model, queries: pebls.Records, most: int) -> Answers:
    """The quickest of its algorithms on a few queries, then timed on the sample."""
    from sklearn.neighbors import KNeighborsClassifier

    engine = model.engine
    points = engine.metric.scaling.apply(engine.metric.instances.numbers)
    sample = engine.metric.scaling.apply(engine.encode(queries).numbers[:most])
    fitted = [
        KNeighborsClassifier(1, p=model.settings.power, algorithm=name, n_jobs=2).fit(
            points, engine.labels
        )
        for name in ("brute", "kd_tree", "ball_tree")
    ]
    best = min(fitted, key=lambda each: seconds_of(lambda: each.predict(sample[: most // 40])))
    seconds = quickest(lambda: best.predict(sample))
    return Answers(
        f"scikit-learn {best.algorithm}",
        len(sample) / seconds,
        best.kneighbors(sample[:500])[0][:, 0],
    )
