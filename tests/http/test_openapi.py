"""The OpenAPI document against the service, and the metrics."""

import asyncio
import os
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.service import FILES, KEYED, PLAN

EXAMPLES = os.environ.get("ANALYST_TEST_EXAMPLES", "8")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
async def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(serve, tmp_path):
    service = await serve(deadline=5)
    run_id = (await service.finished(await service.start(KEYED, FILES, PLAN)))["id"]
    # Left to itself, it would never guess a run's id.
    (tmp_path / "schemathesis.toml").write_text(
        f'[[operations]]\ninclude-method = ["GET", "POST"]\nparameters = {{ "path.run_id" = "{run_id}" }}\n'
    )
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"),
        *(f"{service.url}/openapi.json", "--checks", CHECKS, "--seed", "1", "--max-examples", EXAMPLES),
        *("--phases", "examples,fuzzing", "--generation-database", "none", "--suppress-health-check", "all"),
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report
    counted = await samples(service, "analyst_requests_total")
    assert not [labels for labels in counted if labels[1].startswith("5")]
    assert {("/api/", "200"), ("/runs", "202"), ("/runs/{run_id}/events", "200")} <= counted.keys()


async def samples(service, name):
    families = text_string_to_metric_families((await service.client.get("/metrics")).text)
    return {tuple(s.labels.values()): s.value for family in families for s in family.samples if s.name == name}


async def test_metrics_count_runs_steps_and_tokens(serve, scripted):
    scripted.script(PLAN)
    service = await serve(openai_base_url=scripted.url)
    first, _ = [(await service.ask(KEYED, FILES, explain=True)).json() for _ in range(2)]
    await service.client.get("/a-callers-own-words")
    assert await samples(service, "analyst_runs_total") == {("model", "complete"): 2}
    assert await samples(service, "analyst_repeats_total") == {("reused",): 1}
    assert await samples(service, "analyst_steps_total") == {("sql", "done"): 4}
    assert (await samples(service, "analyst_model_tokens_total"))["prompt",] == first["calls"][0]["prompt_tokens"]
    assert (await samples(service, "analyst_requests_total"))["other", "404"] == 1
