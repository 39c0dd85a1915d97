"""The two themes, and the colours of letters and classes under any theme."""

from textual.color import Color
from textual.theme import Theme

# The greys are nearly neutral, so that terminals with 256 colours keep them grey.
DARK = Theme(
    name="pebls-dark",
    primary="#6cb6ff",
    secondary="#b79bf5",
    accent="#4fd6be",
    warning="#f2c063",
    error="#ff7b86",
    success="#8fd67a",
    foreground="#dfe1e5",
    background="#17191d",
    surface="#23262c",
    panel="#343842",
    variables={"footer-background": "#23262c"},
)
LIGHT = Theme(
    name="pebls-light",
    primary="#1a62c4",
    secondary="#7443c9",
    accent="#00796b",
    warning="#986200",
    error="#c62839",
    success="#27772c",
    foreground="#24272d",
    background="#fafaf9",
    surface="#ecebe8",
    panel="#d8d6d1",
    dark=False,
    variables={"footer-background": "#ecebe8"},
)

HUES = ("blue", "orange", "green", "purple", "red", "teal", "yellow", "pink")
_ON_DARK = ("#6cb6ff", "#ffa666", "#8fd67a", "#b79bf5", "#ff7b86", "#4fd6be", "#f2d272", "#f79bd3")
_ON_LIGHT = ("#1a62c4", "#b84f00", "#27772c", "#7443c9", "#c62839", "#00796b", "#8a6a00", "#b3297f")


def variables(theme: Theme) -> dict[str, str]:
    """The style variables that the workbench adds to a theme."""
    hues = zip(HUES, _ON_DARK if theme.dark else _ON_LIGHT, strict=True)
    ours = DARK if theme.dark else LIGHT
    source = theme if theme.foreground and theme.background and not theme.ansi else ours
    ink, paper = Color.parse(source.foreground or ""), Color.parse(source.background or "")
    return {f"hue-{name}": colour for name, colour in hues} | {
        "muted": paper.blend(ink, 0.62).hex,
        "faint": paper.blend(ink, 0.34).hex,
    }
