"""Colours as they are asked for, turned into hex."""

import difflib
import re

from PIL import ImageColor

from analyst.tools.charts.drawing import INK
from analyst.tools.errors import ToolError

# Softer than the CSS colours of these names, and still unmistakable.
PLAIN = {"blue": "#1a5ce6", "red": "#e61919", "green": "#169c2f", "orange": "#ff8c0a", "yellow": "#f5d000"}
PALETTE = (
    *("#1a5ce6", "#ff8c0a", "#169c2f", "#d6336c", "#7c4dcc", "#0fa3b1", "#8c5a3c", "#e0b400", "#475569", "#f083c3"),
    *("#8fb4f7", "#ffc680", "#8fd694", "#8f1d45", "#c3aaf0", "#8adbe3", "#cfa98f", "#7a8500", "#0b2f7a", "#0b5d3b"),
)
OTHER = "#b6bcc6"
_SCALES = {
    "viridis": ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"],
    "coolwarm": ["#2454c4", "#f7f7f7", "#c92a2a"],
}


def parse(text: str | None) -> list[str]:
    """A comma list of CSS colours.

    >>> parse("Light Blue, rgb(255, 0, 0), #0a0")
    ['#add8e6', '#ff0000', '#00aa00']
    """
    return [_one(part) for part in re.split(r",(?![^(]*\))", text or "") if part.strip()]


def _one(text: str) -> str:
    name = re.sub(r"[\s_-]|^tab:", "", text.strip().lower())
    try:
        return PLAIN.get(name) or "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(name))
    except ValueError:
        close = difflib.get_close_matches(name, ImageColor.colormap, 3)
        options = ", ".join(dict.fromkeys([*close, *PLAIN, "purple", "black", "grey"]))
        raise ToolError(
            f"The chart's colour {text.strip()!r} is unknown. Use a CSS name ({options}...) or hex, as in #1a5ce6."
        ) from None


def spread(asked: list[str], count: int) -> list[str]:
    """`count` colours that can be told apart: shades of a single asked one, else those asked and then the palette."""
    if len(asked) == 1 and count > 1:
        return [mix(asked[0], "#ffffff", 0.75 * place / (count - 0.5)) for place in range(count)]
    colors = asked + [color for color in PALETTE if color not in asked]
    return [colors[place % len(colors)] for place in range(count)]


def scale(text: str | None, *, diverging: bool) -> list[str]:
    """The evenly spaced stops of a heat map, from low to high."""
    name = (text or ("coolwarm" if diverging else "blue")).strip().lower()
    if name in _SCALES:
        return _SCALES[name]
    asked = parse(name[:-1] if name[:-1] in ImageColor.colormap and name.endswith("s") else name) or [PALETTE[0]]
    return asked if len(asked) > 1 else [mix(asked[0], "#ffffff", 0.94), asked[0]]


def along(stops: list[str], share: float) -> str:
    place = min(int(share * (len(stops) - 1)), len(stops) - 2)
    return mix(stops[place], stops[place + 1], share * (len(stops) - 1) - place)


def mix(first: str, second: str, share: float) -> str:
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def ink_on(color: str) -> str:
    """The text colour that reads best on it."""
    red, green, blue = bytes.fromhex(color[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 145 else "#ffffff"
