"""Validate: send a look's results back, and a plan that is in doubt. Else settle on the best plan so far.

Each output's type, file and image were judged as its step finished (`analyst.agent.validator`), so that a repair
never waits for an unrelated step and the deadline finds every finished answer ready.
"""

from analyst.agent.context import Context
from analyst.agent.limits import may_review
from analyst.agent.planners.keyless import stand_in
from analyst.agent.state import Draft, State, Update
from analyst.agent.validator.checks import failed_checks
from analyst.tools.results import Doubt


async def validate(state: State, context: Context) -> Update:
    context.running = None
    if state.final:
        return {}
    assert state.plan is not None
    if state.is_look:
        return {"drafts": [*state.drafts, Draft(plan=state.plan, outcomes=state.outcomes)], "sent_back": True}
    update = await failed_checks(state, context)
    state = state.updated(update)
    concerns = _concerns(state)
    if _is_worth_a_review(state, concerns) and may_review(state, context):
        draft = Draft(plan=state.plan, outcomes=state.outcomes, faults=state.faults, concerns=concerns)
        return update | {"drafts": [*state.drafts, draft], "sent_back": True}
    update |= state.at_its_best()
    return update | await stand_in(state.updated(update), context) | {"final": True}


def _concerns(state: State) -> list[tuple[str, Doubt]]:
    """Of the steps that an output stands on. A step that failed only for want of another is no concern of its own."""
    plan = state.current
    found = [(step_id, Doubt("A check failed.", fault)) for step_id, fault in state.faults.items()]
    for step_id in dict.fromkeys(name for output in plan.outputs if output.step for name in plan.lineage(output.step)):
        if outcome := state.outcomes.get(step_id):
            found += [(step_id, doubt) for doubt in outcome.doubts]
            faults = [verdict.fault for verdict in outcome.verdicts.values()]
            if all(map(state.result, outcome.entry.needs)):
                found += [(step_id, Doubt("It failed.", fault)) for fault in (outcome.entry.error, *faults) if fault]
    return found


def _is_worth_a_review(state: State, concerns: list[tuple[str, Doubt]]) -> bool:
    if state.job.plan:  # It stands as it was saved, with its doubts as warnings.
        return bool(state.faults) and not state.drafts
    if state.planner != "model" or all(call.purpose != "plan" for call in state.calls):
        return False
    if any(outcome.entry.planner == "saved" for outcome in state.outcomes.values()):  # So does a person's edit.
        return False
    reviewed = [draft for draft in state.drafts if draft.plan.outputs]
    seen = {doubt.text for draft in reviewed for _, doubt in draft.concerns}
    unchanged = bool(reviewed) and reviewed[-1].plan == state.plan
    is_new = any(doubt.text not in seen for _, doubt in concerns) or bool(state.failures() and concerns)
    return (is_new and not unchanged) or (state.job.effort == "thorough" and not reviewed)
