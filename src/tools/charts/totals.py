"""Charts of one figure for each category: bars, pies and heat maps."""

import numpy as np

from analyst.tools.charts import axes, colors
from analyst.tools.charts.columns import Floats, Places
from analyst.tools.charts.drawing import Bars, Cells, Drawing, Key, Note, Slices
from analyst.tools.charts.labels import figure, shorten
from analyst.tools.charts.sheet import HEIGHT, Sheet

MAX_NAMED = 60
MAX_ORDERED = 1000
MAX_SLICES = 12
MAX_CELLS_ACROSS = 200


def bar(sheet: Sheet) -> Drawing:
    spec = sheet.spec
    sheet.clean(numbers=["y"])
    log = sheet.logarithmic("y", spec.log_y or (spec.horizontal and spec.log_x))
    sheet.limit("x", MAX_ORDERED if _is_sequence(sheet, "x") else MAX_NAMED, by="y")
    groups = sheet.split(by="y")
    names, places = _bar_order(sheet)
    asked = colors.parse(spec.color)
    each = colors.spread(asked, len(names)) if len(asked) > 1 and "series" not in sheet.columns else None
    sums = [_add_up(sheet, places[group.rows], sheet["y"].values[group.rows]) for group in groups]
    # Series that never share a category only colour the bars, and need no lanes of their own.
    spots = [(group.panel, place) for group, (at, _) in zip(groups, sums, strict=True) for place in at.tolist()]
    shared = len(set(spots)) < len(spots)
    lanes = len(sheet.series) if shared and not spec.stacked else 1
    width = (0.72 if len(names) > 2 else 0.5) / lanes
    letters = max(len(figure(size)) for _, sizes in sums for size in sizes)
    room_each = sheet.panel_width / len(names) * (width if lanes > 1 else 1)
    labelled = not (spec.stacked and shared) and (
        len(names) * lanes <= 40 if spec.horizontal else room_each > 8 * letters
    )
    piles = np.zeros((len(sheet.facets), 2, len(names)))
    reach = [np.zeros(1)]
    for group, (at, sizes) in zip(groups, sums, strict=True):
        pile = (group.panel, (sizes < 0).astype(int), at)
        bases = piles[pile]
        piles[pile] += sizes * spec.stacked
        reach.append(bases + sizes)
        sheet.marks[group.panel].append(
            Bars(
                name=group.name,
                colors=[each[place] if each else group.color for place in at],
                at=(at + (group.series % lanes - (lanes - 1) / 2) * width).tolist(),
                sizes=sizes.tolist(),
                bases=bases.tolist(),
                width=width,
                horizontal=spec.horizontal,
                hover=[f"{shorten(names[place], 80)}: {size:,.10g}" for place, size in zip(at, sizes, strict=True)],
                texts=[*map(figure, sizes)] if labelled else [],
            )
        )
    along, value = sheet.label("x"), sheet.label("y")
    title = f"{value} by {sheet.phrase('x')}"
    height = max(HEIGHT, min(150 + len(names) * max(20, 14 * lanes), 1400)) if spec.horizontal else HEIGHT
    room = (height - 150) // (1 + (len(sheet.facets) > 3)) if spec.horizontal else sheet.panel_width
    base = axes.categories(along, names, room, upright=spec.horizontal)
    size = axes.quantities(value, ends := np.concatenate(reach), log=log)
    if labelled and not log and (span := np.ptp(ends)):
        margin = span * (9 * letters / (sheet.panel_width * 0.7) if spec.horizontal else 0.08)
        size.limits = (ends.min() - margin * (ends.min() < 0), ends.max() + margin * (ends.max() > 0))
    x, y = (size, base) if spec.horizontal else (base, size)
    return sheet.finish(title, x, y, sheet.keys("square"), height=height)


def _is_sequence(sheet: Sheet, role: str) -> bool:
    """Numbers, dates and the likes of 2024-Q1 can be read with most labels left out. Names cannot."""
    return all(text[:1].isdigit() for text in sheet[role].texts)


def _bar_order(sheet: Sheet) -> tuple[list[str], Places]:
    """Names keep the rows' order. Numbers and dates ascend, unless the rows are plainly a ranking."""
    column = sheet["x"]
    levels, places = column.levels()
    steps = np.diff(sheet["y"].values)
    if len(levels) == len(places) >= 5 and (steps < 0).all():
        return column.labels(column.values), np.arange(len(places))
    return column.labels(levels), places


