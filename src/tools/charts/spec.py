"""The typed description of a chart. A figure is built from this and a table, and from nothing else."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

ChartKind = Literal["scatter", "line", "bar", "histogram", "box", "pie", "heatmap", "network"]
LineStyle = Literal["solid", "dashed", "dotted", "dashdot"]


class ChartSpec(BaseModel):
    """`x`, `y`, `series`, `facet` and `value` name columns. Rows are drawn as they come: aggregate in the query.

    - scatter, line: `x` and `y`.
    - bar: categories in `x` and heights in `y`, also when `horizontal`.
    - histogram: the raw values in `x`.
    - box: the raw values in `y`, with a box for each `x` if there is one.
    - pie: labels in `x` and sizes in `y`.
    - heatmap: `x`, `y` and `value`, a row for each cell.
    - network: an edge from `x` to `y` in each row, with its weight in `value` if there is one.
    """

    model_config = ConfigDict(extra="forbid")

    kind: ChartKind
    x: str | None = None
    y: str | None = None
    value: str | None = None
    series: str | None = None
    facet: str | None = None
    color: str | None = None
    """A CSS colour, or a comma list of them: one for each series, slice or bar."""
    line_style: LineStyle = "solid"
    stacked: bool = False
    horizontal: bool = False
    directed: bool = False
    log_x: bool = False
    log_y: bool = False
    bins: int | None = Field(default=None, ge=1, le=1000)
    regression: bool = False
    regression_color: str | None = None
    regression_style: LineStyle = "solid"
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
