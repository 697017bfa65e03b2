import pytest
from jsonschema import Draft202012Validator

from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.schema import compile_schema, parse_schema
from analyst.agent.errors import BadRequest


def slots(contract):
    return [(slot.name, slot.type) for slot in contract.slots]


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        (
            "Reply with a JSON object with keys:\n- `rows`: integer\n- `best`: string\n- `pic`: base64 PNG string",
            [("rows", "integer"), ("best", "string"), ("pic", "png_base64")],
        ),
        ("Return JSON:\n* rows (number)\n* **names**: list of strings", [("rows", "number"), ("names", "json")]),
        ("Output keys:\n\n1. rows - number of rows\n2. ok - true/false", [("rows", None), ("ok", "boolean")]),
        ("Return a JSON object with keys rows, best and worst.", [("rows", None), ("best", None), ("worst", None)]),
        (
            'Respond like {"rows": 0, "best": "...", "ok": true}',
            [("rows", "number"), ("best", None), ("ok", "boolean")],
        ),
        (
            'Answer in this format:\n```json\n{"rows": <integer>, "pic": "data:image/webp:base64,..."}\n```',
            [("rows", "integer"), ("pic", "data_uri")],
        ),
        ('Keys for the json\n"rows", "best city"\n\nHow many?', [("rows", None), ("best city", None)]),
        ('How many?\nKeys for the json:\n"rows"\n"best"', [("rows", None), ("best", None)]),
        ('Keys for the JSON output:\n["rows", "best"]', [("rows", None), ("best", None)]),
        ('Return {"by_city": {"<city>": 1}}', [("by_city", "json")]),
    ],
)
def test_keys_and_their_types(request_text, expected):
    contract = read_contract(request_text)
    assert (contract.shape, slots(contract)) == ("object", expected)


def test_a_sample_row_is_not_the_template():
    sample = 'Here is a sample row:\n\n```json\n{"city": "York", "fare": 3}\n```\n\n'
    template = 'Respond with this JSON object.\n\n```json\n{"Which city has the most trips?": "..."}\n```\n\n'
    for request in (sample + template, template + sample):
        assert read_contract(request).questions == ["Which city has the most trips?"]
    assert read_contract(sample + "How many trips are there?").slots == []


def test_a_list_of_the_data_s_fields_is_not_a_key_list():
    assert read_contract("The JSON file has these keys:\n- city\n- fare\n\nWhat is the top fare?").slots == []


def test_numbered_questions_are_positions_and_rules_are_not():
    contract = read_contract(
        "Rules:\n1. Count a trip once.\n2. Ignore tips.\n\nRespond with a JSON array of strings.\n"
        "1) How many trips?\n2) Plot fare against km.\n   As a data URI (JPEG) under 50 kB."
    )
    assert (contract.shape, slots(contract)) == ("array", [("q1", None), ("q2", "data_uri")])
    assert (contract.slots[1].image_format, contract.slots[1].max_chars) == ("jpeg", 50_000)
    assert "Ignore tips" in contract.context


def test_bare_base64_is_not_a_data_uri():
    contract = read_contract("Return JSON with keys:\n- `pic`: base64 PNG, without the data: URI prefix")
    assert slots(contract) == [("pic", "png_base64")]


def test_a_caller_s_schema_decides_shape_and_types():
    schema = parse_schema(
        '{"type": "object", "properties": {"n": {"type": "string"}, "top": {"$ref": "#/$defs/t"}},'
        ' "$defs": {"t": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}'
    )
    contract = read_contract("Respond with a JSON array.\n1. How many?\n2. What is the top?", json_schema=schema)
    assert (contract.shape, slots(contract)) == ("object", [("n", "string"), ("top", "integer")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"type": "nothing"}', "not a valid JSON Schema"),
        ('{"$ref": "http://127.0.0.1:1/a"}', "Only references inside it"),
        ('{"$ref": "#/$defs/a"}', "does not define"),
    ],
)
def test_a_bad_schema_names_its_fault(text, cause):
    with pytest.raises(BadRequest, match=cause):
        parse_schema(text)


def test_the_contract_compiles_to_a_schema():
    contract = read_contract("Return JSON with keys:\n- `n`: integer\n- `pic`: data URI under 2000 bytes")
    check = Draft202012Validator(compile_schema(contract))
    assert check.is_valid({"n": 1, "pic": "data:image/png;base64,AAAA"})
    assert not check.is_valid({"n": "1", "pic": "data:image/png;base64,AAAA"})
    assert not check.is_valid({"n": 1, "pic": "data:image/png;base64," + "A" * 2000})


TASK = """Reconcile the stock in $WORKSPACE/in/stock.csv. Never use the internet.

Deliver:
- $WORKSPACE/out/gaps.csv
- $WORKSPACE/out/audit/ids.json
- $WORKSPACE/out/note.md

gaps.csv has to have this header:
depot,item,gap_amount,gap_pct,line_count,state

General:
1. Write money fields with two decimals, and gap_pct with 1 decimal.
2. `state` must be one of: short, over, even.

ids.json:
- A JSON object with keys: short_ids, over_ids.
"""


def test_the_rules_of_each_file():
    contract = read_contract(TASK, ["stock.csv"])
    gaps, ids, _ = (slot.file for slot in contract.slots)
    assert [slot.name for slot in contract.slots] == ["gaps.csv", "audit/ids.json", "note.md"]
    assert gaps.columns == ["depot", "item", "gap_amount", "gap_pct", "line_count", "state"]
    assert gaps.decimals == {"gap_amount": 2, "gap_pct": 1}
    assert gaps.allowed == {"state": ["short", "over", "even"]}
    assert (ids.keys, contract.offline) == (["short_ids", "over_ids"], True)


def test_an_input_is_not_a_file_to_write():
    assert read_contract("Save the totals to totals.csv.", ["trips.csv"]).shape == "files"
    assert read_contract("Create trips.csv totals by city.", ["trips.csv"]).shape is None


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("How many patients does Dr. Berg see in St. Ives?", ["How many patients does Dr. Berg see in St. Ives?"]),
        ("Use the log. What is the mean\nfare in York? Plot it.", ["What is the mean fare in York?", "Plot it."]),
        ("how many trips? which city is top?", ["how many trips?", "which city is top?"]),
    ],
)
def test_questions_in_running_text(text, questions):
    assert read_contract(text).questions == questions
