"""The run record: what was asked, what was run, what came out and what it cost. This is a stored format."""

import datetime as dt
import json
from typing import Any, Literal, Self

from pydantic import BaseModel

from analyst.agent.call import Call
from analyst.agent.errors import BadRequest
from analyst.agent.plan import OutputType, Parameters, Plan, PlannerName, Shape
from analyst.agent.specialists import SpecialistName
from analyst.tools.catalog import Note, Problem, Table
from analyst.tools.results import Citation

RECORD_VERSION = 1

Status = Literal["running", "complete", "partial", "failed", "interrupted"]


class Attempt(BaseModel):
    """A program that failed and was replaced."""

    program: str
    error: str


class Preview(BaseModel):
    """The first rows of a table."""

    columns: list[str]
    rows: list[list[Any]]
    total_rows: int


class SourceRecord(BaseModel):
    kind: Literal["table", "document", "picture"]
    name: str
    source: str
    rows: int | None = None
    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    """By column, where its cells came with one, such as a currency's sign."""
    notes: list[Note] = []

    @classmethod
    def of(cls, table: Table) -> Self:
        columns = {column.name: column.type for column in table.columns}
        units = {column.name: column.unit for column in table.columns if column.unit}
        rows = None if table.rows_estimated and not table.rows else table.rows  # a view is not counted
        known = {"name": table.name, "source": table.source, "rows": rows, "notes": table.notes}
        return cls.model_validate(known | {"kind": "table", "columns": columns, "units": units})


class Figure(BaseModel):
    """A figure in prose, and the step that it comes from."""

    text: str
    step: str


class StepRecord(BaseModel):
    id: str
    specialist: SpecialistName
    planner: PlannerName
    status: Literal["waiting", "running", "done", "failed"] = "waiting"
    program: str = ""
    reading: str = ""
    needs: list[str] = []
    sources: list[str] = []
    """The names of the sources that it read, directly or through other steps."""
    started: float | None = None
    """Seconds after the request's arrival."""
    seconds: float | None = None
    attempts: list[Attempt] = []
    error: str | None = None
    warnings: list[str] = []
    model_read: bool = False
    look: bool = False
    """Whether the model ran it only to see its result. Such a step is no part of the plan."""
    figures: list[Figure] = []
    units: dict[str, str] = {}
    """By the result's column, where the source gives one."""
    value: Any = None
    table: Preview | None = None
    citations: list[Citation] = []
    engine: str | None = None
    artefacts: dict[Literal["table", "image", "figure"], str] = {}
    """Names under which the store keeps its table (CSV), its image, and its plotly figure (JSON)."""


class AnswerRecord(BaseModel):
    """One slot of the answer. Its value is in `Record.answer`."""

    name: str
    type: OutputType
    question: str = ""
    answered: bool
    step: str | None = None
    planner: PlannerName | None = None
    reading: str = ""
    reason: str | None = None
    suggestions: list[str] = []
    warnings: list[str] = []


class Record(BaseModel):
    version: int = RECORD_VERSION
    id: str
    created: dt.datetime
    status: Status = "running"
    question: str
    conversation: str | None = None
    """The first run of its conversation."""
    after: str | None = None
    """The run that this one follows up."""
    edit_of: str | None = None
    """The run of which this one is a version."""
    files: list[str] = []
    deadline: float
    offline: bool = False
    planner: PlannerName | None = None
    reused_plan: bool = False
    shape: Shape | None = None
    json_schema: dict[str, Any] | None = None
    """What a complete answer satisfies."""
    sources: list[SourceRecord] = []
    problems: list[Problem] = []
    plan: Plan | None = None
    parameters: Parameters = {}
    """The values that the plan ran with."""
    steps: list[StepRecord] = []
    reviews: list[list[str]] = []
    """For each time that a plan went back to the model, the doubts that it was shown."""
    answers: list[AnswerRecord] = []
    answer: Any = None
    """The reply's body. For files: `{"files": {path: text or data URI}}`."""
    assumptions: list[str] = []
    warnings: list[str] = []
    """Those about the whole run. An answer's own stand beside it."""
    calls: list[Call] = []
    timings: dict[str, float] = {}
    seconds: float | None = None

    @property
    def tokens(self) -> int:
        return sum(call.prompt_tokens + call.completion_tokens for call in self.calls)

    @property
    def missing(self) -> list[int]:
        """The positions without an answer, from 0."""
        return [position for position, answer in enumerate(self.answers) if not answer.answered]

    @property
    def all_warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.warnings, *(text for answer in self.answers for text in answer.warnings)]))


class Summary(BaseModel):
    """What a list of runs shows. It is kept beside the record, and is made from that where it is missing."""

    version: int = 1
    id: str
    created: dt.datetime
    status: Status
    question: str
    """Its first 200 characters."""
    files: list[str]
    planner: PlannerName | None
    seconds: float | None
    conversation: str
    after: str | None = None
    edit_of: str | None = None
    kept: bool = False
    """Whether its data is there for a follow-up."""
    can_rerun: bool = False
    """Whether its data or its input files are there, for another plan."""

    @classmethod
    def of(cls, record: Record) -> Self:
        own = {"version": 1, "question": record.question[:200], "conversation": record.conversation or record.id}
        return cls.model_validate(dict(record) | own)


def parse_record(text: str | bytes) -> Record:
    """A stored record. Migrations from older format versions belong here."""
    fields = json.loads(text)
    if fields.get("version") != RECORD_VERSION:
        raise BadRequest(
            f"The record has format version {fields.get('version')!r}; this release reads {RECORD_VERSION}. Upgrade it."
        )
    return Record.model_validate(fields)
