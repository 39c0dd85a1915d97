"""Print docs/commands.md, from the same declarations as `--help`."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

import typer

from pebls.cli.app import build_app
from pebls.read_options import ReadOptions

SHARED = ("Common options", "Model settings", "Reading files")
HEAD = """# Commands

`make docs` generates this page from the help, which `pebls COMMAND --help` also shows.

Results go to standard output; notes, progress and errors to standard error. The exit code is 0 for
success, 1 for bad data or a failed job, 2 for misuse and 130 after Ctrl-C.
"""


def _names(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    kind = parameter.type_descriptor.annotation
    value = parameter.metavar or "\\|".join(
        get_args(kind) if get_origin(kind) is Literal else ["VALUE"]
    )
    return f"`{flags}`" if parameter.is_flag else f"`{flags} {value}`"


def _table(parameters: Iterable[Any]) -> Iterator[str]:
    yield from ("", "| option | meaning | default |", "|---|---|---|")
    for parameter in parameters:
        default = "" if parameter.default is None or parameter.is_flag else f"`{parameter.default}`"
        meaning = (parameter.help or "").replace("|", "\\|")
        yield f"| {_names(parameter)} | {meaning} | {default} |"


def lines() -> Iterator[str]:
    yield HEAD.rstrip()
    shared: dict[str, dict[str, Any]] = {panel: {} for panel in SHARED}
    program: Any = typer.main.get_command(build_app())
    for name, command in program.commands.items():
        yield from ("", f"## {name}", "", command.help, "", "```sh")
        yield from (line.removeprefix("Example: ") for line in command.epilog.split("\n\n"))
        yield "```"
        if own := [p for p in command.params if p.rich_help_panel not in SHARED]:
            yield from _table(own)
        for parameter in (p for p in command.params if p.rich_help_panel in SHARED):
            shared[parameter.rich_help_panel][parameter.name] = parameter
        common = [f"`{p.opts[0]}`" for p in command.params if p.rich_help_panel == SHARED[0]]
        panels = [
            panel for panel in SHARED[1:] if any(p.rich_help_panel == panel for p in command.params)
        ]
        links = [f"[{panel.lower()}](#{panel.lower().replace(' ', '-')})" for panel in panels]
        yield from ("", f"Also: {', '.join([*links, *common])}.")
    for panel, parameters in shared.items():
        yield from ("", f"## {panel}", *_table(parameters.values()))
    fixed = [f"`--{f.name}`" for f in fields(ReadOptions) if not f.metadata["queries"]]
    yield from ("", f"Only `import` takes {', '.join(fixed)}: a model has those from its dataset.")


if __name__ == "__main__":
    print("\n".join(lines()))
