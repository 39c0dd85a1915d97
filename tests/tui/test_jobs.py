"""Import, train, tune, evaluate, query and export."""

import csv
import threading
from pathlib import Path

from pebls import workbench as wb
from pebls.settings import SETTINGS
from pebls.tui import queries


def held(monkeypatch, name):
    """Make a job wait at its first report of progress until the returned event is set."""
    job, release = getattr(wb, name), threading.Event()

    def waiting(*args, progress, **options):
        def report(*status):
            progress("Held", 1, 4)
            assert release.wait(20)
            progress(*status)

        return job(*args, progress=report, **options)

    monkeypatch.setattr(wb, name, waiting)
    return release


async def test_import_previews_then_trains_and_evaluates(opened, empty_store):
    rows = [f"{n % 2},{'ab'[n % 2]},{'xyz'[n % 3]}" for n in range(12)]
    Path("my pets.csv").write_text("\n".join(["legs,kind,coat", *rows]))
    async with opened(empty_store) as user:
        await user.press("i")
        await user.paste("my pets.csv")
        await user.until("column 3, 'coat'")
        await user.fill(label="kind")
        await user.until("column 2, 'kind'")
        assert "12 records" in user.text
        assert not empty_store.exists
        await user.press("enter")
        await user.until("Dataset my pets")

        await user.press("t")
        assert {setting.name for setting in SETTINGS} < {f.name for f in user.app.screen.fields}
        await user.fill(k="3", vote="inverse", shuffle=False)
        await user.press("ctrl+s")
        await user.until("Model my pets")

        await user.press("e")
        await user.fill(method="leave-one-out")
        await user.pilot.click("#start")
        await user.until("12 of 12")
    [model], [run] = wb.models(empty_store), wb.runs(empty_store)
    assert model.settings == wb.Settings(k=3, vote="inverse", shuffle=False)
    assert run.method == "leave-one-out"


async def test_a_cancel_leaves_the_store_unchanged(opened, store, monkeypatch):
    before = store.path.read_bytes()
    async with opened(store, "promoters") as user:
        for key, job in (("t", "train"), ("e", "evaluate"), ("i", "import_files"), ("u", "tune")):
            release = held(monkeypatch, job)
            await user.press(key)
            if key == "i":
                await user.fill(file=str(wb.example_path("tax")), name="again")
            await user.pilot.press("ctrl+s")
            await user.until("Held 25%")
            await user.pilot.press("escape")
            await user.until("Stopping…")
            release.set()
            await user.until("Cancelled. Nothing was changed.")
            await user.press("escape")
    assert store.path.read_bytes() == before


async def test_tuning_shows_its_ranking(opened, store):
    async with opened(store, "tax") as user:
        await user.press("u", "ctrl+s")
        await user.until("Ranking (")
        model = wb.load_model(store, "tax-tuned")
        assert f"Ranking ({len(wb.trials(model))} trials)" in user.text
        assert "pebls train tax --name" in user.text
        await user.press("escape")
        assert "Model tax-tuned" in user.text
        await user.click("Ranking")
        await user.until("Ranking (")


async def test_tuning_can_stop_with_the_best_so_far(opened, store, monkeypatch):
    def stopping_late(*args, progress, **options):
        def report(stage, done, total):
            if "so far" in stage:
                progress("Held", 1, 4)
                assert release.wait(20)
            progress(stage, done, total)

        results.append(tune(*args, progress=report, **options))
        return results[0]

    tune, release, results = wb.tune, threading.Event(), []
    monkeypatch.setattr(wb, "tune", stopping_late)
    async with opened(store, "tax") as user:
        await user.press("u")
        await user.pilot.press("ctrl+s")
        await user.until("Held 25%")
        await user.pilot.press("ctrl+g")
        release.set()
        await user.until("Ranking (")
    assert results[0].interrupted
    assert wb.load_model(store, "tax-tuned").settings == results[0].model.settings


async def test_a_confusion_cell_opens_its_records(opened, store):
    [run] = wb.runs(store, "promoters")
    missed = wb.run_predictions(store, run.id, actual="-", predicted="+").dicts()
    async with opened(store, "promoters") as user:
        await user.press("6")
        assert f"All errors ({106 - run.scores.correct})" in user.text
        await user.press("down", "enter")
        assert f"True -, predicted + ({run.scores.confusion[1][0]})" in user.text
        assert [row[0] for row in user.app.focused.table.items] == [m["id"] for m in missed]
        await user.press("enter")
        assert user.find("#record").text == missed[0]["features"]


async def test_sql_reads_but_cannot_write(opened, store):
    async with opened(store, "tax") as user:
        await user.press("7")
        assert "exemplar_weights" in user.text
        await user.press("j", "enter")
        assert "Results (3 rows)" in user.text
        await user.press("slash", "ctrl+l")
        await user.paste("SELECT 0.004 AS small,\nNULL AS missing")
        await user.press("enter")
        assert "0.004 null" in user.words
        await user.press("ctrl+l")
        await user.paste("DELETE FROM model")
        await user.press("enter")
        assert "queries here only read" in user.text
        await user.press("ctrl+l")
        await user.paste("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)")
        await user.paste(" SELECT count(*) FROM n")
        await user.pilot.press("enter")
        await user.until("running…")
        await user.press("ctrl+g")
        assert "Cancelled" in user.text
    assert len(wb.models(store)) == 3


def test_every_ready_query_finds_rows_whatever_the_name(store):
    wb.evaluate(wb.train(store, "promoters", name="it's {model}"))
    for name, query in queries.ready_queries("it's {model}"):
        assert list(wb.sql(store, query)), name


async def test_an_export_holds_the_table_as_shown(opened, store, monkeypatch):
    def written(name):
        return list(csv.DictReader(Path(name).read_text().splitlines()))

    monkeypatch.setattr(queries, "MOST_ROWS", 2)
    heavy = wb.exemplars(wb.load_model(store, "promoters"), sort="weight", descending=True)
    async with opened(store, "promoters") as user:
        await user.press("w", "x", "enter")
        assert [row["id"] for row in written("exemplars.csv")] == [each.id for each in heavy]
        await user.press("x", "enter")
        assert "already exists" in user.text
        await user.fill(file=str(store.path), replace=True)
        await user.press("enter")
        assert user.app.screen.is_modal
        await user.press("escape", "7", "j", "enter", "x", "enter")
        assert "the first 2 rows" in user.text
        assert [row["name"] for row in written("results.csv")] == ["promoters", "proteins", "tax"]


async def test_every_table_can_be_exported(opened, store):
    async with opened(store, "promoters", size=(160, 48)) as user:
        await user.press("5", "ctrl+n", "escape", "1", "2", "3", "4", "6", "7")
        tables = [each for each in user.app.screen.query("Grid, Panel") if each.export]
        bare = {grid.id for grid in user.app.screen.query("Grid") if not grid.export}
        assert bare == {"ready", "changes"}
        for table in tables:
            assert table.export().save(f"{table.id}.json") > 0, table.id
