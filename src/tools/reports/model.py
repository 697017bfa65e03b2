"""What a report holds, whatever its format. A `program` field is a place in `Report.programs`, counted from 1."""

from dataclasses import dataclass, field
from typing import Any, Literal

from analyst.tools.charts.spec import ChartSpec
from analyst.tools.reports.styles import Style


@dataclass
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    program: int | None = None


@dataclass
class Block:
    kind: Literal["heading", "paragraph", "item"]
    spans: list[Span]
    level: int = 1
    """A heading's rank, or how deep an item's list is nested."""
    marker: str = ""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass
class Answer:
    label: str
    text: str
    """The value as it is printed, or why there is none."""
    value: Any = None
    style: Style = field(default_factory=Style)
    program: int | None = None
    quotations: list[str] = field(default_factory=list)


@dataclass
class Table:
    columns: list[str]
    rows: list[list[Any]]
    """A cell is None, a truth value, a finite number, a date or text."""
    styles: list[Style]
    total_rows: int


@dataclass
class Exhibit:
    """A table, or a chart with the table that it shows."""

    title: str
    table: Table | None = None
    png: bytes | None = None
    chart: ChartSpec | None = None
    program: int | None = None


@dataclass
class Program:
    name: str
    about: str
    language: str
    text: str


@dataclass
class Replay:
    """The arguments of `analyst.ask` that give a turn's answers again."""

    question: str
    files: list[str]
    plan: dict[str, Any]
    shown: dict[str, str]
    """The steps whose results are small enough to show, each with its output type."""


@dataclass
class Turn:
    question: str
    """Empty where the title says it."""
    prose: list[Block | Exhibit] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    replay: Replay | None = None


@dataclass
class Report:
    title: str
    subtitle: str
    turns: list[Turn]
    notes: dict[str, list[str]] = field(default_factory=dict)
    """Assumptions, warnings and sources, under their headings."""
    programs: list[Program] = field(default_factory=list)
    one_page: bool = False
    """Whether that was asked for. A PDF then has its programs as an attachment, not as more pages."""
