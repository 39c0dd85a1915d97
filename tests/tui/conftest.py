import asyncio
import inspect
import shutil
from contextlib import asynccontextmanager

import pytest
from textual.events import Paste

from pebls import workbench as wb
from pebls.tui.app import Workbench


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(
        test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters})
    )
    return True


class User:
    """Presses keys, waits for the work that they start, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def settle(self):
        """Wait until no work is running and the layout has stopped moving."""
        calm, before = 0, None
        while calm < 2:
            await self.pilot.pause(0.001)
            screen = self.app.screen
            now = screen, [(w.region, w.virtual_size) for w in screen.walk_children()]
            busy = any(not worker.is_finished for worker in self.app.workers)
            calm, before = 0 if busy or now != before else calm + 1, now

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def fill(self, **values):
        for name, value in values.items():
            self.find(f"#field-{name}").value = value
        await self.settle()

    async def click(self, text):
        """Click the last place where `text` shows."""
        y, row = [(y, row) for y, row in enumerate(self.lines) if text in row][-1]
        await self.pilot.click(offset=(row.index(text), y))
        await self.settle()

    async def until(self, text):
        for _ in range(1000):
            if text in self.text:
                return
            await self.pilot.pause(0.02)
        pytest.fail(f"{text!r} never showed in\n{self.text}")

    def find(self, selector):
        return self.app.screen.query_one(selector)

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def words(self):
        """The screen's text with each run of spaces made one."""
        return " ".join(self.text.split())


@pytest.fixture
def opened(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    # Pilot waits after each key for the whole process to fall idle; `settle` waits exactly.
    monkeypatch.setattr("textual.app.wait_for_idle", lambda *_: asyncio.sleep(0))

    @asynccontextmanager
    async def opening(store, model=None, size=(80, 24)):
        app = Workbench(store, model and wb.load_model(store, model))
        app.animation_level = "none"
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.settle()
            yield user

    return opening


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    store = wb.open_store(tmp_path_factory.mktemp("tui") / "pebls.db")
    few = store.path.with_name("chains.csv")
    few.write_text("\n".join(wb.example_path("proteins").read_text().splitlines()[:7]))
    wb.import_files(store, few, name="proteins")
    for name in ("promoters", "tax"):
        wb.import_example(store, name)
    for name in ("promoters", "proteins", "tax"):
        wb.train(store, name)
    wb.evaluate(wb.load_model(store, "promoters"))
    return store.path


@pytest.fixture
def store(examples, tmp_path):
    return wb.open_store(shutil.copy(examples, tmp_path), wait=0)


@pytest.fixture
def empty_store(tmp_path):
    return wb.open_store(tmp_path / "new.db", wait=0)
