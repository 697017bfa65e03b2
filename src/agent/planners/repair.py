"""Ask the model for one step alone: one that has no program yet, or whose program failed."""

import asyncio
import re

from analyst.agent.deliverables.cells import as_text
from analyst.agent.errors import BadRequest
from analyst.agent.model import ModelError
from analyst.agent.plan import Step
from analyst.agent.planners.briefing import ask, describe_data, describe_slots, offer_for
from analyst.agent.planners.model import to_step
from analyst.agent.planners.wire import DECLINE, step_form
from analyst.agent.prompts import render
from analyst.agent.run import Run
from analyst.agent.specialists.inputs import named_tables, needed_results
from analyst.tools.catalog import Catalog
from analyst.tools.errors import ToolError
from analyst.tools.profile import profile_parquet

_VALUE_CHARS = 600
_FAULT_CHARS = 1500


async def rewrite_step(run: Run, step: Step, fault: str | None) -> Step:
    """Raises `ToolError`, with the original fault first, when the model has nothing better."""
    cause = fault or f"The step {step.id} has no program."
    if not run.can_ask:
        raise ToolError(f"{cause} Writing one takes a model.")
    if step.specialist == "documents":
        return step.model_copy(update={"held": None})  # It reads again, and is told the fault.
    try:
        task = await _task(run, step, fault)
        sees = step.specialist == "image" or not (step.program and run.entry(step.id).sources)
        reply = await ask(run, task, step_form(offer_for(run)), purpose="repair" if fault else "write", pictures=sees)
        if reply.specialist == DECLINE:
            raise ToolError(f"{cause} {reply.reading}" if fault else reply.reading)
        reply.id = step.id
        new = to_step(run, reply).model_copy(update={"needs": step.needs})
        others = [other for other in run.plan.steps if other.id != step.id]
        run.plan.model_copy(update={"steps": [*others, new]}).verify(run.settings.max_steps + len(run.plan.outputs))
    except (ModelError, BadRequest) as error:
        raise ToolError(f"{cause} It could not be rewritten: {error}") from None
    if new.model_copy(update={"reading": step.reading}) == step and run.entry(step.id).sources:
        raise ToolError(cause)
    return new


async def _task(run: Run, step: Step, fault: str | None) -> str:
    settings, question = run.settings, run.job.question
    inputs, values = await _real_inputs(run, step)
    data = await asyncio.to_thread(
        describe_data, inputs, question, budget=settings.profile_tokens, values=settings.send_values
    )
    if fault and not settings.send_values:
        fault = _without_values(fault, known=f"{question} {step.program} {data}")
    return render(
        "repair",
        request=question,
        data=data,
        values=values,
        step=step,
        chart=step.chart.model_dump_json(exclude_defaults=True) if step.chart else "",
        upstream=[run.plan.step(entry.id) for entry in run.lineage(step.id)[1:]],
        outputs=[f"{describe_slots([slot])} ({output.type})" for slot, output in run.fed_by(step.id)],
        readers=[other for other in run.plan.steps if step.id in run.plan.needs(other)],
        fault=(fault or "")[:_FAULT_CHARS],
    )


async def _real_inputs(run: Run, step: Step) -> tuple[Catalog, dict[str, str]]:
    """The profile of what the step's needs really gave, ahead of the run's own tables."""
    tables, values = [], {}
    workers, question = run.services.workers, run.job.question
    for name, result in needed_results(run, step).items():
        if result.kind == "table" and result.frame:
            path = result.frame.path
            tables.append(
                await profile_parquet(workers, name, path, run.folder, question=question, timeout=run.deadline.left)
            )
        elif result.kind == "value":
            values[name] = (
                as_text(result.value)[:_VALUE_CHARS] if run.settings.send_values else type(result.value).__name__
            )
    named = named_tables(run, step)
    tables += named + [table for table in run.catalog.tables if table not in named]
    return run.catalog.model_copy(update={"tables": tables}), values


def _without_values(fault: str, known: str) -> str:
    """An error may quote cells. Keep its kind, and the words that the model has already seen.

    >>> _without_values("Conversion Error: Could not convert 'Ann' in age", known="SELECT age")
    'Conversion Error: … age'
    """
    kind = re.match(r"[A-Z][A-Za-z ]{0,30}(?:Error|Exception)\b:?", fault)
    seen = set(re.findall(r"\w+", known.lower()))
    words = (word if word.lower() in seen else "…" for word in re.findall(r"\w+", fault[kind.end() if kind else 0 :]))
    return re.sub(r"(?:… )+…", "…", " ".join([kind[0] if kind else "Error:", *words]))
