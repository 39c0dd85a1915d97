"""Typing a record, seeing why it gets its class, and teaching."""

import pytest

from pebls import workbench as wb
from pebls.workbench import overviews

PROMOTER = "TTTTTATTGACTTGACACTTTAGCTCGGTCGTGCATATAATGCGCGCATCGTACGAT"
CHAIN = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ"


async def test_the_prediction_follows_the_typing(opened, store):
    model = wb.load_model(store, "promoters")
    why = wb.explain(model, wb.parse_record(model, PROMOTER))
    async with opened(store, "promoters") as user:
        await user.press("5")
        await user.paste(f">mine\n{PROMOTER[:-1].lower()}")
        assert "Provisional: 56 of 57 typed" in user.text
        await user.press("ctrl+t")
        assert "Nothing to teach" in user.text
        user.app.clear_notifications()

        await user.press(PROMOTER[-1])
        near = why.neighbours[0]
        largest = max(range(57), key=near.shares.__getitem__)
        assert f"Predicted {why.predicted} 100.0%" in user.words
        assert f"yours {PROMOTER} " in user.words
        assert f"{near.exemplar.id} {near.exemplar.features} " in user.words
        assert f"Largest: {largest + 1} {PROMOTER[largest]}→{near.values[largest]}" in user.words
        await user.press("A")
        assert "58 letters, expected 57" in user.text


async def test_any_residue_of_a_protein_opens(opened, store):
    model = wb.load_model(store, "proteins")
    records = wb.parse_record(model, CHAIN)
    [structure] = wb.classify(model, records).predicted
    async with opened(store, "proteins") as user:
        await user.press("5")
        await user.paste(CHAIN)
        await user.until(structure)
        above = max(y for y, row in enumerate(user.lines) if CHAIN in row)
        assert user.lines[above + 1].index(structure) == user.lines[above].index(CHAIN)
        await user.click("AYIAKQRQISFVKSHFSRQLEERL")
        await user.press("right")
        why = wb.explain(model, records, position=5)
        assert f"Residue 5 {why.predicted}" in user.words
        assert user.find("#neighbours").item.exemplar == why.neighbours[0].exemplar


async def test_a_calibrated_model_shows_its_votes_and_probabilities(opened, store):
    model = wb.train(store, "proteins", name="context", k=9, context=2)
    why = wb.explain(model, wb.parse_record(model, CHAIN), position=17)
    [(voted, share), *_] = why.votes.items()
    async with opened(store, "context") as user:
        await user.press("5")
        await user.paste(CHAIN)
        assert f"Residue 17 {why.predicted} {why.confidence:.1%}" in user.words
        assert f"Calibrated from the votes {voted} {share:.1%}" in user.words
        assert f"Log odds of {why.predicted} over" in user.text


async def test_teaching_changes_the_counts_at_once(opened, store):
    async with opened(store, "tax", size=(160, 48)) as user:
        await user.press("5")
        await user.paste("Yes,Widowed")
        assert "unseen in training" in user.text.lower()
        await user.press("ctrl+t")
        await user.paste("Yes")
        await user.press("enter")
        await user.until("nearest 11 of 11")
        assert "class Yes exemplars 3 → 4" in user.words
        assert "status = Widowed in class Yes 0 → 1" in user.words
        assert "Predicted Yes" in user.words
        await user.press("escape", "2")
        assert "Exemplars (11)" in user.text
    assert wb.load_model(store, "tax").class_counts == {"No": 7, "Yes": 4}


def test_changes_are_those_of_the_stored_counts(store):
    def stored():
        query = "SELECT feature, value, label, count FROM value_counts WHERE model = 'promoters'"
        return {(f"position {f} = {v}", f"in class {c}"): n for f, v, c, n in wb.sql(store, query)}

    model, before = wb.load_model(store, "promoters"), stored()
    after = wb.learn(model, wb.parse_record(model, PROMOTER), as_label="-").model
    changed = overviews.changes(model, after)
    expected = {
        (*key, before.get(key, 0), n) for key, n in stored().items() if before.get(key) != n
    }
    found = {(c.what, c.count, c.before, c.after) for c in changed}
    assert {each for each in found if each[0].startswith("position")} == expected
    assert len(expected) == 57
    judge = wb.exemplar_detail(after, 107).judge
    assert (
        f"exemplar {judge.id}",
        "predictions",
        judge.predictions - 1,
        judge.predictions,
    ) in found


@pytest.mark.parametrize(
    ("name", "text", "lacking"),
    [("tax", "Yes", 1), ("tax", "Yes,Single", 0), ("promoters", "ac g", 54), ("proteins", "MK", 0)],
)
def test_a_draft_counts_what_is_not_typed_yet(store, name, text, lacking):
    assert overviews.draft_record(wb.load_model(store, name), text).lacking == lacking


def test_runners_up_follow_the_voters_and_have_no_vote(store):
    model = wb.load_model(store, "promoters")
    records = wb.parse_record(model, PROMOTER)
    found = overviews.with_runners_up(model, records, wb.explain(model, records), 8)
    wider = wb.train(store, "promoters", name="wider", k=8)
    assert [n.exemplar for n in found] == [
        n.exemplar for n in wb.explain(wider, records).neighbours
    ]
    assert [n.vote for n in found] == [1] + [0] * 7
