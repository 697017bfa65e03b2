"""A chart with every decision made, so that the two painters only have to put it on paper.

All positions are numbers: a date is milliseconds since 1970, and a category is its place on the axis.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from analyst.tools.charts.spec import LineStyle

DAY = 86_400_000
INK = "#1f2937"
MUTED = "#4b5563"
GRID = "#e8eaee"
RULE = "#9ca3af"
DASHES: dict[LineStyle, tuple[int, ...]] = {"solid": (), "dashed": (12, 7), "dotted": (3, 5), "dashdot": (12, 5, 3, 5)}
"""Pixels on and off."""


class Axis(BaseModel):
    label: str
    scale: Literal["linear", "log", "date", "category"] = "linear"
    ticks: list[tuple[float, str]] = []
    """Empty leaves them to the painter."""
    angle: int = 0
    limits: tuple[float, float] | None = None


class Points(BaseModel):
    mark: Literal["points"] = "points"
    name: str
    color: str
    x: list[float]
    y: list[float]
    size: float
    opacity: float = 1


class Line(BaseModel):
    mark: Literal["line"] = "line"
    name: str
    color: str
    x: list[float]
    y: list[float]
    style: LineStyle
    width: float
    dots: bool = False


class Bars(BaseModel):
    mark: Literal["bars"] = "bars"
    name: str
    colors: list[str]
    at: list[float]
    sizes: list[float]
    bases: list[float]
    width: float
    horizontal: bool
    hover: list[str]
    texts: list[str] = []
    opacity: float = 1


class Box(BaseModel):
    mark: Literal["box"] = "box"
    name: str
    color: str
    at: float
    width: float
    horizontal: bool
    levels: tuple[float, float, float, float, float]
    """Lower whisker, first quartile, median, third quartile, upper whisker."""


class Slices(BaseModel):
    mark: Literal["slices"] = "slices"
    labels: list[str]
    sizes: list[float]
    colors: list[str]
    texts: list[str]
    inks: list[str]


class Note(BaseModel):
    x: float
    y: float
    text: str
    color: str = INK


class Cells(BaseModel):
    mark: Literal["cells"] = "cells"
    name: str
    rows: list[list[float | None]]
    colors: list[str]
    limits: tuple[float, float]
    notes: list[Note]


class Node(BaseModel):
    x: float
    y: float
    name: str
    color: str
    size: float


class Edge(BaseModel):
    start: tuple[float, float]
    end: tuple[float, float]
    width: float
    color: str


class Graph(BaseModel):
    """Its positions are pixels, so that arrows can stop at a node's rim."""

    mark: Literal["graph"] = "graph"
    nodes: list[Node]
    edges: list[Edge]
    directed: bool
    notes: list[Note]
    extent: tuple[float, float]


Mark = Annotated[Points | Line | Bars | Box | Slices | Cells | Graph, Field(discriminator="mark")]


class Panel(BaseModel):
    title: str = ""
    marks: list[Mark]


class Key(BaseModel):
    """An entry of the legend. It stands for the marks of the same name."""

    name: str
    color: str
    shape: Literal["dot", "square"] | LineStyle


class Drawing(BaseModel):
    title: str
    x: Axis | None
    y: Axis | None
    panels: list[Panel]
    columns: int
    width: int
    height: int
    legend: list[Key]
    legend_title: str
    warnings: list[str]

    @property
    def rows(self) -> int:
        return -(-len(self.panels) // self.columns)

    @property
    def legend_on_top(self) -> bool:
        """A legend that fits on one line goes under the title, and leaves the plot its full width."""
        return not self.legend_title and len(self.panels) == 1 and len(self.legend) <= 2

    def characters(self) -> set[str]:
        """Every character that may be printed."""
        return set(self.model_dump_json(exclude={"warnings"}))
