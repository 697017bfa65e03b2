"""Run a documents step: replay a saved reading, else have the model read, else use the embedded reader."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from analyst.agent.contract.terms import Slot
from analyst.agent.deadline import Deadline
from analyst.agent.documents.assignment import Assignment, assign
from analyst.agent.documents.extracting import extract
from analyst.agent.documents.findings import Finding
from analyst.agent.documents.reading import Reading
from analyst.agent.documents.reply import Submission
from analyst.agent.documents.values import assemble, write_table
from analyst.agent.plan import Held, Step
from analyst.tools.catalog import Catalog
from analyst.tools.errors import ToolError
from analyst.tools.passages.collection import Collection
from analyst.tools.results import Citation, Result

if TYPE_CHECKING:
    from analyst.agent.model import Model


async def answer(
    step: Step,
    *,
    task: str,
    slots: Sequence[Slot],
    catalog: Catalog,
    model: Model | None,
    home: Path,
    deadline: Deadline,
    fault: str | None = None,
    table: Path | None = None,
) -> tuple[Result, Held | None]:
    """The slots' value, and what to keep in the plan if a model did all the reading. `table` takes the rows."""
    job = await asyncio.to_thread(assign, step.program, task, slots, catalog)
    collection = await asyncio.to_thread(Collection, job.documents)
    reading = None if fault else await asyncio.to_thread(_replayed, step.held, job, collection)
    if reading is None:
        reading = Reading(job, collection)
        if model:
            await reading.ask(model, fault)

    by_item, warnings = dict(reading.findings), list(reading.warnings.values())
    unread = [item for item in range(1, len(job.questions) + 1) if item not in by_item]
    if unread:
        try:
            found, notes = await extract([job.questions[item - 1] for item in unread], collection, home, deadline)
        except ToolError as error:
            raise ToolError(f"{reading.failure} Claims are not classified without it." if model else error) from None
        by_item |= zip(unread, found, strict=True)
        warnings += [_without_model(reading.failure, step, len(unread), len(by_item)), *notes]
    findings = [by_item[item] for item in sorted(by_item)]
    result = await asyncio.to_thread(assemble, job, findings, reading.layouts, extracted=bool(unread))
    if table:
        result = replace(result, frame=await asyncio.to_thread(write_table, findings, table))
    for item, warning in () if job.forms else reading.warnings.items():
        result.own_warnings[job.slots[item - 1].name].append(warning)
    held = (
        None
        if unread
        else Held(content=reading.as_submission().model_dump(exclude_defaults=True), digests=job.digests())
    )
    return replace(result, warnings=warnings + result.warnings, citations=_citations(findings)), held


def _replayed(held: Held | None, job: Assignment, collection: Collection) -> Reading | None:
    if held is None or held.digests != job.digests():
        return None
    reading = Reading(job, collection)
    try:
        return reading if reading.replay(Submission.model_validate(held.content)) else None
    except ValidationError:
        return None


def _without_model(failure: str | None, step: Step, unread: int, total: int) -> str:
    share = f" ({unread} of {total} questions)" if unread < total else ""
    stale = "The plan's saved reading does not fit these documents and questions." if step.held else ""
    why = failure or stale
    return f"Read without a model{share}: each answer is one sentence of the documents. {why}".strip()


def _citations(findings: list[Finding]) -> list[Citation]:
    return [
        Citation(place.source, quote.text, place.text, place.label or place.heading, place.page, finding.question.text)
        for finding in findings
        for quote in finding.quotes
        for place in [quote.place]
    ]
