"""The docs' examples run, and the generated page is current."""

import doctest
import os
import pkgutil
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import pebls
from pebls.migrations.views import VIEWS
from pebls.settings import SETTINGS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.skipif(os.name != "posix", reason="the guide is written for sh")
def test_the_guide_runs_from_top_to_bottom(tmp_path):
    script = f'pebls() {{ "{sys.executable}" -m pebls "$@"; }}\nunset PEBLS_DB\n' + "".join(
        blocks(DOCS / "guide.md", "sh")
    )
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Deleted model 'small'" in done.stderr


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(DOCS / "python.md"), module_relative=False)
    assert results.attempted > 20
    assert not results.failed
    table = (DOCS / "python.md").read_text().partition("## The functions")[2].partition("\n- ")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"\| ([^|]*) \|$", table, re.MULTILINE)))
    assert len(listed) > 30
    assert set(listed) <= set(dir(pebls))


def test_docstring_examples():
    names = [each.name for each in pkgutil.walk_packages(pebls.__path__, "pebls.")]
    results = [doctest.testmod(import_module(name)) for name in names if name != "pebls.__main__"]
    assert sum(each.attempted for each in results) > 5
    assert not any(each.failed for each in results)


def test_the_ten_queries_answer_and_the_views_are_as_described(store):
    for example in ("promoters", "splice", "proteins"):
        pebls.import_example(store, example)
        pebls.evaluate(pebls.train(store, example), folds=2)
    queries = [query for query in blocks(DOCS / "store.md", "sql")[0].split(";") if query.strip()]
    assert len(queries) == 10
    assert all(list(pebls.sql(store, query)) for query in queries)
    page = (DOCS / "store.md").read_text()
    page = page.replace(
        "each [setting](commands.md#model-settings)", ", ".join(s.name for s in SETTINGS)
    )
    for view in VIEWS:
        columns = ", ".join(pebls.sql(store, f"SELECT * FROM {view} LIMIT 0").columns)
        assert re.search(rf"^\| `{view}` \|.*\| {columns} \|$", page, re.MULTILINE), view


def test_the_worked_tax_example(store):
    pebls.import_example(store, "tax")
    pebls.train(store, "tax", shuffle=False)
    worked = re.findall(
        r"^\| (\d+) \| \w+, \w+ \| (\w+) \| (\d+)", (DOCS / "method.md").read_text(), re.MULTILINE
    )
    stored = pebls.sql(
        store, "SELECT position, label, neighbour FROM exemplar_weights WHERE neighbour ORDER BY 1"
    )
    assert worked == [tuple(map(str, row)) for row in stored]


def test_the_command_reference_is_current():
    lines = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))["lines"]()
    assert (DOCS / "commands.md").read_text() == "\n".join(lines) + "\n", "run `make docs`"


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    f"{page.name}: {anchor}"
                )
