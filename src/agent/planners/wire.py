"""The flat, strict form in which the model writes plans and steps. It offers only what the run can use."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, create_model

from analyst.agent.file_rules import FileRule, file_format
from analyst.agent.plan import Check, OutputType, Parameters, Shape
from analyst.agent.specialists import SpecialistName, specialist
from analyst.tools.read_options import ReadOptions

DECLINE = "none"


@dataclass(frozen=True)
class PromptScope:
    """What this call's prompt and schema cover. Whatever is left out costs no tokens."""

    specialists: tuple[SpecialistName, ...]
    files: bool = False
    lake: bool = False
    spark: bool = False
    looks: bool = False
    rereads: bool = False
    reports: bool = False


def _as_pairs(given: Any) -> Any:
    """
    >>> _as_pairs({"city": "Zürich"})
    ['city="Zürich"']
    """
    if not isinstance(given, dict):
        return given
    return [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in given.items()]


Pairs = Annotated[list[str], BeforeValidator(_as_pairs)]
"""`name=value`, because a strict schema cannot hold an object whose keys are free."""


class Rule(BaseModel):
    columns: list[str] = []
    sort: list[str] = []
    decimals: Pairs = []
    keys: list[str] = []
    entry_keys: list[str] = []
    allowed: list[str] = []
    mentions: list[str] = []
    separator: str = ""
    headerless: bool = False

    def of_file(self, name: str) -> FileRule:
        orders = [re.split(r" (?=(?i:asc|desc)$)", key.strip()) for key in self.sort]
        changes = {
            "format": file_format(name),
            "sort": [(order[0], order[1].lower() if order[1:] else "asc") for order in orders],
            "decimals": _split(self.decimals),
            "allowed": {key: values.split("|") for key, values in _split(self.allowed).items()},
        }
        return FileRule.model_validate(self.model_dump() | changes)


class Reread(BaseModel):
    file: str
    options: Pairs

    def read_options(self) -> ReadOptions:
        options: dict[str, Any] = {name: value.strip('"') for name, value in _split(self.options).items()}
        return ReadOptions(**options | ({"missing": options["missing"].split("|")} if "missing" in options else {}))


class Answer(BaseModel):
    name: str
    type: OutputType
    step: str


class FileAnswer(Answer):
    rule: Rule | None = None


@cache
def step_form(specialists: tuple[SpecialistName, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        "id": (str, ...),
        "reading": (str, ""),
        "specialist": (Literal[(*specialists, DECLINE)], ...),
        "program": (str, ""),
    }
    fields |= {name: (form | None, None) for name in specialists if (form := specialist(name).form)}
    return create_model("Step", **fields)


@cache
def plan_form(offer: PromptScope) -> type[BaseModel]:
    step: Any = step_form(offer.specialists)
    fields: dict[str, Any] = {
        "assumptions": (list[str], []),
        "parameters": (Pairs, []),
        **({"reread": (list[Reread], [])} if offer.rereads else {}),
        "steps": (list[step], []),
        "shape": (Shape, "value"),
        "outputs": (list[FileAnswer] if offer.files else list[Answer], []),
        **({"checks": (list[Check], [])} if offer.files else {}),
    }
    return create_model("Plan", **fields)


def lone_step(step_id: str, reply: dict[str, Any]) -> dict[str, Any]:
    """Asked for one step, a model may send a whole plan. The step is that of the same id, or else its only one."""
    listed = reply.get("steps")
    steps = [step for step in listed if isinstance(step, dict)] if isinstance(listed, list) else []
    meant = [step for step in steps if step.get("id") == step_id] or steps
    return meant[0] if len(meant) == 1 else reply


def parameters_of(pairs: list[str]) -> Parameters:
    """
    >>> parameters_of(["month=2025-03", "$least = 10.5", "code=007", 'year="2024"'])
    {'month': '2025-03', 'least': 10.5, 'code': '007', 'year': '2024'}
    """
    literal = re.compile(r'-?(?:0|[1-9]\d{0,17})(?:\.\d+)?|true|false|"[^"\\\0-\x1f]*"')
    return {
        name.lstrip("$"): json.loads(text) if literal.fullmatch(text) else text.strip("'")
        for name, text in _split(pairs).items()
    }


def unfenced(program: str) -> str:
    """
    >>> unfenced("```sql\\nFROM t\\n```")
    'FROM t'
    """
    fenced = re.fullmatch(r"\s*```\w*\n(.*?)\n?```\s*", program, re.S)
    return fenced[1] if fenced else program


def _split(pairs: list[str]) -> dict[str, str]:
    return {name.strip(): value.strip(" ") for name, _, value in (pair.partition("=") for pair in pairs)}
