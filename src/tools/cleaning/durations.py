"""Times that were taken, such as 58:12 and 1:02:40. As seconds they order and add up, in SQL and in Python alike."""

from __future__ import annotations

import re

from analyst.tools.cleaning.readings import Cells, Habits, Reading

_CLOCK = re.compile(r"([0-9]{1,4}):[0-5][0-9](:[0-5][0-9])?(\.[0-9]{1,3})?")
_SECONDS = r"[0-5]?[0-9]\.[0-9]{1,3}"
_DURATION_NAME = re.compile(r"(?i)duration|elapsed|length|run ?time|spent|taken|worked|(?<![a-z])(?:lap|pace|hours)\b")
_TIME_OF_DAY_NAME = re.compile(r"(?i)start|(?<![a-z])end|arriv|depart|open|clos|clock")
_PAIR_NAME = re.compile(r"(?i)score|(?<!du)ratio|verse|(?<![a-z])ref")
_HOURS_NAME = re.compile(r"(?i)hours|hrs|h:mm(?!:)")


def read_durations(cells: Cells, _: Habits) -> Reading | None:
    found = list(filter(None, map(_CLOCK.fullmatch, cells.counts)))
    if 2 * sum(cells.counts[match[0]] for match in found) <= cells.counts.total() or _PAIR_NAME.search(cells.name):
        return None
    ref = cells.ref
    if not _are_durations(cells.name, found):
        if not re.search("(?i)time", cells.name) or len({len(match[1]) for match in found}) == 1:
            return None
        padded = f"regexp_replace({ref}, '^[0-9]:', '0\\0')"
        return Reading(cells, "VARCHAR", padded, notes=(cells.note("hours padded to two digits, so that they sort"),))
    exact = any(match[2] or match[3] for match in found)
    hours = bool(_HOURS_NAME.search(cells.name))
    type_ = "DECIMAL(18,3)" if any(match[3] for match in found) else "BIGINT"
    first, second, third = (f"try_cast(split_part({ref}, ':', {at}) AS {type_})" for at in (1, 2, 3))
    seconds = f"coalesce(({first} * 60 + {second}) * 60 + {third}, ({first} * 60 + {second}) * {60 if hours else 1})"
    pattern = _CLOCK.pattern if type_ != "BIGINT" else _CLOCK.pattern.rpartition(r"(\.")[0]
    # A lap of under a minute is printed without its minutes.
    bare = f"WHEN regexp_full_match({ref}, '{_SECONDS}') THEN {first} " * (type_ != "BIGINT")
    sql = f"CASE WHEN regexp_full_match({ref}, '{pattern}') THEN CAST({seconds} AS {type_}) {bare}END"
    note = cells.note("durations read as seconds")
    if not (exact or hours):
        note = cells.doubt("durations read as seconds, taking 1:30 for minutes and seconds, not hours and minutes")
    return Reading(cells, type_, sql, "s", (note,))


def _are_durations(name: str, found: list[re.Match[str]]) -> bool:
    """Otherwise they are times of day."""
    if _TIME_OF_DAY_NAME.search(name):
        return False
    if _DURATION_NAME.search(name) or any(int(match[1]) > 24 or (match[3] and not match[2]) for match in found):
        return True
    return {len(match[1]) for match in found if match[2]} == {1}
