"""The doubts about one step. The model reviews them, the builtin planner declines, and a saved plan warns."""

import asyncio

from analyst.agent.deliverables.conversion import as_decimal
from analyst.agent.prose import numbers_in
from analyst.agent.specialists.base import Task
from analyst.tools.facts import find_doubts
from analyst.tools.results import Doubt, Result

_EMPTY = Doubt("The result has no rows.")
_COPIED = Doubt("The result is a number that stands in the program itself, so it may not be computed from the data.")


async def doubts_about(task: Task, result: Result) -> list[Doubt]:
    state, step = task.state, task.step
    doubts = list(result.doubts)
    if task.entry.planner == "builtin":  # It has held its queries against the facts already.
        return doubts
    if step.language == "duckdb":
        queries = {other.id.lower(): other.program for other in task.upstream() if other.language == "duckdb"}
        question = " ".join(slot.question for slot, _ in state.fed_by(step.id)).strip() or state.question
        doubts += await asyncio.to_thread(find_doubts, step.program, state.catalog, steps=queries, question=question)
    if task.entry.planner == "model" and any(output.type != "file" for _, output in state.fed_by(step.id)):
        if result.kind == "table" and result.frame and result.frame.rows == 0:
            doubts.append(_EMPTY)
        elif task.entry.sources and (_is_copied(task, result) or _selects_a_number(task, result)):
            doubts.append(_COPIED)
    return doubts


def _is_copied(task: Task, result: Result) -> bool:
    """A model that has seen a figure may type it in. A short or round number is too likely there by chance."""
    is_single = result.kind == "value" or (result.frame and result.frame.rows == 1)
    number = as_decimal(result.plain()) if is_single else None
    if number is None or len(number.normalize().as_tuple().digits) < 3:
        return False
    return abs(number) in numbers_in(task.step.program) - numbers_in(task.state.question)


def _selects_a_number(task: Task, result: Result) -> bool:
    """`SELECT 42 FROM trips` names a table, and takes nothing from it."""
    if not (task.step.language and result.frame and result.frame.rows == 1):
        return False
    import sqlglot

    try:
        query = sqlglot.parse_one(task.step.program, read=task.step.language)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    cells = [each.unalias() for each in query.expressions] if isinstance(query, sqlglot.exp.Select) else []
    return any(numbers_in(cell.sql()) - numbers_in(task.state.question) for cell in cells if cell.is_number)
