"""How a column's cells are shown, on a page and in a workbook. A style never changes a value."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from statistics import median
from typing import Any, Literal

from analyst.tools.catalog import Column
from analyst.tools.charts.labels import humanise
from analyst.tools.facts.names import is_label_number

_CURRENCIES = {
    "$": r"\$(?![A-Za-z{])|\busd\b|\bdollars?\b",
    "€": r"€|\beur(?:os?)?\b",
    "£": r"£|\bgbp\b|\bsterling\b|\bin pounds\b",
    "¥": r"¥|\bjpy\b|\byen\b",
    "₹": r"₹|\binr\b|\brupees?\b",
}
_MONEY = re.compile(
    r"\b(?:revenue|sales|price|cost|amount|fare|fee|charge|salary|salaries|wage|pay|paid|income|profit|spend|spent"
    r"|spending|budget|expense|balance|takings|turnover|tax|refund|payment|rent)s?\b"
)
_NOT_MONEY = re.compile(
    r"\b(?:count|number|n|units?(?! (?:price|cost))|quantity|qty|rank|rate|ratio|index|days|rows)\b"
)
_PERCENT = re.compile(r"%|\b(?:pct|percent|percentage)\b")
_SHARE = re.compile(r"\b(?:share|proportion|fraction)\b(?! price)")
_RATE = re.compile(r"\b(?:rate|margin|growth|ratio)\b")
_DATE_FORMAT = re.compile(r"\b(?:dd?([-/. ])m{1,4}\1yy(?:yy)?|mm?([-/.])dd?\2yy(?:yy)?)\b", re.I)
AS_MONEY, AS_PERCENT = r"(?:currency|money|dollars|euros|pounds)", r"(?:percent|%)"
_PRINTED_DATES = {"yyyy": "%Y", "mmm yyyy": "%b %Y", "yyyy-mm-dd hh:mm:ss": "%Y-%m-%d %H:%M:%S"}


@dataclass(frozen=True)
class Style:
    kind: Literal["text", "label", "number", "money", "percent", "fraction", "date"] = "text"
    """A label is a number that names something, such as a year. A fraction of 0.25 and a percent of 25 are both 25%."""
    places: int = 0
    currency: str = ""
    dates: str = "yyyy-mm-dd"

    @property
    def is_quantity(self) -> bool:
        return self.kind not in ("text", "label", "date")

    @property
    def number_format(self) -> str:
        """In a spreadsheet's notation."""
        digits = f"{'#,##0' if self.is_quantity else '0'}.{'0' * self.places}".rstrip(".")
        sign = f'"{self.currency}"' if self.currency else ""
        known = {"text": "General", "date": self.dates, "percent": f'{digits}"%"', "fraction": f"{digits}%"}
        return known.get(self.kind, sign + digits)

    def show(self, cell: Any) -> str:
        """
        >>> Style("money", 2, "£").show(-1234.565), Style("fraction", 1).show(0.256), Style().show(True)
        ('-£1,234.57', '25.6%', 'yes')
        """
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        if isinstance(cell, dt.date) and self.kind == "date":
            return cell.strftime(_PRINTED_DATES.get(self.dates, "%Y-%m-%d"))
        if not (is_number(cell) and self.is_quantity):
            return "" if cell is None else str(cell)
        with localcontext(rounding=ROUND_HALF_UP):
            number = Decimal(str(cell)) * (100 if self.kind == "fraction" else 1)
            digits = f"{abs(number):,.{self.places}f}" if self.places < 9 else f"{abs(number):.3g}"
        return f"{'-' * (number < 0)}{self.currency}{digits}{'%' * (self.kind in ('percent', 'fraction'))}"


def is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def currency_in(text: str) -> str:
    """The sign of the one currency that the text names, if it names only one."""
    found = [sign for sign, words in _CURRENCIES.items() if re.search(words, text, re.I)]
    return found[0] if len(found) == 1 else ""


def style_of(name: str, cells: Sequence[Any], request: str = "", currency: str = "") -> Style:
    """From a column's name and values, and what the request says of it. `currency` is that of the data's amounts.

    >>> style_of("net_revenue", [1200.5], currency="€").number_format, style_of("year", [2024]).number_format
    ('"€"#,##0.00', '0')
    >>> [style_of(name, [10248]).show(10248) for name in ("OrderID", "invoice_number", "flight", "flights")]
    ['10248', '10248', '10248', '10,248']
    """
    words, filled = humanise(name).lower(), [cell for cell in cells if cell is not None]
    if filled and all(isinstance(cell, dt.date) for cell in filled):
        asked = _DATE_FORMAT.search(request)
        return Style("date", dates=asked[0].lower() if asked else _date_format(words, filled))
    numbers = [Decimal(str(cell)) for cell in filled if is_number(cell)]
    if not numbers or len(numbers) * 2 < len(filled):
        return Style()
    places = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    whole = all(number == int(number) for number in numbers)
    if _PERCENT.search(words) or _SHARE.search(words) or _is_asked(words, AS_PERCENT, request):
        return _percentage(words, numbers, places)
    if _RATE.search(words) and re.search(AS_PERCENT, request, re.I) and all(abs(number) <= 1 for number in numbers):
        return _percentage(words, numbers, places)
    named = (_MONEY.search(words) and not _NOT_MONEY.search(words)) or currency_in(words)
    if whole and (words.split()[-1:] == ["year"] or is_label_number(Column(name=name, type="BIGINT"))):
        return Style("label")
    if named or _is_asked(words, AS_MONEY, request):
        return Style("money", max(2, _places(numbers, places, 2)) if places else 0, currency_in(words) or currency)
    if whole and all(1800 < number < 2100 for number in numbers):
        return Style("label")
    return Style("number", _places(numbers, places, 3))


def _places(numbers: list[Decimal], written: int, digits: int) -> int:
    """As many as the program rounded to. Where it did not round, enough to show `digits` of a typical value."""
    if written <= 4:
        return written
    typical = median([abs(number) for number in numbers if number] or [Decimal(1)])
    return min(written, max(2, digits - 1 - typical.adjusted()))


def _percentage(words: str, numbers: list[Decimal], places: int) -> Style:
    if any(abs(number) > 1 for number in numbers):
        return Style("percent", places if places <= 2 else 1)
    if _PERCENT.search(words) and (len(numbers) < 2 or not 0.995 < sum(numbers) < 1.005):
        return Style("number", _places(numbers, places, 3))  # Under "percent", 0.4 may be 0.4% or 40%.
    return Style("fraction", max(1, _places(numbers, places, 2) - 2))


def _is_asked(words: str, cue: str, request: str) -> bool:
    """Whether the column is in a list such as "tips and tolls as currency"."""
    others = r"(?:(?:,| and|, and) (?:(?!as\b)\w+ ?){1,3}){0,4}"
    name = re.escape(words.split()[-1]) if words.split() else "$^"
    return bool(re.search(rf"\b{name}{others} ?(?:columns? )?(?:formatted |shown )?as (?:an? )?{cue}", request, re.I))


def _date_format(words: str, dates: list[dt.date]) -> str:
    if any(isinstance(date, dt.datetime) and date.time() != dt.time() for date in dates):
        return "yyyy-mm-dd hh:mm:ss"
    if "year" in words and all((date.month, date.day) == (1, 1) for date in dates):
        return "yyyy"
    return "mmm yyyy" if "month" in words and all(date.day == 1 for date in dates) else "yyyy-mm-dd"
