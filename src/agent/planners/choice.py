"""Which planner plans, and when the builtin one stands in for the model."""

import asyncio

from analyst.agent.contract.binding import bind, declined_plan
from analyst.agent.model import ModelError
from analyst.agent.plan import Plan, PlannerName, Step
from analyst.agent.planners import saved
from analyst.agent.planners.model import plan_with_model
from analyst.agent.planners.pasted import contract_without_tables
from analyst.agent.run import Run

_CONFIGURE = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local model"


async def make_plan(run: Run) -> tuple[Plan, PlannerName]:
    if run.job.plan:
        for warning in saved.fit_to_data(run.job.plan, run.catalog):
            run.warn(warning)
        written = {output.name.removeprefix("out/") for output in run.job.plan.outputs}
        if unwritten := [slot.name for slot in run.contract.slots if slot.file and slot.name not in written]:
            run.warn(f"The task names {', '.join(unwritten)}, which the saved plan does not write.")
        return run.job.plan, "model" if run.record.reused_plan else "saved"
    only_model = run.settings.planner == "model"
    if only_model and not run.model:
        return declined_plan(run.contract, f"ANALYST_PLANNER is model, and there is none. {_CONFIGURE}."), "model"
    if reading := await asyncio.to_thread(_plan_documents, run, anyway=False):
        return reading, "model" if run.model and run.settings.send_values else "builtin"
    if run.model:
        try:
            return await plan_with_model(run), "model"
        except ModelError as error:
            if only_model:
                return declined_plan(run.contract, f"The model gave no plan: {error}"), "model"
            run.fell_back = True
            run.warn(f"The builtin planner stood in, because the model gave no plan: {error}")
    return await asyncio.to_thread(_plan_builtin, run), "builtin"


async def take_over(run: Run) -> list[Step]:
    """Give the outputs whose model-written steps failed to the builtin planner. Returns its new steps."""
    failed = [
        position
        for position, output in enumerate(run.plan.outputs)
        if output.step and run.entry(output.step).planner == "model" and _has_failed(run, output.name, output.step)
    ]
    if not failed or run.settings.planner == "model" or run.contract.shape == "files":
        return []
    _, spare = bind(run.contract, await asyncio.to_thread(_plan_tables, run), saved=False)
    steps = []
    for position in failed:
        output, stand_in = run.plan.outputs[position], spare.outputs[position]
        if stand_in.step is None or spare.needs(spare.step(stand_in.step)):
            continue
        steps.append(spare.step(stand_in.step).model_copy(update={"id": f"_builtin_{position + 1}"}))
        output.step, output.type, run.fell_back = steps[-1].id, stand_in.type, True
        run.verdicts.pop(output.name, None)
        run.warn(f"The builtin planner stood in for {output.name}, because the model's step failed.")
    run.add_steps(steps, "builtin")
    if steps:
        run.tell("plan")
    return steps


def _has_failed(run: Run, name: str, step_id: str) -> bool:
    verdict = run.verdicts.get(name)
    return step_id not in run.results or bool(verdict and verdict.reason and verdict.fault)


def _plan_builtin(run: Run) -> Plan:
    plan = _plan_tables(run)
    return plan if plan.steps else _plan_documents(run, anyway=True) or plan


def _plan_tables(run: Run) -> Plan:
    from analyst.agent.planners import builtin

    if run.contract.shape == "files":
        return declined_plan(run.contract, f"Writing report files takes a model or a saved plan. {_CONFIGURE}.")
    return builtin.plan(contract_without_tables(run), run.catalog)


def _plan_documents(run: Run, *, anyway: bool) -> Plan | None:
    """A page's prose is no stand-in for a figure that its tables would have to give."""
    documents = run.catalog.documents
    if not documents or (anyway and run.catalog.tables and all("://" in item.source for item in documents)):
        return None
    from analyst.agent.documents import plan_documents

    return plan_documents(run.job.question, run.contract, run.catalog, anyway=anyway)
