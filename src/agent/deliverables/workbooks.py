"""Tables as the workbook that a request describes. Formatting that it asks for is done, or warned of."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from analyst.agent.deliverables.tables import Sheet
from analyst.agent.reports.building import make_table
from analyst.tools.charts.spec import ChartKind, ChartSpec
from analyst.tools.reports.model import Exhibit, Table
from analyst.tools.reports.styles import AS_MONEY, AS_PERCENT, Style
from analyst.tools.reports.xlsx import can_draw, write_tables

_CHART = re.compile(r"(?<!no )(?<!without )\b(?:(bar|column|line|pie|scatter) )?(?:chart|graph|plot)s?\b")
_KINDS: dict[str, ChartKind] = {"bar": "bar", "column": "bar", "line": "line", "pie": "pie", "scatter": "scatter"}
_NOT_DONE = {
    "colours by value": r"conditional(?:ly)? format|colou?r[- ](?:cod|scale)|data bars?|(?:banded|alternating) row"
    r"|(?:highlight|shade|colou?r)\w* [^.]{0,40}\b(?:cell|row|header)|\bhighlight\w* [^.]{0,60}\b(?:red|green|yellow)"
    r"|negative\w* [^.]{0,30}\b(?:red|brackets|parentheses)",
    "pivot tables": r"pivot ?(?:table|chart)",
    "formulas": r"\b(?:live|excel|with|using|use|as) formula",
    "merged cells": r"merged? (?:\w+ )?cells",
    "borders, fonts and logos": r"\b(?:borders?|fonts?|italics?|logo)\b",
    "bold totals": r"\bbold (?:the )?total|total\w*(?: row)? in bold",
    "frozen columns": r"\bfr(?:eeze|ozen) [^.,]{0,30}\bcolumns?\b(?! head)",
    "drop-down lists": r"drop-?downs?\b|data validation",
    "protection": r"password|protect(?:ed)? (?:the )?(?:sheet|workbook)",
    "sparklines": r"sparkline",
}


@dataclass(frozen=True)
class Wishes:
    request: str = ""
    currency: str = ""
    charts: Sequence[ChartSpec] = ()
    """Charts that the plan draws from this table, which the workbook draws from its own cells if it can."""
    has_other_charts: bool = False
    """Whether another output holds a chart, which may be the one that the request means."""


def make_workbook(
    sheets: Mapping[str, Sheet], decimals: Mapping[str, int], drawn: Sequence[Exhibit], wishes: Wishes
) -> tuple[bytes, list[str]]:
    """The file, and warnings. `drawn` are charts that it must hold: one with no table is of the first sheet's."""
    request = wishes.request.lower()
    tables = {name: make_table(*sheet, len(sheet.rows), request, wishes.currency) for name, sheet in sheets.items()}
    for table in tables.values():
        table.styles = [
            _with_places(style, decimals[name], request) if name in decimals and style.kind != "text" else style
            for name, style in zip(table.columns, table.styles, strict=True)
        ]
    exhibits = [Exhibit(name, table) for name, table in tables.items()]
    for chart in drawn:
        if chart.table or exhibits[0].png:
            exhibits.append(chart)
        else:
            exhibits[0].png, exhibits[0].chart = chart.png, chart.chart
    warnings = list(not_done(request, list(tables.values())))
    if (asked := _CHART.search(request)) and not drawn and not wishes.has_other_charts:
        options = (
            (exhibit, spec)
            for exhibit, table in zip(exhibits, tables.values(), strict=True)
            for spec in (*wishes.charts, *_plain_charts(table, _KINDS.get(asked[1]), request[asked.end() :][:80]))
            if can_draw(spec, table)
        )
        if found := next(options, None):
            found[0].chart = found[1]
        else:
            warnings.append("The workbook has no chart: no table has one row for each of a few labels or dates.")
    return write_tables(exhibits), warnings


def _with_places(style: Style, places: int, request: str) -> Style:
    if style.kind == "fraction" and re.search(AS_PERCENT, request):
        return replace(style, places=max(0, places - 2))
    return Style("number", places) if style.kind == "fraction" else replace(style, places=places)


def _plain_charts(table: Table, kind: ChartKind | None, described: str) -> Iterator[ChartSpec]:
    """An amount by the first column. The amount that the words after "chart" name comes first, then money."""
    columns = list(zip(table.columns, table.styles, strict=True))
    amounts = [(name, style) for name, style in columns[1:] if style.is_quantity]
    amounts.sort(key=lambda pair: (pair[0].lower().split("_")[-1] not in described, pair[1].kind != "money"))
    for name, _ in amounts[:1]:
        yield ChartSpec(kind=kind or ("line" if columns[0][1].kind == "date" else "bar"), x=columns[0][0], y=name)


def not_done(request: str, tables: list[Table]) -> Iterator[str]:
    """Warnings about formatting that the request asks for, and that a workbook of these tables lacks."""
    request, kinds = request.lower(), {style.kind for table in tables for style in table.styles}
    for cue, noun, met in ((AS_MONEY, "money", {"money"}), (AS_PERCENT, "a percentage", {"percent", "fraction"})):
        if re.search(rf"\bas (?:an? )?{cue}|{cue}[^.]{{0,30}}\bformat", request) and met.isdisjoint(kinds):
            yield f"No column of the workbook is formatted as {noun}, because none could be told to be that."
    if missing := [name for name, words in _NOT_DONE.items() if re.search(words, request)]:
        yield f"The workbook was written without {'; '.join(missing)}, which cannot be added here."
