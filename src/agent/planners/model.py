"""The model planner: one call gives a look, a plan, or the review of a plan."""

import re
from typing import Any

from pydantic import ValidationError

from analyst.agent.context import Context
from analyst.agent.contract.binding import OVERLOOKED, bind, declined_plan
from analyst.agent.conversation import earlier_steps
from analyst.agent.errors import BadRequest
from analyst.agent.limits import MOST_LOOKS, may_look
from analyst.agent.model import ModelError, NoVision
from analyst.agent.plan import Output, Plan, Step, uses
from analyst.agent.planners import Proposal
from analyst.agent.planners.briefing import MOST_PICTURES, ask, describe_situation, describe_slots
from analyst.agent.planners.keyless import CONFIGURE
from analyst.agent.planners.showing import show_outcomes
from analyst.agent.planners.wire import DECLINE, parameters_of, unfenced
from analyst.agent.prompts import render
from analyst.agent.specialists import specialist
from analyst.agent.state import Draft, State
from analyst.tools.catalog import Problem

_CANNOT = "The data cannot answer it."


async def plan(state: State, context: Context) -> Proposal:
    only_model, catalog = context.settings.planner == "model", state.catalog
    if context.model(state) is None:
        reason = f"ANALYST_PLANNER is model, and there is none. {CONFIGURE}."
        return Proposal(declined_plan(state.contract, reason) if only_model else None, "model")
    warnings = []
    if len(catalog.pictures) > MOST_PICTURES and context.settings.send_values:
        warnings.append(f"The model saw only the first {MOST_PICTURES} of {len(catalog.pictures)} images and scans.")
    try:
        try:
            made = await _planned(state, context, warnings)
        except NoVision as error:
            sources = dict.fromkeys(picture.source for picture in catalog.pictures)
            problems = [*catalog.problems, *(Problem(source=name, cause=f"not read: {error}") for name in sources)]
            catalog = catalog.model_copy(update={"pictures": [], "problems": problems})
            made = await _planned(state.updated({"catalog": catalog}), context, warnings)
    except ModelError as error:
        made = None
        if _under_review(state):
            warnings.append(f"The plan was not reviewed: {error}")
        elif only_model:
            made = declined_plan(state.contract, f"The model gave no plan: {error}")
        else:
            warnings.append(f"The builtin planner stood in, because the model gave no plan: {error}")
    return Proposal(made, "model", warnings, catalog)


def to_step(state: State, context: Context, written: Any) -> Step:
    """A step in the wire form as a plan's step. Raises `BadRequest`."""
    try:
        step = Step(
            id=written.id, specialist=written.specialist, program=unfenced(written.program), reading=written.reading
        )
        return specialist(step.specialist).completed(step, getattr(written, step.specialist, None), state, context)
    except ValidationError as error:
        raise _malformed(f"The step {written.id!r}", error) from None


