"""Freeze a small store of the newest revision, with its answers, under tests/frozen."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pebls
from pebls.migrations import HEAD, views

FOLDER = Path(__file__).parents[1] / "tests" / "frozen"
SIZES = [(1.5, "red"), (2.5, "red"), (None, "blue"), (8.0, "blue"), (7.5, None), (3.0, "red")]
CHAINS = {"MKVLAAGIVK": "CHHHHHEEC?", "GGSVLAAK": "CCCHHHHC", "VIVTVGGSP": "EEEEECCCC"}
MODELS = {
    "tax": ({}, ["No,Single", "Yes,Widowed"]),
    "sizes": ({"k": 2, "vote": "inverse", "power": 2, "scale": "zscore"}, ["2.0,blue", "?,red"]),
    "sites": ({"kmer": 2, "exemplar_weights": "inherit", "smoothing": 1}, ["TATAGC", "GCGNAT"]),
    "chains": ({"window": 5, "k": 2}, ["GSVLAAGIV", "VTV"]),
}


def fill(store: pebls.Store) -> None:
    pebls.import_example(store, "tax")
    pebls.import_records(store, SIZES, list("SSSLLL"), groups=list("aabbcc"), name="sizes")
    pebls.import_records(
        store, ["TATAAT", "TATGAT", "GCGCGC", "GCGAGC"], list("++--"), name="sites"
    )
    pebls.import_records(store, list(CHAINS), list(CHAINS.values()), name="chains")
    for name, (settings, _) in MODELS.items():
        pebls.evaluate(pebls.train(store, name, **settings), folds=2)
    pebls.prune(pebls.forget(pebls.load_model(store, "tax"), [2]), name="small", max_weight=1.5)


def answers(store: pebls.Store, name: str, queries: list[str]) -> dict[str, object]:
    model = pebls.load_model(store, name)
    found = pebls.classify(model, pebls.parse_record(model, *queries))
    figures = {"distance": found.distance.tolist(), "confidence": found.confidence.tolist()}
    return {"queries": queries, "predicted": found.predicted, **figures}


def main() -> None:
    path = FOLDER / f"{HEAD}.db"
    if path.exists():
        raise SystemExit(f"{path} exists, and a released revision's store must never change")
    FOLDER.mkdir(exist_ok=True)
    store = pebls.open_store(path)
    fill(store)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA page_size = 1024; VACUUM")
        count = connection.execute
        sizes = {view: count(f"SELECT count(*) FROM {view}").fetchone()[0] for view in views.VIEWS}
    models = {name: answers(store, name, queries) for name, (_, queries) in MODELS.items()}
    path.with_suffix(".json").write_text(json.dumps({"sizes": sizes, "models": models}, indent=1))


if __name__ == "__main__":
    main()
