"""/runs: background runs, their events, files and plans."""

import json
import os

from tests.support.runs import plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT, Gate, until


async def test_a_run_can_be_followed_live_and_afterwards(serve, scripted, monkeypatch):
    monkeypatch.setattr("fastapi.routing._PING_INTERVAL", 0.05)
    scripted.respond = gate = Gate(PLAN)
    service = await serve(openai_base_url=scripted.url)
    url = await service.start(KEYED, FILES)
    await until(lambda: scripted.requests)
    assert (await service.client.get(url)).json()["sources"][0]["name"] == "trips"
    for early in ("plan", "artefacts/a.csv"):
        assert (await service.client.get(f"{url}/{early}")).status_code == 409

    lines = []
    async with service.client.stream("GET", f"{url}/events") as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        async for line in reply.aiter_lines():
            lines.append(line)
            if line == ": ping":
                gate.open()
    names = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    data = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    assert names == ["record", "plan", *["step"] * 4, "done"]
    assert data[0]["status"] == "running" and data[0]["elapsed"] > 0
    assert (data[-2]["status"], data[-1]["answer"]) == ("done", RIGHT)

    await service.dispatcher.drain()
    assert await service.events(url) == [("record", data[-1] | {"elapsed": data[-1]["seconds"]}), ("done", data[-1])]


async def test_files_are_there_at_done_and_never_run_as_a_page(service):
    outputs = {"p.html": ("file", "page"), "a/t.csv": ("file", "t")}
    steps = step("page", "SELECT '<script>alert(1)</script>'"), step("t", "SELECT 1 AS a, 2 AS b")
    url = await service.start("Write them.", plan=plan_of(*steps, shape="files", outputs=outputs))
    record = await service.finished(url)
    for name in ("out/a/t.csv", record["steps"][1]["artefacts"]["table"]):
        assert (await service.client.get(f"{url}/artefacts/{name}")).text == "a,b\n1,2\n"
    page = await service.client.get(f"{url}/artefacts/out/p.html")
    assert page.text.startswith("<script>") and page.headers["content-type"] == "application/octet-stream"
    assert page.headers["content-disposition"].startswith("attachment")
    assert "sandbox" in page.headers["content-security-policy"] and page.headers["x-content-type-options"] == "nosniff"
    for name in ("..%2Frecord.json", "out", "nothing.csv"):
        assert (await service.client.get(f"{url}/artefacts/{name}")).status_code == 404


async def test_an_edited_plan_reruns_on_the_kept_inputs_with_no_model(serve, scripted, temporary):
    scripted.script(PLAN)
    service = await serve(openai_base_url=scripted.url)
    url = await service.start(KEYED, FILES)
    await service.finished(url)
    edited = (await service.client.get(f"{url}/plan")).text.replace("sum(", "max(").replace("count(*)", "nothing")
    again = (await service.client.post(f"{url}/rerun", content=edited)).json()["url"]
    assert (await service.client.delete(url)).status_code == 204
    assert (await service.finished(again))["answer"] == {"total_fare": 31, "trip_count": None}
    third = (await service.client.post(f"{again}/rerun", json=PLAN)).json()["url"]
    assert (await service.finished(third))["answer"] == RIGHT and len(scripted.requests) == 1
    assert (await service.client.post(f"{again}/rerun", json={})).status_code == 422
    await service.dispatcher.drain()
    assert not list(temporary.iterdir())


async def test_inputs_that_were_not_kept_cannot_be_rerun(serve):
    service = await serve(keep_mb=1)
    large = await service.start(KEYED, {"big.csv": "a\n" * 200_000}, deadline=0.001)
    await service.finished(large)
    direct = "/runs/" + (await service.ask(KEYED, deadline=0.001)).headers["x-analyst-run"]
    for url in (large, direct):
        reply = await service.client.post(f"{url}/rerun", json=PLAN)
        assert reply.status_code == 409 and "_plan" in reply.json()["detail"]


async def test_deleting_stops_a_run_whether_it_runs_or_waits(serve, scripted, temporary):
    scripted.respond = Gate(PLAN)
    service = await serve(openai_base_url=scripted.url, max_runs=1)
    running = await service.start(KEYED)
    await until(lambda: scripted.open_requests)
    for url in (await service.start("Another?"), running):
        assert (await service.client.delete(url)).status_code == 204
        assert [(await service.client.request(method, url)).status_code for method in ("GET", "DELETE")] == [404, 404]
    await until(lambda: not scripted.open_requests)
    assert service.services.store.ids() == [] and not list(temporary.iterdir())


async def test_a_damaged_record_is_no_server_error(service):
    url = await service.start("Anything?", deadline=0.001)
    await service.dispatcher.drain()
    (service.services.store.folder / url.rpartition("/")[2] / "record.json").write_text('{"version": 1, "id"')
    reply = await service.client.get(url)
    assert reply.status_code == 404 and "cannot be read" in reply.json()["detail"]


async def test_a_record_that_json_can_hardly_hold_is_still_served(service):
    deep = json.loads("[" * 300 + "]" * 300)
    odd = step("odd", "x", "image", held={"content": deep, "digests": {}})
    plan = plan_of(step("one", "SELECT 1", reading="half a pair: \ud800"), odd)
    reply = await service.ask("One?", plan=plan, explain=True)
    await service.dispatcher.drain()
    url = f"/runs/{reply.json()['run']}"
    for record in (reply.json(), (await service.client.get(url)).json(), await service.finished(url)):
        assert (record["answer"], record["steps"][0]["reading"]) == ({"one": 1, "odd": None}, "half a pair: ?")
    assert "nested too deeply" in (await service.client.get(f"{url}/plan")).text


async def test_a_file_that_cannot_be_kept_does_not_cost_the_record(service):
    clashing = plan_of(step("t", "SELECT 1"), shape="files", outputs={"a": ("file", "t"), "a/b": ("file", "t")})
    url = await service.start("Write them.", plan=clashing)
    await service.dispatcher.drain()
    assert (await service.client.get(url)).json()["status"] == "complete"


async def test_an_idle_service_expires_old_records(serve, tmp_path):
    (old := tmp_path / "home" / "runs" / ("a" * 32)).mkdir(parents=True)
    os.utime(old, (0, 0))
    await serve()
    await until(lambda: not old.exists(), 10)
