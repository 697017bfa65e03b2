"""A run's progress in plain lines: what was read, each look and review, and the plan."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from analyst.agent.record import StepRecord
from analyst.agent.run import Event, Run
from analyst.api.inputs import brief, count

_MOST_SOURCES = 5


@contextmanager
def narrated(run: Run, say: Callable[[str], None], *, only_looks: bool = False) -> Iterator[None]:
    """With `only_looks`, no more than the looks and the reviews are said."""
    named: set[str] = set()

    def lines(event: Event, step_id: str | None) -> Iterator[str]:
        state = run.state
        if event == "sources" and not only_looks:
            new = [item for item in run.record.sources if item.name not in named]
            named.update(item.name for item in new)
            shown = [item.name + ("" if item.rows is None else f" ({count(item.rows, 'row')})") for item in new]
            more = f" and {len(shown) - _MOST_SOURCES} more" if len(shown) > _MOST_SOURCES else ""
            if new:
                yield f"{'using' if run.job.after else 'read'} {', '.join(shown[:_MOST_SOURCES])}{more}"
        elif event == "step" and state.is_look:
            ended = [step for step in run.record.steps if step.id == step_id and step.status in ("done", "failed")]
            yield from (f"looked: {brief(step.reading or step.program)} ({_outcome(step)})" for step in ended)
        elif event == "plan" and state.sent_back and not state.is_look:
            doubts = [f"reviewing: {brief(doubt)}" for _, doubt in state.drafts[-1].concerns]
            yield from doubts or ["reviewing the results"]
        elif event == "plan" and not (state.sent_back or only_looks):
            stage = "looking at the data" if state.is_look else f"{state.planner} plan"
            yield f"{stage}: {count(len(state.current.steps), 'step')}"

    def listen(event: Event, step_id: str | None) -> None:
        for line in lines(event, step_id):
            say(line)

    run.listeners.append(listen)
    try:
        yield
    finally:
        run.listeners.remove(listen)


def _outcome(step: StepRecord) -> str:
    if step.error:
        return f"failed: {brief(step.error)}"
    return count(step.table.total_rows, "row") if step.table else "done" if step.value is None else brief(step.value)