def _add_up(sheet: Sheet, places: Places, values: Floats) -> tuple[Places, Floats]:
    at = np.unique(places)
    if len(at) < len(places):
        sheet.warn(f"The chart adds up {sheet['y'].name!r} over the rows that share a {sheet['x'].name!r}.")
    return at, np.bincount(places, values)[at].astype(float)


def pie(sheet: Sheet) -> Drawing:
    sheet.clean(numbers=["y"])
    sheet.drop(sheet["y"].values <= 0, f"zero or less in {sheet['y'].name!r}, which a pie cannot show")
    groups = sheet.split()
    levels, places = sheet["x"].levels()
    values = sheet["y"].values
    kept = np.arange(len(levels))
    if len(levels) > MAX_SLICES:
        kept = np.argsort(-np.bincount(places, values), kind="stable")[: MAX_SLICES - 1]
        sheet.warn(f"The chart joins the {len(levels) - len(kept):,} smallest slices into one.")
    names = [shorten(name, 32) for name in sheet["x"].labels(levels[kept])]
    shades = colors.spread(colors.parse(sheet.spec.color), len(names))
    if len(kept) < len(levels):
        names, shades = [*names, f"{len(levels) - len(kept):,} others"], [*shades, colors.OTHER]
    slice_of = np.full(len(levels), len(kept))
    slice_of[kept] = range(len(kept))
    for group in groups:
        at, sums = _add_up(sheet, places[group.rows], values[group.rows])
        sizes = np.bincount(slice_of[at], sums)
        shown = np.flatnonzero(sizes)
        shares = sizes[shown] / sizes.sum()
        sheet.marks[group.panel].append(
            Slices(
                labels=[names[place] for place in shown],
                sizes=sizes[shown].tolist(),
                colors=[shades[place] for place in shown],
                inks=[colors.ink_on(shades[place]) for place in shown],
                texts=[f"{share:.1%}" if share >= 0.035 * sheet.across else "" for share in shares],
            )
        )
    legend = [Key(name=name, color=shade, shape="square") for name, shade in zip(names, shades, strict=True)]
    title = f"{sheet.label('y')} by {sheet.phrase('x')}"
    return sheet.finish(title, None, None, legend, legend_title=sheet.label("x"))


def heatmap(sheet: Sheet) -> Drawing:
    sheet.clean(numbers=["value"])
    for role in ("x", "y"):
        sheet.limit(role, MAX_CELLS_ACROSS if _is_sequence(sheet, role) else MAX_NAMED, by="value")
    groups = sheet.split()
    (x_levels, x), (y_levels, y) = sheet["x"].levels(), sheet["y"].levels()
    shape = (len(y_levels), len(x_levels))
    grids = []
    for group in groups:
        cells = np.ravel_multi_index((y[group.rows], x[group.rows]), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1])
        if counts.max() > 1:
            sheet.warn(f"The chart averages {sheet['value'].name!r} over the rows that share a cell.")
        sums = np.bincount(cells, sheet["value"].values[group.rows], minlength=len(counts))
        grids.append((sums / np.where(counts, counts, np.nan)).reshape(shape))
    low, high = float(np.nanmin(grids)), float(np.nanmax(grids))
    stops = colors.scale(sheet.spec.color, diverging=low < 0 < high)
    if low < 0 < high and len(stops) == 3:
        low, high = min(low, -high), max(-low, high)
    elif low == high:
        low -= abs(low) or 1
    width, height = sheet.panel_width - 140 // sheet.across, max(HEIGHT, min(190 + 18 * shape[0], 1300))
    room = (height - 170) // (1 + (len(groups) > 3))
    roomy = width / shape[1] >= 46 and room / shape[0] >= 20
    for group, grid in zip(groups, grids, strict=True):
        notes = [
            Note(
                x=column,
                y=row,
                text=figure(value, 3),
                color=colors.ink_on(colors.along(stops, (value - low) / (high - low))),
            )
            for (row, column), value in (np.ndenumerate(grid) if roomy else ())
            if not np.isnan(value)
        ]
        rows = [[None if np.isnan(value) else value for value in row] for row in grid.tolist()]
        name = shorten(sheet.label("value"), 40)
        sheet.marks[group.panel].append(Cells(name=name, rows=rows, colors=stops, limits=(low, high), notes=notes))
    return sheet.finish(
        f"{sheet.label('value')} by {sheet.phrase('x')} and {sheet.phrase('y')}",
        axes.categories(sheet.label("x"), sheet["x"].labels(x_levels), width, margin=0.5),
        axes.categories(sheet.label("y"), sheet["y"].labels(y_levels), room, upright=True, margin=0.5),
        height=height,
    )
