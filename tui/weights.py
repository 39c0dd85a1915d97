"""The Weights tab: which features separate the classes, and which exemplars mislead."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.geometry import Size

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.grid import Grid
from pebls.tui.listing import exemplar_table
from pebls.tui.pane import ModelPane, OpenExemplar
from pebls.tui.panel import Panel
from pebls.tui.words import MUTED, figure, fitted, line, lines, plain

_COARSE = (1, 1.5, 2, 3, 5, 10)
_FINE = (1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7, 10, 20, 50)


def histogram(counts: dict[float, int], room: Size) -> Content:
    """Weights crowd near 1, so the bins widen as they go. Each holds its upper edge."""
    edges = _FINE if room.height >= len(_FINE) else _COARSE
    names = ["1", *(f"{low:g}-{high:g}" for low, high in pairwise(edges)), f"> {edges[-1]:g}"]
    totals = [0] * (bisect_left(edges, max(counts)) + 1)
    for weight, count in counts.items():
        totals[bisect_left(edges, weight)] += count
    most, indent = max(totals), max(map(len, names))
    digits = len(f"{most:,}")
    return lines(
        *(
            line(
                (name.ljust(indent), MUTED),
                f" {total:>{digits},} ",
                paint.bar(total / most, room.width - indent - digits - 2, "$primary"),
            )
            for name, total in zip(names, totals, strict=False)
        )
    )


def profile(features: Sequence[wb.FeatureSummary], room: Size) -> Content:
    """A column for each position. Where they outnumber the cells, a column shows its best."""
    top = figure(max(feature.information for feature in features), 2)
    margin = len(top) + 1
    per_column = -(-len(features) // (room.width - margin))
    groups = [features[f : f + per_column] for f in range(0, len(features), per_column)]
    step, height = min(8, (room.width - margin) // len(groups)), max(2, room.height - 2)
    chart = paint.columns([max(f.information for f in group) for group in groups], height, step)
    scale = [top, *[""] * (height - 2), "0"]
    ruler = paint.ruler([group[0].feature for group in groups], step)
    best = [
        line((f"  {feature.feature}", "bold $hue-orange"), f" {figure(feature.information, 2)}")
        for feature in _best_first(features)[: max(1, min(8, (room.width - 15) // 10))]
    ]
    return lines(
        *(
            line((f"{mark:>{margin - 1}} ", MUTED), row)
            for mark, row in zip(scale, chart, strict=True)
        ),
        fitted(line(" " * (margin + max(0, step - 2) // 2), ruler), room.width),
        fitted(line(("Best positions:", MUTED), *best), room.width),
    )


def ranking(features: Sequence[wb.FeatureSummary], room: Size) -> Content:
    top = max(feature.information for feature in features) or 1
    indent = min(max(cell_len(feature.feature) for feature in features), room.width // 3)
    return lines(
        *(
            line(
                fitted(plain(feature.feature), indent),
                (f"  {feature.kind}", MUTED),
                f"{figure(feature.information):>10} ",
                paint.thin_bar(
                    feature.information / top,
                    max(1, room.width - indent - 20),
                    "$hue-orange" if feature.information >= top / 2 else "$primary",
                ),
            )
            for feature in _best_first(features)
        )
    )


def _best_first(features: Sequence[wb.FeatureSummary]) -> list[wb.FeatureSummary]:
    return sorted(features, key=lambda feature: -feature.information)


class Weights(ModelPane):
    HELP = (
        "Above: how much each feature tells about the class, as information gain in bits. Below:"
        " how the exemplars' weights are spread, and the heaviest of them. Weight 1 means never"
        " wrong in training; weight 2 means wrong half the time."
    )
    FIRST = "#least-reliable"

    def compose(self) -> ComposeResult:
        yield Panel("How much each feature separates the classes (bits)", id="profile")
        with Horizontal():
            yield Panel("Exemplars by weight", id="histogram")
            yield Grid(id="least-reliable", opens=True)

    def load(self) -> None:
        model = self.model
        self.query_one("#profile", Panel).say("Counting…")
        self.background.run(
            lambda _: (
                wb.feature_summaries(model),
                wb.weight_counts(model),
                wb.exemplars(model, sort="weight", descending=True),
            ),
            lambda found: self._show(*found),
        )

    def _show(
        self, features: list[wb.FeatureSummary], counts: dict[float, int], heaviest: wb.ExemplarList
    ) -> None:
        tabular = self.model.schema.shape is wb.Shape.TABLE
        panel = self.query_one("#profile", Panel)
        panel.set_class(tabular, "listed")
        panel.show(
            lambda room: (ranking if tabular else profile)(features, room),
            f"How much each {'feature' if tabular else 'position'} separates the classes (bits)",
            lambda: wb.Rows.of_objects(wb.FeatureSummary, features),
        )
        self.query_one("#histogram", Panel).show(
            lambda room: histogram(counts, room),
            export=lambda: wb.Rows.of(("weight", "exemplars"), list(counts.items())),
        )
        wrong = heaviest.head(sum(count for weight, count in counts.items() if weight > 1))
        off = self.model.settings.exemplar_weights == "off"
        empty = "Exemplar weights are off in this model." if off else "No exemplar was ever wrong."
        table = exemplar_table(self.model, wrong, empty, tight=self.app.size.width < 170)
        unnumbered = replace(table, columns=table.columns[1:], cells=lambda e: table.cells(e)[1:])
        self.query_one(Grid).show(unnumbered, f"Least reliable ({len(wrong):,} ever wrong)")

    @on(Grid.Opened)
    def _open(self, event: Grid.Opened) -> None:
        self.post_message(OpenExemplar(event.item.position))
