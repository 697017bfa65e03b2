"""`analyst init`: write a first project file for some data."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.agent.project import Project
from analyst.agent.services import Services
from analyst.api.cli.terminal import tell
from analyst.api.inputs import brief, cause_of
from analyst.api.local.profile import read_catalog, request_for
from analyst.api.local.template import first_project
from analyst.tools.database import is_database_url
from analyst.tools.files import write_whole


async def run_init(services: Services, sources: list[str], path: Path, *, force: bool) -> int:
    """The exit status. Raises `BadRequest`."""
    _refuse_to_replace(path, force)
    catalog = await read_catalog(services, replace(request_for(sources), project=Project()))
    problems = [f"{problem.source}: {problem.cause}" for problem in catalog.problems]
    if problems and not (catalog.tables or catalog.documents):
        raise BadRequest(f"Nothing was read, so {brief(path)} was not written. {problems[0]}")
    text = await asyncio.to_thread(first_project, catalog, list(filter(is_database_url, sources)))
    _refuse_to_replace(path, force)  # Reading may have taken minutes.
    try:
        await asyncio.to_thread(write_whole, path, text.encode())
    except OSError as error:
        raise BadRequest(f"Cannot write to {brief(path)}: {cause_of(error)}.") from None
    for problem in problems:
        tell(f"warning: {problem}")
    tell(f"wrote {path}: add your notes and metrics to it")
    return 3 if problems else 0


def _refuse_to_replace(path: Path, force: bool) -> None:
    if not force and os.path.lexists(path):
        raise BadRequest(f"{brief(path)} is there already. Give --force to replace it, or --project with another name.")
