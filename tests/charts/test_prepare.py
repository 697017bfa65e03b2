"""What is drawn, read from the plotly figure. No browser is needed."""

import datetime as dt
import json
import subprocess
import sys
from decimal import Decimal
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyst.tools.charts.figure import to_figure
from analyst.tools.charts.prepare import prepare, prepare_file
from analyst.tools.charts.spec import ChartKind, ChartSpec
from analyst.tools.errors import ToolError
from analyst.tools.sql import run_query
from tests.support.charts import frame


def drawn(kind, columns, **spec):
    spec = ChartSpec(kind=kind, **{**dict(zip(("x", "y"), columns, strict=False)), **spec})
    drawing = prepare(spec, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    figure = to_figure(drawing)
    return [trace for trace in figure["data"] if trace.get("showlegend") is False], figure["layout"], drawing.warnings


def test_names_match_in_any_case_and_become_labels():
    _, layout, warnings = drawn("bar", {"home_port": ["a"], "total_catch": [1]}, x="HOME_PORT")
    assert layout["title"]["text"] == "Total catch by home port"
    assert (layout["xaxis"]["title"]["text"], layout["yaxis"]["title"]["text"]) == ("Home port", "Total catch")
    assert warnings == []


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"y": "wieght"}, "'wieght'.*'port', 'weight'"),
        ({"y": None}, "needs a column in y"),
        ({"y": "port"}, "needs numbers in the column 'port'"),
        ({"color": "bleu"}, "'bleu'.*blue"),
        ({"color": "url(file:///a.png)"}, "is unknown"),
        ({"log_y": True}, "every row has zero or less"),
    ],
)
def test_a_spec_that_does_not_fit_says_why(spec, message):
    with pytest.raises(ToolError, match=message):
        drawn("bar", {"port": ["a"], "weight": [0]}, **spec)


def test_whole_numbers_get_whole_ticks():
    for kind in ("bar", "line", "scatter"):
        _, layout, _ = drawn(kind, {"year": [2022, 2020, 2021], "n": [1, 2, 2]})
        assert layout["xaxis"]["ticktext"] == ["2020", "2021", "2022"]
        assert all(tick.isdigit() for tick in layout["yaxis"]["ticktext"])


def test_a_ranking_keeps_its_order():
    _, layout, _ = drawn("bar", {"shop": [7, 2, 9, 4, 1], "n": [50, 40, 30, 20, 10]})
    assert layout["xaxis"]["ticktext"] == ["7", "2", "9", "4", "1"]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_line_is_sorted_and_fitted_over_dates(as_text):
    days = [dt.date(2024, 1, day) for day in (5, 1, 3, 2)]
    columns = {"day": [*map(str, days)] if as_text else days, "n": [Decimal(10), Decimal(2), Decimal(6), None]}
    (line, fit), _, warnings = drawn("line", columns, regression=True)
    assert (line["x"], line["y"]) == (["2024-01-01", "2024-01-03", "2024-01-05"], [2, 6, 10])
    assert (fit["x"], fit["y"]) == (["2024-01-01", "2024-01-05"], [2, 10])
    assert warnings == ["The chart leaves out 1 of 4 rows, which have no value in 'n'."]


def test_a_thinned_scatter_keeps_its_outlier_and_is_fitted_on_every_point():
    x, noise = np.random.default_rng(1).normal(size=(2, 50_000))
    y = 3 * x + noise
    y[123] = 900
    (points, *_, fit), _, warnings = drawn("scatter", {"x": x.tolist(), "y": y.tolist()}, regression=True)
    assert len(points["x"]) <= 4000
    assert 900 in points["y"]
    assert fit["y"] == pytest.approx(np.polyval(np.polyfit(x, y, 1), [x.min(), x.max()]))
    assert "of 50,000 points" in warnings[0]


def test_a_thinned_line_keeps_its_spike():
    (line,), _, warnings = drawn("line", {"x": range(20_000), "y": [99 * (i == 7777) for i in range(20_000)]})
    assert len(line["x"]) <= 4002
    assert line["x"][line["y"].index(99)] == 7777
    assert "thinned" in warnings[0]


