"""A table that reads and draws only the rows in view, so that its length costs nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from pebls import workbench as wb
from pebls.tui.words import MUTED, fitted, line, plain, tail

PAGE = 32
Cell = str | Content


@dataclass(frozen=True)
class Column:
    """A column grows with the cells that have been seen, up to `widest`."""

    title: Cell
    right: bool = False
    widest: int = 32
    key: str = ""
    keep_end: bool = False


@dataclass(frozen=True)
class Table:
    """What a grid shows. `items` needs only a length and slices; `cells` draws one item.

    The `pinned` row stays under the titles, and the first `frozen` columns stay at the left.
    """

    columns: Sequence[Column] = ()
    items: Any = ()
    cells: Callable[[Any], Sequence[Cell]] = tuple
    export: Callable[[], wb.Rows] | None = None
    empty: str = ""
    pinned: Sequence[Cell] = ()
    frozen: int = 0
    gap: int = 2
    row_height: int = 1


def painted(widget: ScrollView, content: Content, base: Style) -> list[Segment]:
    """One line of content in the colours of the current theme."""
    parts = content.render(base, end="", parse_style=widget.app.stylesheet.parse_style)
    return [Segment(text, style.rich_style) for text, style in parts]


class Grid(ScrollView, can_focus=True):
    """The cursor is a row or, with `by_cell`, one cell outside the frozen columns."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"grid--titles", "grid--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1, 0)", "Next row", show=False, id="table.down"),
        Binding("up,k", "move(-1, 0)", "Previous row", show=False, id="table.up"),
        Binding("right,l", "move(0, 1)", "Go right", show=False, id="table.right"),
        Binding("left,h", "move(0, -1)", "Go left", show=False, id="table.left"),
        Binding("pagedown", "page(1)", "Next page", show=False, id="table.page-down"),
        Binding("pageup", "page(-1)", "Previous page", show=False, id="table.page-up"),
        Binding("g,home", "edge(0)", "First row", show=False, id="table.first"),
        Binding("G,end", "edge(1)", "Last row", show=False, id="table.last"),
        Binding("enter", "open", "Open", id="table.open"),
    ]

    @dataclass
    class Event(Message):
        grid: "Grid"
        item: Any

        @property
        def control(self) -> "Grid":
            return self.grid

    class Moved(Event):
        """The user moved the cursor to `item`."""

    class Opened(Event):
        """Enter, or a click where the cursor already was."""

    class TitleClicked(Event):
        """`item` is the column."""

    def __init__(self, *, id: str, opens: bool = False, by_cell: bool = False) -> None:
        super().__init__(id=id, classes="framed")
        self.table, self.opens, self.by_cell = Table(), opens, by_cell
        self.row = self.column = 0
        self._widths: list[int] = []
        self._pages: LRUCache[int, list[tuple[Any, list[Content]]]] = LRUCache(16)
        self._strips: LRUCache[tuple[int, ...], Strip] = LRUCache(256)

    def show(self, table: Table, title: Cell | None = None, *, row: int = 0) -> None:
        self.table = table
        self._pages.clear()
        self._widths = [0] * len(table.columns)
        self._grow([[line(column.title) for column in table.columns], [*map(line, table.pinned)]])
        if title is not None:
            self.border_title = line(title)
        self.row, self.column = max(0, min(row, len(table.items) - 1)), table.frozen
        if len(table.items):
            self._entry(self.row)
        self.scroll_to(x=0, y=self.scroll_y if row else 0, animate=False, force=True)
        self.call_after_refresh(self._reveal)
        self.refresh(layout=True)
        self.refresh_bindings()

    @property
    def item(self) -> Any:
        """The item at the cursor, or None in an empty table."""
        return self._entry(self.row)[0] if len(self.table.items) else None

    @property
    def export(self) -> Callable[[], wb.Rows] | None:
        return self.table.export

    @property
    def _top(self) -> int:
        return 2 if self.table.pinned else 1

    def _entry(self, row: int) -> tuple[Any, list[Content]]:
        number, within = divmod(row, PAGE)
        if number not in self._pages:
            items = self.table.items[number * PAGE : (number + 1) * PAGE]
            rows = [[*map(line, self.table.cells(item))] for item in items]
            self._pages[number] = list(zip(items, rows, strict=True))
            self._grow(rows)
        return self._pages[number][within]

    def _grow(self, rows: Sequence[Sequence[Content]]) -> None:
        for cells in rows:
            self._widths[: len(cells)] = [
                max(width, min(cell.cell_length, column.widest))
                for width, cell, column in zip(
                    self._widths, cells, self.table.columns, strict=False
                )
            ]
        self._strips.clear()
        height = self._top + max(1, len(self.table.items) * self.table.row_height)
        self.virtual_size = Size(self._starts()[-1] - self.table.gap, height)

    def _starts(self) -> list[int]:
        """Where each column starts, after the cursor's gutter, and where one more would."""
        return list(accumulate((width + self.table.gap for width in self._widths), initial=1))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Read every row in view first: a late, wider cell would otherwise bend the columns.
        first, height = self.scroll_offset.y // self.table.row_height, self.size.height
        for row in range(first, min(first + height, len(self.table.items))):
            self._entry(row)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        table, (left, top), base = self.table, self.scroll_offset, self.visual_style
        row, within = divmod(y - self._top + top, table.row_height)
        if not len(table.items):
            said = plain(table.empty, MUTED).wrap(max(1, self.size.width - 2))
            shown = said[y].pad_left(1) if y < len(said) else Content("")
            return self._filled(painted(self, shown, base), base)
        if y == 0:
            titles = [line(column.title) for column in table.columns]
            return self._draw(titles, self.get_visual_style("grid--titles"))
        if y < self._top:
            return self._draw([*map(line, table.pinned)], base)
        if row >= len(table.items):
            return self._filled([], base)
        cursor = (self.column if row == self.row else -1) if self.by_cell else row == self.row
        key = row, within, left, self.size.width, cursor, self.has_focus
        if key not in self._strips:
            self._strips[key] = self._draw_row(row, middle=within == table.row_height // 2)
        return self._strips[key]

    def _draw_row(self, row: int, *, middle: bool) -> Strip:
        cells, here, base = list(self._entry(row)[1]), row == self.row, self.visual_style
        if not middle:
            cells = [Content(" " * len(cell), list(cell.spans)) for cell in cells]
        elif here and self.by_cell:
            cells[self.column] = _marked(cells[self.column])
        if here and not self.by_cell:
            base = self.get_visual_style("grid--cursor")
        return self._draw(cells, base, "▌" if here and middle else " ")

    def _draw(self, cells: Sequence[Content], base: Style, gutter: str = " ") -> Strip:
        starts, left, frozen = self._starts(), self.scroll_offset.x, self.table.frozen
        right = left + self.size.width

        def segments(indices: range) -> Iterator[Segment]:
            for index in indices:
                width = starts[index + 1] - starts[index]
                if index >= frozen and (starts[index + 1] <= left or starts[index] >= right):
                    yield Segment(" " * width)
                    continue
                column, room = self.table.columns[index], self._widths[index]
                cell = tail(cells[index], room) if column.keep_end else cells[index]
                if room > self.size.width and index >= frozen:
                    cell = _styled_between(cell, left - starts[index], right - starts[index])
                cell = fitted(cell, room, right=column.right)
                yield from painted(self, cell.pad_right(self.table.gap), base)

        mark = painted(self, plain(gutter, "$accent" if self.has_focus else "$faint"), base)
        moving = Strip(segments(range(frozen, len(cells)))).crop(left, right)
        return self._filled([*mark, *segments(range(frozen)), *moving], base)

    def _filled(self, segments: list[Segment], base: Style) -> Strip:
        return Strip(segments).crop_extend(0, self.size.width, base.rich_style)

    def move_to(self, row: int, column: int | None = None) -> None:
        table, before = self.table, (self.row, self.column)
        self.row = max(0, min(row, len(table.items) - 1))
        if column is not None:
            self.column = max(table.frozen, min(column, len(table.columns) - 1))
        self._reveal()
        self.refresh()
        if (self.row, self.column) != before:
            self.post_message(self.Moved(self, self.item))

    def _reveal(self) -> None:
        (left, top), height = self.scroll_offset, self.table.row_height
        room = self.scrollable_content_region.size
        if not room or not len(self.table.items):
            return
        top = min(max(top, (self.row + 1) * height + self._top - room.height), self.row * height)
        if self.by_cell:
            starts = self._starts()
            left = max(left, starts[self.column + 1] - room.width)
            left = min(left, starts[self.column] - starts[self.table.frozen])
        self.scroll_to(x=left, y=top, animate=False, force=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open" or (self.opens and len(self.table.items) > 0)

    def action_move(self, down: int, across: int) -> None:
        if across and not self.by_cell:
            self.scroll_to(x=self.scroll_x + 8 * across, animate=False)
        else:
            self.move_to(self.row + down, self.column + across)

    def action_page(self, direction: int) -> None:
        rows = (self.scrollable_content_region.height - self._top) // self.table.row_height
        self.move_to(self.row + direction * max(1, rows))

    def action_edge(self, end: int) -> None:
        self.move_to(end * len(self.table.items))

    def action_open(self) -> None:
        if self.check_action("open", ()):
            self.post_message(self.Opened(self, self.item))

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) is None or not len(self.table.items):
            return
        starts, (left, top) = self._starts(), self.scroll_offset
        x = spot.x + left * (spot.x >= starts[self.table.frozen])
        column = max(0, sum(start <= x for start in starts[:-1]) - 1)
        row = (spot.y - self._top + top) // self.table.row_height
        if spot.y == 0:
            self.post_message(self.TitleClicked(self, self.table.columns[column]))
        elif spot.y >= self._top and row < len(self.table.items):
            again = row == self.row and (column == self.column or not self.by_cell)
            self.move_to(row, column if self.by_cell else None)
            if again:
                self.action_open()

    def on_resize(self) -> None:
        self._reveal()


def _styled_between(cell: Content, start: int, end: int) -> Content:
    """The cell without the styles that lie out of view, of which a long sequence has many."""
    if cell.cell_length != len(cell):
        return cell
    return Content(
        cell.plain, [span for span in cell.spans if span.end > start and span.start < end]
    )


def _marked(cell: Content) -> Content:
    """The cursor's cell: in brackets where its margins allow, so that it shows without colour."""
    text = cell.plain
    if len(text) < 2:
        return cell.stylize("reverse")
    if text[0] == text[-1] == " " and text.strip():
        return Content(f"[{text[1:-1]}]", list(cell.spans)).stylize("bold")
    return plain("[]".center(len(text)), "bold $foreground")
