"""The import form, with a live preview of how the file's columns are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from textual import on
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, Select

from pebls import workbench as wb
from pebls.read_options import ReadOptions
from pebls.tui import paint
from pebls.tui.background import Background
from pebls.tui.form import REPLACE, Field, Form, Values, files_named
from pebls.tui.grid import Grid, Table
from pebls.tui.listing import record_table
from pebls.tui.panel import Panel
from pebls.tui.words import MUTED, line, plain, problem
from pebls.wording import counted

_PAUSE = 0.25
_WAITING = "Name a file, and how it is read shows here before anything is stored."


def _option_fields() -> list[Field]:
    return [
        Field(
            option.name,
            option.metadata["help"],
            bool if "bool" in str(option.type) else Path if _names_file(option.metadata) else str,
            option.default,
            blank="automatic",
        )
        for option in fields(ReadOptions)
    ]


def _names_file(metadata: Mapping[str, object]) -> bool:
    return metadata.get("metavar") == "FILE"


def _options(values: Values) -> ReadOptions:
    given = {option.name: values[option.name] for option in fields(ReadOptions)}
    for option in fields(ReadOptions):
        if _names_file(option.metadata) and given[option.name]:
            given[option.name] = str(files_named(given[option.name])[0])
    return ReadOptions(**given)


class ImportForm(Form[str]):
    """Closes with the new dataset's name."""

    def __init__(self, store: wb.Store) -> None:
        help = "CSV, TSV, xlsx, ARFF, C4.5 or FASTA; one or several. → completes a path."
        first = [
            Field("file", help, Path, wide=True),
            Field("name", "What to call the dataset.", blank="as the file"),
            REPLACE,
        ]
        super().__init__("Import a file", "Import", [*first, *_option_fields()])
        self.store = store
        self.previewing = Background(self)
        self._pause: Timer | None = None

    def extras(self) -> Iterator[Widget]:
        yield Panel("How it is read", id="reading")
        yield Grid(id="preview")

    def on_mount(self) -> None:
        self._unread(_WAITING)

    def work(self, values: Values, progress: wb.Progress) -> str:
        files = files_named(values["file"])
        name: str = values["name"] or files[0].name.lstrip(".").partition(".")[0]
        wb.import_files(
            self.store,
            files,
            name=name,
            options=_options(values),
            replace=values["replace"],
            progress=progress,
        )
        return name

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self, event: Input.Changed | Select.Changed) -> None:
        if event.control.id in ("field-name", "field-replace"):
            return
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE, self._preview)

    def _preview(self) -> None:
        values = self.values()
        if not values["file"]:
            self.previewing.drop()
            self._unread(_WAITING)
            return
        self.query_one(Panel).border_title = "How it is read (reading…)"
        self.previewing.run(
            lambda _: wb.preview_import(files_named(values["file"]), _options(values)),
            self._show,
            lambda error: self._unread(self.reworded(problem(error)), "$warning"),
        )

    def _unread(self, reason: str, style: str = MUTED) -> None:
        self.query_one(Panel).show(lambda _: plain(reason, style), "How it is read")
        self.query_one(Grid).show(Table(empty="Nothing is read yet."), "Records")

    def _show(self, read: wb.Imported) -> None:
        classes: Sequence[str] = sorted(read.classes)
        balance = line(
            *(
                line(paint.class_name(label, classes), f" ({count:,})  ")
                for label, count in list(read.classes.items())[:12]
            ),
            f"and {len(classes) - 12:,} more" * (len(classes) > 12),
        )
        pairs: list[tuple[str, str | Content]] = [
            *(("note", plain(self.reworded(note), "$warning")) for note in read.notes),
            ("classes", balance),
            *((topic, self.reworded(decision)) for topic, decision in read.decisions),
        ]
        self.query_one(Panel).show(lambda room: paint.facts(pairs, room.width), "How it is read")
        title = counted(len(read.records), "record")
        self.query_one(Grid).show(record_table(read.records, classes), title)
