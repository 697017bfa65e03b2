"""One run: its job, what it has learned and finished so far, and the scratch folder that it works in."""

from __future__ import annotations

import asyncio
import datetime as dt
import secrets
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.terms import Slot
from analyst.agent.errors import BadRequest
from analyst.agent.job import Deadline, Job
from analyst.agent.plan import Output, Plan, PlannerName, Step
from analyst.agent.record import Record, StepRecord
from analyst.agent.services import Services
from analyst.tools.catalog import Catalog
from analyst.tools.results import Result

if TYPE_CHECKING:
    from analyst.agent.model import Model
    from analyst.tools.lake import Lake

Event = Literal["sources", "plan", "step", "done"]
Listener = Callable[[Event, str | None], None]
"""Told what has changed in the record, and for `step`, which step. It must not block."""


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


class Run:
    """Construction reads the contract and touches no disk, so that any run can give the right shape at once."""

    def __init__(self, services: Services, job: Job) -> None:
        self.services, self.settings, self.job = services, services.settings, job
        _refuse_unusable(job.question, self.settings.max_question_chars)
        self.id = secrets.token_hex(16)
        allowed = job.deadline or Deadline(self.settings.deadline)
        # Work stops a little early, which leaves time to assemble the reply and send it.
        self.deadline = allowed.sooner(min(2.0, allowed.seconds / 20))
        names = [attachment.name for attachment in job.attachments]
        self.contract = read_contract(job.question, names, job.json_schema)
        self.offline = job.offline or self.contract.offline
        self.catalog = Catalog()
        self.plan = Plan(shape="value", steps=[], outputs=[])
        self.results: dict[str, Result] = {}
        self.finished: dict[str, asyncio.Event] = {}
        self.verdicts: dict[str, Verdict] = {}
        self.checked = False
        self.fell_back = False
        """Whether the builtin planner stood in for a configured model."""
        self.listeners: list[Listener] = []
        self.record = Record(
            id=self.id,
            created=dt.datetime.now(dt.UTC),
            question=job.question,
            files=names,
            deadline=allowed.seconds,
            offline=self.offline,
        )

    @cached_property
    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="analyst-run-"))

    @cached_property
    def model(self) -> Model | None:
        if not (self.settings.has_model and self.job.use_model):
            return None
        # The model's time ends sooner, so that its programs, or the builtin planner's, can still run.
        return self.services.provider.for_run(
            self.deadline.sooner(min(20, self.deadline.seconds / 4)), self.record.calls
        )

    @cached_property
    def lake(self) -> Lake:
        from analyst.tools.lake import Lake

        return Lake(
            self.services.workers,
            self.folder,
            web=self.services.web,
            endpoint=self.settings.s3_endpoint,
            buckets=self.settings.s3_buckets,
            spark_url=self.settings.spark_url,
            spark_paths=self.settings.spark_paths,
            memory_mb=self.settings.memory_mb,
        )

    @property
    def can_ask(self) -> bool:
        """Whether a model call has any prospect."""
        return self.model is not None and self.model.down is None

    def add_steps(self, steps: list[Step], planner: PlannerName) -> None:
        self.plan.steps += steps
        for step in steps:
            self.finished[step.id] = asyncio.Event()
            self.record.steps.append(StepRecord(id=step.id, specialist=step.specialist, planner=planner))
        for step in steps:
            self.put_step(step)
        self.record.plan = self.plan

    def put_step(self, step: Step) -> None:
        """Make `step` the plan's step of that id."""
        self.plan.steps = [step if old.id == step.id else old for old in self.plan.steps]
        entry = self.entry(step.id)
        entry.specialist, entry.program, entry.reading = step.specialist, step.program, step.reading
        entry.needs, entry.model_read = self.plan.needs(step), step.held is not None

    def entry(self, step_id: str) -> StepRecord:
        return next(entry for entry in self.record.steps if entry.id == step_id)

    def lineage(self, step_id: str) -> list[StepRecord]:
        """A step and all the steps that it stands on."""
        found = {step_id: self.entry(step_id)}
        pending = [step_id]
        while pending:
            for need in found[pending.pop()].needs:
                if need not in found:
                    found[need] = self.entry(need)
                    pending.append(need)
        return list(found.values())

    def fed_by(self, step_id: str) -> list[tuple[Slot, Output]]:
        """Once there is a plan, its outputs and the contract's slots run in parallel."""
        pairs = zip(self.contract.slots, self.plan.outputs, strict=True)
        return [(slot, output) for slot, output in pairs if output.step == step_id]

    def warn(self, text: str) -> None:
        if text not in self.record.warnings:
            self.record.warnings.append(text)

    def tell(self, event: Event, step_id: str | None = None) -> None:
        for listener in list(self.listeners):
            listener(event, step_id)


def _refuse_unusable(question: str, longest: int) -> None:
    if not question.strip():
        raise BadRequest("The question is empty. Write what you want to know.")
    if len(question) > longest:
        raise BadRequest(
            f"The question has {len(question):,} characters; the limit is {longest:,}. Attach data as files."
        )
    if any("\ud800" <= character <= "\udfff" or character == "\0" for character in question):
        raise BadRequest("The question holds bytes that are not text. Save it as UTF-8.")
