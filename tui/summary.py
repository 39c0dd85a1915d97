"""The first tab: a model or a dataset at a glance, or the way in to an empty store."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.widgets import Static

from pebls import workbench as wb
from pebls.settings import SETTINGS
from pebls.tui import paint
from pebls.tui.grid import Column, Grid, Table
from pebls.tui.listing import exemplar_table, record_table
from pebls.tui.pane import ModelPane, OpenExemplar, Pane
from pebls.tui.panel import Panel
from pebls.tui.scores import method_of, score_facts
from pebls.tui.words import MUTED, line, lines, percent, plain, setting_text
from pebls.wording import counted

_MOST_CLASSES = 200


def actions(*links: tuple[str, str, str]) -> Static:
    """A row of (key, words, action) that can be clicked."""
    parts = (
        line((f" {key} ", "bold $accent on $panel"), (f" {words} ", "on $surface")).stylize(
            Style.from_meta({"@click": action if "." in action else f"screen.{action}"})
        )
        for key, words, action in links
    )
    row = Static(Content(" ").join(parts), classes="actions")
    row.auto_links = False
    return row


def shape_of(schema: wb.Schema) -> str:
    kind = "DNA" if schema.alphabet is wb.Alphabet.DNA else schema.alphabet
    if schema.shape is wb.Shape.SEQUENCE:
        return f"{kind} sequences of {counted(schema.length or 0, 'letter')}"
    if schema.shape is wb.Shape.PER_POSITION:
        return f"{kind} sequences, a label a letter"
    numeric = sum(feature.numeric for feature in schema.features)
    kinds = (len(schema.features) - numeric, "nominal"), (numeric, "numeric")
    return " and ".join(f"{count:,} {name}" for count, name in kinds if count) + " features"


def show_balance(panel: Panel, counts: dict[str, int], classes: Sequence[str]) -> None:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    shown = dict(ranked[:_MOST_CLASSES])
    of = f"{len(shown)} commonest of " * (len(shown) < len(ranked))
    panel.show(
        lambda room: paint.balance(shown, classes, room.width),
        f"Classes ({of}{len(ranked):,})",
        lambda: wb.Rows.of(("label", "count"), ranked),
    )


class ModelSummary(ModelPane):
    HELP = "A model at a glance. Settings that differ from classic PEBLS are lit, and come first."
    FIRST = "#about-model"

    def compose(self) -> ComposeResult:
        with Container(id="glance"):
            yield Panel(id="about-model")
            yield Panel("Classes", id="classes")
            yield Panel("Latest evaluation", id="latest")
            yield Panel("Settings", id="settings")
        yield Grid(id="sample", opens=True)
        yield actions(
            ("e", "Evaluate", "evaluate"),
            ("t", "Train", "train"),
            ("u", "Tune", "tune"),
            ("R", "Ranking", "ranking") if self.model.tuned_for else ("i", "Import", "import"),
        )

    def load(self) -> None:
        model = self.model
        pairs = [
            ("exemplars", f"{model.exemplar_count:,}, from dataset {model.dataset}"),
            ("shape", shape_of(model.schema)),
        ]
        about = self.query_one("#about-model", Panel)
        title = f"Model {model.name}" + f", tuned for {model.tuned_for}" * bool(model.tuned_for)
        about.show(lambda room: paint.facts(pairs, room.width), title)
        show_balance(self.query_one("#classes", Panel), model.class_counts, model.classes)
        settings = list(asdict(model.settings).items())
        self.query_one("#settings", Panel).show(
            self._settings, export=lambda: wb.Rows.of(("setting", "value"), settings)
        )
        self.background.run(
            lambda _: (wb.runs(model.store, model.name), wb.exemplars(model).head(100)), self._show
        )

    def _settings(self, room: Size) -> Content:
        values = asdict(self.model.settings)
        pairs: list[tuple[str, str | Content]] = []
        for setting in sorted(SETTINGS, key=lambda s: values[s.name] == s.default):
            value = values[setting.name]
            lit = "" if value == setting.default else "bold $accent"
            pairs.append((setting.name.replace("_", " "), plain(setting_text(value), lit)))
        return self._laid_out(pairs, room)

    def _show(self, found: tuple[list[wb.Run], wb.ExemplarList]) -> None:
        (runs, first), panel = found, self.query_one("#latest", Panel)
        table = exemplar_table(self.model, first, "", tight=False)
        self.query_one(Grid).show(table, f"First {counted(len(first), 'exemplar')}")
        self.set_class(not runs, "unevaluated")
        if not runs:
            panel.say("Not evaluated yet. Press e to see how well it predicts.")
            return
        pairs = [("method", plain(method_of(runs[-1]))), *score_facts(runs[-1], self.model)]
        panel.show(lambda room: self._laid_out([*pairs, *self._recalls(runs[-1], room)], room))

    def _recalls(self, run: wb.Run, room: Size) -> Iterator[tuple[str, Content]]:
        """The share of each class that was found, where there is room for it."""
        for each in run.scores.classes if self.screen.has_class("wide", "tall") else ():
            style = paint.class_style(each.label, self.model.classes)
            bar = paint.thin_bar(each.recall or 0, max(1, room.width - 32), style)
            yield f"recall of {each.label[:12]}", line(f"{percent(each.recall):<7}", bar)

    def _laid_out(self, pairs: Sequence[tuple[str, str | Content]], room: Size) -> Content:
        listed = self.screen.has_class("wide", "tall") and not self.has_class("unevaluated")
        return (paint.facts if listed else paint.flow)(pairs, room.width)

    @on(Grid.Opened)
    def _open(self, event: Grid.Opened) -> None:
        self.post_message(OpenExemplar(event.item.position))


class DatasetSummary(Pane):
    HELP = "A dataset as it was imported. Train a model on it to browse, explain and predict."
    FIRST = "#records"

    def __init__(self, store: wb.Store, dataset: wb.DatasetInfo) -> None:
        super().__init__()
        self.store, self.dataset = store, dataset

    def compose(self) -> ComposeResult:
        yield Panel(f"Dataset {self.dataset.name}", id="about-dataset")
        yield Panel("Classes", id="classes")
        yield Grid(id="records")
        yield actions(("t", "Train", "train"), ("u", "Tune", "tune"), ("i", "Import", "import"))

    def load(self) -> None:
        def read(_: wb.Progress) -> tuple[wb.Records, dict[str, int]]:
            records = wb.load_dataset(self.store, self.dataset.name)
            return records, wb.class_balance(records)

        self.query_one(Grid).show(Table(empty="Reading…"), "Records")
        self.background.run(read, lambda found: self._show(*found))

    def _show(self, records: wb.Records, counts: dict[str, int]) -> None:
        classes = sorted(counts.keys() - {wb.MISSING})
        pairs = [
            ("records", f"{len(records):,}"),
            ("shape", shape_of(records.schema)),
            ("source", f"{self.dataset.source}, on {self.dataset.created_at[:10]}"),
        ]
        self.query_one("#about-dataset", Panel).show(lambda room: paint.facts(pairs, room.width))
        show_balance(self.query_one("#classes", Panel), counts, classes)
        self.query_one(Grid).show(record_table(records, classes), f"Records ({len(records):,})")


class Welcome(Pane):
    HELP = "The store is empty. Open an example, or press i to import a file of your own."
    FIRST = "#examples"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("i", "screen.import", "Import")]

    def compose(self) -> ComposeResult:
        yield Static(
            lines(
                paint.letters("TTGACA·················TATAAT", "dna"),
                "",
                line(("Nearest-neighbour learning on symbolic data", "bold")),
                line(("A model remembers its examples, and answers with the nearest.", MUTED)),
            ),
            id="greeting",
        )
        yield Grid(id="examples", opens=True)
        yield actions(("i", "Import a file of your own", "import"), ("?", "Help", "app.help"))

    def load(self) -> None:
        table = Table(
            [Column("Example"), Column("What it holds", widest=self.app.size.width - 14)],
            list(wb.EXAMPLES.items()),
            lambda example: [plain(example[0], "bold $accent"), example[1]],
            gap=1,
        )
        self.query_one(Grid).show(table, "This store is empty: pick an example and press Enter")

    @on(Grid.Opened)
    async def _open(self, event: Grid.Opened) -> None:
        await self.run_action(f"screen.example({event.item[0]!r})")


class Waiting(Pane):
    """Stands in for a tab that has nothing to show yet."""

    HELP = "This tab shows a model. Pick one in the sidebar, or train one."

    def __init__(self, reason: str, *links: tuple[str, str, str]) -> None:
        super().__init__()
        self.reason, self.links = reason, links

    def compose(self) -> ComposeResult:
        yield Static(plain(self.reason, MUTED))
        yield actions(*self.links)
