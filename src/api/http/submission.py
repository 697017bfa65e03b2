"""From a request to a run that is ready to start, with its uploads in a folder of their own."""

import asyncio
import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path

from fastapi import HTTPException, Request
from pydantic import TypeAdapter, ValidationError

from analyst.agent import prompts
from analyst.agent.contract.schema import parse_schema
from analyst.agent.errors import BadRequest, describe_crash
from analyst.agent.job import Job
from analyst.agent.plan import Parameters, parse_plan
from analyst.agent.project import parse_project, read_project
from analyst.agent.run import Run
from analyst.agent.services import Services
from analyst.api.http.bodies import MB, Part, Spool, media_type, spool_multipart, spool_whole, too_many_files
from analyst.api.http.fields import split_body
from analyst.api.http.names import PARAMETERS, PROJECT, RESERVED, find_question, name_files
from analyst.api.http.options import Options
from analyst.api.http.refusals import RETRY_SECONDS
from analyst.api.http.workspaces import open_workspace
from analyst.api.inputs import decode_question

log = logging.getLogger("analyst.http")

MOST_PLAN_BYTES = 8 * MB

_NO_QUESTION = (
    "The request has no question, or an empty one. Send it as the part questions.txt, as in: "
    'curl URL -F "questions.txt=@question.txt" -F "data.csv=@data.csv"'
)


@dataclass(frozen=True)
class Submission:
    run: Run
    folder: Path
    """The uploads. Whoever takes the submission removes it."""
    key: str | None = None
    """The same for requests that may share a run or a plan."""
    fresh: bool = False


async def receive(request: Request, options: Options, services: Services, *, question: str = "") -> Submission:
    """With a `question`, the body has none, and all its parts are files."""
    settings = services.settings
    deadline, limit = options.clock(request, settings.deadline), settings.max_upload_mb * MB
    async with upload_folder() as folder:
        with closing(Spool(folder, settings.max_files)) as spool:
            if media_type(request) == "multipart/form-data":
                await spool_multipart(request, spool, limit, deadline)
            else:
                await spool_whole(request, spool, limit, deadline)
                await asyncio.to_thread(split_body, spool, media_type(request))
        # A browser sends an empty part for a field that was left alone.
        parts = [part for part in spool.parts if part.size or part.filename or "." in part.field]
        parts = parts if question else await open_workspace(parts, services.workers, deadline)
        try:
            job = Job(question, deadline=deadline, copies=folder)
            run, key = await asyncio.to_thread(_prepare, services, job, parts, options)
        except (BadRequest, HTTPException, OSError):
            raise
        except Exception as error:  # This depends on nothing but the request, so a retry would be of no use.
            log.exception("a request could not be read")
            cause = f"Reading the question, the plan or the schema ended in {describe_crash(error)}"
            raise BadRequest(f"{cause}. Simplify them.") from None
        return Submission(run, folder, key, options.fresh)


def new_run(services: Services, job: Job) -> Run:
    """A run under the operator's project, which is read each time so that a change needs no restart. Blocks."""
    return Run(services, read_project(services.settings.project).applied_to(job))


@asynccontextmanager
async def upload_folder() -> AsyncIterator[Path]:
    """A new folder, which is removed again if no submission comes of it."""
    try:
        folder = Path(await asyncio.to_thread(tempfile.mkdtemp, prefix="analyst-upload-"))
        try:
            yield folder
        except BaseException:
            await asyncio.shield(discard(folder))
            raise
    except OSError as error:
        log.warning("an upload cannot be stored: %s", error.strerror)
        detail = f"The server cannot store the upload ({error.strerror}). Try again later, or with smaller files."
        raise HTTPException(413, detail, {"Retry-After": str(RETRY_SECONDS)}) from None


async def discard(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _prepare(services: Services, job: Job, parts: list[Part], options: Options) -> tuple[Run, str]:
    settings, text = services.settings, job.question
    plan, schema, parameters, project = reserved = [_take(parts, name) for name in RESERVED]
    if not text:
        if not (question := find_question(parts)):
            raise BadRequest(_NO_QUESTION)
        parts = [part for part in parts if part.digest != question.digest]
        text = _question_text(question, settings.max_question_chars)
    if len(parts) > settings.max_files:
        raise too_many_files(settings.max_files)
    _refuse_misplaced_options(parts)
    job = replace(
        job,
        question=text,
        attachments=name_files(parts),
        plan=parse_plan(plan, settings.max_steps) if plan is not None else None,
        json_schema=parse_schema(schema) if schema is not None else None,
        parameters=_parameters(parameters) if parameters is not None else {},
        offline=options.offline,
        missing=options.missing,
        use_model=options.model,
        effort=options.effort,
        after=options.after,
        keep=options.keep or bool(options.after),
    )
    run = new_run(services, parse_project(project or b"", PROJECT, posted=True).applied_to(job))
    return run, _key(run, parts, reserved)


def _parameters(text: bytes) -> Parameters:
    try:
        return TypeAdapter(Parameters).validate_json(text)
    except ValidationError:
        raise BadRequest(f'{PARAMETERS} must be a JSON object of texts and numbers: {{"month": "2025-04"}}.') from None


def _take(parts: list[Part], name: str) -> bytes | None:
    found = [part for part in parts if part.field == name]
    if len(found) > 1:
        raise BadRequest(f"The request has {len(found)} parts named {name}. Send one.")
    if not found:
        return None
    if found[0].size > MOST_PLAN_BYTES:
        raise HTTPException(413, f"The part {name} is larger than {MOST_PLAN_BYTES // MB} MB. Attach data as files.")
    parts.remove(found[0])
    return found[0].path.read_bytes()


def _question_text(part: Part, longest: int) -> str:
    if part.size > 4 * (longest + 1):
        raise BadRequest(f"The question is longer than the limit of {longest:,} characters. Attach data as files.")
    name = part.filename or part.field
    return decode_question(part.path.read_bytes(), name if "." in name else "The question")


def _refuse_misplaced_options(parts: list[Part]) -> None:
    """Read as a file, `offline=true` would be ignored without a word."""
    for part in parts:
        if part.filename is None and part.field in Options.model_fields and part.size <= 32:
            raise BadRequest(f"{part.field} is an option. Put it in the query, as in /api/?{part.field}=…")


def _key(run: Run, parts: list[Part], reserved: list[bytes | None]) -> str:
    """Everything that the answer depends on, but for pages and databases, which are read anew."""
    job = run.job
    files = [(file.name, file.aliases, part.digest) for file, part in zip(job.attachments, parts, strict=True)]
    options = [job.offline, job.use_model, job.effort, job.after, job.keep, job.notes, job.metrics, job.read_options]
    asked = [job.question, files, reserved, options, run.services.settings.model, prompts.version()]
    return hashlib.sha256(json.dumps(asked, default=repr).encode()).hexdigest()
