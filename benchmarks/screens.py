"""Time the terminal workbench on a large model: launch, scrolling, sorting and filtering.

    PEBLS_DATA=folder python benchmarks/screens.py [STORE]

The model has the 787,999 windows of protein/pdb5287.csv, with exemplar weights on. It is trained
first, unless STORE already holds it. Each time runs from a key press to the finished frame.
"""

import asyncio
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import Cost
from textual.events import Key

from pebls import workbench as wb
from pebls.tui.app import Workbench
from pebls.tui.grid import Grid

MODEL = "pdb5287"
COLUMNS, LINES = 160, 48
PATIENCE = 60


def launch(store_path: Path, model_name: str, first_id: str) -> Cost:
    """From starting `pebls tui` on a terminal until it has written the first exemplar's id."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    command = [sys.executable, "-m", "pebls", "tui", model_name, "--db", str(store_path)]
    start, seen = time.perf_counter(), b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            while b"Exemplars (" not in seen or first_id.encode() not in seen:
                if process.poll() is not None or time.perf_counter() > start + PATIENCE:
                    raise RuntimeError(f"no exemplar was shown: {seen[-500:]!r}")
                if select.select([ours], [], [], 1)[0]:
                    seen += os.read(ours, 1 << 16)
            seconds, status = time.perf_counter() - start, Path(f"/proc/{process.pid}/status")
            peak = re.findall(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else ["nan"]
            return Cost(seconds, float(peak[0]) / 2**10)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


class Stopwatch:
    """Times keys on a running workbench, and keeps the longest time that it was unresponsive."""

    def __init__(self, app: Workbench) -> None:
        self.app, self.grid, self.longest_pause = app, app.screen.query_one(Grid), 0.0

    async def key(self, key: str, state: Callable[[], object]) -> float:
        """Press a key, wait for `state` to change, and draw the whole screen."""
        before, start = state(), time.perf_counter()
        self.app.post_message(Key(key, key if len(key) == 1 else None))
        while state() is before or state() == before:
            asleep = time.perf_counter()
            await asyncio.sleep(0.001)
            self.longest_pause = max(self.longest_pause, time.perf_counter() - asleep)
            if asleep > start + PATIENCE:
                raise RuntimeError(f"the key {key!r} changed nothing")
        self.app.screen._compositor.render_full_update().render_segments(self.app.console)
        taken = time.perf_counter() - start
        await asyncio.sleep(0.05)
        return taken

    async def move(self, key: str) -> float:
        return await self.key(key, lambda: self.grid.row)

    async def search(self, key: str) -> float:
        return await self.key(key, lambda: self.grid.table)


async def _interactions(model: wb.Model, motif: str) -> dict[str, float]:
    app = Workbench(model.store, model)
    async with app.run_test(size=(COLUMNS, LINES)) as pilot:
        await app.workers.wait_for_complete()
        await pilot.pause(0.3)
        watch = Stopwatch(app)
        pages = [await watch.move("pagedown") for _ in range(min(20, model.exemplar_count // 50))]
        jump = await watch.move("G")
        watch.longest_pause = 0
        sorts = [await watch.search(key) for key in "sssssS"]
        await pilot.press("slash")
        filters = [await watch.search(letter) for letter in motif]
    return {
        "scroll": median(pages),
        "slowest_scroll": max(pages),
        "jump_to_end": jump,
        "sort": max(sorts),
        "filter": max(filters),
        "longest_pause": watch.longest_pause,
    }


def measure(store_path: Path, model_name: str) -> dict[str, float]:
    """Seconds. `launch` and `scroll` (a page) are medians; `sort` and `filter` the slowest tried.

    `longest_pause` is the longest that the screen could not answer while sorting or filtering.
    """
    model = wb.load_model(wb.open_store(store_path), model_name)
    [first] = wb.exemplars(model)[:1]
    launches = [launch(store_path, model_name, first.id).seconds for _ in range(3)]
    motif = first.features.strip(wb.PADDING)[:3]
    return {"launch": median(launches), **asyncio.run(_interactions(model, motif))}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = wb.open_store(sys.argv[1] if len(sys.argv) > 1 else Path(folder) / "screens.db")
        if MODEL not in [model.name for model in wb.models(store)]:
            if "PEBLS_DATA" not in os.environ:
                sys.exit("Set PEBLS_DATA to the folder that holds protein/pdb5287.csv.")
            source = Path(os.environ["PEBLS_DATA"]) / "protein" / "pdb5287.csv"
            wb.import_files(store, source, name=MODEL)
            wb.train(store, MODEL, exemplar_weights="used-correct")
        for name, seconds in measure(store.path, MODEL).items():
            print(f"{name:15}{seconds * 1000:7.0f} ms")


if __name__ == "__main__":
    main()
