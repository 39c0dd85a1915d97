"""Whole commands, start-up and all, beside a peer or a yardstick."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import peers
from measuring import DATA, command, print_table, process, quickest, require, times
from workloads import FILES, WINDOWS, queries_for

import pebls

BARE_TYPER = "import typer\ndef main(name: str):\n    'Greet.'\ntyper.run(main)"
OFF = ("--exemplar-weights", "off")
Row = tuple[object, ...]


def _prepare(name: str, path: Path, *options: str) -> float:
    """Import and train into a new store, and return the seconds that took."""
    Path("pebls.db").unlink(missing_ok=True)
    return (
        command("import", path, "--name", name).seconds + command("train", name, *options).seconds
    )


def _model(name: str) -> pebls.Model:
    return pebls.load_model(pebls.open_store(), name)


def _head(source: Path, lines: int) -> Path:
    target = Path(f"head{lines}.csv")
    target.write_text("".join(source.read_text().splitlines(keepends=True)[:lines]))
    return target


def _row(work: str, ours: float, yardstick: str, theirs: float) -> Row:
    verdict = (
        f"{times(theirs / ours)} faster" if ours < theirs else f"{times(ours / theirs)} as long"
    )
    return work, ours, yardstick, theirs, verdict


def _small() -> Iterator[Row]:
    bare = process(sys.executable, "-c", BARE_TYPER, "--help", runs=10).seconds
    yield _row("`--help`", command("--help", runs=10).seconds, "a bare Typer program", bare)
    _prepare("promoters", DATA / "dna/promoters.data")
    model = _model("promoters")
    ours = command("classify", "promoters", "--record", "ACG" * 19, runs=10).seconds
    imports = process(sys.executable, "-c", "import numpy, sqlalchemy, typer", runs=10).seconds
    yield _row("classify one promoter", ours, "importing numpy, SQLAlchemy and Typer", imports)
    peers.write_columns("timbl.train", model, model.engine.records)
    peers.write_columns("timbl.test", model, model.engine.records, 1)
    yield _row(
        "the same",
        ours,
        "TiMBL, training included",
        process(*peers.timbl_options(model), "-t", "timbl.test", runs=5).seconds,
    )


def _splice() -> Iterator[Row]:
    _prepare("splice", DATA / "dna/splice.data", *OFF)
    model = _model("splice")
    peers.write_columns("timbl.train", model, model.engine.records)
    ours = command("evaluate", "splice", "--leave-one-out", runs=5).seconds
    theirs = process(*peers.timbl_options(model), "-t", "leave_one_out", runs=2).seconds
    yield _row("leave-one-out on splice, weights off", ours, "TiMBL", theirs)


def _promoters() -> Iterator[Row]:
    training, test = (DATA / path for path in FILES["human promoters"])
    ours = min(
        _prepare("human promoters", training) + command("classify", "human promoters", test).seconds
        for _ in range(3)
    )
    model = _model("human promoters")
    queries = queries_for(model)
    peers.write_columns("timbl.train", model, model.engine.records)
    sample = peers.write_columns("timbl.test", model, queries, 300)
    words = [*peers.timbl_options(model), "-t", "timbl.test", "--clones=2"]
    logs = []
    whole = quickest(
        lambda: logs.append(
            subprocess.run(words, capture_output=True, text=True, check=True).stdout
        ),
        0,
    )
    testing = min(float(re.findall(r"Seconds taken: ([\d.]+)", log)[-1]) for log in logs)
    theirs = whole + testing * (len(queries) / sample - 1)
    yield _row(
        "import, train and classify the human promoters",
        ours,
        f"TiMBL, scaled up from {sample} of 5,920 queries",
        theirs,
    )


def _tables() -> Iterator[Row]:
    for name in ("connect-4", "NETtalk"):
        training, test = (DATA / path for path in FILES[name])
        options = (*OFF, *(("--window", str(WINDOWS[name])) if name in WINDOWS else ()))
        before = min(_prepare(name, training, *options) for _ in range(3))
        model = _model(name)
        peers.write_columns("timbl.train", model, model.engine.records)
        peers.write_columns("timbl.test", model, queries_for(model))
        theirs = process(
            *peers.timbl_options(model), "-t", "timbl.test", "--clones=2", runs=3
        ).seconds
        ours = command("classify", name, test, runs=3).seconds
        yield f"import and train {name}, weights off", before, "", "", ""
        yield _row(f"classify the {name} test file", ours, "TiMBL, training included", theirs)


def _proteins() -> Iterator[Row]:
    training, test = (DATA / path for path in FILES["proteins"])
    yield "import and train 787,999 windows, weights on", _prepare("proteins", training), "", "", ""
    whole = command("classify", "proteins", test, runs=2)
    yield f"classify CB513 against them ({whole.megabytes:.0f} MB)", whole.seconds, "", "", ""
    yield (
        "classify one protein against them",
        command("classify", "proteins", _head(test, 2), runs=3).seconds,
        "",
        "",
        "",
    )
    Path("windows.csv").write_text(f"sequence,label\n{'ACDEFGHIKL' * 10},{'HHHHEEECCC' * 10}\n")
    for what, path in (("100 windows", Path("windows.csv")), ("100 proteins", _head(test, 101))):
        classifying = command("classify", "proteins", path, runs=2).seconds
        yield _row(
            f"learn {what} into them",
            command("learn", "proteins", path).seconds,
            "classifying those",
            classifying,
        )


def processes(only: str = "") -> None:
    parts = (
        part for part in (_small, _splice, _promoters, _tables, _proteins) if only in part.__name__
    )
    print_table(
        ("work", "pebls, s", "beside", "its time, s", "pebls is"),
        (row for part in parts for row in part()),
    )


def _streams(only: str) -> Iterator[Row]:
    for name, copies in (
        ("human promoters", 40),
        ("connect-4", 80),
        ("NETtalk", 80),
        ("adult", 30),
    ):
        if only not in name:
            continue
        training, test = (DATA / path for path in FILES[name])
        _prepare(
            name, training, *OFF, *(("--window", str(WINDOWS[name])) if name in WINDOWS else ())
        )
        model = _model(name)
        queries, lines = queries_for(model), test.read_text().splitlines(keepends=True)
        api = quickest(
            lambda model=model, queries=queries: pebls.classify(model, queries).predicted
        )
        header, costs = int(name != "adult"), []
        for count in (copies // 2, copies * 2):
            Path("many.csv").write_text("".join(lines[:header] + lines[header:] * count))
            costs.append(
                command("classify", name, "many.csv", "-o", "many.tsv", "--replace", runs=3)
            )
        expected = pebls.classify(model, queries)
        written = [line.split("\t")[1] for line in Path("many.tsv").read_text().splitlines()[1:]]
        require(written == expected.predicted * count, f"{name}: the command and the API disagree")
        each, size = (
            (costs[1].seconds - costs[0].seconds) / (copies * 1.5),
            len(expected.verdicts.classes),
        )
        yield (
            name,
            size * count,
            size / each,
            f"{api / each:.0%}",
            costs[0].megabytes,
            costs[1].megabytes,
        )


def streaming(only: str = "") -> None:
    """`pebls classify` on a large file once started: the time that a longer file adds."""
    print_table(
        ("data", "queries", "queries/s", "of the API's rate", "MB for a quarter", "MB for all"),
        _streams(only),
    )
