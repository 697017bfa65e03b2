"""A result as the type that its output has."""

import datetime as dt
from decimal import Decimal
from typing import Any

from analyst.agent.contract.terms import Slot
from analyst.agent.deliverables.conversion import as_decimal, as_json, as_text
from analyst.agent.deliverables.rendering import parsed
from analyst.agent.plan import IMAGE_TYPES, Output, OutputType
from analyst.tools.errors import ToolError
from analyst.tools.results import Result

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class NoAnswer(Exception):
    """The program ran, and there is nothing to report."""


def pick(result: Result, output: Output, *, shared: bool) -> Result:
    """The part of a dict, or of a one-row table, that bears the output's name."""
    if result.image or not (shared or output.type not in ("json", "file")):
        return result
    parts = result.value
    if result.kind == "table" and result.frame and result.frame.rows == 1:
        parts = result.frame.records()[0]
    if isinstance(parts, dict) and output.name in parts:
        return Result("value", value=parts[output.name])
    return result


def natural_type(result: Result, planned: OutputType) -> OutputType:
    """Where the request states no type, the value's own beats the planner's guess: a number stays a number."""
    if planned == "file":
        return planned
    if result.image:
        return planned if planned in IMAGE_TYPES else "data_uri"
    value = result.plain() if result.kind == "value" or (result.frame and result.frame.rows == 1) else None
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    if is_number and (planned == "string" or (planned == "integer" and not isinstance(as_json(value), int))):
        return "number"
    return planned


def coerce(result: Result, output_type: OutputType, slot: Slot) -> Any:
    """Raises `NoAnswer`, or `ToolError` when the result is not of that type and cannot be made so without loss."""
    if result.image:
        raise ToolError("The step gave an image.")
    if output_type == "json":
        return as_json(_defined(_nested(result, slot)))
    value = _defined(_single(result))
    match output_type:
        case "string":
            at_midnight = isinstance(value, dt.datetime) and value.time() == dt.time() and value.tzinfo is None
            return as_text(value.date() if at_midnight else value)
        case "boolean" if (truth := _TRUTHS.get(as_text(value).strip().lower())) is not None:
            return truth
        case "number" | "integer" if (number := as_decimal(value)) is not None:
            if output_type == "number" or isinstance(as_json(number), int):
                return _defined(as_json(value if isinstance(value, float) else number))
    raise ToolError(f"The step gave {as_text(value)[:80]!r}, which is not of that type.")


def _nested(result: Result, slot: Slot) -> Any:
    frame = result.frame if result.kind == "table" else None
    value = parsed(result.plain())
    if frame and len(frame.columns) == 1 and slot.wants_flat_list:
        return value if frame.rows == 1 and isinstance(value, list) else [row[0] for row in frame.all_rows()]
    if frame and slot.wants_list and not isinstance(value, list | dict):
        return frame.records()
    if frame and frame.rows and len(frame.columns) == 2 and slot.wants_mapping:
        mapping = {as_text(key): item for key, item in frame.all_rows()}
        # One row of two figures is an object already, whose keys are its columns.
        if len(mapping) == frame.rows and (frame.rows > 1 or isinstance(frame.head[0][0], str | dt.date)):
            return mapping
    if frame and frame.rows == 1 and slot.wants_object and not isinstance(value, dict):
        return frame.records()[0]
    return value


def _single(result: Result) -> Any:
    frame = result.frame if result.kind == "table" else None
    if frame and frame.rows == 0:
        raise NoAnswer("The query returned no rows.")
    if frame and (frame.rows, len(frame.columns)) != (1, 1):
        raise ToolError(f"The step gave {frame.rows:,} row(s) of {', '.join(frame.columns)}; one value is needed.")
    value = result.plain()
    if isinstance(value, dict | list):
        raise ToolError(f"The step gave a {type(value).__name__}; one value is needed.")
    return value


def _defined(value: Any) -> Any:
    if not isinstance(value, dict | list) and as_json(value) is None:
        raise NoAnswer(
            "The result is undefined (null, NaN or infinite): no row qualifies, a divisor is zero, "
            "or a column does not vary."
        )
    return value
