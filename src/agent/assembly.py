"""Put the reply together from whatever is finished. It never waits, so the deadline can call it."""

import re
from typing import Any

from analyst.agent.contract.binding import bind, declined_plan
from analyst.agent.contract.schema import compile_schema
from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.cells import as_text
from analyst.agent.job import Missing
from analyst.agent.plan import Output, OutputType, Shape
from analyst.agent.planners.saved import expectations
from analyst.agent.record import AnswerRecord, Record, StepRecord
from analyst.agent.run import Run
from analyst.tools.catalog import Note

_EMPTY: dict[OutputType, Any] = {"integer": 0, "number": 0, "boolean": False}


def conclude(run: Run, stopped: str | None = None) -> None:
    """End the run: its record becomes final."""
    if run.record.status != "running":
        return
    for entry in run.record.steps:
        if entry.status in ("waiting", "running"):
            entry.status, entry.error = ("done", None) if entry.id in run.results else ("failed", stopped)
    if run.record.plan and run.record.planner != "saved":
        run.plan.made_for = expectations(run.plan, run.catalog)
    run.record = assemble(run, run.job.missing, stopped)
    run.tell("done")


def assemble(run: Run, missing: Missing, stopped: str | None = None) -> Record:
    """A copy of the record, with the reply as it stands now. `stopped` is the reason for what is unfinished."""
    contract, plan = run.contract, run.plan
    if not plan.outputs:
        unplanned = run.job.plan or declined_plan(contract, f"No answer: {stopped}.")
        contract, plan = bind(contract, unplanned, saved=run.job.plan is not None)
    answers = [_answer(run, slot, output, stopped) for slot, output in zip(contract.slots, plan.outputs, strict=True)]
    values = [
        run.verdicts[slot.name].value if answer.answered else _empty(slot, answer.type, missing)
        for slot, answer in zip(contract.slots, answers, strict=True)
    ]
    problems = [f"{problem.source}: {problem.cause}" for problem in run.catalog.problems]
    for answer in answers:
        if problems and not answer.answered:
            answer.reason = f"{answer.reason} Not read: {'; '.join(problems[:3])}"
    answered = sum(answer.answered for answer in answers)
    notes = [note for entry in run.record.steps for note in _notes(run, entry, "assumption")]
    return run.record.model_copy(
        update={
            "status": "complete" if answered == len(answers) else "partial" if answered else "failed",
            "shape": plan.shape,
            "json_schema": compile_schema(contract),
            "answers": answers,
            "answer": _body(plan.shape, [slot.name for slot in contract.slots], values),
            "assumptions": list(dict.fromkeys([*plan.assumptions, *notes])),
            "problems": list(run.catalog.problems),
            "warnings": list(dict.fromkeys([*run.record.warnings, *problems])),
            "seconds": round(run.deadline.elapsed, 3),
        }
    )


def _answer(run: Run, slot: Slot, output: Output, stopped: str | None) -> AnswerRecord:
    answer = AnswerRecord(name=slot.name, type=output.type, question=slot.question, answered=False)
    if output.step not in run.finished or output.step is None:
        answer.reason, answer.planner = output.reason or f"No answer: {stopped}.", run.record.planner
        return answer
    lineage, verdict = run.lineage(output.step), run.verdicts.get(slot.name)
    entry = lineage[0]
    answer.step, answer.planner, answer.reading = entry.id, entry.planner, entry.reading
    warnings = [text for step in lineage for text in [*step.warnings, *_notes(run, step, "warning")]]
    if result := run.results.get(entry.id):
        elsewhere = result.warnings_on_others(slot.name)
        warnings = [text for text in warnings if text not in elsewhere]
    if verdict is None:
        answer.reason = entry.error or f"No answer: {stopped}."
    else:
        answer.answered, answer.reason = verdict.reason is None, verdict.reason
        warnings += verdict.warnings
    if answer.answered and not run.checked and any(check.step == entry.id for check in run.plan.checks):
        warnings.append(f"The plan's checks on it were not run: {stopped}.")
    answer.warnings = [text for text in dict.fromkeys(warnings) if text not in (answer.reason or "")]
    return answer


def _notes(run: Run, entry: StepRecord, level: str) -> list[str]:
    """What reading the step's sources noted, about a whole table or a column that the program may use."""

    def bears(note: Note) -> bool:
        everything = entry.specialist != "sql" or re.search(r"(?<!\()\*(?!\s*[\w(\"])|\*\s+from|^\s*from", program)
        return note.column is None or note.column.lower() in program or bool(everything)

    program = entry.program.lower()
    named = run.plan.step(entry.id).names() | {entry.id}
    tables = [table for table in run.catalog.tables if named & {table.name, *table.aliases}]
    return [
        f"{table.name}{f' ({note.column})' if note.column and note.column not in note.text else ''}: {note.text}"
        for table in tables
        for note in table.notes
        if note.level == level and bears(note)
    ]


def _empty(slot: Slot, output_type: OutputType, missing: Missing) -> Any:
    if missing == "null":
        return None
    if output_type == "json":
        return {} if slot.wants_object else []
    return _EMPTY.get(output_type, "")


def _body(shape: Shape, names: list[str], values: list[Any]) -> Any:
    match shape:
        case "array":
            return values
        case "object":
            return dict(zip(names, values, strict=True))
        case "files":
            return {"files": dict(zip(names, values, strict=True))}
        case "text":
            return "\n".join("null" if value is None else as_text(value) for value in values)
    return values[0]
