"""The graph's state: all that a run knows. It is serialisable, and the run record is derived from it."""

import datetime as dt
import operator
import os
import secrets
import tempfile
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NotRequired, Self

from pydantic import BaseModel
from typing_extensions import TypedDict  # pydantic, which Studio builds its form with, needs this one on Python 3.11

from analyst.agent.call import Call
from analyst.agent.contract.binding import bind
from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.conversation import Turn
from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.agent.plan import Output, OutputType, Parameters, Plan, PlannerName, Step
from analyst.agent.record import SourceRecord, Status, StepRecord, Summary
from analyst.agent.settings import Settings
from analyst.agent.store import Store
from analyst.tools.catalog import Attachment, Catalog
from analyst.tools.database import without_secrets
from analyst.tools.results import Doubt, Result

Update = dict[str, Any]
"""What a node returns: new values for some fields of `State`."""

STAND_IN = "_builtin_"
"""Begins the id of a step that the builtin planner put in the place of a model's."""

_OVERWRITE = "__overwrite__"  # LangGraph's mark for a value that bypasses its field's reducer


class Question(TypedDict):
    question: str
    files: NotRequired[list[str]]


@dataclass
class Verdict:
    """What the validator made of one output. With a `reason`, there is no answer."""

    value: Any = None
    data: bytes | None = None
    """The bytes of a file or an image."""
    reason: str | None = None
    fault: str | None = None
    """What to tell the model if the step is worth another try."""
    warnings: list[str] = field(default_factory=list)
    type: OutputType | None = None
    """The value's own type, where that beats the planner's guess."""


class Outcome(BaseModel):
    """How one step stands."""

    planned: Step
    step: Step
    """As it ran: a repair may have rewritten it."""
    entry: StepRecord
    result: Result | None = None
    doubts: list[Doubt] = []
    judged_for: list[Output] = []
    verdicts: dict[str, Verdict] = {}
    source: SourceRecord | None = None
    """A table that the step itself read in."""


class Draft(BaseModel):
    """An earlier round, as it went back to the planner. With no outputs, its plan was a look."""

    plan: Plan
    outcomes: dict[str, Outcome]
    faults: dict[str, str] = {}
    concerns: list[tuple[str, Doubt]] = []
    """Why it went back, by step."""


def _longer(first: list[Call], second: list[Call]) -> list[Call]:
    return max(second, first, key=len)


def _first(first: str, second: str) -> str:
    return first or second


