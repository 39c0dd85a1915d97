"""Import, train, classify and evaluate, as a user types them."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pebls
from pebls.cli.commands import COMMANDS

CHAINS = "id,sequence,label\na,MKVLAAGIV,CHHHHHEEC\nb,GGSVLAAKK,CCCHHHH??\nc,VIVTVGGSP,EEEEECCCC\n"


@pytest.fixture
def tax(cli):
    cli("import --example tax")
    cli("train tax --no-shuffle")
    return cli


def test_classify_gives_a_row_a_record_in_every_format(tax):
    Path("q.csv").write_text("status,refund,cheat\nMarried,Yes,No\nSingle,No,No\n")
    expected = tax("classify tax q.csv --format json").json()
    assert expected == [
        {"id": "1", "predicted": "No", "confidence": 1.0, "distance": 0.0, "actual": "No"},
        {"id": "2", "predicted": "Yes", "confidence": 0.75, "distance": 0.0, "actual": "No"},
    ]
    as_text = [{key: str(value) for key, value in row.items()} for row in expected]
    assert tax("classify tax q.csv").rows() == as_text
    assert tax("classify tax -", stdin=Path("q.csv").read_text()).rows() == as_text
    assert list(csv.DictReader(io.StringIO(tax("classify tax q.csv --format csv").out))) == as_text
    assert tax("classify tax q.csv -o out.jsonl").out == ""
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == expected
    assert tax("classify tax q.csv --format table").out.splitlines() == [
        "id  predicted  confidence  distance  actual",
        "──  ─────────  ──────────  ────────  ──────",
        "1   No             1.0000    0.0000  No",
        "2   Yes            0.7500    0.0000  No",
    ]


def test_abstaining_and_probabilities(tax):
    [row] = tax("classify tax --record No,Single --min-confidence 0.8 --probabilities").rows()
    assert row == {
        "id": "1",
        "predicted": "?",
        "confidence": "0.75",
        "distance": "0.0",
        "p(No)": "0.25",
        "p(Yes)": "0.75",
    }
    assert (
        tax("classify tax --record No,Single --min-confidence 0.75").rows()[0]["predicted"] == "Yes"
    )


def test_labels_of_a_later_file_are_not_lost(tax):
    Path("bare.csv").write_text("refund,status\nYes,Married\n")
    Path("full.csv").write_text("refund,status,cheat\nNo,Single,Yes\n")
    assert [row["actual"] for row in tax("classify tax bare.csv full.csv").rows()] == ["", "Yes"]


def test_unseen_values_are_counted_and_misspelt_ones_matched(tax):
    result = tax("classify tax --record Maybe,Widowed --record no,SINGLE --record No,Single")
    _, misspelt, clean = result.rows()
    assert misspelt | {"id": "3"} == clean
    assert "2 values were unseen in training" in result.err
    assert "'SINGLE' as 'Single' in status" in result.err
    assert tax("classify tax --record Maybe,Widowed --quiet").err == ""


def test_case_is_kept_where_the_model_tells_cases_apart(cli):
    Path("d.csv").write_text("x,y,class\na,e,P\nA,o,Q\n")
    cli("import d.csv")
    cli("train d")
    assert "'E' is not 'e' in y" in cli("classify d --record a,E").err


def test_per_position_labels(cli):
    Path("chains.csv").write_text(CHAINS)
    assert "2 positions have no label" in cli("import chains.csv").err
    assert cli("train chains --window 5 --format json").json()["exemplars"] == 25
    rows = cli("classify chains chains.csv").rows()
    assert [row["predicted"][:7] for row in rows] == ["CHHHHHE", "CCCHHHH", "EEEEECC"]
    letters = cli("classify chains chains.csv --per-position").rows()
    assert "".join(row["predicted"] for row in letters) == "".join(row["predicted"] for row in rows)
    assert [letters[16][key] for key in ("id", "position", "letter", "actual")] == [
        "b",
        "8",
        "K",
        "",
    ]
    assert cli("evaluate chains --test chains.csv --format json").json()["total"] == 25
    assert cli("evaluate chains --leave-one-out --format json").json()["exact_copies"] == 0


def test_fasta_files_are_labelled_by_stem_only_when_that_is_a_class(cli):
    Path("rich.fa").write_text(">a\nGCGCGCGG\n>b\nGGCCGCGC\n")
    Path("poor.fa").write_text(">c\nATATATTA\n>d\nAATTATAT\n")
    Path("new.fa").write_text(">e\ngcgcgcgc\n")
    cli("import rich.fa poor.fa --name gc")
    cli("train gc")
    assert list(cli("classify gc new.fa").rows()[0].items())[:2] == [
        ("id", "e"),
        ("predicted", "rich"),
    ]
    assert "actual" not in cli("classify gc new.fa").rows()[0]
    assert cli("evaluate gc --test rich.fa poor.fa --format json").json()["correct"] == 4
    assert "--as" in cli("evaluate gc --test new.fa", code=1).err
    assert "--as" in cli("learn gc new.fa", code=1).err
    assert cli("evaluate gc --test new.fa --as rich --format json").json()["correct"] == 1


@pytest.mark.parametrize(
    ("files", "records", "exemplars"),
    [
        ("dna/promoters.data", 106, 106),
        ("dna/splice.data", 3190, 3190),
        ("protein/protein-secondary-structure.train", 111, 18105),
        ("dna/ecoli_promoter.fa dna/ecoli_background.fa", 3839, 3839),
        ("tables/dimin.train", 2999, 2999),
    ],
)
def test_public_files_as_downloaded(cli, shared_data, files, records, exemplars):
    paths = [shared_data / name for name in files.split()]
    assert cli("import --name d --format json", *paths).json()["record_count"] == records
    assert cli("train d --format json").json()["exemplars"] == exemplars
    assert cli("evaluate d --format json --test", *paths).json()["accuracy"] > 0.97


def test_a_model_classifies_in_the_next_process_without_numba_alembic_or_textual(tax):
    script = (
        "import sys; from pebls.cli.app import run; run(sys.argv[1:]);"
        "print(*sorted({'numba', 'alembic', 'textual', 'numpy'} & set(sys.modules)))"
    )

    def lines(*words):
        return subprocess.check_output(
            [sys.executable, "-c", script, *words], text=True
        ).splitlines()

    assert lines("classify", "tax", "--record", "No,Single")[1:] == ["1\tYes\t0.75\t0.0", "numpy"]
    assert lines("--help")[-1] == ""


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_every_view_answers_in_the_sqlite3_shell(tax):
    tax("evaluate tax --leave-one-out")
    answers = {
        "SELECT name, record_count FROM datasets": "tax|10",
        (
            "SELECT name, k, metric, exemplar_weights, shuffle FROM models"
        ): "tax|1|mvdm|used-correct|0",
        (
            "SELECT model, count FROM value_counts WHERE feature "
            "= 'status' AND value = 'Married' AND label = 'No'"
        ): "tax|4",
        (
            "SELECT model, "
            "distance FROM value_differences WHERE value_a = 'Single' AND value_b = 'Married'"
        ): "tax|1.0",
        (
            "SELECT model, record_id, label, features, predictions, correct, "
            "weight FROM exemplar_weights WHERE position = 3"
        ): 'tax|3|No|["No","Single"]|4|1|4.0',
        (
            "SELECT model, method, total, correct = accuracy * total, "
            "length(created_at) FROM evaluations"
        ): "tax|leave-one-out|10|1|19",
    }
    for query, answer in answers.items():
        assert subprocess.check_output(["sqlite3", "pebls.db", query], text=True).strip() == answer


def test_the_store_is_db_then_the_environment_then_the_folder(cli, monkeypatch):
    cli("import --example tax --name here")
    monkeypatch.setenv("PEBLS_DB", "env.db")
    cli("import --example tax --name env")
    cli("import --example tax --name flag --db flag.db")
    assert [row["name"] for row in cli("--db flag.db datasets").rows()] == ["flag"]
    for name, path in {"here": "pebls.db", "env": "env.db"}.items():
        assert [each.name for each in pebls.datasets(pebls.open_store(path))] == [name]


def test_the_demo_runs_twice_and_leaves_the_users_own_names_alone(cli, monkeypatch):
    quick = {name: about for name, about in pebls.EXAMPLES.items() if name != "proteins"}
    monkeypatch.setattr("pebls.workbench.EXAMPLES", quick)
    Path("mine.csv").write_text("a,class\nx,P\ny,Q\n")
    cli("import mine.csv --name tax")
    first, second = cli("demo").out, cli("demo").out
    assert "pebls tables tax-2" in first
    assert second == first.replace("imported and trained", "found")
    sizes = {row["name"]: row["record_count"] for row in cli("datasets").rows()}
    assert sizes == {"promoters": "106", "splice": "3190", "tax": "2", "tax-2": "10"}


def test_every_help_page_has_an_example(cli):
    assert "demo" in cli("").out
    assert cli("--version").out == f"pebls {pebls.__version__}\n"
    for command in COMMANDS:
        assert f"Example: pebls {command.name}" in cli(f"{command.name} -h").out


def test_a_closed_pipe_ends_quietly(cli):
    cli("import --example splice")
    shell = f"{sys.executable} -m pebls sql 'SELECT * FROM records' | head -1"
    done = subprocess.run(["bash", "-o", "pipefail", "-c", shell], capture_output=True, text=True)
    assert (done.stdout.split()[0], done.stderr, done.returncode) == ("dataset", "", 0)
