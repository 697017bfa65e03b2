"""CSV, TSV and their kin."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from analyst.tools.catalog import Note
from analyst.tools.cleaning.numbers import is_number
from analyst.tools.cleaning.readings import counted
from analyst.tools.cleaning.sheet import kind_of
from analyst.tools.cleaning.storage import SAMPLE_ROWS
from analyst.tools.read_options import ReadOptions
from analyst.tools.readers.aligned import aligned_grid, has_prose
from analyst.tools.readers.decoding import open_text
from analyst.tools.readers.dialects import NO_DELIMITER, SAMPLE_CHARS, Dialect, Splitter, sample_rows, sniff
from analyst.tools.readers.parts import Grid, LongGrid, Part
from analyst.tools.sql.engine import quote_text

LONG_BYTES = 2 << 20
"""DuckDB reads a larger file, and Python only its ends."""
_TAIL_BYTES = 1 << 16


def read(path: Path, name: str, folder: Path, options: ReadOptions) -> Iterable[Part]:
    with open_text(path) as file:
        sample = file.read(SAMPLE_CHARS + 1)
        if path.stat().st_size <= LONG_BYTES or (not options.delimiter and aligned_grid(sample.rpartition("\n")[0])):
            yield split(sample + file.read(), options.delimiter)
        else:
            yield _read_long(path, sample, sniff(sample, options.delimiter))


def split(text: str, delimiter: str | None = None) -> Grid:
    text = text.rstrip("\x1a\0").replace("\n\ufeff", "\n").lstrip("\ufeff")
    if fenced := re.fullmatch(r"(?s)\s*```\w*\r?\n(.*\n)```\s*", text):
        text = fenced[1]
    if not delimiter and (aligned := aligned_grid(text)):
        return aligned
    splitter = Splitter(sniff(text, delimiter))
    rows = list(splitter.split(io.StringIO(text, newline="")))
    return replace(_grid(rows, text, splitter.dialect), notes=_warnings(splitter))


def _grid(rows: list[list[str]], text: str, dialect: Dialect) -> Grid:
    # R quotes names and not numbers, and parts cells by tabs or spaces unless it is told otherwise.
    like_r = dialect.delimiter in "\t " or bool(re.match(r'"[^\n]*\n"[^\n]*[,;]-?[0-9]', text))
    return Grid(rows, semicolons=dialect.delimiter == ";", row_names=like_r)


def is_table(text: str) -> bool:
    """Whether text of unknown kind is a table. Prose has commas too, but not as many on every line.

    >>> is_table("item,n\\nnut,4\\nbolt,6"), is_table("Dear all, hello.\\nWe met, and we agreed.\\nBest, Kim")
    (True, False)
    """
    if aligned := aligned_grid(text):
        return not has_prose(aligned)
    dialect = sniff(text)
    rows = sample_rows(text, dialect)
    if len(rows) > 2 and dialect.delimiter != ":" and all(is_number(cell) for row in rows for cell in row):
        return True
    if dialect.delimiter in (NO_DELIMITER, ":") or len(rows) < 2:
        return False
    width = Counter(map(len, rows)).most_common(1)[0][0]
    regular = [row for row in rows if len(row) == width]
    if width < 2 or len(regular) < max(2, 0.8 * (len(rows) - 3)):
        return False
    if any(len(name.split()) > 6 or (name.endswith((".", "?", "!")) and " " in name) for name in regular[0]):
        return False
    if any(set("".join(row)) <= set("-:= ") for row in regular[:3]) and dialect.delimiter == "|":
        return False  # A Markdown table, which the text reader finds.
    values = any(all(kind_of(cell.strip()) != "text" for cell in column[1:]) for column in zip(*regular, strict=True))
    if dialect.delimiter == " ":
        return values and all(kind_of(name) == "text" for name in regular[0])
    spaced = dialect.delimiter in ",;" and any(cell.startswith(" ") for cell in regular[0][1:])
    return values or (not spaced and len(regular) == len(rows))


def _warnings(splitter: Splitter) -> list[Note]:
    if not (lines := splitter.stray_quotes):
        return []
    text = f"{counted(len(lines), 'line')} with an unclosed quote (the first is line {lines[0]}), read as typed"
    return [Note(level="warning", text=text)]


def _read_long(path: Path, sample: str, dialect: Dialect) -> LongGrid:
    splitter = Splitter(dialect)
    with open_text(path) as file:
        head = list(islice(splitter.split(file), SAMPLE_ROWS))
    grid = _grid(head, sample, dialect)
    one_line_rows = splitter.line == len(head)  # DuckDB pads short rows only if none has a line break.

    def rows() -> Iterator[list[str]]:
        splitter = Splitter(dialect)
        with open_text(path) as file:
            yield from splitter.split(file)
        grid.notes[:] = _warnings(splitter)

    def scan(first_row: int, width: int) -> str:
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
        escape = "\\" if dialect.backslashes else dialect.quote
        return (
            f"FROM read_csv({quote_text(path)}, auto_detect=false, header=false, hive_partitioning=false, "
            f"compression='none', columns={{{columns}}}, skip={first_row}, "
            f"null_padding={one_line_rows}, "
            f"delim={quote_text(dialect.delimiter)}, quote={quote_text(dialect.quote)}, escape={quote_text(escape)})"
        )

    return LongGrid(
        grid, _tail(path, dialect) if len(head) == SAMPLE_ROWS else [], None if dialect.padded else scan, rows
    )


def _tail(path: Path, dialect: Dialect) -> list[list[str]]:
    with path.open("rb") as file:
        file.seek(-min(_TAIL_BYTES, path.stat().st_size // 2), os.SEEK_END)
        text = file.read().decode(errors="replace")
    lines = islice(io.StringIO(text, newline=""), 1, None)
    rows = list(Splitter(replace(dialect, hinted=False)).split(lines))
    # The first rows may have begun inside a quoted cell.
    return rows[len(rows) // 2 :]
