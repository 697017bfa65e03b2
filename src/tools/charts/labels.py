"""Names and numbers as a reader should see them."""

import re
import textwrap
import unicodedata

_UNITS = {"pct": "%"} | {unit.lower(): unit for unit in ("kg", "km", "cm", "mm", "kWh", "USD", "EUR", "GBP", "INR")}


def humanise(name: str) -> str:
    """A column's name as a label.

    >>> humanise("total_fare"), humanise("unitPrice"), humanise("GDP (US$)"), humanise("count_star()"), humanise("pH")
    ('Total fare', 'Unit price', 'GDP (US$)', 'Count', 'pH')
    >>> humanise("weight_kg"), humanise("price_per_kg")
    ('Weight (kg)', 'Price per kg')
    """
    if name == "count_star()":
        return "Count"
    words = re.sub(r"(?<=[a-z]{2})[A-Z](?=[a-z])", lambda found: " " + found[0].lower(), name).replace("_", " ").split()
    if len(words) > 1 and words[-1].lower() in _UNITS and words[-2].lower() not in ("per", "in", "of", "to"):
        words[-1] = f"({_UNITS[words[-1].lower()]})"
    elif len(words) > 1 and words[-1].lower() in ("c", "f") and words[-2].lower().startswith("temp"):
        words[-1] = f"(°{words[-1].upper()})"
    if words and words[0].islower():
        words[0] = words[0].capitalize()
    return " ".join(words) or name


def mid_sentence(label: str) -> str:
    """
    >>> mid_sentence("Total fare"), mid_sentence("GDP")
    ('total fare', 'GDP')
    """
    return label[:1].lower() + label[1:] if label.partition("(")[0][1:].islower() else label


def breadth(text: str) -> int:
    """The longest line's width in Latin letters. An East Asian character takes two."""
    return max(sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) for line in text.split("\n"))


def shorten(text: str, limit: int) -> str:
    """One printable line. The middle is cut, because long labels often differ only at their ends.

    >>> shorten("Department of Roads, northern office", 21)
    'Department of… office'
    """
    text = " ".join("".join(c if unicodedata.category(c) not in ("Cc", "Cs") else " " for c in text[:500]).split())
    if breadth(text) <= limit:
        return text
    keep = (limit - 1) * len(text) // breadth(text)
    tail = max(1, round(keep / 3))
    return f"{text[: keep - tail]}…{text[-tail:]}"


def wrap(text: str, limit: int, lines: int = 2) -> str:
    text = shorten(text, limit * lines - (lines - 1) * 8)
    return "\n".join(textwrap.wrap(text, max(1, limit * len(text) // max(1, breadth(text)))))


def figure(value: float, digits: int = 4) -> str:
    """A number, briefly.

    >>> figure(1140), figure(0.123456), figure(25.0), figure(1_234_567), figure(-2.5e9)
    ('1,140', '0.1235', '25', '1.235M', '-2.5B')
    """
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < size * 1000:
            return f"{value / size:.{digits}g}{suffix}"
    if 1000 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value + 0:.{digits}g}"
