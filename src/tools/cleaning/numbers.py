"""Numbers as people write them: with signs, currencies, grouped digits, decimal commas, scale words and units.

A cell is digits between affixes, the text before and after them. Python works out what each pair of affixes means, and
the SQL has one branch for each.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from analyst.tools.catalog import Note
from analyst.tools.cleaning.readings import OPEN_MARK, Cells, Habits, Reading, escaped
from analyst.tools.sql.engine import quote_text

MAX_PLACES = 4
"""Numbers with more decimals than this are measurements, not money, and become DOUBLE."""
_MAX_DIGITS = 18

_GAPS = " \u00a0\u202f\u2009'’"
_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥￥₹₩₽₺₪₫₱₦฿]|Rs\.?|kr\.?|zł|Kč|元|円"
    r"|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|KRW|AED"
)
UNITS = (
    r"[%‰]|°[CF]?|[℃℉]|[kmµ]?g|lbs?|oz|tonnes|tons|[kcmµn]?m[²³23]?|mi|miles|ft|sq ?(?:mi|ft|km)|ha|acres|m[lL]"
    r"|km/h|m/s|mph|mpg|ms|secs?|seconds|mins?|minutes|hrs?|hours?|days?|weeks?|months?|years?|yrs?"
    r"|[kKMGT]B|[kMG]Wh?|[kMG]?Hz|hp|cc|kcal|pcs|units?|pts|points"
)
_SCALE_WORDS = {"thousand": 3, "lakh": 5, "million": 6, "mn": 6, "mln": 6, "mio": 6, "crore": 7, "billion": 9}
_SCALE_WORDS |= {"bn": 9, "trillion": 12, "tn": 12, "万": 4, "亿": 8}
_SCALE_LETTERS = {"k": 3, "m": 6, "b": 9}
_BEFORE = re.compile(rf"(?P<outer>[-+−–(]?)(?P<currency>{_CURRENCY})?(?P<inner>[-+−–(]?)")
_AFTER = re.compile(
    rf"(?P<early>\)?)(?P<scale>(?i:{'|'.join(_SCALE_WORDS)})|[kKmMbB])??"
    rf"(?P<unit>{_CURRENCY}|{UNITS}| ?[LlWVhst])?(?P<end>[-)]?)"
)
_CELL = re.compile(rf"(Rs\. ?|[^0-9]{{0,8}}?)([.,]?[0-9](?:[0-9.,{_GAPS}]*[0-9])?)([eE][-+]?[0-9]{{1,3}})?(.{{0,20}})")
ID_NAME = re.compile(
    r"(?:^|[^A-Za-z])(?i:id|(?:post|zip)?code|zip|sku|isbn|ref|version|ip)$"
    r"|[a-z](?:Id|ID|Code)$|[A-Z]{4}(?<!PA)(?:ID|CODE)$"
)
_PHONE_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:(?:tele)?phone|tel|fax)(?:[ _]?(?:number|no\.?))?$")
_OUTLINE_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:ver|release|firmware|section|chapter|clause|wbs)$")
_CHOICES = re.compile(r"[1-9][0-9]?(?:, ?[1-9][0-9]?)*")
_SAME_SHAPE = str.maketrans("23456789", "11111111")


def _whole(comma: bool) -> str:
    mark = r"\." if comma else ","
    indian = "" if comma else "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return rf"[1-9][0-9]{{0,2}}(?:(?:{mark}[0-9]{{3}})+|(?:[{_GAPS}][0-9]{{3}})+){indian}"


_DIGITS = {
    comma: re.compile(rf"([0-9]*|{_whole(comma)})(?:{',' if comma else '[.]'}([0-9]+))?") for comma in (False, True)
}


@dataclass(frozen=True)
class _Affixes:
    before: str
    after: str
    negative: bool
    power: int
    unit: str | None
    lettered: bool
    """Scaled by a letter with no currency beside it, so that it might be a seat or a grade."""


@dataclass(frozen=True)
class _Number:
    affixes: _Affixes
    whole: str
    fraction: str
    exponent: str
    grouped: bool


@lru_cache(maxsize=4096)
def _affixes(before: str, after: str) -> _Affixes | None:
    head = _BEFORE.fullmatch("".join(before.split()))
    tail = _AFTER.fullmatch("" if after == "." else "".join(after.split()))
    if not head or not tail or (head["outer"] and head["inner"]):
        return None
    sign, closing = head["outer"] + head["inner"], tail["early"] + tail["end"]
    if (sign == "(") != (closing == ")") or (sign and closing not in ("", ")")):
        return None
    currency, scale, unit = head["currency"], (tail["scale"] or "").lower(), tail["unit"]
    if currency and unit == "m":
        scale, unit = "m", None
    if unit and ((currency and not re.fullmatch(_CURRENCY, unit)) or (unit in "LlWVhst" and not after[0].isspace())):
        return None
    unit = unit or currency
    power = _SCALE_WORDS.get(scale) or _SCALE_LETTERS.get(scale, 0)
    negative = sign not in ("", "+") or closing == "-"
    return _Affixes(before, after, negative, power, unit, lettered=scale in _SCALE_LETTERS and not unit)


@lru_cache(maxsize=4096)
def _parse(cell: str, comma: bool) -> _Number | None:
    if not (parts := _CELL.fullmatch(cell)):
        return None
    affixes, digits = _affixes(parts[1], parts[4]), _DIGITS[comma].fullmatch(parts[2])
    if not affixes or not digits or (parts[3] and affixes.power):
        return None
    whole = digits[1] if digits[1].isdigit() else re.sub("[^0-9]", "", digits[1])
    return _Number(affixes, whole, digits[2] or "", parts[3] or "", grouped=whole != digits[1])


def amount(cell: str, comma: bool = False) -> Decimal | None:
    """One cell's value.

    >>> amount("($1,200.50)"), amount("1.207,04 €", comma=True), amount("33_10")
    (Decimal('-1200.50'), Decimal('1207.04'), None)
    """
    if not (number := _parse(cell, comma)):
        return None
    value = Decimal(f"{number.whole or 0}.{number.fraction}{number.exponent}").scaleb(number.affixes.power)
    return -value if number.affixes.negative else value


def is_number(cell: str) -> bool:
    return bool(_parse(cell, False) or _parse(cell, True))


def _shapes(cells: Cells) -> Counter[str]:
    """Only zeros matter to how a number is read, so that thousands of cells come down to a few."""
    shapes: Counter[str] = Counter()
    for cell, count in cells.counts.items():
        if len(cell) < 60:
            shapes[cell if cell.endswith(("m2", "m3")) else cell.translate(_SAME_SHAPE)] += count
    return shapes


def shows_decimal_comma(cells: Cells) -> bool | None:
    """What the cells that can be read only one way say, if they are a column of numbers."""
    if cells.stored_as_numbers or _choices(cells):
        return None
    shapes = _shapes(cells)
    point, comma = (sum(n for shape, n in shapes.items() if _parse(shape, way)) for way in (False, True))
    return None if point == comma or 2 * max(point, comma) < cells.counts.total() else comma > point


def _choices(cells: Cells) -> list[list[int]]:
    """The cells as lists of a survey's choices, such as "1,2" and "2,3,5", if that is what they look like."""
    if not all(map(_CHOICES.fullmatch, cells.counts)):
        return []
    lists = [list(map(int, cell.split(","))) for cell in cells.counts]
    later, firsts = {choice for each in lists for choice in each[1:]}, {each[0] for each in lists}
    rising = all(each == sorted(set(each)) for each in lists)
    # A later choice is someone else's first. Halves, as in 1,5 and 2,5 beside 5, are no sign of that.
    return lists if any(len(each) > 2 for each in lists) or (rising and later & firsts and later != {5}) else []


