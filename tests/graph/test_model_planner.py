"""The graph with a scripted model, through the real client."""

import io
import json
from typing import get_args

import pytest
from PIL import Image

from analyst.agent.plan import OutputType, Shape
from analyst.tools.tokens import count_tokens
from tests.support.model_server import FAULTS
from tests.support.runs import TRIPS, finished_run, plan_of, step
from tests.support.site import Site

KEYED = """Return a JSON object with keys:
- `total_fare`: number
- `trip_count`: integer

1. What is the total fare?
2. How many trips are there?"""
TOTAL = step("total_fare", "SELECT sum(fare) FROM trips", reading="Sum of fares")
COUNT = step("trip_count", "SELECT count(*) FROM trips")
RIGHT = {"total_fare": 89.5, "trip_count": 5}


@pytest.fixture
def ask(make_services, scripted, tmp_path):
    async def ask(question=KEYED, settings=None, **options):
        services = make_services(openai_base_url=scripted.url, **settings or {})
        return (await finished_run(services, tmp_path, question, **options)).record

    return ask


async def test_one_call_plans_and_the_plan_replays_without_the_model(ask, scripted):
    scripted.script(plan_of(COUNT, TOTAL))
    record = await ask()
    assert list(record.answer.items()) == list(RIGHT.items())
    assert (record.planner, len(record.calls), record.answers[0].reading) == ("model", 1, "Sum of fares")
    assert record.tokens > 0 and "fare" in scripted.requests[0].user

    replay = await ask(plan=json.loads(record.plan.to_json()))
    assert (replay.answer, replay.planner, replay.calls) == (RIGHT, "saved", [])


async def test_a_failed_step_is_repaired_alone_with_its_real_inputs(ask, scripted):
    first = step("doubled", "SELECT fare * 2 AS twice FROM trips")
    outputs = {"total_fare": "number", "trip_count": "integer"}
    scripted.script(
        plan_of(first, step("total_fare", "SELECT sum(double) / 2 FROM doubled"), COUNT, outputs=outputs),
        step("total_fare", "SELECT sum(twice) / 2 FROM doubled"),
    )
    record = await ask(settings={"repair_model": "stronger"})
    assert (record.answer, [call.purpose for call in record.calls]) == (RIGHT, ["plan", "repair"])
    repair = scripted.requests[1]
    assert repair.model == "stronger" and "twice" in repair.user and "count(*)" not in repair.user
    assert "double" in record.steps[1].attempts[0].error


async def test_after_two_repairs_and_a_review_the_builtin_planner_takes_over(ask, scripted):
    tries = [step("total_fare", f"SELECT nothing_{n} FROM trips") for n in range(3)]
    scripted.script(plan_of(tries[0], COUNT), *tries[1:], {"steps": [], "outputs": []})
    record = await ask()
    assert (record.answer, [call.purpose for call in record.calls]) == (RIGHT, ["plan", "repair", "repair", "review"])
    assert [answer.planner for answer in record.answers] == ["builtin", "model"]
    assert "builtin planner stood in" in record.warnings[0]


@pytest.mark.parametrize(("planner", "answer"), [("auto", RIGHT), ("model", dict.fromkeys(RIGHT))])
async def test_a_silent_model_does_not_cost_the_deadline(ask, scripted, planner, answer):
    scripted.script(plan_of(TOTAL, COUNT))
    await ask()
    scripted.fault = FAULTS["silence"]
    record = await ask(settings={"planner": planner}, deadline=8 if planner == "auto" else 2)
    assert record.answer == answer and record.seconds < record.deadline + 1


async def test_a_figure_from_memory_is_sent_back(ask, scripted):
    scripted.script(plan_of(step("total_fare", "SELECT 100"), COUNT), TOTAL)
    assert (await ask()).answer == RIGHT
    assert "reads no data" in scripted.requests[1].user


