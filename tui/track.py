"""A long sequence, wrapped, with a label under each letter and a cursor on one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.cells import cell_len
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.grid import painted
from pebls.tui.words import MUTED, fitted, line, plain

_MARGIN = 6


class Track(ScrollView, can_focus=True):
    """`cursor` counts from 0, or is None. Only a `movable` cursor answers keys and clicks."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "move(-1, 0)", "Previous residue", show=False, id="sequence.left"),
        Binding("right,l", "move(1, 0)", "Next residue", show=False, id="sequence.right"),
        Binding("up,k", "move(0, -1)", "Previous line", show=False, id="sequence.up"),
        Binding("down,j", "move(0, 1)", "Next line", show=False, id="sequence.down"),
    ]

    @dataclass
    class Moved(Message):
        residue: int

    def __init__(self, model: wb.Model, *, id: str, movable: bool = False) -> None:
        super().__init__(id=id, classes="framed")
        self.alphabet, self.movable = model.schema.alphabet, movable
        self.reach = paint.centre_of(model) or 0
        self.sequence = ""
        self.labels: Sequence[str] = ()
        self.known: Sequence[str] = ()
        self.cursor: int | None = None
        self.export: Callable[[], wb.Rows] | None = None
        self._step = 1

    def show(
        self, sequence: str, labels: Sequence[str], classes: Sequence[str], cursor: int | None
    ) -> None:
        """`labels` has a string, as long as the sequence, for each line to go under it."""
        self.sequence, self.labels, self.known, self.cursor = sequence, labels, classes, cursor
        self._step = max(1, *map(cell_len, {" ", *sequence, *"".join(labels)}))
        self.on_resize()
        self.refresh(layout=True)

    @property
    def _across(self) -> int:
        room = max(1, (self.size.width - _MARGIN - 1) // self._step)
        return room if room < 10 or room >= len(self.sequence) else room // 10 * 10

    @property
    def _height(self) -> int:
        return 1 + len(self.labels)

    def on_resize(self) -> None:
        if self.size.width:
            height = -(-len(self.sequence) // self._across) * self._height
            # Spare lines at the end keep labels from heading the view, parted from their letters.
            spare = self.size.height % self._height if height > self.size.height else 0
            self.virtual_size = Size(0, height + spare)
            self.call_after_refresh(self._reveal)

    def _reveal(self) -> None:
        if self.cursor is not None:
            first = self.cursor // self._across * self._height
            fitting = max(1, self.size.height // self._height) * self._height
            top = min(max(self.scroll_offset.y, first + self._height - fitting), first)
            self.scroll_to(y=top, animate=False, force=True)

    def _letter(self, place: int, row: int) -> Content:
        letter = (self.labels[row - 1] if row else self.sequence)[place]
        style = (
            f"bold {paint.class_style(letter, self.known)}"
            if row
            else paint.letter_style(letter, self.alphabet)
        )
        if place == self.cursor:
            style += f" {paint.CENTRE}"
        elif row and letter in self.known:
            style += f" on {paint.class_style(letter, self.known)} 20%"
        elif not row and self.cursor is not None and abs(place - self.cursor) <= self.reach:
            style += " underline"
        return fitted(plain(letter, style), self._step)

    def render_line(self, y: int) -> Strip:
        block, row = divmod(y + self.scroll_offset.y, self._height)
        places = range(len(self.sequence))[block * self._across : (block + 1) * self._across]
        margin = str(places[0] + 1) if places and not row else "true" if places and row > 1 else ""
        content = line(
            (f"{margin:>{_MARGIN - 1}} ", MUTED), *(self._letter(place, row) for place in places)
        )
        base = self.visual_style
        return Strip(painted(self, content, base)).crop_extend(0, self.size.width, base.rich_style)

    def move_to(self, place: int) -> None:
        if self.movable and 0 <= place < len(self.sequence):
            self.cursor = place
            self._reveal()
            self.refresh()
            self.post_message(self.Moved(place + 1))

    def action_move(self, along: int, down: int) -> None:
        if self.movable and self.cursor is not None:
            self.move_to(self.cursor + along + down * self._across)
        else:
            self.scroll_to(y=self.scroll_y + down * self._height, animate=False)

    def on_click(self, event: events.Click) -> None:
        if spot := event.get_content_offset(self):
            block = (spot.y + self.scroll_offset.y) // self._height
            if 0 <= (along := (spot.x - _MARGIN) // self._step) < self._across:
                self.move_to(block * self._across + along)
