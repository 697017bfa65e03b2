"""What a model will not take, learned from its refusals, and the request that respects it."""

import json
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from analyst.agent.model.faults import Fault, Kind
from analyst.tools.tokens import count_tokens


class Quirk(Enum):
    """The names are stored, so they do not change."""

    NO_IMAGES = auto()
    NO_TEMPERATURE = auto()
    NO_REASONING_EFFORT = auto()
    OTHER_LIMIT_NAME = auto()
    NO_LIMIT = auto()
    NO_JSON_SCHEMA = auto()
    NO_JSON_OBJECT = auto()
    NO_SYSTEM_ROLE = auto()
    THINKS_AT_LENGTH = auto()


_LIMIT = r"max.?(new|output|completion)?.?tokens|in the (completion|output)"
_FORMAT = r"response.?format|json.?(schema|object|mode)|response.?schema|structured.output|grammar"

# The first match that the request did not yet respect is learned, so a repeated wording steps down a ladder.
_SIGNS = {
    Quirk.NO_IMAGES: (
        r"(not|n't|that) support\w* (\w+ )?(image|vision|multi.?modal)(?! (format|type))|not a (multi.?modal|vision)"
        r"|image(s|_url| inputs?)\W* (is|are) (not|only) supported|required for image input"
        r"|unknown variant .image_url|content.{0,3} must be a string"
    ),
    Quirk.NO_TEMPERATURE: r"temperature",
    Quirk.NO_REASONING_EFFORT: r"reasoning.?effort|support (thinking|reasoning)|think(ing)? (value|level)",
    Quirk.OTHER_LIMIT_NAME: _LIMIT,
    Quirk.NO_LIMIT: _LIMIT,
    Quirk.NO_JSON_SCHEMA: _FORMAT,
    Quirk.NO_JSON_OBJECT: _FORMAT,
    Quirk.NO_SYSTEM_ROLE: r"system.? (role|message)|role.{0,30}'system'|developer instruction",
}


def quirk_in(fault: Fault, respected: Set[Quirk], *, has_images: bool) -> Quirk | None:
    """The new quirk that explains a fault, if there is one."""
    # Local servers refuse with a 500, and routers with a 404.
    if fault.kind not in (Kind.REJECTED, Kind.TOO_LONG, Kind.BROKEN, Kind.UNKNOWN):
        return None
    for quirk, sign in _SIGNS.items():
        possible = quirk not in respected and (has_images or quirk is not Quirk.NO_IMAGES)
        if possible and re.search(sign, fault.detail, re.IGNORECASE):
            return quirk
    return None


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any]
    images: Sequence[str] = ()
    """Data URIs."""
    effort: str | None = None

    def messages(self, quirks: Set[Quirk]) -> list[dict[str, Any]]:
        """There is only ever one user message, since Ollama silently drops earlier ones to fit its context."""
        system, user = self._system(quirks), self.user
        opening: list[dict[str, Any]] = [{"role": "system", "content": system}]
        if Quirk.NO_SYSTEM_ROLE in quirks:
            opening, user = [], f"{system}\n\n{user}"
        images = [{"type": "image_url", "image_url": {"url": image}} for image in self.images]
        content = [{"type": "text", "text": user}, *images] if images else user
        return [*opening, {"role": "user", "content": content}]

    def parameters(self, quirks: Set[Quirk], limit: int, limit_names: tuple[str, str]) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if Quirk.NO_TEMPERATURE not in quirks:
            parameters["temperature"] = 0
        if self.effort and Quirk.NO_REASONING_EFFORT not in quirks:
            parameters["reasoning_effort"] = self.effort
        if Quirk.NO_LIMIT not in quirks:
            parameters[limit_names[Quirk.OTHER_LIMIT_NAME in quirks]] = limit
        if Quirk.NO_JSON_SCHEMA not in quirks:
            declared = {"name": "reply", "strict": True, "schema": self.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": declared}
        elif Quirk.NO_JSON_OBJECT not in quirks:
            parameters["response_format"] = {"type": "json_object"}
        return parameters

    def tokens(self, quirks: Set[Quirk]) -> int:
        """Those of the messages' text. Providers differ in what they count for a schema or an image."""
        return count_tokens(self._system(quirks)) + count_tokens(self.user)

    def _system(self, quirks: Set[Quirk]) -> str:
        if Quirk.NO_JSON_SCHEMA not in quirks:
            return self.system
        schema = json.dumps(self.schema, separators=(",", ":"), ensure_ascii=False)
        return f"{self.system}\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
