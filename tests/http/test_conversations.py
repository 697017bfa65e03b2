"""Follow-ups, versions, parameters, projects and exports over HTTP."""

import json
import shutil

from tests.support.runs import TRIPS, plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT, Gate, until

FARE, KM = "What is the total fare?", "What is the total km?"


def id_of(reply):
    return reply.headers["x-analyst-run"]


async def test_a_follow_up_needs_kept_data_and_survives_a_restart(serve):
    service = await serve()
    unkept, first = await service.ask(FARE, FILES), await service.ask(FARE, FILES, keep=True)
    assert (await service.ask(KM, after=id_of(first))).json() == 38
    statuses = [(await service.ask(KM, after=run)).status_code for run in (id_of(unkept), "0" * 32, "../x")]
    assert statuses == [409, 404, 404]
    assert (await (await serve()).ask(KM, after=id_of(first))).json() == 38


async def test_an_answered_run_is_summarised_alike_before_and_after_it_is_stored(service, disk_free):
    url = f"/runs/{id_of(await service.ask(FARE, FILES, keep=True))}/conversation"
    [before] = (await service.client.get(url)).json()["runs"]
    disk_free.set()
    await service.dispatcher.drain()
    assert before["can_rerun"] and (await service.client.get(url)).json()["runs"] == [before]


async def test_a_conversation_holds_its_turns_and_versions_and_is_deleted_whole(serve):
    service = await serve(api_token="t")
    service.client.headers["authorization"] = "Bearer t"
    first = await service.finished(await service.start(FARE, FILES))
    second = await service.finished(url := await service.start(KM, after=first["id"]))
    edited = (await service.client.get(f"{url}/plan")).text.lower().replace("sum(", "max(")
    version = await service.finished((await service.client.post(f"{url}/rerun", content=edited)).json()["url"])
    assert (second["answer"], version["answer"]) == (38, 15)

    runs = (await service.client.get(f"{url}/conversation")).json()["runs"]
    assert [(run["after"], run["edit_of"], run["kept"]) for run in runs] == [
        (None, None, True),
        (first["id"], None, True),
        (first["id"], second["id"], True),
    ]
    [listed] = (await service.client.get("/conversations")).json()
    assert (listed["question"], listed["files"], listed["turns"]) == (FARE, ["trips.csv"], 2)
    report = await service.client.get(f"{url}/export/html")
    assert FARE in report.text and KM in report.text and "attachment" in report.headers["content-disposition"]

    await service.dispatcher.drain()
    copies = [
        path
        for path in service.services.store.folder.rglob("*")
        if path.is_file() and path.read_bytes() == TRIPS.encode()
    ]
    assert len({path.stat().st_ino for path in copies}) == 1
    assert (await service.client.delete(f"{url}/conversation")).status_code == 204
    assert service.services.store.ids() == []


async def test_parameters_are_given_as_a_part_and_an_unknown_one_is_refused(service):
    plan = plan_of(step("n", "SELECT count(*) FROM trips WHERE km > $km"), shape="value", parameters={"km": 3})
    replies = [
        await service.ask("How many?", FILES | {"_parameters": json.dumps(given)}, plan)
        for given in ({}, {"km": 8}, {"miles": 8}, {"km": "far"}, [8])
    ]
    assert [reply.json() if reply.is_success else reply.status_code for reply in replies] == [4, 2, 422, 422, 422]


async def test_files_are_shown_before_a_question_and_a_misread_is_corrected(service):
    files = {"t.csv": "day,cost\n01/02/2025,$3\n03/04/2025,$4\n"}
    project = {"_project": '[files."t.csv"]\ndates = "day-first"'}
    runs = set(service.services.store.ids())
    [table] = (await service.client.post("/inspect", files=files | project)).json()["tables"]
    assert (table["first_rows"], table["columns"][1]["unit"]) == ([["2025-02-01", 3], ["2025-04-03", 4]], "$")
    assert set(service.services.store.ids()) == runs

    first = await service.ask("What is the total cost?", files, keep=True, explain=True)
    assert list(first.json()["steps"][0]["units"].values()) == ["$"]
    seen = (await service.client.post("/inspect", files=project | FILES, params={"after": id_of(first)})).json()
    assert {table["name"]: table["first_rows"][0][0] for table in seen["tables"]}["t"] == "2025-02-01"
    for order, day in (("day", "2025-04-03"), ("month", "2025-03-04")):
        corrected = {"_project": project["_project"].replace("day-", f"{order}-")}
        assert (await service.ask("What is the latest day?", corrected, after=id_of(first))).json() == day
    posted = await service.ask(FARE, FILES | {"_project": "[databases.a]\nurl_env = 'HOME'"})
    assert posted.status_code == 422 and "operator" in posted.json()["detail"]


async def test_a_run_that_a_crash_interrupted_can_be_run_again(serve, scripted, tmp_path):
    scripted.respond = gate = Gate(PLAN)
    service = await serve(openai_base_url=scripted.url)
    url = await service.start(KEYED, FILES)
    await until(lambda: scripted.requests)
    shutil.copytree(service.services.store.folder, tmp_path / "crashed" / "runs")
    gate.open()
    restarted = await serve(openai_base_url=scripted.url, home=tmp_path / "crashed")
    assert (await restarted.client.get(url)).json()["status"] == "interrupted"
    again = (await restarted.client.post(f"{url}/retry")).json()["url"]
    assert (await restarted.finished(again))["answer"] == RIGHT


async def test_with_no_room_for_records_a_background_run_is_refused_and_health_tells(serve, tmp_path):
    (tmp_path / "taken").touch()
    service = await serve(home=tmp_path / "taken")
    refused = await service.ask(FARE, FILES, path="/runs")
    assert refused.status_code == 503 and "ANALYST_HOME" in refused.json()["detail"]
    assert (await service.client.get("/healthz")).json()["status"] == "degraded"
    assert (await service.ask(FARE, FILES)).json() == 89.5
