"""Every feature through the commands and the API, small and large, to show the worst gap."""

import gzip
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import DATA, PEBLS, command, print_table, require, seconds_of

import pebls

# Training and test file.
SETS = {
    "credit": ("formats/arff/credit-g.arff", "formats/arff/credit-g.arff"),
    "hypothyroid": ("formats/c45/hypo.data", "formats/c45/hypo.test"),
    "mushroom": ("formats/arff/mushroom.arff", "formats/arff/mushroom.arff"),
    "connect-4": ("tables/connect4.train.csv", "tables/connect4.test.csv"),
    "CB513": ("protein/cb513.csv", "protein/protein-secondary-structure.test"),
}
VIEWS = ("value_counts", "value_differences", "exemplar_weights", "predictions")


def _features(
    training: Path, test: Path, position: int | None
) -> dict[str, tuple[str, Callable[[], object]]]:
    """For each feature, its command line and the same through the API. Each has its own store."""
    store = pebls.open_store("api.db")
    files = {"train": shlex.quote(str(training)), "test": shlex.quote(str(test))}

    def model(name: str = "d") -> pebls.Model:
        return pebls.load_model(store, name)

    at = f"--position {position}" if position else ""
    features = {
        "import": (
            "import {train} --name d",
            lambda: pebls.import_files(store, training, name="d"),
        ),
        "train": ("train d", lambda: pebls.train(store, "d")),
        "train, weights off": (
            "train d --name off --exemplar-weights off",
            lambda: pebls.train(store, "d", name="off", exemplar_weights="off"),
        ),
        "classify": (
            "classify d {test} -o out.tsv",
            lambda: pebls.classify(model(), test).rows().save("api.tsv"),
        ),
        "explain": (
            f"explain d {{test}} --limit 1 {at}",
            lambda: pebls.explain(model(), test, position=position),
        ),
        "evaluate --test": ("evaluate d --test {test}", lambda: pebls.evaluate(model(), test=test)),
        "evaluate --folds 10": ("evaluate d --folds 10", lambda: pebls.evaluate(model(), folds=10)),
        "leave-one-out, weights off": (
            "evaluate off --leave-one-out",
            lambda: pebls.evaluate(model("off"), leave_one_out=True),
        ),
        "exemplars": (
            "exemplars d --sort weight",
            lambda: list(pebls.exemplars(model(), sort="weight").rows()),
        ),
        "tables": ("tables d", lambda: list(pebls.value_tables(model()))),
        "prune --redundant": (
            "prune d --name few --redundant",
            lambda: pebls.prune(model(), name="few", drop_redundant=True),
        ),
        "learn": ("learn d {test}", lambda: pebls.learn(model(), test)),
        "forget": ("forget d 5 --yes", lambda: pebls.forget(model(), [5])),
        "export": (
            "export d -o out.csv",
            lambda: pebls.export(store, pebls.load_dataset(store, "d"), "api.csv"),
        ),
        "check": ("check", lambda: pebls.check(store)),
    }
    for view in VIEWS:
        query = f"SELECT * FROM {view} WHERE model = 'd'"
        features[f"SQL: {view}"] = f'sql "{query}"', lambda query=query: pebls.sql(store, query)
    return {name: (line.format(**files), call) for name, (line, call) in features.items()}


def _timings(name: str) -> dict[str, str]:
    for leftover in (*Path().glob("out.*"), *Path().glob("api.*"), *Path().glob("pebls.db")):
        leftover.unlink()
    features = _features(*(DATA / path for path in SETS[name]), 20 if name == "CB513" else None)
    found = {
        feature: f"{command(*shlex.split(line)).seconds:.2f} / {seconds_of(call):.2f}"
        for feature, (line, call) in features.items()
    }
    for ending in ("tsv", "csv"):
        same = Path(f"out.{ending}").read_bytes() == Path(f"api.{ending}").read_bytes()
        require(same, f"{name}: the command and the API wrote different files")
    return found


def breadth(only: str = "") -> None:
    """Seconds, as whole command / API call."""
    columns = {name: _timings(name) for name in SETS if only in name}
    features = next(iter(columns.values()))
    print_table(
        ("feature", *columns), ([f, *(column[f] for column in columns.values())] for f in features)
    )


def _files() -> Iterator[Path]:
    import openpyxl

    table = (DATA / "tables/connect4.train.csv").read_text()
    Path("connect4.csv").write_text(table)
    Path("connect4.csv.gz").write_bytes(gzip.compress(table.encode()))
    Path("connect4.utf16.csv").write_text(table.replace(",", ";"), "utf-16")
    Path("connect4.txt").write_text(table.replace(",", "  "))
    store = pebls.open_store("files.db")
    for source, target in (
        (Path("connect4.csv"), "connect4.arff"),
        (DATA / "dna/human_promoters.train.csv", "promoters.fa"),
    ):
        pebls.export(store, pebls.preview_import(source).records, target)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in table.splitlines()[:6001]:
        sheet.append(line.split(","))
    book.save("connect4.tenth.xlsx")
    yield from sorted(Path().glob("connect4.*"))
    yield from (
        Path("promoters.fa"),
        DATA / "formats/uci/adult.data",
        DATA / "protein/protein-secondary-structure.train",
    )


def _reading() -> Iterator[tuple[object, ...]]:
    for path in _files():
        cost = command("import", path, "--name", "d", "--replace", runs=2)
        api = seconds_of(
            lambda path=path: pebls.import_files(pebls.open_store(), path, name="d", replace=True)
        )
        yield (
            path.name,
            pebls.datasets(pebls.open_store())[0].record_count,
            cost.seconds,
            cost.megabytes,
            api,
        )
    Path("inflating.gz").write_bytes(gzip.compress(b"a,b,c\n" * 2**22) * 100)
    start = time.perf_counter()
    refusal = subprocess.run([PEBLS, "import", "inflating.gz"], capture_output=True)
    require(refusal.returncode == 1, "2.5 GB of gzipped repeats was not refused")
    yield "refusing 2.5 GB in a small gzip", "", time.perf_counter() - start, "", ""


def reading(_: str = "") -> None:
    Path("pebls.db").unlink(missing_ok=True)
    print_table(("file", "records", "`pebls import`, s", "MB", "API, s"), _reading())
