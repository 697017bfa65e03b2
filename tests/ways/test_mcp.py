import asyncio
import base64
import json
import os
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from analyst.api.local.request import Request
from analyst.api.local.runs import Runs
from analyst.api.mcp import MOST_CHARACTERS, make_server
from tests.support.runs import plan_of, step


async def test_over_stdio_a_client_profiles_and_asks(here, program):
    server = StdioServerParameters(command=program[0], args=[*program[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {"profile", "sql", "ask"}
        profile = await client.call_tool("profile", {"sources": [str(here / "trips.csv")]})
        reply = await client.call_tool("ask", {"question": "What is the total fare?", "files": ["trips.csv"]})
    assert "fare DECIMAL" in profile.content[0].text
    summary = json.loads(reply.content[0].text)
    assert summary == reply.structured_content and (summary["answer"], summary["status"]) == (89.5, "complete")
    assert "total fare" in summary["evidence"][0]["reading"] and summary["evidence"][0]["sources"] == ["trips"]


async def test_a_chart_comes_as_an_image_beside_warnings_and_reasons(make_services, saved):
    chart = step("bars", "FROM trips", "chart", chart={"kind": "bar", "x": "day", "y": "fare"})
    steps = [chart, step("one", "SELECT 1"), step("bad", "SELECT tip FROM trips")]
    plan = saved(plan_of(*steps, outputs={"bars": "data_uri", "one": "number", "bad": "number"}))
    async with Client(make_server(Runs(make_services()))) as client:
        reply = await client.call_tool("ask", {"question": "Draw.", "files": ["trips.csv"], "plan": str(plan)})
        refused = await client.call_tool("ask", {"question": "Draw.", "files": ["absent.csv"]})
    summary, image = reply.structured_content, reply.content[1]
    assert summary["answer"] == {"bars": "(image 1)", "one": 1, "bad": None} and summary["status"] == "partial"
    assert "tip" in summary["reasons"]["bad"] and "reads no data" in summary["warnings"][0]
    assert image.mime_type == "image/png" and base64.b64decode(image.data).startswith(b"\x89PNG")
    assert refused.is_error and "absent.csv: No such file" in refused.content[0].text


async def test_a_query_is_capped_followed_up_and_never_writes(here, make_services):
    progress = []

    async def heard(number, total, message):
        progress.append((number, message))

    many = {"query": "SELECT city, range AS n FROM trips, range($many) ORDER BY n, 1", "parameters": {"many": 2000}}
    async with Client(make_server(Runs(make_services()))) as client:
        reply = await client.call_tool("sql", many | {"files": ["trips.csv"]}, progress_callback=heard)
        after = {"after": reply.structured_content["run"]}
        plan = plan_of(step("n", "SELECT count(*) FROM trips WHERE city = $city"), parameters={"city": "Hull"})
        inline = await client.call_tool("ask", after | {"question": "?", "plan": plan, "parameters": {"city": "York"}})
        refused = await client.call_tool("sql", after | {"query": "COPY trips TO 'copy.csv'"})
    rows, whole = reply.structured_content["answer"], json.loads(Path(reply.structured_content["whole"]).read_text())
    assert len(reply.content[0].text) <= MOST_CHARACTERS and rows[-1] == f"… {10_001 - len(rows)} more"
    assert len(whole["answer"]) == 10_000 and whole["answer"][:100] == rows[:100]
    assert progress[-1][0] == len(progress) and "read trips (5 rows)" in [message for _, message in progress]
    assert inline.structured_content["answer"] == {"n": 2} and not (reply.is_error or inline.is_error)
    assert refused.is_error and not list(here.rglob("copy.csv"))


async def test_waiting_for_a_turn_ends_at_the_deadline(here, make_services):
    runs = Runs(make_services())
    runs._turns = asyncio.Semaphore(0)
    summary = (await runs.answer(Request("What is the total fare?", time.monotonic(), deadline=0.2))).summary()
    assert summary["status"] == "failed" and "deadline of 0.2 s" in str(summary["reasons"])
