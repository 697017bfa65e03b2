"""The plans that ship with the sample tasks still run, and the variance plan holds for any data."""

import asyncio
import csv
import io
import json
from dataclasses import replace
from functools import partial

import pytest

from evals import report
from evals.pages import serve_pages
from evals.run import Runner
from evals.scoring.answers import judge_answer
from evals.scoring.files import judge_files
from evals.scoring.patterns import Having, Mentions
from evals.service import connect
from evals.suites import samples
from evals.task import Reply
from tests.support import variance
from tests.support.runs import finished_run
from tests.support.service import serving


async def test_with_no_model_a_shipped_plan_answers_what_the_builtin_planner_cannot(make_services):
    names = ("bakery-orders", "budget-variance", "tallest-wheels")
    join, report_files, page = (samples.load_task(samples.FOLDER / name) for name in names)
    question = "Scrape https://example.org/Tallest_wheels\n\nRespond with a JSON array.\n1. What is the total Cabins?"
    plannable = replace(page, question=question, judge=partial(judge_answer, [375]), plan=join.plan)

    def run(url, pages):
        with connect(url) as client:
            return [Runner(client, pages).run(task) for task in (join, report_files, plannable)]

    with serve_pages() as pages:
        async with serving(make_services(allow_hosts=[pages.host])) as service:
            outcomes = await asyncio.to_thread(run, service.url, pages)
    assert [(outcome.verdict, outcome.faults) for outcome in outcomes] == [("right", [])] * 3
    assert [outcome.planner for outcome in outcomes] == [report.SAVED, report.SAVED, "builtin"]
    assert report.totals(outcomes)["right"] == 1


def as_csv(amount, rows):
    text = io.StringIO()
    csv.writer(text).writerows([("department", "category", amount), *rows])
    return text.getvalue()


@pytest.mark.parametrize("seed", range(1, 4))
async def test_the_variance_plan_agrees_with_decimal_arithmetic(seed, make_services, tmp_path):
    task = samples.load_task(samples.FOLDER / "budget-variance")
    budget, actuals = variance.generate(seed)
    files = {"budget.csv": as_csv("budget_amount", budget), "actuals.csv": as_csv("actual_amount", actuals)}
    run = await finished_run(make_services(), tmp_path, task.question, files, json.loads(task.plan.read_bytes()))
    items, rollup, reasons, top_overrun = variance.report(budget, actuals)
    expected = {
        "variance_report.csv": items,
        "department_rollup.csv": rollup,
        "review_reasons.json": Having({name: Having({"reason_type": why}) for name, why in reasons.items()}, only=True),
        "summary.md": Mentions([*reasons, "unplanned", "zero-budget", "missing actual"]),
    }
    assert [check for check in judge_files(expected, Reply(run.record)) if check.fault] == []
    summary = run.record.answer["files"]["summary.md"].splitlines()
    assert any("largest overrun" in line.lower() and top_overrun in line for line in summary)
