"""The reply to POST /api/."""

import errno
import io
import json
import zipfile

from tests.support.runs import plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT
from tests.support.site import Site

HALF = plan_of(step("total_fare", "SELECT nothing FROM trips"), step("trip_count", "SELECT count(*) FROM trips"))


async def test_the_body_is_the_answer_and_the_headers_say_how_it_went(service, temporary):
    reply = await service.ask(KEYED, FILES, PLAN, path="/api")
    assert (reply.status_code, list(reply.json().items())) == (200, list(RIGHT.items()))
    said = [reply.headers[f"x-analyst-{name}"] for name in ("status", "missing", "warnings")]
    assert said == ["complete", "", "0"]
    assert (await service.client.get(f"/runs/{reply.headers['x-analyst-run']}")).json()["answer"] == RIGHT
    await service.dispatcher.drain()
    assert not list(temporary.iterdir())


async def test_a_partial_answer_is_a_200_with_its_gaps_named(service):
    reply = await service.ask(KEYED, FILES, HALF, missing="typed")
    assert (reply.status_code, reply.json()) == (200, {"total_fare": 0, "trip_count": 5})
    assert (reply.headers["x-analyst-status"], reply.headers["x-analyst-missing"]) == ("partial", "0")


async def test_explain_wraps_the_answer_with_its_evidence(service):
    reply = await service.ask(KEYED, FILES | {"empty.csv": ""}, HALF, explain=True)
    body = reply.json()
    assert list(body)[:6] == ["answer", "status", "run", "warnings", "assumptions", "evidence"]
    assert (body["answer"], body["run"]) == ({"total_fare": None, "trip_count": 5}, reply.headers["x-analyst-run"])
    failed, counted = body["evidence"]
    assert "nothing" in failed["reason"] and "count(*)" in counted["program"] and counted["sources"] == ["trips"]
    assert (body["planner"], body["calls"], len(body["plan"]["steps"]), len(body["steps"])) == ("saved", [], 2, 2)
    assert len(body["warnings"]) == int(reply.headers["x-analyst-warnings"]) == 1


async def test_a_schema_sets_the_shape(service):
    schema = {"type": "object", "properties": {"trip_count": {"type": "string"}}}
    assert (await service.ask(KEYED, FILES | {"_schema": json.dumps(schema)}, PLAN)).json() == {"trip_count": "5"}


async def test_text_is_plain_text(service):
    reply = await service.ask(
        "Say it.", plan=plan_of(step("a", "SELECT '<b>é'"), shape="text", outputs={"a": "string"})
    )
    assert (reply.text, reply.headers["content-type"]) == ("<b>é", "text/plain; charset=utf-8")


async def test_files_come_as_json_or_as_a_zip(service):
    plan = plan_of(step("t", "SELECT 1 AS n"), shape="files", outputs={"tables/n.csv": ("file", "t")})
    assert (await service.ask("Write it.", plan=plan)).json() == {"files": {"tables/n.csv": "n\n1\n"}}
    reply = await service.ask("Write it.", plan=plan, headers={"Accept": "application/zip"})
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {"tables/n.csv": b"n\n1\n"}
    assert reply.headers["x-analyst-status"] == "complete"


async def test_offline_fetches_nothing_and_model_false_calls_no_model(serve, scripted):
    with Site() as site:
        service = await serve(openai_base_url=scripted.url, allow_hosts=[site.host])
        question = f"How many rows has {site.add('/t.csv', 'a', type='text/csv')} ?"
        reply = await service.ask(question, offline=True, model=False, explain=True)
        assert "offline" in reply.json()["warnings"][0]
        assert (site.hits, scripted.requests) == ([], [])


async def test_the_reply_does_not_wait_for_the_disk_and_the_record_is_there_all_the_same(service, disk_free):
    store = service.services.store
    run_id = (await service.ask(KEYED, FILES, PLAN)).headers["x-analyst-run"]
    assert (await service.client.get(f"/runs/{run_id}")).json()["status"] == "complete"
    assert store.load(run_id).status == "running"
    disk_free.set()
    await service.dispatcher.drain()
    assert store.load(run_id).answer == RIGHT


async def test_a_full_disk_costs_the_record_and_not_the_answer(service, monkeypatch, temporary):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("analyst.agent.store.write_whole", full)
    reply = await service.ask(KEYED, FILES, PLAN)
    assert reply.json() == RIGHT
    assert (await service.ask(KEYED, FILES, PLAN, path="/runs")).status_code == 503
    await service.dispatcher.drain()
    assert (await service.client.get(f"/runs/{reply.headers['x-analyst-run']}")).status_code == 404
    assert not list(temporary.iterdir())
