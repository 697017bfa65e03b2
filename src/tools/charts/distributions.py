"""Charts of raw values: histograms and box plots."""

import math
from dataclasses import replace

import numpy as np

from analyst.tools.charts import axes, colors, totals
from analyst.tools.charts.columns import Column, Floats
from analyst.tools.charts.drawing import DAY, Axis, Bars, Box, Drawing, Points
from analyst.tools.charts.labels import figure
from analyst.tools.charts.sheet import HEIGHT, Sheet

MAX_BINS = 60
MAX_BOXES = 40
MAX_OUTLIERS = 2000


def histogram(sheet: Sheet) -> Drawing:
    spec = sheet.spec
    _weigh(sheet)
    sheet.clean(continuous=["x"])
    if sheet["x"].kind == "text":
        return _count_categories(sheet)
    log = sheet.logarithmic("x", spec.log_x)
    groups = sheet.split()
    column = sheet["x"]
    values = np.log10(column.values) if log else column.values
    edges = _edges(values, spec.bins, DAY if column.kind == "date" else 1)
    bounds = 10**edges if log else edges
    ends = column.labels(bounds) if column.kind == "date" else [*map(figure, bounds)]
    piles = np.zeros((len(sheet.facets), len(edges) - 1))
    reach = [np.zeros(1)]
    # Two series can be read through each other. More stand side by side.
    lanes = len(sheet.series) if len(sheet.series) > 2 and not spec.stacked else 1
    width = (edges[1] - edges[0]) * (0.85 / lanes if lanes > 1 else 0.96 if len(edges) <= 100 else 1)
    for group in groups:
        counts = np.histogram(values[group.rows], edges, weights=sheet["y"].values[group.rows])[0]
        at = np.flatnonzero(counts)
        reach.append(piles[group.panel] + counts)
        sheet.marks[group.panel].append(
            Bars(
                name=group.name,
                colors=[group.color] * len(at),
                at=((edges[at] + edges[at + 1]) / 2 + (group.series % lanes - (lanes - 1) / 2) * width).tolist(),
                sizes=counts[at].tolist(),
                bases=piles[group.panel, at].tolist(),
                width=width,
                horizontal=spec.horizontal,
                hover=[f"{ends[place]} to {ends[place + 1]}: {counts[place]:,.0f}" for place in at],
                opacity=0.6 if len(sheet.series) == 2 and not spec.stacked else 1,
            )
        )
        piles[group.panel] += counts * spec.stacked
    base = _bin_axis(sheet, values, edges, log=log)
    size = axes.quantities(sheet.label("y"), np.concatenate(reach), log=spec.log_y)
    x, y = (size, base) if spec.horizontal else (base, size)
    return sheet.finish(f"Distribution of {sheet.phrase('x')}", x, y, sheet.keys("square"))


def _weigh(sheet: Sheet) -> None:
    """Make `y` what each row counts for: one, unless the table is already a count of each value."""
    x, y = sheet["x"], sheet.columns.get("y")
    if y is not None and y.name != x.name:
        keys = [column.values for role, column in sheet.columns.items() if role != "y"]
        whole = y.kind == "number" and bool(((y.values >= 0) & (y.values == np.round(y.values))).all())
        if whole and y.values.any() and np.unique(keys, axis=1).shape[1] == len(sheet):
            sheet.warn(f"The histogram reads {y.name!r} as the number of times that each {x.name!r} occurs.")
            return
        sheet.warn(f"The histogram counts rows, and does not use {y.name!r}.")
    sheet.columns["y"] = Column("count", "number", np.ones(len(sheet)))


def _count_categories(sheet: Sheet) -> Drawing:
    roles = [role for role in sheet.columns if role != "y"]
    _, first, places = np.unique([sheet[role].values for role in roles], axis=1, return_index=True, return_inverse=True)
    counts = np.bincount(places.ravel(), sheet["y"].values).astype(float)
    sheet.keep(first)
    sheet.columns["y"] = replace(sheet["y"], values=counts)
    return totals.bar(sheet)


