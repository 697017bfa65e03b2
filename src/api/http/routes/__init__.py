"""The routes, and what they share."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request

from analyst.api.http.dispatcher import Dispatcher
from analyst.api.http.options import Options


async def _dispatcher(request: Request) -> Dispatcher:
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher


TheDispatcher = Annotated[Dispatcher, Depends(_dispatcher)]
QueryOptions = Annotated[Options, Query()]

_FILE = {"type": "string", "format": "binary"}
_QUESTION = {"description": "The questions, and the format in which to answer."}

JOB_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {
                        "questions.txt": _FILE | _QUESTION,
                        "_plan": _FILE | {"description": "A saved plan."},
                        "_schema": _FILE | {"description": "A JSON Schema for the answer."},
                        "_parameters": _FILE | {"description": "A JSON object of values for the plan's parameters."},
                        "_project": _FILE | {"description": "Notes, metrics and reading options, as in analyst.toml."},
                    },
                    "additionalProperties": _FILE,
                }
            },
            "application/json": {
                "schema": {
                    "type": "object",
                    "properties": {
                        "questions.txt": {"type": "string"} | _QUESTION,
                        "_plan": {"anyOf": [{"$ref": "#/components/schemas/Plan"}, {"type": "string"}]},
                        "_schema": {"type": ["object", "string"]},
                        "_parameters": {"type": ["object", "string"]},
                    },
                    "additionalProperties": {"type": "string"},
                },
                "example": {"questions.txt": "What is the total fare?", "trips.csv": "city,fare\nLeeds,12\nYork,20\n"},
            },
            "application/zip": {"schema": _FILE | {"description": "A workspace that holds its questions.txt."}},
            "text/plain": {"schema": {"type": "string"} | _QUESTION},
        },
    }
}
"""Bodies are streamed by hand, so FastAPI cannot describe them."""
