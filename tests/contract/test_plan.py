import json

import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.plan import parse_plan
from tests.support.runs import plan_of, step

ONE = step("a", "SELECT 1")


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (plan_of(step("a", "FROM b"), step("b", "result = value('a')", "stats")), "cycle"),
        (plan_of(ONE, step("A", "SELECT 2")), "repeats the step id"),
        (plan_of(ONE, outputs={"x": ("number", "b")}), "'x' has no step"),
        (plan_of(ONE, outputs={"x": ("number", None)}), "'x' has no step"),
        (plan_of(step("a", "", needs=["z"])), "needs 'z'"),
        (plan_of(step("a", "FROM t", "chart")), 'has no "chart"'),
        (plan_of(step("a", "ls", "shell")), "steps.0.specialist"),
        (plan_of(ONE, shape="files", outputs={"../x.csv": ("file", "a")}), "stays under out/"),
        (plan_of(ONE, version=2), "format version 2"),
        (plan_of(*(step(f"s{n}", "") for n in range(11))), "more than 10 steps"),
        ([], "malformed"),
    ],
)
def test_a_bad_plan_names_its_fault(plan, cause):
    with pytest.raises(BadRequest, match=cause):
        parse_plan(json.dumps(plan), max_steps=10)


def test_a_step_needs_the_steps_that_it_reads_and_not_those_that_share_a_column_s_name():
    plan = plan_of(
        step("total", "SELECT sum(fare) AS top FROM trips"),
        step("top", "WITH both_ AS (FROM Total) SELECT top AS total FROM both_"),
        step("both_", "result = [value(name) for name in ('top', 'total')]", "stats"),
    )
    plan = parse_plan(json.dumps(plan), 10)
    assert [plan.needs(each) for each in plan.steps] == [[], ["total"], ["total", "top"]]
