"""The list of models and datasets."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from pebls import workbench as wb
from pebls.tui.words import MUTED, fitted, line, plain

_WIDTH = 19


@dataclass(frozen=True)
class Subject:
    """What the tabs are showing."""

    kind: Literal["model", "dataset"]
    name: str


@dataclass(frozen=True)
class Catalog:
    models: dict[str, wb.ModelInfo]
    datasets: dict[str, wb.DatasetInfo]

    @classmethod
    def of(cls, store: wb.Store) -> "Catalog":
        return cls({m.name: m for m in wb.models(store)}, {d.name: d for d in wb.datasets(store)})

    @property
    def sizes(self) -> dict[Subject, int]:
        """Every subject in the sidebar's order, with its number of exemplars or records."""
        models = {Subject("model", name): m.exemplar_count for name, m in self.models.items()}
        return models | {Subject("dataset", n): d.record_count for n, d in self.datasets.items()}


class Sidebar(OptionList):
    HELP = "The store's models and datasets, with their sizes. The tabs show the one at the cursor."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", "Open", id="sidebar.open"),
        Binding("j", "cursor_down", "Next", show=False, id="sidebar.down"),
        Binding("k", "cursor_up", "Previous", show=False, id="sidebar.up"),
        Binding("g", "first", "First", show=False, id="sidebar.first"),
        Binding("G", "last", "Last", show=False, id="sidebar.last"),
        Binding("delete", "screen.delete", "Delete", id="sidebar.delete"),
    ]

    def __init__(self) -> None:
        super().__init__(id="sidebar", classes="framed", markup=False)
        self.border_title = "Store"
        self._rows: list[tuple[Subject | None, str]] = []

    def fill(self, catalog: Catalog, chosen: Subject | None) -> None:
        self._rows = []
        for kind in ("model", "dataset"):
            found = [(s, f"{size:,}") for s, size in catalog.sizes.items() if s.kind == kind]
            self._rows += [(None, "")] * bool(self._rows)
            self._rows += [(None, f"{kind.upper()}S"), *found]
            self._rows += [(None, " none yet")] * (not found)
        self.set_options(
            Option(self._prompt(*row, False), disabled=not row[0]) for row in self._rows
        )
        self.mark(chosen)

    @staticmethod
    def _prompt(subject: Subject | None, text: str, chosen: bool) -> Content:
        if subject is None:
            return plain(text, f"bold {MUTED}" if text.isupper() else MUTED)
        name = fitted(plain(subject.name), _WIDTH - len(text) - 2)
        return line(("▌" if chosen else " ", "$accent"), name, (f" {text}", MUTED))

    def mark(self, chosen: Subject | None) -> None:
        for index, (subject, text) in enumerate(self._rows):
            if subject is not None:
                prompt = self._prompt(subject, text, subject == chosen)
                self.replace_option_prompt_at_index(index, prompt)
            if subject is not None and subject == chosen:
                with self.prevent(OptionList.OptionHighlighted):
                    self.highlighted = index

    @property
    def subject(self) -> Subject | None:
        return None if self.highlighted is None else self._rows[self.highlighted][0]
