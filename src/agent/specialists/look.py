"""The look specialist: what no query shows. A table's profile, a document's sections, or a file's first raw lines."""

import asyncio
from difflib import get_close_matches
from pathlib import PurePosixPath

from analyst.agent.context import Context
from analyst.agent.limits import may_look
from analyst.agent.specialists.base import Specialist, Task
from analyst.agent.state import State
from analyst.tools.catalog import Catalog
from analyst.tools.errors import ToolError
from analyst.tools.profile import describe
from analyst.tools.results import Result

_GUIDE = "in a look only. `program` names a table, for its full profile, or a file, for its first raw lines"
_SECTIONS = ", or `DOCUMENT: a heading or some words`, for those sections"


class Look(Specialist):
    def guide(self, state: State, context: Context) -> str | None:
        if not (context.settings.send_values and may_look(state, context)):
            return None
        return f"{_GUIDE}{_SECTIONS if state.catalog.documents else ''}."

    async def perform(self, task: Task) -> Result:
        from analyst.tools.passages.sight import describe_document
        from analyst.tools.readers import peek

        state, wanted = task.state, task.step.program.strip().strip('"')
        catalog, budget = state.catalog, task.context.settings.profile_tokens * 2 // 3
        if not state.is_look:
            raise ToolError("A look step gives no answer. Use sql or stats.")
        for document in catalog.documents:
            for name in (document.source, PurePosixPath(document.source).name):
                if wanted == name or wanted.startswith(f"{name}:"):
                    words = wanted[len(name) + 1 :].strip() or state.question
                    return Result("value", await asyncio.to_thread(describe_document, document, words, budget=budget))
        for file in state.attachments:
            if wanted in (file.name, PurePosixPath(file.name).name):
                return Result("value", await peek(task.context.workers, file, state.folder, timeout=task.timeout))
        if table := catalog.table(wanted):
            alone = Catalog(tables=[table])
            return Result("value", await asyncio.to_thread(describe, alone, state.question, budget=budget))
        names = [*(table.name for table in catalog.tables), *(file.name for file in state.attachments)]
        closest = ", ".join(get_close_matches(wanted, names, cutoff=0.3))
        raise ToolError(f"There is no table, document or file of that name. The closest are: {closest or 'none'}.")


SPECIALIST = Look()
