"""The run record, and the reply in it, derived from the state. It never waits, so the deadline can call it."""

import re
from dataclasses import replace
from typing import Any

from analyst.agent.contract.binding import declined_plan
from analyst.agent.contract.schema import compile_schema
from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.conversion import as_text
from analyst.agent.job import Missing
from analyst.agent.plan import Output, OutputType, Plan, Shape
from analyst.agent.planners.saved import worth_saving
from analyst.agent.record import AnswerRecord, Record, SourceRecord, Status, StepRecord
from analyst.agent.state import State, look_id
from analyst.tools.catalog import Note

_EMPTY: dict[OutputType, Any] = {"integer": 0, "number": 0, "boolean": False}


def record_of(state: State, *, final: bool = False, missing: Missing | None = None) -> Record:
    """With `final`, the record as if the run ended now, and `state.stopped` is the reason for what is unfinished."""
    final = final or state.status != "running"
    looks, earlier = _looks(state), state.earlier
    state = state.updated(state.at_its_best()) if final or state.is_look else state
    plan = None if state.plan is None or state.is_look else state.current
    entries = (
        [outcome.entry if (outcome := state.outcome(step)) else state.new_entry(step) for step in plan.steps]
        if plan
        else []
    )
    record = Record(
        id=state.id,
        created=state.created,
        question=state.question,
        conversation=earlier.conversation if earlier else state.id,
        after=earlier and (earlier.after if state.job.edit_of else earlier.id),
        edit_of=earlier.edit_of or earlier.id if earlier and state.job.edit_of else None,
        files=[file.name for file in state.attachments],
        deadline=state.deadline,
        offline=state.job.offline,
        planner=state.planner,
        reused_plan=state.job.reused,
        shape=plan.shape if plan else None,
        sources=_sources(state),
        problems=state.catalog.problems,
        plan=plan,
        parameters=state.parameters,
        steps=[_ended(entry, state.stopped) if final else entry for entry in [*entries, *looks]],
        reviews=[
            [f"{step}: {doubt}" for step, doubt in draft.concerns] for draft in state.drafts if draft.plan.outputs
        ],
        warnings=list(dict.fromkeys(state.warnings)),
        calls=state.calls,
        timings=state.timings,
        seconds=state.seconds,
    )
    if final:
        record.plan = plan and worth_saving(_with_real_types(plan, state), state)
        _add_reply(record, state if plan else _unplanned(state), missing or state.job.missing)
    return record


def _unplanned(state: State) -> State:
    """A run that ended before it had a plan still gives the shape that was asked for."""
    outputs = state.job.plan or declined_plan(state.contract, f"No answer: {state.stopped}.")
    planner = "saved" if state.job.plan else state.planner
    return replace(state, plan=outputs, planner=planner, outcomes={})


def _add_reply(record: Record, state: State, missing: Missing) -> None:
    slots, plan = state.bound[0].slots, state.current
    entries = {entry.id: entry for entry in record.steps}
    answers = [_answer(state, entries, slot, output) for slot, output in zip(slots, plan.outputs, strict=True)]
    values = [
        verdict.value if answer.answered and (verdict := state.verdict(output)) else _empty(slot, answer.type, missing)
        for slot, output, answer in zip(slots, plan.outputs, answers, strict=True)
    ]
    problems = [f"{problem.source}: {problem.cause}" for problem in state.catalog.problems]
    partly_read = {
        table.name: f"{table.source}: {table.incomplete}" for table in state.catalog.tables if table.incomplete
    }
    whole = 0
    for answer in answers:
        if not answer.answered:
            unread = [text for text in problems[:3] if text not in (answer.reason or "")]
            answer.reason = f"{answer.reason} Not read: {'; '.join(unread)}" if unread else answer.reason
        elif parts := [partly_read[name] for name in entries[answer.step or ""].sources if name in partly_read]:
            answer.warnings.append(f"It is from only a part of the data. {parts[0]}")
        else:
            whole += 1
    status: Status = (
        "complete" if whole == len(answers) else "partial" if any(each.answered for each in answers) else "failed"
    )
    notes = [note for entry in record.steps if not entry.look for note in _notes(state, entry, "assumption")]
    record.status = "interrupted" if state.status == "interrupted" else status
    record.shape, record.json_schema = plan.shape, compile_schema(state.bound[0])
    record.answers, record.answer = answers, _body(plan.shape, [slot.name for slot in slots], values)
    changed = [
        f"{name} is {value} in this run, in place of the plan's {plan.parameters[name]}."
        for name, value in state.job.parameters.items()
        if value != plan.parameters.get(name, value)
    ]
    record.assumptions = list(dict.fromkeys([*changed, *plan.assumptions, *_definitions(state), *notes]))
    record.warnings = list(dict.fromkeys([*record.warnings, *problems]))


