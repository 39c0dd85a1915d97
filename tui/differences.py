"""The Tables tab: each feature's value differences as a heat map, and the counts behind them."""

from typing import ClassVar

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.background import Background
from pebls.tui.grid import Cell, Column, Grid, Table
from pebls.tui.pane import ModelPane
from pebls.tui.panel import Panel
from pebls.tui.words import MUTED, figure, fitted, line, lines, percent, plain
from pebls.wording import counted

_FIGURE_WIDTH = 8
_NUMERIC = (
    "{name} is numeric, so it has no table: two values differ by the gap between them, after"
    " scaling as (x - {centre}) * {factor}. Train with bins to make it nominal."
)


def _small(number: float) -> str:
    """At most six characters, for a cell."""
    text = figure(number, 2)
    return text if len(text) <= _FIGURE_WIDTH - 2 else f"{number:.0e}"


def side_by_side(table: wb.ValueTable, a: int, b: int, width: int) -> Content:
    """Two values' shares in each class, as bars that grow apart from the classes' names."""
    middle = min(max(map(cell_len, table.classes)), 20) + 2
    side = (width - middle) // 2
    left, right = (table.counts[value] / max(1, table.counts[value].sum()) for value in (a, b))
    rows = [(plain(table.values[a], "bold"), Content(""), plain(table.values[b], "bold"))]
    for c, label in enumerate(table.classes):
        style, room = paint.class_style(label, table.classes), max(0, side - 7)
        first, second = (plain("━" * round(each[c] * room), style) for each in (left, right))
        name = plain(label, f"bold {style}").pad_left(max(0, middle - cell_len(label)) // 2)
        rows += [(line(f"{percent(left[c])} ", first), name, line(second, f" {percent(right[c])}"))]
    return lines(*(line(fitted(x, side, right=True), fitted(y, middle), z) for x, y, z in rows))


class Differences(ModelPane):
    HELP = (
        "Two values of a feature are close when they occur in the same classes, in the same"
        " proportions. The heat map gives the difference of each pair, deeper for farther apart;"
        " the counts are what it is worked out from."
    )
    FIRST = "#features"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "sort", "Sort", id="tables.sort", tooltip="Best first, or in order"),
        Binding("n", "figures", "Figures", id="tables.figures", tooltip="Show figures or shades"),
    ]

    def __init__(self, model: wb.Model) -> None:
        super().__init__(model)
        self.table: wb.ValueTable | None = None
        self._reading = Background(self)
        self._features: list[wb.FeatureSummary] = []
        self._best_first = False
        self._other_style = self._figures = False

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Grid(id="features", opens=True)
            with Vertical(id="value-tables"):
                yield Grid(id="differences", by_cell=True)
                yield Grid(id="value-counts")
                yield Panel(id="pair")

    def _grid(self, id: str) -> Grid:
        return self.query_one(f"#{id}", Grid)

    def load(self) -> None:
        model = self.model
        self.background.run(lambda _: wb.feature_summaries(model), self._list)

    def _list(self, features: list[wb.FeatureSummary]) -> None:
        """List the features, with the cursor where it was, or else on the best nominal one."""
        self._features, grid = features, self._grid("features")
        best = max(features, key=lambda f: (f.kind == "nominal", f.information))
        chosen, top = (grid.item or best).feature, max(f.information for f in features) or 1
        shown = sorted(features, key=lambda f: -f.information) if self._best_first else features
        tabular = self.model.schema.shape is wb.Shape.TABLE

        def cells(feature: wb.FeatureSummary) -> list[Cell]:
            bar = paint.thin_bar(feature.information / top, 4 if tabular else 6, "$primary")
            name = plain(feature.feature, "" if feature.kind == "nominal" else f"italic {MUTED}")
            return [name, _small(feature.information), bar]

        first = Column("Name", widest=self.app.size.width // 7) if tabular else Column("Pos.", True)
        table = Table(
            [first, Column("Bits", True), Column("")],
            shown,
            cells,
            lambda: wb.Rows.of_objects(wb.FeatureSummary, shown),
            gap=1,
        )
        row = [feature.feature for feature in shown].index(chosen)
        grid.show(table, f"Features ({len(shown):,})", row=row)
        grid.styles.width = max(20, grid.virtual_size.width + 4)
        self._read()

    @on(Grid.Moved, "#features")
    def _read(self) -> None:
        model, feature = self.model, self._grid("features").item
        if feature.kind == "nominal":
            self._reading.run(lambda _: next(wb.value_tables(model, [feature.feature])), self._show)
            return
        self._reading.drop()
        self.table, heat_map = None, self._grid("differences")
        scale = {"centre": figure(feature.centre, 4), "factor": figure(feature.factor, 4)}
        heat_map.show(Table(empty=_NUMERIC.format(name=feature.feature, **scale)), feature.feature)
        heat_map.border_subtitle, heat_map.styles.height = "", "1fr"
        self.add_class("numeric")

    def _value(self, value: str) -> Content:
        alphabet = self.model.schema.alphabet
        return (paint.letters(value, alphabet) if alphabet else plain(value)).stylize("bold")

    def _show(self, table: wb.ValueTable) -> None:
        self.table, heat_map, counts = table, self._grid("differences"), self._grid("value-counts")
        name = table.feature if self.model.schema.features else f"position {table.feature}"
        part = f" (commonest {len(table.values)}; {table.left_out:,} more)" * bool(table.left_out)
        drawn = self._heat_map(table)
        heat_map.show(drawn, f"Value differences of {name}{part}")
        heat_map.styles.height = min(
            len(table.values) * drawn.row_height + 4, max(6, self.size.height * 2 // 3)
        )
        self.remove_class("numeric")
        all_three = len(table.values) * (drawn.row_height + 1) + len(table.classes) + 10
        self.set_class(all_three <= self.size.height, "few-values")
        counts.show(self._counts(table), f"Class counts ({counted(len(table.values), 'value')})")
        heat_map.move_to(0, 2)
        self._read_out()

    def _heat_map(self, table: wb.ValueTable) -> Table:
        count, top = len(table.values), float(table.differences.max()) or 1
        longest = min(max(map(cell_len, table.values)), 16)
        room = self.size.width - self._grid("features").virtual_size.width - 10 - longest
        figures = (room // count >= _FIGURE_WIDTH or count <= 8 or longest > 3) != self._other_style
        self._figures = figures
        width = max(
            _FIGURE_WIDTH if figures else longest + 1, min(room // count, 22 if figures else 5)
        )
        tall = figures and count * 3 + 4 <= min(
            self.size.height - count - 4, self.size.height * 0.6
        )

        def cells(row: int) -> list[Cell]:
            drawn = (
                paint.heat(_small(d).center(width), d / top)
                if figures
                else paint.shade(d / top, width, colour=not self.app.no_color)
                for d in table.differences[row].tolist()
            )
            return [fitted(self._value(table.values[row]), longest).pad_right(1), *drawn]

        titles = (fitted(self._value(v), min(cell_len(v), width - 1)) for v in table.values)
        return Table(
            [Column(""), *(Column(t.pad_left((width - t.cell_length) // 2)) for t in titles)],
            range(count),
            cells,
            lambda: wb.difference_rows(iter([table])),
            frozen=1,
            gap=0,
            row_height=3 if tall else 1,
        )

    def _counts(self, table: wb.ValueTable) -> Table:
        classes, width = (
            table.classes,
            max(10, min(60, self.size.width - 50 - 6 * len(table.classes))),
        )

        def cells(row: int) -> list[Cell]:
            counts = table.counts[row].tolist()
            figures = (plain(f"{count:,}", "" if count else "$faint") for count in counts)
            total = plain(f"{sum(counts):,}", MUTED)
            return [self._value(table.values[row]), *figures, total, paint.mix(counts, width)]

        titles = (Column(paint.class_name(label, classes), True, widest=14) for label in classes)
        return Table(
            [Column("Value", widest=20), *titles, Column("All", True), Column("", widest=width)],
            range(len(table.values)),
            cells,
            lambda: wb.count_rows(iter([table])),
            frozen=1,
        )

    def _legend(self, table: wb.ValueTable) -> Content:
        """What the shades stand for, where the cells have no figures."""
        if self._figures:
            return Content("")
        shades = (paint.shade(step / 4, 2, colour=not self.app.no_color) for step in range(5))
        return line("   0 ", *shades, f" {_small(float(table.differences.max()))}")

    @on(Grid.Moved, "#differences")
    def _read_out(self) -> None:
        if table := self.table:
            grid = self._grid("differences")
            a, b = grid.row, grid.column - 1
            difference = figure(float(table.differences[a, b]), 4)
            pair = f"{table.values[a]} to {table.values[b]}: {difference}"
            grid.border_subtitle = line(pair, self._legend(table))
            self._grid("value-counts").move_to(a)
            title = f"Where {table.values[a]} and {table.values[b]} occur"
            self.query_one(Panel).show(lambda room: side_by_side(table, a, b, room.width), title)

    @on(Grid.Opened, "#features")
    def _to_map(self) -> None:
        self._grid("differences").focus()

    def on_resize(self) -> None:
        if self.table:
            self._show(self.table)

    def action_sort(self) -> None:
        self._best_first = not self._best_first
        if self._features:
            self._list(self._features)

    def action_figures(self) -> None:
        self._other_style = not self._other_style
        self.on_resize()
