"""The tokens that are reserved for a reply, and the reasoning effort."""

import pytest
from pydantic import BaseModel

from analyst.agent.model import ModelError
from analyst.agent.model.address import read_address
from analyst.agent.settings import Settings
from tests.support.model_server import FAULTS, error, instead, refusing, status


class Answer(BaseModel):
    total: int


async def ask(model, purpose="plan"):
    return (await model.ask("You add.", "Add 1 and 2.", Answer, purpose=purpose)).total


def limits(server):
    return [request.limit for request in server.requests]


@pytest.fixture(autouse=True)
def _adds(server):
    server.respond = lambda _: {"total": 3}


async def test_the_limit_follows_the_purpose_under_the_name_that_ollama_reads(server, start):
    model = await start()
    for purpose in ("plan", "review", "write", "prose"):
        await ask(model, purpose)
    assert [request.body["max_tokens"] for request in server.requests] == [4000, 4000, 2000, 2000]


@pytest.mark.parametrize("settings", [{}, {"azure_endpoint": "https://a.example", "azure_api_key": "k"}])
def test_openai_and_azure_get_the_newer_name(settings):
    assert read_address(Settings(openai_api_key="k", **settings)).limit_names[0] == "max_completion_tokens"


async def test_a_cut_off_reply_gets_more_room_and_may_still_be_corrected(server, start):
    server.script(FAULTS["cut_off"], {"total": "three"})
    model = await start()
    assert [await ask(model), await ask(model)] == [3, 3]
    assert limits(server) == [4000, 16_000, 16_000, 4000]
    assert server.requests[1].text == server.requests[0].text


@pytest.mark.parametrize(
    "thought", [instead("", finish="length"), status(200, {"choices": [{"finish_reason": "length"}]})]
)
async def test_a_model_that_thinks_at_length_starts_with_more_next_time(server, start, thought):
    server.script(thought)
    for _ in range(2):
        await ask(await start(), "write")
    assert limits(server) == [2000, 16_000, 8000]


def balance(tokens):
    message = f"This request needs more credits, or fewer max_tokens. You can only afford {tokens}."
    return refusing(lambda request: request.limit > tokens, message, 402)


async def test_a_low_balance_lowers_the_limit_and_a_cut_off_does_not_raise_it_again(server, start):
    server.script(FAULTS["cut_off"]).fault = balance(3000)
    assert await ask(await start()) == 3
    assert limits(server) == [4000, 2850, 2850] and "be briefer" in server.requests[-1].user


async def test_a_balance_too_low_for_any_reply_is_a_spent_quota(server, start):
    server.fault = balance(40)
    with pytest.raises(ModelError, match="no quota left"):
        await ask(await start())
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        status(429, error("You have exceeded token rate limit of your pricing tier."), {"Retry-After": "60"}),
        status(413, error("Request too large on tokens per minute (TPM): Limit 1500, Requested 4020")),
    ],
)
async def test_a_small_quota_for_the_minute_lowers_the_limit_without_a_wait(server, start, refusal):
    server.respond = lambda request: refusal if request.limit > 1500 else {"total": 3}
    assert await ask(await start()) == 3
    assert limits(server) == [4000, 2000, 1000]


async def test_the_reasoning_effort_is_sent_until_it_is_refused_and_another_is_tried_afresh(server, start):
    server.fault = refusing(lambda r: r.body.get("reasoning_effort") == "minimal", "Bad value for reasoning_effort")
    for effort in (None, "minimal", "minimal", "high"):
        await ask(await start(reasoning_effort=effort))
    assert [request.body.get("reasoning_effort") for request in server.requests] == [
        None,
        "minimal",
        None,
        None,
        "high",
    ]
    assert limits(server)[-1] == 16_000
