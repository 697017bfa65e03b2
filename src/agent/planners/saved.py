"""Saved plans: what a plan remembers of its request and its data, and how today's differ from those."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from posixpath import dirname

from analyst.agent.context import Context
from analyst.agent.plan import Expectation, Plan
from analyst.agent.planners import Proposal
from analyst.agent.state import State
from analyst.tools.catalog import RAW_SUFFIX, Catalog, Column, Table
from analyst.tools.read_options import ReadOptions

_MOST_CATEGORIES = 50
_MOST_OTHER_COLUMNS = 20
_SHOWN = 5
_LONGEST_QUOTE = 300
_LONGEST_QUESTION = 10_000


async def plan(state: State, context: Context) -> Proposal:
    if not (saved := state.job.plan):
        return Proposal()
    tables = [table.model_copy(update={"aliases": list(table.aliases)}) for table in state.catalog.tables]
    catalog = state.catalog.model_copy(update={"tables": tables})
    warnings = [*_other_request(saved, state), *_fit_to_data(saved, catalog)]
    written = {output.name.removeprefix("out/") for output in saved.outputs}
    if unwritten := [slot.name for slot in state.contract.slots if slot.file and slot.name not in written]:
        warnings.append(f"The task names {', '.join(unwritten)}, which the saved plan does not write.")
    return Proposal(saved, "model" if state.job.reused else "saved", warnings, catalog)


def worth_saving(plan: Plan, state: State) -> Plan:
    """A new plan, with what it should remember of the run that it was made for."""
    if state.planner == "saved":
        return plan
    catalog, slots = state.catalog, state.bound[0].slots
    names = {
        name if catalog.table(name) else name.removesuffix(RAW_SUFFIX) for step in plan.steps for name in step.names()
    }
    tables = {name: table for name in sorted(names) if (table := catalog.table(name))}
    parts = [
        part for table in tables.values() for name in table.members or [table.name] if (part := catalog.table(name))
    ]
    given = {file.name for file in state.attachments}
    read = {part.source: part.read_with for part in parts if part.source in given and part.read_with != ReadOptions()}
    changes = {
        "question": state.question[:_LONGEST_QUESTION],
        "outputs": [
            output.model_copy(update={"question": slot.question})
            for slot, output in zip(slots, plan.outputs, strict=True)
        ],
        "files": read | plan.files,
        "made_for": {name: _expectation(table, plan, catalog) for name, table in tables.items()},
    }
    return plan.model_copy(update=changes)


def _other_request(saved: Plan, state: State) -> Iterator[str]:
    def words(text: str) -> list[str]:
        return re.findall(r"\w+|[<>=%-]", text[:_LONGEST_QUESTION].casefold())

    if saved.question and words(saved.question) != words(state.question):
        asked = " ".join((" ".join(output.question for output in saved.outputs).strip() or saved.question).split())
        values = ", ".join(f"{name} = {value}" for name, value in (saved.parameters | state.job.parameters).items())
        quote = asked if len(asked) <= _LONGEST_QUOTE else f"{asked[:_LONGEST_QUOTE]}…"
        given = f", with {values}" if values else ""
        yield f'The saved plan was made for a different question. It answers "{quote}"{given}.'


def _expectation(table: Table, plan: Plan, catalog: Catalog) -> Expectation:
    """The columns that the plan names, and their categories."""
    programs = " ".join(
        step.program + (step.chart.model_dump_json() if step.chart else "") for step in plan.steps
    ).lower()
    used = [column for column in table.columns if column.name.lower() in programs] or table.columns
    in_folder = "/" in table.source and "://" not in table.source
    return Expectation(
        columns={column.name: column.type for column in used},
        categories={
            column.name: sorted(value for value, _ in column.values)
            for column in used
            if _is_category(column) and not (table.members and column.name == "source_file")
        },
        repeated_rows=bool(table.repeated_rows),
        other_columns=[column.name for column in table.columns if column not in used][:_MOST_OTHER_COLUMNS],
        whole_folder=in_folder and not table.members and _family_of(table, catalog) is None,
    )


def _fit_to_data(plan: Plan, catalog: Catalog) -> Iterator[str]:
    """Point the plan at today's tables, and say what has drifted."""
    for name, expected in plan.made_for.items():
        table = catalog.table(name)
        if table is None and (table := _stand_in(expected, plan, catalog)):
            table.aliases.append(name)
            yield f"The plan's table {name} is not here; {_called(table)} is like it, and was used."
        elif table and expected.whole_folder and (family := _family_of(table, catalog)):
            yield f"The plan was made for {table.source} alone. It read all {len(family.members)} files like it."
            place = catalog.tables.index(table)
            table = catalog.tables[place] = family.model_copy(update={"name": table.name, "aliases": table.aliases})
        if table is None:
            yield f"The plan was made for a table {name}, which is not among these files."
        else:
            yield from (f"{_called(table)}: {drift}" for drift in _drifts(expected, table))

            if table.members or expected.whole_folder:
                yield from islice(_near_misses(table, plan, catalog), _SHOWN)
    read = {name for each in plan.made_for if (table := catalog.table(each)) for name in [table.name, *table.members]}
    for family in catalog.tables:
        left = [table.source for name in family.members if name not in read and (table := catalog.table(name))]
        if 0 < len(left) < len(family.members):
            yield f"The plan names its files one by one, and does not read {', '.join(left[:_SHOWN])}."
    for name in sorted({need for step in plan.steps for need in plan.needs(step) if catalog.table(need.lower())}):
        yield f"The step {name} has a table's name, so other steps read the step. Rename it if they mean the table."


