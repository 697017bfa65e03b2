"""Schemas that are odd but valid."""

import json
import random

import pytest

from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.schema import parse_schema
from analyst.agent.errors import BadRequest
from analyst.tools.schemas import first_fault

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def under(schema, request="How many?"):
    return read_contract(request, json_schema=parse_schema(json.dumps(schema)))


@pytest.mark.parametrize(
    ("schema", "shape", "expected"),
    [
        ({"type": "array", "items": [INTEGER, STRING]}, "array", {"q1": "integer", "q2": "string"}),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, "value", {"answer": "number"}),
        ({"properties": {"a": True, "b": False}}, "object", {"a": None}),
        ({"required": ["a", "b"], "properties": {"a": STRING}}, "object", {"a": "string", "b": None}),
        ({"allOf": [{"properties": {"a": INTEGER}}, {"required": ["b"]}]}, "object", {"a": "integer", "b": None}),
        ({"properties": {"a": {"enum": ["1", None]}, "b": {"const": 2}}}, "object", {"a": "string", "b": "integer"}),
        ({"anyOf": [INTEGER, {"minLength": 2}]}, "value", {"answer": None}),
        ({"type": ["integer", "number", "null"]}, "value", {"answer": "number"}),
        ({"$ref": "#/$defs/a%20b", "$defs": {"a b": STRING}}, "value", {"answer": "string"}),
        ({"const": {"$ref": "elsewhere"}}, "value", {"answer": "json"}),
        ({}, "value", {"answer": None}),
    ],
)
def test_slots(schema, shape, expected):
    contract = under(schema)
    assert (contract.shape, {slot.name: slot.type for slot in contract.slots}) == (shape, expected)


def test_the_request_says_what_the_schema_leaves_open():
    assert [slot.name for slot in under({"type": "object"}, "Return JSON with keys a, b.").slots] == ["a", "b"]
    names = {"type": "array", "items": STRING}
    assert under(names, "1. Who?\n2. Where?").shape == "array"
    assert under(names, "Find the top cities. List their names.").shape == "value"


def test_a_slot_s_references_still_point_into_the_whole_schema():
    schema = {"type": "object", "properties": {"n": INTEGER, "m": {"$ref": "#/properties/n"}, "next": {"$ref": "#"}}}
    _, same, recursive = (slot.json_schema for slot in under(schema).slots)
    assert first_fault({"schema": same, "value": 1}) is None
    assert first_fault({"schema": recursive, "value": {"next": {"m": 1}}}) is None
    assert "integer" in first_fault({"schema": recursive, "value": {"next": {"m": "x"}}})


@pytest.mark.parametrize(
    "text",
    [
        '{"$ref": "#"}',
        '{"allOf": [{"$ref": "#"}, {"$ref": "#"}]}',
        '{"$ref": "#/title", "title": "a"}',
        '{"pattern": "a{99999999999999999999}"}',
        '{"$schema": "http://["}',
        '{"properties": {"\\ud800": {}}}',
        '{"minimum": NaN}',
        '{"const": ' + "9" * 5000 + "}",
        '{"not": ' * 400 + "{}" + "}" * 400,
    ],
    ids=lambda text: text[:30],
)
def test_a_schema_that_cannot_be_used_is_a_bad_request(text):
    with pytest.raises(BadRequest):
        read_contract("How many?", json_schema=parse_schema(text))


def test_no_schema_raises_anything_else():
    chance = random.Random(1)
    keywords = [
        "type",
        "properties",
        "items",
        "prefixItems",
        "required",
        "allOf",
        "anyOf",
        "enum",
        "const",
        "$ref",
        "$defs",
        "minItems",
        "x",
    ]
    leaves = [True, False, None, 2, "array", "object", "#", "#/x", "#/$defs", "#/items/0", [], ["a"]]

    def made(depth):
        if depth == 0 or (depth < 3 and chance.random() < 0.3):
            return chance.choice(leaves)
        part = {keyword: made(depth - 1) for keyword in chance.sample(keywords, chance.randint(0, 2))}
        return [part] if depth < 3 and chance.random() < 0.3 else part

    read = 0
    for _ in range(300):
        try:
            read += bool(under(made(3), "1. Who?\n2. Where?").slots)
        except BadRequest:
            continue
    assert read > 50
