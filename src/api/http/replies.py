"""An outcome as the reply to POST /api/."""

import io
import json
import zipfile
from typing import Any

from fastapi import Response

from analyst.agent.record import AnswerRecord, Record
from analyst.agent.storable import storable
from analyst.api.http.active import Outcome

HEADERS = {
    "X-Analyst-Run": "The run's id.",
    "X-Analyst-Status": "`complete`, `partial`, or `failed` when nothing was answered.",
    "X-Analyst-Missing": "The positions without an answer, from 0, as a comma list.",
    "X-Analyst-Warnings": "How many warnings the run has.",
}
_MOST_MISSING = 800  # Proxies refuse a reply whose headers pass 4 kB.


class Evidence(AnswerRecord):
    """One answer, with the program that gave it and the sources that it read."""

    program: str | None
    sources: list[str]


class Explained(Record):
    """The reply under `explain=true`: the run's record, with every answer's warnings among its own."""

    run: str
    evidence: list[Evidence]


def reply(outcome: Outcome, *, explain: bool, accept: str) -> Response:
    """Blocks while it encodes."""
    record = outcome.record
    missing = ",".join(map(str, record.missing[:_MOST_MISSING]))
    values = (record.id, record.status, missing, str(len(record.all_warnings)))
    headers = dict(zip(HEADERS, values, strict=True))
    if explain:
        return Response(_encoded(_explained(record)), 200, headers, "application/json")
    if record.shape == "files" and "application/zip" in accept.lower():
        headers["Content-Disposition"] = 'attachment; filename="out.zip"'
        return Response(_zipped(outcome.files), 200, headers, "application/zip")
    if record.shape == "text":
        return Response(record.answer.encode(errors="replace"), 200, headers, "text/plain")
    return Response(_encoded(record.answer), 200, headers, "application/json")


def _encoded(value: Any) -> bytes:
    """Half of a surrogate pair, which UTF-8 cannot hold, stays an escape."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _explained(record: Record) -> dict[str, Any]:
    none: dict[str, Any] = {"program": None, "sources": []}
    steps = {step.id: {"program": step.program, "sources": step.sources} for step in record.steps}
    evidence = [Evidence(**dict(answer), **steps.get(answer.step or "", none)) for answer in record.answers]
    fields: dict[str, Any] = dict(record) | {"warnings": record.all_warnings, "run": record.id, "evidence": evidence}
    wrapped: dict[str, Any] = json.loads(storable(Explained.model_construct(**fields)))
    return {
        name: wrapped[name] for name in ("answer", "status", "run", "warnings", "assumptions", "evidence")
    } | wrapped


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
