"""Validate: run the plan's own checks, send faults back, and hand what is still open to the builtin planner.

Each output's type, file and image were judged as its step finished (`agent.validator`), so that a repair never
waits for an unrelated step and the deadline finds every finished answer ready.
"""

from typing import Any

from analyst.agent.nodes.specialist import can_repair
from analyst.agent.planners.choice import take_over
from analyst.agent.run import Run, Verdict
from analyst.agent.state import State, Task
from analyst.agent.validator.checks import failed_checks


async def validate(run: Run, state: State) -> dict[str, Any]:
    if not run.checked:
        faults = await failed_checks(run)
        repairs = {step_id: fault for step_id, fault in faults.items() if can_repair(run, step_id)}
        if repairs:
            return {"due": _send_back(run, repairs)}
        _withhold(run, faults)
        run.checked = True
    return {"due": [Task(step=step.id, specialist=step.specialist, fault=None) for step in await take_over(run)]}


def _send_back(run: Run, faults: dict[str, str]) -> list[Task]:
    """The faulty steps, and the steps that stand on them."""
    due = [entry for entry in run.record.steps if any(step.id in faults for step in run.lineage(entry.id))]
    for entry in due:
        run.finished[entry.id].clear()
        entry.status = "waiting"
    return [Task(step=entry.id, specialist=entry.specialist, fault=faults.get(entry.id)) for entry in due]


def _withhold(run: Run, faults: dict[str, str]) -> None:
    for output in run.plan.outputs:
        for entry in run.lineage(output.step) if output.step else []:
            if entry.id in faults:
                run.verdicts[output.name] = Verdict(reason=faults[entry.id])
