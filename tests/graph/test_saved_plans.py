"""The graph on saved plans: no model is involved."""

import base64
import io
import json

import pytest
from PIL import Image
from scipy.stats import skew

from tests.support.runs import TRIPS, finished_run, plan_of, step


@pytest.fixture
def ask(make_services, tmp_path):
    async def ask(plan, question="Analyse the trips.", settings=None, **options):
        return (await finished_run(make_services(**settings or {}), tmp_path, question, plan=plan, **options)).record

    return ask


async def test_every_specialist_and_type(ask):
    record = await ask(
        plan_of(
            step("by_city", "SELECT city, sum(fare) AS fare FROM trips GROUP BY 1 ORDER BY 1"),
            step("top", "SELECT city FROM by_city ORDER BY fare DESC LIMIT 1"),
            step("skew", "result = round(table('trips')['fare'].skew(), 3)", "stats"),
            step("exact", "result = str(table('by_city')['fare'].sum())", "stats"),
            step("pair", "SELECT max(day) AS last, sum(km) * 0.1::DOUBLE AS tenth, count(*) > 4 AS many FROM trips"),
            step("bars", "FROM by_city", "chart", chart={"kind": "bar", "x": "city", "y": "fare", "color": "blue"}),
            outputs={
                "top": "string",
                "skew": "number",
                "exact": "string",
                "last": ("string", "pair"),
                "tenth": ("number", "pair"),
                "many": ("boolean", "pair"),
                "by_city": "json",
                "bars": "png_base64",
            },
        )
    )
    chart = record.answer.pop("bars")
    assert json.dumps(record.answer) == json.dumps(
        {
            "top": "York",
            "skew": round(skew([12.5, 20, 7.25, 31, 18.75], bias=False), 3),
            "exact": "89.50",
            "last": "2025-03-05",
            "tenth": 3.8,
            "many": True,
            "by_city": [
                {"city": "Hull", "fare": 31},
                {"city": "Leeds", "fare": 19.75},
                {"city": "York", "fare": 38.75},
            ],
        }
    )
    assert Image.open(io.BytesIO(base64.b64decode(chart, validate=True))).format == "PNG"
    assert (record.status, record.planner, record.calls, record.all_warnings) == ("complete", "saved", [], [])


async def test_the_question_sets_an_image_s_format_and_size(ask):
    plan = plan_of(
        step("c", "FROM trips", "chart", chart={"kind": "scatter", "x": "km", "y": "fare"}),
        shape="array",
        outputs={"c": "data_uri"},
    )
    (uri,) = (await ask(plan, "1. Plot it as `data:image/webp:base64,...` under 9,000 characters.")).answer
    assert uri.startswith("data:image/webp;base64,") and len(uri) < 9000


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (step("bad", "SELECT tip FROM trips"), "tip"),
        (step("bad", "FROM rides"), "rides"),
        (step("bad", "DELETE FROM trips"), ""),
        (step("bad", "result = open('/etc/passwd').read()", "stats"), "Permission"),
        (step("bad", "SELECT fare FROM trips WHERE km > 99"), "no rows"),
        (step("bad", "SELECT corr(fare, 1) FROM trips"), "undefined"),
        (step("bad", "SELECT city FROM trips LIMIT 1"), "not of that type"),
        (step("bad", "SELECT fare FROM trips"), "one value is needed"),
        (step("bad", ""), "takes a model"),
    ],
)
async def test_a_failed_step_costs_only_its_own_answer(ask, broken, cause):
    record = await ask(plan_of(broken, step("rows", "SELECT count(*) FROM trips")))
    assert (record.answer, record.status, record.missing) == ({"bad": None, "rows": 5}, "partial", [0])
    assert cause in record.answers[0].reason


async def test_dependants_fail_with_the_cause_and_typed_gaps_are_empty_values(ask):
    plan = plan_of(step("a", "SELECT tip FROM trips"), step("b", "FROM a"), outputs={"a": "json", "b": "string"})
    record = await ask(plan, missing="typed")
    assert (record.answer, record.status) == ({"a": [], "b": ""}, "failed")
    assert "needs the step a" in record.answers[1].reason and "tip" in record.answers[1].reason


async def test_a_ready_step_does_not_wait_for_an_unrelated_endless_one(ask, workers):
    await ask(plan_of(step("warm", "result = 1", "stats")))
    plan = plan_of(
        step("endless", "while True: pass", "stats"),
        step("first", "SELECT count(*) AS n FROM trips"),
        step("second", "SELECT n * 2 FROM first"),
    )
    record = await ask(plan, deadline=5)
    assert record.answer == {"endless": None, "first": 5, "second": 10}
    assert record.seconds < 6


