"""Refusals: every 4xx is `{"detail": "what is wrong and what to do"}`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException as RoutingError
from starlette.requests import ClientDisconnect

from analyst.agent.errors import BadRequest, NotKept, UnknownRun

RETRY_SECONDS = 5

_MEANINGS = {
    400: "The body is malformed.",
    401: "The bearer token is missing or wrong.",
    403: "The request comes from another web site, or names a host that this server does not answer to.",
    404: "There is no such run or file.",
    408: "The upload stalled, or outlasted the deadline.",
    409: "The run does not have what this needs.",
    413: "The upload is too large, or has too many files.",
    422: "The question, an option, the plan or the schema cannot be used.",
    429: "The queue is full. Retry-After says when to try again.",
    503: "The service cannot keep a run now, as with a full disk.",
}
_ROUTING = {
    "Not Found": "Nothing is served at this path. Questions go to POST /api/, and GET /openapi.json lists the rest.",
    "Method Not Allowed": "This path does not take that method; the Allow header names one that it does. "
    'Questions are posted, as in: curl URL/api/ -F "questions.txt=@question.txt" -F "data.csv=@data.csv"',
}


class Refusal(BaseModel):
    detail: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI entries of these refusals."""
    return {status: {"model": Refusal, "description": _MEANINGS[status]} for status in statuses}


def busy(why: str) -> HTTPException:
    advice = f"Send the request again in {RETRY_SECONDS} seconds."
    return HTTPException(429, f"The service is busy: {why}. {advice}", {"Retry-After": str(RETRY_SECONDS)})


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def handle_refusals(app: FastAPI) -> None:
    @app.exception_handler(RoutingError)
    async def refused(_: Request, error: RoutingError) -> Response:
        return refusal(error.status_code, _ROUTING.get(error.detail, error.detail), error.headers)

    @app.exception_handler(BadRequest)
    async def unusable(_: Request, error: BadRequest) -> Response:
        return refusal({UnknownRun: 404, NotKept: 409}.get(type(error), 422), str(error))

    @app.exception_handler(RequestValidationError)
    async def bad_option(_: Request, error: RequestValidationError) -> Response:
        # An option that may be left out is refused twice, and the first time says why.
        faults = {fault["loc"][:2][-1]: fault["msg"] for fault in reversed(error.errors())}
        return refusal(422, " ".join(f"The option {name} cannot be used. {why}." for name, why in faults.items()))

    @app.exception_handler(ClientDisconnect)
    async def hung_up(_: Request, error: ClientDisconnect) -> Response:
        return refusal(400, "The connection closed before the body was complete. Send the request again.")
