"""A dialog that gathers values, runs a job on them with progress, and can cancel it."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Button, Footer, Input, Select, Static

from pebls import workbench as wb
from pebls.errors import Cancelled, InputError, SettingError
from pebls.tui import paint
from pebls.tui.background import Background
from pebls.tui.words import MUTED, line, plain, problem, safe

T = TypeVar("T")
Values = dict[str, Any]

PRINTABLE = r"[^\x00-\x1f\x7f-\x9f]*"
_FLAG = re.compile(r"(?<![^ (])--?([a-z-]+)(?![^ ,;)])")


@dataclass(frozen=True)
class Field:
    """One value. `kind` is str, int, float, bool or Path. Left blank, it is None.

    `option` is its name on the command line, where that differs.
    """

    name: str
    help: str
    kind: type = str
    default: Any = None
    choices: Sequence[str] = ()
    blank: str = ""
    wide: bool = False
    option: str = ""

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize() if len(self.name) > 1 else self.name

    def control(self) -> Widget:
        id = f"field-{self.name}"
        if self.kind is bool:
            unset = [(self.blank, None)] if self.default is None else []
            return Choice([*unset, ("yes", True), ("no", False)], self.default, id=id)
        if self.choices:
            unset = [(self.blank, None)] if self.default is None else []
            return Choice([*unset, *((name, name) for name in self.choices)], self.default, id=id)
        text = "" if self.default is None else safe(str(self.default))
        return Input(
            text.removesuffix(".0") if self.kind is float else text,
            self.blank,
            suggester=_Paths() if self.kind is Path else None,
            restrict=PRINTABLE,
            compact=True,
            id=id,
        )

    def read(self, control: Widget) -> Any:
        if isinstance(control, Select):
            return control.value
        if not isinstance(control, Input) or not (text := control.value.strip()):
            return None
        return number(text, self.kind, self.label) if self.kind in (int, float) else text


REPLACE = Field("replace", "Whether to overwrite one that already has this name.", bool, False)


def number(text: str, kind: type, label: str) -> Any:
    try:
        return kind(text)
    except ValueError:
        noun = "a whole number" if kind is int else "a number, such as 1.5"
        raise SettingError(f"{label} is {text!r}; use {noun}") from None


def files_named(text: str | None) -> list[Path]:
    """The files that a field names: one path, or several as a shell would read them."""
    if not text:
        raise InputError("no file is named; type its path")
    try:
        words = [text] if os.path.exists(os.path.expanduser(text)) else shlex.split(text)  # noqa: PTH110, PTH111
    except ValueError:
        words = [text]
    names = [os.path.expanduser(word) for word in words]  # noqa: PTH111 - Path's raises on ~nobody
    found = [
        match
        for name in names
        for match in ([name] if os.path.exists(name) else sorted(glob.glob(name)) or [name])  # noqa: PTH110, PTH207
    ]
    for name in found:
        # Standard input and other devices would fight the screen for the keyboard.
        if not os.path.isfile(name):  # noqa: PTH113
            raise InputError(f"{name}: is not a file; check the path")
    return [Path(name).absolute() if name == "-" else Path(name) for name in found]


class _Paths(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        typed = os.path.expanduser(value)  # noqa: PTH111
        matches = [match for match in glob.glob(glob.escape(typed) + "*") if match.isprintable()]  # noqa: PTH207
        if not matches:
            return None
        first = min(matches)
        return value + first[len(typed) :] + os.sep * Path(first).is_dir()


class Choice(Select[Any], inherit_bindings=False):
    """A drop-down list that leaves the arrow keys free to move between fields."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,space", "show_overlay", "Choose")]

    def __init__(self, options: Sequence[tuple[str, Any]], value: Any, *, id: str) -> None:
        shown = [(plain(name), each) for name, each in options]
        super().__init__(shown, value=value, allow_blank=False, compact=True, id=id)


class _Fields(VerticalScroll, can_focus=False, inherit_bindings=False):
    pass