async def test_a_figure_from_memory_never_stands_in_for_unread_data(ask, scripted):
    scripted.respond = lambda request: plan_of(step("total_fare", "SELECT 100"), step("trip_count", "SELECT 1"))
    record = await ask(files={"trips.parquet": b"PAR1\0\0\0\1 cut off"})
    assert record.answer == dict.fromkeys(RIGHT)


async def test_the_model_may_decline(ask, scripted):
    scripted.script(plan_of(step("total_fare", "", "none", reading="No tips are recorded."), COUNT))
    record = await ask()
    assert (record.answer["total_fare"], record.answers[0].reason) == (None, "No tips are recorded.")


async def test_an_overlooked_output_is_asked_for_alone(ask, scripted):
    scripted.script(plan_of(COUNT), TOTAL)
    record = await ask()
    assert (record.answer, [call.purpose for call in record.calls]) == (RIGHT, ["plan", "write"])


async def test_an_invalid_plan_is_asked_for_once_more(ask, scripted):
    scripted.script(plan_of(TOTAL, COUNT, TOTAL), plan_of(TOTAL, COUNT))
    assert (await ask()).answer == RIGHT
    assert "repeats the step id" in scripted.requests[1].user


async def test_numbers_stay_numbers_in_an_array_of_strings(ask, scripted):
    scripted.script(plan_of(TOTAL, COUNT, shape="array", outputs={"total_fare": "integer", "trip_count": "string"}))
    record = await ask("Respond with a JSON array of strings.\n1. What is the total fare?\n2. How many trips?")
    assert record.answer == [89.5, 5]


async def test_a_text_format_is_the_whole_body(ask, scripted):
    line = step("line", "SELECT 'trips=' || count(*) FROM trips")
    scripted.script(plan_of(line, shape="text", outputs={"line": "string"}))
    assert (await ask("How many trips? Format: trips=<n>")).answer == "trips=5"


async def test_a_setting_withholds_cell_values_also_from_repairs(ask, scripted):
    scripted.script(plan_of(step("total_fare", "SELECT sum(city::INT) FROM trips"), COUNT), TOTAL)
    record = await ask(settings={"send_values": False}, files={"trips.csv": TRIPS, "memo.md": "The code is Zebra."})
    sent = " ".join(request.text for request in scripted.requests)
    assert record.answer == RIGHT and "city" in sent
    assert not [cell for cell in ("Leeds", "York", "Hull", "31.00", "2025-03", "Zebra") if cell in sent]


def picture(colour):
    out = io.BytesIO()
    Image.new("RGB", (60, 40), colour).save(out, "PNG")
    return {"receipt.png": out.getvalue()}


async def test_a_table_read_off_an_image_is_marked_and_tied_to_its_bytes(ask, scripted):
    read = step("lines", 'item,price\nTea,"$1,200"\nJam,$30', "image")
    scripted.script(
        plan_of(read, step("sum", "SELECT sum(price) FROM lines"), shape="value", outputs={"sum": "number"})
    )
    record = await ask("What is the total?", files=picture("white"))
    assert (record.answer, record.steps[0].model_read, len(scripted.requests[0].images)) == (1230, True, 1)
    assert "receipt.png" in record.answers[0].warnings[0]

    plan = json.loads(record.plan.to_json())
    assert (await ask("The total?", files=picture("white"), plan=plan, use_model=False)).answer == 1230
    other = await ask("The total?", files=picture("red"), plan=plan, use_model=False)
    assert other.answer is None and "other images" in other.answers[0].reason


async def test_a_model_without_vision_says_so(ask, scripted):
    scripted.script(plan_of(TOTAL, COUNT))
    record = await ask(settings={"vision": False}, files={"trips.csv": TRIPS, **picture("white")})
    assert record.answer == RIGHT and record.problems[0].source == "receipt.png"