def _edges(values: Floats, bins: int | None, unit: int) -> Floats:
    """Exactly `bins` bins if asked. Else a bin for each whole number or day if they are few, else round edges."""
    low, high = float(values.min()), float(values.max())
    if high - low <= abs(high) * 1e-12:
        half = max(unit, abs(low) * 1e-9) / 2
        return np.array([low - half, low + half])
    if bins:
        return np.linspace(low, high, bins + 1)
    whole = bool((values % unit == 0).all())
    if whole and (high - low) / unit <= min(30, max(12, len(values) / 2)):
        return np.arange(low - unit / 2, high + unit, unit, dtype=float)
    first, third = np.percentile(values, [25, 75])
    sturges = math.log2(len(values)) + 1
    freedman = (high - low) / (2 * (third - first)) * len(values) ** (1 / 3) if third > first else 0
    rough = (high - low) / unit / min(max(sturges, freedman, 5), MAX_BINS / 1.5, 3 * len(values) ** 0.5)
    power = 10.0 ** math.floor(math.log10(rough))
    step = min((power * size for size in (1, 2, 5, 10)), key=lambda size: abs(math.log(size / rough)))
    step = (max(step, 1) if whole else step) * unit
    # Rounded, so that a value such as 0.3 falls in the bin that starts at 0.3 and not at 0.30000000000000004.
    steps = np.arange(math.floor(low / step), math.floor(high / step) + 2) * step
    edges = np.array([float(f"{edge:.15g}") for edge in steps])
    edges[0], edges[-1] = min(edges[0], low), max(edges[-1], high)
    return edges


def _bin_axis(sheet: Sheet, values: Floats, edges: Floats, *, log: bool) -> Axis:
    label = sheet.label("x")
    if sheet["x"].kind == "date":
        return Axis(label=label, scale="date")
    if not log:
        return axes.quantities(label, values)
    # The bins are equal in the logarithm, so they are laid out in it, and only the ticks show the values.
    ticks = axes.quantities(label, 10**edges, log=True).ticks or [(tick, figure(tick)) for tick in 10 ** edges[[0, -1]]]
    return Axis(label=label, ticks=[(math.log10(tick), text) for tick, text in ticks], limits=(edges[0], edges[-1]))


def box(sheet: Sheet) -> Drawing:
    spec = sheet.spec
    sheet.clean(numbers=["y"])
    log = sheet.logarithmic("y", spec.log_y or (spec.horizontal and spec.log_x))
    title = f"Distribution of {sheet.phrase('y')}"
    if "x" not in sheet.columns and "series" in sheet.columns:
        sheet.columns["x"] = sheet["series"]
    if "x" in sheet.columns:
        title += f" by {sheet.phrase('x')}"
    else:
        sheet.columns["x"] = Column("rows", "text", np.zeros(len(sheet)), ["All"])
    sheet.limit("x", MAX_BOXES)
    groups = sheet.split()
    levels, places = sheet["x"].levels()
    lanes = len(sheet.series) if "series" in sheet.columns and sheet["series"].name != sheet["x"].name else 1
    asked = colors.parse(spec.color)
    each = colors.spread(asked, len(levels)) if len(asked) > 1 and "series" not in sheet.columns else None
    lane = (0.7 if len(levels) * lanes > 2 else 0.4) / lanes
    most = max(10, MAX_OUTLIERS // (len(groups) * len(levels)))
    for group in groups:
        marks = sheet.marks[group.panel]
        for place in np.unique(places[group.rows]):
            five, outliers = _summarise(sheet["y"].values[group.rows[places[group.rows] == place]])
            if len(outliers) > most:
                sheet.warn("The chart shows only some of the outliers, the most extreme included.")
                outliers = outliers[np.linspace(0, len(outliers) - 1, most).astype(int)]
            at = place + (group.series % lanes - (lanes - 1) / 2) * lane
            color = each[place] if each else group.color
            marks.append(
                Box(name=group.name, color=color, at=at, width=lane * 0.8, horizontal=spec.horizontal, levels=five)
            )
            if len(outliers):
                dots = [at] * len(outliers), outliers.tolist()
                across, up = dots[::-1] if spec.horizontal else dots
                marks.append(Points(name=group.name, color=color, x=across, y=up, size=5, opacity=0.7))
    height = max(HEIGHT, 150 + 22 * len(levels)) if spec.horizontal else HEIGHT
    room = height - 150 if spec.horizontal else sheet.panel_width
    base = axes.categories(sheet.label("x"), sheet["x"].labels(levels), room, upright=spec.horizontal)
    size = axes.quantities(sheet.label("y"), sheet["y"].values, log=log)
    x, y = (size, base) if spec.horizontal else (base, size)
    return sheet.finish(title, x, y, sheet.keys("square"), height=height)


def _summarise(values: Floats) -> tuple[tuple[float, float, float, float, float], Floats]:
    """Tukey's box: the whiskers reach the last values within 1.5 interquartile ranges of it."""
    first, median, third = np.percentile(values, [25, 50, 75])
    reach = 1.5 * (third - first)
    inside = (values >= first - reach) & (values <= third + reach)
    low, high = values[inside].min(initial=first), values[inside].max(initial=third)
    return (low, first, median, third, high), np.unique(values[~inside])
