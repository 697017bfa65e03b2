"""The plan: the programs that answer a request, and the format in which they are saved."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError

from analyst.agent.errors import BadRequest
from analyst.agent.file_rules import FileRule
from analyst.agent.references import Names, dependencies
from analyst.agent.specialists import SpecialistName, specialist
from analyst.tools.charts.spec import ChartSpec
from analyst.tools.read_options import ReadOptions

PLAN_VERSION = 1

Shape = Literal["array", "object", "value", "text", "files"]
OutputType = Literal["integer", "number", "string", "boolean", "json", "png_base64", "data_uri", "file"]
PlannerName = Literal["model", "builtin", "saved"]
Parameters = dict[str, str | int | float | bool]

IMAGE_TYPES = ("png_base64", "data_uri")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ScrapeSpec(_Part):
    """Where a scrape step goes from its first page, and which table it keeps."""

    follow: Literal["none", "next", "links"] = "none"
    links: str = ""
    """With `follow: links`, text that the address of each wanted link contains."""
    table: str = ""
    """Words of the wanted table's caption or header. Without them, the table that best fits the question."""
    pages: int = Field(default=20, ge=1)


class Held(_Part):
    """What a model read, and the SHA-256 of each source that it read it from. It is never replayed on others."""

    content: Any
    digests: dict[str, str]


class Step(_Part):
    id: str = Field(pattern=r"^\w[\w-]{0,63}$")
    specialist: SpecialistName
    program: str = ""
    """SQL, Python, a URL, questions, pictures' names or a brief for prose: whatever its specialist takes."""
    needs: list[str] = []
    reading: str = ""
    """How the question was read, in a sentence."""
    dialect: Literal["duckdb", "spark"] = "duckdb"
    chart: ChartSpec | None = None
    scrape: ScrapeSpec | None = None
    held: Held | None = None

    @property
    def language(self) -> str | None:
        """The SQL dialect, if the program is a query."""
        return self.dialect if specialist(self.specialist).takes_sql else None

    def references(self) -> Names:
        return specialist(self.specialist).references(self)

    def names(self) -> set[str]:
        """The tables and steps that the program names, or may name, in lower case."""
        names = self.references()
        return set(names.sure | names.possible)


class Output(_Part):
    name: str
    type: OutputType
    question: str = ""
    """The question that it was made for."""
    step: str | None = None
    reason: str | None = None
    """In place of `step`: why the planner declined to answer."""
    suggestions: list[str] = []
    """Beside a `reason`: questions that the planner can answer."""
    rule: FileRule | None = None
    """For a file: what the planner understood the task to say about it."""


class Check(_Part):
    """A query that returns the rows that break a rule. Any row is a fault of `step`."""

    step: str
    rule: str
    program: str


class Expectation(_Part):
    """What a table looked like when the plan was made."""

    columns: dict[str, str]
    categories: dict[str, list[str]] = {}
    repeated_rows: bool = False
    other_columns: list[str] = []
    """Some that the plan does not name. They help to know the table under another name."""
    whole_folder: bool = False
    """Whether it was its folder's only file with these columns, so that later ones belong with it."""


