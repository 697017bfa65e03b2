"""`analyst serve` as a process: signals, killed children and its log."""

import json
import logging
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from analyst.agent.errors import BadRequest
from analyst.agent.settings import Settings
from analyst.api.http.logs import JsonFormatter
from analyst.api.http.server import _announce, _listen
from tests.support.model_server import FAULTS
from tests.support.needs import need_chromium
from tests.support.runs import plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT, Gate, ServerProcess, form, serving, until

KEY, TOKEN = "sk-model-key-123", "token-456"


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) == 0


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_kill_9_leaves_an_interrupted_record_and_sigterm_lets_runs_finish(tmp_path, scripted):
    settings = {"OPENAI_BASE_URL": scripted.url, "OPENAI_API_KEY": KEY, "ANALYST_API_TOKEN": TOKEN}
    settings["ANALYST_CHROMIUM"] = "none"
    scripted.respond = gate = Gate(PLAN)
    client = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False)

    with ServerProcess(tmp_path, **settings) as killed:
        lost = client.post(f"{killed.url}/runs", files=form(KEYED, FILES)).json()["url"]
        children = psutil.Process(killed.process.pid).children(recursive=True)
        killed.process.kill()
    wait_for(lambda: all(map(is_gone, children)))

    with closing(client), ServerProcess(tmp_path, **settings) as server, ThreadPoolExecutor() as threads:
        assert client.get(server.url + lost).json()["status"] == "interrupted"
        scripted.script(FAULTS["bad_key"])
        refused = client.post(f"{server.url}/api/?explain=true", files=form(KEYED))
        assert "Not accepted" in refused.text and KEY not in refused.text

        background = client.post(f"{server.url}/runs?fresh=true", files=form(KEYED, FILES)).json()["id"]
        waiting = threads.submit(client.post, f"{server.url}/api/?fresh=true", files=form(KEYED, FILES))
        wait_for(lambda: scripted.open_requests == 2)
        children = psutil.Process(server.process.pid).children(recursive=True)
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: not is_listening(server.url))
        gate.open()
        assert waiting.result().json() == RIGHT
        assert server.process.wait(60) == 0

    assert json.loads((tmp_path / "home/runs" / background / "record.json").read_text())["answer"] == RIGHT
    assert all(map(is_gone, children)) and not list(server.temporary.iterdir())
    assert len(server.log) == len(server.log_text.splitlines())
    assert [line["message"] for line in server.log if line.get("run") == background] == ["request", "run ended"]
    assert not any(text in server.log_text for text in (KEY, TOKEN, "total fare", "trips"))


@pytest.mark.slow
async def test_a_killed_worker_server_and_browser_are_replaced(make_services):
    need_chromium()
    chart = {"kind": "bar", "x": "city", "y": "fare"}
    plan = plan_of(step("c", "SELECT 'York' AS city, 1 AS fare", "chart", chart=chart), outputs={"c": "png_base64"})
    services = make_services(chromium=None)

    async def engine():
        record = (await service.ask("Draw it.", plan=plan, explain=True)).json()
        assert record["answer"]["c"].startswith("iVBOR"), record["evidence"]
        return record["steps"][0]["engine"]

    async with serving(services) as service:
        browser = services.charts.browser
        browser.start()
        await until(lambda: browser.pid)
        first, by_browser = browser.pid, await engine()
        for pid in (first, services.workers._servers["data"]._process.pid):
            os.kill(pid, signal.SIGKILL)
        await engine()
        await until(lambda: browser.pid not in (None, first))
        assert await engine() == by_browser != "matplotlib"


def test_listening_publicly_without_a_token_is_warned_of(caplog):
    class Listener:
        def __init__(self, address):
            self.getsockname = lambda: (address, 8000)

    for address, has_token in [("127.0.0.1", False), ("0.0.0.0", True), ("0.0.0.0", False)]:
        _announce(Listener(address), has_token=has_token)
    [warning] = [entry.getMessage() for entry in caplog.records if entry.levelname == "WARNING"]
    assert "0.0.0.0" in warning and "ANALYST_API_TOKEN" in warning


def test_a_port_in_use_is_named():
    with _listen("127.0.0.1", 0) as taken, pytest.raises(BadRequest, match="the port is in use"):
        _listen("127.0.0.1", taken.getsockname()[1])


def test_a_logged_error_keeps_its_place_and_loses_what_it_quotes():
    quoted = "What is my salary?"
    try:
        float(quoted)
    except ValueError as error:
        entry = logging.makeLogRecord({"msg": f"sent {KEY}", "exc_info": (ValueError, error, None), "run": "abc"})
    line = json.loads(JsonFormatter(Settings(openai_api_key=KEY)).format(entry))
    assert (line["message"], line["run"]) == ("sent [secret]", "abc")
    assert "test_process.py" in line["error"] and line["error"].endswith("ValueError")
