"""The parts of a body that is not multipart: a JSON object's entries, a form's fields, a zip, or the question."""

import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException

from analyst.agent.errors import BadRequest
from analyst.api.http.bodies import MB, Spool
from analyst.api.http.names import PARAMETERS, PLAN, QUESTION_FIELDS, QUESTION_FILES, SCHEMA

MOST_MB = 32
"""Such a body is parsed in memory."""


def split_body(spool: Spool, media_type: str) -> None:
    """Replace the spool's one part, the whole body, with the parts that it stands for. Blocks."""
    body = spool.parts.pop()
    with body.path.open("rb") as file:
        if file.read(4) == b"PK\x03\x04":
            spool.parts.append(replace(body, filename="body.zip"))
            return
    if body.size > MOST_MB * MB:
        raise HTTPException(413, f"A body that is not multipart or a zip may have {MOST_MB} MB. Use curl -F.")
    data = body.path.read_bytes()
    body.path.unlink()
    if not data.strip():
        return
    found = _json_entries(data, declared=media_type.endswith("json"))
    if found is None and media_type == "application/x-www-form-urlencoded":
        found = _form_fields(data)
    for name, content in [(QUESTION_FIELDS[0], data)] if found is None else found:
        spool.add(name, content)


def _json_entries(data: bytes, *, declared: bool) -> list[tuple[str, bytes]] | None:
    """`curl -d` calls everything a form, so an object that holds a question counts whatever its declared type."""
    try:
        value = json.loads(data, object_pairs_hook=_without_repeats if declared else None)
    except (ValueError, RecursionError) as error:
        if declared and data.lstrip().startswith(b"{"):
            raise BadRequest(f"The body is not valid JSON: {error}. Send an object of file name to text.") from None
        return None
    if declared and isinstance(value, str):
        value = {QUESTION_FIELDS[0]: value}
    if not isinstance(value, dict) or not (declared or any(map(_may_be_question, value))):
        return None
    return [(name, _content(name, content)) for name, content in value.items() if content is not None]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"it repeats the key {Counter(name for name, _ in pairs).most_common(1)[0][0]!r}")
    return entries


def _content(name: str, value: Any) -> bytes:
    if name in (PLAN, SCHEMA, PARAMETERS) and not isinstance(value, str):
        value = json.dumps(value)
    if not isinstance(value, str):
        raise BadRequest(f"The value of {name!r} is not text. Send an object of file name to text.")
    try:
        return value.encode()
    except UnicodeEncodeError:
        raise BadRequest(f"The value of {name!r} holds half of a surrogate pair. Send valid Unicode.") from None


def _form_fields(data: bytes) -> list[tuple[str, bytes]] | None:
    """Only a form that is really encoded: in `curl -d "Is a+b = 100%?"` every character is meant as it stands."""
    if re.search(rb"[^!-~]", data) or data.count(b"&") > 10_000:
        return None
    pairs = parse_qsl(data.decode(), encoding="latin-1")
    fields = [(name.encode("latin-1").decode(errors="replace"), text.encode("latin-1")) for name, text in pairs]
    return fields if any(_may_be_question(name) for name, _ in fields) else None


def _may_be_question(name: str) -> bool:
    return name.lower() in (*QUESTION_FIELDS, *QUESTION_FILES) or name.lower().endswith(".txt")
