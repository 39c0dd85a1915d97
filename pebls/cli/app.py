"""The `pebls` program: its commands, and the one place where errors become exit codes."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from pebls.cli.commands import COMMANDS, Db
from pebls.cli.terminal import printable
from pebls.errors import PeblsError
from pebls.version import __version__

MODULES = (
    "starting",
    "importing",
    "teaching",
    "tuning",
    "classifying",
    "scanning",
    "explaining",
    "evaluating",
    "browsing",
    "keeping",
)

HELP = """Nearest-neighbour learning on DNA, protein and other symbolic data.

Start with `pebls demo`. `pebls COMMAND --help` shows an example of each command."""


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pebls {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    db: Db = None,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    context.obj = db


def build_app(words: Sequence[str] | None = None) -> typer.Typer:
    """The whole program, or one in which only the commands among `words` have their options.

    Setting up every option would take longer than a small job does.
    """
    for module in MODULES:
        import_module(f"pebls.cli.{module}")
    app = typer.Typer(
        name="pebls",
        help=HELP,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    complete = words is None or "_PEBLS_COMPLETE" in os.environ
    for module in MODULES:
        for entry in (entry for entry in COMMANDS if entry.function.__module__.endswith(module)):
            entry.add_to(app, with_options=complete or entry.name in (words or ()))
    return app


def _fail(message: str, code: int) -> int:
    print(f"pebls: {printable(message)}", file=sys.stderr)
    return code


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        code = build_app(words)(list(words) or ["--help"], "pebls", standalone_mode=False)
        sys.stdout.flush()
        return code or 0
    except PeblsError as error:
        if "--debug" in words:
            raise
        return _fail(str(error), 1)
    except typer.Abort:
        return _fail("stopped; nothing was changed", 1)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = " ".join(error.format_message().replace("Value error, ", "").split())
        return _fail(f"{message} See `{context.command_path if context else 'pebls'} --help`.", 2)
    except KeyboardInterrupt:
        return 130
    except SystemExit as leaving:
        if not isinstance(leaving.__context__, BrokenPipeError):
            raise
        return 0  # Typer takes a reader that has seen enough, such as `head`, for a failure
    except MemoryError:
        return _fail("out of memory; nothing was changed", 1)
    except OSError as error:
        if "--debug" in words:
            raise
        # Python flushes again at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno() if sys.__stdout__ else 1)
        if isinstance(error, BrokenPipeError):
            return 0
        return _fail(f"{error.filename or 'output'}: {error.strerror or error}", 1)


def main() -> NoReturn:
    # numpy would otherwise start a thread for each core, for matrix products that we never take.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # Ctrl-C during a commit surfaces in the pool, which would log a traceback on its way out.
    logging.getLogger("sqlalchemy").addHandler(logging.NullHandler())
    # Imports and rows make many objects and few cycles, so the collector need seldom look, and
    # not at all on the way out.
    gc.set_threshold(200_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
