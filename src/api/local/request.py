"""A request that names files on this machine, checked and made into a job."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analyst.agent.contract.schema import parse_schema
from analyst.agent.deadline import Deadline
from analyst.agent.deliverables.workspace import attachments_of
from analyst.agent.errors import BadRequest
from analyst.agent.job import Effort, Job, Missing
from analyst.agent.plan import Parameters, parse_plan
from analyst.agent.project import Project, read_project
from analyst.agent.settings import Settings
from analyst.api.inputs import brief, cause_of, checked_seconds, decode_question, read_file
from analyst.tools.catalog import Attachment
from analyst.tools.database.urls import is_database_url, shown

_MOST_JSON_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Source:
    """A file, a folder or a database's URL. With a `name`, it goes by that and not by its own."""

    path: str = field(repr=False)
    name: str | None = None


@dataclass(frozen=True)
class Request:
    question: str | Path
    started: float
    """When the caller began to wait, by `time.monotonic`."""
    sources: list[Source] = field(default_factory=list)
    workspace: Path | None = None
    plan: Path | dict[str, Any] | None = None
    schema: Path | dict[str, Any] | None = None
    deadline: float | None = None
    offline: bool = False
    missing: Missing = "null"
    after: str | None = None
    effort: Effort | None = None
    parameters: Parameters = field(default_factory=dict)
    project: Path | Project | None = None
    """Without one, that of the settings, or else the working folder's."""
    keep: bool = True
    use_model: bool = True
    copies: Path | None = None
    """The folder of those sources that were written for this request. It is removed when the run ends."""


def make_job(request: Request, settings: Settings) -> Job:
    """Blocks on the disk. Raises `BadRequest`."""
    question = request.question
    if isinstance(question, Path):
        question = decode_question(read_file(question, "the questions", question_bytes(settings)), question.name)
    seconds = settings.deadline if request.deadline is None else checked_seconds(request.deadline)
    databases = [source for source in request.sources if is_database_url(source.path)]
    job = Job(
        question=question,
        attachments=find_attachments(request.sources, request.workspace),
        plan=None if request.plan is None else parse_plan(_json(request.plan, "the plan"), settings.max_steps),
        json_schema=None if request.schema is None else parse_schema(_json(request.schema, "the schema")),
        deadline=Deadline(seconds, request.started),
        offline=request.offline,
        missing=request.missing,
        use_model=request.use_model,
        effort=request.effort,
        parameters=request.parameters,
        after=request.after,
        keep=request.keep,
        copies=request.copies,
        databases={source.name or shown(source.path): source.path for source in databases},
        reconnect=True,
    )
    if isinstance(project := request.project, Project):
        return project.applied_to(job)
    return read_project(project or settings.project, Path()).applied_to(job)


def question_bytes(settings: Settings) -> int:
    """More than the longest question takes in any encoding."""
    return 4 * settings.max_question_chars + 4


def is_url(text: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9+]*://", text))


def find_attachments(sources: list[Source], workspace: Path | None = None) -> list[Attachment]:
    try:
        found = attachments_of([], workspace)
        if workspace:
            _open(workspace / "in")
        for source in sources:
            found += [] if is_database_url(source.path) else _attachments(source)
    except OSError as error:
        raise BadRequest(f"Cannot read {brief(error.filename)}: {cause_of(error)}. Check the path.") from None
    return found


def _attachments(source: Source) -> list[Attachment]:
    if is_url(source.path):
        raise BadRequest(f"{brief(source.path)} is no file, postgresql:// or mysql:// URL. Name it in the question.")
    if not source.path or "\0" in source.path:
        raise BadRequest(f"{brief(source.path)!r} is not a path. Name a file or a folder.")
    path = Path(os.path.expanduser(source.path))  # noqa: PTH111 (never raises)
    _open(path)
    found = attachments_of([path])
    if not found:
        raise BadRequest(f"The folder {brief(path)} holds no files. Check the path.")
    if source.name is None:
        return found
    if path.is_dir():
        return [Attachment(name=f"{source.name}/{item.name.partition('/')[2]}", path=item.path) for item in found]
    return [Attachment(name=source.name.removesuffix(path.suffix) + path.suffix, path=found[0].path)]


def _open(path: Path) -> None:
    """Find out now, and in the system's own words, why a file or folder cannot be read."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise BadRequest(f"{brief(path)} is a pipe or a device. Save its data as a file.")
    os.close(os.open(path, os.O_RDONLY))


def _json(given: Path | dict[str, Any], what: str) -> str | bytes:
    return read_file(given, what, _MOST_JSON_BYTES) if isinstance(given, Path) else json.dumps(given)
