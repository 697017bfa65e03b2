"""What the cleaning passes share: a column's sampled cells, a way to read them, and the marks around cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from analyst.tools.catalog import Note
from analyst.tools.read_options import ReadOptions

OPEN_ORDER = "dates could be day first or month first"
OPEN_MARK = "before three digits could mark decimals or thousands"
BLANKS = " \t\r\n\u00a0\u202f\u2009\u3000\u200b\ufeff"
NULL_WORDS = frozenset(
    {"-", ":", "--", "---", "–", "—", "−", "―", ".", "..", "...", "…", "?", "\\n", "<na>", "(null)", "(blank)"}
    | {"n/a", "na", "n.a.", "n.a", "n/d", "nan", "nat", "null", "none", "nil", "missing", "unknown", "tba", "tbd"}
    | {"not available", "not applicable", "no data", "undefined", "k.a.", "$-", "$ -"}
    | {"dnf", "dns", "dsq", "dq"}
    | {"0000-00-00", "0000-00-00 00:00:00"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
FOOTNOTES = re.compile(
    r"(?:[ \xa0]*(?:\[(?:[1-9][0-9]{0,2}|[a-z]|(?:[Nn]ote|nb|fn|n|N|#) ?[0-9]+|citation needed)\]|[†‡]))+$"
)


@dataclass(frozen=True)
class Habits:
    """How a table's author writes, which settles the cells that could be read two ways. None: nothing shows it."""

    decimal_comma: bool | None = None
    day_first: bool | None = None
    semicolons: bool = False
    local_times: bool = False
    """Whether the table's times are all of one place: their offsets from UTC differ by an hour at most."""
    missing_codes: frozenset[str] = frozenset()
    """What the file's own notes say stands for a missing value."""
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Cells:
    """A column's sample. `sql` turns the trimmed cell `ref` into the text that `counts` holds."""

    name: str
    ref: str
    sql: str
    counts: Counter[str]
    stored_as_numbers: bool = False
    notes: tuple[Note, ...] = ()
    sampled: bool = False
    """Whether the column may have more cells than `counts` holds."""

    def note(self, text: str, examples: Iterable[str] = ()) -> Note:
        shown = quoted(examples)
        return Note(text=f"{text}: {shown}" if shown else text, column=self.name, shows_cells=bool(shown))

    def doubt(self, text: str, level: Literal["assumption", "warning"] = "assumption") -> Note:
        return Note(level=level, text=text, column=self.name)


@dataclass(frozen=True)
class Reading:
    """One way to read a column. `sql` gives the value of `cells.ref`, and NULL where a cell does not fit."""

    cells: Cells
    type: str
    sql: str
    unit: str | None = None
    notes: tuple[Note, ...] = ()
    tolerant: bool = True
    """Whether a few cells that do not fit may become NULL."""


def quoted(examples: Iterable[str], limit: int = 3) -> str:
    """
    >>> print(quoted(["a", "b", "c", "d"]))
    "a", "b", "c", …
    """
    distinct = list(dict.fromkeys(examples))
    shown = ['"' + " ".join(text.split())[:40] + '"' for text in distinct[:limit]]
    return ", ".join(shown + ["…"] * (len(distinct) > limit))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def escaped(text: str) -> str:
    """Literal text in a pattern that Python and DuckDB read alike."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
