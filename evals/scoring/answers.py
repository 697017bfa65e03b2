"""Judge an answer that is an object or an array: its shape, then each value and chart."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator

from analyst.agent.record import Record
from evals.scoring.charts import Chart, judge_chart
from evals.scoring.patterns import brief, differences
from evals.task import Check, Reply

ANSWERED = object()
"""Expects any value but null, where the right one is not known."""


def judge_answer(expected: dict[str, Any] | list[Any], reply: Reply) -> list[Check]:
    """Each expected entry is a pattern, a `Chart` or `ANSWERED`."""
    record = reply.record
    checks = [Check.of("shape", _shape_faults(expected, record))]
    given = _named(record.answer)
    slots = dict(zip(given, record.answers, strict=False))
    for name, wanted in _named(expected).items():
        got, slot = given.get(name), slots.get(name)
        if got is None:
            checks.append(Check(name, f"no answer: {slot.reason}" if slot else "no answer", answered=False))
        elif isinstance(wanted, Chart):
            step = slot.step if slot else None
            spec = record.plan.step(step).chart if record.plan and step else None
            found = judge_chart(wanted, got, spec, reply.figures.get(step or ""))
            checks += [Check(f"{name} {check.name}", check.fault) for check in found]
        else:
            checks.append(Check.of(name, () if wanted is ANSWERED else differences(wanted, got)))
    return checks


def _named(answer: Any) -> dict[str, Any]:
    if isinstance(answer, list):
        return {f"answer {number}": value for number, value in enumerate(answer, 1)}
    return answer if isinstance(answer, dict) else {}


def _shape_faults(expected: dict[str, Any] | list[Any], record: Record) -> Iterator[str]:
    if not isinstance(record.answer, type(expected)):
        yield f"{brief(record.answer)} is not an {'object' if isinstance(expected, dict) else 'array'}"
    elif list(_named(record.answer)) != list(_named(expected)):
        yield f"it has {list(_named(record.answer))}, not {list(_named(expected))}"
    else:
        yield from schema_faults(record)


def schema_faults(record: Record) -> Iterator[str]:
    """Against the contract's JSON Schema. A null is left to the check of that value."""
    if record.json_schema is None:
        yield "the record has no JSON Schema"
        return
    for error in Draft202012Validator(record.json_schema).iter_errors(record.answer):
        if error.instance is not None:
            yield f"{error.json_path} breaks the schema's {error.validator}: {brief(error.instance)}"