def test_gains_and_losses_stack_apart():
    columns = {"x": ["a"] * 3, "y": [2, -1, 3], "s": list("uvw")}
    bars, layout, _ = drawn("bar", columns, series="s", stacked=True, horizontal=True)
    assert [(bar.get("base", [0]), bar["x"]) for bar in bars] == [([0], [2]), ([0], [-1]), ([2], [3])]
    assert layout["legend"]["title"]["text"] == "S"


def test_hundreds_of_names_are_cut_to_the_largest_and_hundreds_of_numbers_are_not():
    (bars,), _, warnings = drawn("bar", {"x": [f"n{i}" for i in range(300)], "y": range(300)})
    assert bars["y"] == list(range(240, 300))
    assert "60 largest of the 300" in warnings[0]
    (bars,), layout, warnings = drawn("bar", {"x": range(300), "y": range(300)})
    assert (len(bars["y"]), warnings) == (300, [])
    assert len(layout["xaxis"]["ticktext"]) < 25


def test_histograms_count_every_row():
    (bars,), _, _ = drawn("histogram", {"x": [2, 3, 3, 2, 4]})
    assert (bars["x"], bars["y"]) == ([2, 3, 4], [2, 2, 1])
    (bars,), _, _ = drawn("histogram", {"x": [i / 10 for i in range(100)]}, bins=4)
    assert bars["y"] == [25] * 4
    (bars,), layout, _ = drawn("histogram", {"x": ["b", "a", "b"]})
    assert (layout["xaxis"]["ticktext"], bars["y"]) == (["b", "a"], [2, 1])
    (bars,), _, warnings = drawn("histogram", {"x": [1, 2], "times": [7, 3]})
    assert bars["y"] == [7, 3]
    assert "'times' as the number of times" in warnings[0]


def test_a_box_is_tukeys():
    (box, outliers), _, _ = drawn("box", {"y": [1, 2, 3, 4, 5, 6, 7, 8, 100]}, x=None, y="y")
    assert [box[name][0] for name in ("lowerfence", "q1", "median", "q3", "upperfence")] == [1, 3, 5, 7, 8]
    assert outliers["y"] == [100]


def test_a_pie_joins_its_small_slices():
    (pie,), _, warnings = drawn("pie", {"x": [f"n{i}" for i in range(20)], "y": range(1, 21)})
    assert (len(pie["values"]), sum(pie["values"]), pie["hovertext"][-1]) == (12, 210, "9 others")
    assert "9 smallest" in warnings[0]


def test_a_heat_map_leaves_an_absent_cell_empty():
    (cells, _), _, _ = drawn("heatmap", {"x": list("aba"), "y": list("uuv"), "r": [1, -0.5, 0]}, value="r")
    assert (cells["z"], cells["zmin"], cells["zmax"]) == ([[1, -0.5], [0, None]], -1, 1)


def test_a_network_does_not_depend_on_the_order_of_its_rows():
    traces, layout, _ = drawn("network", {"a": list("abcd"), "b": list("bcae")})
    assert drawn("network", {"a": list("dcba"), "b": list("eacb")})[0] == traces
    assert sorted(traces[-1]["text"]) == list("abcde")
    assert layout["title"]["text"] == "Network of 5 nodes and 4 edges"


def test_a_large_network_is_cut_to_whole_edges():
    _, layout, warnings = drawn("network", {"a": range(400), "b": range(1000, 1400)})
    assert layout["title"]["text"] == "Network of 150 nodes and 75 edges"
    assert "150 of 800 nodes" in warnings[0]


@pytest.mark.parametrize("kind", get_args(ChartKind))
def test_no_markup_reaches_plotly(kind):
    tag = "<b>$x$</b>"
    columns = {tag: [tag, "b"], "y": [1, 2]}
    spec = ChartSpec(kind=kind, x=tag, y="y", value="y", series=tag, facet=tag, title=tag, y_label=tag)
    text = json.dumps(to_figure(prepare(spec, list(columns), [[tag, 1], ["b", 2]])))
    assert "&lt;b&gt;&#36;x&#36;&lt;/b&gt;" in text
    assert "<b>" not in text
    assert "$" not in text


