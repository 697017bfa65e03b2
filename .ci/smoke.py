"""One use of each library's real path, for .ci/wheel. Its argument is the URL of a running `analyst serve`."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
from mcp import Client, StdioServerParameters

import analyst
from tests.support.model_server import ScriptedModel

COMMAND = str(Path(sys.executable).with_name("analyst"))
TOTAL = "What is the total kilos?"


def check_http(url):
    """A background run, its events, its chart from Chromium, and its reports, two of which are then read back."""
    question = f"Respond with a JSON array.\n1. {TOTAL}\n2. Plot total kilos by crop as a bar chart."
    files = {"questions.txt": question.encode(), "harvest.csv": ("harvest.csv", Path("harvest.csv").read_bytes())}
    with httpx.Client(base_url=url, timeout=180, trust_env=False) as http:
        assert "<title>" in http.get("/").text
        for path in ("/static/js/main.js", "/static/samples.json", "/openapi.json", "/metrics"):
            http.get(path).raise_for_status()
        assert http.post("/api/", files=files).json()[0] == 7
        run = "/runs/" + http.post("/runs", files=files).json()["id"]
        assert "data:" in http.get(f"{run}/events").text
        while (record := http.get(run).json())["status"] in ("queued", "running"):
            time.sleep(0.1)
        assert record["status"] == "complete" and not record["warnings"], record["warnings"]
        for format in ("html", "pdf", "xlsx", "ipynb"):
            Path(f"report.{format}").write_bytes(http.get(f"{run}/export/{format}").raise_for_status().content)
    profile = subprocess.check_output([COMMAND, "profile", "report.pdf", "report.xlsx"], text=True)
    assert "report.pdf" in profile and "leek" in profile, profile


async def check_mcp():
    async with Client(StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ))) as client:
        reply = await client.call_tool("ask", {"question": TOTAL, "files": ["harvest.csv"]})
    assert reply.structured_content["answer"] == 7, reply


def check_model():
    """The model's client, and a Python program in the sandbox."""
    program = (
        "import networkx, scipy.stats, sklearn.cluster, statsmodels.api\nresult = int(table('harvest').kilos.prod())"
    )
    steps = [{"id": "product", "reading": "The product", "specialist": "stats", "program": program}]
    with ScriptedModel() as model:
        model.script(
            {"steps": steps, "shape": "value", "outputs": [{"name": "a", "type": "number", "step": "product"}]}
        )
        os.environ.update(OPENAI_BASE_URL=model.url, ANALYST_MODEL="scripted")
        result = analyst.ask("Multiply the weights together.", "harvest.csv", deadline=120)
    assert result.answer == 12, result.reasons


def check_documents():
    Path("rules.md").write_text("# Rules\n\nThe shed key hangs behind the door. Hoses are shared.")
    assert "behind the door" in subprocess.check_output(
        [COMMAND, "ask", "Where is the shed key?", "rules.md"], text=True
    )


check_http(sys.argv[1])
check_documents()
asyncio.run(check_mcp())
check_model()
