"""Saved plans: what a plan remembers of its data, and how today's data differs from that."""

from collections.abc import Iterator
from difflib import get_close_matches

from analyst.agent.context import Context
from analyst.agent.plan import Expectation, Plan
from analyst.agent.planners import Proposal
from analyst.agent.state import State
from analyst.tools.catalog import RAW_SUFFIX, Catalog, Column, Table

_MOST_CATEGORIES = 50
_SHOWN = 5


async def plan(state: State, context: Context) -> Proposal:
    if not (saved := state.job.plan):
        return Proposal()
    tables = [table.model_copy(update={"aliases": list(table.aliases)}) for table in state.catalog.tables]
    catalog = state.catalog.model_copy(update={"tables": tables})
    warnings = _fit_to_data(saved, catalog)
    written = {output.name.removeprefix("out/") for output in saved.outputs}
    if unwritten := [slot.name for slot in state.contract.slots if slot.file and slot.name not in written]:
        warnings.append(f"The task names {', '.join(unwritten)}, which the saved plan does not write.")
    return Proposal(saved, "model" if state.job.reused else "saved", warnings, catalog)


def worth_saving(plan: Plan, state: State) -> Plan:
    """A new plan, with what it should remember of the run that it was made for."""
    if state.planner == "saved":
        return plan
    return plan.model_copy(update={"made_for": _expectations(plan, state.catalog)})


def _expectations(plan: Plan, catalog: Catalog) -> dict[str, Expectation]:
    """For each table that the plan reads: the columns that it names, and their categories."""
    programs = " ".join(step.program + (step.chart.model_dump_json() if step.chart else "") for step in plan.steps)
    names = {name for step in plan.steps for name in step.names()}
    found = {}
    for name in sorted({name if catalog.table(name) else name.removesuffix(RAW_SUFFIX) for name in names}):
        if table := catalog.table(name):
            used = [column for column in table.columns if column.name.lower() in programs.lower()] or table.columns
            found[name] = Expectation(
                columns={column.name: column.type for column in used},
                categories={
                    column.name: sorted(value for value, _ in column.values) for column in used if _is_category(column)
                },
                repeated_rows=bool(table.repeated_rows),
            )
    return found


def _fit_to_data(plan: Plan, catalog: Catalog) -> list[str]:
    """Point the plan at today's tables, and say what has drifted."""
    warnings = []
    for name, expected in plan.made_for.items():
        table = catalog.table(name)
        if table is None and (table := _stand_in(expected, plan, catalog)):
            table.aliases.append(name)
            warnings.append(f"The plan's table {name} is not here; {table.source} has its columns and was used.")
        if table is None:
            warnings.append(f"The plan was made for a table {name}, which is not among these files.")
        else:
            warnings += (f"{table.source}: {drift}" for drift in _drifts(expected, table))
    hidden = {need for step in plan.steps for need in plan.needs(step) if catalog.table(need.lower())}
    warnings += (
        f"The step {name} has a table's name, so other steps read the step. Rename it if they mean the table."
        for name in sorted(hidden)
    )
    return warnings


def _is_category(column: Column) -> bool:
    """Few values, some of which repeat. A column of ids or names is new every time."""
    repeats = any(count > 1 for _, count in column.values)
    return repeats and not column.values_cut and len(column.values) <= _MOST_CATEGORIES and not _is_id(column)


def _is_id(column: Column) -> bool:
    return all(sum(character.isdigit() for character in value) > 2 for value, _ in column.values)


def _stand_in(expected: Expectation, plan: Plan, catalog: Catalog) -> Table | None:
    """Next month's file often has next month's name."""
    fitting = [
        table
        for table in catalog.tables
        if not {table.name, *table.aliases} & plan.made_for.keys()
        and {name.lower() for name in expected.columns} <= {column.name.lower() for column in table.columns}
    ]
    return fitting[0] if len(fitting) == 1 else None


def _drifts(expected: Expectation, table: Table) -> Iterator[str]:
    if table.path and not table.rows:
        yield "it has no rows."
        return
    columns = {column.name.lower(): column for column in table.columns}
    for name, was in expected.columns.items():
        if (column := columns.get(name.lower())) is None:
            yield f"the column {name} is gone; the table has {', '.join(other.name for other in table.columns[:30])}."
        elif column.kind != Column(name=name, type=was).kind:
            yield f"the column {name} was {was} when the plan was made, and is {column.type} now."
        elif known := expected.categories.get(name):
            new = [value for value, _ in column.values if value not in known]
            if new:
                shown = ", ".join(_with_likeness(value, known) for value in new[:_SHOWN])
                yield f"{name} has {len(new)} value(s) that the plan was not made for: {shown}."
    if table.repeated_rows and not expected.repeated_rows:
        yield f"{table.repeated_rows} row(s) repeat another row exactly; the plan was made for data with none."


def _with_likeness(value: str, known: list[str]) -> str:
    by_folded = {other.casefold(): other for other in known}
    like = get_close_matches(value.casefold(), by_folded, n=1, cutoff=0.8)
    return f"{value!r} (a spelling of {by_folded[like[0]]!r}?)" if like else repr(value)
