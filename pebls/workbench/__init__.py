"""The use cases: the one door for the commands, the terminal workbench and Python programs.

The names are listed in `__init__.pyi`. Each loads on first use, so that `--help` needs no numpy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
