"""Dates and times in everyday spellings.

Python works out the spelling of each sampled cell, and the SQL has one branch for each spelling.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice

from analyst.tools.catalog import Note
from analyst.tools.cleaning.readings import OPEN_ORDER, Cells, Habits, Reading, escaped
from analyst.tools.sql.engine import quote_text

_MONTH_NAMES = (
    "january januar janvier janv enero ene gennaio gen janeiro januari jan",
    "february februar février févr febrero febbraio fevereiro fev februari feb",
    "march märz mär mrz mars marzo março maart mar",
    "april avril avr abril abr aprile apr",
    "may mai mayo maggio mag maio mei",
    "june juni juin junio giugno giu junho jun",
    "july juli juillet juil julio luglio lug julho jul",
    "august août agosto ago augustus aug",
    "september septembre septiembre settembre setembro set sept sep",
    "october oktober okt octobre octubre ottobre ott outubro out oct",
    "november novembre noviembre novembro nov",
    "december dezember dez décembre déc diciembre dic dicembre dezembro dec",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_WORD = r"(?P<b>[a-zäéûç]{3,10})\.?"
_DAY = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:(?P<Y>[0-9]{4})|'?(?P<y>[0-9]{2}))"
_TIME = (
    r"(?:(?:t|,? +(?:at +)?)(?P<H>[0-9]{1,2}):(?P<M>[0-9]{2})(?::(?P<S>[0-9]{2})(?:[.,](?P<f>[0-9]{1,9}))?)?"
    r"(?:\s?(?P<p>[ap]m))? ?(?:z|utc|gmt)?(?P<z>[-+][0-9]{2}(?::?[0-9]{2})?)?)?"
)
_SPELLINGS = tuple(
    re.compile(_WEEKDAY + day + _TIME)
    for day in (
        r"(?P<Y>[0-9]{4})(?P<mark>[-/.]|\. )(?P<m>[0-9]{1,2})(?P=mark)(?P<d>[0-9]{1,2})\.?",
        rf"(?P<one>[0-9]{{1,2}})(?P<mark>[-/.]|\. )(?P<two>[0-9]{{1,2}})(?P=mark){_YEAR}",
        rf"{_DAY}(?:[-/\s]*| of | de ){_WORD}(?:[-/,\s]*| de ){_YEAR}",
        rf"{_WORD}[-/\s]+{_DAY}[-/,\s]+{_YEAR}",
        rf"(?P<Y>[0-9]{{4}})[-/\s]{_WORD}[-/\s]{_DAY}",
        r"(?P<Y>[0-9]{4})[年년] ?(?P<m>[0-9]{1,2})[月월] ?(?P<d>[0-9]{1,2})[日일]",
    )
)
_COMPACT = re.compile(r"(?P<Y>(?:1[89]|20)[0-9]{2})(?P<m>[01][0-9])(?P<d>[0-3][0-9])")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?<!to[-_ ])(?:date(?:time)?|datum|dob)(?![a-z])|^day$)|[a-z](?<!To)Date\b")
_BIRTH_NAME = re.compile(r"(?i)birth|geburt|naissance|nacimiento|(?<![a-z])(?:born|d\.?o\.?b)(?![a-z])")
_ZONE = re.compile(r"(?i):[0-9]{2}[0-9.,]* ?(?:[ap]m ?)?(?:z$|utc$|gmt$|(?:utc|gmt)?([-+])([0-9]{2}):?([0-9]{2})?$)")
_SERIAL = re.compile(r"[2-5][0-9]{4}(?:\.[0-9]+)?")
_FIELD_PATTERNS = {"Y": "[0-9]{4}", "y": "[0-9]{2}", "f": "[0-9]{1,9}", "p": "[ap]m", "z": "[-+][0-9:]{2,5}"}
_ISO_DATE = "%Y-%m-%d"


@dataclass(frozen=True)
class _Spelling:
    pattern: str
    format: str
    month: tuple[str, int] | None
    """The month's name as written, which the SQL swaps for its number."""


