"""An OpenAI-compatible server on loopback whose replies, and faults, are scripted.

    with ScriptedModel() as model:                        # Settings(openai_base_url=model.url)
        model.script({"total": 1}, "any text")            # replies, in turn
        model.script(FAULTS["reset"], {"total": 1})       # a fault for one request, then a reply
        model.respond = lambda request: {"total": 1}      # once the script is used up; may return a fault too
        model.fault = FAULTS["silence"]                   # a fault for every request
        model.requests[0].user                            # what was sent

A fault that needs a reply (to fence it, to cut it, or to let a request through) takes the next one of the script, or
of `respond`, or the one given as `FAULTS["fenced"].over(reply)`. `SURVIVABLE` names the faults that still end in an
answer when every request meets them, and `PASSING` those that do when only the first one does.
"""

import json
import re
import select
import socket
import struct
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def system(self):
        return self._text("system")

    @property
    def user(self):
        return self._text("user")

    @property
    def text(self):
        return self._text("system", "user", "assistant")

    @property
    def images(self):
        return [part["image_url"]["url"] for part in self._parts("user") if part["type"] == "image_url"]

    @property
    def format(self):
        return self.body.get("response_format", {}).get("type", "text")

    @property
    def limit(self):
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens")

    @property
    def unnamed_fields(self):
        """The fields and choices that the prompt never names. llama.cpp enforces a schema without showing it."""
        return sorted(name for name in _field_names(self.schema) if not re.search(rf"\b{name}\b", self.text))

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    def _text(self, *roles):
        return "\n".join(part["text"] for part in self._parts(*roles) if part["type"] == "text")

    def _parts(self, *roles):
        for message in self.body["messages"]:
            if message["role"] in roles:
                content = message["content"]
                yield from content if isinstance(content, list) else [{"type": "text", "text": content}]


def _field_names(node):
    if isinstance(node, list):
        return set().union(*map(_field_names, node))
    if not isinstance(node, dict):
        return set()
    return {*node.get("required", ()), *node.get("enum", ()), *_field_names([*node.values()])}


