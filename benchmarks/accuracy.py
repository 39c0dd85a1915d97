"""Accuracy of `train` and `tune` beside gradient boosting and TiMBL, on the same folds.

    PEBLS_DATA=FOLDER python benchmarks/accuracy.py [DATASET...] [--learners ...] [--log FILE]

A whole run is long. With --log it can be stopped, or given --seconds, and will
carry on where it left off. Tuning is repeated inside every fold.
"""

import argparse
import json
import math
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pebls.engine import evaluation
from pebls.engine.encoding import Encoder
from pebls.engine.folds import assign_folds
from pebls.engine.instances import columns_at, features_of, labelled_places, labels_at
from pebls.engine.model import Model
from pebls.engine.records import Records
from pebls.engine.threads import threads
from pebls.engine.training import train
from pebls.engine.tuning import tune
from pebls.formats.reading import read_dataset, read_queries
from pebls.read_options import ReadOptions
from pebls.settings import Goal, Settings


class Protocol(NamedTuple):
    """Files under PEBLS_DATA, and a test file or a number of folds."""

    files: str
    test: str | int


PROTOCOLS = {
    "splice": Protocol("dna/splice.data", 10),
    "ecoli": Protocol("dna/ecoli_promoter.fa dna/ecoli_background.fa", 10),
    "human": Protocol("dna/human_promoters.train.csv", "dna/human_promoters.test.csv"),
    "qian": Protocol(
        "protein/protein-secondary-structure.train", "protein/protein-secondary-structure.test"
    ),
    "cb513": Protocol("protein/cb513.csv", 7),
    "dimin": Protocol("tables/dimin.train", "tables/dimin.test"),
    "promoters": Protocol("dna/promoters.data", 106),
    **{
        name: Protocol(f"formats/arff/{name}.arff", 10)
        for name in (
            *("car", "credit-g", "hypothyroid", "iris", "labor"),
            *("mushroom", "soybean", "tic-tac-toe", "vote", "zoo"),
        )
    },
    "crx": Protocol("formats/c45/crx.data", "formats/c45/crx.test"),
    "monk1": Protocol("formats/c45/monk1.data", "formats/c45/monk1.test"),
}
TIMBL_LETTERS = 60_000
"""TiMBL is slow on long sequences, so it gets a test set in pieces of about this size."""

Result = dict[str, Any]


def splits(protocol: Protocol) -> Iterator[tuple[Records, Records]]:
    """The folds are those of `pebls evaluate --folds N`."""
    folder, options = Path(os.environ["PEBLS_DATA"]), ReadOptions()
    records = read_dataset([folder / name for name in protocol.files.split()], options).records
    if isinstance(protocol.test, str):
        batches = read_queries([folder / protocol.test], records.schema, options, note=print)
        yield records, Records.concatenate(batches)
        return
    folds = assign_folds(records, protocol.test, seed=0)
    for fold in range(protocol.test):
        yield (
            records.take(np.flatnonzero(folds != fold)),
            records.take(np.flatnonzero(folds == fold)),
        )


def tally(right: Any, confidence: Any = None) -> Result:
    """`gaps` holds confidence less accuracy, summed in ten bins, so that folds can be pooled."""
    result = {"correct": int(np.sum(right)), "total": len(right)}
    if confidence is None:
        return result
    bins = np.minimum(confidence * 10, 9).astype(int)
    return result | {"gaps": np.bincount(bins, confidence - right, 10).tolist()}


def ours(make: Callable[[Records], Model], training: Records, test: Records) -> Result:
    model = make(training)
    found = evaluation.on_test(model, test)
    result = tally(found.verdicts.classes == found.actual, found.verdicts.confidence)
    return result | {"options": " ".join(model.settings.flags())}


def matrices(training: Records, test: Records) -> tuple[int, list[tuple[Any, Any]]]:
    """The number of nominal columns, which come first, then rows and labels for each side.

    Per-position labels give windows of 17, as in `train`.
    """
    settings, sides = Settings(), [(each, labelled_places(each)) for each in (training, test)]
    columns = [columns_at(*side, settings) for side in sides]
    encoder = Encoder.fit(features_of(training.schema, settings), columns[0], settings)
    rows = [np.column_stack([*e.codes, e.numbers]) for e in map(encoder.encode, columns)]
    labels = [np.array(labels_at(*side).tolist()) for side in sides]
    return len(encoder.vocabularies), list(zip(rows, labels, strict=True))


