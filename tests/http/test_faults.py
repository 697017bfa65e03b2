"""Whatever the provider does, the reply has its shape and is on time."""

import asyncio
import time

from tests.support.model_server import FAULTS
from tests.support.runs import plan_of, step
from tests.support.service import FILES, KEYED, RIGHT, until

DEADLINE = 4
# No file is attached, so that the time goes to the fault and not to forty workers.
DECLINED = plan_of(*(step(key, "", "none") for key in RIGHT))


async def test_every_provider_fault_at_once(serve, scripted):
    def respond(request):
        name = request.text.partition("[fault ")[2].partition("]")[0]
        met.add(name)
        return FAULTS[name].over(DECLINED)

    async def ask(name):
        started = time.monotonic()
        reply = await service.ask(f"[fault {name}]\n\n{KEYED}", deadline=DEADLINE, missing="typed")
        return name, reply, time.monotonic() - started

    met, scripted.respond = set(), respond
    service = await serve(openai_base_url=scripted.url, max_runs=len(FAULTS))
    await service.services.provider.warm()
    await service.ask(KEYED, model=False)  # This loads the builtin planner, as a server does when it starts.
    for _ in range(5):  # On a busy machine, a run may be out of time before it meets its fault.
        for name, reply, seconds in await asyncio.gather(*map(ask, FAULTS.keys() - met)):
            assert (reply.status_code, list(reply.json().items())) == (200, [(key, 0) for key in RIGHT]), name
            assert seconds < DEADLINE + 1, name
    assert met == FAULTS.keys()
    await until(lambda: not scripted.open_requests, 5)


async def test_the_deadline_gives_what_is_finished_and_stops_the_rest(service):
    endless = step("trip_count", "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 9")
    plan = plan_of(step("total_fare", "SELECT 89.5"), endless)
    await service.ask(KEYED, plan=plan_of(step("warm", "SELECT 1")))
    reply = await service.ask(KEYED, plan=plan, deadline=2)
    assert (reply.json(), reply.headers["x-analyst-missing"]) == ({"total_fare": 89.5, "trip_count": None}, "1")
    assert reply.elapsed.total_seconds() < 3
    await asyncio.wait_for(service.dispatcher.drain(), 5)


async def test_a_silent_model_leaves_the_builtin_planner_time_to_answer(serve, scripted):
    scripted.fault = FAULTS["silence"]
    service = await serve(openai_base_url=scripted.url, call_timeout=0.2)
    reply = await service.ask(KEYED, FILES, deadline=20)
    assert (reply.json(), reply.headers["x-analyst-warnings"]) == (RIGHT, "1")
