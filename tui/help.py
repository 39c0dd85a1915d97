"""The help screen, and the list of keys that it shares with the command palette."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import cleandoc
from itertools import zip_longest
from operator import itemgetter
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.dom import DOMNode
from textual.geometry import Size
from textual.screen import ModalScreen, Screen
from textual.widgets import Footer

from pebls.tui.panel import Panel
from pebls.tui.words import MUTED, fitted, line, lines, plain

_COLUMN = 36
_GROUPS = {
    "": "HERE",
    **dict.fromkeys(("dataset", "model", "store"), "JOBS"),
    "go": "TABS",
    **dict.fromkeys(("workbench", "view"), "ANYWHERE"),
    **dict.fromkeys(("table", "panel", "sequence"), "MOVING"),
}


@dataclass(frozen=True)
class Key:
    """A binding with an id, `topic.name`, and the node that answers it."""

    node: DOMNode
    binding: Binding

    @property
    def topic(self) -> str:
        return (self.binding.id or "").partition(".")[0]

    @property
    def words(self) -> str:
        return self.binding.tooltip or self.binding.description

    @property
    def keys(self) -> str:
        named = Binding.make_bindings([self.binding])
        return " ".join(self.node.app.get_key_display(each) for each in named)


def _chain(screen: Screen[Any]) -> list[DOMNode]:
    return (screen.focused or screen).ancestors_with_self


def live_keys(screen: Screen[Any]) -> Iterator[Key]:
    """The workbench's own bindings that apply at the focus, innermost first."""
    for node in _chain(screen):
        for kind in type(node).__mro__:
            ours = vars(kind).get("BINDINGS", ()) if kind.__module__.startswith("pebls.") else ()
            yield from (Key(node, b) for b in ours if b.id and node.check_action(b.action, ()))


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,f1,question_mark,q", "dismiss", "Close")
    ]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        self.about = [cleandoc(node.HELP) for node in _chain(about) if node.HELP]
        self.groups: dict[str, list[Key]] = {title: [] for title in _GROUPS.values()}
        for key in live_keys(about):
            group = _GROUPS.get(key.topic, _GROUPS[""])
            self.groups[_GROUPS["workbench"] if key.node is about.app else group].append(key)

    def compose(self) -> ComposeResult:
        yield Panel("Help", id="help")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one(Panel).show(self._draw)

    def _draw(self, room: Size) -> Content:
        across = max(1, room.width // _COLUMN)
        columns: list[list[Content]] = [[] for _ in range(across)]
        for title, keys in filter(itemgetter(1), self.groups.items()):
            shown = (line((f"{key.keys:>7}  ", "bold $accent"), key.words) for key in keys)
            min(columns, key=len).extend([Content(""), plain(title, f"bold {MUTED}"), *shown])
        rows = zip_longest(*columns, fillvalue=Content(""))
        return lines(
            *self.about,
            *(line(*(fitted(cell, room.width // across) for cell in row)) for row in rows),
        )
