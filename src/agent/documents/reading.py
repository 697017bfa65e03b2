"""Have the model read: one call for a batch of questions, and one more for those whose evidence fails."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from analyst.agent.documents import excerpts
from analyst.agent.documents.assignment import Assignment, Form
from analyst.agent.documents.defaults import FOR_STEPS
from analyst.agent.documents.findings import Finding, verify, withdrawn
from analyst.agent.documents.layouts import lay_out
from analyst.agent.documents.reply import Draft, Layout, Submission
from analyst.agent.model import ModelError
from analyst.agent.prompts import render
from analyst.tools.errors import ToolError
from analyst.tools.passages.collection import Collection
from analyst.tools.passages.support import Objection

if TYPE_CHECKING:
    from analyst.agent.model import Model

_BATCH = 20
_AT_ONCE = 4


@dataclass
class Reading:
    """What the model has said so far, by item number (from 1), and what speaks against it."""

    job: Assignment
    collection: Collection
    drafts: dict[int, Draft] = field(default_factory=dict)
    findings: dict[int, Finding] = field(default_factory=dict)
    objections: dict[int, Objection] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    failure: str | None = None
    """Why some questions were never put to the model."""

    def __post_init__(self) -> None:
        if self.job.feeds_steps:
            self.layouts[FOR_STEPS.name] = FOR_STEPS

    async def ask(self, model: Model, fault: str | None) -> None:
        complaints = [fault] if fault else []
        forms = [form for form in self.job.forms if form.name not in self.layouts]
        await self._round(model, self._items(), forms, complaints, repair=bool(fault))
        faults = await asyncio.to_thread(self._layout_faults) if self.findings else {}
        if (self.objections or faults) and not model.down:
            forms = [form for form in self.job.forms if form.name in faults]
            failure = self.failure
            await self._round(model, sorted(self.objections), forms, list(faults.values()), repair=True)
            self.failure = failure
        self._settle()

    def replay(self, reply: Submission) -> bool:
        """Take a saved reading, unless any of it fails the checks. Blocks."""
        self._take(reply, self._items(), self.job.forms)
        if any(objection.certain for objection in self.objections.values()):
            return False
        self._settle()
        return True

    def as_submission(self) -> Submission:
        return Submission(findings=[self.drafts[item] for item in self._items()], layouts=list(self.layouts.values()))

    def _items(self) -> list[int]:
        return list(range(1, len(self.job.questions) + 1))

    async def _round(
        self, model: Model, items: list[int], forms: list[Form], complaints: list[str], *, repair: bool
    ) -> None:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def call(batch: list[int], own_forms: list[Form], user: str) -> None:
            system = self._system(own_forms)
            try:
                async with turns:
                    reply = await model.ask(system, user, Submission, purpose="documents", repair=repair)
            except ModelError as error:
                self.failure = str(error)
            else:
                await asyncio.to_thread(self._take, reply, batch, own_forms)

        batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)] or [[]]
        requests = [await asyncio.to_thread(self._request, batch, complaints) for batch in batches]
        await asyncio.gather(*(call(batch, [] if at else forms, requests[at]) for at, batch in enumerate(batches)))

    def _system(self, forms: list[Form]) -> str:
        columns = [f"${name}" for name in self.job.questions[0].other_fields if name.isidentifier()]
        wanted = [f"{form.name} (plain text)" if form.is_text else form.name for form in forms]
        return render("documents", nested=bool(self.job.forms), layouts=wanted, columns=columns)

    def _request(self, batch: list[int], complaints: list[str]) -> str:
        texts = [self.job.questions[item - 1].text for item in batch]
        places = excerpts.choose(self.collection, texts) if batch else []
        objections = [self._complaint(item) for item in batch if item in self.objections]
        return render(
            "documents_request",
            task=self.job.task,
            excerpts=len(places) < len(self.collection.places),
            documents=excerpts.show(places),
            items=[(item, self._worded(item)) for item in batch],
            objections=objections + complaints,
        )

    def _worded(self, item: int) -> str:
        question = self.job.questions[item - 1]
        if self.job.forms:
            notes = [f"{key}: {cell}" for key, cell in question.other_fields.items() if cell is not None]
        else:
            slot = self.job.slots[item - 1]
            notes = [f"type: {slot.type}"] if slot.type not in (None, "string") else []
        return " ".join([*question.text.split(), *(f"({note})" for note in notes)])

    def _complaint(self, item: int) -> str:
        objection, draft = self.objections[item], self.drafts.get(item)
        said = f" {draft.model_dump_json(include={'answer', 'quotes'}, exclude_defaults=True)}" if draft else ""
        advice = "" if objection.certain else " Keep it only if the quotations do give the very fact that is asked for."
        return f"Item {item}{said}: {objection.reason.rstrip('.')}.{advice}"

    def _take(self, reply: Submission, batch: list[int], forms: list[Form]) -> None:
        for item in batch:
            question = self.job.questions[item - 1]
            drafts = [draft for draft in reply.findings if draft.item == item]
            objection: Objection | None = Objection(f"it has {len(drafts)} findings, and needs exactly one")
            finding = withdrawn(question)
            if drafts and all(draft == drafts[0] for draft in drafts):
                self.drafts[item] = drafts[0]
                finding, objection = verify(drafts[0], question, self.collection, self.job.task)
            self.findings[item] = finding
            self.objections.pop(item, None)
            if objection:
                self.objections[item] = objection
        for form in forms:
            named = [layout for layout in reply.layouts if form.name in layout.name or len(forms) == 1]
            if named:
                layout = min(named, key=lambda layout: (form.name not in layout.name, len(layout.name)))
                self.layouts[form.name] = layout.model_copy(update={"name": form.name})

    def _layout_faults(self) -> dict[str, str]:
        faults = {}
        findings = [self.findings[item] for item in sorted(self.findings)]
        for form in self.job.forms:
            if (layout := self.layouts.get(form.name)) is None:
                faults[form.name] = f"The layout for {form.name} is missing."
                continue
            try:
                lay_out(layout, form, findings)
            except ToolError as error:
                faults[form.name] = f"The layout {layout.model_dump_json()}: {error}."
        return faults

    def _settle(self) -> None:
        """What is still certainly unsupported is withdrawn. What is only in doubt stands, with a warning."""
        for item, objection in sorted(self.objections.items()):
            question = self.job.questions[item - 1]
            if objection.certain:
                self.findings[item] = withdrawn(question)
                self.drafts[item] = Draft(item=item, status="insufficient", missing=self.findings[item].missing)
                self.warnings[item] = f"The model's answer to {question.text!r} was dropped: {objection.reason}."
            else:
                self.warnings[item] = f"Check the answer to {question.text!r}: {objection.reason.rstrip('.')}."
