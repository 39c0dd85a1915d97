"""Draw docs/images/workbench.svg afresh, from the example data."""

import asyncio
import os
import tempfile
from pathlib import Path

from pebls import workbench as wb
from pebls.tui.app import Workbench
from pebls.tui.predict import Predict

TARGET = Path(__file__).parents[1] / "docs" / "images" / "workbench.svg"

# Not in the example data: it has the consensus -35 and -10 boxes, TTGACA and TATAAT.
TYPED = "GCAAATAATCAATGTTGACATTTCTGCCGTGATTCGGTATAATTGCGCACCATCAGT"


async def picture(store: wb.Store) -> str:
    app = Workbench(store, wb.load_model(store, "promoters"))
    async with app.run_test(size=(148, 40)) as pilot:
        await pilot.press("5")
        pane = app.screen.query_one(Predict)
        pane.fill(TYPED)
        await pilot.pause()
        await app.workers.wait_for_complete()
        await pilot.press("enter")
        await pilot.pause()
        if pane.answer is None:
            raise SystemExit("The workbench made no prediction, so no picture was drawn.")
        return app.export_screenshot(title="pebls tui promoters")


def main() -> None:
    for name in ("NO_COLOR", "TEXTUAL_THEME"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        store = wb.open_store(Path(folder) / "pebls.db")
        for example in wb.EXAMPLES:
            wb.import_example(store, example)
        wb.train(store, "promoters", k=5, vote="inverse")
        for example in ("proteins", "splice"):
            wb.train(store, example)
        svg = asyncio.run(picture(store))
    # Viewers other than browsers drop leading spaces without this.
    TARGET.write_text(svg.replace("<svg ", '<svg xml:space="preserve" ', 1), encoding="utf-8")


if __name__ == "__main__":
    main()
