"""JSON Schema, both ways: a caller's schema as slots, and slots as a schema."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from analyst.agent.contract.lines import is_query
from analyst.agent.contract.terms import Contract, Slot
from analyst.agent.contract.wording import asks_for_drawing, image_encoding
from analyst.agent.errors import BadRequest
from analyst.agent.plan import IMAGE_TYPES, OutputType, Shape

Schema = dict[str, Any]

_TYPES: dict[str, OutputType] = {
    "integer": "integer",
    "number": "number",
    "string": "string",
    "boolean": "boolean",
    "array": "json",
    "object": "json",
}
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_LONGEST = 200_000
_MOST_PARTS = 200
_DRAFTS = (
    "http://json-schema.org/draft-07/schema#",
    "http://json-schema.org/draft-04/schema#",
)
# The values of these keywords are data. Those of the next are schemas by name, and a name may be a keyword.
_DATA_KEYWORDS = ("const", "enum", "default", "examples")
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def parse_schema(text: str | bytes) -> Schema:
    """A caller's schema from its JSON, or `BadRequest` with the fault."""
    from jsonschema import SchemaError

    if len(text) > _LONGEST:
        raise BadRequest(f"The schema is longer than {_LONGEST:,} characters. Shorten it.")
    try:
        schema = json.loads(text)
        json.dumps(schema, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"The schema is not valid JSON: {error}.") from None
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise BadRequest("The schema must be a JSON object, with text as its $schema if it has one.")
    try:
        schema = _with_draft(schema)
        for reference in _references(schema):
            if not isinstance(_follow(reference, schema), dict | bool):
                raise BadRequest(f"The schema refers to {reference!r}, which is not a schema.")
    except SchemaError as error:
        raise BadRequest(f"The schema is not a valid JSON Schema, at {error.json_path}: {error.message}.") from None
    except (RecursionError, OverflowError):
        raise BadRequest("The schema is nested too deeply, or a pattern in it is too large. Simplify it.") from None
    return schema


def schema_slots(schema: Schema, worded: Contract) -> tuple[Shape, list[Slot]]:
    """Where the schema names no keys or positions, those that the request states beyond doubt stand."""
    top = _resolved(schema, schema)
    kinds = _kinds(top, schema)
    parts = _named(top, "properties")
    parts |= {name: {} for name in _required(top) if name not in parts}
    stated = worded.shape if worded.binds and worded.slots else None
    if not parts and stated == "object" and kinds <= {"object"} and "patternProperties" not in top:
        parts = {slot.name: top.get("additionalProperties", {}) for slot in worded.slots}
    if parts := {name: part for name, part in parts.items() if part is not False}:
        return "object", [_slot(name, part, schema) for name, part in parts.items()]
    items = top.get("prefixItems") or top.get("items", {})
    count = len(worded.questions)
    counted = stated == "array" or all(is_query(text) or asks_for_drawing(text) for text in worded.questions)
    least, most = top.get("minItems", 0), top.get("maxItems", count)
    fits = isinstance(least, int) and isinstance(most, int) and least <= count <= most
    if not isinstance(items, list) and kinds == {"array"} and count > 1 and counted and fits:
        items = [items] * count
    if isinstance(items, list) and items:
        return "array", [_slot(f"q{number}", part, schema) for number, part in enumerate(items, 1)]
    return "value", [_slot("answer", schema, schema)]


def compile_schema(contract: Contract) -> Schema:
    """The schema that a complete answer satisfies."""
    if contract.json_schema is not None:
        return contract.json_schema
    parts = {slot.name: _slot_schema(slot) for slot in contract.slots}
    keyed = {"type": "object", "properties": parts, "required": list(parts), "additionalProperties": False}
    match contract.shape:
        case "object":
            return keyed
        case "files":
            return {"type": "object", "properties": {"files": keyed}, "required": ["files"]}
        case "array":
            return {"type": "array", "prefixItems": [*parts.values()], "minItems": len(parts), "maxItems": len(parts)}
        case "text":
            return {"type": "string"}
    return next(iter(parts.values()), {})


def _slot_schema(slot: Slot) -> Schema:
    if slot.type in IMAGE_TYPES:
        prefix = f"data:image/{slot.image_format};base64," if slot.type == "data_uri" else ""
        return {"type": "string", "pattern": f"^{prefix}[A-Za-z0-9+/]+=*$", "maxLength": slot.max_chars}
    if slot.type in (None, "json"):
        return {}
    return {"type": "string" if slot.type == "file" else slot.type}


