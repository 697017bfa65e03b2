"""Tables that were pasted into the question: Markdown, delimited lines, or a fenced block."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from analyst.tools.cleaning.sheet import kind_of
from analyst.tools.errors import ToolError
from analyst.tools.readers.delimited import is_table, split
from analyst.tools.readers.dialects import Dialect, sample_rows
from analyst.tools.readers.json_files import is_one_object, parse
from analyst.tools.readers.nesting import tables_in
from analyst.tools.readers.parts import Grid, TablePart
from analyst.tools.readers.text import TABLE_RULE

_FENCE = re.compile(r"(?ms)^ *```(\w*)[^\n]*\n(.*?)^ *```")
_LIST_ITEM = re.compile(r"\s*(?:[-*•] |[0-9]+[.)] |[\[\]{}]|\"[^\"]*\" *:)")
_DESCRIBING = re.compile(r"(?i)description|meaning|definition|(?:data )?type")
_NAMING = re.compile(r"(?i)(?:column|field|key|variable|attribute)s?(?: name)?")


def pasted_tables(question: str) -> Iterator[TablePart]:
    text = question.replace("\r\n", "\n")
    for language, block in _FENCE.findall(text):
        if language.lower() in ("json", "jsonl") or (not language and block.lstrip().startswith("[")):
            yield from _records(block)
        elif language.lower() in ("csv", "tsv"):
            yield split(block)
        elif language.lower() in ("", "text", "txt", "markdown", "md", "html"):
            yield from _grids(block)
    yield from _grids(_FENCE.sub("", text))


def _records(block: str) -> Iterator[TablePart]:
    """One object is an example or an answer's template, and so are objects that hold no figure."""
    try:
        value = parse(block)
        tables = tables_in(value)
    except ToolError:
        return
    if not tables or is_one_object(value, tables[0]):
        return
    for table in tables:
        rows = list(table.rows)
        figures = any(type(cell) in (int, float) and cell for row in rows for cell in row)
        if figures and len(rows) > 1 and len(table.names) > 1:
            yield table


def _grids(text: str) -> Iterator[Grid]:
    ruled = TABLE_RULE.search(text)
    if ruled or "<table" in text.lower():
        from analyst.tools.readers.markdown import tables

        yield from (grid for grid in tables(text) if not _describes_columns(grid))
    for paragraph in re.split(r"\n\s*\n", text):
        for delimiter in "\t;," if ruled else "\t;|,":
            if grids := [grid for grid in _delimited(paragraph, delimiter) if not _describes_columns(grid)]:
                yield from grids
                break


def _delimited(paragraph: str, delimiter: str) -> Iterator[Grid]:
    """Runs of lines that have the same number of cells."""

    def width(line: str) -> int:
        rows = [] if _LIST_ITEM.match(line) or line.lstrip().startswith("|") else sample_rows(line, Dialect(delimiter))
        return len(rows[0]) if rows else 0

    for cells, run in groupby(paragraph.split("\n"), width):
        lines = list(run)
        while cells > 1 and len(lines) > 1 and lines[0].rstrip().endswith(":"):
            del lines[0]
        if lines[-1].rstrip().endswith("?"):
            del lines[-1]
        if cells > 1 and len(lines) > 1 and is_table(block := "\n".join(lines)):
            grid = split(block)
            if len(lines) > 2 or any(kind_of(cell.strip()) == "number" for cell in grid.rows[-1]):
                yield grid


def _describes_columns(grid: Grid) -> bool:
    first, *others = (name.strip() for name in grid.rows[0])
    return bool(_NAMING.fullmatch(first)) and any(map(_DESCRIBING.fullmatch, others))
