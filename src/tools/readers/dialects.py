"""Work out how delimited text parts and quotes its cells, and split it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice

from analyst.tools.cleaning.numbers import is_number
from analyst.tools.cleaning.sheet import kind_of
from analyst.tools.errors import ToolError

SAMPLE_CHARS = 1 << 17
NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"
_RARE_DELIMITERS = "^~\x01: "
_SAMPLE_ROWS = 300
_HINT = re.compile(r'"?sep=(.)"?[,;]*(?:\r\n?|\n)', re.I)

csv.field_size_limit(32 << 20)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = NO_DELIMITER
    quote: str = '"'
    backslashes: bool = False
    padded: bool = False
    """Whether spaces follow the delimiter, before an opening quote."""
    hinted: bool = False
    """Whether the first line is a spreadsheet's `sep=;`."""


@dataclass
class Splitter:
    """A line whose quotes do not pair up is split as it stands, so that it cannot swallow the lines after it."""

    dialect: Dialect
    line: int = 0
    """How many lines have been split."""
    stray_quotes: list[int] = field(default_factory=list)

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        dialect, source = self.dialect, iter(lines)
        taken: list[str] = []
        returned: deque[str] = deque()
        if dialect.hinted:
            next(source, None)
            self.line += 1
            yield []

        def feed() -> Iterator[str]:
            while line := (returned.popleft() if returned else next(source, "")):
                taken.append(line)
                yield line

        while True:
            try:
                for row in self._reader(feed(), strict=True):
                    self.line += len(taken)
                    taken.clear()
                    yield row
                return
            except csv.Error:
                first, *others = taken
                returned.extendleft(reversed(others))
                taken.clear()
                self.line += 1
                yield self._salvage(first.rstrip("\r\n"))

    def _reader(self, lines: Iterable[str], strict: bool) -> Iterator[list[str]]:
        dialect = self.dialect
        return csv.reader(
            lines,
            delimiter=dialect.delimiter,
            quotechar=dialect.quote,
            escapechar="\\" if dialect.backslashes else None,
            skipinitialspace=dialect.padded,
            strict=strict,
        )

    def _salvage(self, line: str) -> list[str]:
        mark, quote = re.escape(self.dialect.delimiter), self.dialect.quote
        if line.count(quote) % 2:
            self.stray_quotes.append(self.line)
        quoted = rf" *{quote}((?:[^{quote}]|{quote}{quote}|{quote}[^{quote}{mark}]*{quote})*+){quote} *(?={mark}|$)"
        cells = re.findall(rf"(?:{quoted}|([^{mark}]*))(?:{mark}|$)", line + self.dialect.delimiter)[:-1]
        return [inside.replace(quote * 2, quote) or bare for inside, bare in cells]


def sample_rows(text: str, dialect: Dialect) -> list[list[str]]:
    lines = islice(io.StringIO(text[:SAMPLE_CHARS], newline=""), 5 * _SAMPLE_ROWS)
    rows = list(islice(filter(any, Splitter(dialect).split(lines)), _SAMPLE_ROWS))
    uncommented = list(dropwhile(lambda row: row[0].startswith("#"), rows))
    rows = uncommented if len(uncommented) > 2 else rows
    return rows[:-1] if len(text) > SAMPLE_CHARS and len(rows) > 1 else rows


def sniff(text: str, delimiter: str | None = None) -> Dialect:
    """
    >>> sniff("a;b\\nx;53,2\\ny;1.207,04").delimiter
    ';'
    """
    sample = text[:SAMPLE_CHARS]
    hint = _HINT.match(sample)
    if delimiter is not None:
        return replace(_quoting(sample, _checked(delimiter)), hinted=bool(hint))
    if hint:
        return replace(_quoting(sample, hint[1]), hinted=True)
    for delimiters, needed in ((_DELIMITERS, 0.3), (_RARE_DELIMITERS, 1)):
        dialects = [_quoting(sample, delimiter) for delimiter in delimiters if delimiter in sample]
        scored = [(_regularity(sample_rows(text, dialect), dialect), dialect) for dialect in dialects]
        if scored and (best := max(scored, key=lambda pair: pair[0]))[0][0] >= needed:
            return best[1]
    return _quoting(sample, NO_DELIMITER)


def _checked(delimiter: str) -> str:
    delimiter = {"tab": "\t", r"\t": "\t", "space": " "}.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or delimiter in '"\\\r\n':
        raise ToolError(f'"{delimiter}" cannot be a delimiter; give one character such as ";", or "tab"')
    return delimiter


def _quoting(sample: str, delimiter: str) -> Dialect:
    mark = re.escape(delimiter)
    opens = {
        quote: len(re.findall(rf"(?m)(?:^|{mark}){quote}[^{quote}\n]*{quote}(?={mark}|\r?$)", sample))
        for quote in "\"'"
    }
    quote = "'" if opens["'"] > max(opens['"'], sample.count("\n") / 2) else '"'
    padded = delimiter == " " or (f"{delimiter} {quote}" in sample and f"{delimiter}{quote}" not in sample)
    # In "C:\" the backslash is data, and so it is in "\""", which is a doubled quote.
    escapes = re.search(
        rf"(?<!\\)\\{quote}(?!{mark}|[\r\n{quote}]|$)|(?<!\\)\\{quote}{quote}(?:{mark}{quote}|\r?\n{quote})", sample
    )
    return Dialect(delimiter, quote, bool(escapes and opens[quote]), padded)


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether a lone first cell is the header of cells like "Lee, Ann" or "red;blue", and not the title of a table."""
    [name], later = rows[0], [cell for row in rows[1:] for cell in row[1:]]
    if not re.fullmatch(r"\w+(?: \w+)?", name) or any(kind_of(cell.strip()) != "text" for cell in later):
        return False
    return name.islower() or all(cell.startswith(" ") for cell in later)


def _regularity(rows: list[list[str]], dialect: Dialect) -> tuple[float, int]:
    """The share of rows that have the usual width, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    if len(rows[0]) == 1:
        numbers = dialect.delimiter == "," and all(is_number(",".join(row).strip()) for row in rows[1:])
        if numbers or widths.total() < 2 or (len(rows[1]) > 1 and 2 * widths.total() < len(rows)):
            return 0, 0
        if dialect.delimiter != "\t" and _is_one_column(rows):
            return 0, 0
    if dialect.delimiter == " " and width == 2 and any(len({row[at] for row in rows[1:]}) == 1 for at in (0, -1)):
        return 0, 0  # "Room 1", "Room 2", or "5 kg", "6 kg".
    if dialect.delimiter in ": " and (len(rows) < 3 or not all(any(map(is_number, row)) for row in rows[1:])):
        return 0, 0
    # Ragged rows count for something, since they do hold the delimiter.
    return (count + 0.4 * (widths.total() - count)) / len(rows), width
