"""What a specialist is given, and what it declares about itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from analyst.agent.context import Context
from analyst.agent.limits import time_for_program
from analyst.agent.plan import Step
from analyst.agent.record import SourceRecord, StepRecord
from analyst.agent.references import Names
from analyst.agent.specialists import specialist
from analyst.agent.state import State
from analyst.tools.catalog import RAW_SUFFIX, Table
from analyst.tools.results import Result
from analyst.tools.sql import run_query


@dataclass
class Task:
    """One try at a step whose needs are met. A specialist may change `step`, `entry` and `source`, which are kept."""

    state: State
    context: Context
    step: Step
    entry: StepRecord
    source: SourceRecord | None = None

    @property
    def timeout(self) -> float:
        return time_for_program(self.state, self.context)

    def needs(self) -> dict[str, Result]:
        return {need: result for need in self.state.current.needs(self.step) if (result := self.state.result(need))}

    def upstream(self) -> list[Step]:
        plan = self.state.current
        return [plan.step(name) for name in dict.fromkeys(name for need in self.needs() for name in plan.lineage(need))]

    def local_tables(self) -> dict[str, Path]:
        """Every name under which the step finds a table of this machine. A needed step hides a table of its name."""
        hidden = {need.lower() for need in self.needs()}
        found: dict[str, Path] = {}
        for own_names in (False, True):
            for table in self.state.catalog.tables:
                for name in [table.name] if own_names else table.aliases:
                    if table.path:
                        found[name] = table.path
                    if table.raw_path:
                        found.setdefault(table.raw_name if own_names else name + RAW_SUFFIX, table.raw_path)
        return {name: path for name, path in found.items() if name not in hidden}

    def named_tables(self) -> list[Table]:
        tables = map(self.state.catalog.table_behind, sorted(self._names_of_tables()))
        return list({table.name: table for table in tables if table}.values())

    def sources(self) -> list[str]:
        """The sources that the step has read, itself or through others. Empty for a program of constants."""
        names = [table.name for table in self.named_tables()] + specialist(self.step.specialist).sources(self)
        names += [source for need in self.needs() for source in self.state.outcomes[need].entry.sources]
        if not names and self._names_of_tables():  # It ran, so it found them: by computed names, or in the catalog.
            names = [table.name for table in self.state.catalog.tables]
        return list(dict.fromkeys(names))

    async def open_table(self, path: Path) -> Result:
        workers, timeout = self.context.workers, self.context.deadline.left
        result = await run_query(workers, "FROM t", {"t": path}, self.state.folder, timeout=timeout)
        return Result("table", frame=result.frame)

    async def adopt_table(self, table: Table, warnings: list[str]) -> Result:
        """A table that the step has read in becomes its result, and one of the record's sources."""
        assert table.path is not None
        self.source = SourceRecord.of(table).model_copy(update={"name": self.step.id})
        notes = [f"{self.step.id}: {note.text}" for note in table.notes if note.level != "change"]
        return Result("table", frame=(await self.open_table(table.path)).frame, warnings=[*warnings, *notes])

    def _names_of_tables(self) -> set[str]:
        return self.step.names() - {need.lower() for need in self.needs()}


class Specialist:
    """Waiting, repair, validation and the record are done for it. Only `guide` and `perform` have no default."""

    takes_sql: ClassVar[bool] = False
    late: ClassVar[bool] = False
    """Whether it runs once the other results are final, with those that there are."""
    form: ClassVar[type[BaseModel] | None] = None
    """The fields that the model writes beside `program`, under the specialist's own name."""

    def guide(self, state: State, context: Context) -> str | None:
        """What the model is told of it. With None it is not offered, and costs no tokens."""
        raise NotImplementedError

    async def perform(self, task: Task) -> Result:
        """Raises `ToolError` with a cause that the model could mend."""
        raise NotImplementedError

    def references(self, step: Step) -> Names:
        return Names()

    def sources(self, task: Task) -> list[str]:
        """What it read, besides the tables and steps that its program names."""
        return []

    def completed(self, step: Step, form: Any, state: State, context: Context) -> Step:
        """The step that the model wrote, as a plan holds it."""
        return step

    def verify(self, step: Step) -> None:
        """Raise `BadRequest` if the step lacks something."""

    def is_unwritten(self, step: Step) -> bool:
        return not step.program.strip()

    def retry(self, step: Step) -> Step | None:
        """The step to run after a fault, if that needs no new program from the model."""
        return None

    def warm(self, context: Context) -> None:
        """Start what it is about to need."""
