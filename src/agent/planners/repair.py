"""Ask the model for one step alone: one that has no program yet, or whose program failed."""

from analyst.agent.deliverables.conversion import as_text
from analyst.agent.errors import BadRequest
from analyst.agent.limits import can_ask
from analyst.agent.model import ModelError
from analyst.agent.plan import Step
from analyst.agent.planners.briefing import ask, describe_situation, describe_slots
from analyst.agent.planners.model import to_step
from analyst.agent.planners.showing import show_fault
from analyst.agent.planners.wire import DECLINE
from analyst.agent.prompts import render
from analyst.agent.specialists import specialist
from analyst.agent.specialists.base import Task
from analyst.tools.catalog import Catalog
from analyst.tools.errors import ToolError
from analyst.tools.profile import profile_parquet

_VALUE_CHARS = 600


async def rewrite_step(task: Task, fault: str | None) -> Step:
    """Raises `ToolError`, with the original fault first, when the model has nothing better."""
    state, context, step = task.state, task.context, task.step
    cause = fault or f"The step {step.id} has no program."
    if not can_ask(state, context):
        raise ToolError(f"{cause} Writing one takes a model.")
    if again := specialist(step.specialist).retry(step):
        return again
    try:
        sees = step.held is not None or not (step.program and task.sources())
        request, purpose = await _request(task, fault), "repair" if fault else "write"
        reply = await ask(state, context, request, purpose=purpose, pictures=sees, step_id=step.id)
        if reply.specialist == DECLINE:
            raise ToolError(f"{cause} {reply.reading}" if fault else reply.reading)
        reply.id = step.id
        new = to_step(state, context, reply).model_copy(update={"needs": step.needs})
        steps = [new if other.id == step.id else other for other in state.current.steps]
        state.current.model_copy(update={"steps": steps}).verify(len(steps) + len(state.current.checks), is_look=True)
    except (ModelError, BadRequest) as error:
        raise ToolError(f"{cause} It could not be rewritten: {error}") from None
    if new.model_copy(update={"reading": step.reading}) == step and task.sources():
        raise ToolError(cause)
    return new


async def _request(task: Task, fault: str | None) -> str:
    state, context, step, plan = task.state, task.context, task.step, task.state.current
    inputs, values = await _real_inputs(task)
    return render(
        "repair",
        situation=await describe_situation(state, context, inputs, about=step.program),
        values=values,
        parameters=state.parameters,
        step=step,
        chart=step.chart.model_dump_json(exclude_defaults=True) if step.chart else "",
        upstream=task.upstream(),
        outputs=[f"{describe_slots([slot])} ({output.type})" for slot, output in state.fed_by(step.id)],
        readers=[other for other in plan.steps if step.id in plan.needs(other)],
        fault=show_fault(fault, state, context, step.program) if fault else "",
    )


async def _real_inputs(task: Task) -> tuple[Catalog, dict[str, str]]:
    """The profile of what the step's needs really gave, and of the tables that it names, ahead of the others."""
    state, context = task.state, task.context
    tables, values = [], {}
    for name, result in task.needs().items():
        if result.kind == "table" and result.frame:
            path, timeout = result.frame.path, context.deadline.left
            table = await profile_parquet(
                context.workers, name, path, state.folder, question=state.question, timeout=timeout
            )
            for column in table.columns:  # A column's name may be a cell, as after PIVOT.
                column.name = show_fault(column.name, state, context, state.current.step(name).program)
            tables.append(table)
        elif result.kind == "value":
            values[name] = (
                as_text(result.value)[:_VALUE_CHARS] if context.settings.send_values else type(result.value).__name__
            )
    named = task.named_tables()
    tables += named + [table for table in state.catalog.tables if table not in named]
    return state.catalog.model_copy(update={"tables": tables}), values