async def _planned(state: State, context: Context, warnings: list[str]) -> Plan:
    """Raises `ModelError` when there is no usable reply after one more try."""
    contract, reviewed = state.contract, _under_review(state)
    variables = {
        "situation": await describe_situation(state, context, state.catalog),
        "shape": contract.shape,
        "binds": contract.binds,
        "outputs": describe_slots(contract.slots),
        "looked": any(not draft.plan.outputs for draft in state.drafts),
        "ran": "",
    }
    if reviewed:
        ran = state.updated({"faults": reviewed.faults})
        pending = [
            f"step {step.id} ({step.specialist}), yet to run: {step.program}"
            for step in reviewed.plan.steps
            if step.id not in reviewed.outcomes
        ]
        shown = show_outcomes(list(reviewed.outcomes.values()), ran, context, context.settings.profile_tokens // 2)
        fields = {
            "shape": True,
            "assumptions": True,
            "parameters": True,
            "outputs": {"__all__": {"name", "type", "step"}},
        }
        planned = reviewed.plan.model_dump_json(include=fields, exclude_defaults=True)  # type: ignore[arg-type]
        variables |= {"ran": "\n".join([shown, *pending]), "planned": planned, "doubted": bool(reviewed.concerns)}
    rejected = fault = ""
    for last_try in (False, True):
        can_look = may_look(state, context)
        task = render("plan", **variables, may_look=can_look, rejected=rejected, fault=fault)
        reply = await ask(state, context, task, purpose="review" if reviewed else "plan", pictures=True)
        try:
            made = _to_plan(state, context, reply)
            if made.outputs:
                return _fitted(state, made, warnings, last_try=last_try) if contract.slots and contract.binds else made
            if can_look:
                return made
            raise BadRequest("It has no outputs, and no look is possible now.")
        except BadRequest as error:
            rejected, fault = reply.model_dump_json(exclude_defaults=True), str(error)
    raise ModelError(f"its second reply was not valid either. {fault}")


def _under_review(state: State) -> Draft | None:
    return next((draft for draft in reversed(state.drafts) if draft.plan.outputs), None)


def _to_plan(state: State, context: Context, reply: Any) -> Plan:
    reviewed, before = _under_review(state), state.plan
    try:
        reread = {each.file: each.read_options() for each in getattr(reply, "reread", [])}
        outputs = [_to_output(output, reply.steps) for output in reply.outputs]
    except ValidationError as error:
        raise _malformed("An option or a rule", error) from None
    steps = [to_step(state, context, step) for step in reply.steps if step.specialist != DECLINE]
    if not (steps or outputs or reread):
        if reply.steps:
            return declined_plan(state.contract, reply.steps[0].reading or _CANNOT)
        if reviewed:
            return reviewed.plan
        raise BadRequest("It has no steps and no outputs.")
    if not outputs and len(steps) > MOST_LOOKS:
        raise BadRequest(f"A look has at most {MOST_LOOKS} steps.")
    made = Plan(
        shape="object" if reply.shape == "value" and len(outputs) > 1 else reply.shape,
        steps=steps,
        outputs=outputs,
        checks=getattr(reply, "checks", []) if outputs else [],
        assumptions=reply.assumptions,
        files=(before.files if before else {}) | reread,
    )
    if reviewed and outputs:  # What a review does not state again still holds.
        rules = {output.name: output.rule for output in reviewed.plan.outputs}
        made.checks = made.checks or reviewed.plan.checks
        for output in made.outputs:
            output.rule = output.rule or rules.get(output.name)
    _add_earlier_steps(made, state)
    _add_unstated_needs(made)
    known = [*(turn.parameters for turn in state.turns), *(draft.plan.parameters for draft in state.drafts)]
    programs = "\n".join(each.program for each in [*made.steps, *made.checks])  # type: ignore[attr-defined]
    for given in [*known, parameters_of(reply.parameters)]:
        made.parameters |= {name: value for name, value in given.items() if uses(programs, name)}
    made.verify(context.settings.max_steps, is_look=not outputs)
    tables = {table.name for table in state.catalog.tables}
    if hidden := next(
        (need for step in made.steps for need in made.needs(step) if need.lower() in tables and need not in step.needs),
        None,
    ):
        raise BadRequest(f"The step id {hidden!r} is also a table's name. Give that step another id.")
    return made


def _to_output(written: Any, steps: list[Any]) -> Output:
    name, rule = written.name.removeprefix("out/"), getattr(written, "rule", None)
    if declined := next((step for step in steps if step.id == written.step and step.specialist == DECLINE), None):
        return Output(name=name, type=written.type, reason=declined.reading or _CANNOT)
    return Output(name=name, type=written.type, step=written.step, rule=rule.of_file(name) if rule else None)


def _add_earlier_steps(made: Plan, state: State) -> None:
    """Take in the steps of earlier turns and rounds that the plan builds on, so that it stands alone."""
    known = {name.lower(): kept.step for name, kept in earlier_steps(state.turns).items()}
    for draft in state.drafts:
        known |= {
            step.id.lower(): draft.outcomes[step.id].step if step.id in draft.outcomes else step
            for step in draft.plan.steps
        }
    known = {name: step for name, step in known.items() if step.specialist != "look"}
    fed = [each.step.lower() for each in [*made.outputs, *made.checks] if each.step]  # type: ignore[attr-defined]
    wanted = fed + [name for step in made.steps for name in sorted(step.names()) if not state.catalog.table(name)]
    briefs = [step.program.lower() for step in made.steps if specialist(step.specialist).late]
    looked = {step.id.lower() for draft in state.drafts for step in draft.plan.steps}
    wanted += [word for brief in briefs for word in re.findall(r"\w+", brief) if word in looked]
    if briefs and (reviewed := _under_review(state)):
        wanted += [step.id.lower() for step in reviewed.plan.steps if not reviewed.plan.is_late(step.id)]
    for name in wanted:
        if name in known and all(step.id.lower() != name for step in made.steps):
            made.steps.insert(0, step := known[name].model_copy())
            wanted += [each.lower() for each in [*step.needs, *sorted(step.names())] if not state.catalog.table(each)]


def _add_unstated_needs(made: Plan) -> None:
    """Prose is about all the other steps. A step with no program is written once the pages are in."""
    for step in made.steps:
        if specialist(step.specialist).late:
            step.needs = [other.id for other in made.steps if not made.is_late(other.id)]
        elif specialist(step.specialist).is_unwritten(step):
            step.needs = [other.id for other in made.steps if other.specialist == "scrape" and other is not step]


def _fitted(state: State, made: Plan, warnings: list[str], *, last_try: bool) -> Plan:
    """An output that the model overlooked gets a step with no program, which is then asked for alone."""
    bound = bind(state.contract, made, saved=False)[1].outputs
    names = ", ".join(output.name for output in bound)
    if len(bound) > 1 and not last_try and all(output.reason == OVERLOOKED for output in bound):
        raise BadRequest(f"Its outputs must have exactly these names: {names}.")
    if len(made.outputs) > len(bound):
        warnings.append(f"The model planned {len(made.outputs)} answers, but the request has places only for {names}.")
    steps, outputs = list(made.steps), []
    for position, output in enumerate(bound, 1):
        if output.reason == OVERLOOKED:
            output = output.model_copy(update={"step": f"_output_{position}", "reason": None})
            steps.append(Step(id=f"_output_{position}", specialist="sql"))
        outputs.append(output)
    return made.model_copy(update={"steps": steps, "outputs": outputs})


def _malformed(what: str, error: ValidationError) -> BadRequest:
    fault = error.errors()[0]
    return BadRequest(f"{what} is malformed: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.")
