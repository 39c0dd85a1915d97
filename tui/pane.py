"""What the tabs have in common, and what they ask of the screen around them."""

from dataclasses import dataclass

from textual.containers import Vertical
from textual.message import Message

from pebls import workbench as wb
from pebls.tui.background import Background

# From this many columns on, tables spell their titles out and show every column.
WIDE = 120


@dataclass
class ModelChanged(Message):
    """A model has learned or forgotten, and this is its new state."""

    model: wb.Model


@dataclass
class OpenExemplar(Message):
    position: int


@dataclass
class TryRecord(Message):
    """Put this text in the Predict tab, at `residue` if labels are per position."""

    text: str
    residue: int | None = None


class Pane(Vertical):
    """A tab. `HELP` explains it, and `FIRST` selects the widget that takes the focus."""

    FIRST = ".framed"

    def __init__(self) -> None:
        super().__init__()
        self.background = Background(self)
        self.stale = True

    def load(self) -> None:
        """Read what the pane shows. Called when it comes into view and is `stale`."""

    def enter(self) -> None:
        for widget in self.query(self.FIRST):
            if widget.focusable and widget.display:
                self.screen.set_focus(widget)
                return


class ModelPane(Pane):
    def __init__(self, model: wb.Model) -> None:
        super().__init__()
        self.model = model
