"""The Predict tab: a prediction and its reasons as the record is typed, and teaching."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from string import digits
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static, TextArea

from pebls import workbench as wb
from pebls.errors import PeblsError
from pebls.tui import paint
from pebls.tui.background import gathering_notes
from pebls.tui.comparison import Comparison
from pebls.tui.dialogs import TeachForm
from pebls.tui.grid import Cell, Column, Grid, Table
from pebls.tui.listing import (
    MOST_FEATURES,
    as_typed,
    name_of,
    neighbour_table,
    stored_form,
    weight_text,
)
from pebls.tui.pane import WIDE, ModelChanged, ModelPane, OpenExemplar
from pebls.tui.panel import Box, Panel, RecordBox
from pebls.tui.track import Track
from pebls.tui.words import MUTED, figure, line, lines, percent, plain, problem, safe
from pebls.wording import counted
from pebls.workbench.overviews import Change, Draft, draft_record, some_record, with_runners_up

_NEIGHBOURS, _MOST_VOTERS = 20, 500
# Advice on how to read a file is of no use for a typed record.
_ABOUT_FILES = re.compile(r", or [a-z ]+ (--[a-z-]+|in a file)$")


@dataclass(frozen=True)
class Answer:
    """`whole` is the prediction of every position, where labels are per position."""

    model: wb.Model
    text: str
    draft: Draft
    whole: wb.Predictions | None
    why: wb.Explanation
    neighbours: list[wb.Neighbour]
    notes: list[str]


def answer(
    model: wb.Model, text: str, residue: int | None, last: Answer | None, progress: wb.Progress
) -> Answer:
    """Predict and explain. With no `residue` given, a sequence's middle one is explained."""
    draft, whole, place = draft_record(model, text), None, None
    with gathering_notes() as notes:
        if model.schema.shape is wb.Shape.PER_POSITION:
            if last and last.model is model and last.text == text:
                whole, notes[:] = last.whole, last.notes
            else:
                whole = wb.classify(model, draft.records, progress=progress)
            length = len((draft.records.sequences or [""])[0])
            place = min(residue or (length + 1) // 2, length)
        why = wb.explain(model, draft.records, position=place, most=_MOST_VOTERS)
        neighbours = with_runners_up(model, draft.records, why, _NEIGHBOURS)
    return Answer(model, text, draft, whole, why, neighbours, notes)


def _shares(shares: Iterable[tuple[str, float]], classes: Sequence[str]) -> Content:
    return line(
        *(
            line("  ", paint.class_name(label, classes), (f" {percent(share)}", MUTED))
            for label, share in islice(shares, 3)
        )
    )


def _calibration(why: wb.Explanation, classes: Sequence[str]) -> Content:
    """The raw votes, and how far each source of evidence favours the winner over the next."""
    said = line(("Calibrated from the votes", MUTED), _shares(why.votes.items(), classes))
    if (rival := next((c for c in why.probabilities if c != why.predicted), None)) is None:
        return said
    odds = {name: each[why.predicted] - each[rival] for name, each in why.evidence.items()}
    ranked = sorted(odds.items(), key=lambda pair: -abs(pair[1]))
    if len(ranked) > 3:
        ranked[2:] = [("the rest", sum(size for _, size in ranked[2:]))]
    parts = (line((f"  {source} ", MUTED), f"{size:+.2g}") for source, size in ranked)
    return lines(said, line((f"Log odds of {why.predicted} over {rival}:", MUTED), *parts))


def _remarks(found: Answer) -> list[str]:
    why, total = found.why, len(found.why.values)
    if lacking := found.draft.lacking:
        said = f"Provisional: {total - lacking} of {total} typed; the rest count as missing."
        tabular = found.model.schema.shape is wb.Shape.TABLE
        return [said, f"Next: {found.model.features[-lacking]}"] if tabular else [said]
    remarks = list(found.notes)
    if copy := next((n for n in found.neighbours if list(n.values) == list(why.values)), None):
        what = "record" if why.residue is None else "window"
        remarks.append(f"No test of the model: it holds this {what}, as {name_of(copy.exemplar)}.")
    if why.unseen and not any("unseen" in note for note in remarks):
        remarks.append(f"Unseen in training, in feature {', '.join(why.unseen[:8])}.")
    if why.settled_by != "most votes" and not why.evidence:
        remarks.append(f"A tied vote, settled by the {why.settled_by}.")
    return remarks


def verdict(found: Answer) -> Content:
    why, classes = found.why, found.model.classes
    voters = why.n_voters - sum(not near.vote for near in why.neighbours)
    head = line(
        ("Predicted " if why.residue is None else f"Residue {why.residue:,} ", "bold"),
        (f" {why.predicted} ", f"bold reverse {paint.class_style(why.predicted, classes)}"),
        f" {percent(why.confidence)}",
        _shares((p for p in why.probabilities.items() if p[0] != why.predicted), classes),
        (f"   from {counted(voters, 'voter')}", MUTED),
    )
    if why.actual == why.predicted:
        head += line(("   ✓ as labelled", "$success"))
    elif why.actual is not None:
        head += line((f"   ✗ labelled {why.actual}", "$error"))
    said = [head]
    if remarks := _remarks(found):
        said.append(plain(" ".join(remarks), "$warning"))
    if why.evidence:
        said.append(_calibration(why, classes))
    return lines(*said)


def change_table(changed: list[Change]) -> Table:
    def text(change: Change, value: float | None) -> str:
        return weight_text(value) if value and change.count == "weight" else figure(value)

    def cells(change: Change) -> list[Cell]:
        after = plain(text(change, change.after), "bold $accent")
        return [change.what, plain(change.count, MUTED), text(change, change.before), "→", after]

    columns = [
        Column("What"),
        Column("Count"),
        Column("Was", True),
        Column(""),
        Column("Now", True),
    ]
    return Table(columns, changed, cells, lambda: wb.Rows.of_objects(Change, changed))


class Predict(ModelPane):
    HELP = (
        "Type or paste a record, and the prediction follows. The neighbours line up under it, with"
        " what they share faded; move through them to see where each distance comes from. In a"
        " protein, move along the predicted structure to explain any residue. Teaching stores the"
        " record in the model under its true label."
    )
    FIRST = "#record"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "example", "Example", id="predict.example", tooltip="Fill in a record"),
        Binding("ctrl+t", "teach", "Teach", id="predict.teach", tooltip="Teach the true label"),
        Binding("slash", "type", "Type a record", show=False, id="predict.type"),
    ]

    def __init__(self, model: wb.Model) -> None:
        super().__init__(model)
        self.answer: Answer | None = None
        self._residue: int | None = None
        self._chance = random.Random(0)

    def _wanted(self) -> tuple[str, str]:
        """The box's title, and how to fill it."""
        schema = self.model.schema
        if schema.shape is wb.Shape.TABLE:
            return "Record", "Type or paste values between commas, or name=value pairs"
        size = counted(schema.length, "letter") if schema.length else "any length"
        return "Sequence", f"Type or paste a sequence of {size}, bare or as FASTA"

    def compose(self) -> ComposeResult:
        box = RecordBox(*self._wanted(), id="record")
        # No DNA or protein starts with a digit, so these still lead on to the other tabs.
        box.passing = digits if self.model.schema.alphabet in ("dna", "protein") else ""
        yield box
        if self.model.schema.shape is wb.Shape.PER_POSITION:
            self.add_class("per-position")
            yield Track(self.model, id="structure", movable=True)
        yield Static(id="verdict")
        with Container(id="reasons"):
            yield Grid(id="neighbours", opens=True)
            yield Panel(id="shares")
            yield Grid(id="changes")

    def load(self) -> None:
        model, text, residue = self.model, self.query_one(Box).text, self._residue
        if not text.strip():
            self.background.drop()
            self._unanswered("The prediction appears as you type. Ctrl+N fills in an example.")
            return
        last = self.answer
        self.background.run(
            lambda progress: answer(model, text, residue, last, progress),
            self._show,
            self._refused,
        )

    def _refused(self, error: Exception) -> None:
        reason = _ABOUT_FILES.sub("", problem(error).removeprefix("record: "))
        self._unanswered(f"✗ {reason}", "$warning")

    def fill(self, text: str, residue: int | None = None) -> None:
        self._residue = residue
        box = self.query_one(Box)
        box.load_text(text)
        if self.model.schema.shape is not wb.Shape.PER_POSITION:
            box.move_cursor(box.document.end)

    def _unanswered(self, reason: str, style: str = MUTED) -> None:
        self.answer = None
        self.add_class("unanswered")
        self.query_one("#verdict", Static).update(plain(reason, style))
        empty = "The nearest exemplars will line up here, under the record."
        if self.model.schema.shape is wb.Shape.TABLE:
            names = self.model.features
            more = ", …" * (len(names) > MOST_FEATURES)
            empty += f" Its features, in order: {', '.join(names[:MOST_FEATURES])}{more}"
        self.query_one("#neighbours", Grid).show(Table(empty=empty), "Neighbours")

    def _show(self, found: Answer) -> None:
        self.answer, model, why = found, found.model, found.why
        self.remove_class("unanswered")
        self.query_one("#verdict", Static).update(verdict(found))
        if found.whole:
            self._show_structure(found.whole, why)
        subject = stored_form(model.schema, why.values)
        table = neighbour_table(
            model, found.neighbours, subject, "yours", tight=self.app.size.width < WIDE
        )
        title = f"Neighbours (nearest {len(found.neighbours)} of {model.exemplar_count:,})"
        # An exact copy has no distance to share out, so start at the first that differs.
        row = next((n for n, near in enumerate(found.neighbours[:3]) if near.distance), 0)
        self.query_one("#neighbours", Grid).show(table, title, row=row)
        self._compare()

    def _show_structure(self, whole: wb.Predictions, why: wb.Explanation) -> None:
        track, [sequence] = self.query_one(Track), whole.records.sequences or [""]
        labels = [whole.predicted[0], *filter(None, whole.actual)]
        track.show(sequence, labels, self.model.classes, (why.residue or 1) - 1)
        track.border_title = f"Predicted structure ({counted(len(sequence), 'residue')})"
        track.border_subtitle = "arrows or a click open a residue"
        track.export = lambda: whole.rows(per_position=True)

    @on(Grid.Moved, "#neighbours")
    def _compare(self) -> None:
        if self.answer and (near := self.query_one("#neighbours", Grid).item):
            comparison = Comparison(self.answer.model, "yours", self.answer.why.values, near)
            comparison.show_in(self.query_one(Panel))

    @on(Grid.Moved, "#neighbours")
    def _hide_changes(self) -> None:
        self.remove_class("taught")

    @on(TextArea.Changed)
    def _typed(self) -> None:
        self._hide_changes()
        self.load()

    @on(Track.Moved)
    def _residue_chosen(self, event: Track.Moved) -> None:
        self._residue = event.residue
        self._typed()

    @on(Box.Submitted)
    def _leave_box(self) -> None:
        self.screen.focus_next()

    @on(Grid.Opened)
    def _open(self, event: Grid.Opened) -> None:
        self.post_message(OpenExemplar(event.item.exemplar.position))

    def action_type(self) -> None:
        self.enter()

    def action_example(self) -> None:
        self.fill(as_typed(self.model.schema, some_record(self.model, self._chance)))

    def action_teach(self) -> None:
        text = self.query_one(Box).text
        try:
            records = wb.parse_record(self.model, text)
        except PeblsError as error:
            self.notify(problem(error), title="Nothing to teach", severity="warning", markup=False)
        else:
            self.app.push_screen(TeachForm(self.model, records), self._taught)

    def _taught(self, result: tuple[wb.Learned, list[Change]] | None) -> None:
        if result is None:
            return
        learned, changed = result
        title = f"What teaching changed ({counted(len(changed), 'count')})"
        self.query_one("#changes", Grid).show(change_table(changed), title)
        self.add_class("taught")
        self.post_message(ModelChanged(learned.model))
        if learned.new_classes:
            self.notify(safe(f"New class: {', '.join(learned.new_classes)}."), markup=False)
