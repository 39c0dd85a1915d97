"""The Evaluate tab: a model's runs, their confusion matrices, and the records behind each cell."""

from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.background import Background
from pebls.tui.grid import Cell, Column, Grid, Table
from pebls.tui.listing import Features, as_typed
from pebls.tui.pane import WIDE, ModelPane, TryRecord
from pebls.tui.panel import Panel
from pebls.tui.scores import method_of, score_facts
from pebls.tui.words import MUTED, figure, fitted, percent, plain, problem


def run_table(runs: list[wb.Run]) -> Table:
    def cells(run: wb.Run) -> list[Cell]:
        scores, when = run.scores, plain(f"{run.created_at[:16]} UTC", MUTED)
        accuracy = plain(percent(scores.accuracy), "bold")
        return [str(run.id), method_of(run), accuracy, f"{scores.total:,}", when]

    def rows() -> wb.Rows:
        names = "run", "model", "method", "source", "total", "correct", "accuracy", "created_at"
        return wb.Rows.of(names, [[run.summary()[name] for name in names] for run in runs])

    columns = [
        Column("Run", True),
        Column("Method"),
        Column("Accuracy", True),
        Column("Judged", True),
        Column("When"),
    ]
    return Table(columns, runs, cells, rows, "Not evaluated yet. Press e to see how well it does.")


