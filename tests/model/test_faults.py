"""Every provider fault, through the real client."""

import asyncio
import socket
import time

import pytest
from pydantic import BaseModel, Field

from analyst.agent.deadline import Deadline
from analyst.agent.model import ModelError, NoVision
from analyst.tools.catalog import Picture
from tests.support.model_server import FAULTS, PASSING, SURVIVABLE, dressed, error, refusing, slow, status


class Answer(BaseModel):
    total: int = Field(ge=0)
    note: str = ""


GOOD = {"total": 3}
LONG = "one more word " * 2000


async def ask(model, user="Add 1 and 2.", **options):
    return (await model.ask("You add.", user, Answer, purpose="plan", **options)).total


async def hung_up(server):
    async with asyncio.timeout(10):
        while server.open_requests:
            await asyncio.sleep(0.01)
    return True


@pytest.fixture
def picture(tmp_path):
    (tmp_path / "a.png").write_bytes(b"pixels")
    return Picture(source="a.png", path=tmp_path / "a.png", mime="image/png", digest="0")


async def test_a_reply_is_typed_and_recorded(server, start, calls):
    server.script(GOOD)
    assert await ask(await start()) == 3
    [request], [call] = server.requests, calls
    assert (request.system, request.user, request.format) == ("You add.", "Add 1 and 2.", "json_schema")
    assert (call.purpose, call.model, call.error) == ("plan", "first", None)
    assert call.prompt_tokens > 0 and call.completion_tokens > 0


@pytest.mark.parametrize("name", SURVIVABLE)
async def test_a_quirk_costs_the_next_process_nothing(server, connect, calls, name):
    server.fault, server.respond = FAULTS[name], lambda _: GOOD
    assert await ask((await connect()).for_run(Deadline(60), [])) == 3
    assert await ask((await connect()).for_run(Deadline(60), calls)) == 3
    assert [call.error for call in calls] == [None]
    assert calls[0].prompt_tokens > 0


@pytest.mark.parametrize("name", PASSING)
async def test_a_passing_fault_is_retried(server, start, calls, name):
    server.script(FAULTS[name])
    server.respond = lambda _: GOOD
    stalls = name in ("silence", "trickle")
    assert await ask(await start(call_timeout=0.7 if stalls else 60)) == 3
    assert stalls or len(calls) == len(server.requests) == 2
    assert calls[0].error
    assert await hung_up(server)


@pytest.mark.parametrize(
    ("name", "requests", "down", "words"),
    [
        ("reset", 3, True, "is failing"),
        ("server_error", 3, True, "HTTP 500: Something went wrong"),
        ("array_error", 3, True, "HTTP 503: The model is overloaded"),
        ("error_in_200", 3, True, "The upstream provider failed"),
        ("rate_limit", 4, True, "rate limited"),
        ("rate_limit_for_an_hour", 1, True, "rate limited"),
        ("quota", 1, True, "Add credit"),
        ("proxy_budget", 1, True, "no quota left"),
        ("usage_limit", 1, True, "no quota left"),
        ("filtered_without_message", 1, False, "declined to answer .content_filter: PROHIBITED_CONTENT"),
        ("payment", 1, True, "no quota left"),
        ("bad_key", 1, True, "OPENAI_API_KEY"),
        ("unknown_model", 1, True, "ANALYST_MODEL"),
        ("unpriced_model", 1, True, "ANALYST_MODEL"),
        ("context_too_long", 1, False, "ANALYST_PROFILE_TOKENS"),
        ("truncated_prompt", 1, False, "1,024 of about 6,"),
        ("refusal", 1, False, "I cannot help"),
        ("content_filter", 1, False, "declined"),
        ("cut_off", 2, False, "cut off"),
        ("cut_off_unmarked", 2, False, "unfinished"),
        ("not_json", 2, False, "no JSON object"),
    ],
)
async def test_a_lasting_fault_is_explained(server, start, calls, name, requests, down, words):
    server.fault, server.respond = FAULTS[name], lambda _: GOOD
    model = await start()
    with pytest.raises(ModelError, match=words):
        await ask(model, LONG)
    assert bool(model.down) == down
    if down:
        with pytest.raises(ModelError, match=words):
            await ask(model)
    assert len(server.requests) == len(calls) == requests
    assert all(call.error for call in calls)


async def test_a_closed_port_is_given_up_on(start, calls):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = await start(openai_base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="could not be reached"):
            await ask(model)
    assert model.down and len(calls) == 2


@pytest.mark.parametrize("name", ["silence", "trickle"])
async def test_a_stall_is_retried_early_and_ends_with_the_deadline(server, start, calls, name):
    server.fault = FAULTS[name]
    model = await start(seconds=1)
    began = time.monotonic()
    with pytest.raises(ModelError, match="did not reply in time"):
        await ask(model)
    assert time.monotonic() - began < 3
    assert len(calls) == 2
    assert await hung_up(server)


async def test_a_slow_call_can_still_win(server, start, calls):
    server.script(slow(1).over({"total": 1}))
    server.respond = lambda _: FAULTS["server_error"]
    assert await ask(await start(call_timeout=0.7)) == 1
    assert calls[0].error is None and "HTTP 500" in calls[1].error


async def test_nothing_is_sent_after_the_deadline(server, start):
    with pytest.raises(ModelError, match="in time"):
        await ask(await start(seconds=0))
    assert not server.requests