@dataclass(frozen=True)
class Fault:
    act: Callable
    """Takes the `Exchange`."""
    reply: object = None

    def over(self, reply):
        return replace(self, reply=reply)


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self.respond = None
        self.fault = None
        self.open_requests = 0
        self.stopped = threading.Event()
        self.lock = threading.Lock()
        self._script = deque()
        self._server = _Server(("127.0.0.1", 0), Exchange)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        """Queue replies: a dict, list or pydantic object (sent as JSON), a text, or a `Fault`."""
        self._script.extend(replies)
        return self

    def reset(self):
        self._script.clear()
        self.requests.clear()
        self.respond = self.fault = None

    def next_reply(self, request):
        with suppress(IndexError):
            return self._script.popleft()
        return self.respond(request) if self.respond else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it well or badly."""

    def do_POST(self):
        self.model, self.given = self.server.model, None
        size = int(self.headers["Content-Length"])
        with suppress(ConnectionError):
            data = self.rfile.read(size)
            if len(data) < size:
                return
            self.asked = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(data))
            with self.model.lock:
                self.model.requests.append(self.asked)
                self.model.open_requests += 1
            try:
                self._answer()
            finally:
                with self.model.lock:
                    self.model.open_requests -= 1

    def _answer(self):
        if not self.path.partition("?")[0].endswith("/chat/completions"):
            self.send(404, error("Unknown path."))
        elif self.asked.schema and (faults := strict_faults(self.asked.schema)):
            self.send(400, error(f"Invalid schema: {'; '.join(faults)}"))
        elif self.asked.format == "json_object" and "json" not in self.asked.text.lower():
            self.send(400, error("The messages must contain the word 'json'."))
        else:
            self.given = self.model.fault
            self.proceed()

    def proceed(self, dress=lambda text: text, **changes):
        """Answer with the next reply, its text passed through `dress`."""
        reply, self.given = self.given, None
        if reply is None:
            reply = self.model.next_reply(self.asked)
        if reply is None:
            self.send(400, error("The test scripted no reply for this request."))
        elif isinstance(reply, Fault):
            self.given = reply.reply
            reply.act(self)
        else:
            reply = reply.model_dump(mode="json") if hasattr(reply, "model_dump") else reply
            body = self.completion(dress(reply if isinstance(reply, str) else json.dumps(reply)), **changes)
            self.send(200, body)

    def completion(self, text, finish="stop", refusal=None, usage=None):
        sent = len(self.asked.text) + len(json.dumps(self.asked.schema or "", separators=(",", ":")))
        if usage is None:
            usage = {"prompt_tokens": sent // 4, "completion_tokens": len(text or "") // 4}
        message = {"role": "assistant", "content": text, "refusal": refusal}
        choice = {"index": 0, "finish_reason": finish, "message": message}
        body = {"id": "scripted", "object": "chat.completion", "model": self.asked.model, "choices": [choice]}
        return body | ({"usage": usage} if usage else {})

    def send(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.begin(status, len(data), {"Content-Type": "text/html"} if isinstance(body, str) else headers)
        self.wfile.write(data)

    def begin(self, status, length, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": length, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def wait(self, seconds):
        """False as soon as the client hangs up or the server stops."""
        end = monotonic() + seconds
        while (left := end - monotonic()) > 0:
            if self.model.stopped.is_set() or select.select([self.connection], [], [], min(left, 0.05))[0]:
                return False
        return True

    def log_message(self, *_):
        pass


def strict_faults(schema, at="#"):
    """Why OpenAI's strict mode would refuse a schema."""
    faults = [f"{at} uses {word}" for word in ("oneOf", "allOf", "not", "if", "default") if word in schema]
    fields = schema.get("properties", {})
    if at == "#" and schema.get("type") != "object":
        faults.append("the root is not an object")
    if not schema.keys() & {"type", "anyOf", "$ref", "enum"}:
        faults.append(f"{at} has no type")
    if "$ref" in schema and len(schema) > 1:
        faults.append(f"{at} has keywords beside $ref")
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        faults.append(f"{at} allows additional properties")
    if set(schema.get("required", [])) != set(fields):
        faults.append(f"{at} does not require every property")
    inner = [*fields.items(), *schema.get("$defs", {}).items(), *enumerate(schema.get("anyOf", []))]
    inner += [("items", schema["items"])] if "items" in schema else []
    return faults + [fault for name, child in inner for fault in strict_faults(child, f"{at}/{name}")]


def error(message, code=None):
    return {"error": {"message": message, "code": code}}


def status(code, body, headers=None):
    """A text body is sent as HTML."""
    return Fault(lambda exchange: exchange.send(code, body, headers))


def refusing(offends, message, code=400):
    """Refuse the requests that `offends`, and answer the others."""
    return Fault(
        lambda exchange: exchange.send(code, error(message)) if offends(exchange.asked) else exchange.proceed()
    )


def dressed(dress=lambda text: text, **changes):
    return Fault(lambda exchange: exchange.proceed(dress, **changes))


def instead(text, **changes):
    """A 200 with this text, which uses up no reply."""
    return Fault(lambda exchange: exchange.send(200, exchange.completion(text, **changes)))


def slow(seconds):
    return Fault(lambda exchange: exchange.wait(seconds) and exchange.proceed())


def _trickle(exchange):
    exchange.begin(200, 1_000_000)
    while exchange.wait(0.05):
        exchange.wfile.write(b" ")


def _reset(exchange):
    exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    exchange.rfile.close()
    exchange.connection.close()


def _half_a_body(exchange):
    exchange.begin(200, 1000)
    exchange.wfile.write(b'{"choices": [')


def _echo_key(exchange):
    sent = [exchange.path, *(exchange.asked.headers.get(name, "") for name in ("authorization", "api-key"))]
    exchange.send(401, error(f"Not accepted: {' '.join(sent)}", "invalid_api_key"))


