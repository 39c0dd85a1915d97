"""The framed pieces that panes are made of, other than tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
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
        Binding("enter", "submit", "Submit", show=False, priority=True),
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

    def get_line(self, line_index: int) -> Text:
        pieces = self.document.get_line(line_index).split("\t")
        return Text("\t".join(map(safe, pieces)), end="", no_wrap=True)

    def action_submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_wipe(self) -> None:
        self.clear()
