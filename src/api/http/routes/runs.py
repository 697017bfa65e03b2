"""/runs: a job in the background, and any run's record, events, plan and files."""

import asyncio
import json
import re
from collections.abc import AsyncIterable
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

from analyst.agent import reports
from analyst.agent.deadline import Deadline
from analyst.agent.errors import BadRequest
from analyst.agent.plan import Plan, parse_plan, parse_settings
from analyst.agent.record import Record, Summary
from analyst.agent.services import Services
from analyst.agent.storable import storable
from analyst.agent.store import Inputs
from analyst.api.http.bodies import blocks
from analyst.api.http.dispatcher import Dispatcher
from analyst.api.http.events import live_events, stored_events
from analyst.api.http.options import Options, RerunOptions
from analyst.api.http.refusals import documented
from analyst.api.http.routes import JOB_BODY, QueryOptions, TheDispatcher
from analyst.api.http.submission import MOST_PLAN_BYTES, Submission, new_run, receive, upload_folder

router = APIRouter()

MOST_LISTED = 50

_NO_RUN = "There is no such run. Check the id; a record also goes when it is deleted or expires."
_PLAN_BODY = {"required": True, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Plan"}}}}
_STARTS = documented(400, 404, 408, 409, 413, 422, 429, 503)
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


async def _record(run_id: str, request: Request, dispatcher: TheDispatcher) -> Record:
    """A run is served from memory until it is stored."""
    if active := dispatcher.active.get(run_id):
        record = None if active.deleted else active.run.record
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


@router.post("/runs", status_code=202, openapi_extra=JOB_BODY, responses=_STARTS)
async def start(request: Request, response: Response, options: QueryOptions, dispatcher: TheDispatcher) -> Started:
    """Start the job of POST /api/ in the background."""
    with dispatcher.attend():
        await dispatcher.until_stored(options.after)
        return await _started(await receive(request, options, dispatcher.services), request, response, dispatcher)


@router.get("/runs")
async def recent(dispatcher: TheDispatcher) -> list[Summary]:
    """The newest runs. Only a service that has a token lists them."""
    require_token(dispatcher)
    return (await dispatcher.summaries())[:MOST_LISTED]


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


@router.get("/runs/{run_id}/events", response_class=EventSourceResponse, responses=_FOUND)
async def events(record: TheRecord, dispatcher: TheDispatcher) -> AsyncIterable[ServerSentEvent]:
    """The run's progress as server-sent events: `record`, then `sources`, `plan` and `step`, then `done`."""
    active = dispatcher.active.get(record.id)
    async for event in live_events(active.run) if active else stored_events(record, dispatcher.services.store):
        yield event


@router.get(
    "/runs/{run_id}/export/{format}",
    response_class=Response,
    responses={200: {"description": "The report, as a download.", "content": {"*/*": {}}}}
    | _FOUND
    | documented(409, 429),
)
async def export(format: str, record: TheRecord, dispatcher: TheDispatcher) -> Response:
    """The run, with its earlier turns, as a report: html, pdf, xlsx or ipynb."""
    deadline = Deadline(dispatcher.services.settings.deadline)
    await _until_stored(record, dispatcher)
    async with dispatcher.turn(deadline):
        data = await reports.export(dispatcher.services, record.id, format, timeout=deadline.left)
    name = "-".join(re.findall(r"[a-z0-9]+", record.question.lower())[:8])[:60] or "report"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return Response(data, headers=headers, media_type=reports.FORMATS[format])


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
    responses=_STARTS,
)
async def rerun(
    record: TheRecord,
    request: Request,
    response: Response,
    options: Annotated[RerunOptions, Query()],
    dispatcher: TheDispatcher,
) -> Started:
    """Run this plan on that run's question and data, with no model. The new run is a version of that one."""
    services = dispatcher.services
    deadline = options.clock(request, services.settings.deadline)
    with dispatcher.attend():
        text = b"".join([block async for block in blocks(request, MOST_PLAN_BYTES, deadline)])
        plan = await asyncio.to_thread(parse_plan, text, services.settings.max_steps)
        await _until_stored(record, dispatcher)
        kept = (await asyncio.to_thread(services.store.earlier, record.id, with_data=False)).kept
        values = {
            name: value
            for name, value in record.parameters.items()
            if plan.parameters.get(name) == (record.plan and record.plan.parameters.get(name))
        }
        changes = {"plan": plan, "parameters": values | parse_settings(options.set), "use_model": False}
        changes |= {"edit_of": record.id} | ({"after": record.id, "attachments": []} if kept else {})
        submission = await _again(record, options, deadline, services, changes)
        return await _started(submission, request, response, dispatcher)


@router.post("/runs/{run_id}/retry", status_code=202, responses=_STARTS)
async def retry(
    record: TheRecord, request: Request, response: Response, options: QueryOptions, dispatcher: TheDispatcher
) -> Started:
    """Run that run's job again as it was sent, as after a crash. The new run is a version of that one."""
    services = dispatcher.services
    with dispatcher.attend():
        await _until_stored(record, dispatcher)
        # An interrupted follow-up still has the earlier turn's data as its own.
        follows = record.after and (record.id if record.status == "interrupted" else record.after)
        changes = {"edit_of": record.id, "after": follows}
        submission = await _again(
            record, options, options.clock(request, services.settings.deadline), services, changes
        )
        return await _started(submission, request, response, dispatcher)


def require_token(dispatcher: Dispatcher) -> None:
    if not dispatcher.services.settings.api_token:
        raise HTTPException(403, "Runs are listed only to the holder of a token. Set ANALYST_API_TOKEN, and send it.")


async def _again(
    record: Record, options: Options, deadline: Deadline, services: Services, changes: dict[str, Any]
) -> Submission:
    async with upload_folder() as folder:
        has_data = changes.get("attachments") == []
        inputs = await asyncio.to_thread(services.store.copy_inputs, record.id, None if has_data else folder)
        if not (inputs or has_data):
            remedy = "Post the question and the files again, with the plan as the part _plan."
            raise HTTPException(409, f"That run's input files were not kept. {remedy}")
        given = {"deadline": deadline, "offline": record.offline or options.offline, "missing": options.missing}
        job = (inputs or Inputs(attachments=[])).job(record.question, copies=folder, **given | changes)
        return Submission(await asyncio.to_thread(new_run, services, job), folder)


async def _started(submission: Submission, request: Request, response: Response, dispatcher: Dispatcher) -> Started:
    request.state.run = run_id = await dispatcher.start(submission)
    response.headers.update({"Location": f"/runs/{run_id}", "X-Analyst-Run": run_id})
    return Started(id=run_id, url=f"/runs/{run_id}")


async def _until_stored(record: Record, dispatcher: Dispatcher) -> None:
    if record.status == "running":
        raise HTTPException(409, "The run has not ended. Wait for the event `done`, or for its record's status.")
    await dispatcher.until_stored(record.id)


def _saved(plan: Plan) -> bytes:
    return Plan.model_validate(json.loads(storable(plan))).to_json().encode()
