"""Tables as CSV, Markdown and workbooks. Text stays text in a spreadsheet."""

import csv
import datetime as dt
import io
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from analyst.agent.deliverables.cells import as_json, as_text
from analyst.tools.errors import ToolError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_FIGURE = re.compile(r"[+-](?:[$€£]?[\d.,]+(?:[eE][+-]?\d+)?%?)?")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARS = 1_048_575, 16_384, 32_767
# A workbook keeps 15 digits of a number, and has no dates before 1900. Others are stored as text.
_DIGITS, _FIRST_YEAR = 15, 1900


class Sheet(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


def csv_bytes(columns: Sequence[str], rows: Sequence[Sequence[Any]], delimiter: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> csv_bytes(["a", "b"], [["=SUM(A1)", Decimal("-200.00")]]).decode().splitlines()
    ['a,b', "'=SUM(A1),-200.00"]
    """
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    quoted = csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in (columns, *rows) if columns else rows:
        cells = [inert(as_text(cell)) for cell in row]
        # The csv module leaves a lone carriage return unquoted, which would start a new row.
        (quoted if any("\r" in cell for cell in cells) else writer).writerow(cells)
    return out.getvalue().encode()


def inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_FIGURE.fullmatch(text) else text


def markdown_table(sheet: Sheet) -> str:
    def line(cells: Sequence[Any]) -> str:
        texts = (re.sub(r"[\\|<\[`*]", r"\\\g<0>", " ".join(as_text(cell).split())) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(sheet.columns), line(["---"] * len(sheet.columns)), *map(line, sheet.rows)])


def workbook_bytes(sheets: Mapping[str, Sheet]) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "remove_timezone": True}) as book:
        styles: dict[str, Any] = {}

        def style(number_format: str) -> Any:
            if number_format not in styles:
                styles[number_format] = book.add_format({"num_format": number_format})
            return styles[number_format]

        for number, (name, sheet) in enumerate(sheets.items(), 1):
            if len(sheet.rows) > _SHEET_ROWS or len(sheet.columns) > _SHEET_COLUMNS:
                raise ToolError(f"The sheet {name} is larger than a workbook allows. Write it as CSV.")
            title = re.sub(r"[\[\]:*?/\\]", "_", as_text(name))[:31].strip("'") or f"Sheet{number}"
            taken = {page.name.lower() for page in book.worksheets()}
            page = book.add_worksheet(f"{title[:27]}_{number}" if title.lower() in taken else title)
            bold = book.add_format({"bold": True, "bottom": 1})
            for column, header in enumerate(sheet.columns):
                page.write_string(0, column, as_text(header), bold)
            for row, cells in enumerate(sheet.rows, 1):
                for column, cell in enumerate(cells):
                    _write_cell(page, row, column, cell, style)
            page.freeze_panes(1, 0)
            page.autofit(500)
    return out.getvalue()


def _write_cell(page: Any, row: int, column: int, cell: Any, style: Any) -> None:
    match cell:
        case _ if as_json(cell) is None:
            pass
        case bool():
            page.write_boolean(row, column, cell)
        case Decimal() if cell.adjusted() < _DIGITS:
            places = len(as_text(cell).partition(".")[2])
            page.write_number(row, column, cell, style(f"0.{'0' * places}".rstrip(".")))
        case int() | float() if isinstance(cell, float) or abs(cell) < 10**_DIGITS:
            page.write_number(row, column, as_json(cell))
        case dt.date() if cell.year >= _FIRST_YEAR:
            with_time = isinstance(cell, dt.datetime)
            page.write_datetime(row, column, cell, style("yyyy-mm-dd hh:mm:ss" if with_time else "yyyy-mm-dd"))
        case _ if len(as_text(cell)) > _CELL_CHARS:
            raise ToolError(f"A cell in row {row} is longer than a workbook allows. Write it as CSV.")
        case _:
            page.write_string(row, column, as_text(cell))
