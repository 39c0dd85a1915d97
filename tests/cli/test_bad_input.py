"""Bad input gets one line with the place and the remedy, and the store stays as it was."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FILES = {
    "empty.csv": "",
    "ragged.csv": "a,b,class\nx,y,P\nx,Q\nz,y,P\n",
    "short.fa": ">one\nACGT\n",
    "bare.csv": "refund,status\nNo,Single\n",
    "weights.csv": "feature,weight\nincome,2\n",
    "negative.csv": "refund,1\nstatus,-2\n",
    "taken.tsv": "mine",
}

REFUSALS = {
    "import absent.csv": "absent.csv",
    "import empty.csv": "empty.csv",
    "import ragged.csv": "ragged.csv:3",
    "import --example tax": "--replace",
    "import --example tax --name ' '": "--name",
    "train tax": "--replace",
    "train absent --name m": "'promoters', 'tax'",
    "train tax --name m -k 11": "-k 10",
    "train tax --replace -k 11": "-k 10",
    "train tax --name m -k 0": "from 1",
    "train tax --name m --power nan": "--power",
    "train tax --name m --window 5": "--window",
    "train tax --name m --kmer 2": "--kmer",
    "train tax --name m --bins 4": "--bins",
    "train tax --name m --feature-weights best": "gain-ratio",
    "train tax --name m --feature-weights weights.csv": "'income'",
    "train tax --name m --feature-weights negative.csv": "negative.csv:2",
    "classify absent bare.csv": "'promoters', 'tax'",
    "classify promoters short.fa": "short.fa:1",
    "classify promoters --record ACGT": "57",
    "classify tax bare.csv --per-position": "--per-position",
    "classify tax bare.csv --min-confidence 80": "from 0 to 1",
    "classify tax bare.csv -o taken.tsv": "--replace",
    "classify tax bare.csv -o bare.csv --replace": "input",
    "classify tax bare.csv -o pebls.db --format tsv --replace": "store",
    "classify tax ragged.csv -o new.tsv": "ragged.csv",
    "evaluate tax --test bare.csv": "no labels",
    "classify tax bare.csv -o out.tsv.gz --format tsv": "gzip",
    "evaluate tax --folds 11": "10 records",
    "evaluate tax --folds 2 --leave-one-out": "choose one",
    "learn tax bare.csv": "--as",
    "learn tax --record No,Single,No --as Yes": "labelled 'No'",
    "learn tax --record No,No,Single": "order of the columns",
    "evaluate tax --folds 2 --as Yes": "--test",
    "forget tax 11 --yes": "position 11",
    "forget tax 1": "--yes",
    "forget tax 1 2 3 4 5 6 7 8 9 10 --yes": "no exemplars",
    "prune tax --name m": "--max-weight",
    "explain tax bare.csv --only 9": "'9'",
    "distance tax 1 99": "position 99",
    "tables tax --feature income": "refund, status",
    "exemplars tax --class Maybe": "No, Yes",
    "runs 7": "no run 7",
    "delete tax --yes": "--dataset or --model",
    "delete tax --model": "--yes",
    "sql 'DELETE FROM model'": "--write",
    "sql 'PRAGMA query_only = 0'": "sqlite3",
    "sql \"VACUUM INTO 'copy.db'\"": "SQL",
    "sql 'SELECT * FROM nowhere'": "lists the views",
    "sql 'UPDATE exemplar SET correct = 0' --write": "CHECK",
    "backup taken.tsv": "--replace",
    "backup pebls.db --replace": "itself",
    "export tax -o taken.tsv": "--replace",
}


def snapshot():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_refusals(cli):
    for example in ("tax", "promoters"):
        cli(f"import --example {example}")
        cli(f"train {example}")
    for name, text in FILES.items():
        Path(name).write_text(text)
    before = snapshot()
    for line, remedy in REFUSALS.items():
        result = cli(line, code=1)
        assert (result.out, result.err.count("\n")) == ("", 1), line
        assert remedy in result.err, line
        assert snapshot() == before, line


@pytest.mark.parametrize(
    "line", ["trian", "train", "train tax --metric cosine", "import", "forget tax"]
)
def test_misuse_exits_2_with_one_line(cli, line):
    assert cli(line, code=2).err.count("\n") == 1


def test_looking_or_failing_leaves_no_store_behind(cli):
    assert cli("datasets").rows() == cli("sql 'SELECT * FROM exemplar_weights'").rows() == []
    cli("import absent.csv", code=1)
    cli("check", code=1)
    assert snapshot() == {}


@pytest.mark.parametrize(
    "line", ["datasets", "import --example tax", "check --repair", "sql 'DROP TABLE t' --write"]
)
def test_other_files_are_refused_untouched(cli, line):
    cli("import --example tax --name old --db newer.db")
    Path("notes.db").write_text("Dear diary, " * 50)
    changes = {
        "theirs.db": "CREATE TABLE t (x)",
        "newer.db": "UPDATE alembic_version SET version_num = '9999'",
    }
    for name, statement in changes.items():
        with closing(sqlite3.connect(name, isolation_level=None)) as connection:
            connection.execute(statement)
    before = snapshot()
    for name, cause in {
        "notes.db": "not a database",
        "theirs.db": "another program",
        "newer.db": "upgrade pebls",
    }.items():
        assert cause in cli(f"{line} --db {name}", code=1).err
    assert snapshot() == before


def test_users_text_stays_text(cli):
    values = ["[/b]", "[red]x", "\x1b[2Jboo", "=1+1", "naïve 字", "'); DROP TABLE model; --"]
    Path("odd.csv").write_text("[b]f,class\n" + "".join(f'"{v}","{v}"\n' * 2 for v in values))
    name = 'it\'s "a" %s ?'
    cli("import odd.csv --db 'a b%20?é.db' --header --shape table --name", name)
    cli("train --db 'a b%20?é.db'", name)

    def output(line):
        return cli(f"{line} --db 'a b%20?é.db'", name)

    assert {row["label"] for row in output("exemplars --format json").json()} == set(values)
    assert "'=1+1" in output("exemplars --format csv").out
    for line in ("exemplars", "tables", "evaluate --folds 2", "explain --record '[/b]'"):
        text = output(f"{line} --format table").out
        assert "\x1b" not in text
        assert "[/b]" in text
    assert set(snapshot()) == {"odd.csv", "a b%20?é.db"}
