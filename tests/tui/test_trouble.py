"""Awkward text, failures, locks, and changes made from elsewhere."""

import csv
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pebls import tui
from pebls import workbench as wb
from pebls.tui.words import figure, percent, safe

AWKWARD = ["[/b]", "[red]x", "\x1b[31mred", "café", "漢字", "[@click=app.quit]q"]
NAME = "[/b] [red]é漢"


@pytest.fixture
def awkward(empty_store, tmp_path):
    rows = [(f"{v}{n}", v, "0.004", AWKWARD[n % 3]) for n, v in enumerate(AWKWARD * 2)]
    with (tmp_path / "odd.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "[/i]名", "dose", "label"), *rows])
    wb.import_files(empty_store, tmp_path / "odd.csv", name=NAME)
    wb.evaluate(wb.train(empty_store, NAME), folds=2)
    return empty_store


async def test_awkward_values_show_as_text_on_every_screen(opened, awkward):
    def check(*texts):
        assert all(row.isprintable() for row in user.lines)
        assert {strip.cell_length for strip in user.strips} == {160}
        for text in texts:
            assert safe(text) in user.text

    async with opened(awkward, NAME, size=(160, 48)) as user:
        check(NAME, "[/i]名", "0.004", *AWKWARD)
        for keys, texts in (
            (["slash", "tab", "tab", "enter"], AWKWARD[:3]),
            (["escape", "escape", "enter"], AWKWARD),
            (["f"], [NAME]),
            (["escape", "escape", "1"], AWKWARD),
            (["delete"], [NAME]),
            (["escape", "3"], ["[/i]名"]),
            (["4"], AWKWARD[:5]),
            (["6"], AWKWARD[:3]),
            (["7", "j", "j", "j", "enter"], [NAME, *AWKWARD]),
            (["t"], [NAME]),
            (["escape", "5"], ["[/i]名"]),
        ):
            await user.press(*keys)
            check(*texts)
        await user.paste("\x1b[31mred,0.004")
        check("\x1b[31mred,0.004", *AWKWARD)
        await user.press("ctrl+t")
        await user.paste("[/u]")
        await user.press("enter")
        await user.until("New class: [/u].")
        check("class [/u]")
        await user.press("ctrl+p")
        await user.paste("open: model")
        await user.until("⟦red⟧é漢")


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.004, "0.00400"), (4e-9, "4.00e-09"), (0.0, "0"), (99.99, "100"), (1234.5, "1,234")],
)
def test_no_figure_rounds_to_a_false_zero(number, text):
    assert figure(number) == text


def test_no_share_rounds_to_all_or_nothing():
    assert [*map(percent, (0, 1e-5, 0.99999, 1))] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


async def test_a_failed_job_keeps_its_form(opened, store, monkeypatch):
    async with opened(store, "tax") as user:
        await user.press("t")
        for values, message in (
            ({"k": "many"}, "k is 'many'; use a whole number"),
            ({"k": "0"}, "✗ k is 0; use a whole number from 1"),
            ({"k": "2", "name": "tax"}, "a model called 'tax' exists"),
        ):
            await user.fill(**values)
            await user.press("ctrl+s")
            assert message in user.text
        with monkeypatch.context() as patch:
            patch.setattr(wb, "train", lambda *_, **__: 1 / 0)
            await user.press("ctrl+s")
            assert "Unexpected ZeroDivisionError" in user.text
        await user.fill(replace=True)
        await user.press("ctrl+s")
        await user.until("k 2 ·")
        await user.press("i", "minus", "enter")
        assert "-: is not a file" in user.text


async def test_a_locked_store_says_so_and_recovers(opened, store):
    async with opened(store, "tax") as user:
        with closing(sqlite3.connect(store.path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            await user.press("r")
            assert "locked" in user.text
            user.app.clear_notifications()
            await user.press("w", "t", "ctrl+s")
            assert "locked" in user.find("#status").content.plain
        await user.press("ctrl+s")
        await user.until("Model tax-2")


async def test_refresh_shows_what_another_shell_did(opened, store):
    async with opened(store, "tax", size=(160, 48)) as user:
        model = wb.load_model(store, "tax")
        wb.learn(model, wb.parse_record(model, "No,Single,Maybe"))
        wb.train(store, "tax", name="elsewhere")
        assert "elsewhere" not in user.text
        await user.press("r")
        assert "elsewhere" in user.text
        assert "Exemplars (11)" in user.text
        wb.delete(store, "model", "tax")
        await user.press("r")
        assert "model elsewhere" in user.text


async def test_focus_and_cursor_show_without_colour(opened, store, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(store, "proteins") as user:
        await user.press("j")
        assert "┏━ Exemplars" in user.text
        assert "▌ 2 " in user.words
        await user.press("4")
        assert {"░", "▒", "▓"} <= set(user.text)
        colours = {s.style.color.triplet for strip in user.strips for s in strip if s.style.color}
        assert all(red == green == blue for red, green, blue in colours)


async def test_every_theme_and_a_tiny_screen_can_be_drawn(opened, store):
    async with opened(store, "proteins") as user:
        dark = user.strips[5]
        await user.press("f2")
        assert (user.strips[5].text, user.strips[5] != dark) == (dark.text, True)
        for theme in ("nord", "ansi-dark"):
            user.app.theme = theme
            await user.settle()
            assert user.strips[5].text == dark.text
        await user.pilot.resize_terminal(20, 6)
        await user.press("1", "3", "4", "6", "7", "5", "ctrl+n", "escape", "2", "enter")
        await user.pilot.resize_terminal(80, 24)
        await user.until("Source sequence")


def test_an_unknown_model_or_a_foreign_file_is_refused_before_the_screen(store, tmp_path):
    with pytest.raises(wb.NotFoundError, match="no model is called 'absent'"):
        tui.run(store.path, "absent")
    Path(text := tmp_path / "notes.db").write_text("not a database, but long enough to tell" * 9)
    with pytest.raises(wb.StoreError, match="not a database"):
        tui.run(text)


def test_importing_the_package_does_not_load_textual():
    code = "import sys, pebls.tui; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