def _ignore_schema(exchange):
    if '"properties"' in exchange.asked.text:
        exchange.proceed()
    else:
        exchange.send(200, exchange.completion('Here it is: {"a_guessed_key": 1}'))


_UNFINISHED = '{"steps": [{"id": "a", "program": "SELECT count(*) FROM t WHERE n > 1'

_SURVIVABLE = {
    "no_temperature": refusing(lambda r: "temperature" in r.body, "Unsupported value: 'temperature' cannot be 0."),
    "old_limit_name": refusing(lambda r: "max_completion_tokens" in r.body, "Unknown field max_completion_tokens", 422),
    "new_limit_name": refusing(lambda r: "max_tokens" in r.body, "Use 'max_completion_tokens', not 'max_tokens'."),
    "no_limit": refusing(lambda r: r.limit, "max_tokens is too large"),
    "no_system_role": refusing(lambda r: r.system, "System role not supported"),
    "no_json_schema": refusing(lambda r: r.format == "json_schema", "response_format json_schema is unavailable"),
    "no_response_format": refusing(lambda r: r.format != "text", "Unrecognized argument: response_format"),
    "schema_ignored": Fault(_ignore_schema),
    "fenced": dressed(lambda text: f"```json\n{text}\n```"),
    "prose": dressed(lambda text: f"Certainly {{as asked}}:\n\n{text}\n\nThat's all."),
    "think_tags": dressed(lambda text: f'<think>Perhaps {{"a": or not.</think>\n{text}'),
    "no_usage": dressed(usage={}),
}
_PASSING = {
    "silence": slow(3600),
    "trickle": Fault(_trickle),
    "reset": Fault(_reset),
    "half_a_body": Fault(_half_a_body),
    "rate_limit": status(429, error("Too many requests.", "rate_limit_exceeded")),
    "rate_limit_retry_after": status(429, error("Too many requests."), {"Retry-After": "0.2"}),
    "server_error": status(500, error("Something went wrong.")),
    "bad_gateway": status(502, "<html><h1>Bad gateway</h1></html>"),
    "array_error": status(503, [error("The model is overloaded.", 503)]),
    "error_in_200": status(200, error("The upstream provider failed.", 502)),
    "error_mid_reply": instead(_UNFINISHED, finish="error"),
    "html_in_200": status(200, "<html>Sign in to this network</html>"),
    "no_choices": status(200, {"choices": []}),
    "empty": instead(None),
    "not_json": instead("I would start by looking at the data."),
    "cut_off": instead(_UNFINISHED, finish="length"),
    "cut_off_unmarked": instead(_UNFINISHED),
}
_FINAL = {
    "rate_limit_for_an_hour": status(429, error("Too many requests."), {"Retry-After": "3600"}),
    "quota": status(429, error("You have used your quota.", "insufficient_quota")),
    "proxy_budget": status(429, {"message": "Usage $0.11 / $0.1 in 7 days"}),
    "usage_limit": status(429, error("No.", "organization_usage_limit_exceeded")),
    "payment": status(402, error("Add credit.")),
    "bad_key": Fault(_echo_key),
    "unknown_model": status(404, error("No such model.", "model_not_found")),
    "unpriced_model": status(400, {"message": "Model pricing unknown"}),
    "context_too_long": status(400, error("The messages are too long.", "context_length_exceeded")),
    "refusal": instead(None, refusal="I cannot help with that."),
    "content_filter": instead(None, finish="content_filter"),
    "filtered_without_message": status(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
    # These two strike only a prompt of over 1,280 tokens, and a request with pictures.
    "truncated_prompt": dressed(usage={"prompt_tokens": 1024, "completion_tokens": 20}),
    "no_vision": refusing(lambda r: r.images, "This model does not support image input."),
}

FAULTS = _SURVIVABLE | _PASSING | _FINAL
SURVIVABLE, PASSING = tuple(_SURVIVABLE), tuple(_PASSING)
