"""The JSON template that a request shows for its answer, as opposed to a sample of its data."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent.contract.terms import Slot
from agent.contract.wording import stated_type
from agent.plan import OutputType

_ANSWER_CUE = re.compile(r"\b(?:respon|return|repl[yi]|answer|output|format|shape|template|result|fill)", re.I)
_DATA_CUE = re.compile(r"\b(?:sample|example|each|typical|first) (?:\w+ )?(?:rows?|records?|lines?|data|input)\b", re.I)
_OPENER = re.compile(r"\{\s*[\"']|\{\s*\w+\s*:|\[\s*[{\"<\d]|\[\s*\w+\s*,")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.){0,2000}"|[\[\]{}]')
_LONGEST = 20_000
_MOST_TRIED = 50


@dataclass(frozen=True)
class Template:
    value: dict[str, Any] | list[Any]
    start: int
    end: int


def find_template(request: str) -> Template | None:
    """The last JSON value that the words before it introduce as the answer's form."""
    found, previous_end = None, 0
    for start, end in _bracketed(request):
        before = re.sub(r"```\w*", "", request[max(previous_end, start - 400) : start]).rstrip()
        cue = re.split(r"(?<=[.?!])\s+|\n", before)[-1]
        paragraph = before.rpartition("\n\n")[2]
        previous_end = end
        stands_alone = not request[:start].rpartition("\n")[2].strip()
        introduced = _ANSWER_CUE.search(cue) or (stands_alone and _ANSWER_CUE.search(paragraph))
        is_sample = _DATA_CUE.search(cue) and not re.search(r"\b(?:respon|return|repl[yi]|answer|output)", cue, re.I)
        if introduced and not is_sample and (value := _parse(request[start:end])):
            found = Template(value, start, end)
    return found


def template_slot(name: str, placeholder: Any) -> Slot:
    """A placeholder such as "..." leaves the type open, so that a number stays a number."""
    hint = placeholder if isinstance(placeholder, str) else json.dumps(placeholder, ensure_ascii=False)
    asks = len(name.split()) > 3 or name.endswith("?")
    return Slot(name=name, type=_placeholder_type(placeholder), hint=hint, question=name if asks else "")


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


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    at = 0
    for _ in range(_MOST_TRIED):
        if not (opener := _OPENER.search(text, at)):
            return
        depth, at = 0, opener.start() + 1
        for token in _STRING_OR_BRACKET.finditer(text, opener.start(), opener.start() + _LONGEST):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth == 0:
                at = token.end()
                # A bracket that hangs on a word, as in `total[0]`, is not JSON.
                if not text[opener.start() - 1 : opener.start()].isalnum():
                    yield opener.start(), at
                break


def _parse(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        value = json.loads(text)
    except RecursionError:
        return None
    except ValueError:
        import json_repair

        quoted = re.sub(r"(?<=[:\[,])(\s*)(<[^<>\"\n]*>|\.\.\.|…)(?=\s*[,}\]/#\n])", r'\1"\2"', text)
        try:
            value = json_repair.loads(re.sub(r',\s*"(?:\.\.\.|…)"\s*}', "}", quoted))
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict | list) else None
