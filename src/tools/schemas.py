"""Validation against a JSON Schema, as a worker's job."""

from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry


def first_fault(job: dict[str, Any]) -> str | None:
    """The most telling way in which `value` breaks `schema`. The empty registry keeps references from being fetched."""
    validator = validator_for(job["schema"], Draft202012Validator)(job["schema"], registry=Registry())
    fault = best_match(validator.iter_errors(job["value"]))
    return f"{fault.json_path}: {fault.message[-300:]}" if fault else None
