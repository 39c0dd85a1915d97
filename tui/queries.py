"""The SQL tab: read-only queries on the store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from textwrap import dedent
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from pebls import workbench as wb
from pebls.tui.grid import Column, Grid, Table
from pebls.tui.listing import plain_table
from pebls.tui.pane import Pane
from pebls.tui.panel import Box
from pebls.tui.words import problem
from pebls.wording import counted

MOST_ROWS = 100_000

_READY = {
    "Views and columns": wb.VIEWS_QUERY,
    "Models": """
        SELECT name, dataset, exemplar_count, k, power, metric, vote
        FROM models ORDER BY name""",
    "Best evaluations": """
        SELECT run, model, method, total, accuracy, baseline
        FROM evaluations ORDER BY accuracy DESC""",
    "Least reliable": """
        SELECT record_id, label, predictions, correct, weight
        FROM exemplar_weights WHERE model = {model}
        ORDER BY weight DESC LIMIT 100""",
    "Weights by class": """
        SELECT label, count(*) AS exemplars, avg(weight) AS mean_weight
        FROM exemplar_weights WHERE model = {model}
        GROUP BY label""",
    "Farthest values": """
        SELECT feature, value_a, value_b, distance
        FROM value_differences
        WHERE model = {model} AND value_a < value_b
        ORDER BY distance DESC LIMIT 100""",
    "Often wrong": """
        SELECT record_id, actual, count(*) AS errors
        FROM predictions
        WHERE model = {model} AND actual <> predicted
        GROUP BY 1, 2 ORDER BY errors DESC LIMIT 100""",
}


def ready_queries(model: str | None) -> list[tuple[str, str]]:
    quoted = "'" + (model or "").replace("'", "''") + "'"
    return [
        (name, dedent(query).strip().replace("{model}", quoted))
        for name, query in _READY.items()
        if model is not None or "{model}" not in query
    ]


class Queries(Pane):
    HELP = (
        "SQLite queries on the store, which they cannot change. Enter runs the query and Ctrl+J"
        f" starts a new line. The first {MOST_ROWS:,} rows are shown; an export holds them all."
    )
    FIRST = "#ready"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "type", "Edit query", id="sql.edit"),
        Binding("ctrl+g", "stop", "Stop", id="sql.stop", tooltip="Stop the running query"),
    ]

    def __init__(self, store: wb.Store, model: str | None) -> None:
        super().__init__()
        self.store, self.model_name = store, model

    def compose(self) -> ComposeResult:
        with Horizontal(id="asking"):
            yield Grid(id="ready", opens=True)
            yield Box("Query (Enter runs it)", "SELECT * FROM models", id="query")
        yield Grid(id="results")

    def load(self) -> None:
        ready, grid = ready_queries(self.model_name), self.query_one("#ready", Grid)
        table = Table([Column("Enter runs one")], ready, lambda query: query[:1])
        grid.show(table, "Ready queries", row=grid.row)
        if not self.query_one(Box).text:
            self._ask(ready[0][1])

    @on(Grid.Opened, "#ready")
    def _ready_chosen(self, event: Grid.Opened) -> None:
        self._ask(event.item[1])

    @on(Box.Submitted)
    def _submitted(self, event: Box.Submitted) -> None:
        self._run(event.text)

    def _ask(self, query: str) -> None:
        self.query_one(Box).load_text(query)
        self._run(query)

    def _run(self, query: str) -> None:
        def fetch(progress: wb.Progress) -> tuple[tuple[str, ...], list[Sequence[Any]]]:
            with wb.sql_stream(self.store, query, progress=progress) as rows:
                return rows.columns, list(islice(rows, MOST_ROWS + 1))

        self._results.border_title = "Results (running… Ctrl+G stops it)"
        self.background.run(
            fetch,
            lambda found: self._show(query, *found),
            lambda error: self._results.show(Table(empty=f"✗ {problem(error)}"), "No results"),
        )

    @property
    def _results(self) -> Grid:
        return self.query_one("#results", Grid)

    def _show(self, query: str, names: tuple[str, ...], rows: list[Sequence[Any]]) -> None:
        def everything() -> Iterator[Sequence[Sequence[Any]]]:
            with wb.sql_stream(self.store, query) as found:
                yield from found.batches

        table = plain_table(names, rows[:MOST_ROWS], "The query gave no rows.")
        title = f"Results ({counted(len(rows), 'row')})"
        if len(rows) > MOST_ROWS:
            table = replace(table, export=lambda: wb.Rows(names, everything()))
            title = f"Results (the first {MOST_ROWS:,} rows; an export has all)"
        self._results.show(table, title)

    def action_type(self) -> None:
        self.query_one(Box).focus().select_all()

    def action_stop(self) -> None:
        self.background.cancel()
