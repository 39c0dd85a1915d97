"""How time and memory grow with the job: real proteins, and data of awkward shapes."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measuring import DATA, Cost, command, print_table
from screens import launch

import pebls


def _both(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"


def _chains(path: Path) -> list[str]:
    entries = path.read_text().split("!")[1:]
    return ["".join(entry.splitlines()[1:]).rstrip("@") for entry in entries]


def _browse() -> Cost:
    [first] = pebls.exemplars(pebls.load_model(pebls.open_store(), "chains"))[:1]
    return launch(Path("pebls.db"), "chains", first.id)


def _growth(folder: Path) -> Iterator[list[object]]:
    sequences, states = _chains(folder / "new-gor4.seq"), _chains(folder / "new-gor4.obs")
    lines = [f"{sequence},{labels}\n" for sequence, labels in zip(sequences, states, strict=True)]
    Path("queries.csv").write_text(
        "".join((DATA / "protein/cb513.csv").read_text().splitlines(True)[:101])
    )
    for step in (100, 10, 1):
        Path("pebls.db").unlink(missing_ok=True)
        Path("chains.csv").write_text("".join(["sequence,label\n", *lines[::step]]))
        costs = [
            command("import", "chains.csv"),
            command("train", "chains", "--exemplar-weights", "off"),
            command("classify", "chains", "queries.csv"),
            command("exemplars", "chains", "--sort", "id", "--motif", "G.G", "--limit", 40),
            _browse(),
        ]
        yield [
            sum(map(len, sequences[::step])),
            *map(_both, costs),
            Path("pebls.db").stat().st_size / 2**20,
        ]


def growth(_: str = "") -> None:
    """The 13,244 chains of the gor4 source package, whose data folder PEBLS_GOR4 names."""
    if "PEBLS_GOR4" not in os.environ:
        print("\ngrowth: skipped, as PEBLS_GOR4 is not set")
        return
    columns = (
        "windows",
        "import",
        "train, weights off",
        "classify 100 proteins",
        "filter and sort",
        "open in `pebls tui`",
        "store, MB",
    )
    print_table(columns, _growth(Path(os.environ["PEBLS_GOR4"])))


def _codes(rows: int, *values: int) -> np.ndarray:
    return np.random.default_rng(0).integers(values, size=(rows, len(values)))


SHAPES: dict[str, tuple[int, Callable[[int], np.ndarray]]] = {
    "rows with 24 patterns": (1_000_000, lambda n: _codes(n, 2, 3, 4, 2)),
    "values in one column": (
        50_000,
        lambda n: np.column_stack([np.arange(2 * n) % n, _codes(2 * n, 4, 4, 4, 3)]),
    ),
    "features, 2,000 rows": (5000, lambda n: _codes(2000, *[4] * n, 2)),
    "classes, 50,000 rows": (500, lambda n: _codes(50_000, *[20] * 8, n)),
}


def _shapes(only: str) -> Iterator[list[object]]:
    for name, (largest, make) in ((name, shape) for name, shape in SHAPES.items() if only in name):
        for size in (largest // 10, largest):
            cells = make(size)
            header = ",".join([*(f"f{f}" for f in range(cells.shape[1] - 1)), "class"])
            np.savetxt("shape.csv", cells, "%d", ",", header=header, comments="")
            Path("pebls.db").unlink(missing_ok=True)
            costs = (
                command("import", "shape.csv", "--nominal", "all"),
                command("train", "shape"),
                command("classify", "shape", "shape.csv"),
            )
            yield [f"{size:,} {name}", *map(_both, costs)]


def shapes(only: str = "") -> None:
    print_table(("data", "import", "train, weights on", "classify every row"), _shapes(only))
