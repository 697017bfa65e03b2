"""A record as JSON, whatever a program or a model has put into it."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

_DEEPEST = 100


def storable(content: BaseModel) -> bytes:
    """pydantic gives up on half of a surrogate pair, and on very deep nesting. Those alone are then replaced."""
    try:
        return content.model_dump_json().encode()
    except ValueError:
        return to_json(_tamed(content, 0), inf_nan_mode="null")


def _tamed(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if not isinstance(value, BaseModel | dict | list | tuple):
        return value
    if depth > _DEEPEST:
        return "(nested too deeply to keep)"
    if isinstance(value, list | tuple):
        return [_tamed(item, depth + 1) for item in value]
    return {_tamed(name, depth): _tamed(item, depth + 1) for name, item in dict(value).items()}
