"""A finished run as a local caller gets it: the answer, its evidence, its images and its files."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analyst.agent.artefacts import written_files
from analyst.agent.deliverables.workspace import write_files
from analyst.agent.errors import BadRequest
from analyst.agent.plan import IMAGE_TYPES, Plan
from analyst.agent.record import Record, Status
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.inputs import cause_of
from analyst.api.local.request import Request, make_job


@dataclass(frozen=True)
class Evidence:
    name: str
    question: str
    reading: str
    program: str | None
    sources: list[str]
    quotations: list[dict[str, Any]]
    warnings: list[str]


@dataclass(frozen=True)
class Image:
    data: bytes
    format: str


@dataclass(frozen=True)
class Report:
    record: Record
    warnings: list[str]
    images: dict[str, Image]
    """By the answer's name. A deliverable that is an image is here too."""
    files: dict[str, bytes]

    def summary(self) -> "Summary":
        record = self.record
        reasons = {answer.name: answer.reason or "" for answer in record.answers if not answer.answered}
        return Summary(
            record.answer, record.status, record.id, reasons, self.warnings, record.assumptions, _evidence(record)
        )


@dataclass(frozen=True)
class Summary:
    """The part of a report that is plain JSON."""

    answer: Any
    status: Status
    run: str
    reasons: dict[str, str]
    warnings: list[str]
    assumptions: list[str]
    evidence: list[Evidence]


async def answer_request(services: Services, request: Request, turns: asyncio.Semaphore) -> Report:
    """Deliverables are written only if the request has a workspace. Raises `BadRequest`."""
    from analyst.agent.engine import execute

    run = await asyncio.to_thread(lambda: Run(services, make_job(request, services.settings)))
    async with AsyncExitStack() as stack:
        with suppress(TimeoutError):  # A run whose time was spent waiting needs no turn to give the answer's shape.
            async with asyncio.timeout(run.deadline.left):
                await stack.enter_async_context(turns)
        record = await stack.enter_async_context(execute(run))
        report = Report(record, record.all_warnings, images_of(run), written_files(run.state))
        if request.workspace:
            try:
                await asyncio.to_thread(deliver, run, request.workspace / "out")
            except BadRequest as error:
                report.warnings.append(str(error))
    return report


def deliver(run: Run, out: Path) -> dict[str, Path]:
    """Write the deliverables, and say where each is. Blocks. Raises `BadRequest`."""
    files = written_files(run.state)
    try:
        write_files(files, out, run.job.attachments)
    except OSError as error:
        raise BadRequest(f"Cannot write to {out}: {cause_of(error)}. The files are in the answer.") from None
    return {name: out / name for name in files}


def images_of(run: Run) -> dict[str, Image]:
    images = {}
    state = run.state.updated(run.state.at_its_best())
    for slot, output, answer in zip(state.bound[0].slots, state.current.outputs, run.record.answers, strict=False):
        kind = slot.file.format if slot.file else slot.image_format if answer.type in IMAGE_TYPES else None
        if answer.answered and kind in ("png", "jpeg", "webp") and (verdict := state.verdict(output)) and verdict.data:
            images[slot.name] = Image(verdict.data, kind)
    return images


def with_stand_ins(record: Record, stand_ins: Mapping[str, str]) -> Any:
    """The answer, with a short text in place of each of the named values."""
    names = [answer.name for answer in record.answers]
    match record.shape:
        case "array":
            return [stand_ins.get(name, value) for name, value in zip(names, record.answer, strict=True)]
        case "object":
            return record.answer | dict(stand_ins)
        case "files":
            return {"files": record.answer["files"] | dict(stand_ins)}
        case "text":
            texts = iter(stand_ins.values())
            return "\n".join(next(texts, line) if _is_encoded(line) else line for line in record.answer.split("\n"))
    return stand_ins.get(names[0], record.answer)


def plan_worth_saving(record: Record) -> Plan | None:
    return record.plan if any(answer.answered for answer in record.answers) else None


def _is_encoded(line: str) -> bool:
    """A data URI, or the base64 of a PNG, a JPEG or a WebP."""
    return line.startswith(("data:image/", "iVBORw0KGgo", "/9j/", "UklGR"))


def _evidence(record: Record) -> list[Evidence]:
    steps = {step.id: step for step in record.steps}
    found = []
    for answer in record.answers:
        step = steps.get(answer.step or "")
        quotations = [
            {"source": cited.source, "page": cited.page, "quote": cited.quote}
            for cited in (step.citations if step else [])
        ]
        program, sources = (step.program, step.sources) if step else (None, [])
        found.append(
            Evidence(answer.name, answer.question, answer.reading, program, sources, quotations, answer.warnings)
        )
    return found
