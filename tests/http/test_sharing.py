"""Admission, and repeated requests that join a run or reuse its plan."""

import asyncio
import time

import pytest

from analyst.api.http.plans import Plans
from tests.support.model_server import FAULTS
from tests.support.runs import TRIPS, finished_run, plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT, Gate, until
from tests.support.site import Site

NOTHING = dict.fromkeys(RIGHT)
# These need no file, and so no worker to read one.
QUESTION = "Respond with a JSON array.\n1. What is the airspeed?\n2. Who is the pilot?"
DECLINE = plan_of(step("no", "", "none"), shape="array", outputs={"q1": ("number", "no"), "q2": ("string", "no")})


@pytest.fixture
def serve_model(serve, scripted):
    async def serve_model(**settings):
        service = await serve(openai_base_url=scripted.url, **settings)
        await service.services.provider.warm()
        return service

    return serve_model


def callers(service):
    return sum(active.callers for active in service.dispatcher.active.values())


async def waiting(service, *given, **query):
    """A request that has reached its run."""
    before, task = callers(service), asyncio.create_task(service.ask(*given, **query))
    await until(lambda: callers(service) > before)
    return task


async def test_repeats_join_the_run_and_one_who_hangs_up_cancels_nobody(serve_model, scripted, temporary):
    scripted.respond = gate = Gate(PLAN)
    service = await serve_model()
    first, second, third = [await waiting(service, KEYED, FILES) for _ in range(3)]
    background = await service.start(KEYED, FILES)
    first.cancel()
    gate.open()
    replies = [await second, await third]
    assert [reply.json() for reply in replies] == [RIGHT, RIGHT]
    assert len({reply.headers["x-analyst-run"] for reply in replies}) == 1
    record = await service.finished(background)
    assert (record["answer"], record["reused_plan"], len(scripted.requests)) == (RIGHT, True, 1)
    await service.dispatcher.drain()
    assert not list(temporary.iterdir())


async def test_a_joiner_keeps_a_shorter_deadline_and_their_own_missing(serve_model, scripted):
    scripted.respond = gate = Gate(DECLINE)
    service = await serve_model()
    first, typed = await waiting(service, QUESTION), await waiting(service, QUESTION, missing="typed")
    hurried = await service.ask(QUESTION, deadline=0.3, explain=True)
    assert hurried.json()["answer"] == [None, None] and "0.3 s" in hurried.json()["evidence"][0]["reason"]
    assert hurried.elapsed.total_seconds() < 1.3 and not first.done()
    gate.open()
    assert ((await first).json(), (await typed).json()) == ([None, None], [0, ""])


async def test_a_joiner_keeps_a_longer_deadline(serve_model, scripted):
    scripted.respond = gate = Gate(PLAN)
    service = await serve_model(planner="model")
    hurried, patient = await waiting(service, KEYED, FILES, deadline=1.5), await waiting(service, KEYED, FILES)
    assert (await hurried).json() == NOTHING
    gate.open()
    assert (await patient).json() == RIGHT


async def test_a_plan_is_reused_only_for_the_same_request(serve_model, scripted):
    scripted.respond = lambda _: plan_of(*reversed(PLAN["steps"]))
    service = await serve_model()

    async def ask(*given, **query):
        return (await service.ask(*given, explain=True, **query)).json()

    first, again = await ask(KEYED, FILES), await ask(KEYED, FILES, missing="typed", deadline=99)
    assert list(again["answer"].items()) == list(first["answer"].items()) == list(RIGHT.items())
    assert (again["reused_plan"], again["planner"], again["calls"]) == (True, "model", [])
    assert again["evidence"] == first["evidence"] and again["json_schema"] == first["json_schema"]

    others = await asyncio.gather(
        ask(KEYED, FILES, fresh=True),
        ask(KEYED, {"trips.csv": TRIPS.replace("12.50", "13.50")}),
        ask(KEYED, FILES, offline=True),
    )
    assert [(other["reused_plan"], len(other["calls"])) for other in others] == [(False, 1)] * 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analyst.agent.prompts.version", lambda: "another")
        assert not (await ask(KEYED, FILES))["reused_plan"]


async def test_a_reused_plan_fetches_its_pages_anew(serve_model, scripted):
    scripted.script(plan_of(step("total", "SELECT sum(n) FROM page1_table1"), shape="value"))
    with Site() as site:
        service, totals = await serve_model(allow_hosts=[site.host]), []
        for rows in ("a,1\nb,2\n", "a,10\nb,20\n"):
            url = site.add("/t.csv", f"name,n\n{rows}", type="text/csv")
            totals.append((await service.ask(f"What is the total of n at {url} ?")).json())
    assert (totals, len(scripted.requests)) == ([3, 30], 1)


@pytest.mark.parametrize(
    ("settings", "first_replies"),
    [
        ({}, [plan_of(PLAN["steps"][0], step("trip_count", "", "none"))]),
        ({}, [FAULTS["quota"]]),
        ({"fallback_model": "spare"}, [FAULTS["unknown_model"], PLAN]),
    ],
    ids=["partial", "builtin stood in", "fallback model"],
)
async def test_a_partial_or_fallback_run_is_never_reused(serve_model, scripted, settings, first_replies):
    scripted.script(*first_replies, PLAN)
    service = await serve_model(**settings)
    await service.ask(KEYED, FILES)
    again = (await service.ask(KEYED, FILES, explain=True)).json()
    assert (again["answer"], again["reused_plan"], len(again["calls"])) == (RIGHT, False, 1)


async def test_the_plans_that_are_kept_are_bounded(make_services, scripted, tmp_path):
    scripted.script(PLAN)
    run = await finished_run(make_services(openai_base_url=scripted.url), tmp_path, KEYED)
    size = len(run.record.plan.model_dump_json())
    for plans in (Plans(most=2), Plans(most_bytes=2 * size)):
        for key in "abac":
            plans.learn(key, run)
        assert list(plans._texts) == ["a", "c"]


async def test_past_the_queue_comes_a_429_and_time_in_the_queue_counts(serve_model, scripted, temporary):
    scripted.respond = gate = Gate(DECLINE)
    service = await serve_model(max_runs=1, max_queue=1)
    running = await waiting(service, QUESTION)
    started, queued = time.monotonic(), await waiting(service, KEYED, FILES, deadline=1.5, explain=True)
    for path in ("/api/", "/runs"):
        refused = await service.ask("Another?", path=path)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    joiner = await waiting(service, QUESTION)
    assert "analyst_runs_queued 1.0" in (await service.client.get("/metrics")).text

    expired = (await queued).json()
    assert expired["answer"] == NOTHING and "in the queue" in expired["evidence"][0]["reason"]
    assert time.monotonic() - started < 2.5
    next_in_line = await waiting(service, KEYED, FILES, PLAN)
    gate.open()
    assert [(await task).json() for task in (running, joiner, next_in_line)] == [[None, None]] * 2 + [RIGHT]
    await service.dispatcher.drain()
    assert service.services.store.load(expired["run"]).status == "failed" and not list(temporary.iterdir())


async def test_joiners_are_bounded_too(serve_model, scripted):
    scripted.respond = gate = Gate(DECLINE)
    service = await serve_model(max_runs=1, max_queue=0)
    tasks = [await waiting(service, QUESTION) for _ in range(4)]
    assert (await service.ask(QUESTION)).status_code == 429
    gate.open()
    assert [(await task).status_code for task in tasks] == [200] * 4
    assert (await service.ask(QUESTION)).status_code == 200
