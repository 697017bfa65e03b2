import pytest

from analyst.agent.contract.binding import bind
from analyst.agent.contract.reading import read_contract
from analyst.agent.file_rules import FileRule
from analyst.agent.plan import Output, Plan
from analyst.agent.validator.files import file_faults

KEYED = "Return JSON with keys total_fare, top."
NUMBERED = "Respond with a JSON array.\n1. How many?\n2. Which?\n3. When?"
SCHEMA = {"type": "object", "properties": {"low": {}, "high": {}}}


def bound(request, shape, names, *, saved=False, schema=None, output_type="number"):
    """The shape, and for each slot the name of the plan's output that fills it."""
    plan = Plan(shape=shape, steps=[], outputs=[Output(name=name, type=output_type, step=name) for name in names])
    _, plan = bind(read_contract(request, json_schema=schema), plan, saved=saved)
    return plan.shape, {output.name: output.step for output in plan.outputs}


@pytest.mark.parametrize(
    ("request_text", "names", "expected"),
    [
        (KEYED, ["Top", "total fare"], {"total_fare": "total fare", "top": "Top"}),
        (KEYED, ["top", "other"], {"total_fare": None, "top": "top"}),
        (KEYED, ["city", "fare"], {"total_fare": None, "top": None}),
        (KEYED, ["q1", "q2"], {"total_fare": "q1", "top": "q2"}),
        (NUMBERED, ["0", "1", "2"], {"q1": "0", "q2": "1", "q3": "2"}),
        (NUMBERED, ["question_3", "Q1"], {"q1": "Q1", "q2": None, "q3": "question_3"}),
        ('Return {"a>5": 0, "a<5": 0, "n": 0}', ["a5", "n"], {"a>5": None, "a<5": None, "n": "n"}),
        ("Write out/a.csv.", ["b.csv"], {"a.csv": None}),
    ],
)
def test_outputs_find_their_slots(request_text, names, expected):
    assert bound(request_text, "object", names)[1] == expected


def test_a_schema_leads_a_saved_plan_which_leads_the_question():
    assert bound(KEYED, "array", ["a"], saved=True) == ("array", {"a": "a"})
    assert bound(KEYED, "array", ["a", "b"], saved=True, schema=SCHEMA) == ("object", {"low": "a", "high": "b"})


def test_a_saved_plan_s_keys_are_not_renamed_by_position():
    assert bound(KEYED, "object", ["max", "min"], saved=True, schema=SCHEMA)[1] == {"low": None, "high": None}


@pytest.mark.parametrize(
    ("request_text", "shape", "output_type", "expected"),
    [
        ("How many? Respond with a JSON array.", "value", "number", "array"),
        ("How many? Respond with a JSON object.", "value", "number", "object"),
        ("Return a JSON array of cities.", "array", "json", "value"),
        ("Which cities? Return a JSON array.", "object", "json", "value"),
        ("How many?", "text", "string", "text"),
    ],
)
def test_a_stated_shape_holds_without_slots(request_text, shape, output_type, expected):
    assert bound(request_text, shape, ["a"], output_type=output_type)[0] == expected


@pytest.mark.parametrize(
    ("request_text", "shape", "outputs"),
    [
        ("1. How many trips?\n2. Which town leads?\nPut both in a two-line memo.", "text", {"memo": "string"}),
        ('Give the top two towns as JSON like {"town": "X", "kg": 1}, repeated for each.', "value", {"top": "json"}),
        (
            "Return JSON with keys total and top_city. Actually, call the second one best_city.",
            "object",
            {"total": "number", "best_city": "string"},
        ),
        ("Write out/a.csv. If there are gaps, write out/gaps.csv.", "files", {"a.csv": "file"}),
    ],
)
def test_a_guess_does_not_overrule_the_plan(request_text, shape, outputs):
    plan = Plan(shape=shape, steps=[], outputs=[Output(name=n, type=kind, step="a") for n, kind in outputs.items()])
    contract, bound_plan = bind(read_contract(request_text), plan, saved=False)
    assert bound_plan == plan
    assert [(slot.name, slot.wants_mapping or slot.wants_object) for slot in contract.slots] == [
        (name, False) for name in outputs
    ]


def test_a_plan_that_leads_still_gets_each_question_and_image_limit():
    request = read_contract("How many trips?\nPlot the fares as a WebP data URI under 30 kB.\nBe brief in the answers.")
    outputs = [Output(name="n", type="integer", reason="No.", suggestions=["Why?"]), Output(name="p", type="data_uri")]
    plan = Plan(shape="array", steps=[], outputs=outputs)
    before = request.model_copy(deep=True), plan.model_copy(deep=True)
    contract, bound_plan = bind(request, plan, saved=False)
    count, picture = contract.slots
    assert (count.question, picture.image_format, picture.max_chars) == ("How many trips?", "webp", 30_000)
    assert (request, plan) == before and bound_plan == plan and not request.binds
    assert bind(contract, bound_plan, saved=False) == (contract, bound_plan)


@pytest.mark.parametrize("saved", [False, True])
def test_a_plan_s_rule_replaces_the_request_s(saved):
    request = read_contract("Write out/a.csv with columns x, y. Write out/b.csv with columns p, q.")
    stated = FileRule(format="txt", columns=["y"], sort=[("y", "desc")])
    outputs = [Output(name="a.csv", type="file", rule=stated), Output(name="b.csv", type="file")]
    contract, plan = bind(request, Plan(shape="files", steps=[], outputs=outputs), saved=saved)
    a, b = (slot.file for slot in contract.slots)
    assert (a, b.columns) == (FileRule(format="csv", columns=["y"], sort=[("y", "desc")]), ["p", "q"])
    assert plan.outputs == outputs and request.slots[0].file.columns == ["x", "y"]


def test_rules_hold_for_a_file_with_no_header_and_for_json_lines():
    rule = FileRule(format="csv", columns=["id", "state"], headerless=True, allowed={"state": ["open"]})
    assert file_faults(rule, b"1,open\n") == ([], [])
    assert "'shut'" in file_faults(rule, b"1,shut\n2,open\n")[0][0]
    lines = FileRule(format="jsonl", entry_keys=["id"])
    assert file_faults(lines, b'{"id": 1}\n') == ([], []) != file_faults(lines, b'{"id": 1}\n{"n": 2}\n')
