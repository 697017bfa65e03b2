"""Schemas going out, replies and error bodies coming back."""

import json
import time
from email.utils import formatdate
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from analyst.agent.model.faults import Kind, read_fault
from analyst.agent.model.quirks import Quirk, quirk_in
from analyst.agent.model.replies import BadReply, Completion, read_reply
from analyst.agent.model.schema import strict_schema
from analyst.tools.charts.spec import ChartSpec
from tests.support.model_server import error, strict_faults


class Part(BaseModel):
    """A docstring."""

    program: str = Field("", description="One query.")
    title: str = "none"
    kind: Literal["sql"] = "sql"


class Draft(BaseModel):
    steps: list[Part] = []
    chart: ChartSpec | None = None


class Tree(BaseModel):
    left: Part
    right: Part = Field(description="The other.")
    children: list["Tree"]


@pytest.mark.parametrize("reply", [Part, Draft, Tree, ChartSpec])
def test_schemas_are_strict(reply):
    assert strict_faults(strict_schema(reply)) == []


def test_schemas_carry_nothing_needless():
    assert strict_schema(Draft)["properties"]["steps"]["items"]["properties"] == {
        "program": {"type": "string", "description": "One query."},
        "title": {"type": "string"},
        "kind": {"type": "string", "enum": ["sql"]},
    }
    assert "docstring" not in json.dumps([strict_schema(Draft), strict_schema(Tree)])
    assert strict_schema(Tree)["$defs"].keys() == {"Part", "Tree"}


def test_a_free_form_dict_is_a_programming_error():
    class Loose(BaseModel):
        fields: dict[str, int]

    with pytest.raises(TypeError, match="Loose"):
        strict_schema(Loose)


PROGRAM = 'x = [1, 2, ]\ny = {"a": "```", } # \\'
WHOLE = json.dumps({"steps": [{"program": "SELECT 1"}, {"program": PROGRAM}]})


@pytest.mark.parametrize(
    "text",
    [
        WHOLE,
        f"```json\n{WHOLE}\n```",
        f'With {{"other": 1}} and {{}} in mind: {WHOLE} Done {{for now}}.',
        f'<think>{{"steps": []}}</think>{WHOLE}',
        f'Perhaps {{"steps": []}}</think>{WHOLE}',
        f"The plan: {WHOLE}",
        f"{WHOLE}\n{WHOLE}",
        WHOLE.replace("\\n", "\n"),
        WHOLE[:-2] + ",],}",
        WHOLE[:-3] + ', "title": null}]}',
    ],
)
def test_a_program_comes_through_its_wrapping_unchanged(text):
    assert read_reply(Completion(text), Draft) == Draft(steps=[Part(program="SELECT 1"), Part(program=PROGRAM)])


def test_no_part_of_a_reply_passes_for_the_whole():
    for end in range(len(WHOLE)):
        for schema in (Draft, Part):
            with pytest.raises(BadReply):
                read_reply(Completion(WHOLE[:end]), schema)


@pytest.mark.parametrize(
    "text",
    [
        f'{WHOLE} or {{"steps": []}}',
        f"<think>{WHOLE}",
        '{"plan": {"steps": []}}',
        '{"steps": [{"program": "SELECT "a" FROM t"}]}',
        '{"steps": [null]}',
        '{"steps":' + "[" * 100_000,
        "I cannot make out what {} stands for.",
    ],
    ids=lambda text: text[:30],
)
def test_a_doubtful_reply_is_not_guessed_at(text):
    with pytest.raises(BadReply):
        read_reply(Completion(text), Draft)


def test_a_guessed_key_shows_that_the_schema_was_ignored():
    with pytest.raises(BadReply, match=r"steps\.0\.sql") as caught:
        read_reply(Completion('{"steps": [{"sql": "SELECT 1"}]}'), Draft, exact_keys=True)
    assert caught.value.off_schema


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, [error("You exceeded your current quota. Please retry in 7.5s.")], Kind.RATE),
        (429, error("No.", "credit_balance_exhausted"), Kind.QUOTA),
        (400, error("Your project reached its spend limit."), Kind.QUOTA),
        (400, [error("API key not valid.")], Kind.KEY),
        (200, error("No credentials", 401), Kind.KEY),
        (400, {"error": "the request exceeds the available context size"}, Kind.TOO_LONG),
        (400, error("The prompt was filtered.", "content_filter"), Kind.REFUSED),
        (307, "", Kind.UNKNOWN),
        (529, None, Kind.BROKEN),
        (422, {"detail": [{"msg": "bad"}]}, Kind.REJECTED),
    ],
)
def test_faults_are_told_apart(status, body, kind):
    assert read_fault(status, body, {}).kind is kind


def test_the_forms_of_retry_after():
    def wait(headers, message="No."):
        return read_fault(429, error(message), headers).retry_after

    assert wait({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert 20 < wait({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert wait({}, "Please try again in 500ms.") == 0.5
    assert wait({"retry-after": "soon"}) is None


@pytest.mark.parametrize(
    ("status", "message", "quirk"),
    [
        (404, "No endpoints found that support image input", Quirk.NO_IMAGES),
        (500, "image input is not supported", Quirk.NO_IMAGES),
        (400, "image_url is only supported by certain models", Quirk.NO_IMAGES),
        (400, "We do not support image format bmp", None),
        (429, "Lower max_tokens or slow down", None),
    ],
)
def test_quirks_are_read_from_the_wording(status, message, quirk):
    assert quirk_in(read_fault(status, error(message), {}), set(), has_images=True) is quirk


def test_a_think_tag_inside_a_program_is_left_alone():
    program = "SELECT '<think>a</think>'"
    assert read_reply(Completion(json.dumps({"program": program})), Part).program == program
