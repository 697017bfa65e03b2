"""A drawing as a PNG by matplotlib. Runs in a worker."""

import base64
import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from analyst.tools.charts.drawing import (
    DASHES,
    DAY,
    GRID,
    INK,
    MUTED,
    RULE,
    Axis,
    Bars,
    Box,
    Cells,
    Drawing,
    Graph,
    Key,
    Line,
    Mark,
    Note,
    Points,
    Slices,
)
from analyst.tools.charts.spec import LineStyle

_DPI = 72  # so that a point is a pixel, as in the drawing
_DATES = ["%Y", "%b %Y", "%b %d", "%H:%M", "%H:%M", "%H:%M:%S"]
_DATES_ON_THE_DOT = ["%Y", "%b %Y", "%b %d", "%b %d", "%H:%M", "%H:%M:%S"]
_STYLE: dict[Any, Any] = {
    "font.size": 13,
    "text.parse_math": False,
    "text.color": MUTED,
    "text.hinting": "no_hinting",
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "axes.labelsize": 15,
    "axes.labelpad": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 1,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.scale_dashes": False,
    "legend.frameon": False,
}


def paint(payload: str) -> dict[str, str]:
    """The PNG in base64, and the characters that no font has."""
    drawing = Drawing.model_validate_json(payload)
    families, missing = _fonts(drawing.characters())
    png = io.BytesIO()
    with mpl.rc_context(_STYLE | {"font.family": families}), warnings.catch_warnings(action="ignore"):
        _figure(drawing).canvas.print_png(png)  # type: ignore[attr-defined]
    return {"png": base64.b64encode(png.getvalue()).decode(), "missing": "".join(sorted(missing))}


def _fonts(characters: set[str]) -> tuple[list[str], set[str]]:
    """As few font families as cover the text, and what they leave uncovered."""
    preferred = ["Liberation Sans", "Arial", "DejaVu Sans"]
    fonts = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name
    ]
    fonts.sort(key=lambda font: ([*preferred, font.name].index(font.name), "Sans" not in font.name, font.name))
    families, missing = [], {character for character in characters if character.isprintable()}
    for name, path in {font.name: font.fname for font in fonts}.items():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        if font.scalable and (found := {character for character in missing if font.get_char_index(ord(character))}):
            families.append(name)
            missing -= found
        if not missing:
            break
    return families, missing


