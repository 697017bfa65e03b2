"""The scorer passes what is right, and catches each way of being wrong."""

import datetime as dt
import json

import pytest

from analyst.agent.plan import Output, Plan, Step
from analyst.agent.record import AnswerRecord, Record, SourceRecord
from analyst.tools.charts.spec import ChartSpec
from evals import report
from evals.pages import saved_page
from evals.scoring.answers import ANSWERED, judge_answer
from evals.scoring.charts import Chart
from evals.scoring.files import judge_files
from evals.scoring.labels import same_items
from evals.scoring.patterns import Having, Mentions, Near
from evals.suites import api, dabench, load_suite, nlv
from evals.suites.workspace import Truth
from evals.task import Reply


def reply(answer, **fields):
    fields = {"json_schema": {}, "status": "complete", **fields}
    return Reply(Record(id="r", created=dt.datetime(2025, 1, 1), question="", deadline=1, answer=answer, **fields))


def missed(checks):
    return [check.name for check in checks if check.fault]


EXPECTED = {"count": 1, "ratio": Near(0.5, 0.001), "names": ["a", "b"]}
RIGHT = {"count": 1, "ratio": 0.5004, "names": ["a", "b"]}


@pytest.mark.parametrize(
    ("answer", "misses"),
    [
        (RIGHT, []),
        (RIGHT | {"count": 1.0}, []),
        *((RIGHT | {"count": wrong}, ["count"]) for wrong in (2, "1", True, None, [1])),
        *((RIGHT | {"ratio": wrong}, ["ratio"]) for wrong in (0.502, "0.5", float("nan"))),
        *((RIGHT | {"names": wrong}, ["names"]) for wrong in (["b", "a"], ["a"], ["a", "b", "c"], "a, b")),
        (dict(reversed(RIGHT.items())), ["shape"]),
        (RIGHT | {"extra": 0}, ["shape"]),
        ({"count": 1, "ratio": 0.5}, ["shape", "names"]),
        (list(RIGHT.values()), ["shape", *RIGHT]),
    ],
)
def test_values_and_shapes(answer, misses):
    assert missed(judge_answer(EXPECTED, reply(answer))) == misses


def test_the_contracts_schema_is_applied():
    schema = {"type": "array", "items": {"type": "integer"}}
    assert missed(judge_answer([ANSWERED], reply([3], json_schema=schema))) == []
    assert missed(judge_answer([ANSWERED], reply(["3"], json_schema=schema))) == ["shape"]


FILES = {"a.csv": "k,v\r\nx,1.50\r\n", "b.json": '{"x": {"why": "late"}}', "c.md": "X is LATE."}


@pytest.mark.parametrize(
    ("change", "misses"),
    [
        ({}, []),
        *(({"a.csv": text}, ["a.csv"]) for text in ("k,v\nx,1.5\n", "v,k\n1.50,x\n", "k,v\nx,1.50\ny,2.00\n", None)),
        *(({"b.json": text}, ["b.json"]) for text in ("{", "{}", '{"x": {"why": "early"}}')),
        ({"c.md": "X is fine."}, ["c.md"]),
        ({"d.md": ""}, ["shape"]),
    ],
)
def test_files(change, misses):
    expected = {
        "a.csv": [["k", "v"], ["x", "1.50"]],
        "b.json": Having({"x": {"why": "late"}}),
        "c.md": Mentions(["late"]),
    }
    assert missed(judge_files(expected, reply({"files": FILES | change}))) == misses


@pytest.mark.parametrize(
    ("truth", "misses"),
    [
        ({"header": ["k", "v"], "rows": [{"k": "x"}], "b_expected": {"x": {"why": "late"}}, "c_terms": ["late"]}, []),
        ({"header": ["v", "k"], "rows": [{"k": "x", "v": "1.5"}]}, ["header", "rows"]),
        (
            {"rows": [], "b": {}, "c_terms": ["early"], "non_suspicious": ["x"]},
            ["rows", "b", "c_terms", "non_suspicious"],
        ),
        ({"review_items": ["x"]}, ["review_items"]),
        ({"unheard_of": 1}, ["unheard_of"]),
    ],
)
def test_ground_truths(truth, misses):
    assert missed(Truth("Write out/a.csv, out/b.json and out/c.md.", truth).judge(reply({"files": FILES}))) == misses


FOUND = {"facts": ["noon"], "source_file": "d/a.md", "quote_tokens": ["opens at"]}
ABSENT = {"insufficient": True, "missing_signal": "price"}
CITED = {"answer": "At Noon", "source_file": "d/a.md", "quote_or_signal": "It opens at noon."}
DECLINED = {"answer": "insufficient_evidence", "source_file": None, "quote_or_signal": "No price is given."}
PARTLY = {
    "status": "partial",
    "facts": ["noon"],
    "sources": ["d/a.md"],
    "evidence_tokens": ["opens"],
    "missing": ["day"],
}
GRADED = {"status": "partial", "answer": "noon", "sources": [CITED], "missing_evidence": ["Which day"]}


