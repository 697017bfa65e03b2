"""The documents specialist: answers from text, with quotations that code has checked."""

from uuid import uuid4

from analyst.agent.context import Context
from analyst.agent.plan import Step
from analyst.agent.references import Names
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.profile import profile_parquet
from analyst.tools.results import Result

_GUIDE = """answers questions, or judges claims, from all the documents' prose, with checked quotations. `program` is
one question, a numbered list, or the name of a table or step with a `question` or `claim` column. As an output it gives
the answer, or the file, in the form that the request asks for, so it can feed several. To other steps it is a table
with a row for each item: id, question, status (answered, partial, insufficient), answer (text, NULL if insufficient),
source, section, quote, missing. It sees no table. Apply a document's rules to the data, and check claims about the
data, in your own programs."""


class Documents(Specialist):
    def guide(self, state: State, context: Context) -> str | None:
        return _GUIDE if state.catalog.documents else None

    def references(self, step: Step) -> Names:
        name = step.program.strip().lower()
        return Names(possible=frozenset([name] if name.isidentifier() else []))

    def sources(self, task: Task) -> list[str]:
        return [document.source for document in task.state.catalog.documents]

    def is_unwritten(self, step: Step) -> bool:
        return False  # With no program, it answers the request's own questions.

    def retry(self, step: Step) -> Step | None:
        return step.model_copy(update={"held": None})  # It reads again, and is told the fault.

    async def perform(self, task: Task) -> Result:
        from analyst.agent.documents import answer

        state, context, step, entry = task.state, task.context, task.step, task.entry
        lists = [
            await profile_parquet(
                context.workers, name.lower(), result.frame.path, state.folder, question="", timeout=task.timeout
            )
            for name, result in task.needs().items()
            if result.frame
        ]
        is_needed = any(step.id in state.current.needs(other) for other in state.current.steps)
        result, held = await answer(
            step,
            task=state.question,
            slots=[slot.model_copy(update={"type": output.type}) for slot, output in state.fed_by(step.id)],
            catalog=state.catalog.model_copy(update={"tables": [*lists, *state.catalog.tables]}),
            model=context.model(state) if context.settings.send_values and entry.planner != "builtin" else None,
            home=context.settings.home,
            deadline=context.deadline,
            fault=entry.attempts[-1].error if entry.attempts else None,
            table=state.folder / f"documents-{uuid4().hex}.parquet" if is_needed else None,
        )
        task.step = step.model_copy(update={"held": held})
        if held is None and entry.planner == "model":
            entry.planner = "builtin"
        return result


SPECIALIST = Documents()