def _called(table: Table) -> str:
    return table.name if table.origin == "database" else table.source


def _near_misses(table: Table, plan: Plan, catalog: Catalog) -> Iterator[str]:
    """A new month's file with a changed column is no member of its family, and would be left out unsaid."""
    columns = {column.name.lower() for column in table.columns} - {"source_file"}
    folders = {dirname(each.source) for each in catalog.tables if each.name in (table.members or [table.name])}
    for other in catalog.tables:
        theirs = {column.name.lower() for column in other.columns}
        is_alike = theirs != columns and 2 * len(theirs & columns) >= max(len(columns), len(theirs))
        if is_alike and not other.members and other.name not in plan.made_for and dirname(other.source) in folders:
            odd = ", ".join(sorted(theirs ^ columns)[:_SHOWN])
            yield f"{other.source} is left out of {table.name}, because their columns differ: {odd}."


def _family_of(table: Table, catalog: Catalog) -> Table | None:
    return next((family for family in catalog.tables if table.name in family.members), None)


def _is_category(column: Column) -> bool:
    """Few values, some of which repeat. A column of ids or names is new every time."""
    repeats = any(count > 1 for _, count in column.values)
    return repeats and not column.values_cut and len(column.values) <= _MOST_CATEGORIES and not _is_id(column)


def _is_id(column: Column) -> bool:
    return all(sum(character.isdigit() for character in value) > 2 for value, _ in column.values)


def _stand_in(expected: Expectation, plan: Plan, catalog: Catalog) -> Table | None:
    """Next month's file often has next month's name, and now and then a renamed column."""
    wanted = {name.lower() for name in expected.columns}
    known = wanted | {name.lower() for name in expected.other_columns}
    scores: dict[tuple[int, int], list[Table]] = {}
    for table in catalog.tables:
        columns = {column.name.lower() for column in table.columns}
        is_free = plan.made_for.keys().isdisjoint([table.name, *table.aliases, *table.members])
        if is_free and not _family_of(table, catalog) and (wanted <= columns or 2 * len(known & columns) >= len(known)):
            scores.setdefault((len(wanted & columns), len(known & columns)), []).append(table)
    best = scores[max(scores)] if scores else []
    return best[0] if len(best) == 1 else None


def _drifts(expected: Expectation, table: Table) -> Iterator[str]:
    if table.origin == "file" and not table.rows:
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