class Form(ModalScreen[T | None]):
    """Closes with the job's result. After an error or a cancel it stays, with its values."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit", "Go ahead", id="form.start"),
        Binding("escape", "cancel", "Cancel", id="form.cancel"),
        Binding("down", "app.focus_next", "Next field", key_display="↓ tab", id="form.next"),
        Binding("up", "app.focus_previous", "Previous field", show=False, id="form.previous"),
    ]
    AUTO_FOCUS = "Input, #cancel"

    def __init__(self, title: str, verb: str, fields: Sequence[Field] = (), about: str = ""):
        super().__init__()
        self.heading, self.verb, self.fields, self.about = title, verb, fields, about
        self.job = Background(self)
        self._stopping = False
        self._ticks = 0

    def work(self, values: Values, progress: wb.Progress) -> T:
        """The job. It runs on a thread, and must not touch the screen."""
        raise NotImplementedError

    def extras(self) -> Iterator[Widget]:
        """Widgets to go under the fields."""
        return iter(())

    def buttons(self) -> Iterator[Widget]:
        yield Button(self.verb, "primary", id="start", compact=True)
        yield Button("Cancel", id="cancel", compact=True)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = plain(self.heading)
            if self.about:
                yield Static(plain(self.about), id="about")
            with _Fields(id="fields", classes="" if self.fields else "hidden"):
                for field in self.fields:
                    with Horizontal(classes="field across" if field.wide else "field"):
                        yield Static(plain(field.label), classes="label")
                        yield field.control()
            yield from self.extras()
            yield Static(id="status")
            with Horizontal(classes="buttons"):
                yield from self.buttons()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._show_progress)

    def values(self) -> Values:
        return {f.name: f.read(self.query_one(f"#field-{f.name}")) for f in self.fields}

    def reworded(self, advice: str) -> str:
        """The workbench's advice, naming this form's fields in place of a command's options."""
        labels = {f.option or f.name.replace("_", "-"): f.label for f in self.fields}
        return _FLAG.sub(lambda flag: labels.get(flag[1], flag[0]), advice)

    def say(self, text: str, style: str = MUTED) -> None:
        self.query_one("#status", Static).update(plain(text, style))

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for field in self.fields:
            if event.widget.id == f"field-{field.name}" and not self.job.busy:
                self.say(field.help)

    @on(Input.Submitted)
    @on(Button.Pressed, "#start")
    def action_submit(self) -> None:
        if self.job.busy:
            return
        try:
            values = self.values()
        except SettingError as error:
            self._failed(error)
            return
        self._stopping = False
        self.add_class("running")
        self.job.run(lambda progress: self.work(values, progress), self._done, self._failed)
        self._show_progress()

    @on(Button.Pressed, "#cancel")
    def action_cancel(self) -> None:
        if self.job.busy:
            self._stopping = True
            self.job.cancel()
        else:
            self.dismiss(None)

    def _done(self, result: T) -> None:
        self.dismiss(result)

    def _failed(self, error: Exception) -> None:
        self.remove_class("running")
        if isinstance(error, Cancelled):
            self.say("Cancelled. Nothing was changed.", "bold $warning")
        else:
            self.say(f"✗ {self.reworded(problem(error))}", "bold $error")

    def _show_progress(self) -> None:
        if (status := self.job.status) is None:
            return
        (stage, done, total), self._ticks = status, self._ticks + 1
        shown = self.query_one("#status", Static)
        width = max(10, shown.size.width)
        if total:
            filled = round(width * min(1, done / total))
            track = line(("━" * filled, "$accent"), ("─" * (width - filled), "$faint"))
        else:
            before = self._ticks * 2 % (width - 8)
            pulse = paint.thin_bar(1, 8)
            track = line(("─" * before, "$faint"), pulse, ("─" * (width - 8 - before), "$faint"))
        words = "Stopping…" if self._stopping else f"{stage} {done / total:.0%}" if total else stage
        shown.update(line(words) + "\n" + track)
