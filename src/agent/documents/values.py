"""Turn findings into the value that the step's slots take."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from analyst.agent.contract.terms import Slot
from analyst.agent.documents.assignment import REPLY, Assignment, Form
from analyst.agent.documents.defaults import FOR_STEPS, default_layout
from analyst.agent.documents.fields import abstention_word
from analyst.agent.documents.findings import Finding
from analyst.agent.documents.layouts import explanation, lay_out
from analyst.agent.documents.reply import Layout
from analyst.tools.errors import ToolError
from analyst.tools.passages.words import numbers
from analyst.tools.results import Frame, Result

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d*[1-9])?")
_TRUTH = re.compile(r"\W*(?:(yes|true)|no|false)\b", re.I)


def assemble(job: Assignment, findings: list[Finding], layouts: dict[str, Layout], *, extracted: bool) -> Result:
    """One slot's value or a dict of several, with warnings. `extracted` answers are whole sentences."""
    values: dict[str, Any] = {}
    warnings: list[str] = []
    own: dict[str, list[str]] = {}
    for form in job.forms:
        values |= _shared(_laid_out(form, job, findings, layouts.get(form.name), warnings), form)
    for slot, finding in [] if job.forms else zip(job.slots, findings, strict=True):
        values[slot.name] = _bare(slot, finding, job, own.setdefault(slot.name, []), extracted=extracted)
        warnings += own[slot.name]
    value = values if len(job.slots) > 1 else values[job.slots[0].name]
    return Result("value", value=value, warnings=warnings, own_warnings=own)


def write_table(findings: list[Finding], path: Path) -> Frame:
    """The findings as later steps read them. Blocks."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = lay_out(FOR_STEPS, Form(REPLY, [Slot(name=REPLY, type="json")]), findings)
    types = dict.fromkeys(rows[0], pa.string())
    if all(isinstance(row["id"], int) for row in rows):
        types["id"] = pa.int64()
    else:
        rows = [row | {"id": str(row["id"])} for row in rows]
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(types)), path)
    return Frame(path, list(types), len(rows), [list(row.values()) for row in rows])


def _laid_out(form: Form, job: Assignment, findings: list[Finding], layout: Layout | None, warnings: list[str]) -> Any:
    if layout:
        try:
            return lay_out(layout, form, findings)
        except ToolError as error:
            warnings.append(f"The model's layout of {form.name} was not used, because {error}.")
    layout, empty = default_layout(form, job)
    if empty:
        warnings.append(f"In {form.name}, {', '.join(empty)} could not be filled without a model's layout.")
    try:
        return lay_out(layout, form, findings)
    except ToolError as error:
        raise ToolError(f"The answers do not fit {form.name}: {error}.") from None


def _shared(value: Any, form: Form) -> dict[str, Any]:
    names = [slot.name for slot in form.slots]
    if isinstance(value, dict) and set(names) <= value.keys() and not form.slot.file:
        return {name: value[name] for name in names}
    if len(names) == 1:
        return {names[0]: value}
    if isinstance(value, list) and len(value) == len(names):
        return dict(zip(names, value, strict=True))
    raise ToolError(f"The answers do not fit the reply, which needs {', '.join(names)}.")


def _bare(slot: Slot, finding: Finding, job: Assignment, warnings: list[str], *, extracted: bool) -> Any:
    question = finding.question.text
    if finding.status == "insufficient":
        warnings.append(f"Insufficient evidence: {explanation(finding)}")
        return abstention_word(job.task) if slot.type in (None, "string", "json") else None
    if finding.status == "partial":
        doubt = "unconfirmed." if extracted else "partial. Missing:"
        warnings.append(f"The answer to {question!r} is {doubt} {explanation(finding)}")
    answer = finding.answer
    if _PLAIN_NUMBER.fullmatch(answer):
        return Decimal(answer) if "." in answer else int(answer)
    if slot.type == "boolean":
        if truth := None if extracted else _TRUTH.match(answer):
            return truth[1] is not None
    elif slot.type in ("integer", "number"):
        if (number := _only_number(answer, question if extracted else "")) is not None:
            return number
    else:
        # A request that is only a question has no format to keep to, so the sentence comes with its source.
        alone = extracted and len(job.slots) == 1 and job.task.strip() == question
        doubt = ", unconfirmed" if finding.status == "partial" else ""
        return f"{answer} [{finding.quotes[0].place.source}{doubt}]" if alone else answer
    warnings.append(f"Insufficient evidence: for {question!r}, no single {slot.type} can be read from {answer!r}")
    return None


def _only_number(text: str, question: str) -> Decimal | None:
    """Signs, scales and decimal commas are not guessed at."""
    stated = numbers(text) - numbers(question)
    if len(stated) != 1 or re.search(r"\b(?:hundred|thousand|[mb]illion|half)\b|\d(?:k|m|bn)\b", text, re.I):
        return None
    sign = "-" if re.search(r"(?<!\w)[-−][$€£]?\d|\bminus\b", text) else ""
    return Decimal(f"{sign}{stated.pop():.15g}")
