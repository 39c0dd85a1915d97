"""Many short cells as one array of bytes, so that numbers are read with no string for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pebls.engine.records import Floats

_WORTH_PACKING = 100


class Packed(Sequence[str]):
    """Cells of ASCII text, each padded with NULs. They become strings only if someone asks."""

    def __init__(self, cells: NDArray[np.bytes_]) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: Any) -> Any:
        cells = self.cells[which]
        return cells.decode() if isinstance(cells, bytes) else _decoded(cells)

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and bool((self.cells == text.encode()).any())

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    @cached_property
    def _texts(self) -> list[str]:
        return _decoded(self.cells)

    @cached_property
    def letters(self) -> NDArray[np.uint8]:
        """The bytes of each cell less the spaces around it, as (n_cells, size)."""
        cells = np.strings.strip(self.cells) if b" " in self.cells.tobytes() else self.cells
        return cells.view(np.uint8).reshape(len(cells), -1)

    def plain_numbers(self) -> Floats | None:
        """What `float` makes of cells that are numbers as JSON writes them, and NaN for cells
        that do not start as one. None if a cell starts as one and ends otherwise."""
        letters, first = self.letters, self.letters[:, 0]
        others = np.flatnonzero((first - ord("0") > 9) & (first != ord("-")))
        if (letters == ord(",")).any():
            return None
        text = np.empty((len(letters), letters.shape[1] + 1), np.uint8)
        text[:, :-1], text[:, -1] = letters + (letters == 0) * np.uint8(ord(" ")), ord(",")
        text[others, 0], text[others, 1:-1], text[-1, -1] = ord("0"), ord(" "), ord("]")
        try:
            numbers = np.fromiter(orjson.loads(b"[" + text.data), np.float64, len(text))
        except orjson.JSONDecodeError:
            return None
        numbers[(numbers == 0) & (first == ord("-"))] = -0.0  # "-0" came as an integer
        numbers[others] = np.nan
        return numbers


def _decoded(cells: NDArray[np.bytes_]) -> list[str]:
    return b"\n".join(cells.tolist()).decode().split("\n") if len(cells) else []


def cells_of(words: NDArray[np.uint64]) -> Sequence[str]:
    """The cells whose UTF-8 bytes, padded with NULs, are the rows of `words`."""
    cells = words.view(f"S{words[0].nbytes}").ravel()
    packs = len(cells) >= _WORTH_PACKING and words.view(np.uint8).max() < 128
    return Packed(cells) if packs else _decoded(cells)
