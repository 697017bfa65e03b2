"""The documents specialist: answers from text, with quotations that code has checked."""

from analyst.agent.plan import Step
from analyst.agent.run import Run
from analyst.tools.results import Result


async def perform(run: Run, step: Step) -> Result:
    from analyst.agent.documents import answer

    entry = run.entry(step.id)
    result, held = await answer(
        step,
        task=run.job.question,
        slots=[slot.model_copy(update={"type": output.type}) for slot, output in run.fed_by(step.id)],
        catalog=run.catalog,
        model=run.model if run.settings.send_values and entry.planner != "builtin" else None,
        home=run.settings.home,
        deadline=run.deadline,
        fault=entry.attempts[-1].error if entry.attempts else None,
    )
    run.put_step(step.model_copy(update={"held": held}))
    if held is None and entry.planner == "model":
        entry.planner, run.fell_back = "builtin", True
    return result
