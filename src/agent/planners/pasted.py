"""A request without the tables pasted into it, for a planner that reads every word as part of a question."""

from collections.abc import Sequence

from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.terms import Contract
from analyst.agent.sources import PASTED
from analyst.agent.state import State
from analyst.tools.catalog import Table


def contract_without_tables(state: State) -> Contract:
    pasted = [table for table in state.catalog.tables if table.source == PASTED]
    if not pasted:
        return state.contract
    return read_contract(_without(state.question, pasted), json_schema=state.job.json_schema)


def _without(request: str, tables: Sequence[Table]) -> str:
    """A table is its header line, and a line for each of its rows."""
    lines = request.splitlines()
    for table in tables:
        for at, line in enumerate(lines):
            delimiter = max("\t;|,", key=line.count)
            if [cell.strip(' "') for cell in line.split(delimiter)] == [column.name for column in table.columns]:
                below = lines[at + 1 : at + 1 + table.rows]
                lines[at : at + 1 + table.rows] = ["", *(row for row in below if delimiter not in row)]
                break
    return "\n".join(lines)
