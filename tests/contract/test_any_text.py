"""No text makes the reader raise, or holds up the process that it runs in."""

import random
import time

import pytest

from analyst.agent.contract.binding import bind, declined_plan
from analyst.agent.contract.reading import MOST_ANSWERS, read_contract
from analyst.agent.contract.schema import compile_schema

PIECES = [
    *"{}[]()<>\"'`*|,.:;?-#/\\@=\n \t\r\x00\ud800İſ？٣²9a",
    *(
        "\n\n",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n2. ",
        "\n```\n",
        "...",
        "/*",
        "| key |\n",
        '{"a": ',
        '["a", ',
        "a, ",
        "A. ",
    ),
    *("Return a JSON object with keys ", "Return JSON with keys:\n", "Respond with a JSON array of ", "What is it?"),
    *(
        "Write out/a.csv ",
        "out/b.json ",
        "out/c.md ",
        "in/a.csv ",
        "columns: a, b",
        "Hi ",
        "Thanks",
        "Columns:\n",
        "keys: ",
    ),
    *(
        "a with two decimals",
        "a must be one of: ",
        "Each entry has ",
        "do not use ",
        "under 9 kB base64",
    ),
]


def test_no_text_raises():
    chance = random.Random(1)
    for _ in range(600):
        contract = read_contract("".join(chance.choices(PIECES, k=chance.randint(0, 30))))
        bound, plan = bind(contract, declined_plan(contract, "none"), saved=False)
        compile_schema(bound)
        assert bind(bound, plan, saved=False) == bind(contract, plan, saved=False) == (bound, plan)
        assert [slot.name for slot in bound.slots] == [output.name for output in plan.outputs] != []


@pytest.mark.parametrize(
    "piece",
    [" ", "a", "\n", "{", "\n1. a?", "a, ", "out/a.csv ", "Return JSON with keys:\n- a\n"],
)
def test_long_text_takes_linear_time(piece):
    """Quadratic work on this much text takes minutes."""
    started = time.process_time()
    contract = read_contract("Return JSON with keys " + piece * (200_000 // len(piece)) + "x")
    assert time.process_time() - started < 10
    assert len(contract.slots) <= MOST_ANSWERS and len(contract.questions) <= MOST_ANSWERS
