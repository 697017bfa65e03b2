"""Where requests go, what they sign in with, and where the keys never go."""

import base64
import logging
import subprocess
import sys
import traceback

import pytest
from pydantic import BaseModel

from analyst.agent.model import ModelError
from tests.support.model_server import FAULTS, ScriptedModel, error, instead, status

KEY = "made-up-key-0123456789abcdef"


class Answer(BaseModel):
    text: str


async def ask(model):
    return (await model.ask("Greet.", "Hello.", Answer, purpose="plan")).text


@pytest.fixture(autouse=True)
def _greets(server):
    server.respond = lambda _: {"text": "hi"}


async def test_the_key_is_a_bearer_token(server, start):
    await ask(await start(openai_api_key=f" {KEY}\n", openai_base_url=f"{server.url}/chat/completions/"))
    [request] = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


@pytest.mark.parametrize(
    ("suffix", "version", "path"),
    [
        ("/", None, "/openai/v1/chat/completions"),
        ("/openai/v1/", None, "/openai/v1/chat/completions"),
        ("", "2025-04-01", "/openai/deployments/first/chat/completions?api-version=2025-04-01"),
    ],
)
async def test_azure(server, start, suffix, version, path):
    resource = server.url.removesuffix("/v1") + suffix
    model = await start(azure_endpoint=resource, azure_api_key=KEY, azure_api_version=version, openai_api_key="other")
    assert await ask(model) == "hi"
    [request] = server.requests
    assert (request.path, request.model, request.headers["api-key"]) == (path, "first", KEY)
    assert "other" not in str(request.headers)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"openai_base_url": "localhost:1/v1"}, "not an http"),
        ({"openai_base_url": "http://[::1/v1"}, "not an http"),
        ({"openai_base_url": None}, "none is set"),
        ({"openai_api_key": "two\nlines"}, "line break"),
    ],
)
async def test_a_bad_setting_is_named_and_nothing_is_sent(start, calls, settings, words):
    model = await start(**settings)
    with pytest.raises(ModelError, match=words):
        await ask(model)
    assert model.down and not calls


@pytest.mark.parametrize("place", ["key", "azure", "login", "query"])
async def test_an_echoed_secret_goes_no_further(server, start, calls, caplog, place):
    settings = {
        "key": {"openai_api_key": KEY},
        "azure": {"azure_endpoint": server.url, "azure_api_key": KEY},
        "login": {"openai_base_url": server.url.replace("//", f"//me:{KEY}@")},
        "query": {"openai_base_url": f"{server.url}?key={KEY}"},
    }[place]
    server.fault = FAULTS["bad_key"]
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ModelError, match="hidden") as caught:
        await ask(await start(**settings))
    shown = "".join([*traceback.format_exception(caught.value), caplog.text, repr(calls)])
    forms = (KEY, base64.b64encode(f"me:{KEY}".encode()).decode())
    assert any(form in str(server.requests[0]) for form in forms)
    assert not any(form in shown for form in forms)


@pytest.mark.parametrize(
    "fault",
    [
        status(200, error(f"Bad {KEY}", 401)),
        status(200, f"<p>{'.' * 182} {KEY}</p>"),  # langchain quotes the first 200 characters
        status(401, error("Wrong key: made-up-key********cdef")),
        instead(None, refusal=f"Not with {KEY}"),
    ],
)
async def test_nor_does_part_of_one(server, start, calls, fault):
    server.fault = fault
    with pytest.raises(ModelError) as caught:
        await ask(await start(openai_api_key=KEY))
    assert "made-up" not in f"{caught.value} {calls}"


async def test_a_stand_in_key_does_not_spoil_a_reply(server, start):
    server.script({"text": "SELECT ollama FROM t"})
    assert await ask(await start(openai_api_key="ollama")) == "SELECT ollama FROM t"


async def test_a_local_prompt_goes_to_no_proxy_and_follows_no_redirect(server, start, monkeypatch):
    with ScriptedModel() as other:
        for name in ("http_proxy", "OPENAI_PROXY", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        server.script(status(307, {}, {"Location": f"{other.url}/chat/completions"}))
        with pytest.raises(ModelError, match="HTTP 307"):
            await ask(await start())
    assert len(server.requests) == 1 and not other.requests


def test_without_a_model_nothing_heavy_is_loaded():
    program = (
        "import asyncio, os, sys; from analyst.agent.model import Provider;"
        "from analyst.agent.settings import Settings;"
        "asyncio.run(Provider(Settings()).warm());"
        "print([m for m in ('openai', 'langchain_openai', 'tiktoken') if m in sys.modules],"
        " [name for name in os.environ if name.startswith('LANG') and '_' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], env={}, text=True) == "[] []\n"
