"""The flat, strict form in which the model writes plans and steps. It offers only what the run can use."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, create_model

from analyst.agent.plan import Check, OutputType, ScrapeSpec, Shape
from analyst.tools.charts.spec import ChartKind, ChartSpec, LineStyle

DECLINE = "none"


@dataclass(frozen=True)
class Offer:
    """What this run's prompt and schema cover. Whatever is left out costs no tokens."""

    python: bool
    charts: bool
    web: bool
    documents: bool
    pictures: bool
    files: bool
    lake: bool
    spark: bool


class Trend(BaseModel):
    color: str = ""
    style: LineStyle = "solid"


class Chart(BaseModel):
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
            fields |= (
                {"line_style": name} if name in ("solid", "dashed", "dotted", "dashdot") else {name: value or True}
            )
        if self.regression:
            trend = self.regression
            fields |= {"regression": True, "regression_color": trend.color or None, "regression_style": trend.style}
        return ChartSpec.model_validate(fields)


class Crawl(BaseModel):
    follow: Literal["none", "next", "links"] = "none"
    links: str = ""
    table: str = ""
    pages: int = 20

    def to_spec(self) -> ScrapeSpec:
        return ScrapeSpec(follow=self.follow, links=self.links, table=self.table, pages=max(1, self.pages))


class Answer(BaseModel):
    name: str
    type: OutputType
    step: str


@cache
def step_form(offer: Offer) -> type[BaseModel]:
    optional = {
        "stats": offer.python,
        "chart": offer.charts,
        "scrape": offer.web,
        "documents": offer.documents,
        "image": offer.pictures,
    }
    specialists = ("sql", *(name for name, offered in optional.items() if offered), DECLINE)
    fields: dict[str, Any] = {
        "id": (str, ...),
        "reading": (str, ""),
        "specialist": (Literal[specialists], ...),
        "program": (str, ""),
    }
    if offer.charts:
        fields["chart"] = (Chart | None, None)
    if offer.web:
        fields["scrape"] = (Crawl | None, None)
    return create_model("Step", **fields)


@cache
def plan_form(offer: Offer) -> type[BaseModel]:
    step: Any = step_form(offer)
    fields: dict[str, Any] = {
        "assumptions": (list[str], []),
        "steps": (list[step], ...),
        "shape": (Shape, ...),
        "outputs": (list[Answer], ...),
    }
    if offer.files:
        fields["checks"] = (list[Check], [])
    return create_model("Plan", **fields)


def unfenced(program: str) -> str:
    """
    >>> unfenced("```sql\\nFROM t\\n```")
    'FROM t'
    """
    fenced = re.fullmatch(r"\s*```\w*\n(.*?)\n?```\s*", program, re.S)
    return fenced[1] if fenced else program
