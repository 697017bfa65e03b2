"""The chart judge, on pictures that the product did not draw."""

import base64
import io
from dataclasses import replace
from functools import cache

import pytest
from matplotlib.figure import Figure

from analyst.tools.charts.spec import ChartSpec
from evals.scoring.charts import Chart, judge_chart

BARS = Chart("bar", "orange", x="town", y="rent", values=[3, 5, 4])
SPEC = ChartSpec(kind="bar", color="orange")
TITLES = {"title": {"text": "Rents"}, "xaxis": {"title": {"text": "Town"}}, "yaxis": {"title": {"text": "Rent"}}}
FIGURE = {"data": [{"type": "bar", "y": [5, 4, 3]}], "layout": TITLES}


@cache
def picture(style="bars", colour="orange", without=None):
    figure = Figure(figsize=(6.4, 4.8))
    axes = figure.subplots()
    if style == "bars":
        axes.bar(["a", "b", "c"], [3, 5, 4], color=colour)
    else:
        axes.plot([3, 5, 4], color=colour, linestyle=style)
    labels = {"title": "Rents", "xlabel": "Town", "ylabel": "Rent"}
    axes.set(**{name: text for name, text in labels.items() if name != without})
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return base64.b64encode(buffer.getvalue()).decode()


def missed(wanted=BARS, text=None, spec=SPEC, figure=FIGURE):
    return [check.name for check in judge_chart(wanted, text or picture(), spec, figure) if check.fault]


def test_a_right_chart_passes_with_or_without_its_spec():
    assert missed() == missed(spec=None, figure=None) == []


@pytest.mark.parametrize(
    ("drawn", "miss"),
    [
        ({"colour": "red"}, "colour"),
        ({"style": "solid"}, "kind"),
        *(({"without": label}, "labels") for label in ("title", "xlabel", "ylabel")),
    ],
)
def test_the_pixels_give_away_what_a_right_spec_hides(drawn, miss):
    assert missed(text=picture(**drawn)) == [miss]


def test_the_spec_and_figure_are_checked_as_well():
    assert missed(spec=ChartSpec(kind="histogram", color="#00f")) == ["kind", "colour"]
    assert missed(replace(BARS, regression=True)) == ["kind"]
    assert missed(replace(BARS, x="rent", y="town")) == ["labels"]
    assert missed(figure=FIGURE | {"layout": TITLES | {"yaxis": {}}}) == ["labels"]
    assert missed(replace(BARS, values=[3, 5, 4.1])) == ["data"]


@pytest.mark.parametrize("drawn", ["solid", "dashed", "dotted"])
def test_line_styles(drawn):
    for asked in ("solid", "dashed", "dotted"):
        spec = ChartSpec(kind="line", line_style=asked)
        assert missed(Chart("line", "orange", asked), picture(drawn), spec) == (
            [] if asked == drawn else ["line style"]
        )


def test_size_and_encoding():
    uri = f"data:image/png;base64,{picture()}"
    assert missed(replace(BARS, data_uri=True), uri) == []
    assert missed(replace(BARS, data_uri=True, max_chars=len(picture()) + 1), uri) == ["size"]
    assert missed(text=uri) == missed(replace(BARS, data_uri=True)) == ["image"]
    assert missed(replace(BARS, format="webp")) == missed(text=picture()[:400]) == missed(text="AAAA") == ["image"]
