"""The JSON template that a request shows for its answer, as opposed to a sample of its data."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analyst.agent.contract.prose import is_placeholder, sentences
from analyst.agent.contract.sketches import read_sketch
from analyst.agent.contract.terms import Slot
from analyst.agent.contract.wording import ANSWERING, DATA, describes_input, is_negated, stated_type
from analyst.agent.plan import OutputType

_FORM = re.compile(r"\b(?:format\w*|form|shape\w*|template|structure|schema|layout|like|as|results?|exactly)\b", re.I)
# Within a line, these lead into a template. Other words, as in "where tags = [...]", lead into a value.
_LEAD_IN = re.compile(
    r"(?:[:：(]|\b(?:like|as|form|format|shape|json|object|array|with|return|output|only|exactly|example|e\.g\.)),?$",
    re.I,
)
_LABEL = re.compile(
    rf"(?:{ANSWERING.pattern}|json|object|array|keys|fields|example|e\.g|with|this|following|follows|below|only|prose|else|text)\W*$",
    re.I,
)
_EXAMPLE = re.compile(r"\W*+(?:for )?(?:example|e\.g|like this|such as)\W*$", re.I)
_WRONG = re.compile(r"\W*+(?:wrong|bad|incorrect|if|otherwise|on (?:error|failure))\b", re.I)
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
    """The JSON value that the words before it introduce as the answer's form.

    Of several it is the last, unless that only shows the inside of a key of the one before.
    """
    found: Template | None = None
    for template, inline in _candidates(request):
        cue = "".join(sentences(template.intro)[-1:])
        inside = found and not set(re.findall(r"\w+", cue)).isdisjoint(k for k in found.value if isinstance(k, str))
        is_part = inside and re.search(r"\b(?:each|every|where)\b", cue, re.I)
        if not is_part and (not inline or _LEAD_IN.search(cue[-20:])) and _introduces(cue, template.intro):
            found = template
    return found


def template_slot(name: str, placeholder: Any) -> Slot:
    """A placeholder such as "..." leaves the type open, so that a number stays a number."""
    hint = placeholder if isinstance(placeholder, str) else json.dumps(placeholder, ensure_ascii=False)
    asks = len(name.split()) > 3 or name.endswith(("?", "？"))
    return Slot(name=name, type=_placeholder_type(placeholder), hint=hint, question=name if asks else "")


def _introduces(cue: str, paragraph: str) -> bool:
    data = [found.end() for found in DATA.finditer(cue)]
    after_data = cue[max(data, default=0) :]
    if describes_input(cue) or is_negated(cue) or _WRONG.match(cue):
        return False
    if _FORM.search(after_data):
        return bool(ANSWERING.search(paragraph)) or not re.search(r"\b(?:like|as)\b", cue, re.I)
    if data and not ANSWERING.search(after_data):
        return False
    foreign = "JSON" in cue and not cue.isascii()
    # A remark between the order and its template changes nothing. A label, such as "Use these rates:", does.
    if cue.endswith(":") and not _LABEL.search(cue[-40:]):
        return foreign
    return foreign or bool(ANSWERING.search(paragraph))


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


def _candidates(request: str) -> Iterator[tuple[Template, bool]]:
    """Each JSON value, and whether words stand before it on its line."""
    at = previous_end = 0
    for _ in range(_MOST_TRIED):
        if not (opener := _OPENER.search(request, at)):
            return
        start = opener.start()
        value, at, goes_on = read_sketch(request, start)
        if value:
            before = re.sub(r"```\w*|`$", "", request[max(previous_end, start - 600) : start])
            earlier, _, intro = before.rstrip().rpartition("\n\n")
            if _EXAMPLE.match(intro):
                intro = earlier.rpartition("\n\n")[2] + "\n" + intro
            yield Template(value, start, at, intro, goes_on), bool(before.rpartition("\n")[2].strip())
            previous_end = at
