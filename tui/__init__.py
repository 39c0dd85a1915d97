"""The terminal workbench."""

from pathlib import Path

LOCK_WAIT = 3
"""Seconds to wait for another program's lock before saying that the store is busy."""


def run(store_path: Path | None, model: str | None = None) -> None:
    """Open the workbench on a store, at the exemplars of `model` if one is named.

    An unknown model or a refused store raises its `PeblsError` before the screen opens.
    """
    from pebls import workbench as wb

    store = wb.open_store(store_path, wait=LOCK_WAIT)
    if model is None:
        wb.datasets(store)
    loaded = None if model is None else wb.load_model(store, model)

    from pebls.tui.app import Workbench

    app = Workbench(store, loaded)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