def _match(cell: str) -> re.Match[str] | None:
    if not 6 <= len(cell) <= 50:
        return None
    lower = cell.lower()
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(lower):
            fields = match.groupdict()
            if fields.get("b") and fields["b"] not in _MONTHS:
                return None
            # 1.2.10 is a version and 10-2-12 a record of wins, draws and losses.
            if fields.get("one") and fields["y"] and fields["mark"] != "/" and len(match["one"] + match["two"]) < 4:
                return None
            return match
    return None


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|20|21)[0-9]{2}", cell))


def _day_month_pairs(cells: Cells) -> list[tuple[int, int]]:
    matches = (_match(cell) for cell in cells.counts)
    return [(int(match["one"]), int(match["two"])) for match in matches if match and "one" in match.re.groupindex]


def shows_day_first(cells: Cells) -> bool | None:
    """What the dates that can be read only one way say."""
    pairs = _day_month_pairs(cells)
    day, month = sum(two <= 12 < one for one, two in pairs), sum(one <= 12 < two for one, two in pairs)
    return None if day == month == 0 else day >= month


def utc_offsets(cells: Cells) -> set[int]:
    """In minutes."""
    if not any(map(is_date, islice(cells.counts, 5))):
        return set()
    zones = {found.groups("0") for found in map(_ZONE.search, cells.counts) if found}
    return {int(f"{sign}1") * (int(hours) * 60 + int(minutes)) for sign, hours, minutes in zones}


def read_dates(cells: Cells, habits: Habits) -> Reading | None:
    compact = _DATE_NAME.search(cells.name) and all(map(_COMPACT.fullmatch, cells.counts))
    match_cell = _COMPACT.fullmatch if compact else _match
    matches = [(match, count) for cell, count in cells.counts.items() if (match := match_cell(cell))]
    if 2 * sum(count for _, count in matches) <= cells.counts.total():
        return None
    found = [match.groupdict() for match, _ in matches]
    day_first, notes = _choose_order(cells, found, habits)
    spellings = Counter[_Spelling]()
    for match, count in matches:
        spellings[_spelling(match, day_first)] += count
    zone = habits.options.timezone
    timed = any(_has_time(fields) for fields in found) or bool(zone and any(map(_has_zone, spellings)))
    type_ = "TIMESTAMP" if timed else "DATE"
    local = habits.local_times and not zone
    born = bool(_BIRTH_NAME.search(cells.name))
    branches = (_branch(cells.ref, spelling, type_, zone, local, born) for spelling, _ in spellings.most_common())
    if any(fields.get("y") for fields in found):
        past = cells.doubt("two-digit years of birth read as the last hundred years", "warning")
        notes.append(past if born else cells.doubt("two-digit years read as 1969 to 2068"))
    if zone and any(map(_has_zone, spellings)):
        notes.append(cells.note(f"times converted to {zone}"))
    elif any((fields.get("z") or "").strip("+-0:") for fields in found):
        way = "read as printed, in local time, and not as UTC" if local else "converted to UTC, not read as printed"
        notes.append(cells.doubt(f"times with an offset were {way}; the option `timezone` chooses", "warning"))
    if not notes and not all(spelling.format.startswith(_ISO_DATE) for spelling in spellings):
        notes.append(cells.note("read as dates"))
    return Reading(cells, type_, f"CASE {' '.join(branches)} END", notes=tuple(notes), tolerant=not compact)


def read_serial_dates(cells: Cells, _: Habits) -> Reading | None:
    """Spreadsheets count days from 1899, and show the count when a cell loses its format."""
    if not _DATE_NAME.search(cells.name) or not all(map(_SERIAL.fullmatch, cells.counts)):
        return None
    timed = any(float(cell) % 1 for cell in cells.counts)
    type_, pattern = ("TIMESTAMP", _SERIAL.pattern) if timed else ("DATE", r"[2-5][0-9]{4}(?:\.0+)?")
    value = f"TIMESTAMP '1899-12-30' + to_seconds(round(try_cast({cells.ref} AS DOUBLE) * 86400))"
    sql = f"CASE WHEN regexp_full_match({cells.ref}, '{pattern}') THEN CAST({value} AS {type_}) END"
    note = Note(level="assumption", text="five-digit numbers read as a spreadsheet's dates", column=cells.name)
    return Reading(cells, type_, sql, notes=(note,), tolerant=False)