def read_choices(cells: Cells, habits: Habits) -> Reading | None:
    if not (lists := _choices(cells)):
        return None
    if any(len(each) > 2 for each in lists):
        return Reading(cells, "VARCHAR", cells.ref)
    if habits.decimal_comma or habits.semicolons or habits.options.decimal == ",":
        return None
    doubt = cells.doubt('cells like "1,2" were taken for lists of choices, not decimals, and kept as text')
    return Reading(cells, "VARCHAR", cells.ref, notes=(doubt,))


def read_numbers(cells: Cells, habits: Habits) -> Reading | None:
    shapes = _shapes(cells)
    comma, doubt = _choose_decimal_mark(cells, shapes, habits)
    parsed = [(number, count) for shape, count in shapes.items() if (number := _parse(shape, comma))]
    units = Counter[str | None]()
    for number, count in parsed:
        units[number.affixes.unit] += count
    unit = _choose_unit(units)
    letters_scale = any(number.affixes.lettered and number.fraction for number, _ in parsed)
    parsed = [
        (number, count)
        for number, count in parsed
        if _same_unit(number.affixes.unit, unit) and (letters_scale or not number.affixes.lettered)
    ]
    numbers = [number for number, _ in parsed]
    if 2 * sum(count for _, count in parsed) <= cells.counts.total() or _are_labels(cells, numbers):
        return None
    if any(name and re.fullmatch(_CURRENCY, name) and not _same_unit(name, unit) for name in units):
        return None

    pairs = Counter[_Affixes]()
    for number, count in parsed:
        pairs[number.affixes] += count
    type_, places = _choose_type(numbers)
    grouped = any(number.grouped for number in numbers)
    branches = (_branch(cells.ref, affixes, type_, places, comma, grouped) for affixes, _ in pairs.most_common())
    notes = (*_describe(cells, list(pairs), comma and any(n.fraction for n in numbers), grouped), *doubt)
    notes += tuple(Note(level="assumption", text=text, column=cells.name) for text in _unit_doubts(numbers, unit))
    # A possible code for a missing value is made a misfit, so that it joins the sample and is judged there.
    unseen = cells.sampled and not any(cell.startswith("-999") for cell in cells.counts)
    guard = f"WHEN starts_with({cells.ref}, '-999') THEN NULL " * unseen
    # Most cells of a long column are spelled as DuckDB prints them, which takes half the time of a pattern to check.
    cast = f"try_cast({cells.ref} AS {type_})"
    plain = cells.sampled and places is not None and not (comma or grouped or unit)
    quick = f"WHEN {cast}::VARCHAR = {cells.ref} AND {cells.ref} >= '0' THEN {cast} " * plain
    sql = f"CASE {quick}{guard}{' '.join(branches)} END"
    return Reading(cells, type_, sql, unit, notes, tolerant=not ID_NAME.search(cells.name))