@dataclass
class State:
    question: str = ""
    files: list[str] = field(default_factory=list)
    id: str = ""
    created: dt.datetime = dt.datetime.min
    job: Job = field(default_factory=lambda: Job(""))
    earlier: Summary | None = None
    """The run that it follows up, or is a version of."""
    deadline: float = 0
    folder: Path = field(default_factory=Path)
    """Where tables and results are, which the state holds by reference."""
    contract: Contract = field(default_factory=Contract)
    turns: list[Turn] = field(default_factory=list)
    """The conversation so far."""
    attachments: list[Attachment] = field(default_factory=list)
    """The files of all its turns."""
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For those that are the user's own and not uploads: the size and time of change when they were read."""
    unavailable: list[str] = field(default_factory=list)
    """Those that are gone, or no longer as an earlier turn read them."""
    catalog: Catalog = field(default_factory=Catalog)
    was_read: bool = False
    plan: Plan | None = None
    planner: PlannerName | None = None
    proposed: list[Step] = field(default_factory=list)
    """The steps that planners gave. Any other is a person's edit, and is treated as a saved plan's."""
    outcomes: Annotated[dict[str, Outcome], operator.or_] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """The plan's own checks that failed, by step."""
    drafts: list[Draft] = field(default_factory=list)
    sent_back: bool = False
    """Whether the planner has yet to see the last draft."""
    final: bool = False
    """Whether the plan has been checked, and will not go back."""
    warnings: list[str] = field(default_factory=list)
    calls: Annotated[list[Call], _longer] = field(default_factory=list)
    timings: Annotated[dict[str, float], operator.or_] = field(default_factory=dict)
    stopped: Annotated[str, _first] = ""
    """Why the run ended early."""
    status: Status = "running"
    answer: Any = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.plan, dict):  # as a person's edit arrives
            self.plan = Plan.model_validate(self.plan)
        given: Any = self.files or []
        self.files = [os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]

    @classmethod
    def opening(cls, job: Job, settings: Settings, store: Store) -> Self:
        """The contract is read before anything else, so that a run can give the right shape at any moment."""
        _refuse_unusable(job.question, settings.max_question_chars)
        job = replace(job, question=without_secrets(job.question))
        contract = read_contract(job.question, [file.name for file in job.attachments], job.json_schema)
        run_id, earlier = secrets.token_hex(16), job.edit_of or job.after
        stored = replace(
            job,
            deadline=None,
            databases={},
            offline=job.offline or contract.offline,
            effort=job.effort or settings.effort,
            parameters=job.plan.checked_parameters(job.parameters) if job.plan else _no_parameters(job),
        )
        return cls(
            question=job.question,
            id=run_id,
            created=dt.datetime.now(dt.UTC),
            job=stored,
            earlier=store.earlier(earlier, with_data=earlier == job.after) if earlier else None,
            deadline=job.deadline.seconds if job.deadline else settings.deadline,
            folder=Path(tempfile.gettempdir(), f"analyst-run-{run_id}"),
            contract=contract,
            attachments=job.attachments,
        )

    def as_update(self) -> Update:
        """The update that puts this state in the place of any other."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: overwrite(value) if name in _REDUCERS else value for name, value in values.items()}

    def updated(self, update: Update) -> Self:
        """This state with `update` applied, as the graph applies it."""
        values = dict(update)
        for name in _REDUCERS.keys() & values.keys():
            new = values[name]
            is_whole = isinstance(new, dict) and _OVERWRITE in new
            values[name] = new[_OVERWRITE] if is_whole else _REDUCERS[name](getattr(self, name), new)
        state = replace(self, **values)
        if "bound" in vars(self) and not {"plan", "contract"} & values.keys():
            vars(state)["bound"] = self.bound
        return state

    @cached_property
    def bound(self) -> tuple[Contract, Plan]:
        """The contract and the plan, with one slot for each output. A person may have changed the plan."""
        if not (self.plan and self.plan.outputs):
            return self.contract, self.plan or Plan(shape="value", steps=[], outputs=[])
        return bind(self.contract, self.plan, saved=self.planner == "saved")

    @cached_property
    def current(self) -> Plan:
        """The plan, with its steps as they now stand."""
        plan = self.bound[1]
        steps = [outcome.step if (outcome := self.outcome(step)) else step for step in plan.steps]
        return plan.model_copy(update={"steps": steps})

    @cached_property
    def due(self) -> list[Step]:
        """The steps that have yet to run, or to be judged, as the plan now has them."""
        plan, unfinished = self.bound[1], set()
        for step in plan.steps:
            outcome = self.outcome(step)
            if not (outcome and outcome.entry.status in ("done", "failed")):
                unfinished.add(step.id)
        return [
            step
            for step in self.current.steps
            if unfinished.intersection(self.current.lineage(step.id))
            or self.outcomes[step.id].judged_for != [output for _, output in self.fed_by(step.id)]
        ]

    @property
    def is_look(self) -> bool:
        return self.plan is not None and not self.plan.outputs

    @property
    def parameters(self) -> Parameters:
        return self.current.parameters | self.job.parameters

    def record_id(self, step_id: str) -> str:
        """A look's id is the model's to use again, so the record sets it apart."""
        return look_id(len(self.drafts) - self.sent_back, step_id) if self.is_look else step_id

    def new_entry(self, step: Step) -> StepRecord:
        planner = self.planner if self.planner and step in self.proposed else "saved"
        planner = "builtin" if step.id.startswith(STAND_IN) and self.planner == "model" else planner
        fields = step.model_dump(include={"id", "specialist", "program", "reading"})
        return StepRecord(**fields, planner=planner, needs=self.current.needs(step))

    def outcome(self, planned: Step) -> Outcome | None:
        """The step's outcome, unless the step has been changed since."""
        outcome = self.outcomes.get(planned.id)
        return outcome if outcome and planned in (outcome.planned, outcome.step) else None

    def result(self, step_id: str) -> Result | None:
        return outcome.result if (outcome := self.outcomes.get(step_id)) else None

    def verdict(self, output: Output) -> Verdict | None:
        """None until the output's step has a result. A failed check withholds all that stands on its step."""
        if not (outcome := self.outcomes.get(output.step or "")) or output.name not in outcome.verdicts:
            return None
        faults = [self.faults[step] for step in self.current.lineage(outcome.step.id) if step in self.faults]
        return Verdict(reason=faults[0]) if faults else outcome.verdicts[output.name]

    def fed_by(self, step_id: str) -> list[tuple[Slot, Output]]:
        contract, plan = self.bound
        pairs = zip(contract.slots, plan.outputs, strict=False)  # A look has no outputs.
        return [(slot, output) for slot, output in pairs if output.step == step_id]

    def at_its_best(self) -> Update:
        """Go back to an earlier plan if that left fewer outputs without an answer."""
        options: list[Update] = [{}] if self.plan and self.plan.outputs else []
        options += [
            {"plan": draft.plan, "outcomes": overwrite(draft.outcomes), "faults": draft.faults}
            for draft in reversed(self.drafts)
            if draft.plan.outputs
        ]
        if len(options) < 2:
            return options[0] if options else {}
        return min(options, key=lambda option: len(self.updated(option).failures()))

    def failures(self) -> list[Output]:
        """The outputs that have a step and no answer. Prose that is yet to be written is no failure."""
        found = []
        for output in self.current.outputs:
            verdict = self.verdict(output)
            if output.step and (verdict.reason if verdict else not self.current.is_late(output.step)):
                found.append(output)
        return found


_REDUCERS = {each.name: each.type.__metadata__[0] for each in fields(State) if hasattr(each.type, "__metadata__")}


def look_id(round_number: int, step_id: str) -> str:
    return f"look{round_number + 1}-{step_id}"


def overwrite(value: Any) -> dict[str, Any]:
    return {_OVERWRITE: value}


def _no_parameters(job: Job) -> Parameters:
    if job.parameters:
        raise BadRequest(f"There is no parameter {next(iter(job.parameters))!r}: only a saved plan has any. Give one.")
    return {}


def _refuse_unusable(question: str, longest: int) -> None:
    if not question.strip():
        raise BadRequest("The question is empty. Write what you want to know.")
    if len(question) > longest:
        raise BadRequest(
            f"The question has {len(question):,} characters; the limit is {longest:,}. Attach data as files."
        )
    if any("\ud800" <= character <= "\udfff" or character == "\0" for character in question):
        raise BadRequest("The question holds bytes that are not text. Save it as UTF-8.")
