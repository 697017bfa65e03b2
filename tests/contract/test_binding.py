import pytest

from analyst.agent.contract.binding import bind
from analyst.agent.contract.reading import read_contract
from analyst.agent.plan import Output, Plan

KEYED = "Return JSON with keys total_fare, top."
NUMBERED = "1. How many?\n2. Which?\n3. When?"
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
        ("Return a JSON array of cities.", "object", "json", "value"),
        ("How many?", "text", "string", "text"),
    ],
)
def test_a_stated_shape_holds_without_slots(request_text, shape, output_type, expected):
    assert bound(request_text, shape, ["a"], output_type=output_type)[0] == expected
