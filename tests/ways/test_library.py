import asyncio
import base64
import datetime as dt
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

import analyst
from analyst._calls import background
from analyst._frames import write_frame
from tests.support.runs import TRIPS, plan_of, step

TOTAL = "What is the total fare?"
SCRIPT = """
import sys, psutil, tools, analyst
print(analyst.ask("What is the total fare?", "trips.csv").answer, tools.MINE, {"agent", "api"} & set(sys.modules))
print(*(child.pid for child in psutil.Process().children(recursive=True)))
"""
LIVES = {
    "a thread that outlives the main one": (
        """
import threading
def late():
    threading.main_thread().join()
    print(analyst.ask(TOTAL, "trips.csv").answer)
threading.Thread(target=late).start()
""",
        "89.5 complete",
    ),
    "a fork": (
        """
import multiprocessing
def total(): print(analyst.ask(TOTAL, "trips.csv").answer, flush=True)
total()
child = multiprocessing.get_context("fork").Process(target=total)
child.start(), child.join(), total()
""",
        "89.5 89.5 89.5 complete complete complete",
    ),
    "ctrl-c": (
        """
import glob, os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    while not glob.glob("home/runs/*/record.json"):
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
endless = "SELECT sum(a.range * b.range) FROM range(9999999) a, range(9999999) b"
steps = [{"id": "n", "specialist": "sql", "program": endless}]
plan = {"shape": "value", "steps": steps, "outputs": [{"name": "n", "type": "number", "step": "n"}]}
try:
    analyst.ask(TOTAL, pandas.DataFrame({"fare": [1]}), plan=plan)
except KeyboardInterrupt:
    print("stopped")
""",
        "stopped interrupted",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def engine_ends():
    yield
    background().stop()


@pytest.fixture
def trips(tmp_path):
    (tmp_path / "trips.csv").write_text(TRIPS)
    return tmp_path / "trips.csv"


def test_a_plan_made_on_a_file_runs_on_a_frame(trips):
    first = analyst.ask(TOTAL, trips)
    assert (first.answer, first.status, first.reasons) == (89.5, "complete", {})
    assert "sum" in first.evidence[0].program and repr(first) == "Result(status='complete', answer=89.5)"
    again = analyst.ask(TOTAL, {"trips": pd.DataFrame({"fare": [1.5, 2.0]})}, plan=first.plan)
    assert again.answer == 3.5


def test_a_follow_up_on_a_frame_gives_typed_tables_and_is_exported(tmp_path):
    days = pd.to_datetime(["2025-03-01", "2025-03-02"])
    first = analyst.ask(TOTAL, pd.DataFrame({"day": days, "fare": [1.1, 2.2], "seats": pd.array([1, None])}))
    query = "SELECT day::DATE AS day, fare::DECIMAL(9, 2) AS fare, seats, '007' AS code FROM data WHERE fare > $least"
    plan = plan_of(step("rows", query), outputs={"rows": "json"}, parameters={"least": 5})
    second = analyst.ask("The rows.", after=first, plan=plan, parameters={"least": 0.5})
    assert first.table is None and second.warnings == [] and list(second.tables) == ["rows"]
    assert second.table.to_dict("list") == {
        "day": list(days),
        "fare": [1.1, 2.2],
        "seats": [1, None],
        "code": ["007"] * 2,
    }
    assert [kind.kind for kind in second.table.dtypes][:3] == ["M", "f", "i"]
    page = second.export(tmp_path / "report.html").read_text()
    assert TOTAL in page and "007" in page


def test_a_call_from_a_users_own_graph_is_no_part_of_it(trips):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import StateGraph

    theirs, saver = StateGraph(dict), InMemorySaver()
    theirs.add_node("ask", lambda _: {"total": analyst.ask(TOTAL, trips).answer}).set_entry_point("ask")
    assert theirs.compile(saver).invoke({}, {"configurable": {"thread_id": "1"}}) == {"total": 89.5}
    assert list(saver.storage["1"]) == [""]


def test_importing_is_light():
    script = "import sys, threading, analyst; print(threading.active_count(), *sys.modules)"
    threads, *modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert threads == "1" and not {"pydantic", "langgraph", "pandas", "pyarrow"} & set(modules)


def test_threads_each_get_their_own_answer():
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda n: analyst.ask(TOTAL, pd.DataFrame({"fare": [n, 10]})), range(3))
        assert [result.answer for result in results] == [10, 11, 12]


async def test_both_forms_work_inside_a_loop_and_cancelling_stops_the_run(trips):
    endless = plan_of(step("n", "SELECT sum(a.range * b.range) FROM range(9999999) a, range(9999999) b"))
    assert analyst.ask(TOTAL, {"fares": trips}).evidence[0].sources == ["fares"]

    async def until(status):
        while True:
            records = [
                json.loads(path.read_text()) for path in Path(os.environ["ANALYST_HOME"]).glob("runs/*/record.json")
            ]
            if any(record["question"] == "Endless?" and record["status"] == status for record in records):
                return
            await asyncio.sleep(0.1)

    task = asyncio.create_task(analyst.ask_async("Endless?", plan=endless))
    await until("running")
    task.cancel()
    await asyncio.wait_for(until("interrupted"), 60)
    assert (await analyst.ask_async(TOTAL, str(trips))).answer == 89.5


def test_a_workspace_gets_its_files(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/trips.csv").write_text(TRIPS)
    plan = plan_of(step("rows", "SELECT city FROM trips LIMIT 1"), shape="files", outputs={"a.csv": ("file", "rows")})
    result = analyst.ask("Report.", workspace=tmp_path, plan=plan)
    assert result.files == {"a.csv": (tmp_path / "out/a.csv").read_bytes()} and b"Leeds" in result.files["a.csv"]


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        ((TOTAL, "absent.csv"), {}, "absent.csv: No such file"),
        ((TOTAL, 5), {}, "path or a DataFrame"),
        ((pd.DataFrame(), TOTAL), {}, "question comes first"),
        ((Path("absent.txt"),), {}, "the questions"),
        ((TOTAL,), {"deadline": float("nan")}, "deadline must be"),
        ((TOTAL,), {"plan": {"steps": []}}, "plan is malformed"),
        ((TOTAL,), {"schema": {"type": {1}}}, "not JSON"),
        ((TOTAL,), {"effort": "high"}, "quick, auto or thorough"),
        ((TOTAL,), {"after": 5}, "an earlier result"),
        ((TOTAL,), {"after": "f" * 32}, "may have expired"),
        ((TOTAL,), {"parameters": ["month"]}, "dict of names"),
        ((TOTAL,), {"parameters": {"month": 3}}, "no parameter 'month'"),
        ((TOTAL,), {"project": "absent.toml"}, "Cannot read the project file"),
    ],
)
def test_bad_arguments_raise_bad_request(arguments, options, said):
    with pytest.raises(analyst.BadRequest, match=said):
        analyst.ask(*arguments, **options)


