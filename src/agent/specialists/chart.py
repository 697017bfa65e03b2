"""The chart specialist: a query, and a figure built from the step's spec alone."""

import re
from dataclasses import replace
from typing import Any, get_args

from pydantic import BaseModel

from analyst.agent.context import Context
from analyst.agent.errors import BadRequest
from analyst.agent.plan import IMAGE_TYPES, Step
from analyst.agent.specialists.base import Task
from analyst.agent.specialists.sql import Sql
from analyst.agent.state import State
from analyst.tools.charts.roles import in_order
from analyst.tools.charts.spec import ChartKind, ChartSpec, LineStyle
from analyst.tools.errors import ToolError
from analyst.tools.results import ImageFormat, Result

_GUIDE = """a SELECT in `program`, drawn as it comes by `chart` (null on other steps), which has a kind and a title, and
whose x, y and series name its columns; "" if unused. line, scatter. bar and pie: labels in x, amounts in y.
histogram: raw values in x. box: raw values in y, groups in x. network: edges from x to y, nodes labelled. heatmap: x, y
and the option value=COLUMN. color: CSS, or a comma list for series. regression: a fitted line's color and style (solid,
dashed, dotted, dashdot), or null. options, only as needed: stacked, horizontal, directed, dashed, dotted, log_x, log_y,
bins=N, facet=COLUMN, x_label=TEXT, y_label=TEXT. Axes are labelled with the column names. Image format and size are
done for you."""

_NO_PICTURES = ("csv", "tsv", "json", "jsonl", "md", "txt")
_ENGLISH = re.compile(r"\b(?:the|what|which|how)\b", re.I)
_MAY_WANT_ONE = re.compile(
    r"plot|chart|gra(?:ph|f)|draw|visual|diagram|figure|image|picture|histogram|scatter|heat ?map|illustrat|display"
    r"|interest|insight|overview|dashboard|explore|trend|stands? out"
    r"|html|pdf|xlsx|ipynb|excel|workbook|notebook|report on"
    r"|\b(?:show|pie|bars?|png|jpe?g|webp|base.?64|uri|why|describe|analy[sz]e|tell me|an? (?:[\w-]+ ){0,2}report)\b",
    re.I,
)


class Trend(BaseModel):
    color: str = ""
    style: LineStyle = "solid"


class ChartForm(BaseModel):
    kind: ChartKind
    x: str = ""
    y: str = ""
    series: str = ""
    color: str = ""
    title: str = ""
    options: list[str] = []
    regression: Trend | None = None

    def to_spec(self) -> ChartSpec:
        """Rare fields travel as `options`, because a strict schema makes the model write every field every time."""
        fields: dict[str, Any] = {
            name: value for name, value in self if value and name not in ("options", "regression")
        }
        for option in self.options:
            name, _, value = (part.strip() for part in option.partition("="))
            fields |= {"line_style": name} if name in get_args(LineStyle) else {name: value or True}
        if self.regression:
            trend = self.regression
            fields |= {"regression": True, "regression_color": trend.color or None, "regression_style": trend.style}
        return ChartSpec.model_validate(fields)


class Chart(Sql):
    form = ChartForm

    def guide(self, state: State, context: Context) -> str | None:
        """Charts are a third of the prompt. They are left out of an English request that plainly wants none."""
        slots, question = state.contract.slots, state.question
        if any(slot.type in IMAGE_TYPES or (slot.file and slot.file.format in get_args(ImageFormat)) for slot in slots):
            return _GUIDE
        if state.contract.shape == "files" and slots:
            return None if all(slot.file and slot.file.format in _NO_PICTURES for slot in slots) else _GUIDE
        had_one = any(kept.step.chart for turn in state.turns for kept in turn.steps) or bool(
            state.plan and any(step.chart for step in state.plan.steps)
        )
        return _GUIDE if had_one or _MAY_WANT_ONE.search(question) or not _ENGLISH.search(question) else None

    def completed(self, step: Step, form: Any, state: State, context: Context) -> Step:
        step.chart = form.to_spec() if form else ChartSpec(kind=_named_kind(step.reading, state.question))
        return super().completed(step, form, state, context)

    def verify(self, step: Step) -> None:
        if step.chart is None and step.program:
            raise BadRequest(f'The plan\'s chart step {step.id!r} has no "chart". Give its kind and columns.')

    def warm(self, context: Context) -> None:
        context.services.charts.start()

    async def perform(self, task: Task) -> Result:
        data, context = await super().perform(task), task.context
        if task.step.chart is None or data.frame is None:
            raise ToolError("A chart step needs a query and a chart spec.")
        state, spec, warnings = task.state, task.step.chart, list(data.warnings)
        if not (spec.x or spec.y):
            spec = in_order(spec, data.frame.columns)
            task.step = task.step.model_copy(update={"chart": spec})
            warnings.append(f"The plan did not describe the chart, so it is a plain {spec.kind} chart of its query.")
        spec = spec.model_copy(update={"title": state.current.chart_title(task.step, state.parameters)})
        try:
            drawn = await context.services.charts.draw(spec, data.frame, state.folder, timeout=context.deadline.left)
        except ToolError as error:
            raise ToolError(" ".join([str(error), *data.warnings, *map(str, data.doubts)])) from None
        return replace(drawn, warnings=[*warnings, *drawn.warnings], doubts=data.doubts)


def _named_kind(*texts: str) -> Any:
    named = re.search(rf"\b({'|'.join(get_args(ChartKind))})(?:plot)?\b", " ".join(texts).lower())
    return named[1] if named else "bar"


SPECIALIST = Chart()