def page(rows, more=""):
    cells = "".join(f"<tr><td>{name}</td><td>{score}</td></tr>" for name, score in rows)
    return f"<table><tr><th>Name</th><th>Score</th></tr>{cells}</table>{more}"


async def test_a_step_is_written_once_the_scraped_pages_are_in(ask, scripted):
    with Site() as site:
        site.add("/1", page([("Ash", 1), ("Elm", 2)], '<a rel="next" href="/2">Next</a>'))
        site.add("/2", page([("Oak", 30), ("Yew", 40)]))
        crawl = step("all_pages", site.url("/1"), "scrape", scrape={"follow": "next"})
        scripted.script(
            plan_of(crawl, step("sum", ""), shape="value", outputs={"sum": "number"}),
            step("sum", "SELECT sum(Score) FROM all_pages"),
        )
        record = await ask(f"Total the scores of {site.url('/1')}", {"allow_hosts": [site.host]}, files={})
    assert record.answer == 73
    assert "page1_table1" in scripted.requests[0].user and "Yew" in scripted.requests[1].user


@pytest.mark.parametrize(("words", "options"), [("", {"offline": True}), ("Do not use the internet.", {})])
async def test_offline_nothing_is_fetched(ask, words, options):
    with Site() as site:
        site.add("/1", page([("Ash", 1), ("Elm", 2)]))
        plan = plan_of(step("all_pages", site.url("/1"), "scrape"), outputs={"all_pages": "json"})
        question = f"See {site.url('/1')} now. {words}"
        record = await ask(question, {"allow_hosts": [site.host]}, plan=plan, use_model=False, **options)
        assert not site.hits
    assert "offline" in record.answers[0].reason


@pytest.mark.parametrize(
    ("question", "files"),
    [("Plot the fares.", {}), ("Chart it, by memo.md.", {"memo.md": "Fares are net."}), ("Write out/a.csv.", {})],
)
async def test_the_prompt_names_every_field_and_stays_within_its_budget(ask, scripted, question, files):
    scripted.respond = lambda _: plan_of(step("no", "", "none"))
    await ask(question, files={"trips.csv": TRIPS, **files})
    request = scripted.requests[0]
    assert count_tokens(request.system + json.dumps(request.schema)) <= 2300
    needless = {*get_args(OutputType), *get_args(Shape)} if "out/" in question else set()
    assert set(request.unnamed_fields) <= needless


async def test_outputs_of_other_names_are_asked_for_again_and_not_placed_by_position(ask, scripted):
    scripted.script(plan_of(COUNT | {"id": "n"}, TOTAL | {"id": "sum"}), plan_of(COUNT, TOTAL))
    record = await ask()
    assert record.answer == RIGHT and "exactly these names: total_fare, trip_count" in scripted.requests[1].user


async def test_an_answer_that_has_no_place_is_not_dropped_in_silence(ask, scripted):
    scripted.script(plan_of(TOTAL, COUNT, step("longest", "SELECT max(km) FROM trips")))
    record = await ask()
    assert record.answer == RIGHT and "planned 3 answers" in record.warnings[0]


@pytest.mark.parametrize(
    ("question", "program", "answer"),
    [
        ("Return a JSON array of the cities with a fare over 30.", "SELECT city FROM trips WHERE fare > 30", ["Hull"]),
        ("Return a JSON array of row objects.", "SELECT city FROM trips WHERE fare > 30", [{"city": "Hull"}]),
        (
            'Give the trips per city as JSON, e.g. {"Paris": 10, "Rome": 3, "Oslo": 1}',
            "SELECT city, count(*) FROM trips GROUP BY 1",
            {"Leeds": 2, "York": 2, "Hull": 1},
        ),
    ],
)
async def test_a_structure_is_as_asked_whatever_its_length(ask, scripted, question, program, answer):
    scripted.script(plan_of(step("answer", program), shape="value", outputs={"answer": "json"}))
    assert (await ask(question)).answer == answer
