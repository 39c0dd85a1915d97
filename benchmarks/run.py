"""Run the benchmarks and print Markdown tables. Run nothing else meanwhile.

    python benchmarks/run.py [SUITE[:PART]]...

PEBLS_DATA names the folder of public datasets; docs/speed.md says what it holds.
"""

import contextlib
import logging
import os
import platform
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from measuring import DATA

HERE = Path(__file__).absolute().parent
SUITES = {
    "search": "search",
    "variants": "search",
    "threads": "search",
    "weights": "search",
    "processes": "processes",
    "streaming": "processes",
    "growth": "growth",
    "shapes": "growth",
    "breadth": "breadth",
    "reading": "breadth",
    "screens": None,
    "genome": None,
}
"""The module that holds each suite. None marks a script of its own, which needs a fresh process."""


def main(asked: list[str]) -> None:
    if not DATA.is_dir():
        raise SystemExit(f"{DATA} is not there; point PEBLS_DATA at the public datasets")
    if unknown := {each.partition(":")[0] for each in asked} - SUITES.keys():
        raise SystemExit(f"no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    for name in ("PYTHONDONTWRITEBYTECODE", "PEBLS_DB"):
        os.environ.pop(name, None)
    os.environ["PEBLS_DATA"] = str(DATA)
    logging.getLogger("pebls").setLevel(logging.ERROR)
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "numba", "faiss-cpu", "scikit-learn")
    )
    print(f"Python {platform.python_version()}, {libraries}; {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for suite, _, part in (each.partition(":") for each in asked or SUITES):
            if module := SUITES[suite]:
                getattr(import_module(module), suite)(part)
            else:
                print(flush=True)
                subprocess.run([sys.executable, HERE / f"{suite}.py", *part.split()], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