def test_a_changed_setting_is_noticed_and_a_bad_one_is_named(monkeypatch):
    monkeypatch.setenv("ANALYST_DEADLINE", "soon")
    with pytest.raises(analyst.BadRequest, match="ANALYST_DEADLINE is not valid"):
        analyst.ask(TOTAL)


@pytest.mark.slow
def test_a_users_own_modules_are_not_in_the_way_and_nothing_outlives_the_program(here):
    (here / "tools.py").write_text("MINE = 'mine'")
    (here / "agent.py").write_text("raise SystemExit('wrong agent')")
    (here / "api").mkdir()
    (here / "api/__init__.py").write_text("raise SystemExit('wrong api')")
    (here / "script.py").write_text(SCRIPT)
    (here / "tmp").mkdir()
    environment = os.environ | {"PYTHONPATH": str(here), "TMPDIR": str(here / "tmp")}
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    answer, children = done.stdout.splitlines()
    assert answer == "89.5 mine set()" and not list((here / "tmp").iterdir())
    assert not any(psutil.pid_exists(int(pid)) for pid in children.split())


@pytest.mark.slow
@pytest.mark.parametrize(("script", "printed"), LIVES.values(), ids=LIVES)
def test_however_a_program_lives_its_runs_are_stored_and_nothing_is_left(here, script, printed):
    (here / "script.py").write_text(f"import analyst, pandas\nTOTAL = {TOTAL!r}\n{script}")
    (here / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(here / "tmp")}
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, env=environment, timeout=300)
    statuses = sorted(json.loads(path.read_text())["status"] for path in here.glob("home/runs/*/record.json"))
    assert (done.returncode, done.stderr, [*done.stdout.split(), *statuses]) == (0, "", printed.split())
    assert not list((here / "tmp").iterdir())


def test_a_frame_keeps_its_meaning(tmp_path):
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2025-01", periods=2, freq="M"),
            "band": pd.cut([1, 9], [0.5, 5.5]),
            "wait": pd.to_timedelta(["90s", None]),
            2024: [1, "n/a"],
        },
        index=pd.to_datetime(["2025-01-31", "2025-02-28"]).rename("day"),
    )
    write_frame(frame, tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {
        "day": [dt.datetime(2025, 1, 31), dt.datetime(2025, 2, 28)],
        "month": ["2025-01", "2025-02"],
        "band": ["(0.5, 5.5]", None],
        "wait (seconds)": [90, None],
        "2024": ["1", "n/a"],
    }


def test_a_notebook_shows_images_and_escapes_text():
    text, image = "<script>alert(1)</script>", b"\x89PNG" + bytes(200)
    encoded = base64.b64encode(image).decode()
    evidence = analyst.Evidence(
        name=text, question="", reading=text, program=text, sources=[], quotations=[], warnings=[]
    )
    notes = {"reasons": {text: text}, "warnings": [text], "assumptions": [text], "evidence": [evidence]}
    result = analyst.Result(
        answer=[text, encoded], status="partial", run="1", plan=None, images={f'">{text}': image}, files={}, **notes
    )
    html = result._repr_html_()
    assert "<script" not in html and html.count(encoded) == 1 and encoded not in repr(result)
