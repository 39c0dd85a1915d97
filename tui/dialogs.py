"""The forms that train, evaluate, teach, forget, delete and export."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from pebls import workbench as wb
from pebls.errors import Cancelled, SettingError
from pebls.settings import SETTINGS, Settings
from pebls.tui.form import REPLACE, Field, Form, Values, files_named
from pebls.tui.listing import name_of
from pebls.wording import counted
from pebls.workbench.overviews import Change, changes


def free_name(wanted: str, taken: Sequence[str]) -> str:
    names = (wanted if n == 1 else f"{wanted}-{n}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def naming_fields(datasets: Sequence[str], dataset: str, name: str) -> list[Field]:
    return [
        Field("dataset", "The records to learn from.", default=dataset, choices=datasets),
        Field("name", "What to call the model.", default=name),
        REPLACE,
    ]


class TrainForm(Form[wb.Model]):
    def __init__(self, store: wb.Store, naming: list[Field], like: wb.Model | None) -> None:
        given = asdict(like.settings if like else Settings())
        settings = [
            Field(
                s.name,
                s.help,
                s.kind,
                given[s.name],
                s.choices,
                blank="unset" if s.default is None else str(s.default),
            )
            for s in SETTINGS
        ]
        title = (
            f"Train a model, starting from the settings of {like.name}" if like else "Train a model"
        )
        super().__init__(title, "Train", [*naming, *settings])
        self.store = store

    def work(self, values: Values, progress: wb.Progress) -> wb.Model:
        given = {name: value for name, value in values.items() if value is not None}
        return wb.train(self.store, progress=progress, **given)


class EvaluateForm(Form[wb.Run]):
    def __init__(self, model: wb.Model) -> None:
        methods = "folds", "leave-one-out", "test file"
        how = "Folds and leave-one-out train afresh, so that no record helps to judge itself."
        fields = [
            Field("method", how, default="folds", choices=methods),
            Field("folds", "How many stratified folds.", int, blank="10"),
            Field("repeats", "Repeat the folds, shuffled afresh each time.", int, 1),
            Field("seed", "Seed of the folds.", int, 0),
            Field(
                "test_file",
                "Labelled records that the model has not seen. → completes the path.",
                Path,
                wide=True,
                option="test",
            ),
        ]
        super().__init__(f"Evaluate {model.name}", "Evaluate", fields)
        self.model = model

    def work(self, values: Values, progress: wb.Progress) -> wb.Run:
        if values["method"] == "leave-one-out" and values["test_file"]:
            raise SettingError("leave-one-out takes no test file; clear it, or change the method")
        if values["method"] == "test file" or values["test_file"]:
            return wb.evaluate(self.model, test=files_named(values["test_file"]), progress=progress)
        if values["method"] == "leave-one-out":
            return wb.evaluate(self.model, leave_one_out=True, progress=progress)
        plan = {
            name: values[name] for name in ("folds", "repeats", "seed") if values[name] is not None
        }
        return wb.evaluate(self.model, progress=progress, **plan)


class TeachForm(Form[tuple[wb.Learned, list[Change]]]):
    def __init__(self, model: wb.Model, records: wb.Records) -> None:
        known = ", ".join(model.classes[:12]) + (" and more" if len(model.classes) > 12 else "")
        help = f"One of {known}, or a new class."
        if model.schema.shape is wb.Shape.PER_POSITION:
            length = len((records.sequences or [""])[0])
            help = f"{length:,} letters, one for each residue: {known}, or ? where unknown."
        field = Field("true_label", help, default=records.labels[0], wide=True)
        about = "The record joins the stored model, and its counts and tables change."
        super().__init__(f"Teach {model.name}", "Teach", [field], about)
        # The form's label wins over one that was typed with the record.
        self.model, self.records = model, replace(records, labels=[None])

    def work(self, values: Values, progress: wb.Progress) -> tuple[wb.Learned, list[Change]]:
        if not (label := values["true_label"]):
            raise SettingError("the label is blank; type the record's true class")
        learned = wb.learn(self.model, self.records, as_label=label, progress=progress)
        return learned, changes(self.model, learned.model)


class ForgetForm(Form[wb.Model]):
    def __init__(self, model: wb.Model, exemplar: wb.Exemplar) -> None:
        about = (
            f"Exemplar {name_of(exemplar)}, of class {exemplar.label}, leaves model {model.name}"
            " for good, with its share of the counts. The dataset keeps its record."
        )
        super().__init__(f"Forget {name_of(exemplar)}?", "Forget", about=about)
        self.model, self.position = model, exemplar.position

    def work(self, values: Values, progress: wb.Progress) -> wb.Model:
        return wb.forget(self.model, [self.position], progress=progress)


class DeleteForm(Form[str]):
    def __init__(self, store: wb.Store, kind: Literal["model", "dataset"], name: str) -> None:
        fate = "Its evaluations go with it." if kind == "model" else "Its models stay."
        about = f"The {kind} {name} leaves the store for good. {fate}"
        super().__init__(f"Delete {kind} {name}?", "Delete", about=about)
        self.store, self.kind, self.doomed = store, kind, name

    def work(self, values: Values, progress: wb.Progress) -> str:
        wb.delete(self.store, self.kind, self.doomed)
        return self.doomed


class ExportForm(Form[str]):
    def __init__(self, store: wb.Store, name: str, rows: Callable[[], wb.Rows]) -> None:
        help = "Its ending gives the format: .csv, .tsv, .json or .jsonl."
        fields = [Field("file", help, Path, f"{name}.csv", wide=True), REPLACE]
        super().__init__(f"Export {name.replace('-', ' ')}", "Export", fields)
        self.store, self.rows = store, rows

    def work(self, values: Values, progress: wb.Progress) -> str:
        if not values["file"]:
            raise SettingError("no file is named; type its path")
        rows, path = self.rows(), os.path.expanduser(values["file"])  # noqa: PTH111

        batches = iter(rows.batches)

        def watched() -> Iterator[Sequence[Sequence[object]]]:
            written = 0
            for batch in batches:
                progress(f"Writing: {written:,} rows so far", 0, 0)
                written += len(batch)
                yield batch

        try:
            count = wb.Rows(rows.columns, watched()).save(
                path, replace=values["replace"], protect=[self.store.path]
            )
        finally:
            if isinstance(batches, Generator):  # A query holds a lock until it is closed.
                batches.close()
        return f"Wrote {counted(count, 'row')} to {path}."


class ExampleForm(Form[wb.Model]):
    """Imports an example and trains on it, with nothing to ask."""

    def __init__(self, store: wb.Store, example: str, taken: Sequence[str]) -> None:
        super().__init__(f"Example: {example}", "Open", about=wb.EXAMPLES[example])
        self.store, self.example, self.called = store, example, free_name(example, taken)

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_submit)

    def work(self, values: Values, progress: wb.Progress) -> wb.Model:
        wb.import_files(
            self.store, wb.example_path(self.example), name=self.called, progress=progress
        )
        try:
            return wb.train(self.store, self.called, progress=progress)
        except Cancelled:
            wb.delete(self.store, "dataset", self.called)
            raise