async def test_cancelling_closes_the_connection(server, start, calls):
    server.fault = FAULTS["silence"]
    asking = asyncio.create_task(ask(await start()))
    while not server.open_requests:
        await asyncio.sleep(0.01)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert await hung_up(server)
    assert "abandoned" in calls[0].error


async def test_retry_after_is_honoured(server, start):
    server.script(FAULTS["rate_limit_retry_after"], GOOD)
    model = await start()
    began = time.monotonic()
    assert await ask(model) == 3
    assert time.monotonic() - began >= 0.2


async def test_formats_step_down_together_when_calls_run_at_once(server, start):
    server.fault, server.respond = FAULTS["no_json_schema"], lambda _: GOOD
    model = await start()
    assert await asyncio.gather(ask(model), ask(model), ask(model)) == [3, 3, 3]
    assert {request.format for request in server.requests} == {"json_schema", "json_object"}


async def test_a_misleading_error_teaches_nothing(server, start):
    server.fault = status(400, error("Bad request: temperature, response_format"))
    model = await start()
    with pytest.raises(ModelError, match="rejected"):
        await ask(model)
    server.reset()
    server.script(GOOD)
    await ask(model)
    assert server.requests[0].format == "json_schema"


async def test_a_reply_limit_that_overflows_the_context_is_dropped(server, start):
    message = "The maximum context length is 8192 tokens (20 in the messages, 16000 in the completion)."
    server.script(GOOD).fault = refusing(lambda request: request.limit, message)
    assert await ask(await start()) == 3


async def test_an_invalid_reply_is_shown_its_fault(server, start, calls):
    server.script({"total": -1}, GOOD)
    assert await ask(await start()) == 3
    again = server.requests[1]
    assert '{"total": -1}' in again.text and "total: Input should be greater" in again.user
    assert again.format == "json_schema"
    # Ollama drops the oldest of several user messages to fit its context, and the question with it.
    assert [message["role"] for message in again.body["messages"]] == ["system", "user"]
    assert again.user.startswith("Add 1 and 2.")
    assert "greater" in calls[0].error


@pytest.mark.parametrize(
    "usage",
    [{}, {"prompt_tokens": 10}, {"prompt_tokens": 2048, "prompt_tokens_details": {"cached_tokens": 4000}}],
)
async def test_a_low_count_is_not_always_a_cut_prompt(server, start, usage):
    server.script(dressed(usage=usage), GOOD)
    assert await ask(await start(), LONG) == 3


@pytest.mark.parametrize("name", ["server_error", "unknown_model", "rate_limit_for_an_hour", "silence"])
async def test_the_fallback_takes_over_for_the_rest_of_the_run(server, start, calls, name):
    server.respond = lambda request: FAULTS[name] if request.model == "first" else GOOD
    model = await start(fallback_model="second", call_timeout=0.4 if name == "silence" else 60)
    assert await ask(model) == 3
    assert model.fell_back and not model.down
    calls.clear()
    assert await ask(model) == 3
    assert {call.model for call in calls} == {"second"}


async def test_a_bad_key_is_not_tried_on_the_fallback(server, start):
    server.fault = FAULTS["bad_key"]
    with pytest.raises(ModelError):
        await ask(await start(fallback_model="second"))
    assert len(server.requests) == 1


async def test_repairs_use_the_repair_model_while_it_is_up(server, start, calls):
    server.script(GOOD, GOOD, FAULTS["unknown_model"], GOOD)
    model = await start(repair_model="strong")
    for repair in (False, True, True):
        await ask(model, repair=repair)
    assert [call.model for call in calls] == ["first", "strong", "strong", "first"]
    assert not model.fell_back


async def test_the_token_limit_bounds_a_run_even_without_usage(server, start):
    server.fault, server.respond = FAULTS["no_usage"], lambda _: GOOD
    model = await start(max_tokens=10_000)
    first, second = await asyncio.gather(ask(model, LONG), ask(model, LONG), return_exceptions=True)
    assert first == 3 and "ANALYST_MAX_TOKENS" in str(second)
    [request] = server.requests
    assert request.limit < 4000


async def test_pictures_are_sent_inline(server, start, picture):
    server.script(GOOD)
    await ask(await start(), pictures=[picture])
    assert server.requests[0].images == ["data:image/png;base64,cGl4ZWxz"]


async def test_a_blind_model_is_sent_pictures_once(server, start, picture):
    server.script(GOOD).fault = FAULTS["no_vision"]
    model = await start()
    for _ in range(2):
        with pytest.raises(NoVision, match="vision model"):
            await ask(model, pictures=[picture])
    assert await ask(model) == 3
    assert len(server.requests) == 2


async def test_one_bad_picture_does_not_make_a_model_blind(server, start, picture):
    server.script(status(400, error("You uploaded an unsupported image.")), GOOD)
    model = await start()
    with pytest.raises(ModelError, match="unsupported image"):
        await ask(model, pictures=[picture])
    assert await ask(model, pictures=[picture]) == 3


@pytest.mark.parametrize("setting", ["vision", "send_values"])
async def test_settings_withhold_pictures(server, start, picture, setting):
    with pytest.raises(NoVision, match=setting.upper()):
        await ask(await start(**{setting: False}), pictures=[picture])
    assert not server.requests
