"""The JSON template that a request shows for its answer, as opposed to a sample of its data."""

import json
import re
from dataclasses import dataclass
from typing import Any

from analyst.agent.contract.prose import is_placeholder, sentences
from analyst.agent.contract.sketches import read_sketch
from analyst.agent.contract.terms import Slot
from analyst.agent.contract.wording import ANSWERING, DATA, describes_input, is_negated, stated_type
from analyst.agent.plan import OutputType

_FORM = re.compile(
    r"\b(?:format\w*|form|shape\w*|template|structure|schema|layout|like|as|results?|exactly|json|object|array"
    r"|example|(?:answers?|output|with|this|following|below)(?=\W*$))\b",
    re.I,
)
# Within a line, these lead into a template. Other words, as in "where tags = [...]", lead into a value.
_LEAD_IN = re.compile(
    r"(?:[:：(]|\b(?:like|as|form|format|shape|json|object|array|with|return|output|only|exactly|example|e\.g\.)),?$",
    re.I,
)
_EXAMPLE = re.compile(r"^\W*+(?:for )?(?:example|e\.g|like this|such as)\W*\Z", re.I | re.M)
_OPENER = re.compile(r"(?<![\w\]])(?:\{\s*+(?:[\"'“<]|//|\w++\s*+:)|\[\s*+(?:[\[{\"<\d]|\w++\s*+,))")
_MOST_TRIED = 50


@dataclass(frozen=True)
class Template:
    value: dict[str, Any] | list[Any]
    start: int
    end: int
    intro: str
    """The paragraph before it."""
    goes_on: bool
    """It trails off, so it shows only some of its keys."""

    @property
    def slots(self) -> list[Slot]:
        """One for each key, if it shows the keys themselves and all of them."""
        if not isinstance(self.value, dict) or self.goes_on or any(map(is_placeholder, self.value)):
            return []
        return [template_slot(name, placeholder) for name, placeholder in self.value.items()]


def find_template(request: str) -> Template | None:
    """The first JSON value that the words before it introduce as the answer's form."""
    at = 0
    for _ in range(_MOST_TRIED):
        if not (opener := _OPENER.search(request, at)):
            break
        before = re.sub(r"```\w*|`$", "", request[max(at, opener.start() - 600) : opener.start()])
        value, at, goes_on = read_sketch(request, opener.start())
        intro = "\n".join(before.rstrip().split("\n\n")[-2 if _EXAMPLE.search(before[-30:]) else -1 :])
        if value and _introduces(intro, inline=bool(before.rpartition("\n")[2].strip())):
            return Template(value, opener.start(), at, intro, goes_on)
    return None


def template_slot(name: str, placeholder: Any) -> Slot:
    """A placeholder such as "..." leaves the type open, so that a number stays a number."""
    hint = placeholder if isinstance(placeholder, str) else json.dumps(placeholder, ensure_ascii=False)
    asks = len(name.split()) > 3 or name.endswith(("?", "？"))
    return Slot(name=name, type=_placeholder_type(placeholder), hint=hint, question=name if asks else "")


def _introduces(intro: str, *, inline: bool) -> bool:
    cue = "".join(sentences(intro)[-1:])
    if describes_input(cue) or is_negated(cue) or (inline and not _LEAD_IN.search(cue[-20:])):
        return False
    # A label such as "Use these rates:" introduces data, even in a paragraph about the answer.
    about = DATA.split(cue)[-1]
    if ANSWERING.search(intro):
        return bool(_FORM.search(about)) or (about == cue and not (cue.endswith(":") and len(cue.split()) > 1))
    return bool(_FORM.search(about)) and not re.search(r"\b(?:like|as)\b", cue, re.I)


def _placeholder_type(placeholder: Any) -> OutputType | None:
    match placeholder:
        case bool():
            return "boolean"
        case int() | float():
            return "number"
        case dict() | list():
            return "json"
        case str():
            return stated_type(placeholder)
    return None
