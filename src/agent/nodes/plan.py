"""Plan: the first planner that has something gives a plan, or a look."""

from analyst.agent.context import Context
from analyst.agent.nodes.intake import read_again
from analyst.agent.plan import Plan, Step
from analyst.agent.planners import Planner, Proposal, keyless, model, overview, saved, unwritable
from analyst.agent.state import Outcome, State, Update, overwrite

PLANNERS: tuple[Planner, ...] = (
    saved.plan,
    unwritable.plan,
    keyless.plan_reading,
    model.plan,
    overview.plan,
    keyless.plan,
)


async def plan(state: State, context: Context) -> Update:
    update: Update = {"sent_back": False, "faults": {}}
    proposal = Proposal()
    # A look or a doubt goes back to the model. Should it fail, its best plan so far stands.
    for planner in (model.plan, _best_so_far, keyless.plan) if state.drafts else PLANNERS:
        proposal = await planner(state.updated(update), context)
        update["warnings"] = [*update.get("warnings", state.warnings), *proposal.warnings]
        update["catalog"] = proposal.catalog or update.get("catalog", state.catalog)
        if proposal.plan:
            break
    made = proposal.plan
    assert made is not None
    if made.files != (state.plan.files if state.plan else {}) and proposal.planner == "model" and not state.job.reused:
        update |= await read_again(state.updated(update), context, made.files)
    reused = _still_valid(made, state) if proposal.planner == "model" else {}
    chosen = state.planner if state.drafts and made is state.job.plan else proposal.planner
    if state.planner == "saved" != chosen:
        update["warnings"] += ["A check of the saved plan failed, and the model changed the plan."]
    update["proposed"] = [*state.proposed, *(step.model_copy() for step in made.steps if step not in state.proposed)]
    return update | {"plan": made, "planner": chosen, "outcomes": overwrite(reused)}


async def _best_so_far(state: State, context: Context) -> Proposal:
    best = state.updated(state.at_its_best())
    return Proposal(None if best.is_look else best.plan, "model")


def _still_valid(plan: Plan, state: State) -> dict[str, Outcome]:
    """The outcomes of earlier rounds whose steps, and all that those stand on, are unchanged."""
    valid: dict[str, Outcome] = {}
    for draft in state.drafts:
        before = draft.plan.parameters
        if draft.plan.files != plan.files or any(
            before.get(name, value) != value for name, value in plan.parameters.items()
        ):
            continue
        same = {
            step.id: outcome
            for step in plan.steps
            # A look that failed has not had its repairs.
            if (outcome := draft.outcomes.get(step.id)) and (outcome.result or draft.plan.outputs)
            if _program(step) in (_program(outcome.planned), _program(outcome.step))
        }
        for step_id, outcome in same.items():
            if same.keys() >= {*plan.lineage(step_id), *outcome.entry.needs}:
                step = plan.step(step_id)
                reading = {"reading": step.reading or outcome.step.reading}
                entry, ran = outcome.entry.model_copy(update=reading), outcome.step.model_copy(update=reading)
                valid[step_id] = outcome.model_copy(update={"planned": step, "step": ran, "entry": entry})
    return valid


def _program(step: Step) -> Step:
    return step.model_copy(update={"reading": "", "needs": []})