def _answer(state: State, entries: dict[str, StepRecord], slot: Slot, output: Output) -> AnswerRecord:
    verdict, unfinished = state.verdict(output), f"No answer: {state.stopped}."
    answer = AnswerRecord(
        name=slot.name,
        type=(verdict and verdict.type) or output.type,
        question=output.question if state.planner == "saved" else slot.question,
        answered=False,
    )
    if output.step is None or output.step not in entries:
        answer.reason, answer.planner, answer.suggestions = (
            output.reason or unfinished,
            state.planner,
            output.suggestions,
        )
        return answer
    lineage = [entries[step_id] for step_id in state.current.lineage(output.step)]
    entry = lineage[0]
    answer.step, answer.planner, answer.reading = entry.id, entry.planner, entry.reading
    warnings = [text for step in lineage for text in [*step.warnings, *_notes(state, step, "warning")]]
    if result := state.result(entry.id):
        elsewhere = result.warnings_on_others(slot.name)
        warnings = [text for text in warnings if text not in elsewhere]
    if verdict is None:
        answer.reason = entry.error or unfinished
    else:
        answer.answered, answer.reason = verdict.reason is None, verdict.reason
        warnings += verdict.warnings
    checked = state.final or any(draft.plan is state.plan for draft in state.drafts)
    if answer.answered and not checked and any(check.step == entry.id for check in state.current.checks):
        warnings.append(f"The plan's checks on it were not run: {state.stopped}.")
    answer.warnings = [text for text in dict.fromkeys(warnings) if text not in (answer.reason or "")]
    return answer


def _looks(state: State) -> list[StepRecord]:
    """The steps of every look, under ids of their own."""
    rounds = [(draft.plan, draft.outcomes) for draft in state.drafts]
    rounds += [(state.plan, state.outcomes)] if state.plan and not state.sent_back else []
    looks = []
    for number, (plan, outcomes) in enumerate(rounds):
        for step in [] if plan.outputs else plan.steps:
            entry = outcomes[step.id].entry if step.id in outcomes else state.new_entry(step)
            needs = [look_id(number, need) for need in entry.needs]
            changes = {"id": look_id(number, step.id), "needs": needs, "look": True, "artefacts": {}}
            looks.append(entry.model_copy(update=changes))
    return looks


def _ended(entry: StepRecord, stopped: str) -> StepRecord:
    if entry.status in ("done", "failed"):
        return entry
    has_result = entry.table is not None or entry.value is not None or bool(entry.artefacts)
    return entry.model_copy(update={"status": "done"} if has_result else {"status": "failed", "error": stopped or None})


def _sources(state: State) -> list[SourceRecord]:
    catalog = state.catalog
    pictures = dict.fromkeys(picture.source for picture in catalog.pictures)
    return [
        *map(SourceRecord.of, catalog.tables),
        *(SourceRecord(kind="document", name=item.source, source=item.source) for item in catalog.documents),
        *(SourceRecord(kind="picture", name=name, source=name) for name in pictures),
        *(outcome.source for outcome in state.outcomes.values() if outcome.source),
    ]


def _with_real_types(plan: Plan, state: State) -> Plan:
    outputs = [
        output.model_copy(update={"type": verdict.type})
        if (verdict := state.verdict(output)) and verdict.type
        else output
        for output in plan.outputs
    ]
    return plan.model_copy(update={"outputs": outputs})


def _notes(state: State, entry: StepRecord, level: str) -> list[str]:
    """What reading the step's sources noted, about a whole table or a column that the program may use."""

    def bears(note: Note) -> bool:
        everything = entry.specialist != "sql" or re.search(r"(?<!\()\*(?!\s*[\w(\"])|\*\s+from|^\s*from", program)
        return note.column is None or note.column.lower() in program or bool(everything)

    program = entry.program.lower()
    named = state.current.step(entry.id).names() | {entry.id}
    tables = [table for table in state.catalog.tables if named & {table.name, *table.aliases}]
    return [
        f"{table.name}{f' ({note.column})' if note.column and note.column not in note.text else ''}: {note.text}"
        for table in tables
        for note in table.notes
        if note.level == level and bears(note)
    ]


def _definitions(state: State) -> list[str]:
    """The project's metrics that the plan's programs use."""

    def plain(sql: str) -> str:
        return re.sub(r'\bwhere\b|\b[a-z_]\w*"?\.|[\s"()]', "", sql.lower()).replace("!=", "<>")

    programs = plain(" ".join(step.program for step in state.current.steps)) if state.catalog.metrics else ""
    return [
        f"{metric.name} is as the project defines it: {metric.sql}. {metric.about}".strip()
        for metric in state.catalog.metrics
        if plain(metric.sql) in programs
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
