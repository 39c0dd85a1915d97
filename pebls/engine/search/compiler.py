"""How the inner loops are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "rules.py"]
_FINGERPRINT = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

# The loops allocate nothing, and counting references to their many arrays would halve their speed.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = numba.njit
_FunctionCache: Any = caching.FunctionCache

# Unsigned indices spare numba its test for negative ones.
index = np.uint64


def inner(function: F, **options: Any) -> F:
    """Compile a function that only other compiled functions call."""
    return cast(
        F, _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS, **options)(function)
    )


class _QuickCache(_FunctionCache):  # type: ignore[misc]
    """numba sets up its whole compiler before it reads its cache, which takes longer than most
    commands. These loops use none of its run-time library, so they load without."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: F) -> F:
    """Compile a function for Python to call, without the interpreter lock, and cache it."""
    # numba watches only the function's own file; this makes a change to any callee count too.
    function.__qualname__ += f"_{_FINGERPRINT:x}"
    compiled = _njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can hold a cache
        compiled._cache = _QuickCache(function)
    return cast(F, compiled)


@cache
def _announce() -> None:
    logging.getLogger("pebls").info(
        "Compiling a search loop for this processor; it is kept for next time."
    )


class _Announcer(event.Listener):
    def on_start(self, happening: Any) -> None:
        function: FunctionType = happening.data["dispatcher"].py_func
        if function.__module__.startswith("pebls."):
            _announce()

    def on_end(self, happening: Any) -> None:
        """Only the start is news."""


cast(Any, event).register("numba:compile", _Announcer())
