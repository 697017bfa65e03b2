"""A drawing as a plotly figure: plain JSON, with no template, no markup of the user's and no reference to anything."""

import datetime as dt
import html
import math
from typing import Any

from analyst.tools.charts.drawing import (
    DASHES,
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
from analyst.tools.charts.labels import breadth
from analyst.tools.charts.spec import LineStyle

Json = dict[str, Any]

_FONT = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"


def to_figure(drawing: Drawing) -> Json:
    layout = _layout(drawing)
    data = []
    for place, panel in enumerate(drawing.panels):
        suffix = str(place + 1) if place else ""
        across, up = _domain(drawing, place)
        for mark in panel.marks:
            for trace in _traces(mark, drawing):
                where = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": False}
                data.append(
                    trace
                    | ({"domain": {"x": across, "y": up}, "showlegend": False} if trace["type"] == "pie" else where)
                )
            if isinstance(mark, Bars):  # their figures shrink together to fit, and go when too small to read
                layout["uniformtext"] = {"mode": "hide", "minsize": 8}
            if isinstance(mark, Graph):
                layout["xaxis"] = {"visible": False, "range": [0, mark.extent[0]]}
                layout["yaxis"] = {"visible": False, "range": [0, mark.extent[1]]}
                layout["margin"] |= {"l": 20, "r": 20, "b": 20}
        if drawing.x and drawing.y:
            x = _axis(drawing.x, outer=place + drawing.columns >= len(drawing.panels), upright=False)
            y = _axis(drawing.y, outer=place % drawing.columns == 0, upright=True)
            layout[f"xaxis{suffix}"] = (
                x | {"domain": across, "anchor": f"y{suffix}"} | ({"matches": "x"} if place else {})
            )
            layout[f"yaxis{suffix}"] = y | {"domain": up, "anchor": f"x{suffix}"} | ({"matches": "y"} if place else {})
        if panel.title:
            position = {"x": sum(across) / 2, "y": up[1], "xref": "paper", "yref": "paper"}
            anchors = {"xanchor": "center", "yanchor": "bottom", "showarrow": False}
            layout["annotations"].append({"text": _text(panel.title), "font": {"color": INK}, **position, **anchors})
    if drawing.x is None and "xaxis" not in layout:
        layout["xaxis"] = layout["yaxis"] = {"visible": False}
    return {"data": [*data, *map(_key, drawing.legend)], "layout": layout}


def _layout(drawing: Drawing) -> Json:
    lines = drawing.title.count("\n") + 1
    crowded = (drawing.legend and drawing.legend_on_top) or len(drawing.panels) > 1
    names = max((breadth(text) for _, text in (drawing.y.ticks if drawing.y else ())), default=0)
    legend: Json = {"title": {"text": _text(drawing.legend_title), "font": {"color": INK}}, "tracegroupgap": 0}
    if drawing.legend_on_top:
        legend |= {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.005, "yanchor": "bottom"}
    return {
        "width": drawing.width,
        "height": drawing.height,
        "title": {
            "text": _text(drawing.title),
            "font": {"size": 20, "color": INK, "weight": 700},
            "x": 0.025,
            "y": 1 - 36 / drawing.height,
        },
        "font": {"family": _FONT, "size": 13, "color": MUTED},
        "margin": {
            "l": max(78, 62 + 7 * names),
            "r": 34,
            "t": 44 + 26 * lines + (18 if crowded else 0),
            "b": 64 if drawing.x else 30,
        },
        "paper_bgcolor": "#ffffff",
        "plot_bgcolor": "#ffffff",
        "showlegend": bool(drawing.legend),
        "legend": legend,
        "barmode": "overlay",
        "hovermode": "closest",
        "annotations": [],
        "meta": {"min_width": _narrowest(drawing)},
    }


def _narrowest(drawing: Drawing) -> int:
    """The width below which the names of categories overprint at any angle, so that a page has to scroll."""
    names = [text for _, text in drawing.x.ticks] if drawing.x and drawing.x.scale == "category" else []
    lines = max((name.count("\n") + 1 for name in names), default=0)
    return min(drawing.width, 110 + 17 * lines * len(names) * drawing.columns)


def _domain(drawing: Drawing, place: int) -> tuple[list[float], list[float]]:
    def share(index: int, count: int, gap: float) -> list[float]:
        size = (1 + gap) / count
        return [round(index * size, 4), round((index + 1) * size - gap, 4)]

    row, column = divmod(place, drawing.columns)
    return share(column, drawing.columns, 0.03), share(drawing.rows - 1 - row, drawing.rows, 80 / drawing.height)


def _axis(axis: Axis, *, outer: bool, upright: bool) -> Json:
    result: Json = {
        "type": "linear" if axis.scale == "category" else axis.scale,
        "automargin": True,
        "showgrid": axis.scale != "category",
        "gridcolor": GRID,
        "zeroline": False,
        "showline": True,
        "linecolor": RULE,
        "ticks": "outside",
        "tickcolor": RULE,
        "ticklen": 4,
        "showticklabels": outer,
        "exponentformat": "B",
    }
    if outer:
        result["title"] = {"text": _text(axis.label), "font": {"size": 15, "color": INK}, "standoff": 12}
    if axis.ticks:
        result["tickvals"] = _values([place for place, _ in axis.ticks], axis)
        result["ticktext"] = [_text(text) for _, text in axis.ticks]
    if axis.scale == "category" and not upright:
        # The page draws the figure at other widths, where plotly takes the first angle at which the labels fit.
        result["autotickangles"] = [-angle for angle in (0, 45, 90) if angle >= axis.angle]
        result["ticklabeloverflow"] = "allow"  # the margin then grows for a slanted first label, which would be hidden
    if axis.limits:
        result["range"] = list(axis.limits)
    return result


def _traces(mark: Mark, drawing: Drawing) -> list[Json]:
    match mark:
        case Points():
            marker = {"color": mark.color, "size": mark.size, "opacity": mark.opacity}
            return [_series(mark, drawing) | {"mode": "markers", "marker": marker}]
        case Line():
            mode = "lines+markers" if mark.dots else "lines"
            line = _stroke(mark.color, mark.style, mark.width)
            return [_series(mark, drawing) | {"mode": mode, "line": line, "marker": {"size": 7}}]
        case Bars():
            return [_bars(mark, drawing)]
        case Box():
            return [_box(mark)]
        case Slices():
            return [_slices(mark)]
        case Cells():
            return [_cells(mark), _notes(mark.notes, 12)]
        case Graph():
            return _graph(mark)


def _named(kind: str, name: str) -> Json:
    return {"type": kind, "name": _text(name), "legendgroup": _text(name)}


def _series(mark: Points | Line, drawing: Drawing) -> Json:
    return _named("scatter", mark.name) | {"x": _values(mark.x, drawing.x), "y": _values(mark.y, drawing.y)}


def _bars(mark: Bars, drawing: Drawing) -> Json:
    along, size = ("y", "x") if mark.horizontal else ("x", "y")
    trace = _named("bar", mark.name) | {
        along: _values(mark.at, drawing.y if mark.horizontal else drawing.x),
        size: _values(mark.sizes),
        "orientation": "h" if mark.horizontal else "v",
        "width": mark.width,
        "marker": {"color": _colors(mark.colors), "opacity": mark.opacity, "line": {"width": 0}},
        "hovertext": [*map(_text, mark.hover)],
        "hoverinfo": "text+name" if mark.name else "text",
    }
    if any(mark.bases):
        trace["base"] = _values(mark.bases)
    if mark.texts:
        shrinks = "none" if mark.horizontal else "outside"
        trace |= {"text": mark.texts, "textposition": "outside", "constraintext": shrinks, "cliponaxis": False}
    return trace


def _box(mark: Box) -> Json:
    levels = zip(("lowerfence", "q1", "median", "q3", "upperfence"), mark.levels, strict=True)
    return _named("box", mark.name) | {
        **{name: [level] for name, level in levels},
        "y" if mark.horizontal else "x": [mark.at],
        "orientation": "h" if mark.horizontal else "v",
        "width": mark.width,
        "line": {"color": mark.color, "width": 2},
        "fillcolor": "rgba({},{},{},0.4)".format(*bytes.fromhex(mark.color[1:])),
    }


def _slices(mark: Slices) -> Json:
    # No labels: plotly would join slices whose shortened names are equal.
    return {
        "type": "pie",
        "values": mark.sizes,
        "hovertext": [*map(_text, mark.labels)],
        "hoverinfo": "text+value+percent",
        "text": mark.texts,
        "textinfo": "text",
        "textposition": "inside",
        "insidetextorientation": "horizontal",
        "textfont": {"size": 14, "color": mark.inks},
        "marker": {"colors": mark.colors, "line": {"color": "#ffffff", "width": 2}},
        "sort": False,
        "direction": "clockwise",
    }


def _cells(mark: Cells) -> Json:
    gap = 1 if max(len(mark.rows), len(mark.rows[0])) <= 40 else 0
    return {
        "type": "heatmap",
        "z": mark.rows,
        "zmin": mark.limits[0],
        "zmax": mark.limits[1],
        "xgap": gap,
        "ygap": gap,
        "hoverinfo": "z",
        "colorscale": [[place / (len(mark.colors) - 1), color] for place, color in enumerate(mark.colors)],
        "colorbar": {"title": {"text": _text(mark.name), "side": "right"}, "thickness": 14, "outlinewidth": 0},
    }


def _graph(mark: Graph) -> list[Json]:
    traces: list[Json] = []
    for color, width in dict.fromkeys((edge.color, edge.width) for edge in mark.edges):
        edges = [edge for edge in mark.edges if (edge.color, edge.width) == (color, width)]
        x, y = ([at for edge in edges for at in (round(edge.start[i], 1), round(edge.end[i], 1), None)] for i in (0, 1))
        trace = {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": _stroke(color, "solid", width)}
        if mark.directed:
            turns = [math.atan2(edge.end[0] - edge.start[0], edge.end[1] - edge.start[1]) for edge in edges]
            heads = {
                "symbol": "arrow",
                "size": [0, 13 + 2 * width, 0] * len(edges),
                "angle": [round(math.degrees(turn)) for turn in turns for _ in range(3)],
            }
            trace |= {"mode": "lines+markers", "marker": heads | {"opacity": 1, "line": {"width": 0}}}
        traces.append(trace | {"hoverinfo": "skip"})
    nodes = {
        "type": "scatter",
        "mode": "markers",
        "x": [round(node.x, 1) for node in mark.nodes],
        "y": [round(node.y, 1) for node in mark.nodes],
        "hovertext": [_text(node.name) for node in mark.nodes],
        "hoverinfo": "text",
        "marker": {
            "size": [round(node.size, 1) for node in mark.nodes],
            "color": _colors([node.color for node in mark.nodes]),
            "opacity": 1,
            "line": {"color": "#ffffff", "width": 1.5},
        },
    }
    return [*traces, nodes, _notes(mark.notes, 14 if len(mark.nodes) <= 25 else 11)]


def _notes(notes: list[Note], size: int) -> Json:
    return {
        "type": "scatter",
        "mode": "text",
        "x": [round(note.x, 1) for note in notes],
        "y": [round(note.y, 1) for note in notes],
        "text": [_text(note.text) for note in notes],
        "textfont": {"size": size, "color": [note.color for note in notes]},
        "hoverinfo": "skip",
    }


def _key(key: Key) -> Json:
    """An empty trace that stands in the legend for its group, in every panel."""
    trace = _named("scatter", key.name) | {"x": [None], "y": [None]}
    if key.shape == "dot" or key.shape == "square":
        symbol = "circle" if key.shape == "dot" else "square"
        return trace | {"mode": "markers", "marker": {"color": key.color, "size": 11, "symbol": symbol}}
    return trace | {"mode": "lines", "line": _stroke(key.color, key.shape, 3)}


def _stroke(color: str, style: LineStyle, width: float) -> Json:
    return {"color": color, "width": width, "dash": ",".join(f"{length}px" for length in DASHES[style]) or "solid"}


def _colors(colors: list[str]) -> str | list[str]:
    return colors[0] if len(set(colors)) == 1 else colors


def _values(values: list[float], axis: Axis | None = None) -> list[Any]:
    if axis and axis.scale == "date":
        # As text, because plotly would read a number in the viewer's time zone.
        moments = (dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=value) for value in values)
        return [moment.isoformat(" ").removesuffix(" 00:00:00") for moment in moments]
    return [int(value) if value.is_integer() and abs(value) < 1e15 else float(f"{value:.12g}") for value in values]


def _text(text: str) -> str:
    """Literal text: plotly reads tags, entities, and dollar signs as TeX."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("\n", "<br>")