@pytest.mark.parametrize(
    "values",
    [
        [Decimal("1.50"), None, Decimal("2.25")],
        [dt.date(2024, 1, 2), None, dt.date(1960, 1, 1)],
        [dt.datetime(2024, 1, 2, 3, tzinfo=dt.UTC), None, dt.datetime(2024, 1, 2, 4, tzinfo=dt.UTC)],
        ["b", None, "a"],
        [True, None, False],
        [2**60 + 1, None, 2**60 + 2],
        [dt.timedelta(days=4), None, dt.timedelta(hours=1)],
    ],
)
def test_a_file_and_its_rows_give_the_same_drawing(tmp_path, values):
    table, spec = frame(tmp_path, x=values, y=[1, 2, 3]), ChartSpec(kind="bar", x="x", y="y")
    from_file = prepare_file({"spec": spec.model_dump(), "path": str(table.path), "columns": table.columns})
    assert from_file == prepare(spec, table.columns, table.head).model_dump_json()


@pytest.mark.parametrize("span", ["INTERVAL 4 DAY", "-INTERVAL 4 DAY"])
async def test_a_querys_durations_are_drawn_alike_from_its_file(workers, tmp_path, span):
    table = (await run_query(workers, f"SELECT 'a' AS x, {span} AS y", {}, tmp_path, timeout=30)).frame
    spec = ChartSpec(kind="bar", x="x", y="y")
    from_file = prepare_file({"spec": spec.model_dump(), "path": str(table.path), "columns": table.columns})
    assert from_file == prepare(spec, table.columns, table.head).model_dump_json()


CELLS = [
    st.integers(-5, 5),
    st.integers(),
    st.floats(width=32),
    st.text(max_size=30),
    st.dates(dt.date(1700, 1, 1), dt.date(2200, 1, 1)),
    st.booleans(),
]
SPECS = st.builds(
    ChartSpec,
    x=st.just("x"),
    y=st.just("y"),
    value=st.sampled_from([None, "z"]),
    series=st.sampled_from([None, "z", "x"]),
    facet=st.sampled_from([None, "z"]),
    color=st.sampled_from([None, "red", "red,blue"]),
    bins=st.sampled_from([None, 1, 7]),
    **dict.fromkeys(("stacked", "horizontal", "directed", "log_x", "log_y", "regression"), st.booleans()),
)
ROWS = st.tuples(*[st.sampled_from(CELLS)] * 3).flatmap(
    lambda cells: st.lists(st.tuples(*(st.one_of(cell, cell, st.none()) for cell in cells)), min_size=1, max_size=8)
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(SPECS, ROWS)
def test_any_table_gives_strict_json_or_a_clear_error(spec, rows):
    try:
        drawing = prepare(spec, ["x", "y", "z"], rows)
    except ToolError as error:
        assert "chart" in str(error)
    else:
        assert json.loads(json.dumps(to_figure(drawing), allow_nan=False))["layout"]["title"]["text"]


def test_importing_charts_is_light():
    code = "import sys, analyst.tools.charts, analyst.tools.charts.fit; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "PIL", "plotly", "kaleido", "matplotlib", "pyarrow"} & set(loaded)


@pytest.mark.parametrize(
    ("names", "angles", "narrowest"),
    [
        ([f"workshop{n}" for n in range(9)], [0, -45, -90], 263),
        ([f"WORKSHOP{n}" for n in range(9)], [-45, -90], 263),
        ([f"Customer number {n}" for n in range(30)], [-45, -90], 620),
        ([f"Town {n}" for n in range(60)], [-90], 900),
    ],
)
def test_names_of_bars_may_slant_further_down_to_a_narrowest_width(names, angles, narrowest):
    _, layout, _ = drawn("bar", {"name": names, "n": [1] * len(names)})
    assert "tickangle" not in layout["xaxis"]
    assert (layout["xaxis"]["autotickangles"], layout["meta"]["min_width"]) == (angles, narrowest)
