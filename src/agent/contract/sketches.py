"""JSON as people sketch it: with comments, `<placeholders>`, bare words, `"a" | "b"` and a trailing `...`.

A JSON repairer would guess, and can turn a comment or a choice of values into a key. This reader gives up.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

_STRING = r"\"(?:[^\"\\\n]|\\.)*+\"|“[^”\n]{0,500}+”|(?<!\w)'[^'\n]{0,500}+'"
_GAP = re.compile(r"(?:[\s,]++|(?://|#)[^\n]*+|/\*(?:[^*]|\*(?!/))*+\*/)*+")
_KEY = re.compile(rf"({_STRING}|<[^<>\n]{{1,80}}>|\w++)\??\s*+:\s*+")
_SCALAR = re.compile(
    rf"(?:{_STRING}|<[^<>\n]{{0,300}}>|\([^()\n]{{0,300}}\)|(?<=\w)\[[\w, ]{{0,40}}\]|(?!//|/\*)[^,\"\n#\[\]{{}}])++"
)
_ELLIPSIS = re.compile(r"(?:\.\.\.|…|\"\.\.\.\"(?!\s*+:))")
_DEEPEST = 20


class Sketch(NamedTuple):
    value: Any
    """None if it could not be read."""
    end: int
    goes_on: bool
    """Its outermost object trails off."""


def read_sketch(text: str, at: int, depth: int = 0) -> Sketch:
    """The object or array that opens at `at`.

    >>> read_sketch('{"n": <integer>, // rows\\n ok: "yes" | "no"}', 0).value
    {'n': '<integer>', 'ok': '"yes" | "no"'}
    """
    keyed = text[at] == "{"
    entries: list[tuple[str, Any]] = []
    at, goes_on = at + 1, False
    while depth < _DEEPEST:
        at = _skip(_GAP, text, at)
        if text.startswith("}" if keyed else "]", at):
            return Sketch(dict(entries) if keyed else [value for _, value in entries], at + 1, goes_on)
        if keyed and _ELLIPSIS.match(text, at):
            at, goes_on = _skip(_ELLIPSIS, text, at), True
            continue
        name = ""
        if keyed:
            if not (key := _KEY.match(text, at)):
                break
            name, at = _unquoted(key[1]), key.end()
        if text.startswith(("{", "["), at):
            value, at, _ = read_sketch(text, at, depth + 1)
            if value is None:
                break
        elif scalar := _SCALAR.match(text, at):
            value, at = _scalar(scalar[0].strip()), scalar.end()
        else:
            break
        entries.append((name, value))
    return Sketch(None, at, False)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _scalar(written: str) -> Any:
    if re.fullmatch(r"true|false|null|-?\d{1,30}(?:\.\d{1,30})?", written):
        with suppress(ValueError):
            return json.loads(written)
    return _unquoted(written)


def _unquoted(written: str) -> str:
    if not re.fullmatch(_STRING, written):
        return written
    try:
        return str(json.loads(written)).encode(errors="replace").decode()
    except ValueError:
        return written[1:-1]
