"""The terms of a contract."""

import re
from typing import Any

from pydantic import BaseModel

from analyst.agent.file_rules import FileRule
from analyst.agent.plan import OutputType, Shape
from analyst.tools.results import ImageFormat

DEFAULT_MAX_CHARS = 100_000

_FLAT_LIST = re.compile(r"(?:array|list) of (?!(?:\w+ ){0,2}(?:objects|rows|records|dict)|\{)|\w\[\]|^\[[^{\[]", re.I)


class Slot(BaseModel):
    """One place in the answer: an object's key, an array's position (`q1`, `q2`…) or a file's path under out/."""

    name: str
    type: OutputType | None = None
    question: str = ""
    """The question that it answers, where the request ties the two together."""
    hint: str = ""
    """The words beside its key in a key list or a template."""
    image_format: ImageFormat = "png"
    max_chars: int = DEFAULT_MAX_CHARS
    json_schema: dict[str, Any] | None = None
    """The caller's own schema for it."""
    file: FileRule | None = None

    @property
    def wants_object(self) -> bool:
        if self.json_schema:
            return self.json_schema.get("type") == "object"
        return bool(re.match(r"\W*(?:an? )?(?:json )?(?:object\b|dict|map)|\{", self.hint, re.I))

    @property
    def wants_flat_list(self) -> bool:
        if self.json_schema:
            items = self.json_schema.get("items")
            return isinstance(items, dict) and items.get("type") in ("string", "number", "integer", "boolean")
        return bool(_FLAT_LIST.search(self.hint))

    @property
    def wants_list(self) -> bool:
        if self.json_schema:
            return self.json_schema.get("type") == "array"
        return bool(re.match(r"\W*(?:an? )?(?:json )?(?:array|list)\b|\[|objects with", self.hint, re.I))

    @property
    def wants_mapping(self) -> bool:
        """An object whose keys come from the data."""
        return bool(re.match(r"\W*(?:an? )?(?:json )?(?:(?:object|dict\w*),? )?(?:map|keyed)", self.hint, re.I))


class Contract(BaseModel):
    shape: Shape | None = None
    """None where the request does not say, which leaves it to the planner."""
    binds: bool = False
    """Whether `shape` and `slots` are beyond doubt. Else they are a hint to the model, and the shape of last resort."""
    slots: list[Slot] = []
    """Empty where the request does not say how many answers there are."""
    questions: list[str] = []
    """The questions one by one, without their numbers. With a key list, their order may differ from the keys'."""
    context: str = ""
    """The instructions and descriptions that may qualify every question, one a line. It never holds a question."""
    offline: bool = False
    """The task forbids the network."""
    json_schema: dict[str, Any] | None = None
    """The caller's own schema for the whole answer."""
