"""JSON Schema, both ways: a caller's schema as slots, and slots as a schema."""

import json
from collections.abc import Iterator
from typing import Any

from agent.contract.terms import Contract, Slot
from agent.contract.wording import image_encoding
from agent.errors import BadRequest
from agent.plan import IMAGE_TYPES, OutputType, Shape

Schema = dict[str, Any]

_TYPES: dict[str, OutputType] = {
    "integer": "integer",
    "number": "number",
    "string": "string",
    "boolean": "boolean",
    "array": "json",
    "object": "json",
}
_LONGEST = 200_000


def parse_schema(text: str | bytes) -> Schema:
    """A caller's schema from its JSON, or `BadRequest` with the fault."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if len(text) > _LONGEST:
        raise BadRequest(f"The schema is longer than {_LONGEST:,} characters. Shorten it.")
    try:
        schema = json.loads(text)
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise BadRequest("The schema must be a JSON object, with text as its $schema if it has one.")
        validator_for(schema, Draft202012Validator).check_schema(schema)
        for reference in _references(schema):
            _follow(reference, schema)
    except SchemaError as error:
        raise BadRequest(f"The schema is not a valid JSON Schema, at {error.json_path}: {error.message}.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRequest(f"The schema is not valid JSON: {error}.") from None
    return schema


def schema_slots(schema: Schema, questions: int) -> tuple[Shape, list[Slot]]:
    top = _resolved(schema, schema)
    if top.get("properties"):
        return "object", [_slot(name, part, schema) for name, part in top["properties"].items()]
    items = top.get("prefixItems") or top.get("items", {})
    if not isinstance(items, list) and top.get("type") == "array" and questions > 1:
        items = [items] * questions
    if isinstance(items, list) and items:
        return "array", [_slot(f"q{number}", part, schema) for number, part in enumerate(items, 1)]
    return "value", [_slot("answer", top, schema)]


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


def _slot(name: str, part: Any, root: Schema) -> Slot:
    part = _resolved(part, root)
    options = [_resolved(option, root) for option in part.get("anyOf") or part.get("oneOf") or [part]]
    declared = [option.get("type") for option in options]
    flat = {kind for kinds in declared for kind in (kinds if isinstance(kinds, list) else [kinds]) if kind != "null"}
    output_type = _TYPES.get(str(flat.pop())) if len(flat) == 1 else None
    hint = " ".join(
        str(part[key]) for key in ("description", "contentEncoding", "contentMediaType", "pattern") if key in part
    )
    if output_type == "string":
        output_type = image_encoding(hint) or output_type
    if isinstance(part.get("maxLength"), int):
        hint += f" under {part['maxLength']} characters"
    shared = {key: root[key] for key in ("$schema", "$defs", "definitions") if key in root}
    return Slot(name=name, type=output_type, hint=hint.strip(), json_schema=shared | part)


def _resolved(part: Any, root: Schema) -> Schema:
    for _ in range(20):
        if not isinstance(part, dict):
            return {}
        if not isinstance(part.get("$ref"), str):
            return part
        part = _follow(part["$ref"], root)
    raise BadRequest("The schema's references form a loop.")


def _follow(reference: str, root: Schema) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        raise BadRequest(f"The schema refers to {reference!r}. Only references inside it (#/…) are followed.")
    part: Any = root
    try:
        for key in reference.split("/")[1:]:
            part = part[int(key)] if isinstance(part, list) else part[key.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise BadRequest(f"The schema refers to {reference!r}, which it does not define.") from None
    return part


def _references(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        yield part["$ref"]
    for child in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _references(child)
