"""From a spec and a table to a drawing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from analyst.tools.charts import distributions, network, plots, roles, totals
from analyst.tools.charts.columns import Column, from_parquet, from_values
from analyst.tools.charts.drawing import Drawing
from analyst.tools.charts.sheet import Sheet
from analyst.tools.charts.spec import ChartKind, ChartSpec

_KINDS: dict[ChartKind, Callable[[Sheet], Drawing]] = {
    "scatter": plots.scatter,
    "line": plots.line,
    "bar": totals.bar,
    "pie": totals.pie,
    "heatmap": totals.heatmap,
    "histogram": distributions.histogram,
    "box": distributions.box,
    "network": network.network,
}


def prepare(spec: ChartSpec, columns: list[str], rows: list[list[Any]]) -> Drawing:
    """For a table that is already in memory."""
    return _draw(spec, columns, lambda name: from_values(name, [row[columns.index(name)] for row in rows]))


def prepare_file(payload: dict[str, Any]) -> str:
    """For a table in a Parquet file. Runs in a worker, and returns the drawing as JSON."""
    spec, path = ChartSpec(**payload["spec"]), Path(payload["path"])
    return _draw(spec, payload["columns"], lambda name: from_parquet(name, path)).model_dump_json()


def _draw(spec: ChartSpec, columns: list[str], read: Callable[[str], Column]) -> Drawing:
    sheet = Sheet(spec, {role: read(name) for role, name in roles.cast(spec, columns).items()})
    for field in roles.unused(spec):
        sheet.warn(f"A {spec.kind} chart has no use for {field!r}, and ignores it.")
    return _KINDS[spec.kind](sheet)
