"""Declaring a command, and the options that many commands share.

A parameter of one of these types stands for a whole group of options:

    Session        --db, --quiet, --debug
    Output         --format, -o, --replace
    ImportOptions  every field of ReadOptions
    QueryOptions   those fields that apply to a trained model's input
    Changes        every model setting, as keywords
"""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, TypeVar

import typer

from pebls import workbench
from pebls.cli.output import Output
from pebls.cli.session import Session
from pebls.cli.terminal import printable
from pebls.errors import PeblsError
from pebls.read_options import ReadOptions
from pebls.settings import SETTINGS

F = TypeVar("F", bound=Callable[..., None])

ImportOptions = NewType("ImportOptions", ReadOptions)
QueryOptions = NewType("QueryOptions", ReadOptions)
Changes = NewType("Changes", dict[str, Any])

_COMMON = "Common options"
Db = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="The store; else $PEBLS_DB, else ./pebls.db.", rich_help_panel=_COMMON
    ),
]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A trained model.")]
Files = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE]...", help="- is standard input.")
]
Inline = Annotated[
    list[str] | None,
    typer.Option(
        "--record", metavar="TEXT", help="A sequence, values between commas, or name=value pairs."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, help="Threads; one a core if unset.", rich_help_panel=_COMMON
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_COMMON),
]
ON_CLUSTER = ("classify", "evaluate", "scan", "tune")
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite what is there already.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
AsLabel = Annotated[
    str | None,
    typer.Option("--as", metavar="LABEL", help="The label of records that come without one."),
]


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _option(name: str, kind: Any, default: Any, *flags: str, **details: Any) -> inspect.Parameter:
    return _parameter(name, Annotated[kind, typer.Option(*flags, **details)], default)


def _session_options() -> list[inspect.Parameter]:
    return [
        _parameter("db", Db, None),
        _option(
            "quiet",
            bool,
            False,
            "--quiet",
            "-q",
            help="No notes or progress.",
            rich_help_panel=_COMMON,
        ),
        _option(
            "debug",
            bool,
            False,
            "--debug",
            help="Show a traceback on error.",
            rich_help_panel=_COMMON,
        ),
    ]


def _output_options() -> list[inspect.Parameter]:
    formats = Literal["table", "tsv", "csv", "json", "jsonl"] | None
    return [
        _option(
            "format",
            formats,
            None,
            metavar="FORMAT",
            help="table, tsv, csv, json or jsonl. If unset: table on a terminal, tsv in a pipe.",
            rich_help_panel=_COMMON,
        ),
        _option(
            "output",
            Path | None,
            None,
            "--output",
            "-o",
            metavar="FILE",
            help="Write here, in the format of its ending.",
            rich_help_panel=_COMMON,
        ),
        _parameter("replace", Replace, False),
    ]


def _reading_options(queries_only: bool) -> list[inspect.Parameter]:
    options = []
    for field in (f for f in fields(ReadOptions) if f.metadata["queries"] or not queries_only):
        flag = "--" + field.name.replace("_", "-")
        kind: Any = {"bool": bool, "bool | None": bool | None}.get(str(field.type), str | None)
        flag += f"/--no-{flag[2:]}" if field.type == "bool | None" else ""
        details = {"help": field.metadata["help"], "metavar": field.metadata.get("metavar")}
        options.append(
            _option(
                f"read_{field.name}",
                kind,
                field.default,
                flag,
                rich_help_panel="Reading files",
                **details,
            )
        )
    return options


def _setting_options() -> list[inspect.Parameter]:
    options = []
    for s in SETTINGS:
        flags = [s.flag + (f"/--no-{s.flag[2:]}" if s.default is True else "")]
        flags += [f"-{s.flag}"] if len(s.name) == 1 else []
        details = {"help": s.help, "rich_help_panel": "Model settings"}
        if s.choices:
            details |= {"help": f"{s.help} One of: {', '.join(s.choices)}.", "metavar": "NAME"}
        options.append(_option(f"set_{s.name}", s.annotation, s.default, *flags, **details))
    return options


