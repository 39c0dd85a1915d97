"""The sidebar, the exemplars, the weights and the tables."""

from pebls import workbench as wb


async def test_the_sidebar_shows_each_summary(opened, store):
    [run] = wb.runs(store, "promoters")
    async with opened(store) as user:
        for fact in ("Model promoters", "106, from dataset", "+ 53 50.0%", "metric mvdm"):
            assert fact in user.words
        assert f"accuracy {run.scores.accuracy:.1%}" in user.words
        await user.press("j", "j")
        assert "Model tax" in user.text
        assert "Not evaluated yet" in user.text
        await user.click("tax")
        for fact in ("Dataset tax", "No 7 70.0%", "Records (10)", "Yes Single"):
            assert fact in user.words
        await user.press("3")
        assert "Train a model on it" in user.text


async def test_an_empty_store_offers_the_examples(opened, empty_store):
    async with opened(empty_store) as user:
        assert "This store is empty" in user.text
        assert not empty_store.exists
        await user.press("G", "enter")
        await user.until("Model tax")
    assert [model.exemplar_count for model in wb.models(empty_store)] == [10]


async def test_exemplars_sort_and_filter(opened, store):
    model = wb.load_model(store, "promoters")
    everyone = list(wb.exemplars(model))
    async with opened(store, "promoters") as user:
        grid = user.find("#exemplars")
        assert "Exemplars (106)" in user.text
        await user.press("G")
        last = everyone[-1]
        assert f"106 {last.id} {last.label} {last.predictions} {last.correct} 1.000" in user.words
        await user.press("s")
        assert grid.item.id == "p1"
        await user.press("S")
        assert grid.item.id == "p106"
        await user.click("Pred.")
        assert grid.item.predictions == max(each.predictions for each in everyone)

        await user.press("slash")
        await user.paste("tataat")
        boxed = [each for each in everyone if "TATAAT" in each.features]
        assert f"Exemplars ({len(boxed)} of 106)" in user.text
        await user.press("escape", "escape")
        assert "Exemplars (106)" in user.text

        await user.press("slash", "tab", "p", "1", "tab", "enter", "G", "end", "enter", "tab", "2")
        wanted = {e.id for e in everyone if "p1" in e.id and e.label == "-" and e.weight >= 2}
        assert {each.id for each in grid.table.items} == wanted != set()
        await user.press("x")
        assert "the weight is '2x'; use a number" in user.text


async def test_letters_are_coloured_and_the_centre_is_marked(opened, store):
    async with opened(store, "proteins") as user:
        window = user.find("#exemplars").item.features
        [strip] = [strip for strip in user.strips if window in strip.text]
        start = strip.text.index(window)
        cells = [(letter, s.style) for s in strip.crop(start, start + 17) for letter in s.text]
        assert [bool(style.reverse) for _, style in cells] == [n == 8 for n in range(17)]
        assert len({style.color for _, style in cells}) > 3


async def test_only_the_rows_in_view_are_read(opened, store, monkeypatch):
    read, slicing = [], wb.ExemplarList.__getitem__
    monkeypatch.setattr(
        wb.ExemplarList, "__getitem__", lambda *a: read.extend(rows := slicing(*a)) or rows
    )
    async with opened(store, "proteins") as user:
        await user.press("G")
        total = user.find("#exemplars").item.position
    assert total == wb.load_model(store, "proteins").exemplar_count > 800
    assert len(read) < 250


async def test_an_exemplar_opens_jumps_and_is_forgotten(opened, store):
    detail = wb.exemplar_detail(wb.load_model(store, "promoters"), 1)
    name, nearest = detail.exemplar.id, detail.neighbours[0].exemplar.id
    async with opened(store, "promoters") as user:
        await user.press("enter")
        assert detail.sequence in user.text
        await user.until("esc Back  c Shares  p Predict  f Forget  ^q Quit  x Export  ? Help")
        assert list(user.find("#misled").table.items) == list(detail.misled) != []
        await user.press("enter")
        assert f"promoters ▸ {name} ▸ {nearest}" in user.text
        await user.press("escape", "c")
        assert f"Distance to {nearest}, by position" in user.text

        await user.press("f", "enter")  # The dialog starts on Cancel.
        assert wb.load_model(store, "promoters").exemplar_count == 106
        await user.press("f", "ctrl+s")
        await user.until("Exemplars (105)")
    assert name not in {each.id for each in wb.exemplars(wb.load_model(store, "promoters"))}


async def test_the_weights_show_the_promoter_boxes(opened, store):
    counts = wb.weight_counts(wb.load_model(store, "promoters"))
    async with opened(store, "promoters") as user:
        await user.press("3")
        [best] = [row for row in user.lines if "Best positions:" in row]
        # The -35 box's TTG lies at positions 15 to 17, and the -10 box takes in position 39.
        assert set(best.split(":")[1].split()[:8:2]) == {"15", "16", "17", "39"}
        assert f"│ 1 {counts[1]} █" in user.words
        assert f"Least reliable ({106 - counts[1]} ever wrong)" in user.text
        assert user.find("#least-reliable").item.weight == max(counts)


async def test_the_heat_map_has_the_known_differences(opened, store):
    async with opened(store, "tax") as user:
        await user.press("4")
        assert "Value differences of status" in user.text
        assert "Married 1.0 0 1.0" in user.words
        assert "Married 4 0 4" in user.words
        await user.press("enter", "right")
        assert "Divorced to Single: 0 " in user.text
        await user.click("refund")
        assert "No to Yes: 0.8571" in user.text


async def test_help_and_the_palette_list_the_live_keys(opened, store):
    async with opened(store, "tax") as user:
        await user.press("question_mark")
        assert "Each exemplar is a stored example" in user.text
        assert "w Sort by weight" in user.words
        await user.press("escape")
        commands = {c.title: c for c in user.app.get_system_commands(user.app.screen)}
        assert {"model: train", "exemplars: filter", "open: model promoters"} <= commands.keys()
        await user.press("ctrl+p")
        await user.paste("sort by weight")
        await user.until("exemplars: sort by weight")
        await user.press("enter")
        await user.until("by weight ▼")
