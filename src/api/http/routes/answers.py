"""POST /api/: the answer in the reply."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response

from analyst.api.http.bodies import MB, declared_size
from analyst.api.http.refusals import documented
from analyst.api.http.replies import HEADERS, Explained, reply
from analyst.api.http.routes import JOB_BODY, QueryOptions, TheDispatcher
from analyst.api.http.submission import receive

router = APIRouter()

_ANSWER: dict[str, Any] = {
    "description": "The answer in the shape that was asked for, even a partial one.",
    "model": Explained | dict[str, Any] | list[Any] | str | float | bool | None,
    "headers": {name: {"description": text, "schema": {"type": "string"}} for name, text in HEADERS.items()},
    "content": {"text/plain": {"schema": {"type": "string"}}, "application/zip": {}},
}


@router.post("/api", include_in_schema=False)
@router.post("/api/", openapi_extra=JOB_BODY, responses={200: _ANSWER} | documented(400, 404, 408, 409, 413, 422, 429))
async def answer(request: Request, options: QueryOptions, dispatcher: TheDispatcher) -> Response:
    """Answer questions about the attached files and the URLs that they name, by the deadline."""
    # A repeat needs no place in a full queue. To find out whether it is one is worth a small upload.
    with dispatcher.attend(may_join=not options.fresh and 0 < declared_size(request) <= MB):
        await dispatcher.until_stored(options.after)
        outcome = await dispatcher.answer(await receive(request, options, dispatcher.services))
    request.state.run = outcome.record.id
    return await asyncio.to_thread(reply, outcome, explain=options.explain, accept=request.headers.get("accept", ""))
