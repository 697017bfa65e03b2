import asyncio
import base64
import json
import os
import time

from mcp import Client, StdioServerParameters

from analyst.api.local.report import answer_request
from analyst.api.local.request import Request
from analyst.api.mcp import make_server
from tests.support.runs import plan_of, step


async def test_over_stdio_a_client_profiles_and_asks(here, program):
    server = StdioServerParameters(command=program[0], args=[*program[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {"profile", "ask"}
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
    async with Client(make_server(make_services())) as client:
        reply = await client.call_tool("ask", {"question": "Draw.", "files": ["trips.csv"], "plan": str(plan)})
        refused = await client.call_tool("ask", {"question": "Draw.", "files": ["absent.csv"]})
    summary, image = reply.structured_content, reply.content[1]
    assert summary["answer"] == {"bars": "(image 1)", "one": 1, "bad": None} and summary["status"] == "partial"
    assert "tip" in summary["reasons"]["bad"] and "reads no data" in summary["warnings"][0]
    assert image.mime_type == "image/png" and base64.b64decode(image.data).startswith(b"\x89PNG")
    assert refused.is_error and "absent.csv: No such file" in refused.content[0].text


async def test_waiting_for_a_turn_ends_at_the_deadline(make_services):
    request = Request("What is the total fare?", time.monotonic(), deadline=0.2)
    summary = (await answer_request(make_services(), request, asyncio.Semaphore(0))).summary()
    assert summary.status == "failed" and "deadline of 0.2 s" in str(summary.reasons)
