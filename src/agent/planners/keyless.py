"""Planning with no call to a model: plain questions over documents, and the builtin planner."""

import asyncio

from analyst.agent.context import Context
from analyst.agent.contract.binding import bind, declined_plan
from analyst.agent.plan import Plan
from analyst.agent.planners import Proposal
from analyst.agent.planners.pasted import contract_without_tables
from analyst.agent.state import STAND_IN, State, Update

CONFIGURE = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local model"


async def plan_reading(state: State, context: Context) -> Proposal:
    """A job that is plainly questions over documents needs no planning call. A follow-up may lean on its turns."""
    has_model = context.model(state) is not None
    if (
        not state.catalog.documents
        or (state.turns and has_model)
        or (context.settings.planner == "model" and not has_model)
    ):
        return Proposal()
    from analyst.agent.documents import plan_documents

    made = await asyncio.to_thread(plan_documents, state.question, state.contract, state.catalog)
    return Proposal(made, "model" if has_model and context.settings.send_values else "builtin")


async def plan(state: State, context: Context) -> Proposal:
    def make() -> Plan:
        made = _plan_tables(state)
        if not state.catalog.documents:
            return made
        from analyst.agent.documents import fill_from_documents

        return fill_from_documents(made, state.question, state.contract, state.catalog)

    return Proposal(await asyncio.to_thread(make))


async def stand_in(state: State, context: Context) -> Update:
    """Give the outputs whose model-written steps failed to the builtin planner."""
    contract, made = state.bound
    failed = [
        output.name
        for output in state.failures()
        if state.outcomes[output.step or ""].entry.planner == "model"
        and ((verdict := state.verdict(output)) is None or verdict.fault)
    ]
    if not failed or context.settings.planner == "model" or made.shape == "files":
        return {}
    _, spare = bind(
        contract.model_copy(update={"binds": True}), await asyncio.to_thread(_plan_tables, state), saved=False
    )
    steps, outputs, warnings = list(made.steps), list(made.outputs), list(state.warnings)
    for position, (output, other) in enumerate(zip(made.outputs, spare.outputs, strict=False)):
        if output.name in failed and other.step and not spare.needs(spare.step(other.step)):
            steps.append(spare.step(other.step).model_copy(update={"id": f"{STAND_IN}{position + 1}"}))
            outputs[position] = output.model_copy(update={"step": steps[-1].id, "type": other.type})
            warnings.append(f"The builtin planner stood in for {output.name}, because the model's step failed.")
    if len(steps) == len(made.steps):
        return {}
    return {"plan": made.model_copy(update={"steps": steps, "outputs": outputs}), "warnings": warnings}


def _plan_tables(state: State) -> Plan:
    from analyst.agent.planners import builtin

    if state.contract.shape == "files":
        return declined_plan(state.contract, f"Writing report files takes a model or a saved plan. {CONFIGURE}.")
    return builtin.plan(contract_without_tables(state), state.catalog)
