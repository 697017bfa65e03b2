"""The report as the plain data that the HTML and PDF templates print."""

from dataclasses import asdict
from typing import Any

from analyst.tools.charts.labels import humanise, shorten
from analyst.tools.reports.model import Exhibit, Report, Table

_CELL_CHARS = 300


def printable(report: Report, most_rows: int, most_columns: int) -> dict[str, Any]:
    def exhibit(one: Exhibit) -> dict[str, Any]:
        table = printed_table(one.table, most_rows, most_columns) if one.table and not one.png else None
        return {"kind": "exhibit", "title": one.title, "program": one.program, "png": one.png, "table": table}

    turns = [
        {
            "question": turn.question,
            "prose": [exhibit(part) if isinstance(part, Exhibit) else asdict(part) for part in turn.prose],
            "answers": [asdict(answer) | {"value": answer.value is not None} for answer in turn.answers],
            "exhibits": list(map(exhibit, turn.exhibits)),
        }
        for turn in report.turns
    ]
    return vars(report) | {"turns": turns, "programs": list(map(asdict, report.programs))}


def printed_table(table: Table, most_rows: int, most_columns: int) -> dict[str, Any]:
    styles, rows = table.styles[:most_columns], table.rows[:most_rows]
    counts = {"rows": (len(rows), table.total_rows), "columns": (len(styles), len(table.columns))}
    cuts = [f"the first {shown:,} of {total:,} {noun}" for noun, (shown, total) in counts.items() if shown < total]
    return {
        "headers": list(map(humanise, table.columns[:most_columns])),
        "right": [style.is_quantity for style in styles],
        "rows": [
            [shorten(style.show(cell), _CELL_CHARS) for style, cell in zip(styles, row, strict=False)] for row in rows
        ],
        "note": f"This shows {' and '.join(cuts)}." if cuts else "" if rows else "There are no rows.",
    }
