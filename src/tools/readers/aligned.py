"""Text whose columns are lined up with spaces, as instruments, terminals and old reports print them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from analyst.tools.cleaning.dates import is_year
from analyst.tools.cleaning.sheet import kind_of
from analyst.tools.readers.parts import Grid

_GAP = re.compile(r"\S {2,}\S")
_RULE = re.compile(r"[-=_+ ]+")
_DELIMITED = re.compile(r"[\t|]|[,;] {2}| [,;]")
_MAX_TITLE_LINES = 60
_Span = tuple[int, int]


def aligned_grid(text: str) -> Grid | None:
    """Each line is a row. Those above and below the table are one cell each, for cleaning to set aside.

    >>> aligned_grid("town      unit price\\nSan Remo         4.5\\nOslo              12").rows
    [['town', 'unit price'], ['San Remo', '4.5'], ['Oslo', '12']]
    """
    if len(_GAP.findall(text, 0, 20_000)) < 2:
        return None
    lines = [line.rstrip() for line in text.split("\n")]
    places = [at for at, line in enumerate(lines) if line and not _RULE.fullmatch(line)]
    while places and not _GAP.search(last := lines[places[-1]]) and not _ends_like_row(last, lines, places):
        places.pop()
    # The last lines alone show cheaply that most texts are no table.
    if len(places) > 300 and "01" not in f"{_mask(lines[at] for at in places[-200:]):b}":
        return None
    top, spans = _find_header([lines[at] for at in places])
    if len(spans) < 2:
        return None
    inside = [places[top], *(at for at in places[top + 1 :] if not lines[at].startswith("# "))]
    rows = [[] if _RULE.fullmatch(line) else [line.strip()] for line in lines]
    for at in inside:
        rows[at] = [lines[at][left:right].strip() for left, right in [(0, spans[0][1]), *spans[1:]]]
    header, *body = (rows[at] for at in inside[:50])
    header[0] = header[0].removeprefix("#").strip()
    figures = (sum(kind_of(cell) in ("number", "date") for cell in cells) for cells in zip(*body, strict=True))
    is_table = 2 * max(figures, default=0) > len(body) and all(len(name.split()) <= 6 for name in header)
    return Grid(rows) if is_table else None


def _find_header(lines: Sequence[str]) -> tuple[int, list[_Span]]:
    """The first line that parts the lines under it into the most columns, and names the most, with those columns."""
    best: tuple[int, list[_Span]] = (0, [])
    most = (0, 0)
    rest = _mask(lines[_MAX_TITLE_LINES + 1 :])
    for at, line in enumerate(lines[:-2][:_MAX_TITLE_LINES]):
        header = re.sub("^#", " ", line)
        if not _is_header(header):
            if len(best[1]) > 1 and not line.startswith("#"):
                break  # The data has begun.
        elif len(header.split()) > most[1] and not _DELIMITED.search(lines[at + 1]):
            spans = _columns(header, rest | _mask(lines[at + 1 : _MAX_TITLE_LINES + 1]))
            if (score := (len(spans), sum(bool(header[left:right].strip()) for left, right in spans))) > most:
                best, most = (at, spans), score
    return best


def has_prose(grid: Grid) -> bool:
    return sum(len(row[0].split()) for row in grid.rows if len(row) == 1 and not row[0].startswith("#")) > 60


def _ends_like_row(line: str, lines: Sequence[str], places: Sequence[int]) -> bool:
    """A row whose cells are full has no wide gap, but is as long as the one above it."""
    return len(places) > 1 and places[-2] == places[-1] - 1 and abs(len(line) - len(lines[places[-2]])) < 2


def _is_header(line: str) -> bool:
    if re.search(r"[\t|]|[,;](?:\S| {2}|.*[,;])|:  ", line):
        return False  # Delimited text, or labels with their values.
    words = line.split()
    figures = [word for word in words if kind_of(word) in ("number", "date") and not is_year(word)]
    return 3 * len(figures) <= len(words) and words[-1:] != figures[-1:]


def _columns(header: str, filled: int) -> list[_Span]:
    """The runs of places that any line fills. One with no name or no cells joins the nearer of its neighbours."""
    bits = f"{filled | _mask([header]):b}"[::-1]
    spans = [run.span() for run in re.finditer("1+", bits)]
    at = 0
    while at < len(spans) > 1:
        left, right = spans[at]
        before = left - spans[at - 1][1] if at else len(bits)
        after = spans[at + 1][0] - right if at + 1 < len(spans) else len(bits)
        whole = header[left:right].strip() and filled >> left & (1 << right - left) - 1
        if whole or min(before, after) > 1:
            at += 1
        else:
            at -= before <= after
            spans[at : at + 2] = [(spans[at][0], spans[at + 1][1])]
    return spans if "00" in bits.strip("0") or len(spans) > 2 else []


def _mask(lines: Iterable[str]) -> int:
    """A bit for each place that is not a space in some line, the first place lowest. Comments do not count."""
    filled = 0
    for line in lines:
        if not line.startswith("# "):
            filled |= int(re.sub("[^ ]", "1", line[::-1]).replace(" ", "0") or "0", 2)
    return filled