async def test_a_deadline_that_passes_before_the_plan_still_gives_the_shape(ask):
    record = await ask(None, "Return a JSON object with keys:\n- `a`: number\n- `b`: string", deadline=0.001)
    assert (record.answer, record.status) == ({"a": None, "b": None}, "failed")
    assert "deadline" in record.answers[0].reason


async def test_an_unreadable_file_costs_only_the_answers_that_need_it(ask):
    plan = plan_of(step("rows", "SELECT count(*) FROM trips"), step("other", "SELECT count(*) FROM broken"))
    record = await ask(plan, files={"trips.csv": TRIPS, "broken.parquet": b"PAR1\0\0\0\1 cut off"})
    assert record.answer == {"rows": 5, "other": None}
    assert "broken.parquet" in record.answers[1].reason


@pytest.mark.parametrize(
    ("program", "warning"),
    [
        ("SELECT 42", "reads no data"),
        ("SELECT count(*) FROM trips WHERE city = 'york'", "york"),
        ("SELECT min(km) FROM trips GROUP BY city ORDER BY count(*) DESC LIMIT 1", "tie"),
        ("SELECT sum(fare) FROM trips JOIN stops USING (city)", "join"),
    ],
)
async def test_warnings_stand_beside_the_answer_that_builds_on_the_step(ask, program, warning):
    record = await ask(
        plan_of(step("a", program), step("b", "FROM a"), outputs={"b": "number"}),
        files={"trips.csv": TRIPS, "stops.csv": "city,stop\nYork,Minster\nYork,Station\n"},
    )
    assert record.status == "complete"
    assert warning in " ".join(record.answers[0].warnings).lower()


async def test_an_ambiguous_date_is_an_assumption(ask):
    plan = plan_of(step("first", "SELECT min(day) FROM t"), outputs={"first": "string"})
    record = await ask(plan, files={"t.csv": "day,n\n01/02/2020,1\n03/04/2020,2\n"})
    assert "first" in " ".join(record.assumptions)


async def test_a_caller_s_schema_is_enforced(ask):
    schema = {"properties": {"rows": {"type": "string"}, "km": {"type": "number", "maximum": 10}}}
    plan = plan_of(step("km", "SELECT sum(km) FROM trips"), step("rows", "SELECT count(*) FROM trips"))
    record = await ask(plan, json_schema=schema)
    assert list(record.answer.items()) == [("rows", "5"), ("km", None)]
    assert "maximum" in record.answers[1].reason


async def test_without_a_sandbox_python_is_refused_and_the_rest_works(ask, workers, monkeypatch):
    monkeypatch.setattr(workers, "sandbox_problem", lambda: "this system has no Landlock")
    record = await ask(plan_of(step("py", "result = 1", "stats"), step("rows", "SELECT count(*) FROM trips")))
    assert record.answer == {"py": None, "rows": 5}
    assert "no Landlock" in record.answers[0].reason


async def test_a_step_that_hides_a_table_is_warned_of(ask):
    record = await ask(plan_of(step("trips", "SELECT max(km) FROM trips"), step("rows", "SELECT count(*) FROM trips")))
    assert "The step trips has a table's name" in record.warnings[0]


async def test_a_file_has_the_task_s_layout_and_one_that_is_left_out_is_named(ask):
    rows = step("rows", "SELECT city, km FROM trips ORDER BY km LIMIT 2")
    plan = plan_of(rows, shape="files", outputs={"near.csv": ("file", "rows")})
    record = await ask(plan, question="Write out/near.csv, semicolon-separated, with no header.\nWrite out/notes.md.")
    assert record.answer == {"files": {"near.csv": "Leeds;2\nLeeds;4\n"}} and "notes.md" in record.warnings[0]


@pytest.mark.parametrize("pasted", ["{}", "```csv\n{}```"])
async def test_with_no_plan_and_no_model_a_pasted_table_is_no_part_of_the_question(ask, pasted):
    record = await ask(None, question=f"What is the total fare?\n\n{pasted.format(TRIPS)}", files={})
    assert record.answer == 89.5


async def test_a_file_called_raw_keeps_its_name_beside_its_namesake(ask):
    files = {"trips_raw.csv": "fare\n1\n", "trips.csv": "fare\n(2)\n-3\n"}
    plan = plan_of(
        *(
            step(f"in_{name}", f"SELECT max(length(fare::TEXT)) FROM {name}")
            for name in ("trips", "trips_raw", "trips_typed")
        )
    )
    assert (await ask(plan, files=files)).answer == {"in_trips": 2, "in_trips_raw": 1, "in_trips_typed": 3}
