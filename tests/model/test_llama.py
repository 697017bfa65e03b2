"""Against a real llama.cpp server, which `.ci/llama` installs. The model is tiny: this shows the wire, not accuracy."""

import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel, Field

from analyst.agent.model import ModelError, NoVision, limits
from analyst.tools.catalog import Picture
from tests.support.needs import need

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / ".tools/llama"


class Verdict(BaseModel):
    sure: bool


class Part(BaseModel):
    specialist: Literal["sql", "chart"] = Field(description="Words that a model would have to read. " * 20)
    last: bool | None


class Draft(BaseModel):
    first: Part
    second: Part | None


@pytest.fixture(scope="module")
def url():
    need((FOLDER / "model.gguf").exists(), "llama.cpp and its model are not installed; run .ci/llama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 1024 --parallel 1 --threads 1 --offline".split()
    command = [FOLDER / "bin/llama-server", "--model", FOLDER / "model.gguf", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


@pytest.fixture
async def model(start, url):
    return await start(seconds=150, openai_base_url=url, reasoning_effort="low")


async def ask(model, schema, user="Is the sea wet?", **options):
    return await model.ask("Reply in JSON.", user, schema, purpose="plan", **options)


async def test_a_schema_is_enforced_but_never_shown(model, calls):
    assert isinstance(await ask(model, Verdict), Verdict)
    assert (await ask(model, Draft)).first.specialist in ("sql", "chart")
    assert [call.error for call in calls] == [None, None]
    assert calls[0].prompt_tokens == calls[1].prompt_tokens < 50


async def test_the_limit_cuts_a_reply_off_and_then_grows(model, calls, monkeypatch):
    monkeypatch.setitem(limits._BY_PURPOSE, "plan", 3)
    await ask(model, Draft)
    assert calls[0].completion_tokens == 3 and "cut off" in calls[0].error
    assert [call.error for call in calls[1:]] == [None]


async def test_a_prompt_past_the_context_is_explained(model, calls):
    with pytest.raises(ModelError, match="cannot take a prompt this long"):
        await ask(model, Verdict, "one more word " * 1000)
    assert len(calls) == 1 and not model.down


async def test_a_model_without_eyes_is_explained(model, calls, tmp_path):
    (tmp_path / "a.png").write_bytes(b"pixels")
    picture = Picture(source="a.png", path=tmp_path / "a.png", mime="image/png", digest="0")
    with pytest.raises(NoVision):
        await ask(model, Verdict, pictures=[picture])
    assert len(calls) == 1
