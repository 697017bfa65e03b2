"""The NLV Corpus: requests.csv with what people typed, specs.json with the chart that each saw, and the tables.

A chart is right if it shows the target's fields and aggregate, and no others. Its kind is not judged.
"""

import csv
import json
from functools import partial
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp

from analyst.agent.plan import Plan, Step
from evals.task import Check, Reply, Suite, Task

# sqlglot does not know all of DuckDB's names as aggregates.
_AGGREGATES = {"avg": "mean", "favg": "mean", "mean": "mean", "fsum": "sum"}


def fits(folder: Path) -> bool:
    return (folder / "requests.csv").is_file() and (folder / "specs.json").is_file()


def load(folder: Path) -> Suite:
    specs = json.loads((folder / "specs.json").read_bytes())
    with (folder / "requests.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    tasks = []
    for number, row in enumerate(rows, 1):
        name, request = row["dataset"].lower(), " ".join(row["Utterance Set"].split())
        question = f"Return a JSON object with keys:\n- `chart`: base64 PNG string\n\nAnswer:\n1. {request}"
        judge_row = partial(judge, specs[f"{name}-{row['visId']}"]["encoding"])
        tasks.append(Task(f"{number}-{row['visId']}", question, {f"{name}.csv": folder / f"{name}.csv"}, judge_row))
    return Suite(tasks, bar=0.9)


def judge(encoding: dict[str, dict[str, Any]], reply: Reply) -> list[Check]:
    record = reply.record
    if record.status == "failed" or not record.plan:
        return []
    step = record.plan.step(record.answers[0].step or "")
    if not step.chart:
        return [Check("chart", "it has no spec to judge")]
    chart = step.chart
    selected = [
        column
        for program in _programs(record.plan, step)
        for select in sqlglot.parse_one(program, dialect="duckdb").find_all(exp.Select)
        for column in select.expressions
    ]
    names = {chart.x, chart.y, chart.value, chart.series, chart.facet}
    names |= {part.name for column in selected for part in column.find_all(exp.Column) if not _is_counted(part)}
    columns = {name.lower() for source in record.sources for name in source.columns}
    fields = {name.lower() for name in names if name} & columns
    aggregates = {name for column in selected for call in column.find_all(exp.Func) if (name := _aggregate(call))}
    aggregates |= {"count"} if chart.kind == "histogram" else set()
    return [
        _same("fields", fields, {part["field"].lower() for part in encoding.values() if "field" in part}),
        _same("aggregate", aggregates, {part["aggregate"] for part in encoding.values() if "aggregate" in part}),
    ]


def _programs(plan: Plan, step: Step) -> list[str]:
    earlier = [program for name in plan.needs(step) for program in _programs(plan, plan.step(name))]
    return [step.program, *earlier] if step.specialist in ("sql", "chart") else earlier


def _is_counted(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Count)


def _aggregate(call: exp.Func) -> str | None:
    if not isinstance(call, exp.AggFunc):
        return _AGGREGATES.get(call.name.lower()) if isinstance(call, exp.Anonymous) else None
    return "distinct" if call.find(exp.Distinct) else _AGGREGATES.get(call.key, call.key)


def _same(name: str, got: set[str], wanted: set[str]) -> Check:
    return Check(name, None if got == wanted else f"{sorted(got)}, not {sorted(wanted)}")