def confusion_table(scores: wb.Scores, classes: tuple[str, ...], *, roomy: bool) -> Table:
    """A row for each true class, and a column for each predicted one."""
    labels = [each.label for each in scores.classes]
    width = max(len(f"{max(map(max, scores.confusion)):,}") + 2, 11 if roomy else 7)

    def cells(row: int) -> list[Cell]:
        own = scores.classes[row]
        counts = (
            paint.heat(
                f"{count:,}".center(width),
                count / (own.support or 1),
                "$hue-green" if column == row else "$hue-red",
            )
            for column, count in enumerate(scores.confusion[row])
        )
        rates = (f"{percent(rate):>7}" for rate in (own.recall, own.precision))
        return [paint.class_name(own.label, classes).pad_right(1), *counts, *rates]

    def rows() -> wb.Rows:
        found = [
            (actual, predicted, count)
            for actual, counts in zip(labels, scores.confusion, strict=True)
            for predicted, count in zip(labels, counts, strict=True)
        ]
        return wb.Rows.of(("actual", "predicted", "count"), found)

    names = (paint.class_name(label, classes) for label in labels)
    titles = (fitted(name, min(name.cell_length, width - 1)) for name in names)
    columns = [
        Column("", widest=24 if roomy else 10),
        *(Column(title.pad_left((width - title.cell_length) // 2)) for title in titles),
        Column(" Recall", True),
        Column(" Precision" if roomy else "Prec.", True),
    ]
    height = 3 if roomy and len(labels) <= 4 else 1
    return Table(columns, range(len(labels)), cells, rows, frozen=1, gap=0, row_height=height)


def judged_table(model: wb.Model, rows: wb.Rows, empty: str, *, tight: bool) -> Table:
    features = Features.of(model)

    def cells(row: Any) -> list[Cell]:
        record = dict(zip(rows.columns, row, strict=True))
        return [
            f"{record['id']}:{record['residue']}" if "residue" in record else record["id"],
            paint.class_name(record["actual"], model.classes),
            paint.class_name(record["predicted"], model.classes),
            percent(record["confidence"]),
            figure(record["distance"]),
            *features.cells(record["features"]),
        ]

    columns = [
        Column("Id", widest=14 if tight else 32, keep_end=True),
        Column("True", widest=14),
        Column("Said" if tight else "Predicted", widest=14),
        Column("Conf." if tight else "Confidence", True),
        Column("Dist." if tight else "Distance", True),
        *features.columns,
    ]
    return Table(columns, list(rows), cells, lambda: rows, empty, gap=features.gap(tight=tight))


class Evaluation(ModelPane):
    HELP = (
        "How well the model predicts records that took no part in its training. In the confusion"
        " matrix a row is a true class and a column a predicted one; open a cell for the records"
        " behind it, and a record to try it in the Predict tab."
    )
    FIRST = "#confusion"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "screen.evaluate", "Evaluate"),
        Binding("w", "errors", "All errors", id="evaluation.errors"),
    ]

    def __init__(self, model: wb.Model) -> None:
        super().__init__(model)
        self._reading = Background(self)
        self._names: tuple[str, ...] = ()

    def compose(self) -> ComposeResult:
        yield Grid(id="runs")
        with Horizontal(id="figures"):
            yield Panel("Scores", id="scores")
            yield Grid(id="confusion", opens=True, by_cell=True)
        yield Grid(id="judged", opens=True)

    def _grid(self, id: str) -> Grid:
        return self.query_one(f"#{id}", Grid)

    def load(self) -> None:
        model = self.model
        self.background.run(
            lambda _: wb.runs(model.store, model.name)[::-1], self._list, self._lost
        )

    def _lost(self, error: Exception) -> None:
        self.add_class("unevaluated")
        advice = f"✗ {problem(error)}. Press r to read the store again."
        self._grid("runs").show(Table(empty=advice), "Runs")
        self.stale = True

    def _list(self, runs: list[wb.Run]) -> None:
        self._grid("runs").show(run_table(runs), f"Runs ({len(runs):,})")
        entering = self.has_focus_within
        self.set_class(not runs, "unevaluated")
        if runs:
            self._show_run()
        if entering:
            self._grid("confusion" if runs else "runs").focus()

    @on(Grid.Moved, "#runs")
    def _show_run(self) -> None:
        run, size = self._grid("runs").item, self.app.size
        pairs = score_facts(run, self.model)
        self.query_one(Panel).show(
            lambda room: paint.facts(pairs, room.width),
            f"Scores of run {run.id}",
            lambda: wb.Rows.of_objects(wb.ClassScores, run.scores.classes),
        )
        roomy = size.width >= WIDE and size.height >= 40
        table = confusion_table(run.scores, self.model.classes, roomy=roomy)
        self._grid("confusion").show(table, "Confusion: true ↓, predicted →")
        wanted = len(table.items) * table.row_height + 4
        # A note may take two lines, and must not lie below the fold.
        facts = 2 + len(pairs) + sum(name == "note" for name, _ in pairs)
        least = max(facts, 8 + 2 * roomy)
        self.query_one("#figures").styles.height = max(least, min(wanted, size.height // 3))
        self.action_errors()

    def _read(self, title: str, **which: Any) -> None:
        model, run = self.model, self._grid("runs").item

        def show(rows: wb.Rows) -> None:
            table = judged_table(model, rows, "There are none.", tight=self.app.size.width < WIDE)
            self._names = rows.columns
            self._grid("judged").show(table, f"{title} ({len(table.items):,})")

        if run is not None:
            self._reading.run(lambda _: wb.run_predictions(model.store, run.id, **which), show)

    def action_errors(self) -> None:
        self._read("All errors", wrong=True)

    @on(Grid.Moved, "#confusion")
    def _read_cell(self) -> None:
        grid, classes = self._grid("confusion"), self._grid("runs").item.scores.classes
        actual = classes[grid.row].label
        if grid.column <= len(classes):
            said = classes[grid.column - 1].label
            self._read(f"True {actual}, predicted {said}", actual=actual, predicted=said)
        elif grid.column == len(classes) + 1:
            self._read(f"All that are truly {actual}", actual=actual)
        else:
            self._read(f"All predicted as {actual}", predicted=actual)

    @on(Grid.Opened, "#confusion")
    def _open_cell(self) -> None:
        self._read_cell()
        self._grid("judged").focus()

    @on(Grid.Opened, "#judged")
    def _try(self, event: Grid.Opened) -> None:
        text, centre = event.item[self._names.index("features")], paint.centre_of(self.model)
        if centre is None:
            self.post_message(TryRecord(as_typed(self.model.schema, text)))
        else:
            residue = centre + 1 - text[:centre].count(wb.PADDING)
            self.post_message(TryRecord(text.strip(wb.PADDING), residue))
