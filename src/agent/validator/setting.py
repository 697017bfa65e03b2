"""What a report or a workbook needs from the run, beside its own step's result."""

import re

from analyst.agent.assembly import record_of
from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.conversion import as_json
from analyst.agent.deliverables.rendering import is_titled
from analyst.agent.plan import IMAGE_TYPES
from analyst.agent.record import Preview
from analyst.agent.specialists.base import Task
from analyst.agent.state import Verdict
from analyst.agent.validator.values import Setting
from analyst.tools.errors import ToolError
from analyst.tools.reports import FORMATS
from analyst.tools.reports.styles import currency_in
from analyst.tools.results import Result

_MARKUP = re.compile(r'\A\s*<[!a-zA-Z]|"nbformat"')


def setting_of(task: Task, slot: Slot, result: Result) -> Setting:
    if not slot.file or slot.file.format not in FORMATS:
        return Setting()
    state, own = task.state, task.step.id
    is_report = _is_report(task, slot.file.format, result)
    needs = {name: need for name, need in task.needs().items() if is_report or need.image} | {own: result}
    charts = [step for step in state.current.steps if step.id in needs or own in state.current.needs(step)]
    tables = [table for table in state.catalog.tables if table.name in task.entry.sources]
    return Setting(
        request=state.question,
        currency=currency_in(" ".join(column.unit or "" for table in tables for column in table.columns)),
        record=_record(task, slot, result) if is_report else None,
        needs=needs,
        # Such a title is of the chart's own query, which may keep fewer rows than the table.
        specs={
            step.id: step.chart.model_dump()
            | {"title": state.current.chart_title(step, state.parameters) if step.id in needs else None}
            for step in charts
            if step.chart
        },
        has_other_charts=any(
            output.type in IMAGE_TYPES or (other.file and other.file.format in ("png", "jpeg", "webp", "html", "pdf"))
            for other, output in zip(state.bound[0].slots, state.current.outputs, strict=True)
        ),
    )


def _is_report(task: Task, format: str, result: Result) -> bool:
    """Otherwise a workbook is only its tables, and a page or a notebook that a saved plan spells out is that."""
    text = result.value if result.frame is None or result.kind == "value" else None
    if result.kind == "table" and result.frame and (result.frame.rows, len(result.frame.columns)) == (1, 1):
        text = result.frame.head[0][0]
    if task.step.specialist == "write" or is_titled(text) or format == "pdf":
        return True
    is_markup = bool(_MARKUP.search(text)) if isinstance(text, str) else isinstance(text, dict) and "nbformat" in text
    if is_markup and format != "xlsx" and task.entry.planner == "model":
        raise ToolError("Give its content as a table, a chart or Markdown, with no markup. It is laid out for you.")
    return format != "xlsx" and not is_markup


def _record(task: Task, slot: Slot, result: Result) -> str:
    """The record as if the run ended now with this one answer. It has the warnings and assumptions to print."""
    state, frame = task.state, result.frame if result.kind != "value" else None
    entry = task.entry.model_copy(
        update={"status": "done", "value": as_json(result.value), "warnings": result.warnings}
    )
    entry.artefacts = {"image": ""} if result.image else {}
    if frame:
        rows = [list(map(as_json, row)) for row in frame.head[:1]]
        entry.table = Preview(columns=frame.columns, rows=rows, total_rows=frame.rows)
    changes = {"step": task.step, "entry": entry, "result": result, "verdicts": {slot.name: Verdict()}}
    outcome = state.outcomes[entry.id].model_copy(update=changes)
    record = record_of(state.updated({"outcomes": {entry.id: outcome}, "final": True, "drafts": []}), final=True)
    answers = [answer for answer in record.answers if answer.name == slot.name]
    alone = {"answers": answers, "answer": None, "shape": "value", "after": None}
    return record.model_copy(update=alone).model_dump_json()
