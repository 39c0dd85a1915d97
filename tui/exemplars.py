"""The Exemplars tab: every exemplar, sorted and filtered."""

from dataclasses import replace
from typing import Any, ClassVar, get_args

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Select, Static

from pebls import workbench as wb
from pebls.errors import SettingError
from pebls.tui.form import PRINTABLE, Choice, number
from pebls.tui.grid import Grid, Table
from pebls.tui.listing import exemplar_table
from pebls.tui.pane import WIDE, ModelPane, OpenExemplar
from pebls.tui.words import line, plain, problem

_SORTS: tuple[wb.SortKey, ...] = get_args(wb.SortKey)
_LARGEST_FIRST = ("predictions", "correct", "weight")


class Exemplars(ModelPane):
    HELP = (
        "Each exemplar is a stored example. In training it made some predictions, of which some"
        " were correct; its weight is the first count over the second, so a heavy exemplar is"
        " unreliable and counts as farther away. A motif is letters with . for any one, or in a"
        " table a value or feature=value. Click a title to sort by it."
    )
    FIRST = "#exemplars"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="exemplars.filter"),
        Binding("s", "next_sort", "Sort", id="exemplars.sort", tooltip="Sort by the next column"),
        Binding("S", "reverse", "Reverse the order", show=False, id="exemplars.reverse"),
        Binding("w", "sort('weight')", "Sort by weight", show=False, id="exemplars.weight"),
        Binding("escape", "back", "Clear the filters", show=False, id="exemplars.clear"),
    ]

    def __init__(self, model: wb.Model) -> None:
        super().__init__(model)
        self.sort: wb.SortKey = "position"
        self.descending = False
        self._found: wb.ExemplarList | None = None
        self._offered = model.classes

    def compose(self) -> ComposeResult:
        def box(id: str, placeholder: str) -> Input:
            return Input(placeholder=placeholder, restrict=PRINTABLE, compact=True, id=id)

        tabular = self.model.schema.shape is wb.Shape.TABLE
        with Horizontal(id="filters"):
            yield Static("Value" if tabular else "Motif")
            yield box("motif", "feature=value" if tabular else "any; . is wild")
            yield Static("Id")
            yield box("id", "any")
            yield Static("Class")
            yield Choice([("all", None), *((c, c) for c in self._offered)], None, id="label")
            yield Static("Weight")
            yield box("min_weight", "from")
            yield box("max_weight", "to")
        yield Grid(id="exemplars", opens=True)

    def load(self) -> None:
        if self._offered != self.model.classes:
            self._offered = self.model.classes
            options = [(plain("all"), None), *((plain(c), c) for c in self._offered)]
            self.query_one(Choice).set_options(options)
        self._search(row=self.query_one(Grid).row)

    def _filters(self) -> dict[str, Any]:
        typed = {box.id or "": box.value.strip() for box in self.query(Input) if box.value.strip()}
        return {"label": self.query_one(Choice).value} | {
            name: number(text, float, "the weight") if name.endswith("weight") else text
            for name, text in typed.items()
        }

    def _search(self, row: int = 0) -> None:
        model, sort, descending = self.model, self.sort, self.descending
        try:
            filters = self._filters()
        except SettingError as error:
            self.background.drop()
            self._failed(error)
            return
        self.query_one(Grid).border_subtitle = "searching…"
        self.background.run(
            lambda _: wb.exemplars(model, sort=sort, descending=descending, **filters),
            lambda found: self._show(found, row),
            self._failed,
        )

    def _failed(self, error: Exception) -> None:
        grid, self._found = self.query_one(Grid), None
        grid.show(Table(empty=problem(error)), "Exemplars")
        grid.border_subtitle = ""

    def _show(self, found: wb.ExemplarList, row: int) -> None:
        self._found, grid, total = found, self.query_one(Grid), found.model.exemplar_count
        empty = "No exemplar passes these filters. Esc clears them."
        table = exemplar_table(found.model, found, empty, tight=self.app.size.width < WIDE)
        arrow = "▼" if self.descending else "▲"
        columns = [
            replace(column, title=line(column.title, (arrow, "$accent")))
            if column.key == self.sort
            else column
            for column in table.columns
        ]
        count = f"{total:,}" if len(found) == total else f"{len(found):,} of {total:,}"
        grid.show(replace(table, columns=columns), f"Exemplars ({count})", row=row)
        order = "class" if self.sort == "label" else self.sort
        grid.border_subtitle = f"by {order} {arrow} (S reverses)"

    def on_resize(self) -> None:
        if self._found is not None and not self.background.busy:
            self._show(self._found, self.query_one(Grid).row)

    @on(Input.Changed)
    @on(Select.Changed)
    def _filter_changed(self) -> None:
        if not self.stale:
            self._search()

    @on(Input.Submitted)
    def _to_table(self) -> None:
        self.enter()

    @on(Grid.TitleClicked)
    def _title_clicked(self, event: Grid.TitleClicked) -> None:
        if event.item.key:
            self.action_sort(event.item.key)

    @on(Grid.Opened)
    def _open(self, event: Grid.Opened) -> None:
        self.post_message(OpenExemplar(event.item.position))

    def action_filter(self) -> None:
        self.query_one("#motif").focus()

    def action_back(self) -> None:
        if not self.query_one(Grid).has_focus:
            self.enter()
            return
        for box in self.query(Input):
            box.clear()
        self.query_one(Choice).value = None

    def action_sort(self, key: wb.SortKey) -> None:
        self.descending = not self.descending if key == self.sort else key in _LARGEST_FIRST
        self.sort = key
        self._search()

    def action_next_sort(self) -> None:
        self.action_sort(_SORTS[(_SORTS.index(self.sort) + 1) % len(_SORTS)])

    def action_reverse(self) -> None:
        self.action_sort(self.sort)
