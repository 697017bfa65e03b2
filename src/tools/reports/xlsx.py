"""Workbooks: real numbers and dates in their formats, and charts that follow their cells. Text is never a formula."""

import datetime as dt
import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

import xlsxwriter

from analyst.tools.charts import colors, roles
from analyst.tools.charts.labels import breadth, humanise
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.errors import ToolError
from analyst.tools.reports.model import Exhibit, Report, Table
from analyst.tools.reports.styles import Style, is_number

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARS = 1_048_575, 16_384, 32_767
# A workbook keeps 15 digits of a number, and has no dates before 1900. Others are stored as text.
_DIGITS, _FIRST_YEAR = 15, 1900
_MEASURED_ROWS, _WIDEST = 1000, 60
_MOST_POINTS = {"bar": 60, "pie": 12, "line": 5000, "scatter": 5000}
_LABEL_WIDTH, _VALUE_WIDTH = 72, 28
_ACCENT, _QUIET, _GRID = "#17507a", "#5b636e", "#e3e5e8"


def write(report: Report) -> bytes:
    """A summary, a sheet for each table or chart, and the programs."""
    with _Book() as book:
        summary = book.add_sheet("Summary")
        parts = [part for turn in report.turns for part in (*turn.prose, *turn.exhibits)]
        exhibits = _merged([part for part in parts if isinstance(part, Exhibit)])
        sheets = {book.add_exhibit(exhibit, humanised=True): exhibit for exhibit in exhibits}
        programs = book.add_sheet("Programs")
        _summarise(_Text(book, summary), report, sheets, programs.name)
        programs.set_column(0, 0, 40, book.format(text_wrap=True, valign="top"))
        programs.set_column(1, 1, 110, book.format(text_wrap=True, valign="top", font_name="Consolas", font_size=9))
        for row, program in enumerate(report.programs):
            about = f"{row + 1}. {program.about} ({program.name})"
            programs.set_row(row, _height(max(_lines(about, 40), _lines(program.text, 110))))
            programs.write_string(row, 0, about)
            programs.write_string(row, 1, program.text)
    return book.out.getvalue()


def write_tables(exhibits: Sequence[Exhibit]) -> bytes:
    """Only the tables, under their exact headers, with their charts."""
    with _Book() as book:
        for exhibit in _merged(exhibits):
            book.add_exhibit(exhibit, humanised=False)
    return book.out.getvalue()


def can_draw(spec: ChartSpec, table: Table) -> bool:
    """Whether a spreadsheet's own chart of these cells shows what the spec means."""
    try:
        cast = roles.cast(spec, table.columns)
    except ToolError:
        return False
    if set(cast) != {"x", "y"} or not 0 < table.total_rows <= _MOST_POINTS.get(spec.kind, 0):
        return False
    across, up = ([row[table.columns.index(cast[role])] for row in table.rows] for role in "xy")
    if spec.kind == "scatter":
        placed = all(map(is_number, across))
    else:
        ordered = all(map(is_number, across)) or all(isinstance(cell, dt.date) for cell in across)
        placed = len(set(across)) == len(across) and not (spec.kind == "line" and ordered and across != sorted(across))
    return placed and all(cell is None or is_number(cell) for cell in up)