def _with_draft(schema: Schema) -> Schema:
    """The schema, once checked. One that names no draft and is valid only in an older one is marked as that."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    readings = [schema] if "$schema" in schema else [schema, *({"$schema": draft} | schema for draft in _DRAFTS)]
    faults = []
    for reading in readings:
        try:
            validator_for(reading, Draft202012Validator).check_schema(reading)
        except SchemaError as fault:
            faults.append(fault)
        except ValueError:
            raise BadRequest("The schema's $schema is not an address. Leave it out.") from None
        else:
            return reading
    raise faults[0]


def _slot(name: str, part: Any, root: Schema) -> Slot:
    whole = _resolved(part, root)
    kinds = _kinds(whole, root)
    kinds -= {"integer"} if "number" in kinds else set()
    output_type = _TYPES.get(kinds.pop()) if len(kinds) == 1 else None
    hint = " ".join(
        str(whole[key]) for key in ("description", "contentEncoding", "contentMediaType", "pattern") if key in whole
    )
    if output_type == "string":
        output_type = image_encoding(hint) or output_type
    if isinstance(whole.get("maxLength"), int):
        hint += f" under {whole['maxLength']} characters"
    # The slot's own terms show at the top, where a reference or an allOf would hide them.
    shown = {key: whole[key] for key in ("type", "prefixItems", "items") if key in whole}
    own = shown | part if isinstance(part, dict) else {}
    return Slot(name=name, type=output_type, hint=hint.strip(), json_schema=_standing_alone(own, root))


def _standing_alone(part: Schema, root: Schema) -> Schema:
    """The part as a schema of its own, which carries what it refers to."""
    draft = {"$schema": root["$schema"]} if "$schema" in root else {}
    if not _references(part):
        return draft | part
    if all(reference.startswith(("#/$defs/", "#/definitions/")) for reference in _references(root)):
        return draft | part | {key: root[key] for key in ("$defs", "definitions") if key in root}
    unnamed = [{key: value for key, value in one.items() if key not in ("$id", "id")} for one in (part, root)]
    moved, whole = (_with_references(one, lambda reference: f"#/definitions/root{reference[1:]}") for one in unnamed)
    return {**draft, **moved, "definitions": {"root": whole}}


def _kinds(part: Schema, root: Schema) -> set[str]:
    """The JSON types that it allows, apart from null. "any" stands for an option that does not say."""
    kinds: set[str] = set()
    choices = part.get("anyOf") or part.get("oneOf")
    options = [_resolved(one, root) for one in choices] if isinstance(choices, list) and "type" not in part else [part]
    for option in options:
        values = [option["const"]] if "const" in option else option.get("enum")
        implied = [_KINDS.get(type(value), "null") for value in values] if isinstance(values, list) else []
        stated = option.get("type") or implied or ["any"] * (option is not part)
        kinds.update(map(str, stated if isinstance(stated, list) else [stated]))
    return kinds - {"null"}


def _resolved(part: Any, root: Schema) -> Schema:
    """Its keywords together with those that it takes in by $ref and allOf."""
    whole: Schema = {}
    waiting = [part]
    for _ in range(_MOST_PARTS):
        if not waiting:
            return whole
        if isinstance(one := waiting.pop(0), dict):
            properties = _named(whole, "properties")
            properties |= {name: each for name, each in _named(one, "properties").items() if not properties.get(name)}
            whole = one | whole | {"properties": properties, "required": _required(whole) + _required(one)}
            waiting += [_follow(one["$ref"], root)] if isinstance(one.get("$ref"), str) else []
            waiting += one["allOf"] if isinstance(one.get("allOf"), list) else []
    raise BadRequest(f"The schema's references form a loop, or join over {_MOST_PARTS} parts. Simplify it.")


def _named(part: Schema, keyword: str) -> Schema:
    return dict(part[keyword]) if isinstance(part.get(keyword), dict) else {}


def _required(part: Schema) -> list[str]:
    names = part.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _follow(reference: str, root: Schema) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        raise BadRequest(f"The schema refers to {reference!r}. Only references inside it (#/…) are followed.")
    part: Any = root
    try:
        for key in unquote(reference).split("/")[1:]:
            part = part[int(key)] if isinstance(part, list) else part[key.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise BadRequest(f"The schema refers to {reference!r}, which it does not define.") from None
    return part


def _references(part: Schema) -> list[str]:
    found: list[str] = []

    def note(reference: str) -> str:
        found.append(reference)
        return reference

    _with_references(part, note)
    return found


def _with_references(part: Any, change: Callable[[str], str]) -> Any:
    if isinstance(part, list):
        return [_with_references(child, change) for child in part]
    if not isinstance(part, dict):
        return part
    changed = dict(part)
    for key, child in part.items():
        if key == "$ref" and isinstance(child, str):
            changed[key] = change(child)
        elif key in _NAMED_SCHEMAS and isinstance(child, dict):
            changed[key] = {name: _with_references(one, change) for name, one in child.items()}
        elif key not in _DATA_KEYWORDS:
            changed[key] = _with_references(child, change)
    return changed
