"""One request to a chat completions endpoint, through langchain-openai. This module is slow to import."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import anyio
import openai
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from analyst.agent.model.address import Address
from analyst.agent.model.faults import Fault, Kind, read_fault
from analyst.agent.model.replies import Completion

# The first request would otherwise import these on the event loop.
anyio.get_available_backends()
import_module("langchain_core.tracers.context")

_SECONDS_TO_CONNECT = 3

# These log each request's URL, and at debug level its errors.
_LIBRARY_LOGS = ("httpx2", "openai._base_client")


class Endpoint:
    def __init__(self, address: Address, models: Iterable[str]) -> None:
        """Blocks, while it loads the certificates."""
        self._address = address
        # The caller bounds the whole request. A read time-out would not: a trickle resets it with every byte.
        self._timeout = openai.Timeout(None, connect=_SECONDS_TO_CONNECT)
        self._http = openai.DefaultAsyncHttpxClient(
            auth=address.login,
            follow_redirects=False,  # the prompt and the key go to the configured host alone
            trust_env=not address.is_local,  # nor does a local model's prompt go to HTTP_PROXY
            event_hooks={"response": [_require_message]},
        )
        self._chats = {model: self._chat(model) for model in models}
        for name in _LIBRARY_LOGS:
            logging.getLogger(name).addFilter(self._hide_in_log)

    async def send(self, model: str, messages: list[dict[str, Any]], parameters: dict[str, Any]) -> Completion:
        """Raises `Fault`. Cancelling closes the connection."""
        try:
            # As `extra_body`, parameters are sent as they are: langchain would rename or drop some by the model's
            # name, and would parse the reply itself. No callbacks, as they would be handed errors with keys in them.
            message = await self._chats[model].ainvoke(messages, {"callbacks": []}, extra_body=parameters)
            about, refusal = message.response_metadata, message.additional_kwargs.get("refusal")
            return self._read(message.text, about.get("finish_reason"), about.get("token_usage") or {}, refusal)
        except Exception as error:  # a body that is no chat completion raises almost anything
            if isinstance(cause := _first_cause(error), _NoMessage):
                return self._read("", *cause.args)
            fault = _as_fault(error)
        # Raised out here so that the library's error, which may quote the key, is not its context.
        raise Fault(fault.kind, self._address.hide(fault.detail), fault.retry_after)

    async def aclose(self) -> None:
        await self._http.aclose()
        for name in _LIBRARY_LOGS:
            logging.getLogger(name).removeFilter(self._hide_in_log)

    def _chat(self, model: str) -> ChatOpenAI | AzureChatOpenAI:
        address = self._address
        options: dict[str, Any] = {
            "model": model,
            "api_key": address.key or "none",  # the client insists on one, and a local server ignores it
            "default_query": address.query,
            "http_async_client": self._http,
            "openai_proxy": None,
            "timeout": self._timeout,
            "max_retries": 0,
            "use_responses_api": False,
            "disable_streaming": True,
        }
        if address.api_version:
            return AzureChatOpenAI(
                azure_endpoint=address.url, azure_deployment=model, api_version=address.api_version, **options
            )
        headers = {"api-key": address.key} if address.azure else None
        return ChatOpenAI(base_url=address.url, default_headers=headers, **options)

    def _read(self, text: str, finish: str | None, usage: dict[str, Any], refusal: str | None = None) -> Completion:
        if finish == "error":
            raise Fault(Kind.BROKEN, "the provider failed in the middle of its reply")
        refusal = refusal or (finish if finish and finish.startswith("content_filter") else "")
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("cache_read_input_tokens")
        return Completion(
            text=self._address.hide_in_reply(text),
            cut_off=finish in ("length", "max_tokens"),
            refusal=self._address.hide(refusal) or None,
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
            completion_tokens=int(usage.get("completion_tokens") or 0),
            cached_tokens=int(cached or 0),
        )

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        record.msg, record.args, record.exc_info = self._address.hide(record.getMessage()), None, None
        return True


class _NoMessage(Exception):
    """Holds the finish reason and the usage of a completion that has no message."""


async def _require_message(response: Any) -> None:
    """Gemini leaves the message out when it filters a prompt, and langchain would then fail without the reason."""
    await response.aread()
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = response.json()
        choice = body["choices"][0]
        if not choice.get("message") and choice["finish_reason"].startswith(("content_filter", "length")):
            raise _NoMessage(choice["finish_reason"], {**(body.get("usage") or {})})


def _first_cause(error: BaseException) -> BaseException:
    """What the OpenAI client wrapped."""
    while isinstance(error, openai.APIError) and error.__cause__:
        error = error.__cause__
    return error


def _as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, openai.APIStatusError):
        return read_fault(error.status_code, error.body, error.response.headers)
    if isinstance(error, openai.APIConnectionError):
        cause = _first_cause(error)
        name = type(cause).__name__
        kind = Kind.UNREACHABLE if name.startswith(("Connect", "Proxy")) else Kind.BROKEN
        return Fault(kind, f"{name}: {str(cause) or 'the connection failed'}")
    if type(error) is ValueError and error.args and not str(error).startswith("Unexpected response type"):
        # How langchain hands over an error inside a 200. Its other message quotes a cut body, so maybe half a key.
        return read_fault(200, error.args[0], {})
    return Fault(
        Kind.BROKEN, f"its reply is not a chat completion, so the address may be wrong: {type(error).__name__}"
    )
