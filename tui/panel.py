"""The framed pieces that panes are made of, other than tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.widgets import Static, TextArea

from pebls import workbench as wb
from pebls.tui.words import MUTED, line, plain, safe


class Panel(VerticalScroll):
    """Text or a chart that is drawn afresh to fit whenever its room changes."""

    ALLOW_MAXIMIZE = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", "Scroll down", show=False, id="panel.down"),
        Binding("k", "scroll_up", "Scroll up", show=False, id="panel.up"),
    ]

    def __init__(self, title: str = "", *, id: str) -> None:
        super().__init__(id=id, classes="framed")
        self.border_title = plain(title)
        self.export: Callable[[], wb.Rows] | None = None
        self._draw: Callable[[Size], Content] = lambda _: Content("")
        self._body = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(
        self,
        draw: Callable[[Size], Content],
        title: str | Content | None = None,
        export: Callable[[], wb.Rows] | None = None,
    ) -> None:
        self._draw, self.export = draw, export
        if title is not None:
            self.border_title = line(title)
        self.on_resize()

    def say(self, text: str, title: str | None = None) -> None:
        self.show(lambda _: plain(text, MUTED), title)

    def on_resize(self) -> None:
        if width := self.size.width:
            # The last column is left for the scroll bar.
            self._body.update(self._draw(Size(max(12, width - 1), self.size.height)))


class Box(TextArea):
    """A place to type or paste several lines, in which Enter submits."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Submit", show=False),
        Binding("ctrl+j", "new_line", "New line", show=False, id="text.new-line"),
        Binding("ctrl+l", "wipe", "Clear", show=False, id="text.clear"),
        Binding("escape", "screen.leave_box", "Leave box", id="text.leave"),
    ]

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self, title: str, placeholder: str, *, id: str) -> None:
        super().__init__(
            id=id, classes="framed", placeholder=plain(placeholder), highlight_cursor_line=False
        )
        self.border_title = plain(title)
        self.cursor_blink = False

    def on_key(self, event: events.Key) -> None:
        # Left to its binding. As a priority key it would overtake letters that are still queued.
        if event.key == "enter":
            event.prevent_default()

    def get_line(self, line_index: int) -> Text:
        pieces = self.document.get_line(line_index).split("\t")
        return Text("\t".join(map(safe, pieces)), end="", no_wrap=True)

    def action_submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_wipe(self) -> None:
        self.clear()


class RecordBox(Box):
    """While it is empty, the characters in `passing` are not typed, and work as keys."""

    passing = ""

    def _passes(self, character: str | None) -> bool:
        return bool(character and character in self.passing and not self.text)

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        return not self._passes(character) and super().check_consume_key(key, character)

    def on_key(self, event: events.Key) -> None:
        if self._passes(event.character):
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        # An empty last line would scroll the record out of a low box. A header needs its line end.
        pasted = event.text.rstrip("\r\n")
        if pasted and not pasted.splitlines()[-1].startswith(">"):
            event.text = pasted
