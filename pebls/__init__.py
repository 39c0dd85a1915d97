"""Nearest-neighbour learning on symbolic data. The public API is that of `pebls.workbench`."""

from importlib import import_module
from typing import TYPE_CHECKING

from pebls.version import __version__ as __version__

if TYPE_CHECKING:
    from pebls.workbench import *  # noqa: F403
    from pebls.workbench.estimator import PeblsClassifier as PeblsClassifier
else:

    def __getattr__(name: str) -> object:
        if name == "PeblsClassifier":  # kept out of __all__, as scikit-learn is optional
            return import_module("pebls.workbench.estimator").PeblsClassifier
        workbench = import_module("pebls.workbench")
        if name != "__all__" and name not in workbench.__all__:
            raise AttributeError(f"module 'pebls' has no attribute {name!r}")
        return getattr(workbench, name)

    def __dir__() -> list[str]:
        return import_module("pebls.workbench").__all__