def _has_time(fields: dict[str, str]) -> bool:
    clock = "".join(fields.get(key) or "" for key in "HMSfz")
    midnight = clock.removeprefix("12") if fields.get("p") == "am" else clock
    return bool(midnight.strip("0+-:"))


def _choose_order(cells: Cells, found: list[dict[str, str]], habits: Habits) -> tuple[bool, list[Note]]:
    unordered = [fields for fields in found if fields.get("one")]
    if not unordered:
        return False, []
    shown, given = shows_day_first(cells), habits.options.dates
    dotted = all("." in fields["mark"] for fields in unordered)
    if shown is not None:
        day_first = shown
    elif habits.day_first is not None and (given or not dotted):
        day_first = habits.day_first
    elif given:
        day_first = given == "day-first"
    else:
        day_first = dotted or bool(habits.decimal_comma) or habits.semicolons or unordered[0]["mark"] == "-"
    order = "day first" if day_first else "month first"
    if given and day_first != (given == "day-first"):
        return day_first, [cells.doubt(f"the dates cannot be {given}, as was asked, and were read {order}", "warning")]
    if given or shown is not None or dotted or all(int(fields["one"]) == int(fields["two"]) for fields in unordered):
        return day_first, [cells.note(f"read as dates, {order}")]
    return day_first, [cells.doubt(f"{OPEN_ORDER}; read {order}")]


def _spelling(match: re.Match[str], day_first: bool) -> _Spelling:
    fields = {key: text for key, text in match.groupdict().items() if text and key != "mark"}
    codes = {"one": "d" if day_first else "m", "two": "m" if day_first else "d", "b": "m", "f": "n"}
    if "p" in fields:
        codes["H"] = "I"
    pattern = format_ = ""
    position = 0
    for key in sorted(fields, key=match.start):
        between = match.string[position : match.start(key)]
        pattern += escaped(between) + (fields[key] if key == "b" else _FIELD_PATTERNS.get(key, "[0-9]{1,2}"))
        format_ += between + (f"<%{codes[key]}>" if key == "b" else f"%{codes.get(key, key)}")
        position = match.end(key)
    rest = match.string[position:]
    spelling = _Spelling(pattern + escaped(rest), format_ + rest, None)
    return replace(spelling, month=(fields["b"], _MONTHS[fields["b"]])) if "b" in fields else spelling


def _has_zone(spelling: _Spelling) -> bool:
    return spelling.format.endswith(("z", "utc", "gmt"))


def _branch(ref: str, spelling: _Spelling, type_: str, zone: str | None, local: bool, born: bool) -> str:
    fits = f"WHEN regexp_full_match({ref}, {quote_text(spelling.pattern)}, 'i')"
    if spelling.format == _ISO_DATE:
        return f"{fits} THEN try_cast({ref} AS {type_})"
    text = f"lower({ref})"
    if spelling.month:
        text = f"replace({text}, {quote_text(spelling.month[0])}, '<{spelling.month[1]}>')"
    format_ = spelling.format
    if local and format_.endswith("%z"):
        text, format_ = f"regexp_replace({text}, '{_FIELD_PATTERNS['z']}$', '')", format_.removesuffix("%z")
    value = f"make_timestamp(epoch_us(try_strptime({text}, {quote_text(format_)})))"
    if born and "%y" in format_:
        value = f"{value} - to_years(100 * ({value} > DATE '{date.today()}')::INTEGER)"
    if zone and _has_zone(spelling):
        value = f"timezone({quote_text(zone)}, timezone('UTC', {value}))"
    if type_ == "DATE" and "%M" in spelling.format:
        fits += f" AND epoch_us({value}) % 86400000000 = 0"
    return f"{fits} THEN CAST({value} AS {type_})"
