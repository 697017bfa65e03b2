"""Reading a model's text as the object that was asked for. Nothing is guessed: a broken reply is asked for again."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

T = TypeVar("T", bound=BaseModel)
Unwrap = Callable[[dict[str, Any]], dict[str, Any]]
"""Takes the object that was asked for out of a larger one that a model may send in its place."""

_HAS_KEY = re.compile(r"""\{\s*["']""")
_DECODER = json.JSONDecoder(strict=False)  # models put raw line breaks in a program's string
_OPENING = re.compile(r"""\{\s*(["'}]|\w+\s*:)""")
_THOUGHT = re.compile(r"</?(?:think|thinking|thought|reasoning)>")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[}\]])', re.DOTALL)

# A provider that enforced the schema could not have let these through. Bounds and validators are not in the schema.
_OFF_SCHEMA = re.compile(r"missing|extra_forbidden|literal_error|enum|\w+_type")


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool = False
    refusal: str | None = None
    prompt_tokens: int = 0
    """0 where the provider does not say."""
    completion_tokens: int = 0
    cached_tokens: int = 0

    @property
    def mostly_thought(self) -> bool:
        """Whether a reasoning model spent most of its tokens before the answer began."""
        unfinished = self.text.lstrip().startswith("<think")
        return unfinished or not self.text.strip() or len(self.text) < self.completion_tokens

    def missed_part_of(self, sent: int) -> bool:
        """Whether the provider silently cut a prompt of about `sent` tokens.

        A low count alone proves little: some providers leave out what they had cached, and some proxies make the
        figure up. A cut prompt fills the context, whose size is a multiple of 1,024.

        >>> [Completion("", prompt_tokens=seen).missed_part_of(6000) for seen in (4096, 2500, 5500, 40, 0)]
        [True, True, False, False, False]
        """
        seen = self.prompt_tokens
        if self.cached_tokens or seen < 1008:
            return False
        fills_a_context = abs(seen - 1024 * round(seen / 1024)) <= 16
        return seen < 0.8 * sent if fills_a_context else 2000 < seen < 0.5 * sent


class BadReply(Exception):
    """The message tells the model what to put right. `off_schema` shows that no schema was enforced."""

    def __init__(self, message: str, *, off_schema: bool = True) -> None:
        super().__init__(message)
        self.off_schema = off_schema


def read_reply(reply: Completion, schema: type[T], *, exact_keys: bool = False, unwrap: Unwrap | None = None) -> T:
    """`exact_keys` refuses unknown keys. They show that the model never saw the schema, and is guessing at names."""
    if reply.cut_off:
        raise BadReply("it was cut off at the length limit, so be briefer", off_schema=False)
    if not reply.text.strip():
        raise BadReply("it was empty", off_schema=False)
    text = _without_thoughts(reply.text.strip())
    names = {field.alias or name for name, field in schema.model_fields.items()}
    if names == {"text"} and not _HAS_KEY.search(text):  # Asked for nothing but a text, it wrote just that.
        return _validate({"text": text.strip()}, schema, exact_keys)
    objects = [unwrap(fields) if unwrap else fields for fields in _objects(text)]
    fitting = [fields for fields in objects if names & fields.keys() or text == "{}"]
    if not fitting:
        raise BadReply(f"it held no JSON object with the keys {', '.join(sorted(names))}")
    if any(other != fitting[0] for other in fitting):
        raise BadReply("it held several JSON objects, not one")
    return _validate(fitting[0], schema, exact_keys)


def _without_thoughts(text: str) -> str:
    """Some chat templates write the opening tag themselves, so only the closing one arrives."""
    tag = None if text.startswith(("{", "```")) else _THOUGHT.search(text)
    if tag is None:
        return text
    _, closed, rest = text.partition(f"</{tag[0].strip('</>')}>")
    if not closed:
        raise BadReply("it ended before the answer began")
    return rest


def _objects(text: str) -> list[dict[str, Any]]:
    """The outermost objects. A broken one ends the search, since a whole object inside it is not the answer."""
    found = []
    while opening := _OPENING.search(text):
        text = _STRING_OR_TRAILING_COMMA.sub(lambda match: match[1] or "", text[opening.start() :])
        try:
            fields, end = _DECODER.raw_decode(text)
        except (ValueError, RecursionError) as error:
            raise BadReply(f"its JSON was broken or unfinished: {error}") from None
        found.append(fields)
        text = text[end:]
        if len(found) > 20:
            raise BadReply("it held several JSON objects, not one")
    return found


def _validate(fields: dict[str, Any], schema: type[T], exact_keys: bool) -> T:
    try:
        return schema.model_validate(fields, extra="forbid" if exact_keys else None)
    except ValidationError as error:
        faults = error.errors()
    # Models write null for "nothing to say". Without the key, the field's default applies.
    if [fault for fault in faults if fault["input"] is None and _drop_null(fields, fault["loc"])]:
        return _validate(fields, schema, exact_keys)
    raise BadReply(
        "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}" for fault in faults[:8]),
        off_schema=any(_OFF_SCHEMA.fullmatch(fault["type"]) for fault in faults),
    )


def _drop_null(node: Any, path: tuple[int | str, ...]) -> bool:
    with suppress(LookupError, TypeError):
        for part in path[:-1]:
            node = node[part]
        if isinstance(node, dict) and node[path[-1]] is None:
            del node[path[-1]]
            return True
    return False
