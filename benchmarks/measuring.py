"""Timing calls and processes, and printing tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("PEBLS_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
PEBLS = str(Path(sys.executable).with_name("pebls"))

# A child starts out with its parent's peak memory, so a small process has to be the parent.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
null = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=null)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def process(*words: object, runs: int = 1) -> Cost:
    """The wall time and peak memory of a whole process, at its quickest."""
    costs = []
    for _ in range(runs):
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)],
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, words))} failed: {done.stderr}")
        seconds, peak = map(float, done.stdout.split())
        costs.append(Cost(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)))
    return min(costs)


def command(*words: object, runs: int = 1) -> Cost:
    return process(PEBLS, *words, runs=runs)


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def quickest(call: Callable[[], object], budget: float = 1.5) -> float:
    """The best of as many calls as fit the budget in seconds: two at least."""
    times = [seconds_of(call), seconds_of(call)]
    while sum(times) < budget and len(times) < 30:
        times.append(seconds_of(call))
    return min(times)


def require(condition: object, claim: str) -> None:
    if not condition:
        raise SystemExit(f"WRONG ANSWERS: {claim}")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
