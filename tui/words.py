"""Values as text that is safe to draw, and figures that never round to a false zero."""

import math
import unicodedata

from textual.content import Content

from pebls.errors import PeblsError

MUTED = "$muted"

_PICTURES = {code: 0x2400 + code for code in range(32)} | {0x7F: 0x2421}
_ADVICE = {
    "choose another --name, or pass --replace": "choose another name, or set Replace to yes",
    "pass --replace to overwrite it": "choose another name, or set Replace to yes",
    "pass --write to allow it": "queries here only read",
    "`pebls sql` with no query lists": "the first ready query lists",
    ", or pass --format": "",
}


def safe(text: str) -> str:
    """The text with a visible stand-in for each character that would steer the terminal."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else " " if unicodedata.category(char) == "Zs" else "\ufffd"
        for char in text.translate(_PICTURES)
    )


def plain(text: str, style: str = "") -> Content:
    """Text that is never read as markup."""
    return Content.styled(safe(text), style) if style else Content(safe(text))


def line(*parts: str | Content | tuple[str, str]) -> Content:
    """Join texts, (text, style) pairs and finished content, none of them read as markup."""
    return Content("").join(
        plain(part) if isinstance(part, str) else plain(*part) if isinstance(part, tuple) else part
        for part in parts
    )


def lines(*parts: str | Content) -> Content:
    return Content("\n").join(map(line, parts))


def fitted(content: Content, width: int, *, right: bool = False) -> Content:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if content.cell_length > width:
        content = content.truncate(width, ellipsis=True)
    spare = width - content.cell_length
    return content.pad_left(spare) if right else content.pad_right(spare)


def tail(content: Content, width: int) -> Content:
    """Cut from the left to fit, for ids, which mostly differ at their ends."""
    if content.cell_length <= width:
        return content
    kept = content[-width:]
    while kept.cell_length >= width:
        kept = kept[1:]
    return line(("…", MUTED), kept)


def figure(number: float | None, digits: int = 3) -> str:
    """A number to `digits` significant digits, or whole if it is an int or large."""
    if number is None or math.isnan(number):
        return "-"
    if isinstance(number, int) or number == 0 or 10 ** (digits - 1) <= abs(number) < 1e9:
        return f"{round(number):,}"
    return f"{number:#.{digits}g}".removesuffix(".")


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:.1%}"


def setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else str(value).removesuffix(".0")[:200]


def problem(error: Exception) -> str:
    """An error's message, with advice about command-line flags put in this screen's terms."""
    if not isinstance(error, PeblsError):
        return safe(f"Unexpected {type(error).__name__}: {error}")
    message = str(error)
    for there, here in _ADVICE.items():
        message = message.replace(there, here)
    return safe(message)
