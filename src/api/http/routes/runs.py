"""/runs: a job in the background, and any run's record, events, plan and files."""

import asyncio
import datetime as dt
import json
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel

from analyst.agent.errors import BadRequest
from analyst.agent.job import Job
from analyst.agent.plan import Plan, PlannerName, parse_plan
from analyst.agent.record import Record, Status
from analyst.agent.run import Run
from analyst.agent.storable import storable
from analyst.agent.store import Store
from analyst.api.http.bodies import blocks
from analyst.api.http.dispatcher import Dispatcher
from analyst.api.http.events import live_events, stored_events
from analyst.api.http.refusals import documented
from analyst.api.http.routes import JOB_BODY, QueryOptions, TheDispatcher
from analyst.api.http.submission import MOST_PLAN_BYTES, Submission, receive, upload_folder

router = APIRouter()

MOST_LISTED = 50

_NO_RUN = "There is no such run. Check the id; a record also goes when it is deleted or expires."
_PLAN_BODY = {"required": True, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Plan"}}}}
_FOUND = documented(404, 422)
# Nothing that a browser would run: whatever is not listed is plain bytes.
_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".webp": "image/webp",
    ".json": "application/json",
    ".csv": "text/csv",
    ".md": "text/plain",
    ".txt": "text/plain",
}


class Started(BaseModel):
    id: str
    url: str


class Summary(BaseModel):
    id: str
    created: dt.datetime
    status: Status
    question: str
    """Its first 200 characters."""
    files: list[str]
    planner: PlannerName | None
    seconds: float | None


async def _record(run_id: str, request: Request, dispatcher: TheDispatcher) -> Record:
    """A run is served from memory until it is stored."""
    if flight := dispatcher.flights.get(run_id):
        record = None if flight.deleted else flight.run.record
    else:
        try:
            record = await asyncio.to_thread(dispatcher.services.store.load, run_id)
        except BadRequest:
            raise
        except (OSError, ValueError):
            raise HTTPException(404, "The run's record cannot be read any more. Send the request again.") from None
    if record is None:
        raise HTTPException(404, _NO_RUN)
    request.state.run = run_id
    return record


TheRecord = Annotated[Record, Depends(_record)]


@router.post("/runs", status_code=202, openapi_extra=JOB_BODY, responses=documented(400, 408, 413, 422, 429))
async def start(request: Request, response: Response, options: QueryOptions, dispatcher: TheDispatcher) -> Started:
    """Start the job of POST /api/ in the background."""
    with dispatcher.attend():
        return await _started(await receive(request, options, dispatcher.services), request, response, dispatcher)


@router.get("/runs")
async def recent(dispatcher: TheDispatcher) -> list[Summary]:
    """The newest runs. Only a service that has a token lists them."""
    if not dispatcher.services.settings.api_token:
        raise HTTPException(403, "Runs are listed only to the holder of a token. Set ANALYST_API_TOKEN, and send it.")
    live = {run_id: _summary(flight.run.record) for run_id, flight in dispatcher.flights.items() if not flight.deleted}
    found = await asyncio.to_thread(_stored_summaries, dispatcher.services.store) | live
    return sorted(found.values(), key=lambda summary: summary.created.timestamp(), reverse=True)[:MOST_LISTED]


@router.get("/runs/{run_id}", response_model=Record, responses=_FOUND)
async def record(record: TheRecord) -> Response:
    """The run's record, as it stands."""
    return Response(storable(record), media_type="application/json")


@router.delete("/runs/{run_id}", status_code=204, responses=_FOUND)
async def delete(run_id: str, request: Request, dispatcher: TheDispatcher) -> None:
    """Stop the run, and remove its record, files and inputs."""
    if not await dispatcher.delete(run_id):
        raise HTTPException(404, _NO_RUN)
    request.state.run = run_id