@pytest.mark.parametrize(
    ("truth", "entry", "right"),
    [
        (FOUND, CITED, True),
        (FOUND, DECLINED, False),
        (FOUND, CITED | {"source_file": "a.md"}, False),
        (FOUND, CITED | {"quote_or_signal": "See the file."}, False),
        (ABSENT, DECLINED, True),
        (ABSENT, CITED, False),
        (ABSENT, DECLINED | {"source_file": "d/a.md"}, False),
        (PARTLY, GRADED, True),
        *((PARTLY, GRADED | change, False) for change in ({"status": "answered"}, {"sources": []})),
        *((PARTLY, GRADED | change, False) for change in ({"missing_evidence": []}, {"answer": "noon or dusk"})),
    ],
)
def test_answers_from_documents(truth, entry, right):
    judge = Truth("Write out/a.json.", {"answers": {"A": truth}, "forbidden_answer_tokens": {"A": ["dusk"]}}).judge
    checks = judge(reply({"files": {"a.json": json.dumps([{"question_id": "A", **entry}])}}))
    assert missed(checks) == ([] if right else ["A"])


@pytest.mark.parametrize(
    ("labels", "right", "wrong"),
    [
        (["12,400"], 12400, 12.4),
        (["$2.5 million"], 2_500_000, 2.5),
        (["3 May 1999"], "1999-05-03", "1999-03-05"),
        (["Zoë"], "zoe", "Zoe Hart"),
        (["no"], False, 0),
        (["a", "b"], [{"name": "b"}, {"name": "a"}], ["a", "b", "b"]),
    ],
)
def test_labels(labels, right, wrong):
    assert same_items(labels, right)
    assert not same_items(labels, wrong)


def test_named_answers_are_judged_at_the_stated_rounding():
    def judge(**answer):
        return dabench.judge({"r": "1.0", "n": "4"}, "Round r to two decimal places.", reply(answer))

    assert [check.fault for check in judge(r=0.996, n=4)] == [None, None]
    assert missed(judge(r=0.99, n=4.2)) == ["r", "n"]
    assert missed(judge(r=0.9, n=None)) == ["r"]
    assert judge(r=1, n=None) == []


@pytest.mark.parametrize(
    ("figure", "misses"),
    [("avg(fare)", []), ("favg(fare)", []), ("sum(fare)", ["aggregate"]), ("avg(tip)", ["fields"])],
)
def test_a_requested_chart_needs_the_targets_fields_and_aggregate(figure, misses):
    spec = ChartSpec(kind="bar", x="city", y="height")
    step = Step(id="s", specialist="chart", program=f"SELECT city, {figure} AS height FROM t GROUP BY 1", chart=spec)
    drawn = reply(
        {},
        plan=Plan(shape="object", steps=[step], outputs=[Output(name="chart", type="png_base64", step="s")]),
        answers=[AnswerRecord(name="chart", type="png_base64", answered=True, step="s")],
        sources=[SourceRecord(kind="table", name="t", source="t", columns=dict.fromkeys(["city", "fare", "tip"], ""))],
    )
    assert missed(nlv.judge({"x": {"field": "City"}, "y": {"field": "Fare", "aggregate": "mean"}}, drawn)) == misses


def test_a_question_file_says_what_is_expected():
    question = (
        "1. What is the correlation?\n2. How many?\n3. Draw a scatterplot of age and pay in green, with a dashed red "
        "trend line.\n   Give a WebP data URI under 50 kB."
    )
    fit = {"regression": True, "regression_color": "red", "regression_style": "dashed"}
    chart = Chart("scatter", "green", x="age", y="pay", format="webp", data_uri=True, max_chars=50_000, **fit)
    assert api.expectation(question, [0.25, 3, None]) == [Near(0.25, 0.001), 3, chart]


def test_everyday_questions(tmp_path):
    (tmp_path / "questions.jsonl").write_text('{"id": 1, "table": "t", "question": "Mean?", "answer": 2.35}\n')
    (task,) = load_suite(tmp_path).tasks
    assert task.files == {"t.csv": tmp_path / "tables/t.csv"}
    assert [missed(task.judge(reply(answer))) for answer in (2.3471, 2.36)] == [[], ["answer"]]
    assert task.judge(reply(None, status="failed")) == []


def test_a_url_finds_its_saved_page(tmp_path):
    for name in ("bridges", "longest-bridges"):
        (tmp_path / f"{name}.html").touch()
    assert saved_page("https://example.org/List_of_longest_bridges", tmp_path).stem == "longest-bridges"
    assert saved_page("https://example.org/Tunnels", tmp_path) is None


def test_wrong_answers_fail_a_bar_and_abstentions_do_not():
    def outcomes(planner="builtin", **counts):
        return [report.Outcome("", "", verdict, planner=planner) for verdict, n in counts.items() for _ in range(n)]

    assert report.passes(outcomes(right=19, wrong=1, abstained=80), 0.95)
    assert not report.passes(outcomes(right=18, wrong=1) + outcomes(report.SAVED, right=50), 0.95)
    assert not report.passes(outcomes(right=19, error=1), 0.95)
    assert report.passes(outcomes(right=1, skipped=1), None)
    assert not any(report.passes(outcomes(right=9, **{verdict: 1}), None) for verdict in ("partial", "abstained"))
