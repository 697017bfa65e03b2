"""The specialists' nodes: run each step once its needs are met, have it judged, and repair it alone if it fails."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from langgraph.config import get_stream_writer

from analyst.agent.artefacts import artefact_names
from analyst.agent.context import Context
from analyst.agent.conversation import earlier_steps
from analyst.agent.deliverables.conversion import as_json
from analyst.agent.errors import describe_crash
from analyst.agent.limits import may_repair
from analyst.agent.plan import Step, filled
from analyst.agent.planners.repair import rewrite_step
from analyst.agent.record import Attempt, Preview, StepRecord
from analyst.agent.specialists import specialist
from analyst.agent.specialists.base import Task
from analyst.agent.state import Outcome, State, Update
from analyst.agent.units import units_of
from analyst.agent.validator.doubts import doubts_about
from analyst.agent.validator.outputs import judge
from analyst.tools.errors import ToolError
from analyst.tools.results import Result

log = logging.getLogger("analyst.run")

_PREVIEW_ROWS = 50
_PREVIEW_CHARS = 20_000


async def run_steps(name: str | None, state: State, context: Context) -> Update:
    """The due steps of one specialist. With no name, those that waited for the results to be final."""
    running = context.running = context.running or _Running(state, context)
    own = [
        step.id for step in state.due if not name or (step.specialist == name and not state.current.is_late(step.id))
    ]

    async def finish() -> Update:
        if not state.is_look:  # A person may have changed the plan.
            state.current.verify(context.settings.max_steps + len(state.current.outputs))
        await asyncio.wait([running.start(step_id) for step_id in own])
        return {}

    stopped = await context.in_time(state, finish())
    outcomes = running.state.outcomes
    return stopped | {"outcomes": {step_id: outcomes[step_id] for step_id in own if step_id in outcomes}}


class _Running:
    """The steps of one round. Updates commit only at LangGraph's barrier, so steps hand on their results here."""

    def __init__(self, state: State, context: Context) -> None:
        self._due = {step.id for step in state.due}
        unchanged = {step.id: outcome for step in state.bound[1].steps if (outcome := state.outcome(step))}
        valid = {
            name: outcome for name, outcome in unchanged.items() if unchanged.keys() >= set(state.current.lineage(name))
        }
        self.state, self._context = replace(state, outcomes=valid), context
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._report = get_stream_writer()

    def start(self, step_id: str) -> asyncio.Task[None]:
        if step_id not in self._tasks:
            self._tasks[step_id] = self._context.spawn(self._settle(step_id))
        return self._tasks[step_id]

    async def _settle(self, step_id: str) -> None:
        """Nothing is raised from here, so a failed step never costs a sibling."""
        state, error = self.state, None
        step = state.bound[1].step(step_id)
        outcome = state.outcomes.get(step_id) or Outcome(planned=step, step=step, entry=state.new_entry(step))
        fed = [output for _, output in state.fed_by(step_id)]
        self._put(outcome.model_copy(update={"judged_for": fed, "verdicts": {}}), status="waiting")
        try:
            await self._perform(step_id)
        except ToolError as failure:
            error = str(failure)
        except Exception as crash:
            log.exception("step %s failed", step_id, extra={"run": state.id})
            error = f"Step {step_id} ended in {describe_crash(crash)}."
        outcome = self.state.outcomes[step_id]
        started = outcome.entry.started
        seconds = None if started is None else round(self._context.deadline.elapsed - started, 3)
        status = "done" if outcome.result else "failed"
        self._put(outcome, status=status, error=None if outcome.result else error, seconds=seconds)

    async def _perform(self, step_id: str) -> None:
        outcome = self.state.outcomes[step_id]
        step, known = outcome.step, outcome.result
        await self._wait_for_needs(step)
        self._put(outcome, status="running", started=round(self._context.deadline.elapsed, 3))
        if specialist(step.specialist).is_unwritten(step):
            step = await self._rewritten(step, None)
        while True:
            try:
                fault = await self._attempt(step, known)
            except ToolError as error:
                fault = str(error)
            outcome, known = self.state.outcomes[step_id], None
            if not fault:
                return
            if not may_repair(self.state, self._context, outcome.entry):
                raise ToolError(fault)
            self._put(outcome, attempts=[*outcome.entry.attempts, Attempt(program=step.program, error=fault)])
            step = await self._rewritten(step, fault)

    async def _rewritten(self, step: Step, fault: str | None) -> Step:
        step = await rewrite_step(self._task(step), fault)
        outcome = self.state.outcomes[step.id]
        if not outcome.result:  # A result in hand stands, with the program that gave it, until there is a better one.
            self._put(outcome.model_copy(update={"step": step}))
        await self._wait_for_needs(step)
        return step

    async def _wait_for_needs(self, step: Step) -> None:
        needs = self.state.current.needs(step)
        if waiting := [self.start(need) for need in needs if need in self._due]:
            await asyncio.wait(waiting)
        failed = [need for need in needs if not self.state.result(need)]
        if failed and not (specialist(step.specialist).late and len(failed) < len(needs)):
            raise ToolError(
                f"It needs the step {failed[0]}, which failed: {self.state.outcomes[failed[0]].entry.error}"
            )

    async def _attempt(self, step: Step, known: Result | None) -> str | None:
        """Run the step, unless its result is known, and keep that. Returns the validator's fault, if it has one."""
        task, before = self._task(step), self.state.outcomes[step.id]
        task.source = before.source
        result = known or await self._from_earlier_turn(task) or await specialist(step.specialist).perform(task)
        task.entry.sources = task.entry.sources or task.sources()
        doubts = await doubts_about(task, result)
        verdicts = await judge(task, result, doubts)
        changes = {"step": task.step, "result": result, "doubts": doubts, "verdicts": verdicts, "source": task.source}
        if step.language == "duckdb" and result.frame:
            task.entry.units = units_of(step.program, result.frame.columns, task.named_tables())
        task.entry.warnings = [*result.warnings, *map(str, doubts)]
        self._put(before.model_copy(update=changes | {"entry": _with_result(task.entry, result)}))
        return next((verdict.fault for verdict in verdicts.values() if verdict.fault), None)

    async def _from_earlier_turn(self, task: Task) -> Result | None:
        state, plan = self.state, self.state.current
        earlier = earlier_steps(state.turns)
        kept = earlier.get(task.step.id)
        if not (kept and kept.table and kept.step == task.step):
            return None
        if any(name not in earlier or earlier[name].step != plan.step(name) for name in plan.lineage(task.step.id)):
            return None
        if any(
            turn.parameters.get(name, value) != value
            for turn in state.turns
            for name, value in state.parameters.items()
        ):
            return None
        task.entry.sources = kept.sources
        return replace(await task.open_table(kept.table), warnings=kept.warnings)

    def _task(self, step: Step) -> Task:
        return Task(
            self.state, self._context, step, self.state.outcomes[step.id].entry.model_copy(update={"sources": []})
        )

    def _put(self, outcome: Outcome, **changes: Any) -> None:
        step = outcome.step
        changes |= {"specialist": step.specialist, "program": step.program}
        changes |= {"reading": filled(step.reading, self.state.parameters)}
        changes |= {"needs": self.state.current.needs(step), "model_read": step.held is not None}
        update = {"outcomes": {step.id: outcome.model_copy(update={"entry": outcome.entry.model_copy(update=changes)})}}
        self.state = self.state.updated(update)
        self._report(update)


def _with_result(entry: StepRecord, result: Result) -> StepRecord:
    frame = result.frame
    if entry.planner == "saved" and entry.attempts:
        entry.warnings.append(f"The saved step {entry.id} failed and the model rewrote it: {entry.attempts[0].error}")
    entry.citations, entry.engine = result.citations, result.image.engine if result.image else None
    entry.artefacts, entry.value, entry.table = artefact_names(entry.id, result), _clipped(result.value), None
    if frame and result.kind != "value":
        rows = [[_clipped(cell) for cell in row] for row in frame.head[:_PREVIEW_ROWS]]
        entry.table = Preview(columns=frame.columns, rows=rows, total_rows=frame.rows)
    return entry


def _clipped(value: Any) -> Any:
    text = str(value)
    return as_json(value) if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "…"