@router.get(
    "/runs/{run_id}/events",
    response_class=Response,
    responses={200: {"description": "`record`, then `sources`, `plan` and `step`, then `done`."}} | _FOUND,
    openapi_extra={"responses": {"200": {"content": {"text/event-stream": {}}}}},
)
async def events(record: TheRecord, dispatcher: TheDispatcher) -> Response:
    """The run's progress as server-sent events."""
    flight = dispatcher.flights.get(record.id)
    stream = live_events(flight.run) if flight else stored_events(record, dispatcher.services.store)
    return EventSourceResponse(stream, headers={"X-Accel-Buffering": "no"})


@router.get("/runs/{run_id}/plan", response_model=Plan, responses=_FOUND | documented(409))
async def plan(record: TheRecord) -> Response:
    """The run's plan, to save and send as `_plan`."""
    if record.plan is None:
        raise HTTPException(409, "The run has no plan: it is not planned yet, or ended before it was. See its record.")
    return Response(_saved(record.plan), media_type="application/json")


@router.get(
    "/runs/{run_id}/artefacts/{name:path}",
    response_class=Response,
    responses={200: {"description": "The file, as a download.", "content": {"*/*": {}}}} | _FOUND | documented(409),
)
async def artefact(name: str, record: TheRecord, dispatcher: TheDispatcher) -> Response:
    """A step's table, image or figure, by the name in its `artefacts`, or a deliverable as `out/<path>`."""
    await _until_stored(record, dispatcher)
    if not (path := await asyncio.to_thread(dispatcher.services.store.artefact, record.id, name)):
        raise HTTPException(404, "The run has no such file. Its record names them, in each step's artefacts.")
    media_type = _MEDIA_TYPES.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")
    return FileResponse(path, media_type=media_type, filename=path.name)


@router.post(
    "/runs/{run_id}/rerun",
    status_code=202,
    openapi_extra={"requestBody": _PLAN_BODY},
    responses=documented(400, 404, 408, 409, 413, 422, 429),
)
async def rerun(
    record: TheRecord, request: Request, response: Response, options: QueryOptions, dispatcher: TheDispatcher
) -> Started:
    """Run this plan on that run's question and files, with no model."""
    services = dispatcher.services
    deadline = options.clock(request, services.settings.deadline)
    with dispatcher.attend():
        text = b"".join([block async for block in blocks(request, MOST_PLAN_BYTES, deadline)])
        plan = await asyncio.to_thread(parse_plan, text, services.settings.max_steps)
        await _until_stored(record, dispatcher)
        async with upload_folder() as folder:
            if not (inputs := await asyncio.to_thread(services.store.copy_inputs, record.id, folder)):
                remedy = "Post the question and the files again, with the plan as the part _plan."
                raise HTTPException(409, f"That run's input files were not kept. {remedy}")
            job = Job(
                question=record.question,
                attachments=inputs.attachments,
                plan=plan,
                json_schema=inputs.json_schema,
                deadline=deadline,
                offline=record.offline or options.offline,
                missing=options.missing,
                use_model=False,
                uploaded=True,
            )
            run = await asyncio.to_thread(Run, services, job)
        return await _started(Submission(run, folder), request, response, dispatcher)


async def _started(submission: Submission, request: Request, response: Response, dispatcher: Dispatcher) -> Started:
    request.state.run = run_id = await dispatcher.start(submission)
    response.headers.update({"Location": f"/runs/{run_id}", "X-Analyst-Run": run_id})
    return Started(id=run_id, url=f"/runs/{run_id}")


async def _until_stored(record: Record, dispatcher: Dispatcher) -> None:
    if record.status == "running":
        raise HTTPException(409, "The run has not ended. Wait for the event `done`, or for its record's status.")
    if flight := dispatcher.flights.get(record.id):
        await flight.stored.wait()


def _saved(plan: Plan) -> bytes:
    return Plan.model_validate(json.loads(storable(plan))).to_json().encode()


def _stored_summaries(store: Store) -> dict[str, Summary]:
    summaries = {}
    for run_id in store.ids()[:MOST_LISTED]:
        with suppress(OSError, ValueError):
            if record := store.load(run_id):
                summaries[run_id] = _summary(record)
    return summaries


def _summary(record: Record) -> Summary:
    return Summary.model_validate(dict(record) | {"question": record.question[:200]})
