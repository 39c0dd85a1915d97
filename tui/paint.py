"""Letters, classes, bars and rulers as styled text."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from rich.cells import cell_len
from textual.content import Content, Span

from pebls import workbench as wb
from pebls.tui.themes import HUES
from pebls.tui.words import MUTED, fitted, line, lines, percent, plain, safe

CENTRE = "bold reverse"

_BASES = {"A": "green", "C": "blue", "G": "yellow", "TU": "red"}
_RESIDUES = {
    "AVILMC": "blue",
    "FWYH": "teal",
    "KR": "red",
    "DE": "purple",
    "STNQ": "green",
    "G": "orange",
    "P": "yellow",
}
_LETTER_STYLES: dict[str | None, dict[str, str]] = {
    alphabet: {letter: f"$hue-{hue}" for group, hue in groups.items() for letter in group}
    for alphabet, groups in (("dna", _BASES), ("protein", _RESIDUES))
}
_SHADES = " ░▒▓█"


def letter_style(letter: str, alphabet: str | None) -> str:
    known = _LETTER_STYLES.get(alphabet)
    return "$foreground" if known is None else known.get(letter, MUTED)


def letters(
    text: str, alphabet: str | None, *, centre: int | None = None, like: str = ""
) -> Content:
    """A coloured sequence. Letters that equal those of `like` fade, so differences stand out."""
    spans = [
        Span(i, i + 1, "$faint" if like[i : i + 1] == letter else letter_style(letter, alphabet))
        for i, letter in enumerate(text)
    ]
    if centre is not None and centre < len(text):
        spans[centre] = Span(centre, centre + 1, f"{letter_style(text[centre], alphabet)} {CENTRE}")
    return Content(safe(text), spans)


def class_style(label: str, classes: Sequence[str]) -> str:
    return f"$hue-{HUES[classes.index(label) % len(HUES)]}" if label in classes else MUTED


def class_name(label: str, classes: Sequence[str]) -> Content:
    return plain(label, f"bold {class_style(label, classes)}")


def centre_of(model: wb.Model) -> int | None:
    """Where a window's own residue is, if the model has windows."""
    return None if model.settings.window is None else model.settings.window // 2


def bar(share: float, width: int, style: str = "$accent") -> Content:
    """A horizontal bar, padded to `width`. Any share above 0 shows."""
    whole, part = divmod(math.ceil(min(share, 1) * width * 8 - 1e-9), 8)
    return plain(("█" * whole + " ▏▎▍▌▋▊▉"[part].strip()).ljust(width), style)


def thin_bar(share: float, width: int, style: str = "$accent") -> Content:
    """As `bar`, but slim, so that bars on neighbouring lines stay apart."""
    whole, part = divmod(math.ceil(min(share, 1) * width * 2 - 1e-9), 2)
    return plain(("━" * whole + "╸" * part).ljust(width), style)


def mix(counts: Sequence[int], width: int) -> Content:
    """One bar, parted among the classes. Neighbouring parts differ in pattern too."""
    edges = [round(width * edge / (sum(counts) or 1)) for edge in accumulate(counts, initial=0)]
    return line(
        *(
            ("━═┅"[c % 3] * (end - start), f"$hue-{HUES[c % len(HUES)]}")
            for c, (start, end) in enumerate(pairwise(edges))
        )
    )


def columns(heights: Sequence[float], rows: int, step: int, *, top: float = 0) -> list[Content]:
    """A column chart, top line first, with `step` cells a column. The tall columns are lit."""
    top = top or max(heights, default=0) or 1
    eighths = [math.ceil(height / top * rows * 8 - 1e-9) for height in heights]
    styles = ["$hue-orange" if height >= top / 2 else "$primary" for height in heights]
    gap = " " * (step > 1)
    return [
        Content.assemble(
            *(
                (" ▁▂▃▄▅▆▇█"[min(8, max(0, size - 8 * row))] * (step - len(gap)) + gap, style)
                for size, style in zip(eighths, styles, strict=True)
            )
        )
        for row in reversed(range(rows))
    ]


def ruler(names: Sequence[str], step: int = 1) -> Content:
    """Position names under columns of `step` cells: all if they fit, else the round ones."""
    widest = max(map(len, names), default=0)
    every = next((n for n in (1, 5, 10) if n * step > widest + (n > 1)), 10)
    consecutive = len(names) < 2 or int(names[1]) - int(names[0]) == 1
    text = ""
    for index, name in enumerate(names):
        due = (int(name) if consecutive else index) % every == 0 or index == 0
        start = index * step
        if due and (not text or start > len(text)) and start + len(name) <= len(names) * step + 1:
            text = text.ljust(start) + name
    return plain(text, MUTED)


def heat(text: str, share: float, hue: str = "$hue-orange") -> Content:
    """Text on a background that deepens with `share`."""
    return plain(text, f"$foreground on {hue} {round(4 + 56 * share)}%")


def shade(share: float, width: int, *, colour: bool) -> Content:
    """A heat-map cell with no room for its figure. Without colour, a pattern shows its depth."""
    if colour:
        return plain(" " * width, f"on $hue-orange {round(4 + 96 * share)}%")
    return plain(_SHADES[math.ceil(share * (len(_SHADES) - 1) - 1e-9)] * width)


def balance(counts: Mapping[str, int], classes: Sequence[str], width: int) -> Content:
    """A line for each class: its name, count, share and bar."""
    total, most = sum(counts.values()) or 1, max(counts.values(), default=1)
    name_width = min(max((cell_len(name) for name in counts), default=1), max(4, width // 3))
    count_width = len(f"{most:,}")
    room = max(1, width - name_width - count_width - 11)
    return lines(
        *(
            line(
                fitted(class_name(name, classes), name_width),
                f"  {count:>{count_width},} ",
                (f"{percent(count / total):>6}  ", MUTED),
                thin_bar(count / most, room, class_style(name, classes)),
            )
            for name, count in counts.items()
        )
    )


def facts(pairs: Sequence[tuple[str, str | Content]], width: int) -> Content:
    """Names and values in two aligned columns. A long value wraps under itself."""
    indent = max((cell_len(name) for name, _ in pairs), default=0) + 2
    return lines(
        *(
            line(fitted(plain("" if n else name, MUTED), indent), part)
            for name, value in pairs
            for n, part in enumerate(line(value).wrap(max(8, width - indent)))
        )
    )


def flow(pairs: Sequence[tuple[str, str | Content]], width: int) -> Content:
    """As `facts`, but as many pairs to a line as fit."""
    rows: list[Content] = []
    for pair in (line((f"{name} ", MUTED), value) for name, value in pairs):
        if rows and rows[-1].cell_length + 3 + pair.cell_length <= width:
            rows[-1] += line((" · ", "$faint"), pair)
        else:
            rows.append(pair)
    return lines(*rows)
