"""`analyst.graph()` in a user's own code, and follow-ups."""

import json
import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

import analyst
from analyst.agent.errors import NotKept, UnknownRun
from tests.support.runs import TRIPS, finished_run, plan_of, step

THREAD = {"configurable": {"thread_id": "1"}}
SCRIPT = """
import asyncio, sys, analyst
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

async def main():
    thread = {"configurable": {"thread_id": "1"}}
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = analyst.graph(saver)
        if sys.argv[1] == "plan":
            given = {"question": "What is the total fare?", "files": ["trips.csv"]}
            return print((await graph.ainvoke(given, thread, interrupt_after=["plan"])).get("answer"))
        plan = (await graph.aget_state(thread)).values["plan"].model_dump()
        plan["steps"][0]["program"] = "SELECT max(fare) FROM trips"
        await graph.aupdate_state(thread, {"plan": plan})
        print((await graph.ainvoke(None, thread))["answer"])

asyncio.run(main())
"""


@pytest.fixture
def trips(tmp_path):
    (tmp_path / "trips.csv").write_text(TRIPS)
    return tmp_path / "trips.csv"


def test_it_runs_by_itself_and_a_thread_is_a_conversation(trips):
    graph = analyst.graph(InMemorySaver())
    first = graph.invoke({"question": "What is the total fare?", "files": [str(trips)]}, THREAD)
    assert (first["answer"], first["catalog"].tables[0].rows) == (89.5, 5)
    assert "sum" in first["outcomes"]["answer_1"].step.program.lower()
    second = graph.invoke({"question": "What is the total km?"}, THREAD)
    assert (second["answer"], [turn.question for turn in second["turns"]]) == (38, [first["question"]])


async def test_in_a_notebook_with_a_blocking_saver_the_model_leaves_a_person_s_edit_alone(trips, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
    scripted.respond = lambda _: plan_of(step("total", "SELECT sum(fare) FROM trips"))
    with SqliteSaver.from_conn_string(str(trips.parent / "checkpoints.db")) as saver:
        graph = analyst.graph(saver)
        plan = graph.invoke({"question": "The total fare?", "files": [trips]}, THREAD, interrupt_after=["plan"])["plan"]
        plan.steps[0].program = "SELECT count(*) FROM trips WHERE city = 'Paris'"
        graph.update_state(THREAD, {"plan": plan})
        assert (graph.invoke(None, THREAD)["answer"], len(scripted.requests)) == ({"total": 0}, 1)


@pytest.mark.slow
async def test_it_keeps_the_deadline_by_itself(trips, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
    monkeypatch.setenv("ANALYST_DEADLINE", "15")
    scripted.script(plan_of(step("slow", "while True: pass", "stats"), step("rows", "SELECT count(*) FROM trips")))
    scripted.respond = lambda _: step("slow", f"while {len(scripted.requests)}: pass", "stats")
    state = await analyst.graph().ainvoke({"question": "Work it out.", "files": [str(trips)]})
    assert state["answer"] == {"slow": None, "rows": 5} and state["seconds"] < 16


@pytest.mark.slow
def test_a_person_changes_the_plan_and_a_new_process_resumes(trips, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_STRICT_MSGPACK", "true")

    def run(stage):
        done = subprocess.run([sys.executable, "-c", SCRIPT, stage], cwd=trips.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    assert (run("plan"), run("resume")) == ("None", "31")


async def test_a_follow_up_builds_on_earlier_steps_and_its_plan_stands_alone(make_services, scripted, tmp_path):
    services = make_services(openai_base_url=scripted.url)
    scripted.script(
        plan_of(
            step("far", "FROM trips WHERE km > 3"),
            step("total", "SELECT sum(fare) FROM far"),
            outputs={"total": "number"},
        ),
        plan_of(step("york", "SELECT sum(fare) FROM far WHERE city = 'York'")),
    )
    first = await finished_run(services, tmp_path, "The fares over 3 km?", keep=True)
    (tmp_path / "given/trips.csv").write_text("changed")
    second = await finished_run(services, tmp_path, "Now only York.", files={}, after=first.id, keep=True)
    assert (second.record.answer, second.record.after) == ({"york": 38.75}, first.id)
    assert all(text in scripted.requests[1].user for text in ("The fares over 3 km?", "km > 3", "82.25"))
    assert "trips.csv has changed" in second.record.warnings[0]

    plan = json.loads(second.record.plan.to_json())
    assert (await finished_run(services, tmp_path, "Now only York.", plan=plan)).record.answer == {"york": 38.75}

    services.store.delete(first.id)
    more = {"tolls.csv": "city,toll\nYork,2\nHull,5\n"}
    third = await finished_run(services, tmp_path, "What is the total toll?", more, after=second.id, use_model=False)
    assert (third.record.answer, third.record.files) == (7, ["trips.csv", "tolls.csv"])
    with pytest.raises(UnknownRun):
        services.store.earlier(first.id)
    with pytest.raises(NotKept):
        services.store.earlier(third.id)


@pytest.mark.parametrize(("name", "total"), [("km_mar.csv", 23), ("km_feb.csv", 21)])
async def test_a_file_that_a_follow_up_adds_or_replaces_is_in_its_family(make_services, tmp_path, name, total):
    services, question = make_services(), "What is the total length?"
    files = {"km_jan.csv": "city,length\nYork,1\n", "km_feb.csv": "city,length\nHull,2\n"}
    first = await finished_run(services, tmp_path, question, files, keep=True)
    plan = plan_of(step("total", "SELECT sum(length) FROM km"))
    later = await finished_run(
        services, tmp_path / "later", question, {name: "city,length\nHull,20\n"}, plan, after=first.id
    )
    assert (later.record.answer, later.record.warnings) == ({"total": total}, [])