def _prefixed(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}


_GROUPS: dict[Any, Callable[[], list[inspect.Parameter]]] = {
    Session: _session_options,
    Output: _output_options,
    ImportOptions: lambda: _reading_options(queries_only=False),
    QueryOptions: lambda: _reading_options(queries_only=True),
    Changes: _setting_options,
}


@dataclass(frozen=True)
class Command:
    name: str
    panel: str
    examples: tuple[str, ...]
    function: Callable[..., None]
    searches: bool

    def add_to(self, app: typer.Typer, *, with_options: bool) -> None:
        def callback(**values: Any) -> None:
            self._call(values)

        parameters = self._parameters() if with_options else []
        callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        callback.__annotations__ = {p.name: p.annotation for p in parameters}
        epilog = "\n\n".join(f"Example: pebls {example}" for example in self.examples)
        app.command(
            self.name, help=inspect.getdoc(self.function), epilog=epilog, rich_help_panel=self.panel
        )(callback)

    def _parameters(self) -> list[inspect.Parameter]:
        declared = inspect.signature(self.function).parameters.values()
        own = [
            _parameter(p.name, p.annotation, p.default)
            for p in declared
            if p.annotation not in _GROUPS
        ]
        shared = [
            option
            for p in list(declared)[::-1]
            if p.annotation in _GROUPS
            for option in _GROUPS[p.annotation]()
        ]
        extra = [_parameter("context", typer.Context, inspect.Parameter.empty)]
        extra += [_parameter("jobs", Jobs, None)] if self.searches else []
        extra += [_parameter("scheduler", Scheduler, None)] if self.name in ON_CLUSTER else []
        return list({p.name: p for p in [*own, *shared, *extra]}.values())

    def _call(self, values: dict[str, Any]) -> None:
        with ExitStack() as stack:
            session = stack.enter_context(
                Session(values.get("db") or values["context"].obj, quiet=values.get("quiet", False))
            )
            if values.get("jobs"):
                stack.enter_context(workbench.threads(values["jobs"]))
            if values.get("scheduler"):
                stack.enter_context(workbench.cluster(values["scheduler"]))
            makers: dict[Any, Callable[[], Any]] = {
                Session: lambda: session,
                Output: lambda: stack.enter_context(
                    Output(
                        session,
                        values["format"],
                        values["output"],
                        replace=values["replace"],
                        inputs=_inputs(values),
                    )
                ),
                ImportOptions: lambda: ReadOptions(**_prefixed(values, "read_")),
                QueryOptions: lambda: ReadOptions(**_prefixed(values, "read_")),
                Changes: lambda: _prefixed(values, "set_"),
            }
            declared = inspect.signature(self.function).parameters.values()
            self.function(
                **{
                    p.name: makers[p.annotation]() if p.annotation in makers else values[p.name]
                    for p in declared
                }
            )


def _inputs(values: dict[str, Any]) -> list[Path]:
    """The files that the command reads, which its output must never replace."""
    named = [*(values.get("files") or ()), *(values.get("test") or ())]
    named += [values.get("genome"), values.get("read_labels"), values.get("set_feature_weights")]
    return [Path("/dev/stdin" if name == "-" else name) for name in named if name]


COMMANDS: list[Command] = []


def command(
    panel: str, *examples: str, name: str | None = None, searches: bool = False
) -> Callable[[F], F]:
    """Make a function a command under this heading. One that `searches` takes --jobs."""

    def register(function: F) -> F:
        COMMANDS.append(Command(name or function.__name__, panel, examples, function, searches))
        return function

    return register


def source_of(
    model: "workbench.Model", files: list[str] | None, inline: list[str] | None
) -> "workbench.Source":
    if bool(files) == bool(inline):
        raise typer.BadParameter("give FILE (- for standard input) or --record, but not both.")
    return files or workbench.parse_record(model, *inline or ())


def confirm(question: str, *, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise PeblsError(f"{question} Nobody is there to ask, so pass --yes to confirm")
    if not yes:
        typer.confirm(printable(question), abort=True, err=True)