def boosting(training: Records, test: Records) -> Result:
    from sklearn.ensemble import HistGradientBoostingClassifier

    n_nominal, [(rows, labels), (queries, actual)] = matrices(training, test)
    known = ~np.isnan(rows).all(axis=0)
    nominal = (np.arange(rows.shape[1]) < n_nominal)[known]
    trees = HistGradientBoostingClassifier(
        max_iter=200, categorical_features=nominal, random_state=0
    )
    chances = trees.fit(rows[:, known], labels).predict_proba(queries[:, known])
    return tally(trees.classes_[chances.argmax(axis=1)] == actual, chances.max(axis=1))


def timbl(metric: str, options: str, training: Records, test: Records) -> Result:
    """TiMBL has no missing numbers, so the training mean stands in."""
    n_nominal, sides = matrices(training, test)
    known, width = sides[0][0], sides[0][0].shape[1]
    means = np.nansum(known, axis=0) / np.maximum(np.sum(~np.isnan(known), axis=0), 1)
    numeric = [
        str(f + 1) for f in range(n_nominal, width) if np.nansum(abs(known[:, f] - means[f]))
    ]
    codes = {label: code for code, label in enumerate({*sides[0][1], *sides[1][1]})}
    with tempfile.TemporaryDirectory() as folder:
        for name, (rows, labels) in zip(("train", "test"), sides, strict=True):
            cells = [np.where(np.isnan(rows), means, rows), [codes[label] for label in labels]]
            np.savetxt(Path(folder, name), np.column_stack(cells), "%.10g", ",")
        metrics = f"-m{metric}" + (f":N{','.join(numeric)}" if numeric else "")
        command = f"timbl -f train -t test -o out {metrics} {options}".split()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        answers = np.loadtxt(Path(folder, "out"), delimiter=",", usecols=(-2, -1), ndmin=2)
    assert len(answers) == len(sides[1][1])
    return tally(answers[:, 0] == answers[:, 1])


LEARNERS: dict[str, Callable[[Records, Records], Result]] = {
    "train": partial(ours, partial(train, settings=Settings())),
    "tune": partial(ours, partial(tune, goal=Goal())),
    "boosting": boosting,
    "timbl": partial(timbl, "O", ""),
    "timbl-mvdm": partial(timbl, "M", "-k7 -dID"),
}


def jobs(dataset: str, learner: str) -> Iterator[Callable[[], Result]]:
    for training, test in splits(PROTOCOLS[dataset]):
        letters = sum(map(len, test.sequences or ())) if learner.startswith("timbl") else 0
        for rows in np.array_split(np.arange(len(test)), letters // TIMBL_LETTERS + 1):
            yield partial(LEARNERS[learner], training, test.take(rows))


def cell(results: list[Result]) -> str:
    correct, total = (sum(each[key] for each in results) for key in ("correct", "total"))
    text = f"{correct / total:.2%} ({correct}/{total})"
    if "gaps" in results[0]:
        gaps = np.sum([each["gaps"] for each in results], axis=0)
        text += f", calibration error {np.abs(gaps).sum() / total:.3f}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(PROTOCOLS))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="results so far")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no fold after this")
    parser.add_argument("--jobs", type=int, help="threads for pebls")
    given = parser.parse_args()
    deadline, done = time.monotonic() + given.seconds, defaultdict(list)
    with suppress(FileNotFoundError):
        for result in map(json.loads, given.log.read_text().splitlines()):
            done[result["dataset"], result["learner"]].append(result)
    for dataset, learner in ((d, name) for d in given.datasets for name in given.learners):
        results = done[dataset, learner]
        for number, job in enumerate(jobs(dataset, learner)):
            if number < len(results):
                continue
            if time.monotonic() > deadline:
                raise SystemExit(f"Out of time at {dataset}, {learner}; run this again.")
            with threads(given.jobs):
                results.append({"dataset": dataset, "learner": learner} | job())
            with given.log.open("a") as log:
                print(json.dumps(results[-1]), file=log)
        print(f"{dataset:12} {learner:11} {cell(results)}", flush=True)


if __name__ == "__main__":
    main()
