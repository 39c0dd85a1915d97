"""The application: themes, the command palette, and what applies on every screen."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from pebls import workbench as wb
from pebls.tui import themes
from pebls.tui.background import showing_notes
from pebls.tui.detail import ExemplarScreen
from pebls.tui.dialogs import ExportForm
from pebls.tui.help import HelpScreen, live_keys
from pebls.tui.pane import WIDE, ModelChanged, OpenExemplar, TryRecord
from pebls.tui.predict import Predict
from pebls.tui.words import safe
from pebls.tui.workspace import Workspace


class Workbench(App[None]):
    TITLE = "pebls"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "export", "Export", id="table.export", tooltip="Export the focused table"),
        Binding("question_mark,f1", "help", "Help", id="help.show"),
        Binding(
            "ctrl+p", "command_palette", "Commands", show=False, priority=True, id="help.commands"
        ),
        Binding("ctrl+q", "quit", "Quit", priority=True, id="workbench.quit"),
        Binding("tab", "focus_next", "Next pane", show=False, id="view.next"),
        Binding("z", "zoom", "Zoom this pane", show=False, id="view.zoom"),
        Binding("f2", "other_theme", "Light or dark", show=False, id="view.light"),
    ]

    def __init__(self, store: wb.Store, model: wb.Model | None = None) -> None:
        super().__init__()
        self.workspace = Workspace(store, model)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        if "TEXTUAL_THEME" not in os.environ:
            self.theme = themes.DARK.name
        self._leaving = ExitStack()

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return themes.variables(self.current_theme)

    def get_default_screen(self) -> Workspace:
        return self.workspace

    def on_load(self) -> None:
        self._leaving.enter_context(showing_notes(partial(self.notify, markup=False, timeout=8)))

    def on_ready(self) -> None:
        # A full collection walks every imported module, which costs a frame in mid-scroll.
        gc.freeze()
        self._leaving.callback(gc.unfreeze)

    def on_unmount(self) -> None:
        self._leaving.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for key in live_keys(screen):
            action = partial(self.run_action, key.binding.action, key.node)
            yield SystemCommand(f"{key.topic}: {key.words.lower()}", key.keys, action)
        yield SystemCommand("view: choose a theme", "", self.action_change_theme)
        if screen is not self.workspace:
            return
        for example, about in wb.EXAMPLES.items():
            opening = partial(self.workspace.action_example, example)
            yield SystemCommand(f"example: {example}", about, opening)
        for subject in self.workspace.catalog.sizes if self.workspace.catalog else ():
            # The palette reads its titles as markup.
            title = f"open: {subject.kind} {safe(subject.name).replace('[', '⟦').replace(']', '⟧')}"
            yield SystemCommand(title, "", partial(self.workspace.open, subject))

    async def _to_workspace(self) -> None:
        while self.screen is not self.workspace:
            await self.pop_screen()

    @on(OpenExemplar)
    def _open_exemplar(self, event: OpenExemplar) -> None:
        if model := self.workspace.model:
            self.push_screen(ExemplarScreen(model, event.position))

    @on(ModelChanged)
    async def _model_changed(self, event: ModelChanged) -> None:
        await self._to_workspace()
        await self.workspace.adopt(event.model)
        self.workspace.reread()

    @on(TryRecord)
    async def _try_record(self, event: TryRecord) -> None:
        await self._to_workspace()
        await self.workspace.action_tab("Predict")
        self.workspace.query_one(Predict).fill(event.text, event.residue)

    def action_export(self) -> None:
        def exported(outcome: str | None) -> None:
            if outcome:
                self.notify(safe(outcome), markup=False)

        in_view = [widget for widget in self.screen.query("Grid, Panel") if widget.region]
        for widget in (self.focused, *sorted(in_view, key=lambda each: -each.region.area)):
            if widget and (rows := getattr(widget, "export", None)):
                self.push_screen(ExportForm(self.workspace.store, widget.id or "", rows), exported)
                return
        self.notify("There is no table here to export.", severity="warning")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # A form closes when its job ends, which it can do only while it is on top.
        return action != "command_palette" or not self.screen.is_modal

    def action_zoom(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.focused and self.focused.has_class("framed"):
            self.screen.maximize(self.focused, container=False)

    def action_help(self) -> None:
        self.push_screen(HelpScreen(self.screen))

    def action_other_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name
