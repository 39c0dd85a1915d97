"""The form that searches for good settings, and the ranking of what it tried."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import ClassVar, get_args

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Button, Footer, Static

from pebls import workbench as wb
from pebls.settings import SETTINGS, Goal, ScoreName
from pebls.tui.form import Field, Form, Values
from pebls.tui.grid import Cell, Column, Grid, Table
from pebls.tui.words import MUTED, figure, line, lines, percent, plain, setting_text
from pebls.wording import counted


class TuneForm(Form["wb.Tuned"]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "settle", "Keep the best so far", id="form.settle")
    ]

    def __init__(self, store: wb.Store, naming: list[Field]) -> None:
        fields = [
            Field(
                "score",
                "What the settings are judged by.",
                default=Goal().score,
                choices=get_args(ScoreName),
            ),
            Field(
                "seconds", "Stop searching after this long.", float, blank="no limit", option="time"
            ),
            Field("seed", "Seed of the folds.", int, 0),
        ]
        about = "Tries settings by cross-validation within the dataset, and stores the best model."
        super().__init__("Tune a model", "Tune", [*naming, *fields], about)
        self.store, self._settling = store, False

    def buttons(self) -> Iterator[Widget]:
        yield Button("Keep the best so far", "primary", id="settle", compact=True)
        yield from super().buttons()

    def work(self, values: Values, progress: wb.Progress) -> "wb.Tuned":
        def watched(stage: str, done: int, total: int) -> None:
            progress(stage, done, total)
            if self._settling:
                raise wb.StopTuning("The search was stopped before any result.")

        self._settling = False
        given = {name: value for name, value in values.items() if value is not None}
        return wb.tune(self.store, progress=watched, **given)

    @on(Button.Pressed, "#settle")
    def action_settle(self) -> None:
        self._settling = self.job.busy


class RankingScreen(Screen[None]):
    HELP = (
        "The settings that tuning tried, the winner first; what they share with it fades. Poor"
        " ones are dropped early, so they were judged on fewer records. A lower Brier score means"
        " truer confidences."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,enter", "dismiss", "Back", id="ranking.back")
    ]

    def __init__(self, model: wb.Model, trials: Sequence["wb.Trial"], score: str) -> None:
        super().__init__()
        self.model, self.trials, self.score = model, trials, score

    def compose(self) -> ComposeResult:
        title = line((" pebls  ", "bold $accent"), self.model.name, (" ▸ ", MUTED), "ranking")
        yield Static(title, id="title")
        caution = "The winner's score flatters it. Evaluate the model for an honest figure."
        again = line(("To train it again: ", MUTED), wb.train_line(self.model))
        yield Static(lines(plain(caution, "$warning"), again), id="winner")
        yield Grid(id="ranking")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        tried = [asdict(trial.settings) for trial in self.trials]
        varied = [s.name for s in SETTINGS if len({each[s.name] for each in tried}) > 1]

        def cells(row: int) -> list[Cell]:
            trial = self.trials[row]
            score = figure(trial.score) if self.score == "mcc" else percent(trial.score)
            settings = (
                plain(setting_text(tried[row][n]), MUTED * (row and tried[row][n] == tried[0][n]))
                for n in varied
            )
            lit = plain(score, "bold" if row else "bold $accent")
            return [str(row + 1), lit, figure(trial.brier), f"{trial.judged:,}", *settings]

        titles = "#", "MCC" if self.score == "mcc" else self.score.capitalize(), "Brier", "Judged"
        columns = [Column(title, True) for title in titles]
        table = Table(
            [*columns, *(Column(name.replace("_", " ")) for name in varied)],
            range(len(tried)),
            cells,
            lambda: wb.trial_table(self.trials, self.score),
            frozen=2,
        )
        self.query_one(Grid).show(table, f"Ranking ({counted(len(tried), 'trial')})")