def _choose_decimal_mark(cells: Cells, shapes: Counter[str], habits: Habits) -> tuple[bool, list[Note]]:
    if cells.stored_as_numbers:
        return False, []
    shown, given = bool(_choices(cells)) or shows_decimal_comma(cells), habits.options.decimal
    marks = {mark for shape in shapes if is_number(shape) for mark in ".," if mark in shape.rstrip(".")}
    if given and marks:
        comma = next(way for way in (shown, habits.decimal_comma, given == ",") if way is not None)
        text = f'the decimal mark cannot be "{given}", as was asked; read with "{".,"[comma]}"'
        return comma, [] if comma == (given == ",") else [cells.doubt(text, "warning")]
    if shown is not None:
        return shown, []
    if not marks or habits.decimal_comma is False:
        return False, []
    if habits.decimal_comma or habits.semicolons:
        comma = bool(habits.decimal_comma) or "," in marks
    elif marks == {"."} and (grouping := _point_groups_digits(shapes)) is not None:
        comma = grouping
    else:
        return False, []
    mark = "," if "," in marks else "."
    meaning = "a decimal mark" if comma == (mark == ",") else "a thousands separator"
    text = f'"{mark}" {OPEN_MARK}; read as {meaning}'
    return comma, [Note(level="assumption", text=text, column=cells.name)]


def _point_groups_digits(shapes: Counter[str]) -> bool | None:
    """Nobody writes 980 beside a decimal 1.250. Money seldom has three decimals, which is a doubt. None: no sign."""
    numbers = [number for shape in shapes if (number := _parse(shape, comma=False))]
    money = any(re.fullmatch(_CURRENCY, number.affixes.unit or "") for number in numbers)
    hundreds = any(len(number.whole) == 3 and not number.fraction for number in numbers)
    if hundreds and (money or any(number.fraction.endswith("0") for number in numbers)):
        return True
    return False if money else None


def _choose_unit(units: Counter[str | None]) -> str | None:
    """A currency sign is often on a few cells only. Any other unit has to be on most."""
    for unit, count in units.most_common():
        if unit and (re.fullmatch(_CURRENCY, unit) or 2 * count >= units.total()):
            return unit
    return None


def _same_unit(unit: str | None, wanted: str | None) -> bool:
    aliases = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}
    if unit is None or wanted is None:
        return unit is None
    one, other = (aliases.get(name) or re.sub("(?<=..)s$", "", name) for name in (unit, wanted))
    return one == other