class Plan(_Part):
    version: int = PLAN_VERSION
    question: str = ""
    """The request that it was made for."""
    shape: Shape
    steps: list[Step]
    outputs: list[Output]
    checks: list[Check] = []
    assumptions: list[str] = []
    parameters: Parameters = {}
    """Defaults for SQL's `$name` and Python's `parameters["name"]`."""
    files: dict[str, ReadOptions] = {}
    """How to read files, by name or pattern."""
    made_for: dict[str, Expectation] = {}

    def step(self, step_id: str) -> Step:
        return next(step for step in self.steps if step.id == step_id)

    def needs(self, step: Step) -> list[str]:
        """The steps that `step` waits for. It need not be one of the plan's own."""
        steps = [step if other.id == step.id else other for other in self.steps]
        return list(_dependencies(steps if step in steps else [*steps, step])[step.id])

    def lineage(self, step_id: str) -> list[str]:
        """A step, then all the steps that it stands on."""
        needs, found = _dependencies(self.steps), [step_id]
        for each in found:
            found += [need for need in needs[each] if need not in found]
        return found

    def is_late(self, step_id: str) -> bool:
        """Whether the step is prose, or stands on some, and so waits until the results are final."""
        late = {step.id for step in self.steps if specialist(step.specialist).late}
        return bool(late and late.intersection(self.lineage(step_id)))

    def checked_parameters(self, given: Parameters) -> Parameters:
        """`given`, each in the type of its default. Raises `BadRequest`."""
        checked = {}
        for name, value in given.items():
            if name not in self.parameters:
                raise BadRequest(f"The plan has no parameter {name!r}. It has: {', '.join(self.parameters) or 'none'}.")
            default = self.parameters[name]
            kind: Any = str if isinstance(default, str) else bool if isinstance(default, bool) else int | FiniteFloat
            try:
                checked[name] = TypeAdapter(kind).validate_python(str(value))
            except ValidationError:
                raise BadRequest(f"The parameter {name} takes a value like {default!r}, not {value!r}.") from None
        return checked

    def chart_title(self, step: Step, parameters: Parameters) -> str | None:
        """With each `$name` filled in. A title may speak of a default, so it gains the values that took their place."""
        if not (title := step.chart and step.chart.title):
            return None
        programs = "\n".join(self.step(name).program for name in self.lineage(step.id))
        changed = [
            f"{name}: {value}"
            for name, value in parameters.items()
            if value != self.parameters.get(name) and uses(programs, name) and not uses(title, name)
        ]
        return filled(title, self.parameters | parameters) + f" ({', '.join(changed)})" * bool(changed)

    def verify(self, max_steps: int, *, is_look: bool = False) -> None:
        """Raise `BadRequest` unless the steps and outputs fit together."""
        if not (self.outputs or is_look):
            raise BadRequest("The plan has no outputs. List at least one.")
        if len(self.steps) + len(self.checks) > max_steps:
            raise BadRequest(f"The plan has more than {max_steps} steps and checks. Split the request.")
        _refuse_repeats("step id", [step.id.lower() for step in self.steps])
        _refuse_repeats("output name", [output.name for output in self.outputs])
        if self.shape == "value" and len(self.outputs) > 1:
            raise BadRequest("The plan's shape is a value, but it has several outputs. Use an object or an array.")
        ids = {step.id for step in self.steps}
        for output in self.outputs:
            if (output.type == "file" or self.shape == "files") and not is_plain_path(output.name):
                raise BadRequest(f"The plan's file {output.name!r} is not a relative path that stays under out/.")
            if output.step not in ids and not (output.step is None and output.reason):
                raise BadRequest(f"The plan's output {output.name!r} has no step: {output.step!r} is not a step id.")
        for step in self.steps:
            if unknown := sorted(set(step.needs) - ids):
                raise BadRequest(f"The plan's step {step.id!r} needs {unknown[0]!r}, which is not a step id.")
            specialist(step.specialist).verify(step)
        for check in self.checks:
            if check.step not in ids:
                raise BadRequest(f"The plan's check {check.rule!r} is about {check.step!r}, which is not a step id.")
        try:
            TopologicalSorter(_dependencies(self.steps)).prepare()
        except CycleError as error:
            raise BadRequest(f"The plan's steps form a cycle: {' → '.join(error.args[1])}.") from None

    def to_json(self) -> str:
        fields = {"version": self.version, **self.model_dump(mode="json", exclude_defaults=True)}
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"


def parse_plan(text: str | bytes, max_steps: int) -> Plan:
    """A saved plan from its JSON, or `BadRequest` with the place of the fault."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"The plan is not valid JSON: {error}.") from None
    version = fields.get("version", PLAN_VERSION) if isinstance(fields, dict) else PLAN_VERSION
    if version != PLAN_VERSION:
        raise BadRequest(f"The plan has format version {version!r}; this release reads {PLAN_VERSION}. Upgrade it.")
    try:
        plan = Plan.model_validate(fields)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'plan'}: {fault['msg']}" for fault in error.errors()[:5])
        raise BadRequest(f"The plan is malformed. {'; '.join(faults)}.") from None
    plan.verify(max_steps)
    return plan


def parse_settings(pairs: Iterable[str]) -> Parameters:
    """Parameters from `name=value` texts. Raises `BadRequest`."""
    split = [pair.partition("=") for pair in pairs]
    if bad := next((name for name, sign, _ in split if not sign), None):
        raise BadRequest(f"{bad[:60]!r} sets no parameter. Write it as name=value.")
    return {name.strip(): value for name, _, value in split}


def uses(program: str, parameter: str) -> bool:
    return re.search(rf"[$'\"]{re.escape(parameter)}\b", program) is not None


def filled(words: str, parameters: Parameters) -> str:
    """Words for a reader, never a program.

    >>> filled("Over $5 in $month", {"month": "2025-04"})
    'Over $5 in 2025-04'
    """
    return re.sub(r"\$(\w+)", lambda found: str(parameters.get(found[1], found[0])), words)


def is_plain_path(name: str) -> bool:
    """
    >>> [is_plain_path(name) for name in ("tables/a.csv", "../a.csv", "/a.csv")]
    [True, False, False]
    """
    return all(
        part not in ("", ".", "..") and part.isprintable() and "\\" not in part and len(part.encode()) <= 200
        for part in name.split("/")
    )


def _dependencies(steps: list[Step]) -> dict[str, tuple[str, ...]]:
    return dependencies(tuple((step.id, tuple(step.needs), step.references()) for step in steps))


def _refuse_repeats(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise BadRequest(f"The plan repeats the {what} {name!r}. Each must be unique.")
