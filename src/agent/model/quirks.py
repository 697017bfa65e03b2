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
    NO_IMAGES = auto()
    NO_TEMPERATURE = auto()
    OLD_LIMIT_NAME = auto()
    NO_LIMIT = auto()
    NO_JSON_SCHEMA = auto()
    NO_JSON_OBJECT = auto()
    NO_SYSTEM_ROLE = auto()


_FORMAT = r"response.?format|json.?(schema|object|mode)|response.?schema|structured.output|grammar"

# The first match that the request did not yet respect is learned, so a repeated wording steps down a ladder.
_SIGNS = {
    Quirk.NO_IMAGES: (
        r"(not|n't|that) support\w* (\w+ )?(image|vision|multi.?modal)(?! (format|type))|not a (multi.?modal|vision)"
        r"|image(s|_url| inputs?)\W* (is|are) (not|only) supported|required for image input"
        r"|unknown variant .image_url|content.{0,3} must be a string"
    ),
    Quirk.NO_TEMPERATURE: r"temperature",
    Quirk.OLD_LIMIT_NAME: r"max_completion_tokens",
    Quirk.NO_LIMIT: r"max.?(new|output)?.?tokens|in the (completion|output)",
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
    follow_up: Sequence[tuple[str, str]] = ()
    """Further turns, as role and text."""

    def messages(self, quirks: Set[Quirk]) -> list[dict[str, Any]]:
        system, user = self._system(quirks), self.user
        opening: list[dict[str, Any]] = [{"role": "system", "content": system}]
        if Quirk.NO_SYSTEM_ROLE in quirks:
            opening, user = [], f"{system}\n\n{user}"
        images = [{"type": "image_url", "image_url": {"url": image}} for image in self.images]
        content = [{"type": "text", "text": user}, *images] if images else user
        later = [{"role": role, "content": text} for role, text in self.follow_up]
        return [*opening, {"role": "user", "content": content}, *later]

    def parameters(self, quirks: Set[Quirk], limit: int) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if Quirk.NO_TEMPERATURE not in quirks:
            parameters["temperature"] = 0
        if Quirk.NO_LIMIT not in quirks:
            parameters["max_tokens" if Quirk.OLD_LIMIT_NAME in quirks else "max_completion_tokens"] = limit
        if Quirk.NO_JSON_SCHEMA not in quirks:
            declared = {"name": "reply", "strict": True, "schema": self.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": declared}
        elif Quirk.NO_JSON_OBJECT not in quirks:
            parameters["response_format"] = {"type": "json_object"}
        return parameters

    def tokens(self, quirks: Set[Quirk]) -> int:
        """Those of the messages' text. Providers differ in what they count for a schema or an image."""
        return sum(map(count_tokens, (self._system(quirks), self.user, *(text for _, text in self.follow_up))))

    def _system(self, quirks: Set[Quirk]) -> str:
        if Quirk.NO_JSON_SCHEMA not in quirks:
            return self.system
        schema = json.dumps(self.schema, separators=(",", ":"), ensure_ascii=False)
        return f"{self.system}\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
