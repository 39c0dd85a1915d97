"""The datasets that the benchmarks share, imported on first use."""

from functools import cache

import numpy as np
from measuring import DATA

import pebls

FILES = {
    "proteins": ("protein/pdb5287.csv", "protein/cb513.csv"),
    "human promoters": ("dna/human_promoters.train.csv", "dna/human_promoters.test.csv"),
    "NETtalk": ("tables/nettalk.train.csv", "tables/nettalk.test.csv"),
    "connect-4": ("tables/connect4.train.csv", "tables/connect4.test.csv"),
    "adult": ("formats/uci/adult.data", "formats/uci/adult-test.csv"),
    "dimin": ("tables/dimin.train", "tables/dimin.test"),
    "Qian-Sejnowski": (
        "protein/protein-secondary-structure.train",
        "protein/protein-secondary-structure.test",
    ),
}
RANDOM = {
    "4 numbers": (1_000_000, 4),
    "12 numbers": (100_000, 12),
    "64 numbers": (100_000, 64),
    "784 numbers": (20_000, 784),
}
WINDOWS = {"NETtalk": 7}


@cache
def _store_with(name: str) -> pebls.Store:
    store = pebls.open_store("workloads.db")
    if name in FILES:
        pebls.import_files(store, DATA / FILES[name][0], name=name, replace=True)
    else:
        points = np.random.default_rng(0).normal(size=RANDOM[name])
        pebls.import_records(
            store, points, np.sign(points[:, 0]).astype(int), name=name, replace=True
        )
    return store


def trained(name: str, **settings: object) -> pebls.Model:
    """A model with exemplar weights off, unless the settings say otherwise."""
    settings = {"exemplar_weights": "off", "window": WINDOWS.get(name)} | settings
    return pebls.train(_store_with(name), name, replace=True, **settings)


def queries_for(model: pebls.Model) -> pebls.Records:
    if model.name in RANDOM:
        width = RANDOM[model.name][1]
        shape = min(20_000, 4_000_000 // width), width
        return pebls.records(model, np.random.default_rng(1).normal(size=shape))
    from pebls.workbench.sources import Intake

    return Intake(model).whole(DATA / FILES[model.name][1])


def size_of(model: pebls.Model) -> str:
    return f"{model.name}, {model.exemplar_count:,} x {len(model.features)}"
