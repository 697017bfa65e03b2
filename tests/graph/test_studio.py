"""The real `langgraph dev` server, which also refuses any call that blocks the event loop."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.support.needs import need
from tests.support.runs import TRIPS, plan_of, step
from tests.support.site import Site

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LANGGRAPH = Path(sys.executable).with_name("langgraph")
QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


@pytest.fixture
def studio(tmp_path, scripted):
    need(LANGGRAPH.exists(), "LangGraph Studio is not installed; `make studio` installs it")
    shutil.copy(ROOT / "langgraph.json", tmp_path)
    shutil.copytree(ROOT / "graphs", tmp_path / "graphs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"OPENAI_BASE_URL": scripted.url, "ANALYST_ALLOW_HOSTS": "127.0.0.1"}
    command = [LANGGRAPH, "dev", "--no-browser", "--no-reload", "--port", str(port)]
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | QUIET | settings, start_new_session=True)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=150, trust_env=False) as client:
            while server.poll() is None:
                try:
                    client.get("/ok")
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield client
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_a_run_started_in_studio_is_answered(studio, scripted, tmp_path):
    assistant = studio.post("/assistants/search", json={}).json()[0]["assistant_id"]
    nodes = {node["id"] for node in studio.get(f"/assistants/{assistant}/graph").json()["nodes"]}
    assert {"intake", "fetch", "plan", "scrape", "sql", "stats", "chart", "documents", "validate"} <= nodes
    assert set(studio.get(f"/assistants/{assistant}/schemas").json()["input_schema"]["properties"]) == {
        "question",
        "files",
    }

    (tmp_path / "trips.csv").write_text(TRIPS)
    scripted.script(
        plan_of(
            step("km", "result = table('trips')['km'].sum()", "stats"),
            step("stops", "SELECT sum(Stops) FROM page1_table1"),
            step("bars", "FROM trips", "chart", chart={"kind": "bar", "x": "day", "y": "fare"}),
            outputs={"km": "number", "stops": "number", "bars": "data_uri"},
        )
    )
    with Site() as site:
        site.add("/", "<table><tr><th>City<th>Stops<tr><td>York<td>3<tr><td>Hull<td>4</table>")
        question = {"question": f"Chart the trips and {site.url('/')}", "files": [str(tmp_path / "trips.csv")]}
        runs = f"/threads/{studio.post('/threads', json={}).json()['thread_id']}/runs/wait"
        state = studio.post(runs, json={"assistant_id": assistant, "input": question}).json()
    assert state.get("status") == "complete", state
    assert (state["answer"]["km"], state["answer"]["stops"]) == (38, 7)
    assert state["outcomes"]["stops"]["step"]["program"].startswith("SELECT") and state["catalog"]["tables"]

    scripted.script(plan_of(step("fare", "SELECT sum(fare) FROM trips")))
    state = studio.post(runs, json={"assistant_id": assistant, "input": {"question": "And the fares?"}}).json()
    assert state["answer"] == {"fare": 89.5} and "Chart the trips" in scripted.requests[-1].user
