"""The main screen: a sidebar, a row of tabs, and the keys that start each job."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.style import Style
from textual.widgets import Footer, OptionList, Static

from pebls import workbench as wb
from pebls.tui import dialogs
from pebls.tui.background import Background
from pebls.tui.differences import Differences
from pebls.tui.evaluation import Evaluation
from pebls.tui.exemplars import Exemplars
from pebls.tui.form import Field
from pebls.tui.importing import ImportForm
from pebls.tui.pane import WIDE, ModelPane, Pane
from pebls.tui.predict import Predict
from pebls.tui.queries import Queries
from pebls.tui.sidebar import Catalog, Sidebar, Subject
from pebls.tui.summary import DatasetSummary, ModelSummary, Waiting, Welcome
from pebls.tui.tuning import RankingScreen, TuneForm
from pebls.tui.weights import Weights
from pebls.tui.words import MUTED, fitted, line, percent, problem, safe
from pebls.wording import counted

_MODEL_PANES: dict[str, Callable[[wb.Model], Pane]] = {
    "Summary": ModelSummary,
    "Exemplars": Exemplars,
    "Weights": Weights,
    "Tables": Differences,
    "Predict": Predict,
    "Evaluate": Evaluation,
}
TABS = (*_MODEL_PANES, "SQL")
_ROOM_FOR_SIDEBAR = 130


class Workspace(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(number), f"tab({tab!r})", tab, show=False, id=f"go.{tab.lower()}")
            for number, tab in enumerate(TABS, 1)
        ),
        Binding("i", "import", "Import a file", show=False, id="dataset.import"),
        Binding("t", "train", "Train", show=False, id="model.train"),
        Binding("u", "tune", "Tune", show=False, id="model.tune"),
        Binding("R", "ranking", "Ranking of its tuning", show=False, id="model.ranking"),
        Binding("e", "evaluate", "Evaluate", show=False, id="model.evaluate"),
        Binding("r,f5", "refresh", "Refresh", show=False, id="store.refresh"),
        Binding("ctrl+b", "sidebar", "Sidebar", id="view.sidebar", tooltip="Show or hide sidebar"),
    ]

    def __init__(self, store: wb.Store, model: wb.Model | None) -> None:
        super().__init__()
        self.store, self.model = store, model
        self.subject = Subject("model", model.name) if model else None
        self.tab = "Exemplars" if model else "Summary"
        self.catalog: Catalog | None = None
        self.panes: dict[str, Pane] = {}
        self._listing, self._opening = Background(self), Background(self)
        self._ranking = Background(self)
        self._sidebar_wanted: bool | None = None
        self._changing = asyncio.Lock()
        self._trouble = ""
        self._wide: bool | None = None

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        yield Static(id="tabs")
        with Horizontal():
            yield Sidebar()
            yield Container(id="panes")
        yield Footer(compact=True, show_command_palette=False)

    async def on_mount(self) -> None:
        for row in self.query("#title, #tabs"):
            row.auto_links = False
        await self._present(enter=True)
        self.reread()

    @property
    def pane(self) -> Pane | None:
        return self.panes.get(self.tab)

    def _make_pane(self) -> Pane:
        if self.tab == "SQL":
            return Queries(self.store, self.model.name if self.model else None)
        if self.model:
            return _MODEL_PANES[self.tab](self.model)
        if self._trouble:
            return Waiting(self._trouble, ("r", "Try again", "refresh"))
        if self.catalog is None or (self.subject and self.subject.kind == "model"):
            return Waiting("Reading the store…")
        if self.subject is None or self.subject not in self.catalog.sizes:
            return Welcome()
        if self.tab == "Summary":
            return DatasetSummary(self.store, self.catalog.datasets[self.subject.name])
        reason = f"{self.subject.name} is a dataset. Train a model on it to fill this tab."
        return Waiting(reason, ("t", "Train", "train"), ("u", "Tune", "tune"))

    async def _present(self, *, enter: bool, afresh: bool = False) -> None:
        """Bring the current tab into view. Panes are made when first seen, to start quickly."""
        holder, sidebar = self.query_one("#panes"), self.query_one(Sidebar)
        async with self._changing, self.batch():
            if enter or afresh:
                self.minimize()
            if afresh:
                self.panes = {tab: p for tab, p in self.panes.items() if isinstance(p, Queries)}
                kept = self.panes.values()
                await holder.remove_children([c for c in holder.children if c not in kept])
            if (pane := self.pane) is None:
                pane = self.panes[self.tab] = self._make_pane()
                await holder.mount(pane)
            if not pane.children:  # The user quit meanwhile, so it was never filled.
                return
            for each in self.panes.values():
                each.display = each is pane
            self._draw_frame()
            if pane.stale:
                pane.stale = False
                pane.load()
            if enter:
                self.set_focus(sidebar if sidebar.display else None)
            if enter and not (self.tab == "Summary" and sidebar.display):
                pane.enter()

    def _draw_frame(self) -> None:
        sidebar, subject = self.query_one(Sidebar), self.subject
        roomy = self.size.width >= _ROOM_FOR_SIDEBAR or self.tab == "Summary"
        usual = roomy and not isinstance(self.pane, Welcome)
        sidebar.display = usual if self._sidebar_wanted is None else self._sidebar_wanted
        title = line((" pebls  ", "bold $accent"), (self.store.path.name, MUTED))
        if subject:
            title += line((f" ▸ {subject.kind} ", MUTED), (subject.name, "bold"))
        palette = line((" ^p", "bold $accent"), (" Commands ", MUTED)).stylize(
            Style.from_meta({"@click": "app.command_palette"})
        )
        room = max(10, self.size.width - palette.cell_length)
        self.query_one("#title", Static).update(fitted(title, room) + palette)
        self.query_one("#tabs", Static).update(line(*map(self._tab_label, TABS)))

    def _tab_label(self, tab: str) -> Content:
        number = f" {TABS.index(tab) + 1} "
        label = line((number, MUTED), f"{tab} ")
        if tab == self.tab:
            label = line((f"{number}{tab} ", "bold reverse $accent"))
        return label.stylize(Style.from_meta({"@click": f"screen.tab({tab!r})"}))

    def on_resize(self) -> None:
        self._draw_frame()
        before, self._wide = self._wide, self.size.width >= WIDE
        if before not in (None, self._wide):  # Tables have other columns on a wide screen.
            for pane in self.panes.values():
                pane.stale = True
            self.call_later(self._present, enter=False)

    def reread(self, wanted: Subject | None = None, *, reload: bool = False) -> None:
        """List the store again, and show `wanted`, or else what is shown now, or else the first."""

        def listed(catalog: Catalog) -> None:
            before, self.catalog, self._trouble = self.catalog, catalog, ""
            choices = (wanted, self.subject, *catalog.sizes)
            subject = next((each for each in choices if each in catalog.sizes), None)
            if (shown := self.subject) and shown not in catalog.sizes and not wanted:
                self._tell(f"The {shown.kind} {shown.name} is no longer in the store.")
                self.tab = "SQL" if self.tab == "SQL" else "Summary"
            self.query_one(Sidebar).fill(catalog, subject)
            if reload or subject != self.subject or (before is None and self.model is None):
                self.open(subject)

        self._listing.run(lambda _: Catalog.of(self.store), listed, self._failed)

    def _failed(self, error: Exception) -> None:
        self.notify(problem(error), severity="error", timeout=10, markup=False)
        self.query_one(Sidebar).mark(self.subject)
        if self.subject is None:
            self._trouble = problem(error)
            self.call_later(self._present, enter=False, afresh=True)

    def open(self, subject: Subject | None) -> None:
        """Show a model or a dataset. What is on screen stays until the new one is read."""

        def read(_: wb.Progress) -> wb.Model | None:
            if subject is None or subject.kind != "model":
                return None
            model = wb.load_model(self.store, subject.name)
            wb.exemplars(model)[:1]  # The first look works out the labels; do that on this thread.
            return model

        self._opening.run(
            read, lambda model: self.call_later(self._opened, subject, model), self._failed
        )

    async def _opened(self, subject: Subject | None, model: wb.Model | None) -> None:
        sidebar = self.query_one(Sidebar)
        if model and self.model and model.stamp.id == self.model.stamp.id:
            await self.adopt(model)
            return
        browsing = sidebar.has_focus and subject is not None
        self.subject, self.model = subject, model
        if not self._opening.busy:
            sidebar.mark(subject)
        for pane in self.panes.values():
            if isinstance(pane, Queries):
                pane.model_name, pane.stale = model.name if model else None, True
        await self._present(enter=not browsing, afresh=True)

    async def adopt(self, model: wb.Model) -> None:
        """Move every tab on to a newer state of its model, keeping what was typed and chosen."""
        self.model = model
        for pane in self.panes.values():
            if isinstance(pane, ModelPane):
                pane.model, pane.stale = model, True
        await self._present(enter=False)

    @on(OptionList.OptionHighlighted, "#sidebar")
    def _highlighted(self) -> None:
        if subject := self.query_one(Sidebar).subject:
            self.open(subject)

    @on(OptionList.OptionSelected, "#sidebar")
    def _selected(self) -> None:
        if self.size.width < _ROOM_FOR_SIDEBAR:
            self._sidebar_wanted = None
            self._draw_frame()
        if self.pane:
            self.pane.enter()

    async def action_tab(self, tab: str) -> None:
        self.tab = tab
        await self._present(enter=True)

    def action_sidebar(self) -> None:
        sidebar = self.query_one(Sidebar)
        self._sidebar_wanted = not sidebar.display
        self._draw_frame()
        if sidebar.display:
            self.set_focus(sidebar)
        elif self.pane:
            self.pane.enter()

    def action_leave_box(self) -> None:
        self.focus_next()

    def action_refresh(self) -> None:
        self.reread(reload=True)
        self.notify("Reading the store again.", timeout=1.5)

    def _tell(self, text: str) -> None:
        self.notify(safe(text), markup=False)

    def _show_new(self, subject: Subject, tab: str = "Summary") -> None:
        self.tab = tab
        self.reread(subject, reload=True)

    def _trained(self, model: wb.Model | None) -> None:
        if model:
            self._tell(f"Trained {model.name}: {counted(model.exemplar_count, 'exemplar')}.")
            self._show_new(Subject("model", model.name))

    def action_example(self, example: str) -> None:
        self.app.push_screen(dialogs.ExampleForm(self.store, example, self._taken()), self._trained)

    def _taken(self) -> list[str]:
        return [subject.name for subject in self.catalog.sizes] if self.catalog else []

    def action_import(self) -> None:
        def imported(name: str | None) -> None:
            if name is not None:
                self._tell(f"Imported {name}. Press t to train a model on it.")
                self._show_new(Subject("dataset", name))

        self.app.push_screen(ImportForm(self.store), imported)

    def _naming(self, ending: str = "") -> list[Field]:
        """The fields that pick a dataset and name a model; none if there is no dataset."""
        if not self.catalog or not self.catalog.datasets or not self.subject:
            self.notify("There is no dataset yet. Press i to import one.", severity="warning")
            return []
        datasets = list(self.catalog.datasets)
        wanted = self.model.dataset if self.model else self.subject.name
        dataset = wanted if wanted in datasets else datasets[0]
        name = dialogs.free_name(dataset + ending, list(self.catalog.models))
        return dialogs.naming_fields(datasets, dataset, name)

    def action_train(self) -> None:
        if naming := self._naming():
            self.app.push_screen(dialogs.TrainForm(self.store, naming, self.model), self._trained)

    def action_tune(self) -> None:
        def tuned(found: "wb.Tuned | None") -> None:
            if found:
                self._show_new(Subject("model", found.model.name))
                self.app.push_screen(RankingScreen(found.model, found.trials, found.score))

        if naming := self._naming("-tuned"):
            self.app.push_screen(TuneForm(self.store, naming), tuned)

    def action_ranking(self) -> None:
        if (model := self.model) and (score := model.tuned_for):
            self._ranking.run(
                lambda _: wb.trials(model),
                lambda trials: self.app.push_screen(RankingScreen(model, trials, score)),
            )
        else:
            self.notify("Only a tuned model has a ranking. Press u to tune.", severity="warning")

    async def _evaluated(self, run: wb.Run | None) -> None:
        if run and self.model:
            if run.id is None:
                self._tell(f"Accuracy {percent(run.scores.accuracy)} on {run.scores.total:,}.")
            await self.adopt(self.model)
            await self.action_tab("Evaluate")

    def action_evaluate(self) -> None:
        if self.model:
            self.app.push_screen(dialogs.EvaluateForm(self.model), self._evaluated)
        else:
            self.notify("Pick a model first, or press t to train one.", severity="warning")

    def action_delete(self) -> None:
        if subject := self.subject:
            form = dialogs.DeleteForm(self.store, subject.kind, subject.name)
            self.app.push_screen(form, lambda gone: None if gone is None else self.reread())
