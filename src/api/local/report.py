"""A finished run as a local caller gets it: the answer, its evidence, its images and its files."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from analyst.agent.artefacts import written_files
from analyst.agent.deliverables.workspace import write_files
from analyst.agent.errors import BadRequest
from analyst.agent.plan import IMAGE_TYPES, Plan
from analyst.agent.record import Record
from analyst.agent.run import Run
from analyst.api.inputs import cause_of
from analyst.tools.catalog import Attachment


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
    tables: dict[str, bytes]
    """Parquet, by the answer's name."""
    files: dict[str, bytes]
    inputs: list[Attachment]
    data_bytes: int
    """The size of the tables that storing the run may have to copy."""

    @classmethod
    def of(cls, run: Run) -> Self:
        """Blocks on the disk, and needs the run's folder."""
        state, record = run.state.updated(run.state.at_its_best()), run.record
        images, tables, size = {}, {}, 0
        for slot, output, answer in zip(state.bound[0].slots, state.current.outputs, record.answers, strict=False):
            if not (answer.answered and (verdict := state.verdict(output))):
                continue
            kind = slot.file.format if slot.file else slot.image_format if answer.type in IMAGE_TYPES else None
            result = state.result(output.step or "")
            frame = result.frame if result and result.kind == "table" else None
            if kind in ("png", "jpeg", "webp") and verdict.data:
                images[slot.name] = Image(verdict.data, kind)
            elif frame and (frame.rows > 1 or answer.type in ("json", "file")):
                tables[slot.name] = frame.path.read_bytes()
        for table in state.catalog.tables if run.job.keep else []:
            with suppress(OSError):
                size += table.path.stat().st_size if table.path else 0
        return cls(record, record.all_warnings, images, tables, written_files(state), state.attachments, size)

    @property
    def plan(self) -> Plan | None:
        """None unless something was answered."""
        return self.record.plan if any(answer.answered for answer in self.record.answers) else None

    @property
    def suggestions(self) -> list[str]:
        return list(dict.fromkeys(text for answer in self.record.answers for text in answer.suggestions))

    def summary(self) -> dict[str, Any]:
        """The part that is plain JSON."""
        record = self.record
        return {
            "answer": record.answer,
            "status": record.status,
            "run": record.id,
            "reasons": {answer.name: answer.reason or "" for answer in record.answers if not answer.answered},
            "warnings": self.warnings,
            "assumptions": record.assumptions,
            "suggestions": self.suggestions,
            "evidence": _evidence(record),
        }

    def deliver(self, out: Path) -> dict[str, Path]:
        """Write the deliverables, and say where each is. Blocks. Raises `BadRequest`."""
        try:
            write_files(self.files, out, self.inputs)
        except OSError as error:
            raise BadRequest(f"Cannot write to {out}: {cause_of(error)}. The files are in the answer.") from None
        return {name: out / name for name in self.files}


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


def _is_encoded(line: str) -> bool:
    """A data URI, or the base64 of a PNG, a JPEG or a WebP."""
    return line.startswith(("data:image/", "iVBORw0KGgo", "/9j/", "UklGR"))


def _evidence(record: Record) -> list[dict[str, Any]]:
    steps = {step.id: step for step in record.steps}
    found = []
    for answer in record.answers:
        step = steps.get(answer.step or "")
        quotations = [
            {"source": cited.source, "page": cited.page, "quote": cited.quote}
            for cited in (step.citations if step else [])
        ]
        made = {"program": step and step.program, "sources": step.sources if step else [], "quotations": quotations}
        found.append(answer.model_dump(include={"name", "question", "reading", "warnings"}) | made)
    return found
