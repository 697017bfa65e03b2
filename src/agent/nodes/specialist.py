"""A specialist's turn: wait for what one step needs, run it, have it judged, and repair it alone if it fails."""

import logging
from typing import Any

from analyst.agent.artefacts import artefact_names
from analyst.agent.deliverables.cells import as_json
from analyst.agent.errors import describe_crash
from analyst.agent.plan import Step
from analyst.agent.planners.repair import rewrite_step
from analyst.agent.record import Attempt, Preview
from analyst.agent.run import Run
from analyst.agent.specialists import SPECIALISTS
from analyst.agent.specialists.inputs import sources_of
from analyst.agent.state import Task
from analyst.agent.validator.outputs import judge
from analyst.tools.errors import ToolError
from analyst.tools.results import Result

log = logging.getLogger("analyst.run")

MOST_REPAIRS = 2
_PREVIEW_ROWS = 50
_PREVIEW_CHARS = 20_000


async def specialist(run: Run, task: Task) -> dict[str, Any]:
    """Nothing is raised from here, so a failed step never costs a sibling."""
    entry = run.entry(task["step"])
    try:
        await _perform(run, run.plan.step(entry.id), task["fault"])
    except ToolError as error:
        entry.error = str(error)
    except Exception as error:
        log.exception("step %s failed", entry.id, extra={"run": run.id})
        entry.error = f"Step {entry.id} ended in {describe_crash(error)}."
    entry.status = "done" if entry.id in run.results else "failed"
    if entry.started is not None:
        entry.seconds = round(run.deadline.elapsed - entry.started, 3)
    run.finished[entry.id].set()
    run.tell("step", entry.id)
    return {"finished": [entry.id]}


async def _perform(run: Run, step: Step, fault: str | None) -> None:
    entry, kept = run.entry(step.id), step
    await _wait_for_needs(run, step)
    if step.id in run.results and not fault:
        return  # It was sent again in case a step that it needs changed, and none did.
    entry.status, entry.started = "running", round(run.deadline.elapsed, 3)
    run.tell("step", step.id)
    try:
        if not step.program.strip() and step.specialist != "documents":
            step = await _rewritten(run, step, None)
        while True:
            if not fault:
                try:
                    fault = await _attempt(run, step)
                    kept = run.plan.step(step.id)
                except ToolError as error:
                    fault = str(error)
            if not fault:
                return
            if not can_repair(run, step.id):
                raise ToolError(fault)
            entry.attempts.append(Attempt(program=step.program, error=fault))
            step, fault = await _rewritten(run, step, fault), None
    except ToolError:
        if step.id not in run.results:
            raise
        run.put_step(kept)  # The result in hand stands, with the verdicts on it.


def can_repair(run: Run, step_id: str) -> bool:
    entry = run.entry(step_id)
    return run.can_ask and entry.planner != "builtin" and len(entry.attempts) < MOST_REPAIRS


async def _rewritten(run: Run, step: Step, fault: str | None) -> Step:
    step = await rewrite_step(run, step, fault)
    run.put_step(step)
    run.tell("step", step.id)
    await _wait_for_needs(run, step)
    return step


async def _wait_for_needs(run: Run, step: Step) -> None:
    for need in run.plan.needs(step):
        await run.finished[need].wait()
        if need not in run.results:
            raise ToolError(f"It needs the step {need}, which failed: {run.entry(need).error}")


async def _attempt(run: Run, step: Step) -> str | None:
    """Run the step and keep its result. Returns the validator's fault, if it has one."""
    result = await SPECIALISTS[step.specialist](run, step)
    entry, step = run.entry(step.id), run.plan.step(step.id)
    entry.sources = sources_of(run, step)
    verdicts = await judge(run, step, result)

    for other in run.record.steps:
        if other is not entry and entry in run.lineage(other.id):
            _forget(run, other.id)
    run.results[step.id] = result
    run.verdicts.update(verdicts)
    _note_result(run, step, result)
    return next((verdict.fault for verdict in verdicts.values() if verdict.fault), None)


def _forget(run: Run, step_id: str) -> None:
    run.results.pop(step_id, None)
    for slot, _ in run.fed_by(step_id):
        run.verdicts.pop(slot.name, None)


def _note_result(run: Run, step: Step, result: Result) -> None:
    entry, frame = run.entry(step.id), result.frame
    entry.warnings, entry.citations = list(result.warnings), result.citations
    if entry.planner == "saved" and entry.attempts:
        entry.warnings.append(f"The saved step {step.id} failed and the model rewrote it: {entry.attempts[0].error}")
    entry.engine = result.image.engine if result.image else None
    entry.artefacts = artefact_names(step.id, result)
    entry.value = _clipped(result.value)
    entry.table = None
    if frame and result.kind != "value":
        rows = [[_clipped(cell) for cell in row] for row in frame.head[:_PREVIEW_ROWS]]
        entry.table = Preview(columns=frame.columns, rows=rows, total_rows=frame.rows)


def _clipped(value: Any) -> Any:
    text = str(value)
    return as_json(value) if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "…"
