"""The write specialist: prose, written once the results are known, whose figures code fills in."""

import asyncio
import hashlib
from typing import Any

from pydantic import BaseModel

from analyst.agent.context import Context
from analyst.agent.deliverables.conversion import as_text
from analyst.agent.limits import can_ask
from analyst.agent.model import ModelError
from analyst.agent.plan import Held, Step
from analyst.agent.planners.showing import show_outcomes
from analyst.agent.prompts import render
from analyst.agent.prose import Prose, fill, plain_findings
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.reports import FORMATS
from analyst.tools.results import Result

_GUIDE = """for any summary, explanation or report. `program` is a brief; the text is written later, from the results of
your other steps and of the looks that it names."""

_MOST_WORKING_ROWS = 50
_STALE = "The saved text was written for other results, and no model rewrote it, so only the figures are given."


class Text(BaseModel):
    text: str


class Write(Specialist):
    late = True

    def guide(self, state: State, context: Context) -> str | None:
        return _GUIDE

    def is_unwritten(self, step: Step) -> bool:
        return False  # With no brief, the request is its brief.

    def retry(self, step: Step) -> Step | None:
        return step.model_copy(update={"held": None})

    async def perform(self, task: Task) -> Result:
        step, needs = task.step, task.needs()
        # A long table that other steps sum up is working, and nearly any figure could be found in it by chance.
        working = {need for name in needs for need in task.state.outcomes[name].entry.needs}
        results = {
            name: result
            for name, result in needs.items()
            if not (name in working and result.frame and result.frame.rows > _MOST_WORKING_ROWS)
        }
        readings = {name: task.state.current.step(name).reading for name in results}
        values = {name: _value(result) for name, result in results.items()}
        digests = await asyncio.to_thread(lambda: {name: _digest(results[name], values[name]) for name in results})
        request = "\n".join([task.state.question, *map(str, task.state.parameters.values()), *readings.values()])
        warnings = [
            f"The text was written without the step {need}, which failed." for need in step.needs if need not in needs
        ]
        if step.held and step.held.digests == digests:
            prose = fill(str(step.held.content), values, request)
        else:
            try:
                template, prose = await self._written(task, values, request)
                task.step = step.model_copy(update={"held": Held(content=template, digests=digests)})
                warnings += ["The saved text was written for other results, so the model rewrote it."] * bool(step.held)
            except ModelError as error:
                prose = plain_findings(values, readings)
                warnings.append(_STALE if step.held else f"Only the figures are given, with no text: {error}")
        if prose.faults:
            warnings.append("Sentences were left out of the text, because no result bears out their figures.")
        task.entry.figures = prose.figures
        return Result("value", value=prose.text, warnings=warnings)

    async def _written(self, task: Task, values: dict[str, Any], request: str) -> tuple[str, Prose]:
        state, context = task.state, task.context
        model = context.model(state)
        if model is None or not can_ask(state, context):
            raise ModelError((model and model.down) or "writing it takes a model.")
        outcomes = [state.outcomes[name] for name in values]
        variables = {
            "request": state.question,
            "notes": state.job.notes,
            "parameters": state.job.parameters,
            "assumptions": state.current.assumptions,
            "brief": task.step.program,
            "outputs": [output.name for _, output in state.fed_by(task.step.id)],
            "is_report": any(slot.file and slot.file.format in FORMATS for slot, _ in state.fed_by(task.step.id)),
            "results": show_outcomes(outcomes, state, context, context.settings.profile_tokens * 2, programs=False),
            "sees_values": context.settings.send_values,
        }
        faults = [attempt.error for attempt in task.entry.attempts[-1:]]
        template = ""
        for last_try in (False, True):
            user = render("prose_request", **variables, rejected=template, faults=faults)
            try:
                template = (await model.ask(render("prose"), user, Text, purpose="prose")).text
            except ModelError:
                if not last_try:
                    raise
            prose = await asyncio.to_thread(fill, template, values, request)
            if not (faults := prose.faults):
                break
        if not prose.text:
            raise ModelError("no result bears out the figures that the model wrote.")
        return template, prose


def _value(result: Result) -> Any:
    """A chart stands for the table that it shows."""
    if result.kind == "value" or result.frame is None:
        return result.value
    return [dict(zip(result.frame.columns, row, strict=True)) for row in result.frame.head]


def _digest(result: Result, value: Any) -> str:
    return hashlib.sha256(as_text([value, result.frame and result.frame.rows]).encode()).hexdigest()


SPECIALIST = Write()
