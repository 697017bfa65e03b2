"""The model planner: one call turns the request and the data's profile into a plan."""

import asyncio
from typing import Any

from pydantic import ValidationError

from analyst.agent.contract.binding import OVERLOOKED, bind
from analyst.agent.errors import BadRequest
from analyst.agent.model import ModelError, NoVision
from analyst.agent.plan import Output, Plan, Step
from analyst.agent.planners.briefing import ask, describe_data, describe_slots, offer_for
from analyst.agent.planners.wire import DECLINE, plan_form, unfenced
from analyst.agent.prompts import render
from analyst.agent.run import Run
from analyst.agent.specialists.image import hold


async def plan_with_model(run: Run) -> Plan:
    """Raises `ModelError` when there is no usable plan after one more try."""
    try:
        reply = await _ask(run)
    except NoVision:
        reply = await _ask(run)
    try:
        return _to_plan(run, reply, last_try=False)
    except BadRequest as fault:
        reply = await _ask(run, rejected=reply.model_dump_json(exclude_defaults=True), fault=str(fault))
    try:
        return _to_plan(run, reply, last_try=True)
    except BadRequest as fault:
        raise ModelError(f"its second plan was not valid either. {fault}") from None


def to_step(run: Run, written: Any) -> Step:
    """A step in the wire form as a plan's step. Raises `BadRequest`."""
    chart, crawl = getattr(written, "chart", None), getattr(written, "scrape", None)
    try:
        step = Step(
            id=written.id,
            specialist=written.specialist,
            program=unfenced(written.program),
            reading=written.reading,
            chart=chart.to_spec() if chart and written.specialist == "chart" else None,
            scrape=crawl.to_spec() if crawl and written.specialist == "scrape" else None,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadRequest(f"The step {written.id!r} is malformed: {fault['loc']}: {fault['msg']}.") from None
    if step.specialist == "image":
        step.held = hold(step.program, run.catalog)
        step.program = ", ".join(step.held.digests)
    lakes = {table.name for table in run.catalog.tables if table.path is None}
    if lakes and step.specialist in ("sql", "chart"):
        step.program = run.lake.rewrite(step.program)
        if run.settings.spark_url and step.names() & lakes:
            step.dialect = "spark"
    return step


async def _ask(run: Run, rejected: str = "", fault: str = "") -> Any:
    settings, question = run.settings, run.job.question
    data = await asyncio.to_thread(
        describe_data, run.catalog, question, budget=settings.profile_tokens, values=settings.send_values
    )
    outputs = describe_slots(run.contract.slots)
    task = render(
        "plan", request=question, data=data, shape=run.contract.shape, outputs=outputs, rejected=rejected, fault=fault
    )
    return await ask(run, task, plan_form(offer_for(run)), purpose="plan", pictures=True)


def _to_plan(run: Run, reply: Any, *, last_try: bool) -> Plan:
    declined = {
        step.id: step.reading or "The data cannot answer it." for step in reply.steps if step.specialist == DECLINE
    }
    outputs = [
        Output(name=output.name.removeprefix("out/"), type=output.type, reason=declined[output.step])
        if output.step in declined
        else Output(name=output.name.removeprefix("out/"), type=output.type, step=output.step)
        for output in reply.outputs
    ]
    plan = Plan(
        shape="object" if reply.shape == "value" and len(outputs) > 1 else reply.shape,
        steps=[to_step(run, step) for step in reply.steps if step.specialist != DECLINE],
        outputs=outputs,
        checks=getattr(reply, "checks", []),
        assumptions=reply.assumptions,
    )
    for step in plan.steps:
        if not step.program.strip():
            step.needs = _needs_of_unwritten(step, plan)
    plan.verify(run.settings.max_steps)
    tables = {table.name for table in run.catalog.tables}
    for step in plan.steps:
        if hidden := next((need for need in plan.needs(step) if need.lower() in tables), None):
            raise BadRequest(f"The step id {hidden!r} is also a table's name. Give that step another id.")
    if run.contract.slots:
        _fit_outputs(run, plan, last_try=last_try)
    return plan


def _needs_of_unwritten(step: Step, plan: Plan) -> list[str]:
    """It is written once the pages are in, so that the model sees their real columns."""
    return [other.id for other in plan.steps if other.specialist == "scrape" and other is not step]


def _fit_outputs(run: Run, plan: Plan, *, last_try: bool) -> None:
    """An output that the model overlooked gets a step with no program, which is then asked for alone."""
    bound = bind(run.contract, plan, saved=False)[1].outputs
    names = ", ".join(output.name for output in bound)
    if len(bound) > 1 and not last_try and all(output.reason == OVERLOOKED for output in bound):
        raise BadRequest(f"Its outputs must have exactly these names: {names}.")
    if len(plan.outputs) > len(bound):
        run.warn(f"The model planned {len(plan.outputs)} answers, but the request's form has places only for {names}.")
    plan.outputs = bound
    for position, output in enumerate(plan.outputs, 1):
        if output.reason == OVERLOOKED:
            output.step, output.reason = f"_output_{position}", None
            plan.steps.append(Step(id=output.step, specialist="sql"))
