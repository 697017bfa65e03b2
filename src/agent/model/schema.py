"""A pydantic class as the smallest JSON Schema that OpenAI's strict mode accepts."""

from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


@cache
def strict_schema(reply: type[BaseModel]) -> Schema:
    """Titles, defaults, docstrings and bounds are left out. A `Field(description=...)` is kept.

    >>> class Answer(BaseModel):
    ...     note: str | None = None
    >>> strict_schema(Answer)["properties"]
    {'note': {'type': ['string', 'null']}}
    """
    whole = reply.model_json_schema()
    definitions = whole.pop("$defs", {})
    text = repr([whole, definitions])
    shared: dict[str, Schema] = {}

    def convert(node: Schema) -> Schema:
        said = {"description": node["description"]} if "description" in node else {}
        if "$ref" not in node:
            return bare(node) | said
        name = node["$ref"].rpartition("/")[2]
        if text.count(repr(node["$ref"])) == 1:
            return bare(definitions[name]) | said
        if name not in shared:
            shared[name] = {}  # a class may contain itself
            shared[name] = bare(definitions[name])
        return {"$ref": node["$ref"]}

    def bare(node: Schema) -> Schema:
        if options := node.get("anyOf") or node.get("oneOf"):
            return _either([convert(option) for option in options])
        if "properties" in node:
            fields = {name: convert(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if node.get("type") == "array" and "items" in node:
            return {"type": "array", "items": convert(node["items"])}
        if node.get("type") in ("object", "array", None) and "enum" not in node:
            raise TypeError(f"{reply.__name__} holds a dict, a tuple or Any, which a strict schema cannot express.")
        if "const" in node:
            return {"type": node["type"], "enum": [node["const"]]}
        return {key: node[key] for key in ("type", "enum") if key in node}

    root = bare(definitions[whole["$ref"].rpartition("/")[2]] if "$ref" in whole else whole)
    return root | ({"$defs": shared} if shared else {})


def _either(options: list[Schema]) -> Schema:
    if all(option.keys() == {"type"} for option in options):
        return {"type": list(dict.fromkeys(option["type"] for option in options))}
    return {"anyOf": options}
