"""The rows of a chart on their way to a drawing: cleaned, split into panels and series, with a note of each loss."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analyst.tools.charts import colors
from analyst.tools.charts.columns import Column, Places
from analyst.tools.charts.drawing import Axis, Drawing, Key, Mark, Panel
from analyst.tools.charts.labels import mid_sentence, shorten, wrap
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.errors import ToolError

MAX_SERIES = 20
MAX_FACETS = 12
WIDTH, HEIGHT = 900, 560


@dataclass(frozen=True)
class Group:
    """The rows of one series in one panel."""

    panel: int
    series: int
    name: str
    color: str
    rows: Places


class Sheet:
    def __init__(self, spec: ChartSpec, columns: dict[str, Column]) -> None:
        self.spec = spec
        self.columns = columns
        self.warnings: list[str] = []
        self.facets = [""]
        self.series = [""]
        self.colors: list[str] = []
        self.marks: list[list[Mark]] = [[]]

    def __getitem__(self, role: str) -> Column:
        return self.columns[role]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def keep(self, rows: NDArray[Any]) -> None:
        self.columns = {role: column.take(rows) for role, column in self.columns.items()}

    def drop(self, bad: NDArray[np.bool_], why: str) -> None:
        if bad.all():
            raise ToolError(f"The chart has nothing to draw: every row has {why}. Check the query.")
        if bad.any():
            self.warn(f"The chart leaves out {bad.sum():,} of {len(bad):,} rows, which have {why}.")
            self.keep(~bad)

    def clean(self, *, numbers: Sequence[str] = (), continuous: Sequence[str] = ()) -> None:
        """Read those roles as such, and drop the rows that cannot be placed."""
        for role in self.columns:
            column = self[role]
            self.columns[role] = (
                column.numbers() if role in numbers else column.continuous() if role in continuous else column
            )
        for role in list(self.columns):
            self.drop(~np.isfinite(self[role].values), f"no value in {self[role].name!r}")
        self.limit("facet", MAX_FACETS)

    def logarithmic(self, role: str, asked: bool) -> bool:
        """Whether that column gets a log axis. If so, the rows that have no place on one are dropped."""
        if asked and self[role].kind != "number":
            self.warn(f"The chart has no log axis for {self[role].name!r}, which does not hold numbers.")
            return False
        if asked:
            self.drop(self[role].values <= 0, f"zero or less in {self[role].name!r}, on a log axis")
        return asked

    def limit(self, role: str, most: int, *, by: str | None = None) -> None:
        """Keep the largest categories of a column: by their totals of another, else by their rows."""
        if role not in self.columns:
            return
        levels, places = self[role].levels()
        if len(levels) > most:
            sizes = np.bincount(places, abs(self[by].values) if by else None)
            self.warn(f"The chart shows only the {most} largest of the {len(levels):,} values of {self[role].name!r}.")
            self.keep(np.isin(places, np.argsort(-sizes, kind="stable")[:most]))

    def split(self, *, lump: bool = False, by: str | None = None) -> list[Group]:
        """Group the rows by panel and series. Series past the limit are dropped, or with `lump` drawn as one."""
        if not lump:
            self.limit("series", MAX_SERIES, by=by)
        self.facets, panels = self._names("facet")
        self.marks = [[] for _ in self.facets]
        self.series, series = self._names("series")
        asked = colors.parse(self.spec.color) if self.spec.kind != "heatmap" else []
        self.colors = colors.spread(asked, len(self.series))
        if len(self.series) > MAX_SERIES:
            self.colors[-1] = colors.OTHER
        return list(self._groups(panels, series))

    def _groups(self, panels: Places, series: Places) -> Iterator[Group]:
        for panel in range(len(self.facets)):
            inside = panels == panel
            for place, name in enumerate(self.series):
                if len(rows := np.flatnonzero(inside & (series == place))):
                    yield Group(panel, place, name, self.colors[place], rows)

    def _names(self, role: str) -> tuple[list[str], Places]:
        if role not in self.columns:
            return [""], np.zeros(len(self), dtype=np.intp)
        column = self[role]
        levels, places = column.levels()
        kept = np.sort(np.argsort(-np.bincount(places), kind="stable")[:MAX_SERIES])
        names = [shorten(name, 32) for name in column.labels(levels[kept])]
        if len(kept) < len(levels):
            self.warn(f"The chart draws all but {MAX_SERIES} of the {len(levels):,} values of {column.name!r} in grey.")
            renumbered = np.full(len(levels), len(kept))
            renumbered[kept] = range(len(kept))
            return [*names, "Other"], renumbered[places]
        return names, places

    @property
    def across(self) -> int:
        """Panels in a row."""
        return 2 if len(self.facets) == 4 else min(len(self.facets), 3)

    @property
    def panel_width(self) -> int:
        return (WIDTH - 110 - 130 * ("series" in self.columns)) // self.across

    def keys(self, shape: Any) -> list[Key]:
        named = zip(self.series, self.colors, strict=True)
        return [Key(name=name, color=color, shape=shape) for name, color in named if name]

    def label(self, role: str) -> str:
        asked = self.spec.x_label if role == "x" else self.spec.y_label if role == "y" else None
        return (asked or "").strip() or self[role].title

    def phrase(self, role: str) -> str:
        return mid_sentence(self.label(role))

    def finish(
        self,
        title: str,
        x: Axis | None,
        y: Axis | None,
        legend: Sequence[Key] = (),
        *,
        legend_title: str = "",
        height: int = HEIGHT,
    ) -> Drawing:
        rows = math.ceil(len(self.facets) / self.across)
        if legend and "series" in self.columns:
            legend_title = self["series"].title
        if x and y:
            x.label, y.label = wrap(x.label, 90), wrap(y.label, 56)
        return Drawing(
            title=wrap((self.spec.title or "").strip() or title, 72),
            x=x,
            y=y,
            panels=[
                Panel(title=name and shorten(f"{self['facet'].title}: {name}", 90 // self.across), marks=marks)
                for name, marks in zip(self.facets, self.marks, strict=True)
            ],
            columns=self.across,
            width=WIDTH,
            height=min(max(height, 120 + rows * (height - 320), 150 + 21 * len(legend)), 1800),
            legend=list(legend),
            legend_title=shorten(legend_title, 28),
            warnings=self.warnings,
        )
