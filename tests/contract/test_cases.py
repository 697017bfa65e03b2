"""Requests and what is read from them. The cases in cases/ are model-written.

A case is a request, then one or more lines that start with "=> ". In questions.txt, "all: " marks the context.
"""

import re
from pathlib import Path

import pytest

from analyst.agent.contract.reading import read_contract
from analyst.agent.contract.terms import DEFAULT_MAX_CHARS

INPUTS = ["trips.csv", "in/stock.csv", "out/last.csv"]


def cases(name):
    text = (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8")
    for request, expected in re.findall(r"(.+?)\n((?:=> [^\n]*\n)+)", text, re.S):
        request = request.strip("\n")
        yield pytest.param(request, [line[3:] for line in expected.splitlines()], id=ascii(request[:60]))


def slot_summary(slot):
    terms = [slot.type, slot.image_format != "png" and slot.image_format]
    terms.append(slot.max_chars != DEFAULT_MAX_CHARS and slot.max_chars)
    return ":".join(str(term) for term in [slot.name, *terms] if term)


def file_summary(slot):
    def spelled(value):
        if isinstance(value, str | bool):
            return value
        if isinstance(value, dict):
            return ",".join(f"{key}:{'|'.join(v) if isinstance(v, list) else v}" for key, v in value.items())
        return ",".join(value)

    rule = slot.file.model_dump(exclude_defaults=True, exclude={"format"})
    return " ".join([slot.name, *(f"{name}={spelled(value)}" for name, value in rule.items())])


def summary(contract):
    if contract.shape == "files":
        return [file_summary(slot) for slot in contract.slots] or ["files open"]
    return [f"{contract.shape or 'any'} {', '.join(map(slot_summary, contract.slots)) or 'open'}"]


@pytest.mark.parametrize(("text", "expected"), [*cases("answers.txt"), *cases("files.txt")])
def test_shape_slots_and_rules(text, expected):
    assert summary(read_contract(text, INPUTS)) == expected


@pytest.mark.parametrize(("text", "expected"), list(cases("questions.txt")))
def test_questions(text, expected):
    contract = read_contract(text)
    assert contract.questions == [line for line in expected if not line.startswith("all: ")]
    assert [f"all: {line}" for line in contract.context.splitlines()] == expected[len(contract.questions) :]


@pytest.mark.parametrize(("text", "expected"), list(cases("certainty.txt")))
def test_only_a_form_beyond_doubt_binds(text, expected):
    assert ["binds" if read_contract(text, INPUTS).binds else "guess"] == expected


@pytest.mark.parametrize(("text", "expected"), list(cases("network.txt")))
def test_whether_the_network_is_forbidden(text, expected):
    assert ["offline" if read_contract(text).offline else "online"] == expected
