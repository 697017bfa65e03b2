"""Scatter and line charts, and their regression lines."""

import numpy as np

from analyst.tools.charts import axes, colors
from analyst.tools.charts.columns import Floats, Places
from analyst.tools.charts.drawing import INK, Axis, Drawing, Key, Line, Points
from analyst.tools.charts.labels import figure
from analyst.tools.charts.sheet import HEIGHT, Group, Sheet

MAX_POINTS = 4000
_GRID = 36
_DENSE = 1000
"""From here on, a regression line needs a white bed to stand out."""


def scatter(sheet: Sheet) -> Drawing:
    groups, (x_axis, x), (y_axis, y) = _place(sheet, lump=True)
    shown = np.ones(len(x), dtype=bool)
    if len(x) > MAX_POINTS:
        shown = _sample(_scaled(x, x_axis), _scaled(y, y_axis), groups)
        fitted = " The regression line is fitted on all of them." if sheet.spec.regression else ""
        sheet.warn(f"The chart shows {shown.sum():,} of {len(x):,} points, outliers included.{fitted}")
    size, opacity = (9, 0.85) if len(x) <= 200 else (6, 0.7) if len(x) <= 1500 else (4, 0.55)
    for group in sorted(groups, key=lambda group: group.color != colors.OTHER):
        rows = group.rows[shown[group.rows]]
        sheet.marks[group.panel].append(
            Points(
                name=group.name, color=group.color, x=x[rows].tolist(), y=y[rows].tolist(), size=size, opacity=opacity
            )
        )
    legend = sheet.keys("dot") + _regress(sheet, groups, (x_axis, x), (y_axis, y))
    return sheet.finish(f"{sheet.label('y')} vs {sheet.phrase('x')}", x_axis, y_axis, legend)


def line(sheet: Sheet) -> Drawing:
    groups, (x_axis, x), (y_axis, y) = _place(sheet, lump=False)
    for group in groups:
        rows = group.rows[np.argsort(x[group.rows], kind="stable")]
        if (np.diff(x[rows]) == 0).any():
            sheet.warn(f"A line has several rows for one {sheet['x'].name!r}. Aggregate them, or name a series.")
        if len(rows) > (most := max(MAX_POINTS // len(groups), 500)):
            sheet.warn("The chart's long lines are thinned, keeping their peaks and troughs.")
            rows = _peaks(rows, y, most)
        sheet.marks[group.panel].append(
            Line(
                name=group.name,
                color=group.color,
                x=x[rows].tolist(),
                y=y[rows].tolist(),
                style=sheet.spec.line_style,
                width=2.5 if len(rows) <= 400 else 1.5,
                dots=len(rows) <= 40 // sheet.across,
            )
        )
    legend = sheet.keys(sheet.spec.line_style) + _regress(sheet, groups, (x_axis, x), (y_axis, y))
    link = "over time" if x_axis.scale == "date" else f"by {sheet.phrase('x')}"
    return sheet.finish(f"{sheet.label('y')} {link}", x_axis, y_axis, legend)


def _place(sheet: Sheet, *, lump: bool) -> tuple[list[Group], tuple[Axis, Floats], tuple[Axis, Floats]]:
    sheet.clean(numbers=["y"] if sheet.spec.kind == "line" else [], continuous=["x", "y"])
    log_x, log_y = sheet.logarithmic("x", sheet.spec.log_x), sheet.logarithmic("y", sheet.spec.log_y)
    return (
        sheet.split(lump=lump, by="y"),
        axes.positions(sheet.label("x"), sheet["x"], sheet.panel_width, log=log_x),
        axes.positions(sheet.label("y"), sheet["y"], (HEIGHT - 140) // sheet.across, log=log_y, upright=True),
    )


def _scaled(values: Floats, axis: Axis) -> Floats:
    return np.log10(values) if axis.scale == "log" else values


def _sample(x: Floats, y: Floats, groups: list[Group]) -> np.typing.NDArray[np.bool_]:
    """A seeded sample keeps the density, and a point from each cell of a grid keeps the outliers."""
    shown = np.zeros(len(x), dtype=bool)
    across, down = (((values - values.min()) / (np.ptp(values) or 1) * (_GRID - 1)).astype(int) for values in (x, y))
    cells = np.full(_GRID * _GRID, -1)
    cells[across * _GRID + down] = np.arange(len(x))
    shown[cells[cells >= 0]] = True
    for group in groups:
        shown[group.rows[:3]] = True
    shown[np.random.default_rng(0).choice(len(x), MAX_POINTS - int(shown.sum()), replace=False)] = True
    return shown


def _peaks(rows: Places, y: Floats, most: int) -> Places:
    kept = {0, len(rows) - 1}
    for part in np.array_split(np.arange(len(rows)), most // 2):
        values = y[rows[part]]
        kept.update((part[values.argmin()], part[values.argmax()]))
    return rows[sorted(kept)]


def _regress(sheet: Sheet, groups: list[Group], across: tuple[Axis, Floats], up: tuple[Axis, Floats]) -> list[Key]:
    """Add a least-squares line to each panel, last so that it lies on top, and return its key."""
    spec, (x_axis, all_x), (y_axis, all_y) = sheet.spec, across, up
    if not spec.regression:
        return []
    red = colors.PLAIN["red"]
    color = (colors.parse(spec.regression_color) or [INK if red in sheet.colors or len(sheet.colors) > 3 else red])[0]
    keys = []
    for panel, marks in enumerate(sheet.marks):
        rows = np.concatenate([group.rows for group in groups if group.panel == panel])
        x, y = _scaled(all_x[rows], x_axis), _scaled(all_y[rows], y_axis)
        if not np.ptp(x) or y_axis.scale == "category":
            sheet.warn(f"No regression line fits: it needs numbers in {sheet['y'].name!r}, at two or more places on x.")
            continue
        dx, dy = x - x.mean(), y - y.mean()
        slope = float((dx * dy).sum() / (dx * dx).sum())
        intercept = float(y.mean() - slope * x.mean())
        name = "Regression line"
        if "log" in (x_axis.scale, y_axis.scale):
            name += " (log)"
        elif len(sheet.marks) == 1 and "series" not in sheet.columns and x_axis.scale == y_axis.scale == "linear":
            name += f": y = {figure(slope)}x {'-' if intercept < 0 else '+'} {figure(abs(intercept))}"
        ends = np.array([x.min(), x.max()])
        heights = y.mean() + slope * (ends - x.mean())
        fit = Line(
            name=name,
            color=color,
            x=(10**ends if x_axis.scale == "log" else ends).tolist(),
            y=(10**heights if y_axis.scale == "log" else heights).tolist(),
            style=spec.regression_style,
            width=3,
        )
        if len(rows) > _DENSE:
            marks.append(fit.model_copy(update={"color": "#ffffff", "style": "solid", "width": 6}))
        marks.append(fit)
        keys = [Key(name=name, color=color, shape=spec.regression_style)]
    return keys
