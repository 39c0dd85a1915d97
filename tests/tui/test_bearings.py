"""The screen says what it means, and a person does not lose their place."""

from textual.events import Key
from textual.geometry import Size

from pebls import workbench as wb
from pebls.tui.differences import side_by_side
from pebls.tui.weights import profile

CHAIN = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ"


async def test_the_taught_label_replaces_a_typed_one(opened, store):
    async with opened(store, "tax") as user:
        await user.press("5")
        assert "Its features, in order: refund, status" in user.words.replace(" │ │", "")
        await user.paste("No")
        assert "Next: status" in user.text
        await user.paste(",Widowed,Yes")
        assert "No test of the model" not in user.text
        await user.press("ctrl+t")
        await user.fill(true_label="No")
        await user.press("enter")
        await user.until("nearest 11 of 11")
    assert wb.load_model(store, "tax").class_counts == {"No": 8, "Yes": 3}


async def test_an_error_tried_again_is_marked_as_held_by_the_model(opened, store):
    async with opened(store, "promoters") as user:
        await user.press("5", "6", "tab")
        assert "All errors" in user.text, "an empty sequence box lets the tabs' keys through"
        wrong = user.find("#judged").item
        await user.press("enter")
        assert any(f"it holds this record, as {cell}." in user.text for cell in wrong)
        await user.press("6")
        assert user.find("#record").text.endswith("6")
        assert "no letter of DNA; mend it" in user.text
        assert "--alphabet" not in user.text


async def test_a_pasted_sequence_stays_in_view(opened, store):
    async with opened(store, "proteins") as user:
        await user.press("5")
        await user.paste(">mine\n")
        await user.paste(f"{CHAIN}\n")
        assert user.find("#record").text == f">mine\n{CHAIN}"
        assert CHAIN in user.lines[3]


async def test_a_query_typed_quickly_replaces_the_last_and_runs_whole(opened, store):
    async with opened(store, "tax") as user:
        await user.press("7", "slash")
        for letter in "select 6*7":
            user.app.post_message(Key("space" if letter == " " else letter, letter))
        user.app.post_message(Key("enter", "\r"))
        await user.settle()
        assert user.find("#results").item == (42,)


async def test_a_model_deleted_elsewhere_is_reported(opened, store):
    async with opened(store, "tax") as user:
        wb.delete(store, "model", "tax")
        await user.press("6")
        assert "no model is called 'tax'" in user.lines[3]
        await user.press("r")
        await user.until("The model tax is no longer in the store.")
        assert "Model promoters" in user.text
        assert "i  Import" in user.lines[-2], "toasts leave the actions clear"


async def test_advice_names_the_fields_of_the_form(opened, store, tmp_path):
    (tmp_path / "codes.csv").write_text("a,class\n3,x\n3,y\n3,x\n3,y\n")
    async with opened(store, "tax", size=(160, 48)) as user:
        await user.press("e")
        await user.fill(folds="1")
        await user.press("ctrl+s")
        assert "✗ Folds is 1" in user.text
        await user.press("escape", "t")
        await user.fill(k="0")
        await user.press("ctrl+s")
        assert "✗ k is 0" in user.text
        await user.press("escape", "i")
        await user.fill(file="codes.csv")
        await user.until("(Numeric changes that)")


async def test_a_small_screen_says_that_a_run_is_out_of_date(opened, store):
    wb.forget(wb.load_model(store, "promoters"), [1])
    async with opened(store, "promoters") as user:
        await user.press("6")
        assert "changed since." in user.text
        await user.press("4")
        assert "Where A and C occur" in user.text


async def test_tables_follow_a_resize(opened, store):
    async with opened(store, "promoters", size=(160, 48)) as user:
        await user.press("enter")
        assert "Predictions" in user.text
        await user.pilot.resize_terminal(80, 24)
        await user.settle()
        assert "Dist. Sequence" in user.text
        await user.press("escape")
        assert "Pred. Corr." in user.text


async def test_proteins_at_two_sizes(opened, store):
    async with opened(store, "proteins", size=(160, 48)) as user:
        await user.press("1")
        assert user.find("#sample").size.height > 20, "no room is kept for a missing evaluation"
        await user.press("5")
        await user.paste(CHAIN * 25)
        await user.press("enter", "down", "down", "down")
        track = user.find("#structure")
        assert track.scroll_y > 0
        assert user.lines[track.content_region.y][track.content_region.x :].split()[0].isdigit()
        await user.pilot.resize_terminal(80, 24)
        await user.press("4")
        deepest = user.find("Differences").table.differences.max()
        assert user.find("#differences").border_subtitle.endswith(f" {deepest:#.2g}")


def test_a_class_of_wide_characters_is_not_cut(empty_store, tmp_path):
    (file := tmp_path / "pets.csv").write_text("a,class\nu,猫\nv,犬\n", encoding="utf-8")
    wb.import_files(empty_store, file, name="pets")
    [table] = wb.value_tables(wb.train(empty_store, "pets"))
    assert "…" not in side_by_side(table, 0, 1, 60).plain


def test_positions_stand_under_the_middle_of_wide_columns(store):
    features = wb.feature_summaries(wb.load_model(store, "proteins"))
    *_, feet, ruler, _ = profile(features, Size(150, 12)).plain.splitlines()
    middle = ruler.index(" 0 ") + 1
    assert " " not in feet[middle - 3 : middle + 4]
