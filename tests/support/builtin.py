"""Run the builtin planner's SQL on the tables of tests/builtin, and read the cases that say what it should give.

A case is a line `question => expected`. Expected is `-` for no answer, `chart field=value; ...`, or a query over
the table without its SELECT and FROM: bare for one value, in [ ] for a list, in { } for a table.
"""

import re
from decimal import Decimal
from pathlib import Path

import duckdb

from analyst.agent.contract.reading import read_contract
from analyst.agent.planners import builtin
from analyst.tools.catalog import Catalog
from analyst.tools.sql import quantiles
from analyst.tools.sql.macros import MACROS

FOLDER = Path(__file__).parent.parent / "builtin"


def read_cases(path):
    return [tuple(line.split(" => ")) for line in path.read_text().splitlines() if line]


class Desk:
    def __init__(self, tables):
        self.tables = tables
        self.db = duckdb.connect(config={"threads": 1})
        self.db.execute(MACROS)
        self.db.execute(quantiles.MACRO)
        for table in tables:
            self.db.execute(f'CREATE TABLE "{table.name}" AS FROM read_parquet(?)', [str(table.path)])

    def plan(self, request, *names):
        tables = [table for table in self.tables if not names or table.name in names]
        return builtin.plan(read_contract(request), Catalog(tables=tables))

    def answers(self, plan):
        return [self.answer(plan.step(output.step)) if output.step else None for output in plan.outputs]

    def answer(self, step):
        try:
            rows = self.db.execute(quantiles.unround_quantiles(step.program)).fetchall()
        except duckdb.InvalidInputException:  # The query found its own question ambiguous.
            return None
        if step.chart:
            return step.chart.model_dump() if rows else None
        return _plain(rows if rows and len(rows[0]) > 1 else rows[0][0] if rows else None)

    def check(self, name, question, expected):
        """What the planner's answer is and what it should be."""
        [got] = self.answers(self.plan(question, name))
        if expected == "-":
            return got, None
        if expected.startswith("chart "):
            wanted = dict(pair.split("=") for pair in expected.removeprefix("chart ").split("; "))
            return {key: str(got[key]) for key in wanted} if isinstance(got, dict) else got, wanted
        query = re.sub(r" (?=WHERE|GROUP BY|ORDER BY|LIMIT)|$", " FROM t ", expected.strip("[]{}"), count=1)
        rows = self.db.execute(f'WITH t AS (FROM "{name}") SELECT {query}').fetchall()
        return got, _plain({"{": rows, "[": [row[0] for row in rows]}.get(expected[0], rows[0][0]))


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(float(value), 8) if isinstance(value, float | Decimal) else value
