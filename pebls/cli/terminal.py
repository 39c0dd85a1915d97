"""Text for people: safe to print, rounded to read, and lined up in columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SHORT_CELL, _LONG_CELL = 8, 100


def printable(text: str) -> str:
    """Control characters spelled out, so that data cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shown(value: Any) -> str:
    """A value for reading. A small number keeps its digits: 0.00004 is never 0.0000."""
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.3g}"
    return (
        "" if value is None else printable(value.hex() if isinstance(value, bytes) else str(value))
    )


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, width: int, *, right: bool = False) -> str:
    gap = " " * (width - width_of(text))
    return gap + text if right else text + gap


def _clipped(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def _aligned(
    cells: Sequence[str], widths: list[int], numeric: list[bool], screen: int | None
) -> str:
    """A last column of text is cut at the screen's edge, if that leaves enough of it to read."""
    line = "  ".join(
        padded(c, w, right=r) for c, w, r in zip(cells, widths, numeric, strict=True)
    ).rstrip()
    clip = screen and not numeric[-1] and sum(widths[:-1]) + 2 * len(widths) + _SHORT_CELL < screen
    return _clipped(line, screen or 0) if clip else line


def table_lines(
    columns: Sequence[str], batches: Iterable[Sequence[Sequence[Any]]], screen: int | None = None
) -> Iterator[str]:
    """Aligned columns, as batches arrive. Rich's tables need all rows first, and are slow.

    Rows too long for a `screen` of that width, such as whole proteins, stand as blocks instead.
    """
    heads = [printable(name) for name in columns]
    widths, blocks = list(map(width_of, heads)), False
    numeric: list[bool] = []
    for batch in filter(None, batches):
        texts = [[shown(value) for value in row] for row in batch]
        by_column = zip(widths, zip(*texts, strict=True), strict=True)
        widths = [max(width, *map(width_of, cells)) for width, cells in by_column]
        if not numeric:
            numeric = [
                any(isinstance(row[c], int | float) for row in batch[:50])
                for c in range(len(heads))
            ]
            blocks = screen is not None and max(widths) > max(_LONG_CELL, screen)
            texts = texts if blocks else [heads, ["─" * width for width in widths], *texts]
        if blocks:
            yield from _blocks(heads, texts, screen or 0)
        else:
            yield from (_aligned(cells, widths, numeric, screen) for cells in texts)
    if not numeric:
        yield "  ".join(heads)


def _blocks(heads: Sequence[str], rows: Sequence[Sequence[str]], screen: int) -> Iterator[str]:
    """Each row as name and value lines. Long values wrap in step, so sequences stay aligned."""
    margin = max(map(width_of, heads)) + 2
    step = max(20, screen - margin)
    for row in rows:
        for start in range(0, max(map(len, row)), step):
            for head, cell in zip(heads, row, strict=True):
                if len(cell) > start:
                    yield padded(head, margin) + cell[start : start + step]
        yield ""