def _figure(drawing: Drawing) -> Figure:
    figure = Figure(figsize=(drawing.width / _DPI, drawing.height / _DPI), dpi=_DPI)
    top = 1 - (30 + 24 * (drawing.title.count("\n") + 1)) / drawing.height
    figure.text(0.025, 1 - 20 / drawing.height, drawing.title, size=20, weight="bold", color=INK, va="top")
    FigureCanvasAgg(figure)
    shared = drawing.x is not None
    grid = list(figure.subplots(drawing.rows, drawing.columns, sharex=shared, sharey=shared, squeeze=False).flat)
    for spare in grid[len(drawing.panels) :]:
        spare.set_visible(False)
    for panel, axes in zip(drawing.panels, grid, strict=False):
        for layer, mark in enumerate(panel.marks):
            _mark(axes, mark, drawing, 2 + layer)
        if panel.title:
            axes.set_title(panel.title, size=13, color=INK)
    for place, axes in enumerate(grid[: len(drawing.panels)]):
        if drawing.x and drawing.y:
            _axis(axes, "x", drawing.x, outer=place + drawing.columns >= len(drawing.panels))
            _axis(axes, "y", drawing.y, outer=place % drawing.columns == 0)
        else:
            axes.set_axis_off()
    if isinstance(cells := drawing.panels[0].marks[0], Cells):
        bar = figure.colorbar(grid[0].images[0], ax=grid, aspect=32, pad=0.02, format=_Brief())
        bar.set_label(cells.name, size=13, color=MUTED)
        bar.ax.spines[:].set_visible(False)
    right = 0.982
    if drawing.legend:
        entries = [*map(_key, drawing.legend)], [key.name for key in drawing.legend]
        if drawing.legend_on_top:
            grid[0].legend(*entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        else:
            legend = figure.legend(*entries, title=drawing.legend_title, alignment="left", loc="upper right")
            legend.set_bbox_to_anchor((0, 0, 1, top), figure.transFigure)
            legend.get_title().set(color=INK, size=15)
            right -= legend.get_window_extent().width / drawing.width
    figure.set_layout_engine("constrained", rect=(0.012, 0.012, right - 0.012, top - 0.012), h_pad=0.08, w_pad=0.08)
    return figure


def _axis(axes: Axes, name: str, axis: Axis, *, outer: bool) -> None:
    side = axes.xaxis if name == "x" else axes.yaxis
    if axis.scale == "log":
        axes.set(**{f"{name}scale": "log"})
        side.set_minor_formatter(ticker.NullFormatter())
    if axis.ticks:
        side.set_major_locator(ticker.FixedLocator(_values([place for place, _ in axis.ticks], axis)))
        side.set_major_formatter(ticker.FixedFormatter([text for _, text in axis.ticks]))
    elif axis.scale == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        side.set_major_locator(locator)
        formatter = dates.ConciseDateFormatter(locator, formats=_DATES, zero_formats=_DATES_ON_THE_DOT)  # type: ignore[no-untyped-call]
        formatter.offset_formats = ["", "", "%Y", "%b %d, %Y", "%b %d, %Y", "%b %d, %Y"]
        side.set_major_formatter(formatter)
    else:
        side.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
        side.set_major_formatter(_Brief())
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    side.grid(axis.scale != "category")
    side.set_tick_params(label1On=outer)
    side.set_label_text(axis.label if outer else "", visible=outer)
    if axis.angle:
        for label in side.get_ticklabels():
            label.set(
                rotation=axis.angle, ha="right", va="center" if axis.angle == 90 else "top", rotation_mode="anchor"
            )


class _Brief(ticker.Formatter):
    """Ticks as plotly writes them, with one suffix for the whole axis: 5k, 10k, 15k."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        reach = max(map(abs, self.axis.get_view_interval())) if self.axis else 0
        for least, size, suffix in ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
            if x and least <= reach < 1e15:
                return f"{x / size:.10g}{suffix}"
        return f"{x:.10g}"


def _mark(axes: Axes, mark: Mark, drawing: Drawing, layer: int) -> None:
    match mark:
        case Points():
            x, y = _values(mark.x, drawing.x), _values(mark.y, drawing.y)
            axes.plot(x, y, "o", color=mark.color, ms=mark.size, mew=0, alpha=mark.opacity, zorder=layer)
        case Line():
            x, y = _values(mark.x, drawing.x), _values(mark.y, drawing.y)
            dots = "o" if mark.dots else ""
            axes.plot(x, y, color=mark.color, lw=mark.width, ls=_dashes(mark.style), marker=dots, ms=6, zorder=layer)
        case Bars():
            _bars(axes, mark, drawing.y if mark.horizontal else drawing.x)
        case Box():
            _box(axes, mark)
        case Slices():
            style = {"edgecolor": "white", "linewidth": 2}
            axes.pie(mark.sizes, colors=mark.colors, startangle=90, counterclock=False, wedgeprops=style, radius=1.2)
            for wedge, text, ink in zip(axes.patches, mark.texts, mark.inks, strict=True):
                turn = np.radians((wedge.theta1 + wedge.theta2) / 2)  # type: ignore[attr-defined]
                axes.text(0.88 * np.cos(turn), 0.88 * np.sin(turn), text, color=ink, size=14, ha="center", va="center")
        case Cells():
            shades = LinearSegmentedColormap.from_list("", mark.colors)
            low, high = mark.limits
            axes.imshow(
                np.array(mark.rows, dtype=float), shades, vmin=low, vmax=high, aspect="auto", interpolation="nearest"
            )
            _notes(axes, mark.notes, 12)
        case Graph():
            _graph(axes, mark)


def _bars(axes: Axes, mark: Bars, axis: Axis | None) -> None:
    draw = axes.barh if mark.horizontal else axes.bar
    at, (width,) = _values(mark.at, axis), _values([mark.width], axis)
    bars = draw(at, mark.sizes, width, mark.bases, color=mark.colors, alpha=mark.opacity, linewidth=0)
    for bar, base in zip(bars, mark.bases, strict=True):
        bar.set_in_layout(False)
        if base:  # or the axis would end flush with a pile whose top piece is thin
            bar.sticky_edges.x[:] = bar.sticky_edges.y[:] = []
    if mark.texts:
        axes.bar_label(bars, mark.texts, padding=3)
        (axes.set_xmargin if mark.horizontal else axes.set_ymargin)(0.08)


def _box(axes: Axes, mark: Box) -> None:
    stroke = {"color": mark.color, "linewidth": 2}
    axes.bxp(
        [dict(zip(("whislo", "q1", "med", "q3", "whishi"), mark.levels, strict=True))],
        [mark.at],
        widths=mark.width,
        orientation="horizontal" if mark.horizontal else "vertical",
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops={"facecolor": to_rgba(mark.color, 0.4), "edgecolor": mark.color, "linewidth": 2},
        whiskerprops=stroke,
        capprops=stroke,
        medianprops=stroke,
    )


def _graph(axes: Axes, mark: Graph) -> None:
    edges, nodes = mark.edges, mark.nodes
    if mark.directed:
        for edge in edges:
            head = {"arrowstyle": "-|>", "mutation_scale": 18 + 2 * edge.width, "shrinkA": 0, "shrinkB": 0}
            axes.add_artist(FancyArrowPatch(edge.start, edge.end, color=edge.color, lw=edge.width, **head))  # type: ignore[arg-type]
    else:
        strokes = {"colors": [edge.color for edge in edges], "linewidths": [edge.width for edge in edges]}
        axes.add_collection(LineCollection([(edge.start, edge.end) for edge in edges], zorder=1, **strokes))
    x, y, areas = zip(*((node.x, node.y, node.size**2) for node in nodes), strict=True)
    axes.scatter(x, y, areas, [node.color for node in nodes], edgecolors="white", linewidths=1.5, zorder=2)
    _notes(axes, mark.notes, 14 if len(nodes) <= 25 else 11)
    axes.set(xlim=(0, mark.extent[0]), ylim=(0, mark.extent[1]))


def _notes(axes: Axes, notes: list[Note], size: int) -> None:
    for note in notes:
        axes.text(note.x, note.y, note.text, color=note.color, size=size, ha="center", va="center", in_layout=False)


def _key(key: Key) -> Line2D:
    if key.shape == "dot" or key.shape == "square":
        return Line2D([], [], color=key.color, ls="", marker="o" if key.shape == "dot" else "s", ms=10)
    return Line2D([], [], color=key.color, lw=3, ls=_dashes(key.shape))


def _dashes(style: LineStyle) -> Any:
    return (0, DASHES[style]) if DASHES[style] else "-"


def _values(values: list[float], axis: Axis | None) -> list[float]:
    """matplotlib counts dates in days."""
    return [value / DAY for value in values] if axis and axis.scale == "date" else values