def _unit_doubts(numbers: list[_Number], unit: str | None) -> Iterator[str]:
    if unit == "m" and any(number.affixes.after == "m" for number in numbers):
        yield '"m" after a number was read as a unit, not as millions'
    if unit == "%" and any(not n.affixes.unit and not n.whole.strip("0") and n.fraction.strip("0") for n in numbers):
        yield "fractions without a % sign stand among percentages, and were not multiplied by 100"


def _are_labels(cells: Cells, numbers: list[_Number]) -> bool:
    """Whether the digits name things, so that reading them as amounts would change them."""
    whole = [n for n in numbers if not n.fraction and not n.exponent]
    if any((len(n.whole) > 1 and n.whole[0] == "0") or len(n.whole) > _MAX_DIGITS for n in whole):
        return True
    if _PHONE_NAME.search(cells.name):
        return True
    if ID_NAME.search(cells.name) and any(n.fraction.strip("0") or n.exponent or n.affixes.after for n in numbers):
        return True
    if _OUTLINE_NAME.search(cells.name) and _has_tenth_part(numbers):
        return True
    # Programs write 1E+05 or 1.0E5, so that 1E5 among whole numbers is a code.
    exponents = [n.exponent for n in numbers if n.exponent]
    if exponents and all(re.match("E[0-9]", text) for text in exponents) and not any(n.fraction for n in numbers):
        return True
    plain = [n for n in whole if not n.grouped and not n.affixes.unit]
    return len(plain) == len(numbers) and (
        all(n.affixes.before == "(" for n in plain) or all(n.affixes.before == "+" and len(n.whole) > 9 for n in plain)
    )


def _has_tenth_part(numbers: list[_Number]) -> bool:
    """As in 1.9, 1.10, 1.11, where the part after the point counts on."""
    return {len(number.fraction) for number in numbers} >= {1, 2}


def _choose_type(numbers: list[_Number]) -> tuple[str, int | None]:
    needed = max(len(n.fraction.rstrip("0")) - n.affixes.power for n in numbers)
    places = max(0, min(MAX_PLACES, max(len(n.fraction) - n.affixes.power for n in numbers)))
    width = max(len(n.whole) + n.affixes.power for n in numbers)
    if needed > MAX_PLACES or width + places > _MAX_DIGITS or any(n.exponent for n in numbers):
        return "DOUBLE", None
    return (f"DECIMAL(18,{places})" if places else "BIGINT"), places


def _branch(ref: str, affixes: _Affixes, type_: str, places: int | None, comma: bool, grouped: bool) -> str:
    """The pattern admits only what the type holds exactly, because a cast would round the rest without a word."""
    point = "," if comma else r"\."
    whole = f"(?:0|[1-9][0-9]{{0,{_MAX_DIGITS - 1}}}{'|' + _whole(comma) if grouped else ''})"
    fraction = "[0-9]+" if places is None else f"[0-9]{{0,{places + affixes.power}}}0*"
    body = f"(?:{whole}|[0-9]*{point}{fraction}" + (f"|{whole}{point}{fraction})" if grouped else ")")
    if places is None and not affixes.power:
        body += "(?:[eE][-+]?[0-9]{1,3})?"
    digits = ref
    if affixes.before not in ("", "-") or affixes.after:
        digits = f"{ref}[{len(affixes.before) + 1}:{-len(affixes.after) - 1}]"
        digits = f"'-' || {digits}" if affixes.negative else digits
    if grouped:
        digits = f"translate({digits}, {quote_text(('.' if comma else ',') + _GAPS)}, '')"
    if comma:
        digits = f"replace({digits}, ',', '.')"
    if affixes.power:
        digits = f"{digits} || 'e{affixes.power}'"
    pattern = escaped(affixes.before) + body + escaped(affixes.after)
    has_digit = f" AND {ref} <> {quote_text(affixes.before + point[-1] + affixes.after)}"
    return f"WHEN regexp_full_match({ref}, {quote_text(pattern)}){has_digit} THEN try_cast({digits} AS {type_})"


def _describe(cells: Cells, pairs: list[_Affixes], comma: bool, grouped: bool) -> list[Note]:
    changes = {
        "unit removed": any(affixes.unit for affixes in pairs),
        "decimal commas": comma,
        "thousands separators removed": grouped,
        "(x) is negative": any("(" in affixes.before for affixes in pairs),
        "x- is negative": any(affixes.after.endswith("-") for affixes in pairs),
        "scale words multiplied out": any(affixes.power for affixes in pairs),
    }
    made = [change for change, was_made in changes.items() if was_made]
    return [cells.note(f"read as numbers ({', '.join(made)})")] if made else []