def _merged(exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """A chart of a whole table goes on that table's sheet."""
    merged: list[Exhibit] = []
    for exhibit in sorted(exhibits, key=lambda one: bool(one.png)):
        same = (one for one in merged if one.table == exhibit.table and not (one.png or one.chart))
        if exhibit.png and (plain := next(same, None)):
            plain.png, plain.chart = exhibit.png, exhibit.chart
        else:
            merged.append(replace(exhibit))
    return merged


class _Book:
    def __init__(self) -> None:
        self.out = io.BytesIO()
        self._book = xlsxwriter.Workbook(self.out, {"constant_memory": True, "remove_timezone": True})
        # Packing from temporary files sets their times, which a worker may not do. Rows still stream to the disk.
        self._book.in_memory = True
        self.format = cache(lambda **properties: self._book.add_format(properties))

    def __enter__(self) -> "_Book":
        return self

    def __exit__(self, *_: object) -> None:
        self._book.close()

    def add_sheet(self, name: str) -> Any:
        taken = [sheet.name.lower() for sheet in self._book.worksheets()]
        title = re.sub(r"[\[\]:*?/\\\0-\x1f]", "_", name)
        title = (title if len(title) <= 31 else title[:32].rsplit(" ", 1)[0][:31]).strip("' ")
        number = len(taken) + 1
        sheet = self._book.add_worksheet(f"{title[:27]}_{number}" if title.lower() in taken else title or None)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def add_exhibit(self, exhibit: Exhibit, *, humanised: bool) -> str:
        sheet, table = self.add_sheet(exhibit.title), exhibit.table
        beside = len(table.columns) + 1 if table else 0
        if table:
            self._add_table(sheet, table, list(map(humanise, table.columns)) if humanised else table.columns)
        if table and exhibit.chart and can_draw(exhibit.chart, table):
            sheet.insert_chart(1, beside, self._chart(sheet.name, exhibit.chart, table), {"y_offset": 8})
        elif exhibit.png:
            options = {"x_scale": 0.8, "y_scale": 0.8, "description": exhibit.title}
            sheet.insert_image(1, beside, io.BytesIO(exhibit.png), options)
        return str(sheet.name)

    def _add_table(self, sheet: Any, table: Table, headers: list[str]) -> None:
        if len(table.rows) > _SHEET_ROWS or len(headers) > _SHEET_COLUMNS:
            raise ToolError(f"The sheet {sheet.name} is larger than a workbook allows. Write it as CSV.")
        for column, (header, style) in enumerate(zip(headers, table.styles, strict=True)):
            widths = [breadth(style.show(row[column])) for row in table.rows[:_MEASURED_ROWS]]
            sheet.set_column(column, column, min(_WIDEST, max([8, breadth(header) + 2, *widths]) + 3))
            side = {"align": "right", "indent": 2} if style.is_quantity else {"indent": 1}
            sheet.write_string(0, column, header, self.format(bold=True, color="white", bg_color=_ACCENT, **side))
        formats = [
            self.format(num_format=style.number_format, align="right" if style.is_quantity else "left", indent=1)
            for style in table.styles
        ]
        for row, cells in enumerate(table.rows, 1):
            for column, cell in enumerate(cells):
                self.put(sheet, row, column, cell, formats[column])
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        if headers:
            sheet.autofilter(0, 0, len(table.rows), len(headers) - 1)

    def put(self, sheet: Any, row: int, column: int, cell: Any, format: Any) -> None:
        match cell:
            case None:
                pass
            case bool():
                sheet.write_boolean(row, column, cell, format)
            case int() | float() | Decimal() if isinstance(cell, float) or abs(cell) < 10**_DIGITS:
                sheet.write_number(row, column, cell, format)
            case dt.date() if cell.year >= _FIRST_YEAR:
                among_text = format.num_format == "General"
                sheet.write_datetime(row, column, cell, self.format(num_format="yyyy-mm-dd") if among_text else format)
            case _ if len(str(cell)) > _CELL_CHARS:
                raise ToolError(f"A cell in row {row} is longer than a workbook allows. Write it as CSV.")
            case _:
                sheet.write_string(row, column, str(cell), format)

    def _chart(self, sheet: str, spec: ChartSpec, table: Table) -> Any:
        cast = roles.cast(spec, table.columns)
        x, y = (table.columns.index(cast[role]) for role in "xy")
        names = spec.x_label or humanise(cast["x"]), spec.y_label or humanise(cast["y"])
        kind = "column" if spec.kind == "bar" and not spec.horizontal else spec.kind
        asked = colors.parse(spec.color)
        color, last = (asked or colors.PALETTE)[0], len(table.rows)
        series: dict[str, Any] = {"categories": [sheet, 1, x, last, x], "values": [sheet, 1, y, last, y]}
        if kind == "line":
            dashes = {"dashed": "dash", "dotted": "round_dot", "dashdot": "dash_dot"}.get(spec.line_style, "solid")
            series["line"] = {"color": color, "width": 2, "dash_type": dashes}
        elif kind == "scatter":
            series["marker"] = {"type": "circle", "size": 5, "fill": {"color": color}, "border": {"none": True}}
        elif kind == "pie" or len(asked) > 1:
            series["points"] = [{"fill": {"color": one}} for one in colors.spread(asked, last)]
            series["data_labels"] = {"percentage": kind == "pie", "position": "outside_end"}
        else:
            series |= {"fill": {"color": color}, "gap": 50}
        if spec.regression:
            line = {"color": (colors.parse(spec.regression_color) or [colors.PLAIN["red"]])[0]}
            series["trendline"] = {"type": "linear", "line": line}
        chart = self._book.add_chart({"type": kind})
        chart.add_series(series)
        title = spec.title or f"{names[1]} by {names[0].lower()}"
        chart.set_title({"name": _literal(title), "name_font": {"size": 13}})
        chart.set_legend({"none": kind != "pie"})
        chart.set_size({"width": 720, "height": 420})
        across = _axis(names[0], table.styles[x], spec.log_x) | {"reverse": kind == "bar", "label_position": "low"}
        up = _axis(names[1], table.styles[y], spec.log_y)
        up["major_gridlines"] = {"visible": True, "line": {"color": _GRID}}
        if spec.kind == "bar" and not spec.log_y and all((row[y] or 0) >= 0 for row in table.rows):
            up["min"] = 0
        if kind == "line":
            across["major_tick_mark"] = "none"  # Thousands of them would make a band.
        if kind == "bar":
            across["crossing"] = "max"
        chart.set_x_axis(up if kind == "bar" else across)
        chart.set_y_axis(across if kind == "bar" else up)
        return chart


def _axis(name: str, style: Style, logarithmic: bool) -> dict[str, Any]:
    axis = {"name": _literal(name), "name_font": {"bold": False}, "num_format": style.number_format}
    return axis | {"line": {"color": _QUIET}} | ({"log_base": 10} if logarithmic else {})


def _literal(text: str) -> str:
    """XlsxWriter takes a chart's text for a formula if it looks like `Sheet!A1`."""
    return text.replace("!", "!\u200b")


def _lines(text: str, width: int) -> int:
    return sum(math.ceil((breadth(line) + 1) / width) for line in text.split("\n"))


def _height(lines: int, size: int = 11) -> float:
    """No spreadsheet fits a merged row to its text, and none has a row taller than this."""
    return min(409, lines * size * 1.36 + 4)


class _Text:
    """The summary's rows, from the top: text across two columns, and a link in the third."""

    def __init__(self, book: _Book, sheet: Any) -> None:
        self._book, self._sheet, self._row = book, sheet, 0
        sheet.hide_gridlines(2)
        for column, width in enumerate((_LABEL_WIDTH, _VALUE_WIDTH, 14)):
            sheet.set_column(column, column, width)

    def line(self, text: str, link: tuple[str, str] | None = None, *, size: int = 11, **font: Any) -> None:
        format = self._book.format(text_wrap=True, valign="top", font_size=size, **font)
        self._sheet.merge_range(self._row, 0, self._row, 1, "", format)
        self._book.put(self._sheet, self._row, 0, text[:_CELL_CHARS], format)
        self._end(_height(_lines(text, (_LABEL_WIDTH + _VALUE_WIDTH) * 12 // size), size), link)

    def heading(self, text: str) -> None:
        self._row += 1
        self.line(text, size=13, bold=True, color=_ACCENT)

    def pair(self, label: str, value: Any, style: Style, link: tuple[str, str] | None) -> None:
        shared = {"text_wrap": True, "valign": "top", "bottom": 1, "bottom_color": _GRID}
        self._book.put(self._sheet, self._row, 0, label, self._book.format(**shared))
        format = self._book.format(bold=True, align="right", num_format=style.number_format, **shared)
        self._book.put(self._sheet, self._row, 1, value, format)
        self._end(_height(max(_lines(label, _LABEL_WIDTH), _lines(style.show(value), _VALUE_WIDTH))), link)

    def _end(self, height: float, link: tuple[str, str] | None) -> None:
        self._sheet.set_row(self._row, height)
        if link:
            format = self._book.format(color=_ACCENT, underline=1, valign="top", indent=1, font_size=9)
            self._sheet.write_url(self._row, 2, f"internal:{link[0]}", format, link[1])
        self._row += 1


def _summarise(text: _Text, report: Report, sheets: dict[str, Exhibit], programs: str) -> None:
    def link(number: int | None) -> tuple[str, str] | None:
        return (f"'{programs}'!A{number}", f"Program {number}") if number else None

    text.line(report.title, size=18, bold=True)
    text.line(report.subtitle, color=_QUIET)
    for turn in report.turns:
        if turn.question:
            text.heading(turn.question)
        for block in turn.prose:
            if isinstance(block, Exhibit):
                text.line(f"See the sheet: {block.title}".rstrip(": "), italic=True, color=_QUIET)
            elif block.kind == "heading":
                text.heading(block.text)
            else:
                first = next((span.program for span in block.spans if span.program), None)
                text.line(f"{block.marker} {block.text}".strip(), link(first))
        for answer in turn.answers:
            if answer.value is not None and len(answer.text) <= 2 * _VALUE_WIDTH:
                text.pair(answer.label, answer.value, answer.style, link(answer.program))
            else:
                text.line(answer.label, bold=True)
                text.line(answer.text, link(answer.program))
            for quotation in answer.quotations:
                text.line(quotation, italic=True, color=_QUIET)
    if sheets:
        text.heading("Tables and charts")
    for sheet, exhibit in sheets.items():
        name, table = sheet.replace("'", "''"), exhibit.table
        is_cut = table and len(table.rows) < table.total_rows
        cut = f" (the first {len(table.rows):,} of {table.total_rows:,} rows)" if table and is_cut else ""
        made_by = f", from program {exhibit.program}" if exhibit.program else ""
        text.line((exhibit.title or sheet) + cut + made_by, (f"'{name}'!A1", "Open sheet"))
    for heading, lines in report.notes.items():
        text.heading(heading)
        for line in lines:
            text.line(f"• {line}")
