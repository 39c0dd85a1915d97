import subprocess
import sys

SEARCH = """
import sys
import numpy as np
from pebls.engine.search import choosing, searcher
from pebls.engine.training import train
from pebls.formats.arrays import from_python
from pebls.settings import Settings

points = np.random.default_rng(0).normal(size=(400, 3))
records = from_python(points, np.arange(400) % 2)
searcher.worth_compiling = lambda *_: True
for power, tree in ((2, False), (3, False), (2.5, True)):
    choosing.Chooser.choose = lambda self, *_: (self.tree if tree else None, 1.0)
    model = train(records, Settings(power=power))
    assert not model.classify(model.encode(records)).distance.any()
print("numba.np.arraymath" in sys.modules)
"""


def test_cached_loops_run_without_numba_setting_up_its_compiler():
    """This leans on the inside of numba's cache, so a new numba must be seen to pass it."""
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", SEARCH], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout == "False\n"
