"""One exemplar: where it came from, what is near it, and whom it misled."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Static

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.background import Background
from pebls.tui.comparison import Comparison
from pebls.tui.dialogs import ForgetForm
from pebls.tui.grid import Grid, Table
from pebls.tui.listing import as_typed, exemplar_table, name_of, neighbour_table, weight_text
from pebls.tui.pane import WIDE, ModelChanged, TryRecord
from pebls.tui.panel import Panel
from pebls.tui.track import Track
from pebls.tui.words import MUTED, line, lines, problem, safe
from pebls.wording import counted

_NEIGHBOURS = 20
_COUNTED = {
    "used-correct": ", each counted from 1",
    "inherit": ", with inherited counts",
    "off": ", as weights are off",
}


class ExemplarScreen(Screen[None]):
    HELP = (
        "One exemplar. Its neighbours are the exemplars now nearest to it; what they share with it"
        " fades. In training it was the nearest to some records, and misled those of another"
        " class. Enter jumps to any of them, and Esc comes back."
    )
    AUTO_FOCUS = "#neighbours"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,backspace", "dismiss", "Back", id="exemplar.back"),
        Binding("c", "compare", "Shares", id="exemplar.shares", tooltip="Shares or misled records"),
        Binding("p", "try", "Predict", id="exemplar.try", tooltip="Edit a copy in the Predict tab"),
        Binding("f", "forget", "Forget", id="exemplar.forget"),
    ]

    def __init__(self, model: wb.Model, position: int, trail: Sequence[str] = ()) -> None:
        super().__init__()
        self.model, self.position, self.trail = model, position, trail
        self.detail: wb.ExemplarDetail | None = None
        self.background = Background(self)
        self._tight = False

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        with Vertical(id="exemplar"):
            yield Static(id="standing")
            if self.model.schema.shape is not wb.Shape.TABLE:
                yield Track(self.model, id="source")
            yield Grid(id="neighbours", opens=True)
            with Horizontal(id="either"):
                yield Grid(id="misled", opens=True)
                yield Panel(id="shares")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        grid = self.query_one("#neighbours", Grid)
        grid.show(Table(empty="Searching…"), "Neighbours")
        self.background.run(
            lambda _: wb.exemplar_detail(self.model, self.position, most=_NEIGHBOURS),
            self._show,
            lambda error: grid.show(Table(empty=problem(error))),
        )

    def on_resize(self) -> None:
        if self.detail and self._tight != (self.size.width < WIDE):
            self._show(self.detail)

    def _show(self, detail: wb.ExemplarDetail) -> None:
        self.detail, model, exemplar = detail, self.model, detail.exemplar
        self._tight = tight = self.size.width < WIDE
        name = name_of(exemplar)
        way = [model.name, *(["…"] if len(self.trail) > 4 else []), *self.trail[-4:]]
        crumbs = line(*(line(step, (" ▸ ", MUTED)) for step in way), (name, "bold $accent"))
        self.query_one("#title", Static).update(line((" pebls  ", "bold $accent"), crumbs))
        self.query_one("#standing", Static).update(self._standing(detail))
        for track in self.query(Track):
            labels = [detail.sequence_labels] if detail.sequence_labels else []
            cursor = None if exemplar.residue is None else exemplar.residue - 1
            track.show(detail.sequence or "", labels, model.classes, cursor)
            size = counted(len(track.sequence), "letter")
            track.border_title = line(f"Source sequence {exemplar.id} ({size})")
        near = neighbour_table(model, detail.neighbours, exemplar.features, name, tight=tight)
        self.query_one("#neighbours", Grid).show(near, f"Neighbours ({len(detail.neighbours)})")
        judged = len(detail.misled) + len(detail.helped)
        self.query_one("#misled", Grid).show(
            exemplar_table(model, detail.misled, "It misled no record.", tight=tight),
            f"Misled in training ({len(detail.misled):,} of the {judged:,} that it classified)",
        )
        self._compare()

    def _standing(self, detail: wb.ExemplarDetail) -> Content:
        exemplar, judge, classes = detail.exemplar, detail.judge, self.model.classes
        counts = line(
            ("Class ", MUTED),
            paint.class_name(exemplar.label, classes),
            ("   Weight ", MUTED),
            (weight_text(exemplar.weight), "bold"),
            f" = {counted(exemplar.predictions, 'prediction')} / {exemplar.correct:,} correct",
            (_COUNTED[self.model.settings.exemplar_weights], MUTED),
        )
        stored = f"Stored as number {exemplar.position:,}"
        if judge is None:
            return lines(counts, line((f"{stored}.", MUTED)))
        verdict = "rightly" if judge.label == exemplar.label else "wrongly"
        story = f"{stored}, after {name_of(judge)} classified it {verdict} as "
        return lines(counts, line((story, MUTED), paint.class_name(judge.label, classes)))

    @on(Grid.Moved, "#neighbours")
    def _compare(self) -> None:
        near = self.query_one("#neighbours", Grid).item
        if self.detail and near:
            name = name_of(self.detail.exemplar)
            Comparison(self.model, name, self.detail.values, near).show_in(self.query_one(Panel))

    @on(Grid.Opened)
    def _jump(self, event: Grid.Opened) -> None:
        if self.detail:
            exemplar = getattr(event.item, "exemplar", event.item)
            trail = [*self.trail, name_of(self.detail.exemplar)]
            self.app.push_screen(ExemplarScreen(self.model, exemplar.position, trail))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "compare" or not self.has_class("tall")

    def action_compare(self) -> None:
        self.toggle_class("comparing")

    def action_try(self) -> None:
        if detail := self.detail:
            text = detail.sequence or as_typed(self.model.schema, detail.exemplar.features)
            self.post_message(TryRecord(text, detail.exemplar.residue))

    def action_forget(self) -> None:
        if self.detail is None:
            return
        exemplar = self.detail.exemplar

        def forgotten(model: wb.Model | None) -> None:
            if model:
                left = counted(model.exemplar_count, "exemplar")
                self.notify(safe(f"Forgot {name_of(exemplar)}; {left} left."), markup=False)
                self.post_message(ModelChanged(model))

        self.app.push_screen(ForgetForm(self.model, exemplar), forgotten)
